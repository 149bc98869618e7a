//! Keeps this node's keys and releases current, and tells the other nodes what it serves.

use std::time::Duration;

use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

use super::chore::Chore;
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

/// Never returns. The two loops run apart, because a heartbeat can wait behind a long write and a refresh must not.
pub async fn keep_current(app: App) {
    let changed = Notify::new();
    tokio::join!(keep_refreshing(&app, &changed), keep_reporting(&app, &changed));
}

/// While the database is away, the node goes on serving what it last read.
async fn keep_refreshing(app: &App, changed: &Notify) {
    let mut chore = Chore::new("refresh keys and releases");
    loop {
        sleep(REFRESH_EVERY).await;
        if chore.note(within(REFRESH_TIMEOUT, serving::refresh(app)).await) == Some(true) {
            changed.notify_one();
        }
    }
}

async fn keep_reporting(app: &App, changed: &Notify) {
    let mut chore = Chore::new("report what this node serves");
    loop {
        let next_beat = timeout(HEARTBEAT, changed.notified());
        let (reported, _) = tokio::join!(within(REPORT_TIMEOUT, serving::report(app)), next_beat);
        chore.note(reported);
    }
}
