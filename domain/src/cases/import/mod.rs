//! Turns a file that someone has into test cases, or into a refusal that names the line, the cause and the fix.
//!
//! Every format is first read into one [`Table`] of text cells. A [`Mapping`] then says which column is what.

mod answers;
mod columns;
mod companions;
mod conversation;
mod delimited;
mod export;
mod header;
pub mod known_verdicts;
mod labels;
mod log;
mod mapping;
mod masking;
mod path;
mod promptfoo;
mod records;
mod rows;
mod source;
mod table;
#[cfg(test)]
mod tests;
mod turns;
mod workbook;
mod yaml;

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
pub use export::Export;
pub use log::{DEFAULT_DRAW, LogSummary};
pub use mapping::{Mapping, NO_COLUMN};
pub use source::Source;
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
/// This leaves room for a whole case, escaped, beside columns that are left out.
const ROW_BYTES: usize = 4 * MB;

#[derive(Debug)]
pub struct Import {
    /// They are in the file's order.
    pub cases: Vec<CheckedCase>,
    /// The line on which each case starts.
    pub lines: Vec<usize>,
    /// Everything in the file that was left out or read in a way that its owner may not expect.
    pub notices: Vec<String>,
    /// This says whether the file spells some label in several ways, which [`Mapping::merge_labels`] makes one.
    pub has_similar_labels: bool,
    /// [`Self::with_masking`] sets this if the file holds something that [`Mapping::mask`] replaces.
    pub has_personal_data: bool,
    /// This is present if the file is a log.
    pub log: Option<LogSummary>,
}

/// Reads a whole file, or nothing of it.
pub fn read(bytes: &[u8], file_name: &str, mapping: &Mapping) -> Result<Import, Refusal> {
    let table = Source::read(bytes, mapping, |_| Ok(()))?.table(file_name, mapping)?;
    table.into_cases(mapping)
}

/// Reads the file's cells. The columns that `mapping` names help to tell the header from a title above it.
fn table(bytes: &[u8], file_name: &str, mapping: &Mapping) -> Result<Table, Refusal> {
    const OLD_OR_ENCRYPTED_WORKBOOK: &[u8] = b"\xD0\xCF\x11\xE0";
    require!(
        !bytes.starts_with(OLD_OR_ENCRYPTED_WORKBOOK),
        refused("This is an old .xls workbook, or one with a password. Save it as .xlsx or CSV, with no password.")
    );
    if is_workbook(bytes) {
        return workbook::read(bytes, mapping)?.with_paths(mapping);
    }
    let text = decode(bytes, mapping)?;
    let text = without_fence(&text);
    if let Some(layout) = log::Layout::recognize(text.as_bytes(), mapping, false) {
        return log::Log::draw(text.as_bytes(), layout, mapping)?.table(mapping);
    }
    let file_name = file_name.to_ascii_lowercase();
    let table = match file_name.trim_end_matches(".gz").rsplit_once('.').map(|(_, extension)| extension) {
        Some("csv" | "tsv") => delimited::read(&text, mapping),
        Some("json" | "jsonl" | "ndjson") => records::read_json(&text, mapping),
        Some("yaml" | "yml") => yaml::read(&text),
        _ if text.trim_start().starts_with(['{', '[']) => records::read_json(&text, mapping),
        _ => delimited::read(&text, mapping),
    };
    table?.with_paths(mapping)
}

fn is_workbook(bytes: &[u8]) -> bool {
    const ZIP: &[u8] = b"PK\x03\x04";
    bytes.starts_with(ZIP)
}

/// A byte-order mark overrules the encoding that was asked for.
fn decode<'a>(bytes: &'a [u8], mapping: &Mapping) -> Result<Cow<'a, str>, Refusal> {
    let unknown = || refused("That is not the name of an encoding. Use one such as utf-8, windows-1252 or shift_jis.");
    let encoding = match mapping::given(&mapping.encoding) {
        Some(name) => Encoding::for_label_no_replacement(name.as_bytes()).ok_or_else(|| unknown().at("encoding"))?,
        None => UTF_8,
    };
    let (text, encoding, is_damaged) = encoding.decode(bytes);
    if !is_damaged {
        return Ok(text);
    }
    let line = Lines::new(&text).at(text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default());
    let cause = format!(
        "this is not {} text. Save the file as CSV UTF-8, or set its encoding: a plain CSV from Excel in English or \
         a Western European language is windows-1252.",
        encoding.name()
    );
    Err(on_line(line, refused(cause)).at("encoding"))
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

fn row_too_long() -> Refusal {
    let detail = format!("{} A whole row can hold at most {} MB.", limits::CASE.refusal(), ROW_BYTES / MB);
    Refusal::new(Code::LimitExceeded, detail)
}

/// Says on which line of the file a refusal arose.
fn on_line(line: usize, cause: Refusal) -> Refusal {
    let code = if cause.code == Code::LimitExceeded { cause.code } else { Code::ImportRefused };
    Refusal::new(code, format!("Line {line}: {cause}"))
}

/// Writes a list such as `“a”, “b” and 3 more`.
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
