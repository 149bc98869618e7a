//! What every operation shares: the database, the clock and the way to providers.

use std::{
    ops::Deref,
    path::PathBuf,
    sync::{Arc, atomic::AtomicI64},
};

use dashmap::DashMap;
use ipnet::IpNet;
use quick_cache::sync::Cache;
use switchproof_domain::{
    cases::dataset::Examples,
    digest::Digest,
    grading::proposal::SampleShape,
    id::{DatasetId, EnvironmentId, GatewayId, NodeId},
    timestamp::Timestamp,
};
use tokio::sync::{Notify, watch};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    NodeLimits,
    cases::Facets,
    grading::proposals::CaseSet,
    health::KnownScrapers,
    installation::{Location, keep_from_demo},
    releases::rollouts::inbox::Inbox,
    results::evidence::EndedRuns,
    traffic::{capturing::CaptureQueue, metering::Meter, serving::Serving},
};
use crate::{
    memory::MemoryBudget,
    provider::{Providers, Vault, identity::IdentityProvider},
    store::Db,
    system::{Clock, new_id},
};

const CACHED_FACETS: usize = 32;
/// The largest takes about 5 MB.
const CACHED_DATASETS: usize = 4;
const CACHED_SAMPLE_SHAPES: usize = 256;

type DatasetVersionKey = (DatasetId, i64, Digest);

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub data_dir: PathBuf,
    /// Without a PostgreSQL URL, the data lives in SQLite in the data directory.
    pub database_url: Option<String>,
    /// People reach this installation here, so links and cookies use it. It has no trailing slash.
    pub public_url: String,
    /// The operator lets connections point at these loopback and private hosts.
    pub private_hosts: Vec<String>,
    /// These proxies' `X-Forwarded-For` is believed. With none, those on loopback and private addresses are.
    pub trusted_proxies: Vec<IpNet>,
    pub identity_provider: Option<IdentityProvider>,
    /// Passwords open nothing, and a session lasts only as long as the provider has vouched for it.
    pub single_sign_on_only: bool,
    /// Serves live traffic and nothing else.
    pub gateway_only: bool,
    /// Every page says that the provider is simulated.
    pub demo: bool,
    pub limits: NodeLimits,
}

#[derive(Clone)]
pub struct App(Arc<Shared>);

pub struct Shared {
    pub settings: Settings,
    pub db: Db,
    /// Live traffic's refreshes and records go through this, so that they never queue behind pages and exports.
    pub(super) live_db: Db,
    pub clock: Clock,
    pub vault: Vault,
    pub providers: Providers,
    pub node: NodeId,
    pub serving: Serving,
    pub meter: Meter,
    pub captures: CaptureQueue,
    pub rollouts: Inbox,
    /// Live traffic has a budget of its own, so that nothing else can make the gateway refuse.
    pub live_memory: MemoryBudget,
    pub portal_memory: MemoryBudget,
    pub(super) scrapers: KnownScrapers,
    /// This holds when the node last saw each key, by its digest, until that is stored.
    pub(super) key_uses: DashMap<Digest, Timestamp>,
    pub(crate) ended_runs: EndedRuns,
    /// These are kept by the revision of a gateway's cases, since counting reads every one of them.
    pub(super) facets: Cache<(GatewayId, i64), Facets>,
    /// Only an erasure changes a dataset version, so those in use are kept, under the count of erasures.
    pub(super) examples: Cache<(DatasetVersionKey, i64), Arc<Examples>>,
    pub(super) sample_shapes: Cache<(EnvironmentId, CaseSet), Arc<SampleShape>>,
    pub(crate) erasures_seen: AtomicI64,
    /// Tells this node's runner that there is work. Other nodes find it by polling.
    pub run_queued: Notify,
    /// Tells this node that a shortlist may be ready for its next run.
    pub shortlist_due: Notify,
    /// Wakes this node's resting workers: what it serves has changed, or a webhook is being queued.
    pub news: watch::Sender<()>,
    /// Asks background work to wind down.
    pub stopping: CancellationToken,
    /// Says that the time allowed for winding down is over.
    pub cut_short: CancellationToken,
    /// A graceful shutdown waits for these.
    pub tasks: TaskTracker,
}

impl App {
    pub async fn open(settings: Settings) -> anyhow::Result<Self> {
        Self::open_with(settings, None).await
    }

    /// Suits a command that is given its keys each time, so that a cached or uploaded data directory gives none away.
    pub async fn open_forgetting_secrets(settings: Settings) -> anyhow::Result<Self> {
        Self::open_with(settings, Some(Vault::ephemeral())).await
    }

    async fn open_with(settings: Settings, vault: Option<Vault>) -> anyhow::Result<Self> {
        let location = Location { data_dir: &settings.data_dir, database_url: settings.database_url.as_deref() };
        let (db, stored_vault) = location.open().await?;
        let vault = vault.unwrap_or(stored_vault);
        if !settings.demo {
            keep_from_demo(&db).await?;
        }
        Ok(Self(Arc::new(Shared {
            providers: Providers::new(vault.clone(), &settings.private_hosts),
            meter: Meter::new(settings.limits.record_bytes),
            captures: CaptureQueue::new(settings.limits.capture_bytes),
            rollouts: Inbox::default(),
            live_memory: MemoryBudget::new(settings.limits.live_bytes),
            portal_memory: MemoryBudget::new(settings.limits.portal_bytes),
            scrapers: KnownScrapers::default(),
            settings,
            live_db: db.with_reserved_connections(),
            db,
            clock: Clock::default(),
            vault,
            node: new_id(),
            serving: Serving::default(),
            key_uses: DashMap::new(),
            ended_runs: EndedRuns::default(),
            facets: Cache::new(CACHED_FACETS),
            examples: Cache::new(CACHED_DATASETS),
            sample_shapes: Cache::new(CACHED_SAMPLE_SHAPES),
            erasures_seen: AtomicI64::new(0),
            run_queued: Notify::new(),
            shortlist_due: Notify::new(),
            news: watch::Sender::new(()),
            stopping: CancellationToken::new(),
            cut_short: CancellationToken::new(),
            tasks: TaskTracker::new(),
        })))
    }

    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    /// Lets work in flight finish, then closes the database.
    pub async fn close(&self) {
        self.stopping.cancel();
        self.tasks.close();
        self.tasks.wait().await;
        self.close_database().await;
    }

    pub async fn close_database(&self) {
        Db::close_together(&[&self.db, &self.live_db]).await;
    }
}

impl Deref for App {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}
