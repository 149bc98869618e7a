//! The OpenAPI document is whole and consistent.

use std::collections::HashMap;

use serde_json::{Value, json};
use switchproof::api;

#[test]
fn no_two_types_share_a_schema_name() {
    let mut seen = HashMap::new();
    for (name, schema) in api::operations().into_iter().flat_map(|(schemas, ..)| schemas) {
        let schema = json!(schema);
        assert_eq!(*seen.entry(name.clone()).or_insert(schema.clone()), schema, "two types are called {name}");
    }
}

#[test]
fn every_reference_resolves() {
    let document = json!(api::openapi());
    let mut dangling = Vec::new();
    visit(&document, &mut |object| {
        let reference = object["$ref"].as_str().filter(|reference| document.pointer(&reference[1..]).is_none());
        dangling.extend(reference.map(str::to_owned));
    });
    assert!(dangling.is_empty(), "{dangling:?}; a query parameter's type needs #[param(inline)]");
}

fn visit(value: &Value, each_object: &mut impl FnMut(&Value)) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| visit(item, each_object)),
        Value::Object(members) => {
            each_object(value);
            members.values().for_each(|member| visit(member, each_object));
        }
        _ => {}
    }
}
