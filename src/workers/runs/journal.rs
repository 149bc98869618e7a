//! What a run has learned since its last commit.

use std::collections::BTreeMap;

use itertools::Itertools;
use switchproof_domain::{
    id::AllocationId,
    money::ledger::{Call, CallRole},
    runs::{cell::Cell, slot::Slot},
};

use crate::store::{self, Tx, cases::contents::Content};

/// Entries replace each other and writing them twice is harmless, so a failed commit is simply tried again.
#[derive(Default)]
pub struct Journal {
    calls: BTreeMap<(Slot, CallRole), Call>,
    cells: BTreeMap<Slot, Cell>,
    contents: Vec<Content>,
}

impl Journal {
    pub fn call(&mut self, call: Call) {
        self.calls.insert((call.slot, call.role), call);
    }

    pub fn cell(&mut self, cell: Cell) {
        self.cells.insert(cell.slot, cell);
    }

    pub fn content(&mut self, bytes: impl Into<Vec<u8>>) {
        self.contents.push(Content::new(bytes));
    }

    pub async fn write(&self, tx: &mut Tx, allocation: AllocationId) -> store::Result<()> {
        store::cases::contents::put(tx, &self.contents.iter().collect_vec()).await?;
        store::runs::cells::save(tx, allocation, &self.cells.values().collect_vec()).await?;
        store::money::calls::save(tx, allocation, &self.calls.values().collect_vec()).await
    }
}
