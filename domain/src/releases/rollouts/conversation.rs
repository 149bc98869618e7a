//! Tells which conversation a request belongs to, so that every node sends all of it to one release.

use serde_json::Value;

use crate::{digest::Digest, id::RolloutId, providers::chat::ChatRequest, text::to_json};

/// A template with more examples than this is taken to have no end.
const MOST_OPENINGS: usize = 32;

/// A conversation's place among all others. It differs from one rollout to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ticket(Digest);

impl Ticket {
    pub fn named(rollout: RolloutId, name: &[u8]) -> Self {
        Self(Digest::of(rollout.to_string())).then(name)
    }

    fn then(self, more: &[u8]) -> Self {
        Self(Digest::of([self.0.as_bytes(), more].concat()))
    }

    /// Whatever is within one share is within every larger one, so a conversation never goes back.
    pub fn is_within(self, percent: u32) -> bool {
        u32::from_be_bytes(*self.0.as_bytes().first_chunk().expect("a digest has 32 bytes")) % 100 < percent
    }
}

pub enum Conversation {
    /// The request names it.
    Named(Ticket),
    /// It is known by how it opens. There is a ticket for its first user turn, one for its first two, and so on.
    Opening { tickets: Vec<Ticket>, turns: usize },
    /// It goes on from an answer that a provider holds, and nothing says which release gave that.
    Untraceable,
}

pub fn goes_on_from_an_answer(request: &ChatRequest) -> bool {
    request.get("previous_response_id").is_some_and(|id| !id.is_null())
}

impl Conversation {
    /// System prompts are left out, since many hold the time or what was retrieved for the turn.
    pub fn of(rollout: RolloutId, request: &ChatRequest) -> Self {
        let member = |name| request.get(name).filter(|value| !value.is_null());
        if let Some(conversation) = member("conversation") {
            let id = conversation.get("id").unwrap_or(conversation);
            return Self::Named(Ticket::named(rollout, to_json(id).as_bytes()));
        }
        if goes_on_from_an_answer(request) {
            return Self::Untraceable;
        }
        let person: [Option<&Value>; 3] =
            [member("user"), member("safety_identifier"), member("metadata").and_then(|data| data.get("user_id"))];
        let turns = request.turns();
        let said = turns.iter().filter(|turn| turn.role == "user").take(MOST_OPENINGS);
        let tickets = said.scan(Ticket::named(rollout, to_json(&person).as_bytes()), |ticket, turn| {
            *ticket = ticket.then(turn.text.as_bytes());
            Some(*ticket)
        });
        Self::Opening { tickets: tickets.collect(), turns: turns.len() }
    }
}
