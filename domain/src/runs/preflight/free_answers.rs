//! The answers that a plan need not buy: those of an earlier run, and those that were served.

use super::{Inputs, Planner};
use crate::{
    cases::{sample::SampleCase, served::ServedPin},
    money::ledger::Charge,
    providers::{chat::ChatRequest, connection::ModelBound},
    runs::{
        cell::Cell,
        recorded,
        slot::{Arm, Slot},
    },
};

impl Planner<'_> {
    /// An earlier run's cell comes before the served answer, since it may bring verdicts with it.
    pub(super) fn without_a_call(
        &mut self,
        slot: Slot,
        case: &SampleCase,
        source: &ChatRequest,
        bound: &ModelBound,
    ) -> Option<Cell> {
        let Inputs { request, subjects, now, .. } = self.inputs;
        let served = (request.recorded_baseline && slot.arm == Arm::Baseline)
            .then(|| self.planned.recorded.add(recorded::standing(&subjects[0].configuration, case, source)))
            .flatten();
        let carried = self.carry(slot, case, served, bound);
        let cell = carried.or_else(|| Some(served?.cell(slot.ordinal, &bound.price, now)))?;
        let arm = &mut self.planned.plan.arms[slot.arm.index()];
        *(if cell.recorded { &mut arm.recorded } else { &mut arm.carried }) += 1;
        Some(cell)
    }

    fn carry(&mut self, slot: Slot, case: &SampleCase, served: Option<&ServedPin>, bound: &ModelBound) -> Option<Cell> {
        let plan = &mut self.planned.plan;
        let (mut cell, reviews) = self.inputs.reuse.as_ref()?.carry(
            plan,
            slot,
            case,
            self.inputs.now,
            self.inputs.request.recorded_baseline,
        )?;
        if cell.recorded && served.is_none() {
            return None;
        }
        if let Some(usage) = cell.charge.usage() {
            cell.charge = Charge::priced(usage, &bound.price);
        }
        plan.regraded += i64::from(cell.awaits_verdict());
        self.planned.carried_reviews.extend(reviews);
        Some(cell)
    }
}
