//! What each arm was sent, as a person reads it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::providers::chat::{ChatRequest, Turn};

/// A request after its route has shaped it, and before it is put into its provider's wire format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SentRequest {
    pub turns: Vec<Turn>,
    /// This is what it holds beyond its model and the text of its turns, such as tools and parameters, as JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<String>,
}

impl SentRequest {
    pub fn new(mut request: ChatRequest) -> Self {
        request.remove("model");
        Self { turns: request.turns(), details: request.details() }
    }

    pub fn is_empty(&self) -> bool {
        self.turns.is_empty() && self.details.is_none()
    }

    fn to_text(&self) -> String {
        let turns = self.turns.iter().map(ToString::to_string);
        turns.chain(self.details.clone()).collect::<Vec<_>>().join("\n\n")
    }
}

/// The two requests of a case, as what they share and what only one of them held.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SentPair {
    /// Routes change only the system prompt, so these turns come before the shared ones.
    pub own: [SentRequest; 2],
    pub shared: SentRequest,
}

impl SentPair {
    pub fn new(mut own: [SentRequest; 2]) -> Self {
        let [first, second] = &mut own;
        let from_the_end = first.turns.iter().rev().zip(second.turns.iter().rev());
        let shared_count = from_the_end.take_while(|(one, other)| one == other).count();
        let turns = first.turns.split_off(first.turns.len() - shared_count);
        second.turns.truncate(second.turns.len() - shared_count);
        let mut details = None;
        if first.details == second.details {
            details = first.details.take();
            second.details = None;
        }
        Self { own, shared: SentRequest { turns, details } }
    }

    pub fn differs(&self) -> bool {
        self.own.iter().any(|own| !own.is_empty())
    }

    /// Puts the parts that differ in the order of their text, which says nothing of who was sent which.
    #[must_use]
    pub fn unattributed(mut self) -> Self {
        self.own.sort_by_cached_key(SentRequest::to_text);
        self
    }
}
