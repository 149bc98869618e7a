//! Starting, continuing and cancelling a shortlist. Each holds the workspace's lock, as its steps do.

use serde::{Deserialize, Serialize};
use switchproof_domain::{
    id::{AllocationId, ComparisonId, ShortlistId},
    money::{MicroUsd, NanoUsd, ledger::Spending},
    refusal::{Code, Refusal},
    require,
    runs::{
        plan::PlanRequest,
        shortlists::{
            course::{self, Goal, ShortlistState},
            funding,
            request::ShortlistRequest,
        },
    },
    team::{audit::AuditAction, permission::Permission},
    text::{self, counted},
};
use utoipa::ToSchema;

use super::{
    Shortlist, ShortlistRef,
    field::{Field, label_of},
    plans::{plan_all, require_planner},
    status, steps,
};
use crate::{
    app::{
        Access, App, Result,
        money::{
            budget::{self, Reservation},
            purchases::Approval,
        },
        runs::{
            RunRef, ending, lookup,
            plans::{self, Extent},
        },
    },
    store::{
        self, Tx,
        runs::shortlists::{self, Round, ShortlistRow},
    },
    system::new_id,
};

/// Consent to go on with a shortlist that has ended.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ContinueShortlist {
    /// This is the `round` that you read. If the shortlist has been continued since, nothing more is bought.
    pub expected_round: i64,
    /// This replaces the ceiling, which counts what is already spent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ceiling_micro_usd: Option<MicroUsd>,
}

/// Reserves the money and commits the shortlist. Its first run follows within moments.
pub async fn start(
    app: &App,
    access: &Access,
    id: ComparisonId,
    request: ShortlistRequest,
    Approval { approved_epoch, idempotency_key }: Approval,
) -> Result<Shortlist> {
    require_planner(access, &request)?;
    text::idempotency_key(&idempotency_key)?;

    // Planning reads every case, so it runs outside the write. The epoch vouches for it in there.
    let mut tx = app.db.read().await?;
    let comparison = lookup::comparison(&mut tx, access, id).await?;
    if let Some(first) = replay(&mut tx, access, id, &request, &idempotency_key).await? {
        return Ok(first);
    }
    let planning = plan_all(app, &mut tx, access, id, &request, Extent::WHOLE).await?;
    drop(tx);
    Refusal::all(planning.blockers.clone())?;

    let mut tx = app.db.write().await?;
    let current_epoch = store::team::scopes::lock(&mut tx, access.scope.workspace).await?;
    if let Some(first) = replay(&mut tx, access, id, &request, &idempotency_key).await? {
        return Ok(first);
    }
    require!(planning.epoch == approved_epoch && current_epoch == approved_epoch, Code::AuthorityEpochChanged);
    let (shortlist, number) = (new_id(), shortlists::next_number(&mut tx, id).await?);
    let label = label_of(&comparison.name, number);
    let summary = format!("Started {label}, of {}", counted(planning.candidates.len(), "candidate"));
    let amount = funding::reservation(planning.funding(), request.ceiling_micro_usd, NanoUsd::ZERO);
    let round = Round {
        number: 1,
        first_run_number: store::runs::next_number(&mut tx, id).await?,
        goal: Goal::FirstThatMeets,
        ceiling_micro_usd: request.ceiling_micro_usd,
        allocation_id: reserve(app, &mut tx, access, shortlist, label, amount).await?,
        credential: access.credential,
    };
    let row = ShortlistRow {
        id: shortlist,
        environment_id: access.env(),
        comparison_id: id,
        comparison_name: comparison.name,
        number,
        idempotency_key,
        reuse_shortlist_id: request.reuse_shortlist_id,
        started_by: access.name.clone(),
        created_at: app.now(),
        round,
        state: ShortlistState::Running,
        blocker: None,
        canceled_at: None,
        finished_at: None,
    };
    shortlists::insert(&mut tx, &row, &planning.candidates).await?;
    access.audit(app, &mut tx, AuditAction::RunStarted, shortlist, summary).await?;
    commit(app, tx, access, ShortlistRef { comparison: id, shortlist }).await
}

/// Finds the shortlist that this key already started. It is looked up first, so a retry is never stale.
async fn replay(
    tx: &mut Tx,
    access: &Access,
    id: ComparisonId,
    request: &ShortlistRequest,
    key: &str,
) -> Result<Option<Shortlist>> {
    let Some(row) = shortlists::with_key(tx, id, key).await? else { return Ok(None) };
    let first = Field::of(tx, row).await?;
    for (candidate, approved) in request.candidates.iter().zip(&first.candidates) {
        let again = PlanRequest { reuse_run_id: approved.request.reuse_run_id, ..request.plan_for(*candidate) };
        again.require_same_as(&approved.request)?;
    }
    require!(
        request.candidates.len() == first.candidates.len()
            && request.reuse_shortlist_id == first.row.reuse_shortlist_id,
        Code::DuplicateComparisonRun
    );
    status::describe(tx, access, &first).await.map(Some)
}

async fn reserve(
    app: &App,
    tx: &mut Tx,
    access: &Access,
    shortlist: ShortlistId,
    label: String,
    amount: NanoUsd,
) -> Result<AllocationId> {
    let reservation = Reservation {
        spending: Spending::Shortlist,
        subject: shortlist.to_string(),
        label,
        idempotency_key: None,
        amount,
        ceiling: amount,
        expires_at: None,
    };
    budget::reserve(app, tx, access, reservation).await
}

/// Goes on with an ended shortlist: to a winner if it has none, and otherwise through the rest of its candidates.
pub async fn resume(app: &App, access: &Access, at: ShortlistRef, consent: ContinueShortlist) -> Result<Shortlist> {
    let mut tx = access.lock_workspace(app, Permission::TestsRun).await?;
    let field = Field::find(&mut tx, access, at).await?;
    for candidate in &field.candidates {
        plans::require_planner(access, &candidate.request)?;
    }
    if field.row.finished_at.is_none() || field.row.round.number != consent.expected_round {
        return status::describe(&mut tx, access, &field).await;
    }
    let nothing_left = || Refusal::invalid("Every candidate has been tried as far as these cases allow.");
    let goal = course::goal_to_continue(&field.entrants()).ok_or_else(nothing_left)?;
    let ceiling_micro_usd = consent.ceiling_micro_usd.unwrap_or(field.row.round.ceiling_micro_usd);
    ceiling_micro_usd.require_as_ceiling()?;
    let used_up = "This shortlist has used its ceiling up. Give it a higher one.";
    require!(
        ceiling_micro_usd.nano() > field.committed(),
        Refusal::new(Code::SpendCeilingTooLow, used_up).at("ceiling_micro_usd")
    );
    let amount = funding::reservation(funding::funding(&field.plans()), ceiling_micro_usd, field.committed());
    let round = Round {
        number: field.row.round.number + 1,
        first_run_number: store::runs::next_number(&mut tx, at.comparison).await?,
        goal,
        ceiling_micro_usd,
        allocation_id: reserve(app, &mut tx, access, at.shortlist, field.label(), amount).await?,
        credential: access.credential,
    };
    shortlists::begin_round(&mut tx, at.shortlist, &round).await?;
    access.audit(app, &mut tx, AuditAction::RunStarted, at.shortlist, format!("Continued {}", field.label())).await?;
    commit(app, tx, access, at).await
}

/// Nothing is sent after this returns, except what was already marked. Cancelling an ended shortlist changes nothing.
pub async fn cancel(app: &App, access: &Access, at: ShortlistRef) -> Result<Shortlist> {
    let mut tx = access.lock_workspace(app, Permission::TestsRun).await?;
    let field = Field::find(&mut tx, access, at).await?;
    if field.row.finished_at.is_none() && field.row.canceled_at.is_none() {
        shortlists::cancel(&mut tx, at.shortlist, app.now()).await?;
        let summary = format!("Cancelled {}", field.label());
        access.audit(app, &mut tx, AuditAction::RunCanceled, at.shortlist, summary).await?;
        match field.going() {
            Some(going) => {
                let run =
                    lookup::lock_run(&mut tx, access, RunRef { comparison: at.comparison, run: going.id }).await?;
                ending::cancel_locked(app, &mut tx, access, &run).await?;
            }
            None => steps::finish(app, &mut tx, &field, ShortlistState::Canceled, None).await?,
        }
    }
    commit(app, tx, access, at).await
}

async fn commit(app: &App, mut tx: Tx, access: &Access, at: ShortlistRef) -> Result<Shortlist> {
    let field = Field::find(&mut tx, access, at).await?;
    let shortlist = status::describe(&mut tx, access, &field).await?;
    tx.commit().await?;
    app.shortlist_due.notify_one();
    Ok(shortlist)
}
