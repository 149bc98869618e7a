//! Sends webhooks, and looks for budgets and prices to warn of.

use std::time::Duration;

use super::chore::Chore;
use crate::app::{
    App,
    team::webhooks::{events, sending},
};

const SEND_EVERY: Duration = Duration::from_millis(500);
const WARN_EVERY: Duration = Duration::from_secs(60);

/// Never returns.
pub async fn keep_sending(app: App) {
    let app = &app;
    tokio::join!(
        Chore::new("send webhooks").while_needed(app, SEND_EVERY, || sending::send_due(app)),
        Chore::new("look for budgets and prices to warn of").every(WARN_EVERY, || events::warn(app)),
    );
}
