//! The workspace's budget, and its ledger down to the call.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    id::{AllocationId, ComparisonId, ConnectionId, RunId, WorkspaceId},
    money::{
        NanoUsd,
        ledger::{self, Balance, BudgetWindow, CallRole, CallState, Spending},
        pricing::Usage,
    },
    refusal::{Code, Refusal},
    runs::{ceiling::require_within_budget, slot::Slot},
    team::{audit::AuditAction, membership::Level, permission::Permission},
    timestamp::Timestamp,
};
use utoipa::ToSchema;

use crate::{
    app::{Access, App, Page, Paging, Result},
    store::{
        self, Tx,
        cases::contents::Contents,
        money::{
            allocations::Allocation,
            calls::{CallRow, CallTotals},
        },
        runs::RunRow,
    },
    system::new_id,
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Budget {
    /// The windows are today and then this month, in UTC.
    pub windows: Vec<BudgetWindow>,
    /// This is what the tightest window has left.
    pub remaining_nano_usd: NanoUsd,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BudgetLimits {
    pub monthly_nano_usd: NanoUsd,
    pub daily_nano_usd: Option<NanoUsd>,
}

/// Money set aside for one run, shortlist, set of judge controls, trial or connection test.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct LedgerEntry {
    pub allocation_id: AllocationId,
    pub spending: Spending,
    pub label: String,
    pub allocated_nano_usd: NanoUsd,
    #[serde(flatten)]
    pub balance: Balance,
    /// It is true when a model with no confirmed price was called, so that the balance leaves the charge out.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lacks_price: bool,
    pub created_at: Timestamp,
    pub closed_at: Option<Timestamp>,
}

impl From<Allocation> for LedgerEntry {
    fn from(allocation: Allocation) -> Self {
        Self {
            allocation_id: allocation.id,
            spending: allocation.spending,
            allocated_nano_usd: allocation.amount,
            balance: allocation.balance(),
            lacks_price: allocation.totals.calls_without_price > 0,
            label: allocation.label,
            created_at: allocation.created_at,
            closed_at: allocation.closed_at,
        }
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct LedgerDetail {
    #[serde(flatten)]
    pub entry: LedgerEntry,
    /// The run that it paid for, if it paid for one.
    pub comparison_id: Option<ComparisonId>,
    pub run_id: Option<RunId>,
    /// It sums the calls whose charge is uncertain, and is absent when there are none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uncertain: Option<CallGroup>,
    /// It sums the calls that were settled against an invoice, and is absent when there are none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settled: Option<CallGroup>,
    /// Calls whose charge is uncertain come first.
    pub calls: Vec<LedgerCall>,
    pub next_cursor: Option<u32>,
}

#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
pub struct CallGroup {
    pub calls: i64,
    pub maximum_nano_usd: Option<NanoUsd>,
    pub charged_nano_usd: Option<NanoUsd>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct LedgerCall {
    #[serde(flatten)]
    pub slot: Slot,
    pub role: CallRole,
    /// It is true for a call that was bought again after the first one failed.
    pub second_try: bool,
    pub connection_id: ConnectionId,
    pub model: String,
    pub state: CallState,
    /// It is null only for a connection test of a model that had no confirmed price.
    pub maximum_nano_usd: Option<NanoUsd>,
    /// It is null while the charge is not known.
    pub charged_nano_usd: Option<NanoUsd>,
    pub usage: Option<Usage>,
    pub sent_at: Timestamp,
    pub settled_by: Option<String>,
    /// The note is content, so it is absent without `content.read`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settlement_note: Option<String>,
}

impl LedgerCall {
    fn new(CallRow { call, settled_by, settlement_note_digest }: CallRow, notes: &Contents) -> Self {
        Self {
            slot: call.key.slot,
            role: call.key.role,
            second_try: call.key.is_second_try(),
            connection_id: call.connection_id,
            model: call.model,
            state: call.state,
            maximum_nano_usd: call.maximum_nano_usd,
            charged_nano_usd: call.charged_nano_usd,
            usage: call.usage,
            sent_at: call.sent_at,
            settled_by,
            settlement_note: notes.shown(settlement_note_digest),
        }
    }
}

pub async fn get(app: &App, access: &Access) -> Result<Budget> {
    access.require(Permission::CostRead)?;
    let windows =
        store::money::allocations::windows(&mut app.db.read().await?, access.scope.workspace, app.now()).await?;
    Ok(Budget { remaining_nano_usd: ledger::remaining(&windows), windows })
}

pub async fn set_limits(app: &App, access: &Access, limits: BudgetLimits) -> Result<Budget> {
    access.require(Permission::ConfigWrite)?;
    access.require(Permission::CostRead)?;
    limits.monthly_nano_usd.require_in_range("monthly_nano_usd")?;
    limits.daily_nano_usd.unwrap_or_default().require_in_range("daily_nano_usd")?;
    let (mut tx, workspace) = (app.db.write().await?, access.scope.workspace);
    store::money::allocations::set_limits(&mut tx, workspace, limits.monthly_nano_usd, limits.daily_nano_usd).await?;
    store::team::scopes::move_epoch(&mut tx, workspace).await?;
    access
        .audit_across(app, &mut tx, Level::Workspace, AuditAction::BudgetChanged, workspace, "Changed the budget")
        .await?;
    crate::app::team::webhooks::events::budget_changed(app, &mut tx, access.env()).await?;
    tx.commit().await?;
    get(app, access).await
}

/// Lists this environment's entries: those with a charge to settle, then the newest.
pub async fn entries(app: &App, access: &Access, paging: Paging) -> Result<Page<LedgerEntry>> {
    access.require(Permission::CostRead)?;
    Ok(store::money::allocations::list(&mut app.db.read().await?, access.env(), paging).await?.map(LedgerEntry::from))
}

pub async fn entry(app: &App, access: &Access, id: AllocationId, paging: Paging) -> Result<LedgerDetail> {
    let mut tx = app.db.read().await?;
    let allocation = find(&mut tx, access, id).await?;
    let run = match allocation.subject.parse() {
        Ok(run) => store::runs::find(&mut tx, access.env(), run).await?,
        Err(_) => None,
    };
    let page = store::money::calls::list(&mut tx, id, paging).await?;
    let notes = page.items.iter().filter_map(|row| row.settlement_note_digest).collect_vec();
    let notes = store::cases::contents::read(&mut tx, access.content_grant(), &notes).await?;
    let Page { items: calls, next_cursor } = page.map(|row| LedgerCall::new(row, &notes));
    let (comparison_id, run_id) = run.map(|run| (run.comparison_id, run.id)).unzip();
    let uncertain = call_group(&mut tx, id, CallState::Uncertain).await?;
    let settled = call_group(&mut tx, id, CallState::Settled).await?;
    Ok(LedgerDetail { entry: allocation.into(), comparison_id, run_id, uncertain, settled, calls, next_cursor })
}

async fn call_group(tx: &mut Tx, id: AllocationId, state: CallState) -> Result<Option<CallGroup>> {
    let (calls, maximum_nano_usd, charged_nano_usd) = store::money::calls::sums(tx, id, state).await?;
    Ok((calls > 0).then_some(CallGroup { calls, maximum_nano_usd, charged_nano_usd }))
}

pub(super) async fn find(tx: &mut Tx, access: &Access, id: AllocationId) -> Result<Allocation> {
    access.require(Permission::CostRead)?;
    Ok(store::money::allocations::find(tx, access.env(), id)
        .await?
        .ok_or_else(|| Refusal::not_found("ledger entry"))?)
}

pub(crate) struct Reservation {
    pub spending: Spending,
    pub subject: String,
    pub label: String,
    pub idempotency_key: Option<String>,
    pub amount: NanoUsd,
    /// The reservation is refused unless the budget has this much left.
    pub ceiling: NanoUsd,
    pub expires_at: Option<Timestamp>,
}

/// The caller holds the workspace's lock, so two reservations cannot both count on the same money.
pub(crate) async fn reserve(app: &App, tx: &mut Tx, access: &Access, reservation: Reservation) -> Result<AllocationId> {
    let Reservation { spending, subject, label, idempotency_key, amount, ceiling, expires_at } = reservation;
    let (workspace_id, now) = (access.scope.workspace, app.now());
    let remaining = ledger::remaining(&store::money::allocations::windows(tx, workspace_id, now).await?);
    require_within_budget(ceiling, remaining, access.has(Permission::CostRead))?;
    let allocation = Allocation {
        id: new_id(),
        workspace_id,
        environment_id: access.env(),
        spending,
        subject,
        label,
        idempotency_key,
        amount,
        created_at: now,
        expires_at,
        closed_at: None,
        totals: CallTotals::default(),
    };
    store::money::allocations::insert(tx, &allocation).await?;
    Ok(allocation.id)
}

/// Moves what is left of a shortlist's reservation to its next run. The money stays in the windows of the reservation.
pub(crate) async fn hand_on(tx: &mut Tx, shortlist: Allocation, run: RunId, label: String) -> Result<AllocationId> {
    store::money::allocations::set_amount(tx, shortlist.id, NanoUsd::ZERO).await?;
    let allocation = Allocation { id: new_id(), spending: Spending::Run, subject: run.to_string(), label, ..shortlist };
    store::money::allocations::insert(tx, &allocation).await?;
    Ok(allocation.id)
}

/// Moves what a run that has just been closed did not use back to its shortlist, so that nothing else can take it.
pub(crate) async fn hand_back(tx: &mut Tx, run: &RunRow, shortlist: AllocationId) -> Result<()> {
    let closed = store::money::allocations::find(tx, run.environment_id, run.allocation_id).await?;
    let closed = closed.ok_or(Code::InternalError)?;
    let unused = closed.balance().returned_nano_usd;
    store::money::allocations::set_amount(tx, closed.id, closed.amount - unused).await?;
    Ok(store::money::allocations::set_amount(tx, shortlist, unused).await?)
}

/// Sets more aside for a run whose provider billed above the maxima, and returns the new amount.
pub(crate) async fn extend(app: &App, run: &RunRow, workspace: WorkspaceId) -> Result<NanoUsd> {
    let mut tx = app.db.write().await?;
    store::team::scopes::lock(&mut tx, workspace).await?;
    let allocation = store::money::allocations::find(&mut tx, run.environment_id, run.allocation_id).await?;
    let allocation = allocation.ok_or(Code::InternalError)?;
    let remaining =
        ledger::remaining(&store::money::allocations::windows(&mut tx, workspace, allocation.created_at).await?);
    let amount =
        ledger::extended(allocation.amount, allocation.balance(), run.plan.ceiling_micro_usd.nano(), remaining);
    store::money::allocations::set_amount(&mut tx, allocation.id, amount).await?;
    tx.commit().await?;
    Ok(amount)
}
