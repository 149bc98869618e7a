//! The OpenAPI document is whole and consistent.

use std::collections::HashMap;

use itertools::Itertools;
use serde_json::{Value, json};
use switchproof::api::{self, reference::OPERATIONS};
use switchproof_domain::team::permission::Permission;

#[test]
fn no_two_types_share_a_schema_name() {
    let mut seen = HashMap::new();
    for (name, schema) in api::operations().iter().flat_map(|operation| operation.document().0) {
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

#[test]
fn every_operation_has_an_id_of_its_own_a_summary_and_all_its_path_parameters() {
    assert!(OPERATIONS.iter().map(|operation| &operation.id).all_unique());
    for operation in OPERATIONS.iter() {
        assert!(!operation.summary.is_empty(), "{}", operation.id);
        for name in operation.path().split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}')) {
            assert!(operation.parameters.iter().any(|parameter| parameter.name == name), "{}: {name}", operation.id);
        }
    }
}

#[test]
fn the_sixteen_comparison_operations_stay_where_they_are() {
    let run = "/comparisons/{cmp}/runs/{crun}";
    for (id, method, path) in [
        ("create", "POST", "/comparisons".to_owned()),
        ("list", "GET", "/comparisons".into()),
        ("get", "GET", "/comparisons/{cmp}".into()),
        ("samples.publish", "POST", "/comparisons/{cmp}/samples".into()),
        ("samples.get", "GET", "/comparisons/{cmp}/samples/{ver}".into()),
        ("runs.preflight", "POST", "/comparisons/{cmp}/runs/preflight".into()),
        ("runs.start", "POST", "/comparisons/{cmp}/runs".into()),
        ("runs.list", "GET", "/comparisons/{cmp}/runs".into()),
        ("runs.get", "GET", run.into()),
        ("runs.cancel", "POST", format!("{run}/cancel")),
        ("results.get", "GET", format!("{run}/results")),
        ("verdicts.list", "GET", format!("{run}/verdicts")),
        ("verdicts.review", "POST", format!("{run}/verdicts")),
        ("decisions.create", "POST", format!("{run}/decisions")),
        ("decisions.list", "GET", format!("{run}/decisions")),
        ("decisions.get", "GET", format!("{run}/decisions/{{cdec}}")),
    ] {
        let operation =
            OPERATIONS.iter().find(|operation| operation.id == format!("customer.comparisons.{id}")).expect(id);
        assert_eq!((operation.method.as_str(), operation.path()), (method, path.as_str()));
    }
}

#[test]
fn the_document_spells_permissions_as_answers_do() {
    assert_eq!(json!(api::openapi())["components"]["schemas"]["Permission"]["enum"], json!(Permission::ALL));
}

/// A flattened `Option` is described as "null or …", which no object that lacks those fields satisfies.
#[test]
fn no_object_is_partly_null() {
    visit(&json!(api::openapi()), &mut |object| {
        for part in object["allOf"].as_array().into_iter().flatten() {
            assert!(!part["oneOf"].to_string().contains(r#"{"type":"null"}"#), "{part}");
        }
    });
}
