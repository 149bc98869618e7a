//! `{{column}}` templates. What a cell holds is never read as a template itself.

#[derive(Debug)]
pub(crate) enum Piece<'a> {
    Text(&'a str),
    Column(&'a str),
}

pub(crate) fn pieces(template: &str) -> Vec<Piece<'_>> {
    let (mut pieces, mut rest) = (Vec::new(), template);
    while let Some(close) = rest.find("}}") {
        match rest[..close].rsplit_once("{{") {
            Some((text, name)) => pieces.extend([Piece::Text(text), Piece::Column(name.trim())]),
            None => pieces.push(Piece::Text(&rest[..close + 2])),
        }
        rest = &rest[close + 2..];
    }
    pieces.push(Piece::Text(rest));
    pieces
}

pub(crate) fn columns(template: &str) -> impl Iterator<Item = &str> {
    pieces(template).into_iter().filter_map(|piece| match piece {
        Piece::Column(name) => Some(name),
        Piece::Text(_) => None,
    })
}

/// Stops once the text is longer than a case may be; that case is then refused for its size.
pub(crate) fn fill<'a>(template: &str, cell: impl Fn(&str) -> Option<&'a str>) -> String {
    let mut filled = String::new();
    for piece in pieces(template) {
        match piece {
            _ if filled.len() > crate::limits::CASE.bytes => break,
            Piece::Text(text) => filled.push_str(text),
            Piece::Column(name) => match cell(name) {
                Some(cell) => filled.push_str(cell),
                None => filled.extend(["{{", name, "}}"]),
            },
        }
    }
    filled
}
