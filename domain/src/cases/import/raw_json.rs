//! JSON as it was written, read one level at a time, so that numbers keep their spelling and little is parsed.

use std::{borrow::Cow, fmt};

use serde::{
    Deserializer,
    de::{MapAccess, SeqAccess, Visitor},
};
use serde_json::value::RawValue;

use super::{refused, table::MOST_COLUMNS};
use crate::{limits, refusal::Refusal};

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
pub(super) enum Level<'a> {
    List(Vec<&'a RawValue>),
    Object(Vec<(String, &'a RawValue)>),
    Scalar,
}

impl<'a> Level<'a> {
    pub fn read(value: &'a RawValue) -> Self {
        value.deserialize_any(LevelVisitor).unwrap_or(Self::Scalar)
    }
}

struct LevelVisitor;

impl<'a> Visitor<'a> for LevelVisitor {
    type Value = Level<'a>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list or an object")
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut list: A) -> Result<Level<'a>, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element()? {
            items.extend((items.len() <= limits::UPLOAD_ROWS).then_some::<&RawValue>(item));
        }
        Ok(Level::List(items))
    }

    fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<Level<'a>, A::Error> {
        let mut members = Vec::new();
        while let Some(member) = object.next_entry()? {
            members.extend((members.len() <= MOST_COLUMNS).then_some::<(String, &RawValue)>(member));
        }
        Ok(Level::Object(members))
    }
}

/// Returns the items of a cell that is a JSON list.
pub(super) fn listed(cell: &str) -> Option<Vec<String>> {
    let items: Vec<&RawValue> = serde_json::from_str(cell).ok()?;
    Some(items.iter().map(|item| serde_json::from_str(item.get()).unwrap_or_else(|_| item.to_string())).collect())
}
