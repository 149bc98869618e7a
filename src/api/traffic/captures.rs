//! Captured live requests.

use crate::{
    api::framework::{
        input::{Json, Query},
        operation::{Operation, get, post, put},
    },
    app::{
        Access, App, Page, Paging, Result,
        cases::Added,
        traffic::capture_settings::{self, CaptureRetention, CaptureStatus},
        traffic::captures::{self, CapturedRequest, Pick},
    },
};

pub fn operations() -> Vec<Operation> {
    vec![
        get("/captures", "captures.list", "captures")
            .about("List captured live requests, newest first. Needs content.read.")
            .to(list),
        get("/captures/retention", "captures.retention.get", "capture-status")
            .about("Read the settings of capture. Also gives how much is stored, and how many requests were dropped.")
            .to(status),
        put("/captures/retention", "captures.retention.set", "capture-retention")
            .about("Turn capture on or off. Turning it off deletes what was captured.")
            .to(set_retention),
        post("/captures/cases", "captures.cases.create", "added-cases")
            .about(
                "Make test cases of captured requests. Each keeps its served answer, which is no answer key unless asked.",
            )
            .to(make_cases),
    ]
}

async fn list(app: App, access: Access, Query(paging): Query<Paging>) -> Result<Page<CapturedRequest>> {
    captures::list(&app, &access, paging).await
}

async fn status(app: App, access: Access) -> Result<CaptureStatus> {
    capture_settings::status(&app, &access).await
}

async fn set_retention(app: App, access: Access, Json(retention): Json<CaptureRetention>) -> Result<CaptureRetention> {
    capture_settings::set(&app, &access, retention.clone()).await.map(|()| retention)
}

async fn make_cases(app: App, access: Access, Json(pick): Json<Pick>) -> Result<Added> {
    captures::make_cases(&app, &access, pick).await
}
