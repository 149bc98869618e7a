//! What the built-in catalog may be trusted with.

use std::collections::BTreeMap;

use switchproof::{provider::price_list, system::new_id};
use switchproof_domain::{
    providers::connection::{Binding, Connection, Dialect, ModelBound},
    refusal::Code,
    timestamp::{Duration, Timestamp},
};

fn at(day: &str) -> Timestamp {
    format!("{day}T00:00:00Z").parse().unwrap()
}

#[test]
fn a_moving_name_has_a_price_only_if_the_catalog_follows_it() {
    let mistral = Binding::new(Dialect::Mistral, "").unwrap();
    let is_priced = |model| price_list::look_up(&mistral, model, at("2027-01-04")).is_some();
    assert!(!is_priced("mistral-large-latest"));
    assert!(is_priced("mistral-small-latest") && is_priced("mistral-large-2512"));

    let offered = ["mistral-large-latest", "mistral-small-latest"].map(str::to_owned).to_vec();
    let ranked = price_list::short_prompt_prices(&mistral, Some(offered), at("2027-01-04"));
    assert_eq!(ranked.iter().map(|(model, _)| model.as_str()).collect::<Vec<_>>(), ["mistral-small-latest"]);
}

#[test]
fn a_bound_expires_on_the_day_that_its_price_is_known_to_change() {
    let (binding, model) = (Binding::new(Dialect::Gemini, "").unwrap(), "gemini-3.8-flash");
    let (confirmed_at, change) = (at("2026-12-20") + Duration::hours(9), at("2027-01-01"));
    assert_eq!(price_list::next_change(&binding, model, change), None);
    let bound = ModelBound {
        connection_id: new_id(),
        model: model.to_owned(),
        family: None,
        price: price_list::look_up(&binding, model, confirmed_at).unwrap().price,
        max_output_tokens: 16,
        context_tokens: None,
        confirmed_at,
        price_changes_at: price_list::next_change(&binding, model, confirmed_at),
    };
    let connection = Connection {
        archived: false,
        id: bound.connection_id,
        name: "Gemini".to_owned(),
        binding,
        sealed_secret: None,
        sealed_headers: None,
        grants: Vec::new(),
        bounds: BTreeMap::from([(model.to_owned(), bound)]),
    };
    assert!(connection.current_bound(model, change - Duration::seconds(1)).is_ok());
    let expired = connection.current_bound(model, change).unwrap_err();
    assert!(expired.code == Code::ModelBoundExpired && expired.detail.contains("changed by its provider"), "{expired}");
}

#[test]
fn prices_that_vary_by_the_hour_are_no_change() {
    let deepseek = Binding::new(Dialect::Deepseek, "").unwrap();
    let peak = at("2027-01-04") + Duration::hours(2);
    assert!(price_list::look_up(&deepseek, "deepseek-v4-flash", peak).unwrap().varies_by_hour);
    assert_eq!(price_list::next_change(&deepseek, "deepseek-v4-flash", peak), None);
}
