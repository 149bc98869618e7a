//! What the gateway served and spent.

use std::collections::BTreeMap;

use hmac::{Hmac, Mac};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use sha2::Sha256;
use switchproof_domain::{
    id::ReleaseId,
    money::NanoUsd,
    refusal::Refusal,
    require,
    results::cost::{FigureReason, FigureState},
    team::permission::Permission,
    text::to_json,
    timestamp::{Duration, Timestamp},
    traffic::{
        DAY, Latencies, RequestTotals, Window, period_start,
        projection::{Cohort, ProjectionReason, ReadContext},
    },
};
use utoipa::{IntoParams, ToSchema};

use crate::{
    app::{Access, App, Result},
    store::{
        Tx,
        traffic::insights::{self, DeployRow},
    },
};

const CONTEXT_LIFETIME: Duration = Duration::minutes(15);

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
pub struct Filter {
    /// Give both ends or neither; without them, the last 24 hours.
    pub from: Option<Timestamp>,
    /// The window ends just before this time.
    pub to: Option<Timestamp>,
    pub release_id: Option<ReleaseId>,
    pub route: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Insights {
    #[serde(flatten)]
    pub cohort: Cohort,
    pub total: Figures,
    /// This says how long each of `periods` is. The window may cut the first and the last short.
    pub period_ms: i64,
    pub periods: Vec<PeriodTraffic>,
    /// The busiest route comes first. So does the busiest release in `by_release`.
    pub by_route: Vec<RouteTraffic>,
    pub by_release: Vec<ReleaseTraffic>,
    /// Lists every deploy and rollback of the environment, oldest first.
    pub deploys: Vec<Deploy>,
    pub cost_state: FigureState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_reason: Option<FigureReason>,
    /// Pass it whole as `cohort_read_context` to project over exactly these requests.
    pub read_context: ReadContext,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = TrafficDeploy)]
pub struct Deploy {
    pub release_id: ReleaseId,
    pub number: i64,
    pub name: String,
    pub deployed_at: Timestamp,
}

impl From<DeployRow> for Deploy {
    fn from(DeployRow { release_id, number, name, deployed_at }: DeployRow) -> Self {
        Self { release_id, number, name, deployed_at }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PeriodTraffic {
    pub start: Timestamp,
    #[serde(flatten)]
    pub figures: Figures,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RouteTraffic {
    /// It is null for requests that reached no route.
    pub route: Option<String>,
    #[serde(flatten)]
    pub figures: Figures,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ReleaseTraffic {
    /// It is null for requests that came before the first release.
    pub release_id: Option<ReleaseId>,
    #[serde(flatten)]
    pub figures: Figures,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = TrafficFigures)]
pub struct Figures {
    pub requests: i64,
    /// Counts the requests that were refused, failed, or were cut by either side.
    pub errors: i64,
    /// Counts the calls that failed and were passed to a fallback. Each is an error only if that one failed too.
    pub fallbacks: i64,
    pub input_tokens: i64,
    pub output_tokens: i64,
    /// Counts the requests that may have cost something, of an unknown amount. The spend leaves them out.
    pub unpriced_requests: i64,
    /// It is absent without `cost.read`, or when every charge is unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spend_nano_usd: Option<NanoUsd>,
    /// This is the mean over the priced requests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nano_usd_per_request: Option<NanoUsd>,
    /// Half of the served requests took at most this long; it is rounded up by a third at most.
    pub latency_p50_ms: Option<i64>,
    pub latency_p95_ms: Option<i64>,
}

impl Figures {
    pub fn error_share(&self) -> String {
        self.share(self.errors)
    }

    pub fn fallback_share(&self) -> String {
        self.share(self.fallbacks)
    }

    /// A small share is never rounded down to none. A request whose fallback is still answering is not counted yet.
    fn share(&self, count: i64) -> String {
        match 100.0 * count as f64 / self.requests.max(count) as f64 {
            _ if count == 0 => "0%".to_owned(),
            ..0.05 => "under 0.1%".to_owned(),
            share => format!("{share:.1}%"),
        }
    }
}

#[derive(Default)]
pub(super) struct Sums {
    pub totals: RequestTotals,
    latencies: Latencies,
}

impl Sums {
    pub(super) fn figures(&self, access: &Access) -> Figures {
        let Self { totals, latencies } = self;
        Figures {
            requests: totals.requests,
            errors: totals.errors,
            fallbacks: totals.fallbacks,
            input_tokens: totals.input_tokens,
            output_tokens: totals.output_tokens,
            unpriced_requests: totals.unpriced,
            spend_nano_usd: access.cost(totals.spend()).flatten(),
            nano_usd_per_request: access.cost(totals.cost_per_request()).flatten(),
            latency_p50_ms: latencies.percentile(50),
            latency_p95_ms: latencies.percentile(95),
        }
    }
}

#[derive(Default)]
pub(super) struct Breakdown {
    pub total: Sums,
    by_route: BTreeMap<Option<String>, Sums>,
    by_release: BTreeMap<Option<ReleaseId>, Sums>,
}

impl Breakdown {
    pub(crate) async fn read(tx: &mut Tx, access: &Access, cohort: &Cohort) -> Result<Self> {
        let mut breakdown = Self::default();
        for row in insights::by_lane(tx, access.env(), cohort).await? {
            for sums in breakdown.sums_for(row.lane.release_id, row.lane.route) {
                sums.totals += row.totals;
            }
        }
        for (release, route, step, requests) in insights::latency_by_lane(tx, access.env(), cohort).await? {
            for sums in breakdown.sums_for(release, route) {
                sums.latencies.add(step, requests);
            }
        }
        Ok(breakdown)
    }

    /// Returns the three sums that a request of this release and route counts in.
    fn sums_for(&mut self, release: Option<ReleaseId>, route: Option<String>) -> [&mut Sums; 3] {
        [&mut self.total, self.by_release.entry(release).or_default(), self.by_route.entry(route).or_default()]
    }
}

pub async fn read(app: &App, access: &Access, filter: Filter) -> Result<Insights> {
    access.require(Permission::MetadataRead)?;
    let now = app.now();
    let window = window(filter.from, filter.to)?.unwrap_or(Window::latest(DAY, now));
    let cohort = Cohort { window, release_id: filter.release_id, route: filter.route };
    let step = window.step();

    let mut tx = app.db.read().await?;
    let Breakdown { total, by_route, by_release } = Breakdown::read(&mut tx, access, &cohort).await?;
    let starts = (period_start(window.from, step).0..window.to.0).step_by(step as usize);
    let mut periods: BTreeMap<_, _> = starts.map(|start| (Timestamp(start), Sums::default())).collect();
    for row in insights::by_period(&mut tx, access.env(), &cohort, step).await? {
        periods.entry(row.period).or_default().totals = row.totals;
    }
    for (period, step, requests) in insights::latency_by_period(&mut tx, access.env(), &cohort, step).await? {
        periods.entry(period).or_default().latencies.add(step, requests);
    }

    let mut read_context = ReadContext {
        cohort: cohort.clone(),
        as_of: now,
        expires_at: now + CONTEXT_LIFETIME,
        signature: String::new(),
    };
    read_context.signature = hex::encode(mac(app, access, &read_context).finalize().into_bytes());
    let sees_cost = access.cost(());
    Ok(Insights {
        cohort,
        total: total.figures(access),
        period_ms: step,
        periods: periods
            .into_iter()
            .map(|(start, sums)| PeriodTraffic { start: start.max(window.from), figures: sums.figures(access) })
            .collect(),
        by_route: busiest_first(by_route, access).map(|(route, figures)| RouteTraffic { route, figures }).collect(),
        by_release: busiest_first(by_release, access)
            .map(|(release_id, figures)| ReleaseTraffic { release_id, figures })
            .collect(),
        deploys: deploys(&mut tx, access).await?,
        cost_state: FigureState::for_figure(sees_cost.as_ref()),
        cost_reason: sees_cost.is_none().then_some(FigureReason::ScopeNotAuthorized),
        read_context,
    })
}

/// Lists every deploy and rollback, oldest first.
pub(super) async fn deploys(tx: &mut Tx, access: &Access) -> Result<Vec<Deploy>> {
    let rows = insights::deploys(tx, access.env()).await?;
    Ok(rows.into_iter().map(Deploy::from).collect())
}

pub(super) fn window(from: Option<Timestamp>, to: Option<Timestamp>) -> Result<Option<Window>, Refusal> {
    require!(from.is_some() == to.is_some(), Refusal::invalid("Give both ends of the window, or neither."));
    from.zip(to).map(|(from, to)| Window::new(from, to)).transpose()
}

fn busiest_first<Key>(sums: BTreeMap<Key, Sums>, access: &Access) -> impl Iterator<Item = (Key, Figures)> {
    // Latencies are read by the minute, so a row may hold nothing else. Shadow copies are no requests, but have a cost.
    let busy = sums.into_iter().filter(|(_, sums)| sums.totals != RequestTotals::default());
    busy.sorted_by_key(|(_, sums)| -sums.totals.requests).map(|(key, sums)| (key, sums.figures(access)))
}

fn mac(app: &App, access: &Access, context: &ReadContext) -> Hmac<Sha256> {
    let signed = (access.env(), &context.cohort, context.as_of, context.expires_at);
    app.vault.mac("read context").chain_update(to_json(&signed))
}

/// Returns the context in that JSON, if this environment signed it.
pub(super) fn verify_context(app: &App, access: &Access, json: &str) -> Result<ReadContext, ProjectionReason> {
    let signed = |context: &ReadContext| {
        hex::decode(&context.signature)
            .is_ok_and(|signature| mac(app, access, context).verify_slice(&signature).is_ok())
    };
    serde_json::from_str(json).ok().filter(signed).ok_or(ProjectionReason::ReadContextInvalid)
}

pub async fn has_traffic(app: &App, access: &Access) -> Result<bool> {
    access.require(Permission::MetadataRead)?;
    Ok(insights::has_records(&mut app.db.read().await?, access.env()).await?)
}
