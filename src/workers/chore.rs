//! How background work is repeated, and how its failures are told.

use std::{
    fmt::Display,
    time::{Duration, Instant},
};

use tokio::time::{sleep, timeout};

use crate::app::App;

const WARN_EVERY: Duration = Duration::from_secs(30);
/// Work that nobody announced, such as what a dead node left, is found after this long.
const LONGEST_REST: Duration = Duration::from_secs(30);
/// News may be announced before its commit, so a woken chore keeps looking for this long.
const ALERT_FOR: Duration = Duration::from_secs(5);

/// A piece of work that is tried again and again. An outage is logged when it begins, now and then, and when it ends.
pub(super) struct Chore {
    /// It follows "cannot".
    task: &'static str,
    warned_at: Option<Instant>,
}

impl Chore {
    pub fn new(task: &'static str) -> Self {
        Self { task, warned_at: None }
    }

    /// Logs how one try went, and returns its value if it went well.
    pub fn note<T>(&mut self, outcome: Result<T, impl Display>) -> Option<T> {
        match &outcome {
            Ok(_) if self.warned_at.is_some() => {
                tracing::info!("can {} again", self.task);
                self.warned_at = None;
            }
            Err(error) if self.warned_at.is_none_or(|time| time.elapsed() >= WARN_EVERY) => {
                tracing::warn!(%error, "cannot {}", self.task);
                self.warned_at = Some(Instant::now());
            }
            _ => {}
        }
        outcome.ok()
    }

    /// Never returns. It works first, and then pauses.
    pub async fn every<Work: Future<Output = crate::app::Result<()>>>(
        mut self,
        pause: Duration,
        work: impl Fn() -> Work,
    ) {
        loop {
            self.note(work().await);
            sleep(pause).await;
        }
    }

    /// Never returns. It repeats while the work says that more will soon be due, and otherwise rests until there is news.
    pub async fn while_needed<Work: Future<Output = crate::app::Result<bool>>>(
        mut self,
        app: &App,
        pause: Duration,
        work: impl Fn() -> Work,
    ) {
        let mut news = app.news.subscribe();
        let mut alert_until = Instant::now();
        loop {
            let is_needed = self.note(work().await).unwrap_or(true);
            sleep(pause).await;
            let rest = if is_needed || Instant::now() < alert_until { Duration::ZERO } else { LONGEST_REST };
            if timeout(rest, news.changed()).await.is_ok() {
                alert_until = Instant::now() + ALERT_FOR;
            }
        }
    }
}
