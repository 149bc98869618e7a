//! One connection's pace, and the line in which its senders take turns.

use std::collections::{BTreeMap, VecDeque};

use super::{
    breaker::Breaker,
    signal::{Hold, Signal},
    throttle::Throttle,
};
use crate::{runs::state::WaitCause, timestamp::Timestamp};

/// Names one arm, or the judge, of one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SenderId(pub u64);

/// Lets one call go. It must be handed back to [`Pace::finish`].
#[derive(Clone, Debug)]
pub struct Permit {
    model: String,
    round: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Pace {
    throttle: Throttle,
    connection: Breaker,
    /// One model can be down while the connection's others answer.
    models: BTreeMap<String, Breaker>,
    /// Senders that were held back go in this order, each with the model that it wants.
    line: VecDeque<(SenderId, String)>,
}

impl Pace {
    /// Says what keeps this sender's next call back, if anything does.
    pub fn hold(&self, sender: SenderId, model: &str, now: Timestamp) -> Option<Hold> {
        let in_flight = self.connection.in_flight();
        let hold = self.model_hold(model, now).or_else(|| self.connection.hold(now));
        hold.or_else(|| {
            let ahead = self.line.iter().take_while(|(waiting, _)| *waiting != sender);
            let ahead = ahead.filter(|(_, model)| self.model_hold(model, now).is_none()).count() as u32;
            if self.connection.is_tripped() && ahead > 0 {
                return Some(Hold { cause: WaitCause::ProviderFailing, until: None });
            }
            self.throttle.hold(in_flight + ahead, now)
        })
    }

    fn model_hold(&self, model: &str, now: Timestamp) -> Option<Hold> {
        self.models.get(model)?.hold(now)
    }

    /// Lets a call go, or keeps its sender a place in the line.
    pub fn admit(&mut self, sender: SenderId, model: &str, now: Timestamp) -> Result<Permit, Hold> {
        if let Some(hold) = self.hold(sender, model, now) {
            match self.line.iter_mut().find(|(waiting, _)| *waiting == sender) {
                Some((_, wanted)) => model.clone_into(wanted),
                None => self.line.push_back((sender, model.to_owned())),
            }
            return Err(hold);
        }
        self.leave_line(sender);
        self.connection.start();
        self.models.entry(model.to_owned()).or_default().start();
        Ok(Permit { model: model.to_owned(), round: self.throttle.round() })
    }

    /// A sender must leave when it has nothing to send, or those behind it would wait for nothing.
    pub fn leave_line(&mut self, sender: SenderId) {
        self.line.retain(|(waiting, _)| *waiting != sender);
    }

    /// Gives a refused sender its turn back. Otherwise the same one could meet the limit every time.
    pub fn move_to_front(&mut self, sender: SenderId, model: &str) {
        self.leave_line(sender);
        self.line.push_front((sender, model.to_owned()));
    }

    pub fn has_line(&self) -> bool {
        !self.line.is_empty()
    }

    /// Takes a permit back. There is no signal if the call was never sent, or says nothing of the provider.
    pub fn finish(&mut self, permit: &Permit, signal: Option<Signal>, now: Timestamp) {
        match signal {
            Some(Signal::Working) => self.throttle.accept(),
            Some(Signal::Refused { reason, retry_after }) => {
                self.throttle.refuse(permit.round, self.connection.in_flight(), reason, retry_after, now);
            }
            Some(Signal::Failed) | None => {}
        }
        self.connection.finish(signal, now);
        self.models.entry(permit.model.clone()).or_default().finish(signal, now);
    }

    pub fn has_worked(&self, model: &str) -> bool {
        self.models.get(model).is_some_and(Breaker::has_worked)
    }

    pub fn was_reached(&self) -> bool {
        self.connection.has_worked()
    }
}
