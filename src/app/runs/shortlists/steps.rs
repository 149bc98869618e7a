//! A shortlist's next step: the run that it starts, or its end.
//!
//! A step is worked out from a snapshot, and committed only if the shortlist still stands as it did there. So it is
//! taken once, however many nodes work it out.

use switchproof_domain::{
    id::{EnvironmentId, RunId, ShortlistId},
    refusal::{Code, Refusal},
    runs::{
        plan::{PlanRequest, Subject},
        preflight::Planned,
        shortlists::{
            course::{self, ShortlistState, Step},
            funding,
            standing::Standing,
        },
    },
};

use super::{
    field::Field,
    plans::{baseline_run, is_about_the_ceiling},
};
use crate::{
    app::{
        Access, App, Error, Result, access,
        money::budget,
        results::evidence,
        runs::{
            lookup,
            plans::{self, Extent, Planning},
            starts::{self, NewRun, Start},
        },
        team::webhooks::events,
    },
    store::{self, Tx, runs::RunRow},
    system::new_id,
};

pub enum Advanced {
    Going(RunId),
    Ended,
    /// Something changed while the step was being worked out, so it must be worked out again.
    Overtaken,
}

enum Next {
    Run(Box<NextRun>),
    End(ShortlistState, Option<String>),
}

struct NextRun {
    access: Access,
    start: Start,
    planned: Planned,
}

pub async fn advance(app: &App, environment: EnvironmentId, id: ShortlistId) -> Result<Advanced> {
    let mut tx = app.db.read().await?;
    let field = Field::read(&mut tx, environment, id).await?;
    match field.going() {
        Some(run) => return Ok(Advanced::Going(run.id)),
        None if field.row.finished_at.is_some() => return Ok(Advanced::Ended),
        None => {}
    }
    let workspace =
        store::team::scopes::environment(&mut tx, environment).await?.ok_or(Code::NotFound)?.scope.workspace;
    let next = match work_out(app, &mut tx, &field).await {
        Err(Error::Refused(refusal)) => Next::End(ShortlistState::Blocked, Some(refusal.detail)),
        next => next?,
    };
    drop(tx);

    let mut tx = app.db.write().await?;
    let epoch = store::team::scopes::lock(&mut tx, workspace).await?;
    if position(&Field::read(&mut tx, environment, id).await?) != position(&field) {
        return Ok(Advanced::Overtaken);
    }
    let advanced = match next {
        Next::Run(next) if next.start.approved_epoch != epoch => return Ok(Advanced::Overtaken),
        Next::Run(next) => Advanced::Going(queue(app, &mut tx, &field, *next).await?),
        Next::End(state, blocker) => finish(app, &mut tx, &field, state, blocker).await.map(|()| Advanced::Ended)?,
    };
    tx.commit().await?;
    app.run_queued.notify_one();
    Ok(advanced)
}

/// Returns all that the next step depends on.
fn position(field: &Field) -> (i64, ShortlistState, bool, usize, Vec<Standing>) {
    let standings = field.entrants().iter().map(|entrant| entrant.standing).collect();
    (field.row.round.number, field.row.state, field.row.canceled_at.is_some(), field.own_runs().count(), standings)
}

async fn work_out(app: &App, tx: &mut Tx, field: &Field) -> Result<Next> {
    let last = field.newest_ended().filter(|run| field.is_of_this_round(run));
    // Whoever cancels a shortlist's run wants the spending to stop.
    if field.row.canceled_at.is_some() || last.is_some_and(|run| run.canceled_at.is_some()) {
        return Ok(Next::End(ShortlistState::Canceled, None));
    }
    let is_open = |run: &&RunRow| Standing::of_run(run.summary.as_ref(), false).can_go_further();
    if let Some(last) = last.filter(is_open)
        && funding::ran_out(&evidence::load(app, tx, last).await?)
    {
        return Ok(Next::End(ShortlistState::CeilingReached, None));
    }
    Ok(match course::next_step(&field.entrants(), field.row.round.goal) {
        Some(step) => Next::Run(Box::new(plan(app, tx, field, step).await?)),
        None => Next::End(ShortlistState::Finished, None),
    })
}

/// Plans the run with the authority of whoever approved the round, as that stands now.
async fn plan(app: &App, tx: &mut Tx, field: &Field, step: Step) -> Result<NextRun> {
    let (row, round) = (&field.row, field.row.round);
    let approved = &field.candidates[step.place()];
    let lost = "Whoever started this shortlist may no longer run comparisons or read their content.";
    let access = match access::enter_in(tx, round.credential, row.environment_id).await {
        Err(Error::Refused(_)) => return Err(Refusal::new(Code::PermissionDenied, lost).into()),
        entered => entered?,
    };
    let grant =
        plans::require_planner(&access, &approved.request).map_err(|_| Refusal::new(Code::PermissionDenied, lost))?;

    let shared_baseline = match (baseline_run(field), row.reuse_shortlist_id) {
        (None, Some(earlier)) => baseline_run(&Field::read(tx, row.environment_id, earlier).await?),
        (own, _) => own,
    };
    let own_run = field.runs_of(&approved.plan).next_back().map(|run| run.id).or(approved.request.reuse_run_id);
    let live = store::releases::heads::live_release(tx, row.environment_id).await?;
    let second_tries_used = store::runs::shortlists::second_tries_used(tx, row.id).await? as u32;
    let request = PlanRequest {
        // Another release of the same configuration is still the same baseline.
        baseline: live.map_or(approved.request.baseline, |release_id| Subject::AppliedRelease { release_id }),
        ceiling_micro_usd: round.ceiling_micro_usd,
        second_tries: approved.request.second_tries.map(|allowed| allowed.saturating_sub(second_tries_used)),
        reuse_run_id: own_run.or(shared_baseline),
        ..approved.request.clone()
    };
    let extent = Extent { shared_baseline, keeps_failures_from: Some(round.first_run_number), ..Extent::WHOLE };
    let Planning { mut planned, epoch, .. } =
        plans::plan_in(app, tx, &access, grant, row.comparison_id, &request, extent).await?;
    course::require_as_approved(&planned.plan, &approved.plan)?;
    Refusal::all(planned.blockers.iter().filter(|blocker| !is_about_the_ceiling(blocker)).cloned().collect())?;
    planned.plan.stop_early = Some(step.stopping(&planned.plan, field.candidates.len()));

    let idempotency_key = format!("{}-{}", row.id, field.own_runs().count() + 1);
    let start = Start { plan: request, approved_epoch: epoch, idempotency_key, definition: None };
    Ok(NextRun { access, start, planned })
}

async fn queue(
    app: &App,
    tx: &mut Tx,
    field: &Field,
    NextRun { access, start, mut planned }: NextRun,
) -> Result<RunId> {
    let row = &field.row;
    let held = store::money::allocations::find(tx, row.environment_id, row.round.allocation_id).await?;
    let held = held.ok_or(Code::InternalError)?;
    planned.plan.ceiling_micro_usd = funding::ceiling_of_run(held.amount);
    let (id, number) = (new_id(), store::runs::next_number(tx, row.comparison_id).await?);
    let new = NewRun {
        id,
        comparison_id: row.comparison_id,
        comparison_name: row.comparison_name.clone(),
        number,
        allocation_id: budget::hand_on(tx, held, id, lookup::label_of(&row.comparison_name, number)).await?,
        shortlist_id: Some(row.id),
    };
    Ok(starts::queue(app, tx, &access, new, start, planned).await?.id)
}

/// Ends a shortlist that has no run going, and returns the rest of its reservation to the budget.
pub(super) async fn finish(
    app: &App,
    tx: &mut Tx,
    field: &Field,
    state: ShortlistState,
    blocker: Option<String>,
) -> Result<()> {
    store::runs::shortlists::finish(tx, field.row.id, state, blocker, app.now()).await?;
    events::shortlist_ended(app, tx, &field.row, &field.label(), state, &field.entrants()).await?;
    Ok(store::money::allocations::close(tx, field.row.round.allocation_id, app.now()).await?)
}
