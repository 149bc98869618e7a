//! The ledger: each paid call, the allocation that it draws on, and the budget windows above those.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    NanoUsd,
    pricing::{Price, Usage},
};
use crate::{
    id::ConnectionId,
    providers::call::{CallError, Completion, Effect, Reason},
    runs::slot::{Arm, Slot},
    timestamp::Timestamp,
};

/// Says what one call cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Charge {
    /// Nothing was sent, or the provider refused it for free.
    None,
    Priced {
        usage: Usage,
        amount: NanoUsd,
    },
    Unknown(Reason),
}

impl Charge {
    /// Only usage that the provider reported is ever priced.
    pub fn for_result(result: &Result<Completion, CallError>, price: &Price) -> Self {
        match result {
            Ok(Completion { at_list_prices: false, .. }) => Self::Unknown(Reason::OtherServiceTier),
            Ok(Completion { usage: Some(usage), .. }) | Err(CallError { effect: Effect::Charged(usage), .. }) => {
                Self::priced(*usage, price)
            }
            Ok(_) => Self::Unknown(Reason::UsageNotReported),
            Err(CallError { effect: Effect::Uncertain, .. }) => Self::Unknown(Reason::PricePending),
            Err(_) => Self::None,
        }
    }

    pub fn priced(usage: Usage, price: &Price) -> Self {
        Self::Priced { usage, amount: price.charge(&usage) }
    }

    pub fn amount(self) -> Option<NanoUsd> {
        if let Self::Priced { amount, .. } = self { Some(amount) } else { None }
    }

    pub fn usage(self) -> Option<Usage> {
        if let Self::Priced { usage, .. } = self { Some(usage) } else { None }
    }

    pub fn unknown_reason(self) -> Option<Reason> {
        if let Self::Unknown(reason) = self { Some(reason) } else { None }
    }
}

words! {
    /// Says whether a call asked for an answer or for a verdict on one.
    pub enum CallRole { Arm, Judge }
}

words! {
    /// `sent` is the durable mark that precedes a send. An `uncertain` call holds its maximum until it is `settled`.
    pub enum CallState { Sent, Free, Priced, Uncertain, Settled }
}

words! {
    /// Says what an allocation pays for.
    pub enum Spending { Run, JudgeControls, Trial, ConnectionTest, AskAgain, Shortlist }
}

/// Names a call within its allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "sqlx", derive(sqlx_macros::FromRow))]
pub struct CallKey {
    #[cfg_attr(feature = "sqlx", sqlx(flatten))]
    pub slot: Slot,
    pub role: CallRole,
    pub attempt: i64,
}

impl CallKey {
    /// Returns the arm that makes this call, or `None` for the judge.
    pub fn sender(self) -> Option<Arm> {
        (self.role == CallRole::Arm).then_some(self.slot.arm)
    }

    pub fn first_attempt(slot: Slot, role: CallRole) -> Self {
        Self { slot, role, attempt: 1 }
    }

    #[must_use]
    pub fn second_try(self) -> Self {
        Self { attempt: 2, ..self }
    }

    pub fn is_second_try(self) -> bool {
        self.attempt == 2
    }
}

/// A paid call as the ledger holds it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "sqlx", derive(sqlx_macros::FromRow))]
pub struct Call {
    #[cfg_attr(feature = "sqlx", sqlx(flatten))]
    pub key: CallKey,
    pub connection_id: ConnectionId,
    pub model: String,
    pub state: CallState,
    /// A connection test of a model with no confirmed price has no maximum.
    pub maximum_nano_usd: Option<NanoUsd>,
    pub charged_nano_usd: Option<NanoUsd>,
    pub usage: Option<Usage>,
    pub sent_at: Timestamp,
}

impl Call {
    #[must_use]
    pub fn ended(&self, charge: Charge) -> Self {
        let (state, charged_nano_usd) = match charge {
            Charge::None => (CallState::Free, Some(NanoUsd::ZERO)),
            Charge::Priced { amount, .. } => (CallState::Priced, Some(amount)),
            Charge::Unknown(_) => (CallState::Uncertain, None),
        };
        Self { state, charged_nano_usd, usage: charge.usage(), ..self.clone() }
    }

    /// Returns what the call counts for against a limit: its charge, or its maximum until that is known.
    pub fn exposure(&self) -> NanoUsd {
        self.charged_nano_usd.or(self.maximum_nano_usd).unwrap_or_default()
    }
}

/// Says where allocated money stands. Unless a provider billed above a maximum, the four add up to what was allocated.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, derive_more::Add, derive_more::Sum,
)]
pub struct Balance {
    pub spent_nano_usd: NanoUsd,
    /// This is held for calls whose charge is not known.
    pub uncertain_nano_usd: NanoUsd,
    /// This is set aside for work that is still going.
    pub reserved_nano_usd: NanoUsd,
    pub returned_nano_usd: NanoUsd,
}

impl Balance {
    pub fn new(allocated: NanoUsd, spent: NanoUsd, uncertain: NanoUsd, open: bool) -> Self {
        let rest = (allocated - spent - uncertain).max(NanoUsd::ZERO);
        let (reserved_nano_usd, returned_nano_usd) = if open { (rest, NanoUsd::ZERO) } else { (NanoUsd::ZERO, rest) };
        Self { spent_nano_usd: spent, uncertain_nano_usd: uncertain, reserved_nano_usd, returned_nano_usd }
    }

    pub fn committed(&self) -> NanoUsd {
        self.spent_nano_usd + self.uncertain_nano_usd + self.reserved_nano_usd
    }
}

words! {
    /// Windows are UTC days and months. An allocation belongs to those in which it was made.
    pub enum Period { Day, Month }
}

impl Period {
    pub fn start(self, now: Timestamp) -> Timestamp {
        match self {
            Self::Day => now.start_of_day(),
            Self::Month => now.start_of_month(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct BudgetWindow {
    pub period: Period,
    pub starts_at: Timestamp,
    /// A day need not have a limit of its own.
    pub limit_nano_usd: Option<NanoUsd>,
    #[serde(flatten)]
    pub balance: Balance,
}

impl BudgetWindow {
    pub fn remaining(&self) -> Option<NanoUsd> {
        self.limit_nano_usd.map(|limit| (limit - self.balance.committed()).max(NanoUsd::ZERO))
    }
}

/// Returns what the tightest window has left.
pub fn remaining(windows: &[BudgetWindow]) -> NanoUsd {
    windows.iter().filter_map(BudgetWindow::remaining).min().unwrap_or_default()
}

/// Grows an allocation as far as its ceiling and what the budget has left allow. It never shrinks.
pub fn extended(allocated: NanoUsd, balance: Balance, ceiling: NanoUsd, remaining: NanoUsd) -> NanoUsd {
    (balance.committed() + remaining).min(ceiling).max(allocated)
}
