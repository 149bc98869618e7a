//! The API's answers as tables and fields.

use itertools::Itertools;
use serde_json::Value;
use switchproof_domain::money::{MicroUsd, NanoUsd};

use crate::cli::{
    results::CONTENT_WITHHELD,
    terminal::{self, aligned, inert, sections},
};

/// A heading, and the JSON pointer of what stands under or beside it.
pub type Column = (&'static str, &'static str);

pub const CHANGES: &[Column] = &[("ROUTE", "/route"), ("FIELD", "/field"), ("BEFORE", "/before"), ("AFTER", "/after")];
pub const QUOTE: &[Column] = &[
    ("authority_epoch", "/authority_epoch"),
    ("model", "/model"),
    ("calls", "/calls"),
    ("most_it_can_cost", "/maximum_nano_usd"),
];

/// Returns what stands at a JSON pointer, with amounts in dollars, or `None` when it is absent or withheld.
pub fn text_at(data: &Value, pointer: &str) -> Option<String> {
    let value = data.pointer(pointer).filter(|value| !value.is_null())?;
    Some(match value.as_i64() {
        Some(nano) if pointer.contains("nano_usd") => NanoUsd(nano).to_string(),
        Some(micro) if pointer.contains("micro_usd") => MicroUsd(micro).nano().to_string(),
        _ => text(value),
    })
}

/// Works like [`text_at`], with a dash for what is absent.
pub fn cell(data: &Value, pointer: &str) -> String {
    text_at(data, pointer).filter(|text| !text.is_empty()).unwrap_or_else(|| "-".into())
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => inert(text),
        Value::Array(items) => items.iter().map(text).join(", "),
        other => inert(&other.to_string()),
    }
}

/// Returns the items of an array, or none.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Writes one name and value a line, leaving out what is absent.
pub fn fields(data: &Value, fields: &[Column]) -> String {
    let present = |(name, pointer): &Column| {
        Some(vec![name.to_string(), text_at(data, pointer).filter(|text| !text.is_empty())?])
    };
    aligned(fields.iter().filter_map(present))
}

/// Writes a table, or nothing when there are no rows.
pub fn table(rows: &Value, columns: &[Column]) -> String {
    let headings = columns.iter().map(|(heading, _)| *heading).collect_vec();
    let cells = |row| columns.iter().map(|(_, pointer)| cell(row, pointer)).collect();
    terminal::table(&headings, items(rows).iter().map(cells).collect())
}

/// Writes one page of a list, and how to get the next.
pub fn page(page: &Value, columns: &[Column]) -> String {
    if items(&page["items"]).is_empty() {
        return "Nothing to list.".into();
    }
    sections([table(&page["items"], columns), more(page), withheld(page)])
}

/// Says how to get the next page, or nothing on the last one.
pub fn more(page: &Value) -> String {
    text_at(page, "/next_cursor").map(|cursor| format!("There are more: add --cursor {cursor}")).unwrap_or_default()
}

/// Says that content was withheld, if it was.
pub fn withheld(data: &Value) -> String {
    if data["content_withheld"] == true { CONTENT_WITHHELD.into() } else { String::new() }
}

/// Writes a text, if there is one, with each line marked so that none can pass for our own output.
pub fn quoted(title: &str, text: &Value) -> String {
    let lines = |text: &str| text.split('\n').map(|line| format!("\n  | {}", inert(line))).join("");
    text.as_str().map(|text| format!("{title}:{}", lines(text))).unwrap_or_default()
}

/// Writes the turns of a request, and then what it holds beyond them.
pub fn request(turns: &Value, details: &Value) -> String {
    let turns = items(turns).iter().map(|turn| quoted(&cell(turn, "/role"), &turn["text"]));
    turns.chain([quoted("request", details)]).filter(|part| !part.is_empty()).join("\n")
}
