//! What runs around every handler.

use askama::Template;
use axum::{
    extract::{Request, State},
    http::{Method, StatusCode},
    middleware::Next,
    response::{IntoResponse, Response},
};
use switchproof_domain::refusal::{Code, Refusal};
use tower_http::csrf::ProtectionError;
use tower_sessions::Session;

use super::{Failure, Form, Frame, frame::FrameSlot, redirect, render, reply::status_of, session};
use crate::{app::App, system};

/// Turns a [`Failure`] into its page, and carries a message across a redirect.
pub(super) async fn finish(State(app): State<App>, session: Session, mut request: Request, next: Next) -> Response {
    let slot = FrameSlot::default();
    request.extensions_mut().insert(slot.clone());
    let htmx = session::is_htmx(request.headers());
    let return_to = (request.method() == Method::GET && !htmx).then(|| request.uri().to_string());

    let mut response = next.run(request).await;
    let frame = slot.0.get();
    let shown = frame.is_some_and(|frame| frame.flash.is_some()) && !response.status().is_redirection();
    // The work is done by now, so a lost message must not read as a failure.
    if let Err(error) = session::update_flash(&session, response.extensions_mut().remove(), shown).await {
        tracing::warn!(%error, "a page's message was lost");
    }

    let refusal = match response.extensions_mut().remove() {
        Some(Failure(refusal)) => refusal,
        None if response.extensions().get::<ProtectionError>().is_some() => Code::CrossOriginRequest.into(),
        None => return response,
    };
    if refusal.code == Code::Unauthenticated {
        return to_sign_in(return_to, htmx);
    }
    let status = status_of(refusal.code);
    let (icon, title) = heading(status);
    let problem = Problem { icon, title, refusal, request_id: system::request_id() };
    let page = match frame {
        Some(frame) => render(ErrorPage { frame: frame.clone(), problem }),
        None => render(SoloErrorPage { demo: app.settings.demo, problem }),
    };
    // The part that htmx asked for is not in an error page, so the error takes the whole page's place.
    let swap = [("hx-retarget", "#main"), ("hx-reselect", "#main"), ("hx-reswap", "outerHTML")];
    (status, htmx.then_some(swap), page).into_response()
}

fn to_sign_in(return_to: Option<String>, htmx: bool) -> Response {
    match return_to.filter(|path| path != "/") {
        _ if htmx => (StatusCode::UNAUTHORIZED, [("hx-refresh", "true")]).into_response(),
        Some(path) => redirect(format!("/sign-in?{}", Form::default().with("next", path).encoded())).into_response(),
        None => redirect("/sign-in").into_response(),
    }
}

fn heading(status: StatusCode) -> (&'static str, &'static str) {
    match status {
        StatusCode::NOT_FOUND => ("search", "Nothing here"),
        StatusCode::FORBIDDEN => ("lock", "Not allowed"),
        StatusCode::GONE => ("key", "This link no longer works"),
        status if status.is_server_error() => ("warn", "Something went wrong"),
        _ => ("warn", "That could not be done"),
    }
}

struct Problem {
    icon: &'static str,
    title: &'static str,
    refusal: Refusal,
    request_id: String,
}

#[derive(Template)]
#[template(path = "layout/error.html")]
struct ErrorPage {
    frame: Frame,
    problem: Problem,
}

#[derive(Template)]
#[template(path = "layout/solo_error.html")]
struct SoloErrorPage {
    demo: bool,
    problem: Problem,
}
