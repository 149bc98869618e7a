//! People's regular expressions, with bounded work.

use regex::{Regex, RegexBuilder};

use crate::refusal::Refusal;

const LARGEST_COMPILED_PATTERN: usize = 1 << 20;
/// One search takes linear time, but finding the last match takes one search for each match before it.
pub(crate) const MOST_BYTES_SEARCHED: usize = 64 << 20;

/// Finding out would take more work than one answer may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooCostly;

pub(crate) fn compile(pattern: &str, ignore_case: bool) -> Result<Regex, Refusal> {
    let compiled =
        RegexBuilder::new(pattern).case_insensitive(ignore_case).size_limit(LARGEST_COMPILED_PATTERN).build();
    compiled.map_err(|error| {
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ").trim_end_matches('.');
        Refusal::invalid(format!("The pattern is not a regular expression: {cause}.")).at("pattern")
    })
}

/// Returns group 1 of the last match. Each search is charged for all the text after its start, since it may read that.
pub(super) fn last_capture<'a>(pattern: &Regex, text: &'a str) -> Result<Option<&'a str>, TooCostly> {
    let mut searched = text.len();
    let mut last_start = None;
    for found in pattern.find_iter(text) {
        last_start = Some(found.start());
        searched += text.len() - found.end();
        if searched > MOST_BYTES_SEARCHED {
            return Err(TooCostly);
        }
    }
    let captures = last_start.and_then(|start| pattern.captures_at(text, start));
    Ok(captures.and_then(|captures| captures.get(1)).map(|group| group.as_str()))
}
