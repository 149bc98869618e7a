//! Signing in and out.

use askama::Template;
use axum::{
    Router,
    extract::State,
    http::uri::PathAndQuery,
    routing::{get, post},
};
use serde::Deserialize;
use switchproof_domain::{
    refusal::{Code, Refusal},
    team::account::{LinkPurpose, SIGN_ON_LIFETIME},
};
use tower_sessions::{Expiry, Session};

use crate::{
    app::{
        App,
        team::{accounts, oidc, sessions, setup},
    },
    portal::{Form, Query, Reply, done, extract::ClientAddress, form::Unsent, redirect, render, session},
};

/// During single sign-on, a session keeps its challenge and the page to go on to under this key.
const SIGN_ON: &str = "sign_on";

pub fn routes() -> Router<App> {
    Router::new()
        .route("/sign-in", get(arrive).post(sign_in))
        .route("/sign-in/link", get(sign_in_by_link))
        .route("/sign-in/sso", get(leave_for_provider))
        .route("/sign-in/sso/return", get(return_from_provider))
        .route("/reset-password", get(reset_page).post(choose_password))
        .route("/sign-out", post(sign_out))
}

#[derive(Template)]
#[template(path = "account/sign_in.html")]
struct SignInPage {
    demo: bool,
    awaits_setup: bool,
    single_sign_on: bool,
    passwords: bool,
    form: Form,
    /// This was sent after the session had ended.
    unsent: Option<Unsent>,
}

/// Someone whose session has lapsed goes through the provider and on to their page, usually without a click.
async fn arrive(State(app): State<App>, session: Session, form: Form) -> Reply {
    if !form.get("next").is_empty() && sessions::has_lapsed(&app, &session).await? {
        return leave_for_provider(State(app), session, form).await;
    }
    sign_in_page(State(app), form).await
}

async fn sign_in_page(State(app): State<App>, form: Form) -> Reply {
    let (demo, single_sign_on) = (app.settings.demo, app.settings.identity_provider.is_some());
    let (awaits_setup, passwords) = (setup::is_pending(&app).await?, !app.settings.single_sign_on_only);
    render(SignInPage { demo, awaits_setup, single_sign_on, passwords, form, unsent: None })
}

/// Asks for a sign-in, and keeps a form that was sent without one.
pub fn page_keeping(app: &App, unsent: Unsent) -> Reply {
    render(SignInPage::keeping(app, Form::default(), unsent))
}

impl SignInPage {
    fn keeping(app: &App, form: Form, unsent: Unsent) -> Self {
        let (demo, single_sign_on) = (app.settings.demo, app.settings.identity_provider.is_some());
        let passwords = !app.settings.single_sign_on_only;
        Self {
            demo,
            awaits_setup: false,
            single_sign_on,
            passwords,
            form: form.or("next", &unsent.address),
            unsent: Some(unsent),
        }
    }
}

#[derive(Template)]
#[template(path = "account/unsent.html")]
struct UnsentPage {
    demo: bool,
    unsent: Unsent,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SignInForm {
    email: String,
    password: String,
    next: String,
}

async fn sign_in(State(app): State<App>, ClientAddress(address): ClientAddress, session: Session, form: Form) -> Reply {
    let SignInForm { email, password, next } = form.parse()?;
    // Only a POST carries one, so that no link can put a form of its choosing in front of someone.
    let unsent = Unsent::carried_by(&form).filter(|unsent| local_path(&unsent.address) == unsent.address);
    match (accounts::sign_in(&app, &email, &password, address).await, unsent) {
        (Ok(user), unsent) => {
            session::begin(&session, user).await?;
            match unsent {
                Some(unsent) => render(UnsentPage { demo: app.settings.demo, unsent }),
                None => redirect(local_path(&next)),
            }
        }
        (Err(error), Some(unsent)) => {
            form.refused(error, async |form| render(SignInPage::keeping(&app, form, unsent))).await
        }
        (Err(error), None) => form.refused(error, |form| sign_in_page(State(app), form)).await,
    }
}

/// A one-time link carries its token in the query, and its form carries it on.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Link {
    pub token: String,
}

async fn sign_in_by_link(State(app): State<App>, session: Session, Query(link): Query<Link>) -> Reply {
    session::begin_vouched(&session, accounts::sign_in_by_link(&app, &link.token).await?, app.now()).await?;
    redirect("/")
}

async fn leave_for_provider(State(app): State<App>, session: Session, form: Form) -> Reply {
    let SignInForm { next, .. } = form.parse()?;
    match oidc::begin(&app).await {
        Ok((url, challenge)) => {
            if session.get_value(sessions::USER).await.map_err(sessions::fault)?.is_none() {
                session.set_expiry(Some(Expiry::OnInactivity(SIGN_ON_LIFETIME)));
            }
            session.insert(SIGN_ON, (challenge, local_path(&next))).await.map_err(sessions::fault)?;
            redirect(url)
        }
        Err(error) => form.refused(error, |form| sign_in_page(State(app), form)).await,
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ProviderAnswer {
    state: String,
    code: String,
    error: Option<String>,
}

async fn return_from_provider(State(app): State<App>, session: Session, Query(answer): Query<ProviderAnswer>) -> Reply {
    let left_with: Option<(oidc::Challenge, String)> = session.remove(SIGN_ON).await.map_err(sessions::fault)?;
    let Some((challenge, next)) = left_with.filter(|_| answer.error.is_none()) else {
        let refusal = Refusal::new(Code::SignInFailed, "Single sign-on was cancelled or took too long. Try again.");
        return Form::default().refused(refusal, |form| sign_in_page(State(app), form)).await;
    };
    match oidc::sign_in(&app, challenge, &answer.state, &answer.code).await {
        Ok(user) => {
            session::begin_vouched(&session, user, app.now()).await?;
            redirect(next)
        }
        Err(error) => Form::default().with("next", next).refused(error, |form| sign_in_page(State(app), form)).await,
    }
}

#[derive(Template)]
#[template(path = "account/reset.html")]
struct ResetPage {
    demo: bool,
    form: Form,
}

async fn reset_page(State(app): State<App>, form: Form) -> Reply {
    accounts::check_link(&app, &form.parse::<Link>()?.token, LinkPurpose::ResetPassword).await?;
    render(ResetPage { demo: app.settings.demo, form })
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ResetForm {
    token: String,
    password: String,
}

async fn choose_password(State(app): State<App>, session: Session, form: Form) -> Reply {
    let ResetForm { token, password } = form.parse()?;
    match accounts::choose_password(&app, &token, &password).await {
        Ok(user) => {
            session::begin(&session, user).await?;
            done("/", "Your new password is set.")
        }
        Err(error) => form.refused(error, |form| reset_page(State(app), form)).await,
    }
}

async fn sign_out(session: Session) -> Reply {
    session.flush().await.map_err(sessions::fault)?;
    redirect("/sign-in")
}

/// Sign-in leads only ever to a path here. A browser reads `//host` and `/\host` as another site.
fn local_path(next: &str) -> &str {
    let ours = next.strip_prefix('/').is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_alphabetic()));
    if ours && next.is_ascii() && next.parse::<PathAndQuery>().is_ok() { next } else { "/" }
}
