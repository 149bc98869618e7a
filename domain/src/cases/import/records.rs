//! JSON and JSON Lines: each record is a row, and each of its members a column.

use std::{borrow::Cow, fmt};

use serde::{
    Deserializer,
    de::{MapAccess, SeqAccess, Visitor},
};
use serde_json::value::RawValue;

use super::{
    Lines, Mapping, ROW_BYTES, Table, on_line, quoted_list, refused, row_too_long,
    table::{MOST_COLUMNS, too_many_columns},
    too_many_rows,
};
use crate::{limits, refusal::Refusal, require};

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
    let members = match Shape::read(value) {
        Shape::List(items) => return items,
        Shape::Object(members) => members,
        Shape::Scalar => Vec::new(),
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
    let members = match Shape::read(record) {
        Shape::Object(members) => members,
        _ if record.get().starts_with(['"', '[']) => vec![("input".to_owned(), record)],
        _ => return Err(refused(r#"write each case as an object, such as {"input": "…", "label": "…"}."#)),
    };
    let mut named = Vec::new();
    for (name, value) in members {
        match (name.as_str(), ["vars", "metadata"].contains(&name.as_str()).then(|| Shape::read(value))) {
            ("vars", Some(Shape::Object(variables))) => {
                table.holds_variables = true;
                named.extend(variables);
            }
            (_, Some(Shape::Object(facts))) => {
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

/// Returns a string's text, and any other value as it was written: `1.10` stays `1.10`.
pub(super) fn text_of(value: &RawValue) -> Result<Cow<'_, str>, Refusal> {
    match value.get() {
        "null" => Ok(Cow::Borrowed("")),
        string if string.starts_with('"') => serde_json::from_str(string)
            .map(Cow::Owned)
            .map_err(|_| refused("a string holds half of a \\u surrogate pair. Remove that escape.")),
        written => Ok(Cow::Borrowed(written)),
    }
}

/// One level of a JSON value. It keeps one part more than a file may hold, and skips the rest.
pub(super) enum Shape<'a> {
    List(Vec<&'a RawValue>),
    Object(Vec<(String, &'a RawValue)>),
    Scalar,
}

impl<'a> Shape<'a> {
    pub fn read(value: &'a RawValue) -> Self {
        value.deserialize_any(ShapeVisitor).unwrap_or(Self::Scalar)
    }
}

struct ShapeVisitor;

impl<'a> Visitor<'a> for ShapeVisitor {
    type Value = Shape<'a>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list or an object")
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut list: A) -> Result<Shape<'a>, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element()? {
            items.extend((items.len() <= limits::UPLOAD_ROWS).then_some::<&RawValue>(item));
        }
        Ok(Shape::List(items))
    }

    fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<Shape<'a>, A::Error> {
        let mut members = Vec::new();
        while let Some(member) = object.next_entry()? {
            members.extend((members.len() <= MOST_COLUMNS).then_some::<(String, &RawValue)>(member));
        }
        Ok(Shape::Object(members))
    }
}
