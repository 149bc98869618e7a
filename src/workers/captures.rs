//! Stores captured requests.

use std::time::Duration;

use crate::app::{App, traffic::capturing};

const STORE_EVERY: Duration = Duration::from_millis(100);

/// Never returns. It runs apart from metering, so that no record waits for a capture.
pub async fn keep_storing(app: App) {
    loop {
        tokio::time::sleep(STORE_EVERY).await;
        capturing::flush(&app).await;
    }
}
