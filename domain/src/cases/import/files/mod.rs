//! From a file's bytes to a table, whatever its format.

mod delimited;
mod header;
mod records;
mod workbook;
mod yaml;

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

use super::{Mapping, Table, log, mapping::given, on_line, refused};
use crate::{grading::formatting::unfenced, refusal::Refusal, require};

/// Reads the file's cells. The columns that `mapping` names help to tell the header from a title above it.
pub(super) fn table(bytes: &[u8], file_name: &str, mapping: &Mapping) -> Result<Table, Refusal> {
    const OLD_OR_ENCRYPTED_WORKBOOK: &[u8] = b"\xD0\xCF\x11\xE0";
    require!(
        !bytes.starts_with(OLD_OR_ENCRYPTED_WORKBOOK),
        refused("This is an old .xls workbook, or one with a password. Save it as .xlsx or CSV, with no password.")
    );
    if is_workbook(bytes) {
        return as_log_or_cases(workbook::read(bytes, mapping)?, mapping);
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
        _ => unnamed_table(&text, mapping),
    };
    as_log_or_cases(table?, mapping)
}

fn as_log_or_cases(table: Table, mapping: &Mapping) -> Result<Table, Refusal> {
    let is_sheet = table.header_line.is_some() && table.fault.is_none() && !table.holds_variables;
    let Some(log) = is_sheet.then(|| log::Log::in_sheet(&table, mapping)).flatten() else {
        return table.with_paths(mapping);
    };
    let mut drawn = log.table(mapping)?;
    drawn.notices.extend(table.notices);
    (drawn.header_line, drawn.leading_lines) = (table.header_line, table.leading_lines);
    Ok(drawn)
}

/// Reads CSV, JSON or JSON Lines as they stand, and never as a log.
pub(super) fn plain_table(bytes: &[u8]) -> Result<Table, Refusal> {
    let mapping = Mapping::default();
    unnamed_table(&decode(bytes, &mapping)?, &mapping)
}

/// Reads a text whose name does not tell its format.
fn unnamed_table(text: &str, mapping: &Mapping) -> Result<Table, Refusal> {
    let is_json = text.trim_start().starts_with(['{', '[']);
    if is_json { records::read_json(text, mapping) } else { delimited::read(text, mapping) }
}

pub(super) fn is_workbook(bytes: &[u8]) -> bool {
    const ZIP: &[u8] = b"PK\x03\x04";
    bytes.starts_with(ZIP)
}

/// A byte-order mark overrules the encoding that was asked for.
fn decode<'a>(bytes: &'a [u8], mapping: &Mapping) -> Result<Cow<'a, str>, Refusal> {
    let unknown = || refused("That is not the name of an encoding. Use one such as utf-8, windows-1252 or shift_jis.");
    let encoding = match given(&mapping.encoding) {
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
