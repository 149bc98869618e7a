//! A connection and its model bounds, as a reader is allowed to see them.

use std::collections::HashMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    id::ConnectionId,
    money::pricing::Price,
    providers::connection::{Connection, Dialect, ModelBound, Purpose},
    timestamp::Timestamp,
};
use utoipa::ToSchema;

use crate::app::{Access, App};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Connection)]
pub struct ConnectionView {
    pub connection_id: ConnectionId,
    pub name: String,
    pub dialect: Dialect,
    pub base_url: String,
    /// It is false when no key is stored, and when the stored one cannot be read with this installation's own key.
    pub has_secret: bool,
    /// These name its extra headers. It is null when they cannot be read with this installation's own key.
    pub header_names: Option<Vec<String>>,
    /// This is what this environment may use it for.
    pub grants: Vec<Purpose>,
    pub bounds: Vec<BoundView>,
    /// An archived connection is not listed, and what names it goes on working.
    pub archived: bool,
}

impl ConnectionView {
    pub fn stores_headers(&self) -> bool {
        self.header_names.as_ref().is_none_or(|names| !names.is_empty())
    }

    /// A picker keeps an archived connection only while its field holds one of that connection's models.
    pub fn is_offered(&self, chosen: &str) -> bool {
        !self.bounds.is_empty() && (!self.archived || chosen.starts_with(&self.connection_id.to_string()))
    }

    pub fn expired_bounds(&self) -> usize {
        self.bounds.iter().filter(|bound| bound.expired).count()
    }
}

pub(super) fn connection_view(
    app: &App,
    access: &Access,
    connection: &Connection,
    answers: &HashMap<(ConnectionId, String), Timestamp>,
) -> ConnectionView {
    let answered_at = |model: &String| answers.get(&(connection.id, model.clone())).copied();
    let bounds = connection.bounds.values();
    let headers = app.vault.unseal_headers(connection.sealed_headers.as_deref());
    ConnectionView {
        connection_id: connection.id,
        name: connection.name.clone(),
        dialect: connection.binding.dialect,
        base_url: connection.binding.base_url.clone(),
        has_secret: connection.sealed_secret.as_deref().is_some_and(|sealed| app.vault.unseal(sealed).is_ok()),
        header_names: headers.ok().map(|headers| headers.into_keys().collect()),
        archived: connection.archived,
        grants: connection.grants.iter().copied().sorted().collect(),
        bounds: bounds.map(|bound| BoundView::new(access, bound, answered_at(&bound.model), app.now())).collect(),
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Bound)]
pub struct BoundView {
    pub model: String,
    pub family: Option<String>,
    /// It is null without `cost.read`.
    pub price: Option<Price>,
    pub max_output_tokens: i64,
    pub context_tokens: Option<i64>,
    pub confirmed_at: Timestamp,
    pub expires_at: Timestamp,
    pub expired: bool,
    /// This says when it last answered a comparison cell or a connection test.
    pub answered_at: Option<Timestamp>,
}

impl BoundView {
    fn new(access: &Access, bound: &ModelBound, answered_at: Option<Timestamp>, now: Timestamp) -> Self {
        Self {
            model: bound.model.clone(),
            family: bound.family.clone(),
            price: access.cost(bound.price.clone()),
            max_output_tokens: bound.max_output_tokens,
            context_tokens: bound.context_tokens,
            confirmed_at: bound.confirmed_at,
            expires_at: bound.expires_at(),
            expired: now >= bound.expires_at(),
            answered_at,
        }
    }
}
