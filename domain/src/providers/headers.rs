//! Headers that a connection adds to every call. Their values are secrets, so no refusal quotes one.

use std::collections::BTreeMap;

use super::connection::Dialect;
use crate::{refusal::Refusal, require};

/// Maps names to values.
pub type Headers = BTreeMap<String, String>;

const MOST_HEADERS: usize = 20;
const LONGEST_NAME: usize = 100;
const LONGEST_VALUE: usize = 8000;

/// These decide where a call goes, or how it and its reply are read.
const RESERVED: [&str; 14] = [
    "accept-encoding",
    "anthropic-version",
    "connection",
    "content-encoding",
    "content-length",
    "content-type",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

fn invalid(detail: impl Into<String>) -> Refusal {
    Refusal::invalid(detail).at("secret_headers")
}

fn given_twice() -> Refusal {
    invalid("A header is given twice. Give it once, with its values joined by commas.")
}

/// Reads one `Name: value` from each line.
pub fn from_lines(text: &str) -> Result<Headers, Refusal> {
    let mut headers = Headers::new();
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let malformed = || invalid(format!("Line {number} of the headers is not written as Name: value."));
        let (name, value) = line.split_once(':').ok_or_else(malformed)?;
        require!(headers.insert(name.to_owned(), value.to_owned()).is_none(), given_twice());
    }
    Ok(headers)
}

/// Returns the headers as they are sent: trimmed, and with their names in lower case.
pub fn checked(dialect: Dialect, given: &Headers) -> Result<Headers, Refusal> {
    require!(given.len() <= MOST_HEADERS, invalid(format!("A connection takes at most {MOST_HEADERS} headers.")));
    let mut headers = Headers::new();
    for (name, value) in given {
        let (name, value) = (name.trim().to_ascii_lowercase(), value.trim());
        require!(
            (1..=LONGEST_NAME).contains(&name.len())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)),
            invalid("A header's name is made of letters, digits and dashes, like anthropic-workspace-id.")
        );
        require!(
            !RESERVED.contains(&name.as_str()),
            invalid(format!("Switchproof sets the header {name} itself. Remove it."))
        );
        require!(
            name != dialect.preset().auth.0,
            invalid(format!("The header {name} carries the API key. Enter the key in its own field."))
        );
        require!(
            (1..=LONGEST_VALUE).contains(&value.len()) && value.bytes().all(|byte| matches!(byte, b' '..=b'~')),
            invalid(format!("Give {name} a value of at most 8,000 characters, with no line breaks or accents."))
        );
        require!(headers.insert(name, value.to_owned()).is_none(), given_twice());
    }
    Ok(headers)
}

/// Lists what must be cut from an error that quotes it. A value such as `true` hides nothing, and cutting it would
/// garble the message.
pub fn secret_parts(headers: &Headers) -> impl Iterator<Item = &str> {
    const SHORTEST_SECRET: usize = 8;
    let parts = headers.values().flat_map(|value| std::iter::once(value.as_str()).chain(value.split(' ')));
    parts.filter(|part| part.len() >= SHORTEST_SECRET)
}
