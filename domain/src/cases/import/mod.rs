//! Turns a file that someone has into test cases, or into a refusal that names the line, the cause and the fix.
//!
//! Every format is first read into one [`Table`] of text cells. A [`Mapping`] then says which column is what.

mod answers;
mod assembly;
mod columns;
mod conversation;
mod export;
mod files;
pub mod known_verdicts;
mod log;
mod mapping;
mod masking;
mod path;
mod promptfoo;
mod raw_json;
mod rows;
mod source;
mod table;
#[cfg(test)]
mod tests;
mod turns;

pub use export::Export;
pub use log::{DEFAULT_DRAW, LogSummary};
pub use mapping::{Mapping, NO_COLUMN};
pub use source::Source;
pub use table::Table;

use super::CheckedCase;
use crate::{
    limits::{self, MB},
    refusal::{Code, Refusal},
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
