//! Tells a log from a table of cases by its first records, and finds where they keep the request and the answer.

use std::{borrow::Cow, ops::ControlFlow};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    entry,
    scan::Framing,
    shapes::{KNOWN, PAIRS, Shape},
};
use crate::{
    cases::import::{
        Mapping, ROW_BYTES, answers, conversation,
        mapping::{INPUTS, SERVED, named},
        path,
    },
    limits::{MB, most_json_values},
};

const SNIFFED_BYTES: usize = ROW_BYTES + MB;
pub(super) const SNIFFED_RECORDS: usize = 200;
const SNIFFED_VALUES: usize = 500_000;
const DEEPEST_SEARCH: usize = 4;
/// What stands under these names in a data set is its own business, even if it looks like a request.
const DATA_SET_MEMBERS: [&str; 2] = ["vars", "inputs"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::cases::import) struct Layout {
    pub(super) framing: Framing,
    /// Names one of the known shapes, or else none.
    shape: Option<String>,
    pub(super) request: Vec<String>,
    /// This is empty in a log of requests alone.
    pub(super) answer: Vec<String>,
}

impl Layout {
    /// A file of no known shape whose answers have been named is a table, unless it must be drawn from.
    pub fn recognize(head: &[u8], mapping: &Mapping, must_draw: bool) -> Option<Self> {
        let head = &head[..head.len().min(SNIFFED_BYTES)];
        let framings = Framing::candidates(head);
        // A tool's records come first, since the trace around them may look like a row of a data set.
        if let Some(known) = framings.iter().find_map(|framing| Self::of_known_shape(framing, head)) {
            return Some(known);
        }
        for framing in framings {
            let records = first_records(&framing, head);
            let found = || records.iter().map(|record| search(record, mapping, must_draw || mapping.draw.is_some()));
            if let Some((request, _)) = found().flatten().next() {
                let answer = found().flatten().filter_map(|(_, answer)| answer).max_by_key(|answer| answer.is_reply);
                let answer = answer.map(|answer| answer.path).into_iter().collect();
                return Some(Self { framing, shape: None, request: vec![request], answer });
            }
            if records.iter().any(|record| mapping.finds_input(names(record))) {
                return None;
            }
        }
        None
    }

    fn of_known_shape(framing: &Framing, head: &[u8]) -> Option<Self> {
        let records = first_records(framing, head);
        let shape = KNOWN.iter().find(|shape| records.iter().any(|record| has_marks(record, shape)))?;
        let [request, answer] = [shape.request, shape.answer].map(|paths| by_use(paths, &records));
        Some(Self { framing: framing.clone(), shape: Some(shape.name.to_owned()), request, answer })
    }

    pub(super) fn shape(&self) -> &'static Shape {
        KNOWN.iter().find(|shape| self.shape.as_deref() == Some(shape.name)).unwrap_or(&PAIRS)
    }

    pub(super) fn is_known(&self) -> bool {
        self.shape.is_some()
    }
}

fn first_records(framing: &Framing, head: &[u8]) -> Vec<Value> {
    let (mut records, mut seen, mut values) = (Vec::new(), 0, 0);
    // What cannot be read here is no log, and is refused for its own reasons later.
    let _ = framing.scan(head, &mut |_, record| {
        records.extend(record.and_then(entry::parse));
        seen += 1;
        values += record.map_or(0, |json| most_json_values(json.as_bytes()));
        let wants_more = seen < SNIFFED_RECORDS && values < SNIFFED_VALUES;
        if wants_more { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    records
}

fn names(record: &Value) -> impl Iterator<Item = &str> {
    record.as_object().into_iter().flat_map(|members| members.keys()).map(String::as_str)
}

fn has_marks(record: &Value, shape: &Shape) -> bool {
    shape
        .marks
        .iter()
        .all(|group| group.split_whitespace().any(|at| record.get(at).is_some() || path::find(record, at).is_some()))
}

/// Returns the paths, led by the first that these records use, which names the column.
fn by_use(paths: &str, records: &[Value]) -> Vec<String> {
    let paths: Vec<_> = paths.split_whitespace().map(str::to_owned).collect();
    let is_used = |path: &String| records.iter().any(|record| path::find(record, path).is_some());
    let name = paths.iter().find(|path| is_used(path)).or(paths.first()).cloned();
    name.into_iter().chain(paths).collect()
}

struct FoundAnswer {
    path: String,
    is_reply: bool,
}

/// Returns the paths of a record's request and answer, if it is an entry of a log.
fn search(record: &Value, mapping: &Mapping, trusts_names: bool) -> Option<(String, Option<FoundAnswer>)> {
    let has = |name: &&str| record.get(name).is_some();
    let reply = find_inside(record, "", DEEPEST_SEARCH, &|value| answers::whole_reply(value).is_some());
    let request = find_inside(record, "", DEEPEST_SEARCH, &is_request);
    let own_input = INPUTS.iter().copied().find(has);
    let named_answer = named(&mapping.answer).filter(|answer| trusts_names && path::find(record, answer).is_some());
    let is_key = |name: &str| {
        [&mapping.label, &mapping.expected, &mapping.notes].into_iter().any(|key| named(key) == Some(name))
    };
    let served = SERVED.iter().copied().find(has);

    let is_wrapped_request = request.as_ref().is_some_and(|request| {
        let top = request.split('.').next().unwrap_or_default();
        own_input.is_none() && !DATA_SET_MEMBERS.contains(&top)
    });
    let names_its_model = record["model"].is_string() && served.is_some_and(|served| !is_key(served));
    if reply.is_none() && !is_wrapped_request && !names_its_model && named_answer.is_none() {
        return None;
    }
    let templated = named(&mapping.template).map(|_| "template");
    let request = request.or(named(&mapping.input).or(own_input).or(templated).map(str::to_owned))?;
    let beside_request = || {
        let around = request.rsplit_once('.').map_or("", |(around, _)| around);
        let mut paths = SERVED.iter().chain(&["answer", "reply"]).map(|name| path::joined(around, name));
        paths.find(|path| path::find(record, path).is_some())
    };
    let is_reply = reply.is_some();
    let answer = reply.or(named_answer.or(served).map(str::to_owned)).or_else(beside_request);
    Some((request, answer.map(|path| FoundAnswer { path, is_reply })))
}

/// An object with nothing but an `input` could be anything.
fn is_request(value: &Value) -> bool {
    let is_plainly_one = value["messages"].is_array() || value["input"].is_array() || value["model"].is_string();
    is_plainly_one && value.as_object().is_some_and(|members| conversation::from_members(members.clone()).is_some())
}

/// Returns the path of the first object, under any members, that `wanted` accepts.
fn find_inside(value: &Value, at: &str, depth: usize, wanted: &dyn Fn(&Value) -> bool) -> Option<String> {
    value.as_object().filter(|_| depth > 0)?.iter().find_map(|(name, member)| {
        let (member, at) = (path::unquoted(Cow::Borrowed(member)), path::joined(at, name));
        if wanted(&member) { Some(at) } else { find_inside(&member, &at, depth - 1, wanted) }
    })
}
