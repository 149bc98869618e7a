//! Finding and erasing content, and how long it is kept.

use switchproof_domain::{privacy::retention::Retention, refusal::Code};

use super::framework::{
    input::Json,
    operation::{Operation, get, post, put},
};
use crate::app::{
    Access, App, Result,
    privacy::{
        erasures::{self, ErasureReport, ErasureRequest},
        retention::{self, Storage},
    },
};

pub fn operations() -> Vec<Operation> {
    vec![
        post("/erasures/preview", "erasures.preview", "erasure")
            .about("Find a text in everything that is stored, or see what erasing a case or a run would take.")
            .refuses(&[Code::ComparisonNotFound])
            .to(preview),
        post("/erasures", "erasures.create", "erasure")
            .about(
                "Erase a text's matches, a case or a run's content, for good. It answers once the content is gone. \
                 Counts, costs, verdicts, decisions and digests stay.",
            )
            .refuses(&[Code::ComparisonNotFound, Code::ComparisonRunNotTerminal, Code::VersionConflict])
            .to(erase),
        get("/storage", "storage.get", "storage").about("Read what is stored, and for how long.").to(storage),
        put("/storage/retention", "storage.retention.set", "retention")
            .about("Set how long run content and traffic records are kept. What is older goes within minutes.")
            .to(set_retention),
    ]
}

async fn preview(app: App, access: Access, Json(request): Json<ErasureRequest>) -> Result<ErasureReport> {
    erasures::preview(&app, &access, &request).await
}

async fn erase(app: App, access: Access, Json(request): Json<ErasureRequest>) -> Result<ErasureReport> {
    erasures::erase(&app, &access, &request).await
}

async fn storage(app: App, access: Access) -> Result<Storage> {
    retention::storage(&app, &access).await
}

async fn set_retention(app: App, access: Access, Json(new): Json<Retention>) -> Result<Retention> {
    retention::set(&app, &access, new).await
}
