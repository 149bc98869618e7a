//! Ending a run, because its work is done or because someone cancelled it.

use switchproof_domain::{
    refusal::Code,
    releases::deploy::last_answers,
    results::{evidence::Evidence, summary::RunSummary},
    runs::state::RunState,
    team::{audit::AuditAction, permission::Permission},
};

use super::{Run, RunRef, lookup, status};
use crate::{
    app::{Access, App, Result, money::budget, releases::drafts, results::evidence, team::webhooks::events},
    store::{
        Tx,
        runs::RunRow,
        {self},
    },
};

/// Nothing is sent after this returns, except what was already marked. Cancelling an ended run changes nothing.
pub async fn cancel(app: &App, access: &Access, run: RunRef) -> Result<Run> {
    access.require(Permission::TestsRun)?;
    let mut tx = app.db.write().await?;
    let row = lookup::lock_run(&mut tx, access, run).await?;
    cancel_locked(app, &mut tx, access, &row).await?;
    tx.commit().await?;
    status::get(app, access, run).await
}

pub(super) async fn cancel_locked(app: &App, tx: &mut Tx, access: &Access, row: &RunRow) -> Result<()> {
    if row.state.is_terminal() || row.canceled_at.is_some() {
        return Ok(());
    }
    store::runs::cancel(tx, row.id, app.now()).await?;
    access.audit(app, tx, AuditAction::RunCanceled, row.id, format!("Cancelled {}", lookup::run_label(row))).await?;
    if row.state == RunState::Queued {
        let evidence = evidence::load(app, tx, row).await?;
        finish(app, tx, row, &evidence, true).await?;
    }
    Ok(())
}

/// Ends a run and returns what it did not spend: to the budget, or to its shortlist.
pub(crate) async fn finish(app: &App, tx: &mut Tx, row: &RunRow, evidence: &Evidence, canceled: bool) -> Result<()> {
    store::runs::finish(tx, row.id, RunState::at_end(evidence, canceled), app.now()).await?;
    let summary = RunSummary::from_evidence(evidence);
    store::runs::set_summary(tx, row.id, &summary).await?;
    events::run_ended(app, tx, row, &summary, canceled).await?;
    store::money::allocations::close(tx, row.allocation_id, app.now()).await?;
    if let Some(shortlist) = row.shortlist_id {
        let shortlist = store::runs::shortlists::find(tx, row.environment_id, shortlist).await?;
        budget::hand_back(tx, row, shortlist.ok_or(Code::InternalError)?.round.allocation_id).await?;
    }
    note_answers(tx, row, evidence).await
}

/// Records which models answered, except on a connection that has since been pointed elsewhere.
async fn note_answers(tx: &mut Tx, row: &RunRow, evidence: &Evidence) -> Result<()> {
    let environment = store::team::scopes::environment(tx, row.environment_id).await?.ok_or(Code::NotFound)?;
    let catalog = store::providers::connections::catalog(tx, &environment.scope).await?;
    let configurations = drafts::of_plan(tx, row.environment_id, &row.plan).await?;
    for ((connection, model), answered_at) in last_answers(evidence, &configurations) {
        if catalog.get(connection).is_ok_and(|current| row.plan.is_bound_like(current)) {
            store::providers::connections::note_answer(tx, connection, model, answered_at).await?;
        }
    }
    Ok(())
}
