//! How high a run's ceiling must be, and what a start sets aside under it.
//!
//! The sum of every call's maximum can be fifty times what a run costs, because few answers come near their output
//! limit. So a ceiling may be lower than that sum. It still holds: no call is sent unless its maximum fits under it.

use super::plan::{ModelLoad, Plan, Workload};
use crate::{
    money::{MicroUsd, NanoUsd, ledger::CallRole},
    refusal::{Code, Refusal},
    require,
};

/// A plan plainly fits a ceiling that covers its likely cost this many times over, with room for the calls below.
const TIMES_THE_ESTIMATE: i128 = 2;
/// A call holds its maximum while it is in flight. This many of each model's largest must fit, to keep a run's pace.
const LARGEST_CALLS: i128 = 8;

/// Says what a plan's calls can cost at most, and the lowest ceiling under which it may start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Funding {
    pub allocation: NanoUsd,
    pub lowest_ceiling: NanoUsd,
}

impl ModelLoad {
    fn lowest_ceiling(&self) -> NanoUsd {
        let likely = i128::from(self.estimate.0) * TIMES_THE_ESTIMATE;
        let in_flight = i128::from(self.largest_call.0) * LARGEST_CALLS;
        NanoUsd::saturating(likely + in_flight).min(self.allocation)
    }
}

impl Workload {
    fn lowest_ceiling(&self) -> NanoUsd {
        self.0.iter().map(ModelLoad::lowest_ceiling).sum()
    }
}

impl Plan {
    pub fn funding(&self) -> Funding {
        let first_tries: NanoUsd = self.workloads().into_iter().map(Workload::lowest_ceiling).sum();
        Funding { allocation: self.allocation(), lowest_ceiling: first_tries + self.second_try_allocation() }
    }

    /// Returns what a start sets aside, which is the most that the run can cost.
    pub fn reservation(&self) -> NanoUsd {
        self.allocation().min(self.ceiling_micro_usd.nano())
    }

    /// Returns the arms' or the judge's half of an amount.
    pub fn half(&self, role: CallRole, amount: NanoUsd) -> NanoUsd {
        let Funding { allocation, lowest_ceiling } = self.funding();
        let judge = if (lowest_ceiling..allocation).contains(&amount) {
            // Each half gets the least that it needs, and the rest goes by how much more each could use.
            let least = self.judging.lowest_ceiling();
            least + share(amount - lowest_ceiling, self.judging.allocation() - least, allocation - lowest_ceiling)
        } else {
            share(amount, self.judging.allocation(), allocation)
        };
        if role == CallRole::Judge { judge } else { amount - judge }
    }

    /// Refuses a plan that does not plainly fit its ceiling.
    pub fn require_funded(&self, shows_amounts: bool) -> Result<(), Refusal> {
        self.funding().require_within(self.ceiling_micro_usd, shows_amounts)
    }
}

fn share(amount: NanoUsd, part: NanoUsd, whole: NanoUsd) -> NanoUsd {
    let scaled = i128::from(amount.0) * i128::from(part.0);
    NanoUsd::saturating(scaled.checked_div(whole.0.into()).unwrap_or(0))
}

impl Funding {
    pub fn require_within(self, ceiling: MicroUsd, shows_amounts: bool) -> Result<(), Refusal> {
        let Self { allocation, lowest_ceiling } = self;
        let least = lowest_ceiling.round_up_to_micro().nano();
        let detail = if lowest_ceiling == allocation {
            format!("This plan could cost up to {least}. Raise the ceiling to that, or lower the output limits.")
        } else {
            format!("This plan needs {least} to be likely to finish. Raise the ceiling to that, or use fewer cases.")
        };
        require!(
            lowest_ceiling <= ceiling.nano(),
            refusal_about_money(Code::SpendCeilingTooLow, shows_amounts, detail)
        );
        Ok(())
    }

    /// Guesses what `all` cases need from the funding of at most `priced` of them, with a quarter to spare.
    #[must_use]
    pub fn scaled(self, priced: i64, all: i64) -> Self {
        if all <= priced {
            return self;
        }
        let scale =
            |amount: NanoUsd| NanoUsd::saturating(i128::from(amount.0) * i128::from(all) * 5 / i128::from(priced * 4));
        Self { allocation: scale(self.allocation), lowest_ceiling: scale(self.lowest_ceiling) }
    }

    /// Proposes a ceiling that the budget has room for, in round figures if they fit.
    ///
    /// It covers every call's maximum unless that would tie up more than half of what the budget has left.
    pub fn proposed_ceiling(self, remaining: NanoUsd) -> Option<MicroUsd> {
        const CENT: i64 = 10_000;
        let half_the_budget = NanoUsd(remaining.0 / 2);
        let wanted = self.allocation.min(half_the_budget).max(self.lowest_ceiling).round_up_to_micro().0.max(1);
        let unit = 10_i64.pow(wanted.ilog10()).max(CENT);
        let round = (wanted + unit - 1) / unit * unit;
        [MicroUsd(round), MicroUsd(wanted)].into_iter().find(|ceiling| ceiling.nano() <= remaining)
    }
}

pub fn require_within_budget(ceiling: NanoUsd, remaining: NanoUsd, shows_amounts: bool) -> Result<(), Refusal> {
    if ceiling <= remaining {
        return Ok(());
    }
    let remaining = remaining.rounded_down();
    let detail =
        format!("The ceiling is {ceiling}, and the budget has {remaining} left. Lower one or raise the other.");
    Err(refusal_about_money(Code::SpendCeilingAboveRemaining, shows_amounts, detail))
}

fn refusal_about_money(code: Code, shows_amounts: bool, detail: String) -> Refusal {
    if shows_amounts { Refusal::new(code, detail) } else { code.into() }.at("ceiling_micro_usd")
}
