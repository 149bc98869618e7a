//! The short way to a result: connect a provider, drop in a file, tick some models, see the cost and start.
//!
//! The first screen is the form that adds a connection, and the last is the run's or the shortlist's preflight.

mod choices;
mod models;
mod sending;
mod today;

use askama::Template;
use axum::{Router, http::HeaderMap, routing::get};
use serde::Deserialize;
use switchproof_domain::{digest::Digest, id::ConnectionId};

use super::{
    Form, Frame, Query, Reply, Urls, Visit,
    cases::reading::{self, Upload},
    redirect, render,
};
use crate::app::{
    App, Error,
    preparation::{self, offers},
    providers::connections,
};

/// A connection's form that has this parameter leads back here. Its value is a held file's digest, or any other word.
pub const RETURN: &str = "compare";

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/compare", get(open).post(upload).layer(reading::upload_limit()))
        .route("/e/{env}/compare/{upload}", get(models::open).post(sending::submit))
}

pub fn connect_first(urls: Urls) -> String {
    format!("{}?{RETURN}=new", urls.new_connection())
}

/// Returns where to go once a connection is saved, if its form was opened from here.
pub fn way_back(frame: &Frame, saved: ConnectionId) -> Option<String> {
    let held = frame.query().get(RETURN).parse::<Digest>();
    frame.has_param(RETURN).then(|| match held {
        Ok(upload) => frame.urls.compare_on(&upload),
        Err(_) => format!("{}?connected={saved}", frame.urls.compare()),
    })
}

#[derive(Template)]
#[template(path = "compare/file.html")]
struct FilePage {
    frame: Frame,
    form: Form,
    /// The provider that was just connected gave no list of models, for this reason.
    unlisted: Vec<(ConnectionId, String)>,
}

#[derive(Deserialize)]
struct Arrival {
    connected: Option<ConnectionId>,
}

async fn open(Visit { app, access, frame }: Visit, Query(Arrival { connected }): Query<Arrival>) -> Reply {
    preparation::require_preparer(&access)?;
    if offers::usable_connections(&app, &access).await?.is_empty() {
        return redirect(connect_first(frame.urls));
    }
    // A wrong key or address is best found out before the file is read.
    let mut unlisted = Vec::new();
    if let Some(id) = connected
        && let Err(Error::Refused(refusal)) = connections::offered_models(&app, &access, id).await
    {
        unlisted.push((id, refusal.detail));
    }
    render(FilePage { frame, form: Form::default(), unlisted })
}

async fn upload(visit: Visit, headers: HeaderMap, upload: Upload) -> Reply {
    preparation::require_preparer(&visit.access)?;
    let (held, frame) = (reading::hold(&visit, &headers, upload).await, visit.frame);
    match held {
        Ok(upload) => redirect(frame.urls.compare_on(&upload)),
        Err(error) => {
            Form::default().refused(error, async |form| render(FilePage { frame, form, unlisted: Vec::new() })).await
        }
    }
}
