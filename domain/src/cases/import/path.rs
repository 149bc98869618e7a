//! Paths into JSON, such as `response.choices[0].message.content`. A path also leads into a string that holds JSON.

use std::borrow::Cow;

use serde_json::{Value, value::RawValue};

use super::raw_json::{Level, text_of};

const DEEPEST_OFFERED: usize = 5;
const MOST_OFFERED: usize = 80;

/// Returns what follows a member's name in a path. A name may hold dots itself, as OpenTelemetry's do.
pub(super) fn after<'a>(path: &'a str, name: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(name).filter(|_| !name.is_empty())?;
    rest.strip_prefix('.').or(Some(rest).filter(|rest| rest.is_empty() || rest.starts_with('[')))
}

/// Returns the item that a path starts with, and the rest of the path. `[-1]` is the last item.
fn item<'a, 'p, T>(items: &'a [T], path: &'p str) -> Option<(&'a T, &'p str)> {
    let (index, rest) = match path.strip_prefix('[') {
        Some(inside) => inside.split_once(']')?,
        None => path.split_at(path.find(['.', '[']).unwrap_or(path.len())),
    };
    let index: isize = index.parse().ok()?;
    let index = usize::try_from(index).ok().or(items.len().checked_add_signed(index))?;
    Some((items.get(index)?, rest.strip_prefix('.').unwrap_or(rest)))
}

/// Returns the object or list that a string holds, and any other value as it is.
pub(super) fn unquoted(value: Cow<'_, Value>) -> Cow<'_, Value> {
    let json = value.as_str().filter(|text| text.trim_start().starts_with(['{', '[']));
    json.and_then(|json| serde_json::from_str(json).ok()).map_or(value, Cow::Owned)
}

/// Neither null nor the empty string counts as a value.
pub(super) fn find<'a>(value: &'a Value, path: &str) -> Option<Cow<'a, Value>> {
    match value {
        _ if value.is_null() || value == "" => None,
        _ if path.is_empty() => Some(Cow::Borrowed(value)),
        Value::Object(members) => members.iter().find_map(|(name, member)| find(member, after(path, name)?)),
        Value::Array(items) => item(items, path).and_then(|(item, rest)| find(item, rest)),
        _ => match unquoted(Cow::Borrowed(value)) {
            Cow::Owned(inside) => Some(Cow::Owned(find(&inside, path)?.into_owned())),
            Cow::Borrowed(_) => None,
        },
    }
}

/// Works like [`find`] on JSON text, and returns a number as it was written: `1.10` stays `1.10`.
pub(super) fn text_at(json: &str, path: &str) -> Option<String> {
    let value: &RawValue = serde_json::from_str(json).ok()?;
    if path.is_empty() {
        return text_of(value).ok().map(Cow::into_owned);
    }
    match Level::read(value) {
        Level::Object(members) => members.iter().find_map(|(name, member)| text_at(member.get(), after(path, name)?)),
        Level::List(items) => item(&items, path).and_then(|(item, rest)| text_at(item.get(), rest)),
        Level::Scalar => text_at(&serde_json::from_str::<String>(value.get()).ok()?, path),
    }
}

/// Lists paths into a value for a person to choose from, the shortest first. A list is entered by its first item.
pub(super) fn offered(start: &str, value: &Value) -> Vec<String> {
    let mut paths = Vec::new();
    let mut level = vec![(start.to_owned(), value.clone())];
    for _ in 0..DEEPEST_OFFERED {
        level = level.into_iter().flat_map(|(path, value)| children(&path, value)).take(MOST_OFFERED).collect();
        paths.extend(level.iter().map(|(path, _)| path.clone()));
    }
    paths.truncate(MOST_OFFERED);
    paths
}

fn children(path: &str, value: Value) -> Vec<(String, Value)> {
    match unquoted(Cow::Owned(value)).into_owned() {
        Value::Object(members) => members.into_iter().map(|(name, member)| (joined(path, &name), member)).collect(),
        Value::Array(items) => items.into_iter().take(1).map(|first| (format!("{path}[0]"), first)).collect(),
        _ => Vec::new(),
    }
}

pub(super) fn joined(path: &str, name: &str) -> String {
    if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") }
}
