//! Shares each connection's pace between the runs on this node.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
};

use switchproof_domain::{
    id::ConnectionId,
    runs::pace::{
        connection::{Pace, Permit, SenderId},
        signal::{Hold, Signal},
    },
    timestamp::Timestamp,
};
use tokio::sync::watch;

/// A connection's pace lives for as long as some run uses it.
#[derive(Clone, Default)]
pub struct Paces {
    by_connection: Arc<Mutex<HashMap<ConnectionId, Weak<Mutex<Pace>>>>>,
    line_moved: watch::Sender<()>,
}

#[derive(Clone)]
pub struct SharedPace {
    pace: Arc<Mutex<Pace>>,
    line_moved: watch::Sender<()>,
}

/// One call's share of a pace. Dropping it frees the share, so a run that is cut short holds nobody up.
pub struct Turn {
    pub pace: SharedPace,
    permit: Permit,
    signal: Option<Signal>,
    at: Timestamp,
}

impl Paces {
    pub fn join(&self, connection: ConnectionId) -> SharedPace {
        let mut paces = self.by_connection.lock().unwrap_or_else(PoisonError::into_inner);
        paces.retain(|_, pace| pace.strong_count() > 0);
        let pace = paces.get(&connection).and_then(Weak::upgrade).unwrap_or_default();
        paces.insert(connection, Arc::downgrade(&pace));
        SharedPace { pace, line_moved: self.line_moved.clone() }
    }

    /// Signals whenever a sender that stands in some line may have its turn.
    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.line_moved.subscribe()
    }
}

impl SharedPace {
    pub fn lock(&self) -> MutexGuard<'_, Pace> {
        self.pace.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn admit(&self, sender: SenderId, model: &str, now: Timestamp) -> Result<Turn, Hold> {
        let permit = self.lock().admit(sender, model, now)?;
        Ok(Turn { pace: self.clone(), permit, signal: None, at: now })
    }

    /// Makes a change that may let the line move.
    pub fn change(&self, change: impl FnOnce(&mut Pace)) {
        let mut pace = self.lock();
        change(&mut pace);
        if pace.has_line() {
            self.line_moved.send_replace(());
        }
    }
}

impl Turn {
    pub fn finish(mut self, signal: Option<Signal>, now: Timestamp) {
        (self.signal, self.at) = (signal, now);
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.pace.change(|pace| pace.finish(&self.permit, self.signal, self.at));
    }
}
