//! Everything that live traffic needs, held in memory so that no request waits for the database.

use std::{
    collections::HashMap,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use arc_swap::ArcSwap;
use itertools::Itertools;
use switchproof_domain::{
    digest::Digest,
    id::{ConnectionId, EnvironmentId, ReleaseId},
    providers::{
        call::CallError,
        catalog::Catalog,
        chat::ChatRequest,
        connection::{Connection, ModelBound, Purpose},
    },
    refusal::{Code, Refusal},
    releases::configuration::{Configuration, Resolved},
    team::{access::ContentGrant, keys::require_unexpired},
    timestamp::Timestamp,
};
use tokio::time::sleep;

use crate::{
    app::{App, Result, releases::rollouts::live::LiveRollout},
    provider::Endpoint,
    store::{
        Tx,
        providers::connections,
        releases::heads,
        team::scopes,
        traffic::{capture_limits, serving},
    },
};

pub const REFRESH_EVERY: Duration = Duration::from_millis(200);

pub struct Serving {
    snapshot: ArcSwap<Snapshot>,
    refreshed_at: ArcSwap<Instant>,
    /// Refreshes take turns, so that a slow one cannot put an older snapshot back.
    refreshing: tokio::sync::Mutex<()>,
}

impl Default for Serving {
    fn default() -> Self {
        Self {
            snapshot: ArcSwap::default(),
            refreshed_at: ArcSwap::from_pointee(Instant::now()),
            refreshing: Default::default(),
        }
    }
}

impl Serving {
    /// Returns when the snapshot was last known to agree with the database.
    pub fn refreshed_at(&self) -> Instant {
        **self.refreshed_at.load()
    }
}

#[derive(Default)]
struct Snapshot {
    version: i64,
    by_key: HashMap<Digest, LiveKey>,
}

struct LiveKey {
    environment: Arc<LiveEnvironment>,
    /// Each request checks this, so a key expires on time even while the database is away.
    expires_at: Option<Timestamp>,
    /// Noting a use takes a lock, so only the first request after [`note_uses_afresh`] does.
    is_noted: AtomicBool,
}

/// One environment as it was when a request arrived. The request keeps it to the end, whatever is deployed meanwhile.
pub struct LiveEnvironment {
    pub environment: EnvironmentId,
    /// This share of requests is captured. It is zero where capture is off.
    pub capture_percent: i64,
    pub catalog: Catalog,
    /// Each is made on first use, so that only the secrets in use are unsealed.
    endpoints: HashMap<ConnectionId, OnceLock<Result<Endpoint, CallError>>>,
    pub release: Option<LiveRelease>,
    pub rollout: Option<Arc<LiveRollout>>,
}

pub struct LiveRelease {
    pub id: ReleaseId,
    /// Every answer carries the id in a header, so it is written out once.
    pub id_text: String,
    pub effective_digest: Digest,
    pub configuration: Configuration,
}

/// One model that a request can be sent to.
pub struct Target<'a> {
    pub release: &'a LiveRelease,
    pub route: &'a str,
    pub connection_id: ConnectionId,
    pub model: &'a str,
    /// A comparison of this release would make the same call.
    pub is_as_compared: bool,
}

impl<'a> Target<'a> {
    pub fn resolve(&self, request: ChatRequest) -> Result<Resolved<'a>, Refusal> {
        let mut resolved = self.release.configuration.resolve(self.route, request)?;
        if self.model != resolved.route.model {
            resolved.request.set("model", self.model);
        }
        Ok(resolved)
    }
}

impl LiveRelease {
    pub fn new(id: ReleaseId, configuration: Configuration, catalog: &Catalog) -> Self {
        Self { id, id_text: id.to_string(), effective_digest: catalog.effective_digest(&configuration), configuration }
    }

    /// Lists where a chat for this name goes, in the order to try. There is at least one.
    pub fn targets(&self, requested: &str) -> Result<Vec<Target<'_>>, Refusal> {
        let (name, route) = self.configuration.require_route(requested)?;
        let target = |(position, (connection_id, model))| Target {
            release: self,
            route: name,
            connection_id,
            model,
            is_as_compared: position == 0,
        };
        Ok(route.models().enumerate().map(target).collect())
    }
}

impl LiveEnvironment {
    pub fn targets(&self, requested: &str) -> Result<Vec<Target<'_>>, Refusal> {
        self.release()?.targets(requested)
    }

    /// Returns the head's release, or the other one of a rollout.
    pub fn release_with(&self, id: ReleaseId) -> Option<&LiveRelease> {
        let in_rollout = self.rollout.iter().flat_map(|rollout| [&rollout.previous, &rollout.new]);
        self.release.iter().chain(in_rollout).find(|release| release.id == id)
    }

    /// Returns the target's connection, if live traffic may use it.
    pub fn granted(&self, target: &Target) -> Result<&Connection, Refusal> {
        let connection = self.catalog.get(target.connection_id)?;
        connection.require_grant(Purpose::Application)?;
        Ok(connection)
    }

    /// The connection must come from this catalog.
    pub fn endpoint(&self, app: &App, connection: &Connection) -> Result<Endpoint, CallError> {
        self.endpoints[&connection.id].get_or_init(|| app.providers.endpoint(connection)).clone()
    }

    pub fn bound(&self, connection: ConnectionId, model: &str) -> Option<&ModelBound> {
        self.catalog.connections.get(&connection)?.bounds.get(model)
    }

    pub fn release(&self) -> Result<&LiveRelease, Refusal> {
        let detail = "This environment has no release yet. Deploy one in the portal.";
        self.release.as_ref().ok_or_else(|| Refusal::new(Code::RouteNotFound, detail))
    }
}

/// Finds the environment that a runtime key belongs to.
pub async fn authenticate(app: &App, secret: Option<&str>) -> Result<Arc<LiveEnvironment>, Refusal> {
    let refusal = || {
        let detail = "Send a runtime key that has not been revoked, as `Authorization: Bearer KEY` or `x-api-key`.";
        Refusal::new(Code::Unauthenticated, detail)
    };
    let digest = Digest::of(secret.ok_or_else(refusal)?);
    let find = || {
        let snapshot = app.serving.snapshot.load();
        let key = snapshot.by_key.get(&digest)?;
        if let Err(expired) = require_unexpired(key.expires_at, || app.now()) {
            return Some(Err(expired));
        }
        if !key.is_noted.load(Relaxed) {
            key.is_noted.store(true, Relaxed);
            app.key_uses.insert(digest, app.now());
        }
        Some(Ok(key.environment.clone()))
    };
    if let Some(found) = find() {
        return found;
    }
    // A key made a moment ago arrives with the next refresh.
    sleep(2 * REFRESH_EVERY).await;
    find().ok_or_else(refusal)?
}

/// Lets each runtime key's next request note its use again.
pub fn note_uses_afresh(app: &App) {
    for key in app.serving.snapshot.load().by_key.values() {
        key.is_noted.store(false, Relaxed);
    }
}

/// Catches up with the database. Returns whether anything had changed.
pub async fn refresh(app: &App) -> Result<bool> {
    let _turn = app.serving.refreshing.lock().await;
    let started = Instant::now();
    let changed = load_if_changed(app).await?;
    app.serving.refreshed_at.store(Arc::new(started));
    Ok(changed)
}

async fn load_if_changed(app: &App) -> Result<bool> {
    let mut tx = app.live_db.read().await?;
    let version = serving::version(&mut tx).await?;
    if version == app.serving.snapshot.load().version {
        return Ok(false);
    }
    let mut keys = serving::runtime_keys(&mut tx).await?.into_iter().into_group_map_by(|key| key.0);
    let mut by_key = HashMap::new();
    for environment in scopes::environments(&mut tx).await? {
        if let Some(own_keys) = keys.remove(&environment.scope.environment) {
            let live = Arc::new(load(&mut tx, &environment).await?);
            let key = |expires_at| LiveKey { environment: live.clone(), expires_at, is_noted: AtomicBool::new(false) };
            by_key.extend(own_keys.into_iter().map(|(_, digest, expires_at)| (digest, key(expires_at))));
        }
    }
    app.serving.snapshot.store(Arc::new(Snapshot { version, by_key }));
    app.news.send_replace(());
    Ok(true)
}

async fn load(tx: &mut Tx, environment: &scopes::Environment) -> Result<LiveEnvironment> {
    let catalog = connections::catalog(tx, &environment.scope).await?;
    let head = heads::find(tx, environment.scope.environment).await?;
    let release = head
        .map(|head| LiveRelease::new(head.release_id, head.configuration.into_whole(ContentGrant::UNSEEN), &catalog));
    let rollout = LiveRollout::load(tx, environment.scope.environment, &catalog).await?.map(Arc::new);
    let capture_percent = match environment.capture_days {
        Some(_) => capture_limits::find(tx, environment.scope.environment).await?.sample_percent,
        None => 0,
    };
    Ok(LiveEnvironment {
        environment: environment.scope.environment,
        capture_percent,
        endpoints: catalog.connections.keys().map(|id| (*id, OnceLock::new())).collect(),
        catalog,
        release,
        rollout,
    })
}

/// Comes before the first request, so that no deploy counts as applied while this node serves an older one.
pub async fn join(app: &App) -> Result<()> {
    report(app).await?;
    refresh(app).await.map(drop)
}

/// Marks this node as running, with the version that it serves.
pub async fn report(app: &App) -> Result<()> {
    let mut tx = app.live_db.write().await?;
    let version = app.serving.snapshot.load().version;
    serving::report(&mut tx, app.node, version, app.now()).await?;
    Ok(tx.commit().await?)
}

/// Removes this node's mark, so that no deploy waits for a node that has gone.
pub async fn leave(app: &App) -> Result<()> {
    let mut tx = app.live_db.write().await?;
    serving::remove_node(&mut tx, app.node).await?;
    Ok(tx.commit().await?)
}
