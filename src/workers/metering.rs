//! Commits the records that live requests leave behind.

use std::time::Duration;

use tokio::time::sleep;

use super::chore::Chore;
use crate::app::{App, traffic::metering};

/// A record is promised to be stored within 100 ms, and this leaves half of that for the commit itself.
const GATHER: Duration = Duration::from_millis(50);
const RETRY: Duration = Duration::from_millis(250);

/// Never returns. It is safe to drop at any point, because an open batch is kept for the next flush.
pub async fn keep_flushing(app: App) {
    loop {
        app.meter.wait_for_records().await;
        tokio::join!(flush_until_stored(&app), sleep(GATHER));
    }
}

/// Goes on until the database has taken every record submitted so far.
pub async fn flush_until_stored(app: &App) {
    let mut chore = Chore::new("store traffic records");
    while chore.note(metering::flush_records(app).await).is_none() {
        sleep(RETRY).await;
    }
}
