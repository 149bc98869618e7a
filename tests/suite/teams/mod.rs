//! Accounts, teams and the shell around every page.

mod api;
mod audit;
mod expiry;
mod forms;
mod home;
mod invitations;
mod keys;
mod members;
mod organization;
mod scopes;
mod setup;
mod shell;
mod sign_in;
mod sign_on;
mod webhooks;

use switchproof_domain::id::UserId;

use crate::support::{Caller, PASSWORD, TestApp};

const HOME: &str = "/e/{env}";
const MEMBERS: &str = "/e/{env}/settings/members";

fn user_of(caller: &Caller) -> UserId {
    caller.access.as_ref().unwrap().person().unwrap()
}

/// The path and query of a link that the node handed out.
fn path(link: &str) -> String {
    url::Url::parse(link).unwrap()[url::Position::BeforePath..].to_owned()
}

fn token(link: &str) -> &str {
    link.split_once("token=").unwrap().1
}

async fn signed_in(t: &TestApp, email: &str) -> Caller {
    let caller = t.anonymous();
    caller.submit("/sign-in", &[("email", email), ("password", PASSWORD)]).await.redirect();
    caller
}

async fn is_signed_in(caller: &Caller) -> bool {
    !caller.page("/").await.header("location").starts_with("/sign-in")
}

/// The summaries of the audit log's events of one kind.
async fn logged(t: &TestApp, action: &str) -> Vec<String> {
    let filter = switchproof::app::team::audit::Filter { action: Some(action.parse().unwrap()), ..Default::default() };
    let events = switchproof::app::team::audit::list(&t.app, &t.owner, &filter, Default::default()).await.unwrap();
    events.items.into_iter().map(|event| event.summary).collect()
}
