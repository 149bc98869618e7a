//! What models put around an answer: thinking, code fences, quotes and emphasis.

use unicode_normalization::UnicodeNormalization;

const WRAPPING_MARKS: [char; 11] = ['*', '_', '`', '"', '\'', '“', '”', '‘', '’', '«', '»'];
const CLOSING_MARKS: [char; 3] = ['.', '!', '。'];

/// Returns what follows a model's thinking. Some servers leave the opening tag out, and thinking that was cut off has
/// nothing after it.
pub(super) fn after_thinking(text: &str) -> &str {
    match text.rsplit_once("</think>") {
        Some((_, answer)) => answer,
        None if text.trim_start().starts_with("<think>") => "",
        None => text,
    }
}

/// Returns the inside of a code fence that wraps the whole text, or else the text.
pub(crate) fn unfenced(text: &str) -> &str {
    let inside = text.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    inside.map_or(text, |inside| inside.trim_start_matches(|char: char| char.is_ascii_alphabetic())).trim()
}

/// Strips a short answer of everything that is only presentation.
pub fn bare(text: &str) -> String {
    let text = after_thinking(text);
    // On one line, what follows the backticks is the answer and not the name of a language.
    let text = if text.trim().contains('\n') { unfenced(text) } else { text };
    let text: String = text.nfkc().collect();
    let is_wrapping = |char: char| char.is_whitespace() || WRAPPING_MARKS.contains(&char);
    let text = text.trim_start_matches(is_wrapping);
    text.trim_end_matches(|char| is_wrapping(char) || CLOSING_MARKS.contains(&char)).to_owned()
}

/// Returns the text from its first opening bracket to its last closing one, which is where JSON in prose would be.
pub(super) fn between_brackets(text: &str) -> Option<&str> {
    let text = after_thinking(text);
    text.get(text.find(['{', '['])?..=text.rfind(['}', ']'])?)
}
