//! Reads a file of answers whose verdicts are known: CSV, JSON or JSON Lines.

use super::{Mapping, decode, delimited, on_line, records, refused, table::Row};
use crate::{
    grading::{judge::known_verdicts::KnownAnswer, verdict::VerdictOutcome},
    limits,
    refusal::Refusal,
};

pub fn read(bytes: &[u8]) -> Result<Vec<KnownAnswer>, Refusal> {
    limits::REQUEST.check(bytes.len())?;
    let mapping = Mapping::default();
    let text = decode(bytes, &mapping)?;
    let is_json = text.trim_start().starts_with(['{', '[']);
    let mut table = if is_json { records::read_json(&text, &mapping) } else { delimited::read(&text, &mapping) }?;
    table.fault.take().map_or(Ok(()), Err)?;
    let column = |name: &str| table.columns.iter().position(|column| column.eq_ignore_ascii_case(name));
    let required = |name: &str| {
        column(name)
            .ok_or_else(|| refused(format!("The file has no `{name}` column. It needs input, answer and verdict.")))
    };
    let (input, answer, verdict) = (required("input")?, required("answer")?, required("verdict")?);
    let (notes, other) = (column("notes"), column("other"));
    let known = |row: &Row| {
        let optional =
            |column: Option<usize>| Some(row.cell(column?).to_owned()).filter(|text| !text.trim().is_empty());
        let verdict = match row.cell(verdict).trim().to_lowercase().as_str() {
            "pass" | "true" | "yes" | "1" => VerdictOutcome::Pass,
            "fail" | "false" | "no" | "0" => VerdictOutcome::Fail,
            _ => return Err(on_line(row.line, refused("its verdict is neither pass nor fail."))),
        };
        let (input, answer) = (row.cell(input).to_owned(), row.cell(answer).to_owned());
        Ok(KnownAnswer { input, answer, verdict, notes: optional(notes), other: optional(other) })
    };
    table.rows.iter().map(known).collect()
}
