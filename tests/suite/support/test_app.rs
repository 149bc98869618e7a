//! A node on a loopback port with a database of its own: SQLite, or PostgreSQL at `SWITCHPROOF_TEST_POSTGRES`.

use std::{path::Path, sync::Arc, time::Duration};

use argon2::{Argon2, Params, PasswordHasher};
use sqlx::{AssertSqlSafe, Connection, PgConnection, SqliteConnection};
use switchproof::{
    app::{
        Access, App, Scope, Settings, access,
        team::{keys, setup},
    },
    server, store,
};
use switchproof_domain::{
    digest::Digest,
    money::NanoUsd,
    team::{
        access::{Credential, KeyKind, Permissions, Role},
        permission::Permission,
    },
    timestamp::Timestamp,
};
use tempfile::TempDir;
use tokio::{net::TcpListener, task::JoinHandle};

use super::Caller;

/// Every test person's password.
pub const PASSWORD: &str = "a password for tests";
const MONTHLY_BUDGET: NanoUsd = NanoUsd(100_000_000_000);

/// One organization on a running node.
pub struct TestApp {
    pub app: App,
    pub url: String,
    pub scope: Scope,
    /// An owner with the content grant, for calling `app` functions.
    pub owner: Access,
    node: Arc<Node>,
}

impl TestApp {
    pub async fn start() -> Self {
        Self::with(|_| ()).await
    }

    pub async fn with(adjust: impl FnOnce(&mut Settings)) -> Self {
        Self::new_organization(Node::start(Storage::create().await, adjust).await).await
    }

    /// A node that nobody has set up yet. Keep it alive for as long as the test needs it.
    pub async fn empty() -> Arc<Node> {
        Node::start(Storage::create().await, |_| ()).await
    }

    /// Another organization on the same node.
    pub async fn other_organization(&self) -> Self {
        Self::new_organization(self.node.clone()).await
    }

    /// The same organization and data on a further node. After [`Self::stop`], this is a restart.
    pub async fn other_node(&self, adjust: impl FnOnce(&mut Settings)) -> Self {
        let node = Node::start(self.node.storage.clone(), adjust).await;
        Self { app: node.app.clone(), url: node.url.clone(), scope: self.scope, owner: self.owner.clone(), node }
    }

    /// Shuts the node down gracefully.
    pub async fn stop(&self) {
        self.app.stopping.cancel();
        eventually(async || self.node.server.is_finished().then_some(())).await;
    }

    async fn new_organization(node: Arc<Node>) -> Self {
        let app = node.app.clone();
        let mut tx = app.db.write().await.unwrap();
        let scope = setup::create_organization(&app, &mut tx, "Example", MONTHLY_BUDGET).await.unwrap();
        tx.commit().await.unwrap();
        let (owner, _) = add_person(&app, &scope, Role::Owner, true).await;
        Self { app, url: node.url.clone(), scope, owner, node }
    }

    /// Runs SQL behind the node's back.
    pub async fn sql(&self, sql: &'static str) -> sqlx::Result<()> {
        let Settings { database_url, data_dir, .. } = &self.app.settings;
        let file = data_dir.join("switchproof.db");
        match database_url {
            Some(url) => sqlx::raw_sql(sql).execute(&mut PgConnection::connect(url).await?).await.map(drop),
            None => {
                let mut connection = SqliteConnection::connect(file.to_str().unwrap()).await?;
                sqlx::raw_sql(sql).execute(&mut connection).await.map(drop)
            }
        }
    }

    pub async fn epoch(&self) -> i64 {
        store::team::scopes::epoch(&mut self.app.db.read().await.unwrap(), self.scope.workspace).await.unwrap()
    }

    /// A new member, for calling `app` functions, and their email address.
    pub async fn member(&self, role: Role, content_grant: bool) -> (Access, String) {
        add_person(&self.app, &self.scope, role, content_grant).await
    }

    pub fn anonymous(&self) -> Caller {
        Caller::new(&self.url, self.scope)
    }

    /// A new member, signed in.
    pub async fn person(&self, role: Role, content_grant: bool) -> Caller {
        let (access, email) = self.member(role, content_grant).await;
        let mut caller = self.anonymous();
        caller.submit("/sign-in", &[("email", &email), ("password", PASSWORD)]).await.redirect();
        caller.access = Some(access);
        caller
    }

    /// A management key that the owner made.
    pub async fn key(&self, permissions: &[Permission]) -> Caller {
        let mut caller = self.new_key(KeyKind::Management, permissions).await;
        let credential = Credential::Key(Digest::of(caller.secret()));
        caller.access = Some(access::enter(&self.app, credential, self.scope.environment).await.unwrap());
        caller
    }

    /// A management key with every permission but these.
    pub async fn key_without(&self, lacking: &[Permission]) -> Caller {
        let held: Vec<_> = Permission::ALL.iter().copied().filter(|held| !lacking.contains(held)).collect();
        self.key(&held).await
    }

    pub async fn full_key(&self) -> Caller {
        self.key(Permission::ALL).await
    }

    pub async fn runtime_key(&self) -> Caller {
        self.new_key(KeyKind::Runtime, &[]).await
    }

    async fn new_key(&self, kind: KeyKind, permissions: &[Permission]) -> Caller {
        let permissions = Permissions(permissions.iter().copied().collect());
        let key = keys::create(&self.app, &self.owner, kind, "Test key", permissions).await.unwrap();
        self.anonymous().with_secret(key.secret)
    }
}

async fn add_person(app: &App, scope: &Scope, role: Role, content_grant: bool) -> (Access, String) {
    // A hash names its own cost, so the cheapest one is also checked in no time.
    let cheap = Argon2::from(Params::new(Params::MIN_M_COST, 1, 1, None).unwrap());
    let password_hash = Some(cheap.hash_password(PASSWORD.as_bytes()).unwrap().to_string());
    let email = format!("{role}-{:x}@example.com", rand::random::<u64>());
    let person =
        setup::NewPerson { name: format!("Test {role}"), email: email.clone(), password_hash, role, content_grant };
    let mut tx = app.db.write().await.unwrap();
    let user = setup::add_person(app, &mut tx, scope, person).await.unwrap();
    tx.commit().await.unwrap();
    (access::enter(app, Credential::Person(user), scope.environment).await.unwrap(), email)
}

/// Polls until background work has made something true.
pub async fn eventually<T>(mut check: impl AsyncFnMut() -> Option<T>) -> T {
    let polling = async {
        loop {
            match check().await {
                Some(value) => return value,
                None => tokio::time::sleep(Duration::from_millis(10)).await,
            }
        }
    };
    tokio::time::timeout(Duration::from_secs(90), polling).await.expect("the awaited state never came")
}

pub struct Node {
    pub app: App,
    pub url: String,
    server: JoinHandle<anyhow::Result<()>>,
    storage: Arc<Storage>,
}

impl Node {
    async fn start(storage: Arc<Storage>, adjust: impl FnOnce(&mut Settings)) -> Arc<Self> {
        Self::launch(storage, adjust, None).await
    }

    /// Sets the node's clock before any of its background work reads it.
    pub async fn start_at(storage: Arc<Storage>, now: Timestamp) -> Arc<Self> {
        Self::launch(storage, |_| (), Some(now)).await
    }

    async fn launch(storage: Arc<Storage>, adjust: impl FnOnce(&mut Settings), now: Option<Timestamp>) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let mut settings = Settings {
            data_dir: storage.data_dir().to_owned(),
            database_url: storage.database_url(),
            public_url: url.clone(),
            private_hosts: vec!["127.0.0.1".into()],
            ..Settings::default()
        };
        adjust(&mut settings);
        let app = App::open(settings).await.unwrap();
        if let Some(now) = now {
            app.clock.shift(now - app.now());
        }
        Arc::new(Self { server: tokio::spawn(server::run(app.clone(), listener)), app, url, storage })
    }
}

pub struct Storage {
    dir: TempDir,
    postgres: Option<ThrowawayDatabase>,
}

impl Storage {
    pub async fn create() -> Arc<Self> {
        Arc::new(Self { dir: TempDir::new().unwrap(), postgres: ThrowawayDatabase::if_configured().await })
    }

    pub fn data_dir(&self) -> &Path {
        self.dir.path()
    }

    pub fn database_url(&self) -> Option<String> {
        self.postgres.as_ref().map(ThrowawayDatabase::url)
    }
}

pub struct ThrowawayDatabase {
    server: String,
    name: String,
}

impl ThrowawayDatabase {
    pub async fn if_configured() -> Option<Self> {
        let server = std::env::var("SWITCHPROOF_TEST_POSTGRES").ok().filter(|server| !server.is_empty())?;
        let database = Self { server, name: format!("switchproof_test_{:x}", rand::random::<u64>()) };
        database.administer(format!("CREATE DATABASE {}", database.name)).await;
        Some(database)
    }

    pub fn url(&self) -> String {
        let mut url = url::Url::parse(&self.server).unwrap();
        url.set_path(&self.name);
        url.into()
    }

    async fn administer(&self, sql: String) {
        let mut connection = PgConnection::connect(&self.server).await.unwrap();
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection).await.unwrap();
    }
}

impl Drop for ThrowawayDatabase {
    /// On a thread of its own, since a test's runtime cannot be blocked on from inside.
    fn drop(&mut self) {
        let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let sql = format!("DROP DATABASE {} WITH (FORCE)", self.name);
        std::thread::scope(|threads| drop(threads.spawn(|| runtime().block_on(self.administer(sql))).join()));
    }
}
