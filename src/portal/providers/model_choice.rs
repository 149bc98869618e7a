//! A model on a connection, as the value of one field.

use serde::Deserialize;
use switchproof_domain::{id::ConnectionId, refusal::Refusal};

/// One list offers both the connection and the model, so no script has to keep two in step.
#[derive(Clone, PartialEq, Deserialize, derive_more::Display)]
#[serde(try_from = "String")]
#[display("{connection_id} {model}")]
pub struct ModelChoice {
    pub connection_id: ConnectionId,
    pub model: String,
}

impl ModelChoice {
    pub fn new(connection_id: &ConnectionId, model: &str) -> Self {
        Self { connection_id: *connection_id, model: model.to_owned() }
    }
}

impl TryFrom<String> for ModelChoice {
    type Error = Refusal;

    fn try_from(value: String) -> Result<Self, Refusal> {
        let (connection, model) = value.split_once(' ').ok_or_else(|| Refusal::invalid("Choose a model."))?;
        Ok(Self::new(&connection.parse()?, model))
    }
}
