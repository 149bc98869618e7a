//! Draft revisions of the configuration.

use switchproof_domain::{refusal::Code, releases::route_diff::FieldChange};

use crate::{
    api::framework::{
        input::{Json, Path, Query},
        operation::{Operation, get, post},
    },
    app::{
        Access, App, Page, Paging, Result,
        releases::drafts::{self, Draft, NewDraft},
    },
};

pub fn operations() -> Vec<Operation> {
    vec![
        post("/drafts", "drafts.create", "draft")
            .created()
            .about("Save a draft revision. It changes no traffic. Saving the newest draft again answers with it.")
            .refuses(&[Code::ContentGrantRequired])
            .to(save),
        get("/drafts", "drafts.list", "draft-list").about("List draft revisions. The newest comes first.").to(list),
        get("/drafts/{revision}", "drafts.get", "draft")
            .about("Read a draft revision. Its `changes` lead from the live release to it.")
            .to(read),
        get("/drafts/{revision}/changes/{to}", "drafts.changes", "draft-change-list")
            .about("List what changes from one draft revision to another.")
            .to(changes),
    ]
}

async fn save(app: App, access: Access, Json(new): Json<NewDraft>) -> Result<Draft> {
    drafts::save(&app, &access, new).await
}

async fn list(app: App, access: Access, Query(paging): Query<Paging>) -> Result<Page<Draft>> {
    drafts::list(&app, &access, paging).await
}

async fn read(app: App, access: Access, Path((revision,)): Path<(i64,)>) -> Result<Draft> {
    drafts::get(&app, &access, revision).await
}

async fn changes(
    app: App,
    access: Access,
    Path((from, to)): Path<(i64, i64)>,
    Query(paging): Query<Paging>,
) -> Result<Page<FieldChange>> {
    Ok(paging.slice(drafts::changes(&app, &access, from, to).await?))
}
