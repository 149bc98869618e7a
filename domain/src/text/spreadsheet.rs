//! The one CSV writer. Whatever a cell holds, a spreadsheet shows it as text and never runs it.

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const GUARD: char = '\'';
const IN_MEMORY: &str = "writing to memory cannot fail";

pub const CONTENT_TYPE: &str = "text/csv; charset=utf-8";

pub struct Sheet(csv::Writer<Vec<u8>>);

/// Starts with no header, for a later part of a file that is sent in parts.
impl Default for Sheet {
    fn default() -> Self {
        Self::after(&[])
    }
}

impl Sheet {
    /// Starts with a byte-order mark, without which Excel does not read UTF-8.
    pub fn new(header: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let mut sheet = Self::after(BYTE_ORDER_MARK);
        sheet.row(header);
        sheet
    }

    fn after(start: &[u8]) -> Self {
        // Quoting all text keeps a cell whole where the locale's separator is a semicolon.
        let mut builder = csv::WriterBuilder::new();
        builder.flexible(true).terminator(csv::Terminator::CRLF).quote_style(csv::QuoteStyle::NonNumeric);
        Self(builder.from_writer(start.to_vec()))
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item: AsRef<str>>) {
        let guarded = |cell: &str| if reads_as_formula(cell) { format!("{GUARD}{cell}") } else { cell.to_owned() };
        self.0.write_record(cells.into_iter().map(|cell| guarded(cell.as_ref()))).expect(IN_MEMORY);
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0.into_inner().expect(IN_MEMORY)
    }
}

/// Returns a cell as it was before [`Sheet::row`] guarded it.
pub fn unguarded(cell: &str) -> &str {
    cell.strip_prefix(GUARD).filter(|rest| reads_as_formula(rest)).unwrap_or(cell)
}

/// Looks past guards that are already there, so that guarding can always be undone. A negative number is harmless.
fn reads_as_formula(cell: &str) -> bool {
    let cell = cell.trim_start_matches(GUARD);
    let is_number = |digits: &str| !digits.is_empty() && digits.chars().all(|char| matches!(char, '0'..='9' | '.'));
    let starts_formula = cell.starts_with(['\t', '\r']) || cell.trim_start().starts_with(['=', '+', '-', '@']);
    starts_formula && !cell.strip_prefix('-').is_some_and(is_number)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn written(cells: &[&str]) -> Vec<String> {
        let bytes = Sheet::new(cells).into_bytes();
        csv::Reader::from_reader(bytes.as_slice()).headers().unwrap().iter().map(str::to_owned).collect()
    }

    #[test]
    fn formulas_are_guarded_and_numbers_are_not() {
        let cells = written(&["=1+1", " @SUM(A1)", "-2+3", "-0.25", "00420"]);
        assert_eq!(cells, ["'=1+1", "' @SUM(A1)", "'-2+3", "-0.25", "00420"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn guarding_can_be_undone(cell in "['=+@ \t\n\",a1.-]{0,6}") {
            let cells = written(&["first", &cell]);
            prop_assert_eq!(unguarded(&cells[1]), cell);
        }
    }
}
