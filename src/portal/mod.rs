//! The pages: rendered on the server, and whole without JavaScript.
//!
//! # Adding a page
//!
//! Write a module with `pub fn routes() -> Router<App>` (full paths, such as `/e/{env}/things/{thing}`), and merge it
//! in `pages`. A handler extracts, calls `app` and renders; `?` turns any refusal or fault into an error page.
//!
//! ```text
//! #[derive(Template)]
//! #[template(path = "things/edit.html")]  // extends "layout.html", fills `title` and `content`, imports "ui.html"
//! struct EditPage { frame: Frame, form: Form }
//!
//! async fn edit(visit: Visit) -> Reply {
//!     edit_page(visit, Form::default().with("name", "A suggestion")).await
//! }
//!
//! async fn edit_page(Visit { frame, .. }: Visit, form: Form) -> Reply {
//!     render(EditPage { frame, form })
//! }
//!
//! #[derive(Deserialize)]
//! struct ThingForm { name: String }
//!
//! async fn save(visit: Visit, Id(id): Id<ThingId>, form: Form) -> Reply {
//!     let saving = async {
//!         let ThingForm { name } = form.parse()?;
//!         things::rename(&visit.app, &visit.access, id, &name).await
//!     };
//!     match saving.await {
//!         Ok(()) => done(visit.frame.urls.home(), "Saved."),
//!         Err(error) => form.refused(error, |form| edit_page(visit, form)).await,
//!     }
//! }
//! ```
//!
//! - Every form that posts holds `ui::once()`. Sending it twice then acts once, and an ended session or a fault keeps
//!   what was typed. `tests/suite/forms/forms.txt` needs a row for it.
//! - A form that overwrites also holds `ui::shown(form)`. It opens as [`Saved::form`], and its handler calls
//!   [`Form::catch_up`] before it reads a field.
//! - Components are the macros in `templates/ui.html`. Every file in `static/css` and `static/js` is served, bundled.
//!   Inline styles, inline scripts and htmx's `hx-on` and `js:` are blocked by the content security policy.
//! - Links come from `frame.urls`, whose table is in `urls.rs`. The side bar and its tabs are in `sections.rs`.
//! - A page that is only a form requires what saving it does, so nobody fills one in for nothing.
//! - `use super::filters;` brings in the display filters.
//! - A request from htmx gets the same page without the shell, and `ui::swap("id")` picks one element out of it.
//!   A handler reads `frame.partial` only to skip work.

mod api_reference;
mod archive;
mod cases;
mod compare;
mod extract;
mod form;
mod frame;
mod grading;
mod home;
mod middleware;
mod money;
mod privacy;
mod providers;
mod releases;
mod reply;
pub mod results;
mod runs;
mod sections;
mod session;
mod team;
pub mod traffic;
mod urls;

use axum::{
    Router,
    http::{HeaderName, HeaderValue, header},
    middleware::from_fn_with_state,
};
pub use extract::{Id, Path, Query};
pub use form::{Dollars, Form, Saved, even_if_blank};
pub use frame::{Frame, Visit};
pub use reply::{Failure, Reply, done, download, redirect, render, warned};
use tower_http::{
    CompressionLevel, compression::CompressionLayer, csrf::CsrfLayer, set_header::SetResponseHeaderLayer,
};
pub use urls::Urls;

use crate::{
    app::App,
    cookie,
    view::{assets, filters},
};

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

fn pages() -> Router<App> {
    let mut pages = Router::new();
    for routes in [
        api_reference::routes(),
        archive::routes(),
        cases::datasets::routes(),
        cases::routes(),
        compare::routes(),
        grading::routes(),
        home::routes(),
        money::budget::routes(),
        money::ledger_entry::routes(),
        privacy::routes(),
        providers::bounds::routes(),
        providers::connections::routes(),
        releases::configuration::routes(),
        releases::rollouts::routes(),
        releases::routes(),
        results::decisions::routes(),
        results::downloads::routes(),
        results::review::routes(),
        runs::builder::routes(),
        runs::comparisons::routes(),
        runs::definitions::routes(),
        runs::more_cases::routes(),
        runs::preflight::routes(),
        runs::progress::routes(),
        runs::samples::routes(),
        runs::shortlists::routes(),
        team::account::routes(),
        team::audit::routes(),
        team::join::routes(),
        team::keys::routes(),
        team::members::routes(),
        team::organization::routes(),
        team::settings::routes(),
        team::setup::routes(),
        team::sign_in::routes(),
        team::webhooks::routes(),
        traffic::routes(),
    ] {
        pages = pages.merge(routes);
    }
    pages
}

pub fn router(app: &App) -> Router<App> {
    let default_header =
        |name: HeaderName, value| SetResponseHeaderLayer::if_not_present(name, HeaderValue::from_static(value));
    pages()
        .fallback(middleware::unknown_address)
        .method_not_allowed_fallback(middleware::wrong_method)
        .layer((
            cookie::layer(app),
            from_fn_with_state(app.clone(), middleware::finish),
            CsrfLayer::new(),
            from_fn_with_state(app.clone(), middleware::once),
        ))
        .merge(assets::routes())
        .layer((
            CompressionLayer::new().quality(CompressionLevel::Precise(3)),
            default_header(header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
            default_header(header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            default_header(header::CACHE_CONTROL, "no-store"),
            // With `no-referrer`, a browser would send `Origin: null`, which the cross-origin check refuses.
            default_header(header::REFERRER_POLICY, "same-origin"),
        ))
}
