//! Removes whatever is past its retention, and stores keys' last use.

use std::time::Duration;

use crate::app::{
    App,
    privacy::retention,
    team::{form_sends, keys},
    traffic::{captures, serving},
};

const SWEEP_EVERY: Duration = Duration::from_secs(60);

/// Never returns.
pub async fn keep_sweeping(app: App) {
    loop {
        if let Err(error) = captures::sweep(&app).await {
            tracing::warn!(%error, "cannot delete expired captures");
        }
        serving::note_uses_afresh(&app);
        if let Err(error) = keys::store_uses(&app).await {
            tracing::warn!(%error, "cannot store when keys were last used");
        }
        if let Err(error) = form_sends::sweep(&app).await {
            tracing::warn!(%error, "cannot delete the answers to old forms");
        }
        if let Err(error) = retention::sweep(&app).await {
            tracing::warn!(%error, "cannot remove expired run content and traffic records");
        }
        tokio::time::sleep(SWEEP_EVERY).await;
    }
}
