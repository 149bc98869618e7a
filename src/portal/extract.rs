//! Parts of a request, read so that a mistake in them becomes an error page.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use axum::{
    extract::{ConnectInfo, FromRequest, FromRequestParts, Request},
    http::{Method, request::Parts},
};
use itertools::Itertools;
use serde::de::DeserializeOwned;
use switchproof_domain::{id::EnvironmentId, limits, refusal::Refusal};

use super::{Failure, Form};
use crate::{
    app::{App, team::accounts},
    inbound,
};

/// Reads all of a path's parameters, `{env}` included. A malformed id answers like an unknown one.
pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send> FromRequestParts<App> for Path<T> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Failure> {
        let path = axum::extract::Path::from_request_parts(parts, app).await;
        Ok(Self(path.map_err(|_| Refusal::not_found("page"))?.0))
    }
}

/// Reads the one parameter that follows `{env}`.
pub struct Id<T>(pub T);

impl<T: DeserializeOwned + Send> FromRequestParts<App> for Id<T> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Failure> {
        let Path((_, id)) = Path::<(EnvironmentId, T)>::from_request_parts(parts, app).await?;
        Ok(Self(id))
    }
}

/// Reads the query string as [`Form::parse`] does.
pub struct Query<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<App> for Query<T> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Failure> {
        Ok(Self(Form::from_query(&parts.uri).parse()?))
    }
}

/// Reads a POST's body or a GET's query.
impl FromRequest<App> for Form {
    type Rejection = Failure;

    async fn from_request(request: Request, _: &App) -> Result<Self, Failure> {
        if matches!(*request.method(), Method::GET | Method::HEAD) {
            return Ok(Self::from_query(request.uri()));
        }
        let body = inbound::body(request.into_body(), limits::REQUEST).await?;
        Ok(Self::from_body(&body))
    }
}

/// Finds where the request came from, looking past trusted proxies.
pub struct ClientAddress(pub Option<IpAddr>);

impl FromRequestParts<App> for ClientAddress {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Failure> {
        let peer = parts.extensions.get::<ConnectInfo<SocketAddr>>();
        let peer = peer.map_or(Ipv4Addr::UNSPECIFIED.into(), |peer| peer.ip());
        let headers = parts.headers.get_all("x-forwarded-for");
        let forwarded_for = headers.iter().map(|hops| String::from_utf8_lossy(hops.as_bytes())).join(",");
        Ok(Self(accounts::client_address(app, peer, &forwarded_for)))
    }
}
