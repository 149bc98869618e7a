//! A copy of the frozen installation, on a running node.

use std::{collections::HashMap, fs, path::Path, sync::Arc};

use serde::Deserialize;
use serde_json::Value;
use sqlx::{Connection, SqliteConnection};
use switchproof::app::{App, Scope};
use switchproof_domain::timestamp::Timestamp;

use super::{fixture, postgres, read_fixture};
use crate::support::{Caller, MockProvider, Node, Storage};

const DATABASE_FILE: &str = "switchproof.db";
const KEY_FILE: &str = "secret.key";

/// The contents of `installation.json`.
#[derive(Deserialize)]
pub struct Manifest {
    stopped_at: Timestamp,
    scope: Scope,
    pub password: String,
    keys: HashMap<String, String>,
    /// The path of each run, by its name.
    pub runs: HashMap<String, String>,
    /// The request that makes a release of the decision that nobody has adopted.
    pub open_decision: Value,
}

pub struct Installation {
    pub manifest: Manifest,
    node: Arc<Node>,
}

impl Installation {
    /// Its connections lead to a provider that is gone, so a test that sends calls uses [`Self::calling`].
    pub async fn open() -> Self {
        Self::start(copy_files().await).await
    }

    /// Points the connections at this provider and keeps their sealed secrets, which no operation can do.
    pub async fn calling(provider: &MockProvider) -> Self {
        let storage = copy_files().await;
        let mut sqlite = connect(storage.data_dir()).await;
        sqlx::query("UPDATE connections SET base_url = $1").bind(&provider.url).execute(&mut sqlite).await.unwrap();
        sqlite.close().await.unwrap();
        Self::start(storage).await
    }

    /// The clock resumes where the installation stopped, so that its prices and captures never expire.
    async fn start(storage: Arc<Storage>) -> Self {
        if let Some(url) = storage.database_url() {
            let mut sqlite = connect(storage.data_dir()).await;
            postgres::load_version_1(&mut sqlite, &url).await;
            sqlite.close().await.unwrap();
            fs::remove_file(storage.data_dir().join(DATABASE_FILE)).unwrap();
        }
        let manifest: Manifest = read_fixture("installation.json");
        let node = Node::start_at(storage, manifest.stopped_at).await;
        Self { manifest, node }
    }

    pub fn app(&self) -> &App {
        &self.node.app
    }

    pub fn anonymous(&self) -> Caller {
        Caller::new(&self.node.url, self.manifest.scope)
    }

    pub fn key(&self, name: &str) -> Caller {
        self.anonymous().with_secret(&self.manifest.keys[name])
    }

    pub async fn signed_in(&self, email: &str) -> Caller {
        let person = self.anonymous();
        person.submit("/sign-in", &[("email", email), ("password", &self.manifest.password)]).await.redirect();
        person
    }

    /// Returns the path of the named run, then `rest`.
    pub fn run_path(&self, name: &str, rest: &str) -> String {
        format!("{}{rest}", self.manifest.runs[name])
    }
}

async fn copy_files() -> Arc<Storage> {
    let storage = Storage::create().await;
    for name in [DATABASE_FILE, KEY_FILE] {
        fs::copy(fixture(name), storage.data_dir().join(name)).unwrap();
    }
    storage
}

async fn connect(data_dir: &Path) -> SqliteConnection {
    let file = data_dir.join(DATABASE_FILE);
    SqliteConnection::connect(file.to_str().unwrap()).await.unwrap()
}
