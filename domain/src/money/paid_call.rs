//! A call that may cost money, whatever it is for: a run's cell, a trial, a judge's control or a connection test.

use super::{
    NanoUsd,
    ledger::{Call, CallKey, CallState, Charge},
    pricing::Price,
};
use crate::{
    id::ConnectionId,
    providers::{
        call::{CallError, Completion, Reason},
        wire::WireRequest,
    },
    timestamp::Timestamp,
};

#[derive(Clone)]
pub struct PaidCall {
    pub key: CallKey,
    pub connection_id: ConnectionId,
    pub model: String,
    pub request: WireRequest,
    /// Only a connection test may go without a price, and so without a maximum.
    pub price: Option<Price>,
    pub maximum: Option<NanoUsd>,
}

impl PaidCall {
    /// Returns the ledger row that must be durable before the call is sent.
    pub fn mark(&self, now: Timestamp) -> Call {
        Call {
            key: self.key,
            connection_id: self.connection_id,
            model: self.model.clone(),
            state: CallState::Sent,
            maximum_nano_usd: self.maximum,
            charged_nano_usd: None,
            usage: None,
            sent_at: now,
        }
    }

    /// Without a price, a call is either surely free or of unknown cost. It is never priced at zero.
    pub fn charge(&self, result: &Result<Completion, CallError>) -> Charge {
        match (&self.price, result) {
            (Some(price), _) => Charge::for_result(result, price),
            (None, Err(error)) if error.effect.is_free() => Charge::None,
            (None, _) => Charge::Unknown(Reason::PricePending),
        }
    }
}
