//! Turns a file that someone has into test cases, or into a refusal that names the line, the cause and the fix.
//!
//! Every format is first read into one [`Table`] of text cells. A [`Mapping`] then says which column is what.

mod conversation;
mod delimited;
mod export;
mod mapping;
mod promptfoo;
mod records;
mod rows;
mod table;
#[cfg(test)]
mod tests;
mod workbook;
mod yaml;

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
pub use export::Export;
pub use mapping::{Mapping, NO_COLUMN};
pub use table::Table;

use super::CheckedCase;
use crate::{
    grading::formatting::unfenced,
    limits::{self, MB},
    refusal::{Code, Refusal},
    require,
    text::grouped,
};

/// The most that a file may grow to, by unpacking or through a template.
const UNPACKED_BYTES: usize = 100 * MB;

#[derive(Debug)]
pub struct Import {
    /// In the file's order.
    pub cases: Vec<CheckedCase>,
    /// The line on which each case starts.
    pub lines: Vec<usize>,
    /// Everything in the file that was left out or read in a way that its owner may not expect.
    pub notices: Vec<String>,
}

/// Reads a whole file, or nothing of it.
pub fn read(bytes: &[u8], file_name: &str, mapping: &Mapping) -> Result<Import, Refusal> {
    table(bytes, file_name, mapping)?.into_cases(mapping)
}

/// The file's cells. The columns that `mapping` names help to tell the header from a title above it.
pub fn table(bytes: &[u8], file_name: &str, mapping: &Mapping) -> Result<Table, Refusal> {
    const ZIP: &[u8] = b"PK\x03\x04";
    const OLD_OR_ENCRYPTED_WORKBOOK: &[u8] = b"\xD0\xCF\x11\xE0";
    limits::UPLOAD.check(bytes.len())?;
    require!(
        !bytes.starts_with(OLD_OR_ENCRYPTED_WORKBOOK),
        refused("This is an old .xls workbook, or one with a password. Save it as .xlsx or CSV, with no password.")
    );
    if bytes.starts_with(ZIP) {
        return workbook::read(bytes, mapping);
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    let (text, encoding, damaged) = detector.guess(None, Utf8Detection::Allow).decode(bytes);
    require!(!damaged, refused("This file is not readable as text. Save it as CSV UTF-8, xlsx or JSON."));
    let text = without_fence(&text);
    let extension = file_name.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
    let mut table = match extension.as_deref() {
        Some("csv" | "tsv") => delimited::read(&text, mapping),
        Some("json" | "jsonl" | "ndjson") => records::read_json(&text, mapping),
        Some("yaml" | "yml") => yaml::read(&text),
        _ if text.trim_start().starts_with(['{', '[']) => records::read_json(&text, mapping),
        _ => delimited::read(&text, mapping),
    }?;
    if !encoding.name().starts_with("UTF") {
        table.notices.push(format!("Read as {}. If letters look wrong, save the file as UTF-8.", encoding.name()));
    }
    Ok(table)
}

/// A file that was copied from a chat may be wrapped in a code fence. Its lines keep their numbers.
fn without_fence(text: &str) -> Cow<'_, str> {
    let inside = unfenced(text);
    if inside.len() == text.trim().len() {
        return Cow::Borrowed(text);
    }
    let line = Lines::new(text).at(inside.as_ptr().addr() - text.as_ptr().addr());
    Cow::Owned("\n".repeat(line - 1) + inside)
}

fn refused(detail: impl Into<String>) -> Refusal {
    Refusal::new(Code::ImportRefused, detail)
}

fn past_limit(what: &str) -> Refusal {
    Refusal::new(
        Code::LimitExceeded,
        format!("A file can hold at most {what}. Split it, or remove what is not needed."),
    )
}

fn too_many_rows() -> Refusal {
    past_limit(&format!("{} rows", grouped(limits::UPLOAD_ROWS)))
}

fn too_much_unpacked() -> Refusal {
    past_limit(&format!("{} MB, once it is unpacked and its template is filled in", UNPACKED_BYTES / MB))
}

/// Makes any refusal one of this file, at that line.
fn on_line(line: usize, cause: Refusal) -> Refusal {
    let code = if cause.code == Code::LimitExceeded { cause.code } else { Code::ImportRefused };
    Refusal::new(code, format!("Line {line}: {cause}"))
}

/// `“a”, “b” and 3 more`.
fn quoted_list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 12;
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(SHOWN).map(|name| format!("“{}”", crate::text::preview(name))).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Gives the line of each offset into a text, for offsets that only move forward.
struct Lines<'a> {
    text: &'a [u8],
    offset: usize,
    line: usize,
}

impl<'a> Lines<'a> {
    fn new(text: &'a str) -> Self {
        Self { text: text.as_bytes(), offset: 0, line: 1 }
    }

    fn at(&mut self, offset: usize) -> usize {
        let ends_line = |index: &usize| match self.text[*index] {
            b'\r' => self.text.get(index + 1) != Some(&b'\n'),
            byte => byte == b'\n',
        };
        self.line += (self.offset..offset).filter(ends_line).count();
        self.offset = offset;
        self.line
    }
}
