//! The API's answers as tables and fields.

use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};
use switchproof_domain::{
    grading::finding::FieldDifference, money::NanoUsd, providers::chat::Turn, releases::route_diff::FieldChange,
};

use crate::{
    app::{Page, money::purchases::Quote},
    cli::{
        results::CONTENT_WITHHELD,
        terminal::{aligned, inert, sections},
    },
};

/// Named values, which read as one line of a table or as a list of fields. An absent value is empty.
pub type Row = Vec<(&'static str, String)>;

/// Makes a [`Row`] of pairs, each a name and anything that [`shown`] takes.
macro_rules! row {
    ($(($name:expr, $value:expr $(,)?)),* $(,)?) => {
        vec![$(($name, $crate::cli::cloud::output::shown(&$value))),*]
    };
}
pub(super) use row;

/// Spells a value as the API does, so that it can be typed into a flag.
pub fn shown(value: &impl Serialize) -> String {
    text(&json!(value))
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Bool(is_so) => if *is_so { "yes" } else { "no" }.to_owned(),
        Value::String(text) => inert(text),
        Value::Array(items) => items.iter().map(text).join(", "),
        other => inert(&other.to_string()),
    }
}

/// Rounds an amount for reading. `--json` has it exactly.
pub fn money(amount: impl Into<Option<NanoUsd>>) -> Option<String> {
    amount.into().map(|amount| amount.rounded().to_string())
}

/// Rounds a maximum up, so that it still holds.
pub fn at_most(amount: impl Into<Option<NanoUsd>>) -> Option<String> {
    amount.into().map(|amount| amount.rounded_up().to_string())
}

/// Writes one name and value a line, leaving out what is absent.
pub fn fields(row: Row) -> String {
    aligned(row.into_iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| vec![name.to_owned(), value]))
}

/// Writes a table, or nothing when there are no rows.
pub fn table(rows: impl IntoIterator<Item = Row>) -> String {
    let rows = rows.into_iter().collect_vec();
    let Some(first) = rows.first() else { return String::new() };
    let headings = first.iter().map(|(name, _)| name.to_uppercase()).collect_vec();
    let or_dash = |(_, value): (&str, String)| if value.is_empty() { "-".to_owned() } else { value };
    aligned([headings].into_iter().chain(rows.into_iter().map(|row| row.into_iter().map(or_dash).collect_vec())))
}

/// Writes a table, or says that it is empty.
pub fn list(rows: impl IntoIterator<Item = Row>) -> String {
    Some(table(rows)).filter(|table| !table.is_empty()).unwrap_or_else(|| "Nothing to list.".to_owned())
}

/// Writes one page of a list, and how to get the next.
pub fn page<T>(page: &Page<T>, row: impl Fn(&T) -> Row) -> String {
    sections([list(page.items.iter().map(row)), more(page.next_cursor)])
}

/// Says how to get the next page, or nothing on the last one.
pub fn more(next_cursor: Option<u32>) -> String {
    next_cursor.map(|cursor| format!("There are more: add --cursor {cursor}")).unwrap_or_default()
}

pub fn withheld(content_withheld: bool) -> String {
    if content_withheld { CONTENT_WITHHELD.into() } else { String::new() }
}

/// Writes a text, if there is one, with each line marked so that none can pass for our own output.
pub fn quoted(title: &str, text: Option<&str>) -> String {
    let lines = |text: &str| text.split('\n').map(|line| format!("\n  | {}", inert(line))).join("");
    text.map(|text| format!("{title}:{}", lines(text))).unwrap_or_default()
}

/// Writes the turns of a request, and then what it holds beyond them.
pub fn request(turns: &[Turn], details: Option<&str>) -> String {
    let turns = turns.iter().map(|turn| quoted(&inert(&turn.role), Some(&turn.text)));
    lines(turns.chain([quoted("request", details)]))
}

/// Joins what is not empty, with no blank line between.
pub fn lines(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).join("\n")
}

pub fn changes(changes: &[FieldChange]) -> String {
    table(changes.iter().map(|change| {
        row![("route", change.route), ("field", change.field), ("before", change.before), ("after", change.after)]
    }))
}

pub fn differences(differences: &[FieldDifference]) -> String {
    table(
        differences.iter().map(|found| row![("field", found.field), ("expected", found.expected), ("got", found.got)]),
    )
}

pub fn quote(quote: &Quote) -> String {
    sections([
        fields(row![("model", quote.model), ("calls", quote.calls), ("at most", at_most(quote.maximum_nano_usd))]),
        how_to_approve("run", quote.authority_epoch),
    ])
}

/// Says how to buy what a preflight priced.
pub fn how_to_approve(command: &str, epoch: i64) -> String {
    format!(
        "To buy it, give `{command}` the same flags, --approved-epoch {epoch} and an --idempotency-key of your choice."
    )
}
