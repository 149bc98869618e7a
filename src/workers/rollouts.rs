//! Moves rollouts along: it feeds their guards, takes the steps that are due, and runs their live quality.

use std::time::Duration;

use tokio::time::sleep;

use crate::{
    app::{
        App, Result,
        releases::rollouts::{observing, quality, steps},
    },
    store::within,
};

const FEED_EVERY: Duration = Duration::from_millis(100);
const LOOK_EVERY: Duration = Duration::from_millis(500);
const AFTER_A_FAULT: Duration = Duration::from_secs(2);
/// Work that takes this long is on a silent connection, and is begun anew.
const PATIENCE: Duration = Duration::from_secs(30);

/// Never returns. The loops run apart, so that planning a run never delays a guard.
pub async fn keep_watching(app: App) {
    tokio::join!(
        repeat(FEED_EVERY, "feed a rollout's guards", || observing::flush(&app)),
        repeat(LOOK_EVERY, "take a rollout's step", || steps::take_all_due(&app)),
        repeat(LOOK_EVERY, "tend a rollout's live quality", || tend(&app)),
    );
}

async fn tend(app: &App) -> Result<()> {
    if app.settings.gateway_only {
        return Ok(());
    }
    quality::tend_all(app).await?;
    observing::sweep(app).await
}

async fn repeat<Work: Future<Output = Result<()>>>(every: Duration, task: &str, work: impl Fn() -> Work) {
    loop {
        sleep(every).await;
        if let Err(error) = within(PATIENCE, work()).await {
            tracing::warn!(%error, "cannot {task}");
            sleep(AFTER_A_FAULT).await;
        }
    }
}
