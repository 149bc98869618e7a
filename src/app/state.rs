//! What every operation shares: the database, the clock and the way to providers.

use std::{ops::Deref, path::PathBuf, sync::Arc};

use anyhow::Context;
use switchproof_domain::{id::NodeId, timestamp::Timestamp};
use tokio::sync::Notify;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    provider::{Providers, Vault},
    store::Db,
    system::{Clock, new_id},
};

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub data_dir: PathBuf,
    /// PostgreSQL's URL. Without one, the data lives in SQLite in the data directory.
    pub database_url: Option<String>,
    /// Where people reach this installation, for links and cookies. No trailing slash.
    pub public_url: String,
    /// The loopback and private hosts that the operator lets connections point at.
    pub private_hosts: Vec<String>,
    /// Serves live traffic and nothing else.
    pub gateway_only: bool,
    /// Every page says that the provider is simulated.
    pub demo: bool,
}

#[derive(Clone)]
pub struct App(Arc<Shared>);

pub struct Shared {
    pub settings: Settings,
    pub db: Db,
    pub clock: Clock,
    pub vault: Vault,
    pub providers: Providers,
    pub node: NodeId,
    /// Tells this node's runner that there is work. Other nodes find it by polling.
    pub run_queued: Notify,
    /// Asks background work to wind down.
    pub stopping: CancellationToken,
    /// Work that a graceful shutdown waits for.
    pub tasks: TaskTracker,
}

impl App {
    pub async fn open(settings: Settings) -> anyhow::Result<Self> {
        let dir = &settings.data_dir;
        let mut private_dir = std::fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut private_dir, 0o700);
        private_dir.recursive(true).create(dir).with_context(|| format!("cannot create {}", dir.display()))?;
        let db = match &settings.database_url {
            Some(url) => Db::postgres(url).await,
            None => Db::sqlite(&dir.join("switchproof.db")).await,
        };
        let db = db.context("cannot open the database")?;
        db.migrate().await.context("cannot bring the database up to date")?;
        let vault = Vault::open(dir)?;
        Ok(Self(Arc::new(Shared {
            providers: Providers::new(vault.clone(), &settings.private_hosts)?,
            settings,
            db,
            clock: Clock::default(),
            vault,
            node: new_id(),
            run_queued: Notify::new(),
            stopping: CancellationToken::new(),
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
        self.db.close().await;
    }
}

impl Deref for App {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}
