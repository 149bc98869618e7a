//! The answers that stand before a judge: which calls they need, and what each reply makes of them.

use std::collections::{BTreeMap, BTreeSet};

use super::{JudgeMode, pairwise};
use crate::{
    digest::Digest,
    grading::verdict::MachineVerdict,
    money::ledger::Charge,
    providers::chat::Finish,
    runs::{
        cell::{Cell, CellResult, Output},
        slot::Slot,
    },
    timestamp::Timestamp,
};

/// A call is named by the cell that it grades, which in a pairwise call is the one shown first.
pub struct Docket {
    is_pairwise: bool,
    /// A pairwise judge keeps a cell here until its whole case is settled.
    open: BTreeMap<Slot, Cell>,
    due: BTreeSet<Slot>,
}

impl Docket {
    pub fn new(mode: JudgeMode) -> Self {
        Self { is_pairwise: mode == JudgeMode::Pairwise, open: BTreeMap::new(), due: BTreeSet::new() }
    }

    /// Takes a cell that has ended and been through the free checks. Returns the cells that this gave a verdict.
    pub fn add(&mut self, cell: Cell) -> Vec<Cell> {
        let slot = cell.slot;
        if !self.is_pairwise {
            if cell.awaits_verdict() {
                self.open.insert(slot, cell);
                self.due.insert(slot);
            }
            return Vec::new();
        }
        self.open.insert(slot, cell);
        let settled = self.settle(slot);
        if self.open.contains_key(&slot.other_arm()) {
            let waiting = [slot, slot.other_arm()].into_iter().filter(|slot| self.open[slot].awaits_verdict());
            self.due.extend(waiting);
        }
        settled
    }

    /// Takes what came of a call. Returns the cells that it changed, in the order in which to store them.
    pub fn add_verdict(&mut self, slot: Slot, verdict: MachineVerdict) -> Vec<Cell> {
        let Some(cell) = self.open.get_mut(&slot).filter(|cell| cell.awaits_verdict()) else { return Vec::new() };
        cell.verdict = Some(pairwise::awaiting_other_order(verdict));
        self.due.remove(&slot);
        let mut changed = vec![cell.clone()];
        if self.is_pairwise {
            changed.extend(self.settle(slot));
        } else {
            self.open.remove(&slot);
        }
        changed
    }

    /// Gives a pair the verdicts that need no further call, and closes it once it awaits none.
    fn settle(&mut self, slot: Slot) -> Vec<Cell> {
        let (Some(one), Some(other)) = (self.open.get(&slot), self.open.get(&slot.other_arm())) else {
            return Vec::new();
        };
        let with_verdict = |(cell, beside): (&Cell, &Cell)| {
            Some(Cell { verdict: Some(pairwise::verdict_beside(cell, beside)?), ..cell.clone() })
        };
        let settled: Vec<_> = [(one, other), (other, one)].into_iter().filter_map(with_verdict).collect();
        self.open.extend(settled.iter().map(|cell| (cell.slot, cell.clone())));
        if !self.open[&slot].awaits_verdict() && !self.open[&slot.other_arm()].awaits_verdict() {
            self.open.remove(&slot);
            self.open.remove(&slot.other_arm());
        }
        settled
    }

    /// Hands each call out once.
    pub fn take_due(&mut self) -> BTreeSet<Slot> {
        std::mem::take(&mut self.due)
    }

    pub fn has_calls_due(&self) -> bool {
        !self.due.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    /// Lists the answers that a call shows, in their order.
    pub fn shown(&self, slot: Slot) -> Vec<Output> {
        let slots = [Some(slot), self.is_pairwise.then(|| slot.other_arm())];
        slots.into_iter().flatten().filter_map(|slot| self.open.get(&slot)?.output().copied()).collect()
    }
}

/// Returns the cell that puts a text before the judge, though no arm gave it.
pub fn cell_for_judge(slot: Slot, text: &str, now: Timestamp) -> Cell {
    let output = Output { digest: Digest::of(text), has_tool_calls: false, finish: Finish::Complete, latency_ms: None };
    Cell {
        slot,
        ending: CellResult::Answered(output),
        ended_at: now,
        charge: Charge::None,
        checks: Vec::new(),
        verdict: None,
        carried_from: None,
        recorded: false,
    }
}
