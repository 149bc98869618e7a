//! Settling uncertain charges against a provider's invoice, and correcting such a settlement.

use super::{
    NanoUsd,
    ledger::{Call, CallState},
};
use crate::{
    refusal::{Code, Refusal},
    require,
    text::counted,
};

/// Says what a person says that one call, or several together, really cost.
#[derive(Clone, Copy, Debug)]
pub struct Settlement {
    pub amount: NanoUsd,
    /// A correction names the amount that it replaces, so that an old form cannot undo a newer one.
    pub corrects: Option<NanoUsd>,
    pub may_exceed_maximum: bool,
}

impl Settlement {
    /// Settles the uncertain calls among these or, as a correction, the settled ones, and returns those that changed.
    /// Several calls share the amount in proportion to their maxima, and their shares add up to it exactly.
    pub fn apply(self, mut calls: Vec<Call>) -> Result<Vec<Call>, Refusal> {
        self.amount.require_in_range("charged_nano_usd")?;
        let state = if self.corrects.is_some() { CallState::Settled } else { CallState::Uncertain };
        calls.retain(|call| call.state == state);
        require!(!calls.is_empty(), Refusal::not_found(&format!("{state} charge")));
        self.require_current(&calls)?;
        self.require_within_maximum(&calls)?;

        let weight = |call: &Call| i128::from(call.maximum_nano_usd.map_or(1, |maximum| maximum.0.max(1)));
        let mut weight_left: i128 = calls.iter().map(weight).sum();
        let mut amount_left = self.amount;
        for call in &mut calls {
            let share = NanoUsd::saturating(i128::from(amount_left.0) * weight(call) / weight_left);
            weight_left -= weight(call);
            amount_left = amount_left - share;
            call.state = CallState::Settled;
            call.charged_nano_usd = Some(share);
        }
        Ok(calls)
    }

    fn require_current(self, calls: &[Call]) -> Result<(), Refusal> {
        let settled: NanoUsd = calls.iter().filter_map(|call| call.charged_nano_usd).sum();
        let detail = format!("This is now settled at {settled}. Check that amount before you correct it.");
        require!(self.corrects.is_none_or(|seen| seen == settled), Refusal::new(Code::VersionConflict, detail));
        Ok(())
    }

    /// An amount above the maximum is nearly always a slip, such as a whole invoice entered for one call.
    fn require_within_maximum(self, calls: &[Call]) -> Result<(), Refusal> {
        let maximum: Option<NanoUsd> = calls.iter().map(|call| call.maximum_nano_usd).sum();
        let Some(maximum) = maximum.filter(|maximum| self.amount > *maximum && !self.may_exceed_maximum) else {
            return Ok(());
        };
        let detail = format!(
            "{} is more than the {maximum} that {} could cost at the confirmed prices. Check the amount, or confirm \
             that it is above the maximum.",
            self.amount,
            counted(calls.len(), "call")
        );
        Err(Refusal::invalid(detail).at("above_maximum"))
    }
}
