//! A form that is sent twice acts once, and both sends get the first one's answer.

use axum::{
    Extension,
    body::{Body, to_bytes},
    extract::{FromRequestParts, Request, State},
    http::{HeaderMap, Method, header, request::Parts},
    middleware::Next,
    response::{Html, IntoResponse, Response},
};
use serde::{Deserialize, Serialize};
use switchproof_domain::{digest::Digest, id::UserId, limits, team::access::Permissions, text::to_json};
use tower_sessions::Session;
use tracing::Instrument;

use crate::{
    app::{
        App,
        team::form_sends::{self, Claim, FirstSend},
    },
    cookie, inbound,
    portal::{Failure, Form, Reply, Visit, done, form::Unsent, frame::FrameSlot, redirect, reply::Flash, session},
    system,
};

/// This is what the first send was answered with.
#[derive(Serialize, Deserialize)]
struct Answer {
    shown: Shown,
    /// A send that signed someone in began this session. A double click drops the reply that holds its cookie.
    session: Option<String>,
}

#[derive(Serialize, Deserialize)]
enum Shown {
    Redirect { to: String, flash: Option<Flash> },
    Page { html: String, reader: Option<(UserId, Permissions)> },
}

pub async fn once(State(app): State<App>, session: Session, request: Request, next: Next) -> Reply {
    if request.method() != Method::POST || !is_a_sent_form(request.headers()) {
        return Ok(next.run(request).await);
    }
    let (parts, body) = request.into_parts();
    let is_signed_out = matches!(cookie::person(&app, &parts).await, Ok(None));
    let body = inbound::body(body, if is_signed_out { limits::SIGNED_OUT_FORM } else { limits::REQUEST }).await?;
    let form = Form::from_body(&body);
    if !form.has_token() {
        return Ok(next.run(Request::from_parts(parts, body.into())).await);
    }

    let address = parts.uri.to_string();
    // Saves of one thing take turns, so that none is checked against what another is about to replace.
    let turn = form.fingerprints().map(|_| Digest::of(parts.uri.path()));
    let sent = [address.as_bytes(), b"\n", &body].concat();
    let tasks = app.tasks.clone();
    let answering = async move {
        match form_sends::claim(&app, &sent, turn).await? {
            Claim::First(first) => {
                carry_out(&app, &session, first, Request::from_parts(parts, body.into()), next).await
            }
            Claim::Repeat(answer) => repeat(&app, &session, parts, answer).await,
        }
    };
    // A second click hangs up on the first request, which must run to its end all the same.
    let answering = tasks.spawn(system::with_request_id(system::request_id(), answering).in_current_span());
    let reply = answering.await.unwrap_or_else(|panic| Err(anyhow::Error::from(panic).into()));

    let mut response = reply.into_response();
    if response.extensions().get::<Failure>().is_some() {
        response.extensions_mut().insert(Unsent::new(address, form));
    }
    Ok(response)
}

/// When htmx posts from a part of a form, it only refreshes a preview.
fn is_a_sent_form(headers: &HeaderMap) -> bool {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    text("content-type").is_some_and(|kind| kind.starts_with("application/x-www-form-urlencoded"))
        && text("hx-source").is_none_or(|source| source.starts_with("form") || source.starts_with("button"))
}

async fn carry_out(app: &App, session: &Session, first: FirstSend, request: Request, next: Next) -> Reply {
    let slot = request.extensions().get::<FrameSlot>().cloned().unwrap_or_default();
    let sender = session::user(session).await.unwrap_or_default();
    let (parts, body) = next.run(request).await.into_parts();
    let body = to_bytes(body, usize::MAX).await.map_err(anyhow::Error::from)?;
    let began = session::save_if_begun(session).await?;

    // Nothing is kept for a stranger, who could otherwise fill the table.
    let has_acted = parts.status.as_u16() < 400 && (sender.is_some() || began.is_some());
    let answer = has_acted.then(|| {
        let shown = match parts.headers.get(header::LOCATION).and_then(|to| to.to_str().ok()) {
            Some(to) => Shown::Redirect { to: to.to_owned(), flash: parts.extensions.get().cloned() },
            None => Shown::Page {
                html: String::from_utf8_lossy(&body).into_owned(),
                reader: slot.0.get().map(|frame| (frame.user, frame.permissions.clone())),
            },
        };
        to_json(&Answer { shown, session: began })
    });
    // The work is done by now, so a lost record must not read as a failure.
    if let Err(error) = first.end(app, answer).await {
        tracing::warn!(%error, "cannot record how a form's send ended");
    }
    Ok(Response::from_parts(parts, Body::from(body)))
}

async fn repeat(app: &App, session: &Session, mut parts: Parts, answer: Option<String>) -> Reply {
    let already_done = done(parts.uri.to_string(), "That was sent before, and has been carried out.");
    let Some(answer) = answer.and_then(|json| serde_json::from_str::<Answer>(&json).ok()) else { return already_done };
    if let Some(id) = answer.session {
        session::resume(app, session, &id).await?;
    }
    match answer.shown {
        Shown::Redirect { to, flash } => Ok((flash.map(Extension), redirect(to)).into_response()),
        Shown::Page { html, reader } => {
            // A page can hold a secret or content, so it is shown again only to whoever could be shown it afresh.
            if let Some((user, permissions)) = reader {
                let Visit { frame, .. } = Visit::from_request_parts(&mut parts, app).await?;
                if frame.user != user || !frame.permissions.0.is_superset(&permissions.0) {
                    return already_done;
                }
            }
            Ok(Html(html).into_response())
        }
    }
}
