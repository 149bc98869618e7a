//! Comparing an answer's tool calls with the expected ones: by name and arguments, in any order, with none extra.

use std::collections::BTreeMap;

use super::{
    finding::{FieldDifference, Finding},
    json::{Item, Leniency, Node, side_by_side},
};
use crate::{providers::chat::ToolCall, text::preview};

pub(super) fn compare(expected: &[ToolCall], got: &[ToolCall], leniency: &Leniency) -> Finding {
    let mut by_name: BTreeMap<&str, [Vec<Item>; 2]> = BTreeMap::new();
    for (side, calls) in [expected, got].into_iter().enumerate() {
        for (index, call) in calls.iter().enumerate() {
            let arguments = call.arguments_json();
            let node = leniency.parse(arguments).unwrap_or_else(|| Node::unparsed(arguments));
            by_name.entry(&call.name).or_default()[side].push(Item { index, node });
        }
    }
    let mut differences: Vec<FieldDifference> = Vec::new();
    for (name, [mut expected, mut got]) in by_name {
        expected.sort();
        got.sort();
        let [missing, extra] = leniency.unmatched(&expected, &got);
        for (_, expected, got) in side_by_side(&missing, &extra) {
            leniency.differences(name, expected, got, &mut differences);
        }
    }
    if differences.is_empty() {
        return Finding::PASSED;
    }
    let why = match [expected, got].map(names) {
        [expected, got] if expected == got => "It calls the right tools with other arguments.".to_owned(),
        [expected, got] => format!("It makes {got}, and should make {expected}."),
    };
    Finding::from_differences(differences, &why)
}

fn names(calls: &[ToolCall]) -> String {
    let mut names: Vec<_> = calls.iter().map(|call| call.name.as_str()).collect();
    names.sort_unstable();
    match names.as_slice() {
        [] => "no call".to_owned(),
        [only] => format!("a call to {}", preview(only)),
        several => format!("calls to {}", preview(&several.join(" and "))),
    }
}
