//! Captured live requests.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    api::framework::{
        input::{Json, Query},
        operation::{Operation, get, post, put},
    },
    app::{
        Access, App, Page, Paging, Result,
        cases::Added,
        traffic::captures::{self, CapturedRequest, Pick},
    },
};

pub fn operations() -> Vec<Operation> {
    vec![
        get("/captures", "captures.list", "captures")
            .about("List captured live requests, newest first. Needs content.read.")
            .to(list),
        put("/captures/retention", "captures.retention.set", "capture-retention")
            .about("Turn capture on or off. Turning it off deletes what was captured.")
            .to(set_retention),
        post("/captures/cases", "captures.cases.create", "added-cases")
            .about(
                "Make test cases of captured requests. The served answer is their starting key, tagged as unreviewed.",
            )
            .to(make_cases),
    ]
}

async fn list(app: App, access: Access, Query(paging): Query<Paging>) -> Result<Page<CapturedRequest>> {
    captures::list(&app, &access, paging).await
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct CaptureRetention {
    /// The days to keep captures for, from 1 to 365, or null to capture nothing. It must be given, since null deletes.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schema(required)]
    days: Option<i64>,
}

async fn set_retention(app: App, access: Access, Json(retention): Json<CaptureRetention>) -> Result<CaptureRetention> {
    captures::set_retention(&app, &access, retention.days).await.map(|()| retention)
}

async fn make_cases(app: App, access: Access, Json(pick): Json<Pick>) -> Result<Added> {
    captures::make_cases(&app, &access, pick).await
}
