//! Establishes who is calling, and that the path's scope is theirs.

use axum::http::request::Parts;
use switchproof_domain::{access::Credential, digest::Digest, refusal::Code, require};

use super::input::Incoming;
use crate::{
    app::{Access, App, Error, Result, Scope, access, identity},
    inbound,
};

pub(super) async fn verify(app: &App, incoming: &mut Incoming, scoped: bool) -> Result<Access> {
    let credential = key(&incoming.parts)?;
    if !scoped {
        return identity::enter_with_key(app, credential).await;
    }
    let named = Scope {
        org: incoming.segment(0)?,
        workspace: incoming.segment(1)?,
        app: incoming.segment(2)?,
        gateway: incoming.segment(3)?,
        environment: incoming.segment(4)?,
    };
    let access = access::enter(app, credential, named.environment).await.map_err(|error| match error {
        Error::Refused(refusal) if refusal.code == Code::NotFound => incoming.not_found.into(),
        other => other,
    })?;
    require!(access.scope == named, incoming.not_found);
    Ok(access)
}

pub(super) fn key(request: &Parts) -> Result<Credential> {
    Ok(Credential::Key(Digest::of(inbound::bearer(&request.headers).ok_or(Code::Unauthenticated)?)))
}
