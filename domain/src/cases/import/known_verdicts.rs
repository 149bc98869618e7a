//! Reads a file of answers whose verdicts are known: CSV, JSON or JSON Lines.

use super::{files, on_line, refused, table::Row};
use crate::{
    grading::{judge::known_verdicts::KnownAnswer, verdict::VerdictOutcome},
    limits,
    refusal::Refusal,
};

pub fn read(bytes: &[u8]) -> Result<Vec<KnownAnswer>, Refusal> {
    limits::REQUEST.check(bytes.len())?;
    let mut table = files::plain_table(bytes)?;
    table.fault.take().map_or(Ok(()), Err)?;
    let column = |name: &str| table.columns.iter().position(|column| column.eq_ignore_ascii_case(name));
    let required = |name: &str| {
        column(name)
            .ok_or_else(|| refused(format!("The file has no `{name}` column. It needs input, answer and verdict.")))
    };
    let (input, answer, verdict) = (required("input")?, required("answer")?, required("verdict")?);
    let (notes, other) = (column("notes"), column("other"));
    let known = |row: &Row| {
        let optional = |column: Option<usize>| row.filled(column?).map(str::to_owned);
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
