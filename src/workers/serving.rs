//! Keeps this node's keys and releases current, and tells the other nodes what it serves.

use std::time::Duration;

use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

use crate::app::{
    App,
    traffic::serving::{self, REFRESH_EVERY},
};

/// This is well inside the ten seconds for which a deploy counts a silent node as running.
const HEARTBEAT: Duration = Duration::from_secs(2);

/// Never returns. The two loops run apart, because a heartbeat can wait behind a long write and a refresh must not.
pub async fn keep_current(app: App) {
    let changed = Notify::new();
    tokio::join!(keep_refreshing(&app, &changed), keep_reporting(&app, &changed));
}

/// While the database is away, the node goes on serving what it last read.
async fn keep_refreshing(app: &App, changed: &Notify) {
    let mut was_failing = false;
    loop {
        sleep(REFRESH_EVERY).await;
        let refreshed = serving::refresh(app).await;
        match &refreshed {
            Ok(true) => changed.notify_one(),
            Err(error) if !was_failing => {
                tracing::warn!(%error, "cannot check for deploys; serving what was last read")
            }
            _ => {}
        }
        was_failing = refreshed.is_err();
    }
}

async fn keep_reporting(app: &App, changed: &Notify) {
    loop {
        let next_beat = timeout(HEARTBEAT, changed.notified());
        let (reported, _) = tokio::join!(serving::report(app), next_beat);
        if let Err(error) = reported {
            tracing::warn!(%error, "cannot report what this node serves");
        }
    }
}
