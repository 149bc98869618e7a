//! The one pass, after a node starts, that completes the summaries of old runs.

use crate::app::{App, runs::summaries};

pub fn spawn(app: &App) {
    let app_in_task = app.clone();
    app.tasks.spawn(async move {
        if let Err(error) = summaries::complete(&app_in_task).await {
            tracing::warn!(%error, "cannot complete the summaries of old runs; the next start tries again");
        }
    });
}
