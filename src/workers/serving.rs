//! Keeps this node's keys and releases current, and tells the other nodes what it serves.

use std::time::{Duration, Instant};

use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

use crate::{
    app::{
        App,
        traffic::serving::{self, REFRESH_EVERY},
    },
    store::within,
};

/// This is well inside the ten seconds for which a deploy counts a silent node as running.
const HEARTBEAT: Duration = Duration::from_secs(2);
/// These are small jobs, so one that takes this long is on a silent connection, and is begun anew.
const REFRESH_TIMEOUT: Duration = Duration::from_secs(5);
const REPORT_TIMEOUT: Duration = Duration::from_secs(8);
const WARN_EVERY: Duration = Duration::from_secs(30);

/// Never returns. The two loops run apart, because a heartbeat can wait behind a long write and a refresh must not.
pub async fn keep_current(app: App) {
    let changed = Notify::new();
    tokio::join!(keep_refreshing(&app, &changed), keep_reporting(&app, &changed));
}

/// While the database is away, the node goes on serving what it last read, and says so.
async fn keep_refreshing(app: &App, changed: &Notify) {
    let mut warned_at: Option<Instant> = None;
    loop {
        sleep(REFRESH_EVERY).await;
        match within(REFRESH_TIMEOUT, serving::refresh(app)).await {
            Ok(has_changed) => {
                if has_changed {
                    changed.notify_one();
                }
                if warned_at.take().is_some() {
                    tracing::info!("keys and releases are up to date again");
                }
            }
            Err(error) if warned_at.is_none_or(|time| time.elapsed() >= WARN_EVERY) => {
                let age_seconds = app.serving.refreshed_at().elapsed().as_secs();
                tracing::warn!(%error, age_seconds, "cannot refresh keys and releases; serving what was last read");
                warned_at = Some(Instant::now());
            }
            Err(_) => {}
        }
    }
}

async fn keep_reporting(app: &App, changed: &Notify) {
    loop {
        let next_beat = timeout(HEARTBEAT, changed.notified());
        let (reported, _) = tokio::join!(within(REPORT_TIMEOUT, serving::report(app)), next_beat);
        if let Err(error) = reported {
            tracing::warn!(%error, "cannot report what this node serves");
        }
    }
}
