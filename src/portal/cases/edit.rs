//! Writing a case, turn by turn.

use askama::Template;
use axum::{Router, routing::get};
use serde::Deserialize;
use switchproof_domain::{
    cases::{CaseDraft, join_tags, outline::Outline, split_tags},
    id::CaseId,
    providers::chat::Turn,
    refusal::{Code, Refusal},
    team::permission::Permission,
};

use super::{ExpectedVersion, likely_route, route_names};
use crate::{
    app::{
        self, App,
        cases::{self, CaseRevision},
    },
    portal::{Form, Frame, Id, Reply, Saved, Visit, done, filters, render},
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
    /// A new case has no id yet.
    case: Option<CaseId>,
    turns: Vec<Turn>,
    routes: Vec<String>,
}

async fn edit_page(visit: Visit, case: Option<CaseId>, form: Form) -> Reply {
    visit.access.require(Permission::TestsRun)?;
    let routes = route_names(&visit).await?;
    let form = form.or("route", likely_route(&routes));
    render(EditPage { frame: visit.frame, case, turns: form.parse::<CaseForm>()?.turns(), form, routes })
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CaseForm {
    role: Vec<String>,
    text: Vec<String>,
    rest: String,
    route: String,
    expected_label: String,
    expected: String,
    reference_notes: String,
    critical: bool,
    tags: String,
    then: Then,
}

/// This is the button that was pressed.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Then {
    #[default]
    Show,
    Another,
    AddTurn,
}

impl CaseForm {
    fn turns(&self) -> Vec<Turn> {
        self.role.iter().zip(&self.text).map(|(role, text)| Turn { role: role.clone(), text: text.clone() }).collect()
    }

    /// The people in a conversation take turns.
    fn next_role(&self) -> &'static str {
        if self.role.last().is_some_and(|role| role == "user") { "assistant" } else { "user" }
    }

    fn draft(self) -> Result<CaseDraft, Refusal> {
        Ok(CaseDraft {
            request: Outline { turns: self.turns(), rest: self.rest }.to_request()?,
            route: self.route,
            expected_label: Some(self.expected_label),
            expected: Some(self.expected),
            reference_notes: Some(self.reference_notes),
            critical: self.critical,
            tags: split_tags(&self.tags),
            served: None,
        })
    }
}

fn with_turn(form: Form, role: &str) -> Form {
    form.with("role", role).with("text", "")
}

async fn new(visit: Visit) -> Reply {
    edit_page(visit, None, with_turn(Form::default(), "user")).await
}

async fn create(visit: Visit, form: Form) -> Reply {
    let typed: CaseForm = form.parse()?;
    if typed.then == Then::AddTurn {
        return edit_page(visit, None, with_turn(form, typed.next_role())).await;
    }
    let (urls, then) = (visit.frame.urls, typed.then);
    match async { cases::add(&visit.app, &visit.access, vec![typed.draft()?]).await }.await {
        Ok(added) if added.created == 0 => done(urls.case(&added.cases[0].case_id), "This case was already saved."),
        Ok(_) if then == Then::Another => done(urls.new_case(), "Saved. Here is a form for the next one."),
        Ok(added) => done(urls.case(&added.cases[0].case_id), "Saved the case."),
        Err(error) => form.refused(error, |form| edit_page(visit, None, form)).await,
    }
}

async fn saved(visit: &Visit, id: CaseId) -> app::Result<Saved> {
    let case = cases::get(&visit.app, &visit.access, id, None).await?;
    let Outline { turns, rest } = Outline::from_request(&case.request.ok_or(Code::ContentGrantRequired)?);
    let form = Form::from_iter(turns.into_iter().flat_map(|turn| [("role", turn.role), ("text", turn.text)]))
        .with("rest", rest)
        .with("expected_version", case.current_version)
        .with("route", case.summary.route)
        .with("expected_label", case.summary.expected_label.unwrap_or_default())
        .with("expected", case.expected.unwrap_or_default())
        .with("reference_notes", case.reference_notes.unwrap_or_default())
        .with("tags", join_tags(&case.summary.tags));
    Ok(Saved::new(form).checkbox("critical", case.summary.critical).unseen("expected_version"))
}

async fn edit(visit: Visit, Id(id): Id<CaseId>) -> Reply {
    let form = saved(&visit, id).await?.form();
    edit_page(visit, Some(id), form).await
}

async fn revise(visit: Visit, Id(id): Id<CaseId>, mut form: Form) -> Reply {
    let typed: CaseForm = form.parse()?;
    if typed.then == Then::AddTurn {
        return edit_page(visit, Some(id), with_turn(form, typed.next_role())).await;
    }
    let revising = async {
        form.catch_up(&saved(&visit, id).await?)?;
        let typed: CaseForm = form.parse()?;
        let mut case = typed.draft()?;
        // The form puts a request's members in its own order, which alone must not make another request of it.
        let stored = cases::get(&visit.app, &visit.access, id, None).await?.request;
        if let Some(same) =
            stored.filter(|stored| Outline::from_request(stored) == Outline::from_request(&case.request))
        {
            case.request = same;
        }
        let revision = CaseRevision { expected_version: form.parse::<ExpectedVersion>()?.expected_version, case };
        cases::revise(&visit.app, &visit.access, id, revision).await
    };
    match revising.await {
        Ok(case) => {
            done(visit.frame.urls.case(&id), format!("Saved. The case is at version {}.", case.current_version))
        }
        Err(error) => form.refused(error, |form| edit_page(visit, Some(id), form)).await,
    }
}
