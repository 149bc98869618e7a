//! The editor of routes. Saving makes a new draft revision; the first one also goes live.

use askama::Template;
use serde::Deserialize;
use switchproof_domain::{releases::prompt::SystemMode, team::permission::Permission};

use super::{
    Connections, live_release,
    route_form::{self, RouteKey, RouteList},
};
use crate::{
    app::{
        self,
        releases::{
            deployments::{self, DraftToApply},
            drafts::{self, Draft, NewDraft},
        },
    },
    portal::{Form, Frame, Query, Reply, Saved, Visit, done, providers::model_choice::ModelChoice, render, warned},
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

    /// Returns the chosen model, if no connection has prices for it any more. It stays on offer, so that saving keeps
    /// it.
    fn unlisted_model(&self, field: &str) -> Option<String> {
        let shown = self.form.get(field).to_owned();
        let ModelChoice { connection_id, model } = shown.try_into().ok()?;
        let bounds = self.connections.find(connection_id).map_or(&[][..], |found| &found.bounds);
        bounds.iter().all(|bound| bound.model != model).then_some(model)
    }
}

#[derive(Deserialize)]
pub struct Start {
    /// The editor opens on this draft revision, or else on what is live.
    from: Option<i64>,
}

pub async fn open(visit: Visit, Query(start): Query<Start>) -> Reply {
    let live = live_release(&visit).await?;
    let opened_on = start.from.or(live.as_ref().map(|live| live.draft_revision));
    let form = match opened_on {
        Some(revision) => saved(&visit, revision, false).await?.form().with("opened_on", revision),
        None => route_form::blank(),
    };
    editor_page(visit, form.with("follows_live", start.from.is_none()).with("first", live.is_none())).await
}

/// A draft that started from what was live would undo whatever has been deployed since, so it follows what is live now.
async fn saved(visit: &Visit, opened_on: i64, follows_live: bool) -> app::Result<Saved> {
    let opened = drafts::get(&visit.app, &visit.access, opened_on).await?;
    let live = if follows_live { live_release(visit).await? } else { None };
    let current = drafts::get(&visit.app, &visit.access, live.map_or(opened_on, |live| live.draft_revision)).await?;
    Ok(route_form::saved(&current, &opened.configuration))
}

async fn editor_page(visit: Visit, form: Form) -> Reply {
    visit.access.require(Permission::ConfigWrite)?;
    let keys = form.parse::<RouteList>()?.keys()?;
    let connections = Connections::load(&visit).await?;
    render(EditorPage { frame: visit.frame, form, keys, connections })
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DraftForm {
    name: Option<String>,
    first: bool,
    opened_on: Option<i64>,
    follows_live: bool,
}

pub async fn submit(visit: Visit, mut form: Form) -> Reply {
    if form.parse::<RouteList>()?.is_changing() {
        return editor_page(visit, form).await;
    }
    let DraftForm { name, first, opened_on, follows_live } = form.parse()?;
    let saving = async {
        if let Some(revision) = opened_on {
            form.catch_up(&saved(&visit, revision, follows_live).await?)?;
        }
        drafts::save(&visit.app, &visit.access, NewDraft { name, configuration: route_form::read(&form)? }).await
    };
    match saving.await {
        Ok(draft) if first => apply_first(&visit, draft).await,
        Ok(draft) => done(visit.frame.urls.draft(&draft.revision), "Draft saved. Live traffic has not changed."),
        Err(error) => form.refused(error, |form| editor_page(visit, form)).await,
    }
}

/// The deploy expects an empty head, so it never replaces a release that a colleague applied meanwhile.
async fn apply_first(visit: &Visit, draft: Draft) -> Reply {
    let Visit { app, access, frame } = visit;
    let reason = Some("The first configuration.".to_owned());
    let first = DraftToApply { draft_revision: draft.revision, expected_revision: Some(0), reason };
    match deployments::apply_draft(app, access, first).await {
        Ok(_) => done(frame.urls.configuration(), "Saved and applied. Release 1 is your baseline."),
        Err(error) => {
            warned(frame.urls.draft(&draft.revision), format!("Saved, but not applied. {}", error.into_refusal()))
        }
    }
}
