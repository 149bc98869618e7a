//! Writing a case, turn by turn.

use askama::Template;
use axum::{Router, routing::get};
use switchproof_domain::{
    cases::{CaseDraft, join_tags, outline::Outline, split_tags},
    id::CaseId,
    providers::chat::Turn,
    refusal::{Code, Refusal},
    team::permission::Permission,
};

use super::{Seen, likely_route, route_names};
use crate::{
    app::{
        App,
        cases::{self, CaseRevision},
    },
    portal::{Form, Frame, Id, Reply, Visit, done, filters, first_steps::Due, render},
};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/cases/new", get(new).post(create))
        .route("/e/{env}/cases/{case}/edit", get(edit).post(revise))
}

#[derive(Template)]
#[template(path = "cases/edit.html")]
struct EditPage {
    frame: Frame,
    form: Form,
    /// None for a new case.
    case: Option<CaseId>,
    turns: Vec<Turn>,
    routes: Vec<String>,
}

async fn edit_page(visit: Visit, case: Option<CaseId>, form: Form) -> Reply {
    visit.access.require(Permission::TestsRun)?;
    let routes = route_names(&visit).await?;
    let form = form.or("route", likely_route(&routes));
    render(EditPage { frame: visit.frame, case, turns: turns(&form), form, routes })
}

fn turns(form: &Form) -> Vec<Turn> {
    form.all("role").zip(form.all("text")).map(|(role, text)| Turn { role: role.into(), text: text.into() }).collect()
}

/// The people in a conversation take turns.
fn with_another_turn(form: Form) -> Form {
    let role = if form.all("role").last() == Some("user") { "assistant" } else { "user" };
    form.with("role", role).with("text", "")
}

fn draft(form: &Form) -> Result<CaseDraft, Refusal> {
    Ok(CaseDraft {
        route: form.get("route").to_owned(),
        request: Outline { turns: turns(form), rest: form.get("rest").to_owned() }.to_request()?,
        expected_label: Some(form.get("expected_label").to_owned()),
        reference_notes: Some(form.get("reference_notes").to_owned()),
        critical: form.has("critical", true),
        tags: split_tags(form.get("tags")),
    })
}

async fn new(visit: Visit) -> Reply {
    edit_page(visit, None, with_another_turn(Form::default())).await
}

async fn create(visit: Visit, form: Form) -> Reply {
    if form.has("then", "add_turn") {
        return edit_page(visit, None, with_another_turn(form)).await;
    }
    let (urls, due) = (visit.frame.urls, Due::read(&visit).await?);
    match async { cases::add(&visit.app, &visit.access, vec![draft(&form)?]).await }.await {
        Ok(added) if added.created == 0 => done(urls.case(&added.cases[0].case_id), "This case was already saved."),
        Ok(_) if form.has("then", "another") => done(urls.new_case(), "Saved. Here is a form for the next one."),
        Ok(added) => due.done(&visit, urls.case(&added.cases[0].case_id), "Saved the case.").await,
        Err(error) => form.refused(error, |form| edit_page(visit, None, form)).await,
    }
}

async fn edit(visit: Visit, Id(id): Id<CaseId>) -> Reply {
    let case = cases::get(&visit.app, &visit.access, id, None).await?;
    let Outline { turns, rest } = Outline::from_request(&case.request.ok_or(Code::ContentGrantRequired)?);
    let form = Form::from_iter(turns.into_iter().flat_map(|turn| [("role", turn.role), ("text", turn.text)]))
        .with("rest", rest)
        .with("expected_version", case.current_version)
        .with("route", case.summary.route)
        .with("expected_label", case.summary.expected_label.unwrap_or_default())
        .with("reference_notes", case.reference_notes.unwrap_or_default())
        .with("critical", case.summary.critical)
        .with("tags", join_tags(&case.summary.tags));
    edit_page(visit, Some(id), form).await
}

async fn revise(visit: Visit, Id(id): Id<CaseId>, form: Form) -> Reply {
    if form.has("then", "add_turn") {
        return edit_page(visit, Some(id), with_another_turn(form)).await;
    }
    let revising = async {
        let revision = CaseRevision { expected_version: form.parse::<Seen>()?.expected_version, case: draft(&form)? };
        cases::revise(&visit.app, &visit.access, id, revision).await
    };
    match revising.await {
        Ok(case) => {
            done(visit.frame.urls.case(&id), format!("Saved. The case is at version {}.", case.current_version))
        }
        Err(error) => form.refused(error, |form| edit_page(visit, Some(id), form)).await,
    }
}
