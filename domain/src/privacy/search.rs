//! Looking for a text in stored bytes, which may be plain text or JSON with any of its escapes.

use std::collections::BTreeSet;

use regex::bytes::{Regex, RegexBuilder};

use crate::{refusal::Refusal, require, text};

const SHORTEST: usize = 4;
const LONGEST: usize = 200;
const BYTES_AROUND_A_MATCH: usize = 60;
/// Nearly every stored request holds these, so erasing by them would take everything.
const OF_EVERY_REQUEST: &str = r#"{"messages":[{"role":"user","content":"system assistant"}],"model":"#;

/// A text to find, in any letter case.
#[derive(Clone, Debug)]
pub struct Sought(Regex);

impl Sought {
    pub fn new(typed: &str) -> Result<Self, Refusal> {
        let typed = typed.trim();
        let refuse = |detail: String| Refusal::invalid(detail).at("text");
        let has_room = (SHORTEST..=LONGEST).contains(&typed.chars().count());
        // A whole name can be two characters in Chinese, so only the plainest texts need four.
        let is_a_short_name = !typed.is_ascii() && (2..SHORTEST).contains(&typed.chars().count());
        require!(has_room || is_a_short_name, refuse(format!("Enter {SHORTEST} to {LONGEST} characters to look for.")));
        let pattern: String = typed.chars().map(spellings).collect();
        let regex = RegexBuilder::new(&pattern).case_insensitive(true).build();
        let sought = Self(regex.map_err(|_| refuse("Look for a shorter part of this text.".into()))?);
        require!(
            !sought.is_in(OF_EVERY_REQUEST.as_bytes()),
            refuse("Every stored request holds that text. Look for something more particular.".into())
        );
        Ok(sought)
    }

    pub fn is_in(&self, bytes: &[u8]) -> bool {
        self.0.is_match(bytes)
    }

    /// Returns the first match, with a little of what surrounds it.
    pub fn excerpt(&self, bytes: &[u8]) -> Option<String> {
        let found = self.0.find(bytes)?;
        let start = found.start().saturating_sub(BYTES_AROUND_A_MATCH);
        let end = bytes.len().min(found.end() + BYTES_AROUND_A_MATCH);
        let [before, matched, after] =
            [start..found.start(), found.range(), found.end()..end].map(|part| String::from_utf8_lossy(&bytes[part]));
        // Inside JSON, only the string that holds the match is worth reading.
        let before = match before.rsplit_once("\":\"") {
            Some((_, inside)) => inside.to_owned(),
            None => format!("{}{before}", if start > 0 { "…" } else { "" }),
        };
        let after = match after.split_once("\"}").or_else(|| after.split_once("\",\"")) {
            Some((inside, _)) => inside.to_owned(),
            None => format!("{after}{}", if end < bytes.len() { "…" } else { "" }),
        };
        Some(text::preview(&format!("{before}{matched}{after}").replace(char::REPLACEMENT_CHARACTER, "")))
    }
}

/// Returns a pattern for one character. JSON inside JSON, such as a tool's arguments, doubles each backslash.
fn spellings(character: char) -> String {
    let plain = regex::escape(&character.to_string());
    if character.is_ascii_alphanumeric() {
        return plain;
    }
    let short = match character {
        '"' | '\\' | '/' => Some(format!(r"\\+{plain}")),
        '\n' => Some(r"\\+n".to_owned()),
        '\r' => Some(r"\\+r".to_owned()),
        '\t' => Some(r"\\+t".to_owned()),
        _ => None,
    };
    let mut letter_cases = BTreeSet::from([character]);
    letter_cases.extend(character.to_lowercase().chain(character.to_uppercase()));
    let numbered = |letter: char| -> String {
        letter.encode_utf16(&mut [0; 2]).iter().map(|unit| format!(r"\\+u{unit:04x}")).collect()
    };
    let spellings: Vec<_> = [plain].into_iter().chain(short).chain(letter_cases.into_iter().map(numbered)).collect();
    format!("(?:{})", spellings.join("|"))
}
