//! The API's reference, rendered from its OpenAPI document.

use askama::Template;
use axum::{Router, routing::get};
use itertools::Itertools;
use switchproof_domain::refusal::{Code, Refusal};

use super::{Frame, Id, Reply, Visit, filters, render};
use crate::{
    api::{
        self,
        reference::{NamedType, OPERATIONS, Operation, Payload},
    },
    app::App,
};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/api", get(overview))
        .route("/e/{env}/api/operations/{operation}", get(operation))
        .route("/e/{env}/api/types/{type}", get(named_type))
}

fn address(visit: &Visit, path: &str) -> String {
    format!("{}{}", visit.app.settings.public_url, api::fill_scope(path, &visit.access.scope))
}

#[derive(Template)]
#[template(path = "api/overview.html")]
struct OverviewPage {
    frame: Frame,
    base: String,
    groups: Vec<(&'static str, Vec<&'static Operation>)>,
    codes: &'static [Code],
}

async fn overview(visit: Visit) -> Reply {
    let base = address(&visit, &format!("{}{}", api::ROOT, api::SCOPE));
    let operations_in = |group| OPERATIONS.iter().filter(|operation| operation.group == group).collect();
    let names = OPERATIONS.iter().map(|operation| operation.group.as_str()).unique();
    let groups = names.map(|name| (name, operations_in(name))).collect();
    render(OverviewPage { frame: visit.frame, base, groups, codes: Code::ALL })
}

#[derive(Template)]
#[template(path = "api/operation.html")]
struct OperationPage {
    frame: Frame,
    operation: &'static Operation,
    example: String,
}

async fn operation(visit: Visit, Id(id): Id<String>) -> Reply {
    let operation = OPERATIONS.iter().find(|operation| operation.id == id).ok_or(Refusal::not_found("operation"))?;
    let example = curl(operation, &address(&visit, &operation.full_path));
    render(OperationPage { frame: visit.frame, operation, example })
}

/// What is left of the path's parameters becomes shell variables: `{cmp}` is `$CMP`.
fn curl(operation: &Operation, address: &str) -> String {
    let segment = |segment: &str| match segment.strip_prefix('{') {
        Some(name) => format!("${}", name.trim_end_matches('}').to_uppercase()),
        None => segment.to_owned(),
    };
    let address = address.split('/').map(segment).collect::<Vec<_>>().join("/");
    let mut lines = vec![format!("curl -X {} -H \"Authorization: Bearer $SWITCHPROOF_API_KEY\"", operation.method)];
    if operation.refusals.contains(&Code::IdempotencyKeyRequired) {
        lines.push("-H \"Idempotency-Key: $ATTEMPT\"".into());
    }
    lines.extend(operation.body.as_ref().map(|body| match body {
        Payload::Json(_) => "--json @request.json".into(),
        Payload::File => "--data-binary @file".into(),
    }));
    lines.push(format!("\"{address}\""));
    lines.join(" \\\n  ")
}

#[derive(Template)]
#[template(path = "api/type.html")]
struct TypePage {
    frame: Frame,
    named: NamedType,
}

async fn named_type(Visit { frame, .. }: Visit, Id(name): Id<String>) -> Reply {
    render(TypePage { frame, named: NamedType::find(&name).ok_or(Refusal::not_found("type"))? })
}
