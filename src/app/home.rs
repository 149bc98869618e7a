//! What an environment's home page shows: its runs, what is live, and what that has saved.

use switchproof_domain::{
    id::ReleaseId,
    money::ledger::{BudgetWindow, Period},
    releases::outage::Outage,
    results::undecided::undecided_runs,
    team::permission::Permission,
    timestamp::Timestamp,
    traffic::{
        failing::{self, FailingModel},
        saving::Saving,
    },
};

use super::{
    Access, App, Page, Paging, Result,
    releases::{
        deployments,
        savings::{self, Switch},
    },
    runs::{self, Run, RunFilter, shortlists::OfRuns},
};
use crate::store::{self, Tx, releases::heads::HeadRow, traffic::insights::RequestQuery};

const RECENT_RUNS: u32 = 8;
const SHOWN_ROUTES: usize = 6;
const LATEST_CALLS: u32 = 1000;

pub struct Overview {
    /// The newest run comes first.
    pub runs: Vec<Run>,
    pub shortlists: OfRuns,
    pub live: Option<LiveRelease>,
    /// The month's budget is absent without `cost.read`.
    pub month: Option<BudgetWindow>,
    pub failing: Vec<FailingModel>,
    /// The newest comes first. There are none without `cost.read`.
    pub switches: Vec<Switch>,
}

impl Overview {
    pub fn saving(&self) -> Saving {
        self.switches.iter().map(|switch| switch.saving).sum()
    }
}

pub struct LiveRelease {
    pub release_id: ReleaseId,
    pub number: i64,
    pub name: String,
    pub since: Option<Timestamp>,
    /// The first few routes, each with its model.
    pub routes: Vec<(String, String)>,
    pub more_routes: usize,
    pub outages: Vec<Outage>,
}

pub async fn overview(app: &App, access: &Access) -> Result<Overview> {
    access.require(Permission::MetadataRead)?;
    access.require(Permission::ComparisonsRun)?;
    let mut tx = app.db.read().await?;
    let rows =
        store::runs::list(&mut tx, access.env(), RunFilter::OnePerShortlist, Paging::first(RECENT_RUNS)).await?.items;
    let runs = runs::views(&mut tx, access, rows).await?;
    let head = store::releases::heads::find(&mut tx, access.env()).await?;
    let windows = store::money::allocations::windows(&mut tx, access.scope.workspace, app.now()).await?;
    Ok(Overview {
        shortlists: OfRuns::read(&mut tx, access, &runs).await?,
        runs,
        failing: failing_models(app, &mut tx, access, head.as_ref()).await?,
        switches: access.cost(savings::recent_switches(&mut tx, access, app.now()).await?).unwrap_or_default(),
        live: live_release(&mut tx, access, head).await?,
        month: access.cost(windows).into_iter().flatten().find(|window| window.period == Period::Month),
    })
}

/// Lists the runs that wait for a decision, the newest first.
pub async fn undecided(app: &App, access: &Access, paging: Paging) -> Result<Page<Run>> {
    access.require(Permission::ComparisonsRun)?;
    let mut tx = app.db.read().await?;
    let head = store::releases::heads::find(&mut tx, access.env()).await?;
    let last_deployed_at = head.map(|head| head.deployed_at).unwrap_or_default();
    let recent = store::runs::facts_since(&mut tx, access.env(), last_deployed_at).await?;
    let Page { items: ids, next_cursor } = paging.slice(undecided_runs(&recent, last_deployed_at));
    let mut rows = Vec::new();
    for id in ids {
        rows.extend(store::runs::find(&mut tx, access.env(), id).await?);
    }
    Ok(Page { items: runs::views(&mut tx, access, rows).await?, next_cursor })
}

async fn failing_models(app: &App, tx: &mut Tx, access: &Access, head: Option<&HeadRow>) -> Result<Vec<FailingModel>> {
    let Some(head) = head else { return Ok(Vec::new()) };
    let query = RequestQuery { from: Some(app.now() - failing::LATELY), ..RequestQuery::default() };
    let latest = store::traffic::insights::requests(tx, access.env(), &query, Paging::first(LATEST_CALLS)).await?;
    let live = latest.into_iter().filter(|call| call.release_id == Some(head.release_id));
    Ok(failing::failing_models(live.filter_map(|call| Some((call.model?, call.ending)))))
}

async fn live_release(tx: &mut Tx, access: &Access, head: Option<HeadRow>) -> Result<Option<LiveRelease>> {
    let Some(head) = head else { return Ok(None) };
    let configuration = head.configuration.without_prompts(head.draft_revision);
    let outages = deployments::outages_in(tx, access, &configuration).await?;
    let routes = configuration.routes;
    Ok(store::releases::find(tx, access.env(), head.release_id).await?.map(|release| LiveRelease {
        release_id: release.id,
        number: release.number,
        name: release.name,
        outages,
        since: release.last_deployed_at,
        more_routes: routes.len().saturating_sub(SHOWN_ROUTES),
        routes: routes.into_iter().take(SHOWN_ROUTES).map(|(name, route)| (name, route.model)).collect(),
    }))
}
