//! Everything that live traffic needs, held in memory so that no request waits for the database.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
    time::Duration,
};

use arc_swap::ArcSwap;
use itertools::Itertools;
use switchproof_domain::{
    digest::Digest,
    id::{ConnectionId, EnvironmentId, ReleaseId},
    providers::{
        call::CallError,
        catalog::Catalog,
        connection::{Connection, ModelBound},
    },
    refusal::{Code, Refusal},
    releases::configuration::Configuration,
};
use tokio::time::sleep;

use crate::{
    app::{App, Result},
    provider::Endpoint,
    store::{Tx, providers::connections, releases::heads, team::scopes, traffic::serving},
};

pub const REFRESH_EVERY: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Serving(ArcSwap<Snapshot>);

#[derive(Default)]
struct Snapshot {
    version: i64,
    by_key: HashMap<Digest, Arc<LiveEnvironment>>,
}

/// One environment as it was when a request arrived. The request keeps it to the end, whatever is deployed meanwhile.
pub struct LiveEnvironment {
    pub environment: EnvironmentId,
    pub captures: bool,
    pub catalog: Catalog,
    /// Each is made on first use, so that only the secrets in use are unsealed.
    endpoints: HashMap<ConnectionId, OnceLock<Result<Endpoint, CallError>>>,
    pub release: Option<LiveRelease>,
}

pub struct LiveRelease {
    pub id: ReleaseId,
    pub effective_digest: Digest,
    pub configuration: Configuration,
}

impl LiveEnvironment {
    /// The connection must come from this catalog.
    pub fn endpoint(&self, app: &App, connection: &Connection) -> Result<Endpoint, CallError> {
        self.endpoints[&connection.id].get_or_init(|| app.providers.endpoint(connection)).clone()
    }

    pub fn bound(&self, route: &str) -> Option<&ModelBound> {
        let route = self.release.as_ref()?.configuration.routes.get(route)?;
        self.catalog.connections.get(&route.connection_id)?.bounds.get(&route.model)
    }

    pub fn release(&self) -> Result<&LiveRelease, Refusal> {
        let detail = "This environment has no release yet. Deploy one in the portal.";
        self.release.as_ref().ok_or_else(|| Refusal::new(Code::RouteNotFound, detail))
    }
}

/// Finds the environment that a runtime key belongs to.
pub async fn authenticate(app: &App, secret: Option<&str>) -> Result<Arc<LiveEnvironment>, Refusal> {
    let refusal = || {
        let detail = "Send a runtime key that has not been revoked, as `Authorization: Bearer KEY`.";
        Refusal::new(Code::Unauthenticated, detail)
    };
    let digest = Digest::of(secret.ok_or_else(refusal)?);
    let find = || app.serving.0.load().by_key.get(&digest).cloned();
    if let Some(live) = find() {
        return Ok(live);
    }
    // A key made a moment ago arrives with the next refresh.
    sleep(2 * REFRESH_EVERY).await;
    find().ok_or_else(refusal)
}

/// Catches up with the database. Returns whether anything had changed.
pub async fn refresh(app: &App) -> Result<bool> {
    let mut tx = app.db.read().await?;
    let version = serving::version(&mut tx).await?;
    if version == app.serving.0.load().version {
        return Ok(false);
    }
    let mut keys = serving::runtime_keys(&mut tx).await?.into_iter().into_group_map();
    let mut by_key = HashMap::new();
    for environment in scopes::environments(&mut tx).await? {
        if let Some(digests) = keys.remove(&environment.scope.environment) {
            let live = Arc::new(load(&mut tx, &environment).await?);
            by_key.extend(digests.into_iter().map(|digest| (digest, live.clone())));
        }
    }
    app.serving.0.store(Arc::new(Snapshot { version, by_key }));
    Ok(true)
}

async fn load(tx: &mut Tx, environment: &scopes::Environment) -> Result<LiveEnvironment> {
    let catalog = connections::catalog(tx, &environment.scope).await?;
    let release = heads::find(tx, environment.scope.environment).await?.map(|head| LiveRelease {
        id: head.release_id,
        effective_digest: catalog.effective_digest(&head.configuration),
        configuration: head.configuration,
    });
    Ok(LiveEnvironment {
        environment: environment.scope.environment,
        captures: environment.capture_days.is_some(),
        endpoints: catalog.connections.keys().map(|id| (*id, OnceLock::new())).collect(),
        catalog,
        release,
    })
}

/// Comes before the first request, so that no deploy counts as applied while this node serves an older one.
pub async fn join(app: &App) -> Result<()> {
    report(app).await?;
    refresh(app).await.map(drop)
}

/// Marks this node as running, with the version that it serves.
pub async fn report(app: &App) -> Result<()> {
    let mut tx = app.db.write().await?;
    let version = app.serving.0.load().version;
    serving::report(&mut tx, app.node, version, app.now()).await?;
    Ok(tx.commit().await?)
}

/// Removes this node's mark, so that no deploy waits for a node that has gone.
pub async fn leave(app: &App) -> Result<()> {
    let mut tx = app.db.write().await?;
    serving::remove_node(&mut tx, app.node).await?;
    Ok(tx.commit().await?)
}
