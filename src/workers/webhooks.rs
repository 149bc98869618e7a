//! Sends webhooks, and looks for budgets and prices to warn of.

use std::time::Duration;

use crate::app::{
    App,
    team::webhooks::{events, sending},
};

const SEND_EVERY: Duration = Duration::from_secs(1);
const WARN_EVERY: Duration = Duration::from_secs(60);

/// Never returns.
pub async fn keep_sending(app: App) {
    loop {
        tokio::time::sleep(SEND_EVERY).await;
        if let Err(error) = sending::send_due(&app).await {
            tracing::warn!(%error, "cannot send webhooks");
        }
    }
}

/// Never returns.
pub async fn keep_warning(app: App) {
    loop {
        tokio::time::sleep(WARN_EVERY).await;
        if let Err(error) = events::warn(&app).await {
            tracing::warn!(%error, "cannot look for budgets and prices to warn of");
        }
        if let Err(error) = sending::forget_old(&app).await {
            tracing::warn!(%error, "cannot delete old webhook deliveries");
        }
    }
}
