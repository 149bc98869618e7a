//! Picks a run up wherever it stands: new, carrying earlier answers, or left by a node that died.

use std::{collections::BTreeSet, sync::Arc};

use switchproof_domain::{
    grading::verdict::MachineVerdict,
    money::ledger::{Call, CallRole, CallState, Charge},
    providers::call::Reason,
    refusal::Code,
    results::evidence::{Evidence, RunRecord},
    runs::{cell::Cell, first_calls::FirstCalls, slot::Arm},
    timestamp::Timestamp,
};

use super::{
    Job,
    funds::Funds,
    grading::FreeGrading,
    grading_queue::GradingQueue,
    judging::Judging,
    second_tries::{CallOutcome, SecondTries},
    window::Window,
};
use crate::{
    app::{App, Result, money::journal::Journal, releases::drafts, runs::lookup},
    store::{self, Tx, runs::leases::Lease},
};

impl Job {
    pub async fn pick_up(app: &App, tx: &mut Tx, lease: Lease) -> Result<Self> {
        let run = store::runs::find(tx, lease.environment, lease.run).await?.ok_or(Code::ComparisonNotFound)?;
        let environment = store::team::scopes::environment(tx, lease.environment).await?.ok_or(Code::NotFound)?;
        let allocation =
            store::money::allocations::find(tx, lease.environment, run.allocation_id).await?.ok_or(Code::NotFound)?;
        let sample = Arc::new(lookup::sample(tx, run.comparison_id, run.plan.sample_set_version).await?);
        let cells = store::runs::cells::all(tx, run.allocation_id).await?;
        let calls = store::money::calls::all(tx, allocation.id).await?;
        let second_tries_used =
            calls.iter().filter(|call| call.key.is_second_try() && call.state != CallState::Free).count();
        let carrying_arms = Arm::BOTH.into_iter().filter(|arm| run.plan.arms[arm.index()].carried > 0);
        let awaiting_verdict: BTreeSet<_> =
            cells.iter().filter(|cell| cell.awaits_verdict()).map(|cell| cell.slot).collect();
        let record = RunRecord::new(run.plan.clone(), sample.clone(), cells, BTreeSet::new());
        let evidence = Evidence::new(Arc::new(record), store::results::reviews::all(tx, run.id).await?);
        let grading = FreeGrading::new(environment.scope.gateway, &run.plan, sample.clone())?;
        let (unchecked, checked): (Vec<_>, Vec<_>) =
            evidence.stored_cells().cloned().partition(|cell| grading.is_due(cell));
        let mut job = Self {
            window: run.plan.stop_early.map(|_| Window::new(&evidence)),
            judging: Judging::new(&run.plan, sample, evidence.planted_cells().to_vec()),
            scope: environment.scope,
            journal: Journal::new(allocation.id),
            free_grading: GradingQueue::new(grading),
            funds: Funds::new(allocation.amount),
            configurations: drafts::of_plan(tx, lease.environment, &run.plan).await?,
            second_tries: SecondTries::new((run.plan.second_tries as usize).saturating_sub(second_tries_used)),
            first_calls: carrying_arms.map(|arm| (Some(arm), FirstCalls::cleared())).collect(),
            evidence,
            run,
        };
        unchecked.into_iter().for_each(|cell| job.free_grading.push(cell));
        checked.into_iter().for_each(|cell| job.hand_to_judge(cell));
        // A second try comes before its first call, so that a cell which has had both is not given another.
        for call in calls.iter().rev() {
            job.funds.add(call.key.role, call.exposure());
            if matches!(call.state, CallState::Sent | CallState::Uncertain) {
                job.write_off(call, awaiting_verdict.contains(&call.key.slot), app.now());
            }
        }
        Ok(job)
    }

    /// Ends a call that an earlier holder sent and kept no reply of. It may have been paid for, so it is never sent
    /// again.
    fn write_off(&mut self, call: &Call, awaits_verdict: bool, now: Timestamp) {
        let (slot, charge) = (call.key.slot, Charge::Unknown(Reason::PricePending));
        if call.state == CallState::Sent {
            self.record(call, charge);
        }
        let outcome = match call.key.role {
            CallRole::Arm if !self.has_ended(slot) => {
                CallOutcome::Arm(Cell::unanswered(slot, Reason::PaidEffectUnknown, charge, now).into())
            }
            CallRole::Judge if awaits_verdict => {
                CallOutcome::Judge(MachineVerdict { charge, ..MachineVerdict::unjudged(Reason::PaidEffectUnknown) })
            }
            _ => return,
        };
        self.retry_or_end(call.key, outcome);
    }
}
