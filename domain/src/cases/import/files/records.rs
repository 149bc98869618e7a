//! JSON and JSON Lines: each record is a row, and each of its members a column.

use serde_json::value::RawValue;

use super::Lines;
use crate::{
    cases::import::{
        Mapping, ROW_BYTES, Table, on_line, quoted_list,
        raw_json::{Level, text_of},
        refused, row_too_long,
        table::{MOST_COLUMNS, too_many_columns},
        too_many_rows,
    },
    limits,
    refusal::Refusal,
    require,
};

pub(super) fn read_json(text: &str, mapping: &Mapping) -> Result<Table, Refusal> {
    let values = serde_json::Deserializer::from_str(text).into_iter().take(limits::UPLOAD_ROWS + 1);
    let mut records: Vec<&RawValue> = values.collect::<Result<_, _>>().map_err(|error| {
        let cause = error.to_string();
        let cause = cause.split(" at line ").next().unwrap_or_default();
        let fix = "Correct it there: JSON allows no comment, and no comma before a closing bracket.";
        let cause = format!("this is not valid JSON ({cause}, at column {}). {fix}", error.column());
        on_line(error.line(), refused(cause))
    })?;
    let mut table = Table::default();
    if let [only] = records[..] {
        records = unwrapped(only, mapping, &mut table.notices);
    }
    require!(records.len() <= limits::UPLOAD_ROWS, too_many_rows());
    let mut lines = Lines::new(text);
    for record in records {
        let line = lines.at(record.get().as_ptr().addr() - text.as_ptr().addr());
        push(&mut table, line, record).map_err(|cause| on_line(line, cause))?;
    }
    Ok(table)
}

/// Finds the records of a file that is one value: a list, an object around one list of records, or a single record.
fn unwrapped<'a>(value: &'a RawValue, mapping: &Mapping, notices: &mut Vec<String>) -> Vec<&'a RawValue> {
    let holds_records = |list: &&(String, &RawValue)| {
        list.1.get().strip_prefix('[').is_some_and(|items| items.trim_start().starts_with('{'))
    };
    let members = match Level::read(value) {
        Level::List(items) => return items,
        Level::Object(members) => members,
        Level::Scalar => Vec::new(),
    };
    let names = || members.iter().map(|(name, _)| name.as_str());
    let is_record = mapping.finds_input(names()) || names().any(|name| name == "vars");
    let mut lists = members.iter().filter(holds_records);
    match lists.clone().find(|(name, _)| name == "tests").or(lists.next()) {
        Some((name, list)) if !is_record => {
            if members.len() > 1 {
                let others = quoted_list(names().filter(|other| other != name));
                notices.push(format!("Only the list under {} was read, not {others}.", quoted_list([name.as_str()])));
            }
            unwrapped(list, mapping, notices)
        }
        None if !is_record => {
            let mut inside = members.iter().filter(|(_, member)| member.get().starts_with('{'));
            let lists = |(_, member): &(String, &'a RawValue)| {
                Some(unwrapped(member, mapping, notices)).filter(|records| records.len() > 1)
            };
            inside.find_map(lists).unwrap_or_else(|| vec![value])
        }
        _ => vec![value],
    }
}

pub(super) fn push(table: &mut Table, line: usize, record: &RawValue) -> Result<(), Refusal> {
    require!(record.get().len() <= ROW_BYTES, row_too_long());
    let members = match Level::read(record) {
        Level::Object(members) => members,
        _ if record.get().starts_with(['"', '[']) => vec![("input".to_owned(), record)],
        _ => return Err(refused(r#"write each case as an object, such as {"input": "…", "label": "…"}."#)),
    };
    let mut named = Vec::new();
    for (name, value) in members {
        match (name.as_str(), ["vars", "metadata"].contains(&name.as_str()).then(|| Level::read(value))) {
            ("vars", Some(Level::Object(variables))) => {
                table.holds_variables = true;
                named.extend(variables);
            }
            (_, Some(Level::Object(facts))) => {
                named.extend(facts.into_iter().map(|(fact, value)| (format!("__metadata:{fact}"), value)));
            }
            _ => named.push((name, value)),
        }
    }
    let mut cells = vec![None; table.columns.len()];
    for (name, value) in named {
        let column = table.columns.iter().position(|column| *column == name).unwrap_or_else(|| {
            table.columns.push(name);
            cells.push(None);
            cells.len() - 1
        });
        require!(column < MOST_COLUMNS, too_many_columns());
        let twice = || refused(format!("{} appears twice. Keep one.", quoted_list([table.columns[column].as_str()])));
        require!(cells[column].replace(text_of(value)?).is_none(), twice());
    }
    table.push(line, &cells.into_iter().map(Option::unwrap_or_default).collect::<Vec<_>>())
}
