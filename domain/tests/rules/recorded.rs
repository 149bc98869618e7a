//! When a served answer stands for the baseline's.

use serde_json::{Value, json};
use switchproof_domain::{
    cases::{CaseDraft, sample::SampleCase},
    providers::chat::ChatRequest,
    releases::configuration::Configuration,
    runs::recorded::{Unfit, better_route, is_same_model, require_moves_no_traffic, standing},
};

use crate::support::{sample, source};

fn with(mut object: Value, members: Value) -> Value {
    object.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    object
}

fn route(fields: Value) -> Value {
    with(json!({"connection_id": "conn_000000000001", "model": "big"}), fields)
}

fn live(routes: Value) -> Configuration {
    serde_json::from_value(json!({"routes": routes})).unwrap()
}

fn unfit(served: Value, route_fields: Value, request: &ChatRequest) -> Option<Unfit> {
    let served =
        with(json!({"answer": {"text": "refund"}, "model": "big", "usage": {"input": 9, "output": 5}}), served);
    let draft = CaseDraft { served: serde_json::from_value(served).unwrap(), ..CaseDraft::from_request(source(1)) };
    let case = SampleCase { served: draft.check().unwrap().served.map(|served| served.pin), ..sample(1).0.remove(0) };
    standing(&live(json!({"*": route(route_fields)})), &case, request).err()
}

#[test]
fn it_stands_only_where_the_same_model_would_be_asked_the_same() {
    let other = Unfit::OtherModel { served: "big".into(), baseline: "big-mini".into() };
    for (served, route, expected) in [
        (json!({}), json!({}), None),
        (json!({"model": "big-2026-08-06"}), json!({"max_output_tokens": 5}), None),
        (json!({"usage": null}), json!({"max_output_tokens": 5}), None),
        (json!({"finish": "cut_off"}), json!({"max_output_tokens": 5}), None),
        (json!({"model": null}), json!({}), Some(Unfit::ModelUnknown)),
        (json!({}), json!({"model": "big-mini"}), Some(other)),
        (json!({}), json!({"system": "Be brief."}), Some(Unfit::RouteChangesRequest)),
        (json!({}), json!({"parameters": {"temperature": 0}}), Some(Unfit::RouteChangesRequest)),
        (json!({}), json!({"max_output_tokens": 4}), Some(Unfit::OtherOutputLimit)),
        (json!({"finish": "cut_off"}), json!({"max_output_tokens": 500}), Some(Unfit::OtherOutputLimit)),
    ] {
        assert_eq!(unfit(served.clone(), route.clone(), &source(1)), expected, "{served} {route}");
    }
    assert_eq!(unfit(json!({}), json!({}), &source(2)), Some(Unfit::RequestChanged));
}

#[test]
fn a_snapshot_is_its_alias_and_no_other_model() {
    for (served, asked) in
        [("gpt-4o-2024-08-06", "gpt-4o"), ("claude-x-20250514", "claude-x"), ("openai/gpt-4o", "gpt-4o")]
    {
        assert!(is_same_model(served, asked), "{served}");
    }
    for (served, asked) in
        [("gpt-4o-mini", "gpt-4o"), ("gpt-4o", "gpt-4o-2024-05-13"), ("big-2", "big"), ("a/x", "b/x")]
    {
        assert!(!is_same_model(served, asked), "{served}");
    }
}

#[test]
fn a_route_for_the_logs_model_is_found_or_added_without_moving_traffic() {
    let live = live(json!({"support": route(json!({})), "*": route(json!({"model": "small"}))}));
    assert_eq!(better_route(&live, "big", "big"), Some("support"));
    assert_eq!(better_route(&live, "support", "small"), None);
    assert!(require_moves_no_traffic(&live, "other", false).is_ok());
    assert!(require_moves_no_traffic(&live, "other", true).is_err());
    assert!(require_moves_no_traffic(&live, "support", false).is_err());
    assert!(require_moves_no_traffic(&Configuration::default(), "other", true).is_ok());
}
