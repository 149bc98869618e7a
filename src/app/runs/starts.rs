//! Starting a run: once per idempotency key, on the plan that was approved, within the budget.

use itertools::Itertools;
use switchproof_domain::{
    digest::Digest,
    id::{AllocationId, ComparisonId, DefinitionId, RunId, ShortlistId},
    money::ledger::Spending,
    refusal::{Code, Refusal},
    require,
    results::evidence::Gap,
    runs::{
        plan::{PlanRequest, Subject, longer_timeout},
        preflight::Planned,
        state::RunState,
    },
    team::{audit::AuditAction, permission::Permission},
    text::{self, counted},
};

use super::{
    Run, RunRef, lookup,
    plans::{self, Extent, Planning},
    repeats::Repeats,
};
use crate::{
    app::{
        Access, App, Result,
        money::budget::{self, Reservation},
        results::evidence,
        runs,
    },
    store::{self, Tx, money::calls::CallTotals, runs::RunRow},
    system::new_id,
};

#[derive(Clone, Debug)]
pub struct Start {
    pub plan: PlanRequest,
    pub approved_epoch: i64,
    pub idempotency_key: String,
    /// This is present when a definition starts the run.
    pub definition: Option<DefinitionApproval>,
}

#[derive(Clone, Copy, Debug)]
pub struct DefinitionApproval {
    pub id: DefinitionId,
    pub version: i64,
    pub plan_digest: Digest,
}

pub async fn start(app: &App, access: &Access, id: ComparisonId, start: Start) -> Result<Run> {
    let grant = plans::require_planner(access, &start.plan)?;
    text::idempotency_key(&start.idempotency_key)?;

    // Planning reads every case, so it runs outside the write. The epoch vouches for it in there.
    let mut tx = app.db.read().await?;
    let comparison = lookup::comparison(&mut tx, access, id).await?;
    if let Some(run) = replay(&mut tx, access, id, &start).await? {
        return Ok(run);
    }
    let Planning { planned, epoch, .. } =
        plans::plan_in(app, &mut tx, access, grant, id, &start.plan, Extent::WHOLE).await?;
    drop(tx);
    let Planned { plan, blockers, .. } = &planned;
    let moved =
        if start.definition.is_some() { Code::ComparisonDefinitionPlanStale } else { Code::AuthorityEpochChanged };
    if let Some(approval) = start.definition {
        let scorer_is_current = blockers.iter().all(|blocker| blocker.code != Code::ScorerNotCurrent);
        require!(approval.plan_digest == plan.digest() && epoch == start.approved_epoch && scorer_is_current, moved);
    }
    Refusal::all(blockers.clone())?;

    let mut tx = app.db.write().await?;
    let current_epoch = store::team::scopes::lock(&mut tx, access.scope.workspace).await?;
    if let Some(run) = replay(&mut tx, access, id, &start).await? {
        return Ok(run);
    }
    require!(epoch == start.approved_epoch && current_epoch == epoch, moved);
    let (run_id, number): (RunId, _) = (new_id(), store::runs::next_number(&mut tx, id).await?);
    let label = lookup::label_of(&comparison.name, number);
    let summary = format!("Started {label}, on {}", counted(plan.case_count, "case"));
    let reservation = Reservation {
        spending: Spending::Run,
        subject: run_id.to_string(),
        label,
        idempotency_key: None,
        amount: plan.reservation(),
        ceiling: plan.ceiling_micro_usd.nano(),
        expires_at: None,
    };
    let new = NewRun {
        id: run_id,
        comparison_id: id,
        comparison_name: comparison.name,
        number,
        allocation_id: budget::reserve(app, &mut tx, access, reservation).await?,
        shortlist_id: None,
    };
    let row = queue(app, &mut tx, access, new, start, planned).await?;
    access.audit(app, &mut tx, AuditAction::RunStarted, run_id, summary).await?;
    let run = runs::view(&mut tx, access, row).await?;
    tx.commit().await?;
    app.run_queued.notify_one();
    Ok(run)
}

/// Says where a run that is about to be queued belongs, and what pays for it.
pub(super) struct NewRun {
    pub id: RunId,
    pub comparison_id: ComparisonId,
    pub comparison_name: String,
    pub number: i64,
    pub allocation_id: AllocationId,
    pub shortlist_id: Option<ShortlistId>,
}

/// Stores a run with the cells that it carries. The caller holds the workspace's lock.
pub(super) async fn queue(
    app: &App,
    tx: &mut Tx,
    access: &Access,
    new: NewRun,
    start: Start,
    planned: Planned,
) -> Result<RunRow> {
    let Planned { plan, carried_cells, carried_reviews, .. } = planned;
    let row = RunRow {
        id: new.id,
        environment_id: access.env(),
        comparison_id: new.comparison_id,
        comparison_name: new.comparison_name,
        number: new.number,
        allocation_id: new.allocation_id,
        state: RunState::Queued,
        idempotency_key: start.idempotency_key,
        approved_epoch: start.approved_epoch,
        definition_id: start.definition.map(|approval| approval.id),
        definition_version: start.definition.map(|approval| approval.version),
        shortlist_id: new.shortlist_id,
        credential: access.credential,
        started_by: access.name.clone(),
        created_at: app.now(),
        canceled_at: None,
        finished_at: None,
        limit_lifts_at: None,
        summary: None,
        request: start.plan,
        plan,
        totals: CallTotals::default(),
    };
    store::runs::insert(tx, &row).await?;
    store::runs::cells::save(tx, row.allocation_id, &carried_cells.iter().collect_vec()).await?;
    store::results::reviews::append(tx, row.id, &carried_reviews).await?;
    Ok(row)
}

/// Finds the run that this key already started. It is looked up before anything else, so a retry is never stale.
async fn replay(tx: &mut Tx, access: &Access, id: ComparisonId, start: &Start) -> Result<Option<Run>> {
    let Some(first) = store::runs::with_key(tx, id, &start.idempotency_key).await? else { return Ok(None) };
    if let Some(DefinitionApproval { version, plan_digest, .. }) = start.definition {
        let approval = (Some(version), plan_digest, start.approved_epoch);
        require!(
            approval == (first.definition_version, first.plan.digest(), first.approved_epoch),
            Code::IdempotencyPayloadMismatch
        );
    } else {
        start.plan.require_same_as(&first.request)?;
    }
    runs::view(tx, access, first).await.map(Some)
}

/// Returns a run's plan against what is live now, reusing its answers. Filling gaps and trying a candidate start here.
pub async fn plan_after(app: &App, access: &Access, run: RunRef) -> Result<PlanRequest> {
    access.require(Permission::TestsRun)?;
    access.require(Permission::CostRead)?;
    let mut tx = app.db.read().await?;
    let row = lookup::run(&mut tx, access, run).await?;
    let live = store::releases::heads::find(&mut tx, access.env()).await?;
    let baseline = live.map_or(row.request.baseline, |head| Subject::AppliedRelease { release_id: head.release_id });
    let gaps = evidence::load(app, &mut tx, &row).await?.gaps();
    let longer_timeout = gaps.iter().any(Gap::is_timeout).then(|| longer_timeout(row.plan.timeout_seconds));
    let timeout_seconds = longer_timeout.or(row.request.timeout_seconds);
    let later = Repeats::read(&mut tx, access, row.comparison_id, &row.plan).await?.continuation_of(row.id);
    let fullest = later.map_or(row.id, |later| later.run_id);
    Ok(PlanRequest { baseline, timeout_seconds, reuse_run_id: Some(fullest), ..row.request })
}
