//! What the third screen's buttons do: refresh it, leave it for another provider, or go on to the cost.

use serde::Deserialize;
use switchproof_domain::{
    digest::Digest,
    id::ReleaseId,
    refusal::{Code, Refusal},
    require,
};
use tower_sessions::Session;

use super::{
    RETURN,
    choices::{self, Asked},
    models::page,
};
use crate::{
    app::{
        Error, Result,
        cases::imports,
        preparation::{self, Prepared, baseline::Baseline},
    },
    portal::{
        Form, Id, Reply, Visit, done, redirect,
        runs::{builder::plan_form, shortlists},
        session,
    },
};

#[derive(Deserialize)]
struct Errand {
    #[serde(default)]
    connect_another: bool,
}

pub async fn submit(visit: Visit, Id(upload): Id<Digest>, session: Session, form: Form) -> Reply {
    preparation::require_preparer(&visit.access)?;
    if form.parse::<Errand>()?.connect_another {
        session::park(&visit.app, &session, visit.frame.path(), &form).await?;
        return redirect(format!("{}?{RETURN}={upload}", visit.frame.urls.new_connection()));
    }
    if !form.asks_to_save()? {
        return page(visit, upload, form).await;
    }
    match prepare(&visit, upload, &form).await {
        Ok((preflight, notices)) => done(preflight, notices.join(" ")),
        Err(error) => form.refused(error, |form| page(visit, upload, form)).await,
    }
}

#[derive(Deserialize)]
struct Terms {
    /// This was live when the page was shown.
    live_release: Option<ReleaseId>,
}

/// Returns the address of the preflight, and what was changed on the way.
async fn prepare(Visit { app, access, frame }: &Visit, upload: Digest, form: &Form) -> Result<(String, Vec<String>)> {
    let Terms { live_release } = form.parse()?;
    let Asked { mapping, preparation, prefixes } = Asked::read(form)?;
    let overtaken = "Another release has gone live since this page was opened. Check today’s model, and go on.";
    let live_now = Baseline::read(app, access).await?.release();
    require!(live_now == live_release, Refusal::new(Code::HeadRevisionChanged, overtaken).at("today"));
    let import = imports::read_held(app, access, upload, &mapping).await?;
    let prepared = preparation::prepare_import(app, access, import, preparation).await.map_err(|error| match error {
        Error::Refused(refusal) => choices::marked(refusal, &prefixes).into(),
        fault => fault,
    });
    let Prepared { comparison, plan, shortlist, notices, .. } = prepared?;
    // The file waits a while longer, so that other models can be ticked, unless it holds what was to be masked.
    if mapping.mask == Some(true) {
        imports::release(app, access, upload).await?;
    }
    let id = comparison.comparison_id;
    let query = |fields: Form| fields.with(RETURN, upload).encoded();
    let preflight = match (plan, shortlist) {
        (_, Some(shortlist)) => frame.urls.shortlist_preflight(&id, &query(shortlists::form::from_request(&shortlist))),
        (Some(plan), None) => frame.urls.preflight(&id, &query(plan_form::from_request(&plan))),
        (None, None) => return Err(Code::InternalError.into()),
    };
    Ok((preflight, notices))
}
