//! Establishes who is calling, and that the path's scope is theirs.

use axum::{extract::Request, http::request::Parts};
use switchproof_domain::{digest::Digest, refusal::Code, require, team::access::Credential};

use super::incoming::Incoming;
use crate::{
    app::{Access, App, Error, Result, Scope, access, team::identity},
    cookie, inbound,
};

pub async fn verify(app: &App, incoming: &mut Incoming, scoped: bool) -> Result<Access> {
    let credential = match key(&incoming.parts) {
        Ok(key) => key,
        Err(no_key) => Credential::Person(cookie::person(app, &incoming.parts).await?.ok_or(no_key)?),
    };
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

pub fn key(request: &Parts) -> Result<Credential> {
    Ok(Credential::Key(Digest::of(inbound::bearer(&request.headers).ok_or(Code::Unauthenticated)?)))
}

/// A browser sends a cookie unasked and a key never, so only a session is held to the cross-origin check.
pub async fn exempt_keys_from_origin_check(mut request: Request) -> Request {
    if inbound::bearer(request.headers()).is_some() {
        request.headers_mut().remove("origin");
        request.headers_mut().remove("sec-fetch-site");
    }
    request
}
