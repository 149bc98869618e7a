//! Following and listing runs.

use serde::{Deserialize, Serialize};
use switchproof_domain::{
    id::{AllocationId, ComparisonId, DefinitionId, RunId, ShortlistId},
    money::NanoUsd,
    results::{
        cost::{FigureReason, FigureState},
        summary::{RunSummary, cheapest_meeting_its_bar},
    },
    runs::state::{Progress, RunState},
    team::permission::Permission,
    timestamp::Timestamp,
};
use utoipa::ToSchema;

use super::{RunRef, lookup, pinned_plan::PinnedPlan};
pub use crate::store::runs::RunFilter;
use crate::{
    app::{Access, App, Page, Paging, Result},
    store::{
        Tx,
        money::calls::CallTotals,
        runs::RunRow,
        {self},
    },
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Run {
    pub run_id: RunId,
    pub comparison_id: ComparisonId,
    pub comparison_name: String,
    /// Counts from 1 within the comparison.
    pub number: i64,
    pub state: RunState,
    /// This is null until the run ends.
    pub terminal_state: Option<RunState>,
    pub plan: PinnedPlan,
    /// This is present only while the run is going.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<Progress>,
    /// This is present only once the run has ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<RunSummary>,
    /// This is absent until a call has a charge, and without `cost.read`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_spend: Option<ObservedSpend>,
    pub cost_state: FigureState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_reason: Option<FigureReason>,
    /// This names its entry in the budget's ledger.
    pub allocation_id: AllocationId,
    pub definition_id: Option<DefinitionId>,
    pub definition_version: Option<i64>,
    /// This names the shortlist that started it, if one did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shortlist_id: Option<ShortlistId>,
    pub idempotency_key: String,
    pub started_by: String,
    pub started_at: Timestamp,
    pub canceled_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
    /// If a rate limit stopped an arm or the judge, the provider said that it lifts at this time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit_lifts_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct ObservedSpend {
    /// This is absent while every charge is uncertain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priced_nano_usd: Option<NanoUsd>,
    /// Calls with no known charge can have cost this much at most.
    pub uncertain_nano_usd: NanoUsd,
}

/// Lists the runs that share one sample version and scorer, newest first.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Candidates {
    pub runs: Vec<Run>,
    /// This is null when none meets its bar, and without `cost.read`.
    pub cheapest_meeting_its_bar: Option<RunId>,
}

impl Run {
    /// Returns how many cases its counts are out of, which is fewer than its sample has if it stopped early.
    pub fn cases_counted(&self) -> i64 {
        let stopping = self.summary.as_ref().and_then(|summary| summary.stopping);
        stopping.map_or(self.plan.case_count, |stopping| stopping.cases_run)
    }

    pub fn reference(&self) -> RunRef {
        RunRef { comparison: self.comparison_id, run: self.run_id }
    }
}

pub async fn get(app: &App, access: &Access, run: RunRef) -> Result<Run> {
    let mut tx = app.db.read().await?;
    let row = lookup::run(&mut tx, access, run).await?;
    view(&mut tx, access, row).await
}

/// The newest comes first.
pub async fn list(app: &App, access: &Access, selection: RunFilter, paging: Paging) -> Result<Page<Run>> {
    access.require(Permission::ComparisonsRun)?;
    let mut tx = app.db.read().await?;
    if let RunFilter::Comparison(id) = selection {
        lookup::comparison(&mut tx, access, id).await?;
    }
    let Page { items, next_cursor } = store::runs::list(&mut tx, access.env(), selection, paging).await?;
    Ok(Page { items: views(&mut tx, access, items).await?, next_cursor })
}

/// Lists every ended run that can be set beside this one.
pub async fn candidates(app: &App, access: &Access, run: RunRef) -> Result<Candidates> {
    let plan = get(app, access, run).await?.plan;
    let alike = RunFilter::Alike(run.comparison, plan.sample_set_version, plan.scorer.rubric_digest);
    let mut runs = list(app, access, alike, Paging::ALL).await?.items;
    runs.retain(|run| run.summary.is_some());
    let summaries = runs.iter().filter_map(|run| Some((run.run_id, run.state, run.summary.as_ref()?)));
    Ok(Candidates { cheapest_meeting_its_bar: cheapest_meeting_its_bar(summaries), runs })
}

/// Only runs that are still going need more than their rows.
pub(crate) async fn views(tx: &mut Tx, access: &Access, rows: Vec<RunRow>) -> Result<Vec<Run>> {
    let going: Vec<_> = rows.iter().filter(|row| !row.state.is_terminal()).map(|row| row.allocation_id).collect();
    let (totals, counts) =
        (store::money::calls::totals(tx, &going).await?, store::runs::cells::counts(tx, &going).await?);
    let going: Vec<_> = rows.iter().filter(|row| !row.state.is_terminal()).map(|row| row.id).collect();
    let waits = store::runs::leases::waits(tx, &going).await?;
    let described = |row: RunRow| {
        let counts = counts.get(&row.allocation_id).copied().unwrap_or_default();
        let progress =
            (!row.state.is_terminal()).then(|| Progress::new(&row.plan, counts, waits.get(&row.id).copied()));
        describe(access, totals.get(&row.allocation_id).copied().unwrap_or(row.totals), progress, row)
    };
    Ok(rows.into_iter().map(described).collect())
}

pub(crate) async fn view(tx: &mut Tx, access: &Access, row: RunRow) -> Result<Run> {
    Ok(views(tx, access, vec![row]).await?.remove(0))
}

fn describe(access: &Access, totals: CallTotals, progress: Option<Progress>, row: RunRow) -> Run {
    let priced_nano_usd = totals.spent.unless_all_unknown(totals.uncertain > NanoUsd::ZERO);
    let spend = ObservedSpend { priced_nano_usd, uncertain_nano_usd: totals.uncertain };
    let spend = access.cost(spend);
    Run {
        run_id: row.id,
        comparison_id: row.comparison_id,
        comparison_name: row.comparison_name,
        number: row.number,
        state: row.state,
        terminal_state: row.state.is_terminal().then_some(row.state),
        plan: PinnedPlan::for_reader(&row.plan, access),
        progress,
        summary: row.summary.map(|summary| if spend.is_some() { summary } else { summary.without_cost() }),
        observed_spend: spend.filter(|_| totals.charged_calls > 0 || totals.uncertain > NanoUsd::ZERO),
        cost_state: FigureState::for_figure(spend.as_ref()),
        cost_reason: spend.is_none().then_some(FigureReason::ScopeNotAuthorized),
        allocation_id: row.allocation_id,
        definition_id: row.definition_id,
        definition_version: row.definition_version,
        shortlist_id: row.shortlist_id,
        idempotency_key: row.idempotency_key,
        started_by: row.started_by,
        started_at: row.created_at,
        canceled_at: row.canceled_at,
        finished_at: row.finished_at,
        limit_lifts_at: row.limit_lifts_at,
    }
}
