//! A few paid calls outside any run, under the same promises: reserved first, marked before sending, bought once.

use std::time::Duration;

use anyhow::Context;
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    digest::Digest,
    id::AllocationId,
    money::{NanoUsd, ledger::Spending, paid_call::PaidCall},
    providers::catalog::Catalog,
    refusal::Code,
    require,
    runs::{cell::Cell, plan::DEFAULT_TIMEOUT_SECONDS},
    team::audit::AuditAction,
    text,
    timestamp::{self, Timestamp},
};
use utoipa::ToSchema;

use super::{
    budget::{self, Reservation},
    journal::{FinishedCall, Journal},
};
use crate::{
    app::{Access, App, Result},
    store::{self, Tx, cases::contents::Content},
};

const TIMEOUT: Duration = Duration::from_secs(DEFAULT_TIMEOUT_SECONDS as u64);
/// This long after its calls must have ended, the node that made them is taken to have died.
const GRACE_SECONDS: i64 = 60;
const REPLAY_POLL: Duration = Duration::from_millis(100);

/// Says what some calls outside a run could cost. Asking is free.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Quote {
    pub model: String,
    pub calls: i64,
    /// It is absent without `cost.read`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub maximum_nano_usd: Option<NanoUsd>,
    /// Send it back as `approved_epoch`.
    pub authority_epoch: i64,
}

/// Consent to a quote.
#[derive(Clone, Debug, Deserialize)]
pub struct Approval {
    pub approved_epoch: i64,
    pub idempotency_key: String,
}

/// Says how things stand with a subject that a page offers to buy calls for.
#[derive(Clone, Debug, Default)]
pub struct Offer {
    pub under_way: bool,
    /// Every tab gets the same key until a purchase has ended, so that between them they buy once.
    pub idempotency_key: String,
}

pub(crate) async fn offer(tx: &mut Tx, access: &Access, subject: &str) -> Result<Offer> {
    let earlier = store::money::allocations::for_subject(tx, access.env(), subject).await?;
    let ended = earlier.iter().filter(|allocation| allocation.closed_at.is_some()).count();
    Ok(Offer { under_way: ended < earlier.len(), idempotency_key: Digest::of_json(&(subject, ended)).to_string() })
}

/// Calls that someone was quoted for and approved.
pub(crate) struct Purchase {
    pub spending: Spending,
    pub subject: String,
    pub label: String,
    pub approval: Approval,
    pub catalog: Catalog,
    pub calls: Vec<PaidCall>,
}

/// Turns a finished call into the cell to keep, with the content that the cell names.
pub(crate) type MakeCell = Box<dyn Fn(FinishedCall, Timestamp) -> (Cell, Vec<Content>) + Send + Sync>;

/// Says what a purchase reserves, and the approval that it goes by.
pub(crate) struct Order {
    pub spending: Spending,
    pub subject: String,
    pub label: String,
    pub approval: Approval,
    pub amount: NanoUsd,
    /// Its calls have all ended or timed out after this long.
    pub longest: Duration,
}

/// Sends the calls side by side, and returns their cells.
pub(crate) async fn buy(app: &App, access: &Access, purchase: Purchase, make_cell: MakeCell) -> Result<Vec<Cell>> {
    let Purchase { spending, subject, label, approval, catalog, calls } = purchase;
    let amount = calls.iter().filter_map(|call| call.maximum).sum();
    let order = Order { spending, subject, label, approval, amount, longest: TIMEOUT };
    let work = move |app: App, tx, allocation| async move {
        let (mut journal, finished) = mark_and_send(&app, tx, allocation, &catalog, calls, TIMEOUT).await?;
        for call in finished {
            let (cell, contents) = make_cell(call, app.now());
            journal.keep_cell(cell);
            for content in contents {
                journal.keep_content(content);
            }
        }
        close(&app, journal).await
    };
    buy_with(app, access, order, work).await
}

/// Reserves an order's amount, and hands that transaction to `work`, which sends the calls and closes the allocation.
/// Returns the cells that it kept. A known idempotency key waits for the first purchase and returns its cells.
pub(crate) async fn buy_with<Work: Future<Output = Result<()>> + Send + 'static>(
    app: &App,
    access: &Access,
    order: Order,
    work: impl FnOnce(App, Tx, AllocationId) -> Work + Send + 'static,
) -> Result<Vec<Cell>> {
    text::idempotency_key(&order.approval.idempotency_key)?;
    // The work is detached, so that a closed browser tab cannot lose what was paid for.
    let task = app.tasks.spawn(buy_once(app.clone(), access.clone(), order, work));
    let id = task.await.context("a paid call's task failed")??;
    loop {
        let mut tx = app.db.read().await?;
        let allocation = store::money::allocations::find(&mut tx, access.env(), id).await?;
        if allocation.is_none_or(|allocation| allocation.closed_at.is_some()) {
            return Ok(store::runs::cells::all(&mut tx, id).await?);
        }
        drop(tx);
        tokio::time::sleep(REPLAY_POLL).await;
    }
}

async fn buy_once<Work: Future<Output = Result<()>>>(
    app: App,
    access: Access,
    order: Order,
    work: impl FnOnce(App, Tx, AllocationId) -> Work,
) -> Result<AllocationId> {
    let Order { spending, subject, label, approval, amount, longest } = order;
    let mut tx = app.db.write().await?;
    let epoch = store::team::scopes::lock(&mut tx, access.scope.workspace).await?;
    if let Some(first) = store::money::allocations::with_key(&mut tx, access.env(), &approval.idempotency_key).await? {
        require!(first.subject == subject, Code::IdempotencyPayloadMismatch);
        return Ok(first.id);
    }
    require!(epoch == approval.approved_epoch, Code::AuthorityEpochChanged);
    access.audit(&app, &mut tx, AuditAction::PaidCallStarted, &subject, format!("Started {label}")).await?;
    let lifetime = timestamp::Duration::seconds(longest.as_secs() as i64 + GRACE_SECONDS);
    let reservation = Reservation {
        spending,
        subject,
        label,
        idempotency_key: Some(approval.idempotency_key),
        amount,
        ceiling: amount,
        expires_at: Some(app.now() + lifetime),
    };
    let id = budget::reserve(&app, &mut tx, &access, reservation).await?;
    work(app, tx, id).await?;
    Ok(id)
}

/// Commits the transaction that reserved the money together with the calls' marks, then sends the calls side by side.
/// The journal that comes back holds their charges, for [`close`] to store.
pub(crate) async fn mark_and_send(
    app: &App,
    tx: Tx,
    allocation: AllocationId,
    catalog: &Catalog,
    calls: Vec<PaidCall>,
    timeout: Duration,
) -> Result<(Journal, Vec<FinishedCall>)> {
    let mut journal = Journal::new(allocation);
    let mut sends = Vec::new();
    for call in calls {
        let endpoint = app.providers.endpoint(catalog.get(call.connection_id)?);
        sends.push(journal.mark(call, app.now()).send(&app.providers, endpoint, timeout));
    }
    journal.commit(tx).await?;

    let finished = join_all(sends).await;
    for call in &finished {
        journal.record(&call.marked.mark, call.charge);
    }
    Ok((journal, finished))
}

/// Stores what the calls came to, and returns the rest of their allocation to the budget.
pub(crate) async fn close(app: &App, journal: Journal) -> Result<()> {
    let mut tx = app.db.write().await?;
    journal.write(&mut tx).await?;
    store::money::allocations::close(&mut tx, journal.allocation(), app.now()).await?;
    Ok(tx.commit().await?)
}

/// Closes purchases whose node died, leaving their marked calls held as uncertain.
pub(crate) async fn close_expired(app: &App) -> Result<()> {
    let expired = store::money::allocations::expired(&mut app.db.read().await?, app.now()).await?;
    for allocation in expired {
        close(app, Journal::new(allocation.id)).await?;
    }
    Ok(())
}
