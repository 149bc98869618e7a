//! A run's cost difference projected over live traffic, and how that held up once its candidate shipped.

use serde::{Deserialize, Serialize};
use switchproof_domain::{
    id::ReleaseId,
    money::NanoUsd,
    refusal::{Code, Refusal},
    require,
    results::evidence::Evidence,
    team::permission::Permission,
    timestamp::{Duration, Timestamp},
    traffic::{
        DAY, HOUR, MINUTE, Window,
        projection::{Cohort, Projection, ProjectionReason},
        repricing::{self, CostPerRequest},
    },
};
use utoipa::IntoParams;

use super::insights::{self, Breakdown, Deploy, Figures};
use crate::{
    app::{
        Access, App, Result,
        releases::{self, drafts, savings::EARLIER_TRAFFIC},
        results::{self, Results, evidence},
        runs::{RunRef, lookup},
    },
    store::{self, Tx},
};

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
pub struct CohortQuery {
    /// With `cohort_to`, projects the run's cost difference over the live traffic of this UTC window.
    pub cohort_from: Option<Timestamp>,
    pub cohort_to: Option<Timestamp>,
    /// When it is left out, every release in the window counts.
    pub cohort_release_id: Option<ReleaseId>,
    /// The whole `read_context` of an insights read, as JSON.
    pub cohort_read_context: Option<String>,
}

/// Returns a run's results, with `cohort_projection` if the query names a window.
pub async fn results(app: &App, access: &Access, run: RunRef, query: CohortQuery) -> Result<Results> {
    let Some(window) = insights::window(query.cohort_from, query.cohort_to)? else {
        require!(
            query.cohort_release_id.is_none() && query.cohort_read_context.is_none(),
            Refusal::invalid("A cohort needs its window: give cohort_from and cohort_to.").at("cohort_from")
        );
        return results::get(app, access, run).await;
    };
    let mut tx = app.db.read().await?;
    let row = lookup::run(&mut tx, access, run).await?;
    require!(row.state.is_terminal(), Code::ComparisonRunNotTerminal);
    if let Some(release) = query.cohort_release_id {
        releases::find(&mut tx, access, release).await?;
    }
    let evidence = evidence::load(app, &mut tx, &row).await?;
    let asked = Cohort { window, release_id: query.cohort_release_id, route: None };
    let cohort = match &query.cohort_read_context {
        Some(json) => insights::verify_context(app, access, json).and_then(|context| context.narrow(&asked, app.now())),
        None => Ok(asked.clone()),
    };
    let projection = match cohort {
        Ok(cohort) => project(&mut tx, access, &evidence, cohort).await?.0,
        Err(reason) => Projection::unavailable(&evidence, asked, reason),
    };
    Ok(Results { cohort_projection: Some(projection), ..results::describe(&mut tx, access, row, &evidence).await? })
}

/// Returns the projection alone, over every release in the window. It is absent while the run is going.
pub async fn over(app: &App, access: &Access, run: RunRef, window: Window) -> Result<Option<Projection>> {
    let cohort = Cohort { window, release_id: None, route: None };
    let projected = project_run(app, &mut app.db.read().await?, access, run, cohort).await?;
    Ok(projected.map(|(projection, _)| projection))
}

/// Returns what a run's candidate would save in 30 days at the last week's rate. A gateway that began serving during
/// the week is taken at the rate since then, though over a day at least.
pub(crate) async fn per_month(app: &App, tx: &mut Tx, access: &Access, run: RunRef) -> Result<Option<NanoUsd>> {
    let cohort = Cohort { window: Window::latest(7 * DAY, app.now()), release_id: None, route: None };
    let hours = store::traffic::insights::by_period(tx, access.env(), &cohort, HOUR).await?;
    let Some(first_hour) = hours.iter().map(|hour| hour.period).min() else { return Ok(None) };
    let millis = (cohort.window.to.0 - first_hour.max(cohort.window.from).0).max(DAY);
    let saving = project_run(app, tx, access, run, cohort).await?.and_then(|(all, _)| all.projected_reduction_nano_usd);
    Ok(saving.map(|saving| NanoUsd::saturating(i128::from(saving.0) * i128::from(30 * DAY) / i128::from(millis))))
}

async fn project_run(
    app: &App,
    tx: &mut Tx,
    access: &Access,
    run: RunRef,
    cohort: Cohort,
) -> Result<Option<(Projection, Option<CostPerRequest>)>> {
    let row = lookup::run(tx, access, run).await?;
    if !row.state.is_terminal() {
        return Ok(None);
    }
    let evidence = evidence::load(app, tx, &row).await?;
    project(tx, access, &evidence, cohort).await.map(Some)
}

async fn project(
    tx: &mut Tx,
    access: &Access,
    evidence: &Evidence,
    cohort: Cohort,
) -> Result<(Projection, Option<CostPerRequest>)> {
    if !access.has(Permission::CostRead) {
        return Ok((Projection::unavailable(evidence, cohort, ProjectionReason::ScopeNotAuthorized), None));
    }
    let arms = drafts::of_plan(tx, access.env(), evidence.plan()).await?;
    let traffic = store::traffic::insights::by_lane(tx, access.env(), &cohort).await?;
    let projection = Projection::new(evidence, &arms, cohort, &traffic);
    let saving = projection.projected_reduction_nano_usd;
    Ok((projection, saving.and_then(|saving| repricing::cost_per_request(evidence, &arms, &traffic, saving))))
}

/// A release's traffic beside that of the release which it replaced.
pub struct AdoptionEffect {
    pub deployed_at: Timestamp,
    pub replaced: Deploy,
    pub before: Figures,
    pub after: Figures,
    /// It covers the traffic in `before`, and is absent when the release cites no decision.
    pub projection: Option<Projection>,
    pub projected_per_request: Option<CostPerRequest>,
}

/// Returns nothing until the release has replaced another.
pub async fn after_adoption(app: &App, access: &Access, id: ReleaseId) -> Result<Option<AdoptionEffect>> {
    access.require(Permission::MetadataRead)?;
    let mut tx = app.db.read().await?;
    let release = releases::find(&mut tx, access, id).await?;
    let deploys = insights::deploys(&mut tx, access).await?;
    let first = deploys.iter().position(|deploy| deploy.release_id == id);
    let Some([.., replaced, Deploy { deployed_at, .. }]) = first.map(|first| &deploys[..=first]) else {
        return Ok(None);
    };

    let cohort = |from, to: Timestamp, release| {
        let window = Window { from, to: to + Duration::MILLISECOND }.widened_to(MINUTE);
        Cohort { window, release_id: Some(release), route: None }
    };
    let earlier = cohort(*deployed_at - EARLIER_TRAFFIC, *deployed_at, replaced.release_id);
    let before = Breakdown::read(&mut tx, access, &earlier).await?.total;
    let after = Breakdown::read(&mut tx, access, &cohort(*deployed_at, app.now(), id)).await?.total;
    let projected = match release.comparison_id.zip(release.run_id) {
        Some((comparison, run)) => project_run(app, &mut tx, access, RunRef { comparison, run }, earlier).await?,
        None => None,
    };
    let (projection, projected_per_request) = projected.unzip();
    Ok(Some(AdoptionEffect {
        deployed_at: *deployed_at,
        replaced: replaced.clone(),
        before: before.figures(access),
        after: after.figures(access),
        projected_per_request: projected_per_request.flatten(),
        projection,
    }))
}
