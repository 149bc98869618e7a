//! What runs around every handler.

mod once;

use askama::Template;
use axum::{
    extract::{Request, State},
    http::{Method, StatusCode, Uri},
    middleware::Next,
    response::{IntoResponse, Response},
};
pub use once::once;
use switchproof_domain::refusal::{Code, Refusal};
use tower_http::csrf::ProtectionError;
use tower_sessions::Session;

use super::{
    Failure, Form, Frame, Reply, form::Unsent, frame::FrameSlot, redirect, render, reply::status_of, session,
    team::sign_in,
};
use crate::{app::App, system};

const CLIMBING: &str = "nearest";

/// Turns a [`Failure`] into its page, and carries a message across a redirect.
pub(super) async fn finish(State(app): State<App>, session: Session, mut request: Request, next: Next) -> Response {
    let slot = FrameSlot::default();
    request.extensions_mut().insert(slot.clone());
    let htmx = session::is_htmx(request.headers());
    let (method, address) = (request.method().clone(), request.uri().to_string());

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
    let unsent = response.extensions_mut().remove::<Unsent>();
    if refusal.code == Code::Unauthenticated {
        return match unsent {
            _ if htmx => (StatusCode::UNAUTHORIZED, (method == Method::GET).then_some([("hx-refresh", "true")]), ())
                .into_response(),
            Some(unsent) => (StatusCode::UNAUTHORIZED, sign_in::page_keeping(&app, unsent)).into_response(),
            None if method == Method::GET && address != "/" => {
                redirect(format!("/sign-in?{}", Form::default().with("next", address).encoded())).into_response()
            }
            None => redirect("/sign-in").into_response(),
        };
    }
    let status = status_of(refusal.code);
    let (icon, title) = heading(status);
    let problem = Problem { icon, title, refusal, unsent, request_id: system::request_id() };
    let page = match frame {
        Some(frame) => render(ErrorPage { frame: frame.clone(), problem }),
        None => render(SoloErrorPage { demo: app.settings.demo, problem }),
    };
    // The part that htmx asked for is not in an error page, so the error takes the whole page's place.
    let swap = [("hx-retarget", "#main"), ("hx-reselect", "#main"), ("hx-reswap", "outerHTML")];
    (status, htmx.then_some(swap), page).into_response()
}

/// A refused form leaves its own address in the address bar. Opening that leads to the page that the form is on.
pub(super) async fn wrong_method(method: Method, uri: Uri) -> Reply {
    if method == Method::GET { climb(&uri) } else { Err(Code::MethodNotAllowed.into()) }
}

pub(super) async fn unknown_address(uri: Uri) -> Reply {
    if uri.query() == Some(CLIMBING) { climb(&uri) } else { Err(Refusal::not_found("page").into()) }
}

/// Goes one step up the path. The query says to go on, should there be no page there either.
fn climb(uri: &Uri) -> Reply {
    let parent = uri.path().rsplit_once('/').map_or("", |(parent, _)| parent);
    redirect(if parent.starts_with("/e/") { format!("{parent}?{CLIMBING}") } else { "/".to_owned() })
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
    unsent: Option<Unsent>,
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
