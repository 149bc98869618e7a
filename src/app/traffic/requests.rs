//! The records of single live requests.

use serde::{Deserialize, Serialize};
use switchproof_domain::{
    id::ReleaseId,
    money::NanoUsd,
    team::permission::Permission,
    timestamp::Timestamp,
    traffic::{NoPrice, RequestEnding},
};
use utoipa::{IntoParams, ToSchema};

use crate::{
    app::{Access, App, Page, Paging, Result},
    store::traffic::insights::{self, RequestQuery, RequestRow},
};

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct TrafficRequest {
    pub request_id: String,
    pub ended_at: Timestamp,
    pub release_id: Option<ReleaseId>,
    pub route: Option<String>,
    pub model: Option<String>,
    pub ending: RequestEnding,
    pub status: i64,
    pub code: Option<String>,
    pub latency_ms: i64,
    pub input_tokens: Option<i64>,
    pub cached_tokens: Option<i64>,
    pub output_tokens: Option<i64>,
    /// It is absent without `cost.read`, or for the reason in `no_price`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_nano_usd: Option<NanoUsd>,
    pub no_price: Option<NoPrice>,
}

impl TrafficRequest {
    fn from_row(row: RequestRow, access: &Access) -> Self {
        Self {
            request_id: row.request_id,
            ended_at: row.ended_at,
            release_id: row.release_id,
            route: row.route,
            model: row.model,
            ending: row.ending,
            status: row.status,
            code: row.code,
            latency_ms: row.latency_ms,
            input_tokens: row.input_tokens,
            cached_tokens: row.cached_tokens,
            output_tokens: row.output_tokens,
            cost_nano_usd: access.cost(row.cost).flatten(),
            no_price: row.no_price,
        }
    }
}

#[derive(Clone, Debug, Deserialize, IntoParams)]
pub struct RequestFilter {
    /// Lists only requests that ended at this time or later.
    pub from: Option<Timestamp>,
    /// Lists only requests that ended before this. It keeps pages steady while traffic arrives.
    pub before: Option<Timestamp>,
    pub release_id: Option<ReleaseId>,
    pub route: Option<String>,
    /// Lists only requests that were not served whole, or have no price.
    #[serde(default)]
    pub problems: bool,
    /// Lists only calls that failed and were passed to a fallback.
    #[serde(default)]
    pub fallbacks: bool,
    /// Lists only requests that may have cost something, of an unknown amount.
    #[serde(default)]
    pub unpriced: bool,
}

/// A place in the list, which holds however many requests arrive.
pub struct Position {
    pub ended_at: Timestamp,
    pub request_id: String,
}

/// Lists the newest first.
pub async fn list(
    app: &App,
    access: &Access,
    filter: RequestFilter,
    after: Option<Position>,
    paging: Paging,
) -> Result<Page<TrafficRequest>> {
    access.require(Permission::MetadataRead)?;
    let mut tx = app.db.read().await?;
    let RequestFilter { from, before, release_id, route, problems, fallbacks, unpriced } = filter;
    let after = after.map(|position| (position.ended_at, position.request_id));
    let query = RequestQuery { from, before, after, release_id, route, problems, fallbacks, unpriced };
    let rows = insights::requests(&mut tx, access.env(), &query, paging).await?;
    Ok(paging.page(rows).map(|row| TrafficRequest::from_row(row, access)))
}
