//! The one path of every paid call: it is marked in the ledger, sent, priced and recorded.
//!
//! Runs, trials, judge controls and connection tests all go this way. They differ in how they reserve the money and
//! in what they keep of a reply.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use itertools::Itertools;
use switchproof_domain::{
    id::{AllocationId, GatewayId},
    money::{
        ledger::{Call, CallKey, Charge},
        paid_call::PaidCall,
    },
    providers::call::{CallError, Completion, Reason},
    runs::{cell::Cell, slot::Slot},
    timestamp::Timestamp,
};
use tokio::sync::OnceCell;

use crate::{
    provider::{Endpoint, Providers},
    store::{self, Tx, cases::contents::Content},
};

/// Gathers what the next commit will store under one allocation.
///
/// Entries replace each other and writing them twice is harmless, so a failed commit is simply tried again.
pub(crate) struct Journal {
    allocation: AllocationId,
    /// The allocation's gateway owns the content. It is looked up at the first write.
    owner: OnceCell<GatewayId>,
    calls: BTreeMap<CallKey, Call>,
    cells: BTreeMap<Slot, Cell>,
    contents: Vec<Content>,
}

/// A call whose mark is in a journal. It may be sent once that journal is committed.
pub(crate) struct MarkedCall {
    pub call: PaidCall,
    pub mark: Call,
}

/// A call that was sent, with what came back and what it cost.
pub(crate) struct FinishedCall {
    pub marked: MarkedCall,
    pub result: Result<Completion, CallError>,
    pub charge: Charge,
    pub latency: Duration,
}

impl Journal {
    pub fn new(allocation: AllocationId) -> Self {
        Self {
            allocation,
            owner: OnceCell::new(),
            calls: BTreeMap::new(),
            cells: BTreeMap::new(),
            contents: Vec::new(),
        }
    }

    pub fn allocation(&self) -> AllocationId {
        self.allocation
    }

    pub fn mark(&mut self, call: PaidCall, now: Timestamp) -> MarkedCall {
        let mark = call.mark(now);
        self.calls.insert(mark.key, mark.clone());
        MarkedCall { call, mark }
    }

    /// Replaces a call's mark with its charge, and returns the row as it now stands.
    pub fn record(&mut self, mark: &Call, charge: Charge) -> &Call {
        self.calls.insert(mark.key, mark.ended(charge));
        &self.calls[&mark.key]
    }

    pub fn keep_cell(&mut self, cell: Cell) {
        self.cells.insert(cell.slot, cell);
    }

    pub fn keep_cells(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.cells.extend(cells.into_iter().map(|cell| (cell.slot, cell)));
    }

    pub fn keep_content(&mut self, content: Content) {
        self.contents.push(content);
    }

    pub async fn write(&self, tx: &mut Tx) -> store::Result<()> {
        let owner = *self.owner.get_or_try_init(|| store::money::allocations::gateway(tx, self.allocation)).await?;
        store::cases::contents::put(tx, owner, &self.contents.iter().collect_vec()).await?;
        store::runs::cells::save(tx, self.allocation, &self.cells.values().collect_vec()).await?;
        store::money::calls::save(tx, self.allocation, &self.calls.values().collect_vec()).await
    }

    /// Writes the entries and commits the transaction. They are forgotten only once they are durable.
    pub async fn commit(&mut self, mut tx: Tx) -> store::Result<()> {
        self.write(&mut tx).await?;
        tx.commit().await?;
        self.calls.clear();
        self.cells.clear();
        self.contents.clear();
        Ok(())
    }
}

impl MarkedCall {
    /// Sends the call once and prices it. A connection that cannot be used fails the call, free of charge.
    pub async fn send(
        self,
        providers: &Providers,
        endpoint: Result<Endpoint, CallError>,
        timeout: Duration,
    ) -> FinishedCall {
        let started = Instant::now();
        let mut result = match endpoint {
            Ok(endpoint) => providers.complete(&endpoint, self.call.request.clone(), timeout).await,
            Err(error) => Err(error),
        };
        let latency = started.elapsed();
        if let Err(error) = &mut result
            && error.reason == Reason::PaidEffectUnknown
            && latency >= timeout
        {
            error.reason = Reason::TimedOut;
        }
        FinishedCall { charge: self.call.charge(&result), marked: self, result, latency }
    }
}

impl FinishedCall {
    pub fn slot(&self) -> Slot {
        self.marked.mark.key.slot
    }

    pub fn latency_ms(&self) -> i64 {
        self.latency.as_millis() as i64
    }

    /// Returns the cell that an arm's call gives, with the answer or the provider's message that the cell names.
    pub fn to_cell(&self, now: Timestamp) -> (Cell, Content) {
        let (cell, bytes) = Cell::called(self.slot(), &self.result, self.charge, self.latency_ms(), now);
        let digest = cell.said().expect("a call gives an answer or a message");
        (cell, Content { digest, bytes })
    }
}
