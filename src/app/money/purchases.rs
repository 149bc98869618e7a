//! A few paid calls outside any run, under the same promises: reserved first, marked before sending, bought once.

use std::time::{Duration, Instant};

use anyhow::Context;
use futures_util::future::join_all;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    id::AllocationId,
    money::{
        NanoUsd,
        ledger::{Charge, Spending},
    },
    providers::{
        call::{CallError, Completion},
        catalog::Catalog,
    },
    refusal::Code,
    require,
    runs::{cell::Cell, plan::DEFAULT_TIMEOUT_SECONDS, prepared_call::PreparedCall, slot::Slot},
    team::audit::AuditAction,
    text,
    timestamp::{self, Timestamp},
};
use utoipa::ToSchema;

use super::budget::{self, Reservation};
use crate::{
    app::{Access, App, Result},
    store::{self, cases::contents::Content},
};

const TIMEOUT: Duration = Duration::from_secs(DEFAULT_TIMEOUT_SECONDS as u64);
/// Past this, the node that made the calls is taken to have died.
const LIFETIME: timestamp::Duration = timestamp::Duration::seconds(DEFAULT_TIMEOUT_SECONDS as i64 + 60);
const REPLAY_POLL: Duration = Duration::from_millis(100);

/// What some calls outside a run could cost. Asking is free.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Quote {
    pub model: String,
    pub calls: i64,
    /// Absent without `cost.read`.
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

pub(crate) struct Purchase {
    pub spending: Spending,
    pub subject: String,
    pub label: String,
    pub idempotency_key: String,
    pub approved_epoch: i64,
    pub catalog: Catalog,
    pub orders: Vec<(Slot, PreparedCall)>,
}

pub(crate) struct Delivery {
    pub slot: Slot,
    pub result: Result<Completion, CallError>,
    pub charge: Charge,
    pub latency_ms: i64,
    pub at: Timestamp,
}

/// Turns a call's result into the cell to keep, with the content that it names.
pub(super) type Keep = Box<dyn Fn(Delivery) -> (Cell, Vec<Content>) + Send + Sync>;

/// Returns the cells. A known idempotency key waits for the first purchase and returns its cells.
pub(crate) async fn buy(app: &App, access: &Access, purchase: Purchase, keep: Keep) -> Result<Vec<Cell>> {
    text::idempotency_key(&purchase.idempotency_key)?;
    // Detached, so that a closed browser tab cannot lose what was paid for.
    let work = app.tasks.spawn(reserve_and_send(app.clone(), access.clone(), purchase, keep));
    let id = work.await.context("a paid call's task failed")??;
    loop {
        let mut tx = app.db.read().await?;
        if store::money::allocations::find(&mut tx, access.env(), id)
            .await?
            .is_none_or(|found| found.closed_at.is_some())
        {
            return Ok(store::runs::cells::all(&mut tx, id).await?);
        }
        drop(tx);
        tokio::time::sleep(REPLAY_POLL).await;
    }
}

async fn reserve_and_send(app: App, access: Access, purchase: Purchase, keep: Keep) -> Result<AllocationId> {
    let Purchase { spending, subject, label, idempotency_key, approved_epoch, catalog, orders } = purchase;
    let mut tx = app.db.write().await?;
    let epoch = store::team::scopes::lock(&mut tx, access.scope.workspace).await?;
    if let Some(first) = store::money::allocations::with_key(&mut tx, access.env(), &idempotency_key).await? {
        require!(first.subject == subject, Code::IdempotencyPayloadMismatch);
        return Ok(first.id);
    }
    require!(epoch == approved_epoch, Code::AuthorityEpochChanged);
    let connections: Vec<_> = orders.iter().map(|(_, order)| catalog.get(order.bound.connection_id)).try_collect()?;
    access.audit(&app, &mut tx, AuditAction::PaidCallStarted, &subject, format!("Started {label}")).await?;
    let amount = orders.iter().map(|(_, order)| order.maximum).sum();
    let (idempotency_key, expires_at) = (Some(idempotency_key), Some(app.now() + LIFETIME));
    let reservation = Reservation { spending, subject, label, idempotency_key, amount, ceiling: amount, expires_at };
    let id = budget::reserve(&app, &mut tx, &access, reservation).await?;
    let mut calls = orders.iter().map(|(slot, order)| order.mark(*slot, app.now())).collect_vec();
    store::money::calls::save(&mut tx, id, &calls.iter().collect_vec()).await?;
    tx.commit().await?;

    let sends = orders.iter().zip(connections).map(|((slot, order), connection)| async {
        let sent = Instant::now();
        let result = match app.providers.endpoint(connection) {
            Ok(endpoint) => app.providers.complete(&endpoint, order.request.clone(), TIMEOUT).await,
            Err(error) => Err(error),
        };
        let (charge, latency_ms) = (Charge::for_result(&result, &order.bound.price), sent.elapsed().as_millis() as i64);
        Delivery { slot: *slot, result, charge, latency_ms, at: app.now() }
    });
    let deliveries = join_all(sends.collect_vec()).await;
    calls.iter_mut().zip(&deliveries).for_each(|(call, delivery)| call.end(delivery.charge));
    let (cells, contents): (Vec<_>, Vec<_>) = deliveries.into_iter().map(keep).unzip();

    let mut tx = app.db.write().await?;
    store::cases::contents::put(&mut tx, &contents.iter().flatten().collect_vec()).await?;
    store::runs::cells::save(&mut tx, id, &cells.iter().collect_vec()).await?;
    store::money::calls::save(&mut tx, id, &calls.iter().collect_vec()).await?;
    store::money::allocations::close(&mut tx, id, app.now()).await?;
    tx.commit().await?;
    Ok(id)
}

/// Closes purchases whose node died, leaving their marked calls held as uncertain.
pub(crate) async fn close_expired(app: &App) -> Result<()> {
    let expired = store::money::allocations::expired(&mut app.db.read().await?, app.now()).await?;
    for allocation in expired {
        let mut tx = app.db.write().await?;
        store::money::allocations::close(&mut tx, allocation.id, app.now()).await?;
        tx.commit().await?;
    }
    Ok(())
}
