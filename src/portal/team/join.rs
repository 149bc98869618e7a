//! Accepting an invitation.

use askama::Template;
use axum::{Router, extract::State, routing::get};
use serde::Deserialize;
use switchproof_domain::id::UserId;
use tower_sessions::Session;

use crate::{
    app::{
        App,
        team::invitations::{self, Offer},
    },
    portal::{
        Failure, Form, Reply, Urls, done, even_if_blank, render,
        session::{self, SignedIn},
    },
};

pub fn routes() -> Router<App> {
    Router::new().route("/join", get(show).post(accept))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct JoinForm {
    token: String,
    name: String,
    /// Only the form for a new account has one.
    #[serde(deserialize_with = "even_if_blank")]
    password: Option<String>,
}

#[derive(Template)]
#[template(path = "account/join.html")]
struct JoinPage {
    demo: bool,
    single_sign_on: bool,
    passwords: bool,
    offer: Offer,
    visitor: Option<UserId>,
    form: Form,
}

async fn show(State(app): State<App>, visitor: Result<SignedIn, Failure>, form: Form) -> Reply {
    let JoinForm { token, .. } = form.parse()?;
    let offer = invitations::offer(&app, &token).await?;
    let (demo, single_sign_on) = (app.settings.demo, app.settings.identity_provider.is_some());
    let passwords = !app.settings.single_sign_on_only;
    render(JoinPage { demo, single_sign_on, passwords, offer, visitor: visitor.ok().map(|SignedIn(user)| user), form })
}

async fn accept(State(app): State<App>, visitor: Result<SignedIn, Failure>, session: Session, form: Form) -> Reply {
    let JoinForm { token, name, password } = form.parse()?;
    let joined = async {
        if let (Ok(SignedIn(user)), None) = (&visitor, &password) {
            return invitations::accept_as(&app, &token, *user).await;
        }
        let (user, environment) =
            invitations::accept_as_new(&app, &token, &name, &password.unwrap_or_default()).await?;
        session::begin(&session, user).await?;
        Ok(environment)
    };
    match joined.await {
        Ok(environment) => done(Urls(environment).home(), "Welcome. You are now a member."),
        Err(error) => form.refused(error, |form| show(State(app), visitor, form)).await,
    }
}
