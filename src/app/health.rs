//! Whether this node should get traffic, and its counters. Both answer while the database does not.

use std::time::{Duration, Instant};

use dashmap::DashMap;
use switchproof_domain::{
    digest::Digest,
    id::EnvironmentId,
    team::{access::Credential, permission::Permission},
};

use super::{App, Error, Result, team::identity};
use crate::{metrics::NodeGauges, store};

/// A node that has not checked its keys and releases for this long may be honouring a revoked key.
const STALE_AFTER: Duration = Duration::from_secs(10);
/// This is well inside the ten seconds after which Prometheus gives a scrape up.
const KEY_CHECK_TIMEOUT: Duration = Duration::from_secs(5);
/// A key that was checked this shortly before the database went away may go on reading the counters.
const RECENTLY: Duration = Duration::from_secs(5 * 60);

pub fn why_not_ready(app: &App) -> Option<String> {
    let since_refresh = app.serving.refreshed_at().elapsed();
    if app.stopping.is_cancelled() {
        Some("This node is stopping.".to_owned())
    } else if since_refresh > STALE_AFTER {
        Some(format!("This node has not been able to refresh its keys and releases for {} s.", since_refresh.as_secs()))
    } else if !app.meter.has_room() {
        Some("This node has no room for more traffic records, because the database is not taking them.".to_owned())
    } else {
        None
    }
}

/// The keys that have read the counters, as the database last described them.
#[derive(Default)]
pub struct KnownScrapers(DashMap<Digest, Scraper>);

#[derive(Clone, Copy)]
struct Scraper {
    environment: EnvironmentId,
    sees_cost: bool,
    checked_at: Instant,
}

/// Returns this node's counters for a management key's environment, as Prometheus reads them.
pub async fn metrics(app: &App, credential: Credential) -> Result<String> {
    let Scraper { environment, sees_cost, .. } = admit(app, credential).await?;
    let gauges = NodeGauges {
        is_ready: why_not_ready(app).is_none(),
        since_refresh: app.serving.refreshed_at().elapsed(),
        backlog_bytes: app.meter.backlog_bytes(),
        in_flight_bytes: app.live_memory.claimed_bytes(),
    };
    Ok(app.meter.metrics.render(environment, sees_cost, gauges)?)
}

async fn admit(app: &App, credential: Credential) -> Result<Scraper> {
    let checked = store::within(KEY_CHECK_TIMEOUT, check(app, credential)).await;
    let Credential::Key(digest) = credential else { return checked };
    let KnownScrapers(known) = &app.scrapers;
    match checked {
        Ok(scraper) => {
            known.insert(digest, scraper);
            Ok(scraper)
        }
        Err(error @ Error::Store(_)) => {
            let last_known = known.get(&digest).map(|scraper| *scraper);
            last_known.filter(|scraper| scraper.checked_at + RECENTLY >= app.serving.refreshed_at()).ok_or(error)
        }
        Err(error) => {
            known.remove(&digest);
            Err(error)
        }
    }
}

async fn check(app: &App, credential: Credential) -> Result<Scraper> {
    let access = identity::enter_with_key(app, credential).await?;
    access.require(Permission::MetadataRead)?;
    Ok(Scraper { environment: access.env(), sees_cost: access.has(Permission::CostRead), checked_at: Instant::now() })
}
