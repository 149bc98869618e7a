//! Moves rollouts along: it feeds their guards, takes the steps that are due, and runs their live quality.

use std::time::Duration;

use super::chore::Chore;
use crate::{
    app::{
        App, Result,
        releases::rollouts::{
            observing,
            quality::{self, Tended},
            steps,
        },
    },
    store::within,
};

const FEED_EVERY: Duration = Duration::from_millis(100);
const LOOK_EVERY: Duration = Duration::from_millis(500);
/// Work that takes this long is on a silent connection, and is begun anew.
const PATIENCE: Duration = Duration::from_secs(30);

/// Never returns. The loops run apart, so that planning a run never delays a guard.
pub async fn keep_watching(app: App) {
    let app = &app;
    tokio::join!(
        Chore::new("feed a rollout's guards").every(FEED_EVERY, || within(PATIENCE, observing::flush(app))),
        Chore::new("take a rollout's step")
            .while_needed(app, LOOK_EVERY, || within(PATIENCE, steps::take_all_due(app))),
        Chore::new("tend a rollout's live quality").while_needed(app, LOOK_EVERY, || within(PATIENCE, tend(app))),
    );
}

async fn tend(app: &App) -> Result<bool> {
    Ok(!app.settings.gateway_only && quality::tend_all(app).await? != Tended::Nothing)
}
