//! What a handler answers with: a page, a redirect with a message, a file or a failure.

use askama::Template;
use axum::{
    Extension,
    body::Body,
    extract::{Request, State},
    http::{Method, StatusCode, header},
    middleware::Next,
    response::{Html, IntoResponse, Redirect, Response},
};
use switchproof_domain::refusal::{Code, Refusal};
use tower_http::csrf::ProtectionError;
use tower_sessions::Session;

use super::{
    Form, Frame,
    frame::FrameSlot,
    session::{self, Flash},
};
use crate::{
    app::{self, App},
    system,
};

pub type Reply = Result<Response, Failure>;

/// A refusal on its way to [`finish`], which knows enough about the request to make a page of it.
#[derive(Clone, Debug)]
pub struct Failure(Refusal);

impl<E: Into<app::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(for_people(error.into().into_refusal()))
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (status_of(self.0.code), Extension(self)).into_response()
    }
}

/// A key is told which permission it lacks. A person holds a role, and is told which would do.
pub(super) fn for_people(refusal: Refusal) -> Refusal {
    let Some(lacking) = refusal.lacking else { return refusal };
    let Some(role) = lacking.lowest_role() else { return refusal };
    Refusal { detail: format!("It takes the {role} role to {}. Ask an owner for it.", lacking.meaning()), ..refusal }
}

pub(super) fn status_of(code: Code) -> StatusCode {
    StatusCode::from_u16(code.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}

pub fn render(page: impl Template) -> Reply {
    Ok(Html(page.render().map_err(anyhow::Error::from)?).into_response())
}

pub fn redirect(to: impl AsRef<str>) -> Reply {
    Ok(Redirect::to(to.as_ref()).into_response())
}

/// Goes to a page that opens with this good news. The message is stored, so it must hold no content or secret.
pub fn done(to: impl AsRef<str>, message: impl Into<String>) -> Reply {
    Ok((Extension(Flash { tone: "good".into(), message: message.into() }), redirect(to)).into_response())
}

/// Like [`done`], for news that is not good.
pub fn warned(to: impl AsRef<str>, message: impl Into<String>) -> Reply {
    Ok((Extension(Flash { tone: "warn".into(), message: message.into() }), redirect(to)).into_response())
}

/// A file to save. Its name is ours, never something typed.
pub fn download(name: &str, content_type: &'static str, body: impl Into<Body>) -> Reply {
    let disposition = format!("attachment; filename=\"{name}\"");
    Ok(([(header::CONTENT_TYPE, content_type), (header::CONTENT_DISPOSITION, &disposition)], body.into())
        .into_response())
}

/// Runs around every handler: turns a [`Failure`] into its page, and carries a message across a redirect.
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
