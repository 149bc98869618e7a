//! Work that goes on in the background of a node. [`Workers::start`] starts all of it.

mod captures;
mod chore;
mod metering;
mod retention;
mod rollouts;
pub mod runs;
mod serving;
mod summaries;
mod webhooks;

use std::time::Duration;

use anyhow::Context;
use tokio::{task::JoinSet, time::timeout};

use self::chore::Chore;
use crate::{
    app::{App, team::keys, traffic},
    store::within,
};

/// A stopping node waits this long for a database that is not taking its traffic records.
const LAST_FLUSH: Duration = Duration::from_secs(15);
/// It waits this long for each write that it can do without.
const OPTIONAL_WRITE: Duration = Duration::from_secs(3);

pub struct Workers {
    app: App,
    /// These outlast `app.stopping`, since requests that are still finishing leave records too.
    traffic_loops: JoinSet<()>,
}

impl Workers {
    /// Returns once the node knows its keys and releases, and so can take its first request.
    pub async fn start(app: &App) -> anyhow::Result<Self> {
        traffic::serving::join(app).await?;
        if !app.settings.gateway_only {
            runs::spawn(app);
            summaries::spawn(app);
        }
        let mut traffic_loops = JoinSet::new();
        traffic_loops.spawn(serving::keep_current(app.clone()));
        traffic_loops.spawn(metering::keep_flushing(app.clone()));
        traffic_loops.spawn(captures::keep_storing(app.clone()));
        traffic_loops.spawn(rollouts::keep_watching(app.clone()));
        traffic_loops.spawn(retention::keep_sweeping(app.clone()));
        if !app.settings.gateway_only {
            traffic_loops.spawn(webhooks::keep_sending(app.clone()));
        }
        Ok(Self { app: app.clone(), traffic_loops })
    }

    /// Stores the last traffic records and captures, and signs the node off.
    pub async fn finish(mut self) -> anyhow::Result<()> {
        let app = &self.app;
        let flushed = timeout(LAST_FLUSH, metering::flush_until_stored(app)).await;
        flushed.context("the database stayed away, so this node's last traffic records are lost")?;
        timeout(OPTIONAL_WRITE, traffic::capturing::flush(app)).await.ok();
        self.traffic_loops.shutdown().await;
        Chore::new("store when keys were last used").note(within(OPTIONAL_WRITE, keys::store_uses(app)).await);
        Chore::new("sign this node off").note(within(OPTIONAL_WRITE, traffic::serving::leave(app)).await);
        Ok(())
    }
}
