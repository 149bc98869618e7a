//! Removes whatever is past its retention, and stores keys' last use.

use std::time::Duration;

use super::chore::Chore;
use crate::app::{
    App,
    privacy::retention,
    releases::rollouts::observing,
    team::{form_sends, keys, oidc, webhooks::sending},
    traffic::{captures, serving},
};

const SWEEP_EVERY: Duration = Duration::from_secs(60);

/// Never returns. The sweeps take turns, so that they hold one connection between them.
pub async fn keep_sweeping(app: App) {
    loop {
        Chore::new("delete expired captures").note(captures::sweep(&app).await);
        serving::note_uses_afresh(&app);
        Chore::new("store when keys were last used").note(keys::store_uses(&app).await);
        Chore::new("delete the answers to old forms").note(form_sends::sweep(&app).await);
        Chore::new("delete old webhook deliveries").note(sending::forget_old(&app).await);
        Chore::new("forget the requests that are too old to score").note(observing::sweep(&app).await);
        Chore::new("remove expired run content and traffic records").note(retention::sweep(&app).await);
        Chore::new("ask the sign-on provider about the makers of keys").note(oidc::ask_about_key_makers(&app).await);
        tokio::time::sleep(SWEEP_EVERY).await;
    }
}
