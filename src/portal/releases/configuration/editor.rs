//! The editor of routes. Saving makes a new draft revision; the first one also goes live.

use askama::Template;
use serde::Deserialize;
use switchproof_domain::team::permission::Permission;

use super::{
    Connections, live_release,
    route_form::{self, RouteKey},
};
use crate::{
    app::{
        self,
        releases::{
            deployments::{self, DraftToApply},
            drafts::{self, Draft, NewDraft},
        },
    },
    portal::{Form, Frame, Query, Reply, Visit, first_steps::Due, render, warned},
};

#[derive(Template)]
#[template(path = "configuration/editor.html")]
struct EditorPage {
    frame: Frame,
    form: Form,
    keys: Vec<RouteKey>,
    connections: Connections,
}

impl EditorPage {
    fn is_first(&self) -> bool {
        self.form.has("first", true)
    }

    /// The chosen model, if no connection has prices for it any more. It stays on offer, so that saving keeps it.
    fn unlisted_model(&self, key: &RouteKey) -> Option<&str> {
        let chosen = self.form.get(key.field("model"));
        let (connection, model) = chosen.split_once(' ')?;
        let bounds = self.connections.find(connection.parse().ok()?).map_or(&[][..], |found| &found.bounds);
        bounds.iter().all(|bound| bound.model != model).then_some(model)
    }
}

#[derive(Deserialize)]
pub struct Start {
    /// A draft revision.
    from: Option<i64>,
}

pub async fn open(visit: Visit, Query(start): Query<Start>) -> Reply {
    let live = live_release(&visit).await?;
    let form = match start.from.or(live.as_ref().map(|live| live.draft_revision)) {
        Some(revision) => route_form::write(&drafts::get(&visit.app, &visit.access, revision).await?.configuration),
        None => route_form::blank(),
    };
    editor_page(visit, form.with("first", live.is_none())).await
}

async fn editor_page(visit: Visit, form: Form) -> Reply {
    visit.access.require(Permission::ConfigWrite)?;
    let (keys, connections) = (RouteKey::all(&form)?, Connections::load(&visit).await?);
    render(EditorPage { frame: visit.frame, form, keys, connections })
}

pub async fn submit(visit: Visit, form: Form) -> Reply {
    if form.has("add", true) || !form.get("remove").is_empty() {
        return editor_page(visit, form).await;
    }
    let due = Due::read(&visit).await?;
    match save(&visit, &form).await {
        Ok(draft) if form.has("first", true) => apply_first(&visit, due, draft, "Saved and applied.").await,
        Ok(draft) => {
            due.done(&visit, visit.frame.urls.draft(&draft.revision), "Draft saved. Live traffic has not changed.")
                .await
        }
        Err(error) => form.refused(error, |form| editor_page(visit, form)).await,
    }
}

async fn save(Visit { app, access, .. }: &Visit, form: &Form) -> app::Result<Draft> {
    let new = NewDraft { name: Some(form.get("name").to_owned()), configuration: route_form::read(form)? };
    drafts::save(app, access, new).await
}

/// The deploy expects an empty head, so it never replaces a release that a colleague applied meanwhile.
pub async fn apply_first(visit: &Visit, due: Due, draft: Draft, news: &str) -> Reply {
    let Visit { app, access, frame } = visit;
    let reason = Some("The first configuration.".to_owned());
    let first = DraftToApply { draft_revision: draft.revision, expected_revision: Some(0), reason };
    match deployments::apply_draft(app, access, first).await {
        Ok(_) => due.done(visit, frame.urls.configuration(), format!("{news} Release 1 is your baseline.")).await,
        Err(error) => {
            warned(frame.urls.draft(&draft.revision), format!("Saved, but not applied. {}", error.into_refusal()))
        }
    }
}
