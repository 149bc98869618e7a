//! The money that one run may still send calls on.

use std::collections::BTreeMap;

use switchproof_domain::{
    id::WorkspaceId,
    money::{NanoUsd, ledger::CallRole, paid_call::PaidCall},
    runs::plan::Plan,
};

use crate::{
    app::{App, Result, money::budget},
    store::runs::RunRow,
};

pub struct Funds {
    /// The budget has set this much aside for the run.
    reserved: NanoUsd,
    /// Adds up, by role, the known charges and the maxima of calls whose charge is not known.
    exposure: BTreeMap<CallRole, NanoUsd>,
    reservation: Reservation,
}

/// A run that finds its reservation too small asks the budget once for more, up to its ceiling.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reservation {
    AsPlanned,
    TooSmall,
    Extended,
}

impl Funds {
    pub fn new(reserved: NanoUsd) -> Self {
        Self { reserved, exposure: BTreeMap::new(), reservation: Reservation::AsPlanned }
    }

    pub fn add(&mut self, role: CallRole, exposure: NanoUsd) {
        *self.exposure.entry(role).or_default() += exposure;
    }

    /// Says whether the call's maximum fits in its role's share of what is reserved.
    pub fn afford(&self, plan: &Plan, call: &PaidCall) -> bool {
        let (role, maximum) = (call.key.role, call.maximum.unwrap_or_default());
        let of_role = self.exposure.get(&role).copied().unwrap_or_default() + maximum;
        let of_run = self.exposure.values().copied().sum::<NanoUsd>() + maximum;
        // The money for second tries is in the arms' share, and the judge's may draw on it too.
        let is_within_share = of_role <= plan.half(role, self.reserved);
        (is_within_share || (role == CallRole::Judge && call.key.is_second_try())) && of_run <= self.reserved
    }

    /// Notes that a call did not fit, and returns whether the budget can still be asked for more.
    pub fn ask_for_more(&mut self) -> bool {
        if self.reservation == Reservation::AsPlanned {
            self.reservation = Reservation::TooSmall;
        }
        self.await_more()
    }

    pub fn await_more(&self) -> bool {
        self.reservation == Reservation::TooSmall
    }

    /// Call it outside any transaction.
    pub async fn extend_if_asked(&mut self, app: &App, run: &RunRow, workspace: WorkspaceId) -> Result<()> {
        if self.await_more() {
            self.reserved = budget::extend(app, run, workspace).await?;
            self.reservation = Reservation::Extended;
        }
        Ok(())
    }
}
