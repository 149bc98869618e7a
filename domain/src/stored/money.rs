//! The twins of prices and charges.

use serde::{Deserialize, Serialize};

use super::twin::Storable;
use crate::{
    id::ConnectionId,
    money::{
        MicroUsd, NanoUsd, Rate,
        ledger::Charge,
        pricing::{LongContext, Price, Usage},
    },
    providers::{call::Reason, connection::ModelBound},
    timestamp::Timestamp,
};

its_own_twin!(NanoUsd, MicroUsd);
stored_as_json!(Usage, Price);

twin! {
    StoredUsage for Usage {
        input: u32,
        cache_read: u32,
        cache_write: u32,
        cache_write_long: u32,
        output: u32,
        reasoning: u32,
    }
}

twin! {
    StoredPrice for Price {
        input: Rate,
        #[serde(skip_serializing_if = "Option::is_none")]
        cached_input: Option<Rate>,
        #[serde(skip_serializing_if = "Option::is_none")]
        cache_write: Option<Rate>,
        #[serde(skip_serializing_if = "Option::is_none")]
        cache_write_long: Option<Rate>,
        output: Rate,
        #[serde(skip_serializing_if = "Option::is_none")]
        long_context: Option<Box<StoredLongContext>>,
    }
}

twin! {
    StoredLongContext for LongContext {
        above_tokens: u32,
        price: StoredPrice,
    }
}

twin! {
    StoredBound for ModelBound {
        connection_id: ConnectionId,
        model: String,
        family: Option<String>,
        price: StoredPrice,
        max_output_tokens: i64,
        context_tokens: Option<i64>,
        confirmed_at: Timestamp,
    }
    since V2 {
        price_changes_at: Option<Timestamp>,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StoredCharge {
    None,
    Priced { usage: StoredUsage, amount: NanoUsd },
    Unknown(Reason),
}

impl Storable for Charge {
    type Stored = StoredCharge;

    fn to_stored(&self) -> StoredCharge {
        match *self {
            Self::None => StoredCharge::None,
            Self::Priced { usage, amount } => StoredCharge::Priced { usage: usage.to_stored(), amount },
            Self::Unknown(reason) => StoredCharge::Unknown(reason),
        }
    }

    fn from_stored(stored: StoredCharge) -> Self {
        match stored {
            StoredCharge::None => Self::None,
            StoredCharge::Priced { usage, amount } => Self::Priced { usage: Usage::from_stored(usage), amount },
            StoredCharge::Unknown(reason) => Self::Unknown(reason),
        }
    }
}
