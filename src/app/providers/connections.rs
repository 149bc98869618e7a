//! Connections to providers: adding, changing and granting them.

use std::{collections::BTreeMap, time::Duration};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    id::{ConnectionId, EnvironmentId},
    providers::{
        call::CallError,
        catalog::Catalog,
        connection::{self, Binding, Connection, Dialect, Purpose},
        headers::{self, Headers},
    },
    refusal::{Code, Refusal},
    releases::outage,
    require,
    team::{access::ContentGrant, audit::AuditAction, permission::Permission},
    text,
};
use utoipa::ToSchema;

use super::views::{ConnectionView, connection_view};
use crate::{
    app::{Access, App, Page, Paging, Result, access},
    store::{Tx, providers::connections, releases::heads, team::scopes},
    system::new_id,
};

const MODEL_LIST_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewConnection {
    pub name: String,
    pub dialect: Dialect,
    /// It defaults to the provider's usual address.
    #[serde(default)]
    pub base_url: String,
    /// The provider's API key. It is stored encrypted and never shown again.
    pub secret: Option<String>,
    /// These are added to every call, by name. They are stored encrypted, and their values are never shown again.
    #[serde(default)]
    #[schema(value_type = HashMap<String, String>)]
    pub secret_headers: Headers,
    /// This is what this environment may use it for.
    #[serde(default)]
    pub grants: Vec<Purpose>,
}

/// What is left out stays as it is.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ConnectionChange {
    pub name: Option<String>,
    pub dialect: Option<Dialect>,
    pub base_url: Option<String>,
    /// The key is needed again with a new dialect or base URL. An empty one removes the stored key.
    pub secret: Option<String>,
    /// These replace all the stored headers, and are needed again with a new dialect or base URL. `{}` removes them.
    #[schema(value_type = Option<HashMap<String, String>>)]
    pub secret_headers: Option<Headers>,
    /// Removes the key although a live release sends requests to this connection.
    #[serde(default)]
    pub accept_outage: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ConnectionGrants {
    pub grants: Vec<Purpose>,
    /// Takes the `application` grant away although the live release sends requests to this connection.
    #[serde(default)]
    pub accept_outage: bool,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct OfferedModel {
    pub model: String,
    /// It has a bound on this connection.
    pub priced: bool,
}

/// Leaves out the archived ones.
pub async fn list(app: &App, access: &Access, paging: Paging) -> Result<Page<ConnectionView>> {
    let all = list_with_archived(app, access, Paging::ALL).await?.items;
    Ok(paging.slice(all.into_iter().filter(|connection| !connection.archived)))
}

pub async fn list_with_archived(app: &App, access: &Access, paging: Paging) -> Result<Page<ConnectionView>> {
    access.require(Permission::MetadataRead)?;
    let mut tx = app.db.read().await?;
    let catalog = connections::catalog(&mut tx, &access.scope).await?;
    let answers = connections::last_answers(&mut tx, &access.scope).await?;
    let by_name = catalog.connections.values().sorted_by_cached_key(|connection| connection.name.to_lowercase());
    Ok(paging.slice(by_name).map(|connection| connection_view(app, access, connection, &answers)))
}

pub async fn get(app: &App, access: &Access, id: ConnectionId) -> Result<ConnectionView> {
    access.require(Permission::MetadataRead)?;
    let mut tx = app.db.read().await?;
    let catalog = connections::catalog(&mut tx, &access.scope).await?;
    Ok(connection_view(app, access, catalog.get(id)?, &connections::last_answers(&mut tx, &access.scope).await?))
}

pub async fn create(app: &App, access: &Access, new: NewConnection) -> Result<ConnectionView> {
    access.require(Permission::ConfigWrite)?;
    let binding = Binding::new(new.dialect, &new.base_url)?;
    app.providers.check_address(&binding)?;
    let connection = Connection {
        id: new_id(),
        name: text::name("name", &new.name)?,
        sealed_secret: seal(app, &binding, new.secret.as_deref().unwrap_or_default())?,
        sealed_headers: seal_headers(app, &binding, &new.secret_headers)?,
        binding,
        grants: new.grants.into_iter().sorted().dedup().collect(),
        bounds: BTreeMap::new(),
        archived: false,
    };
    let (mut tx, catalog) = lock(app, access).await?;
    if connection.sealed_secret.is_some() {
        require_destination(&mut tx, access, &[access.env()], "secret").await?;
    } else if connection.sealed_headers.is_some() {
        require_destination(&mut tx, access, &[access.env()], "secret_headers").await?;
    } else if !connection.grants.is_empty() {
        require_destination(&mut tx, access, &[access.env()], "grants").await?;
    }
    save(app, access, &mut tx, &catalog, &connection).await?;
    let summary = format!("Added the connection “{}” to {}", connection.name, connection.binding.base_url);
    access.audit(app, &mut tx, AuditAction::ConnectionChanged, connection.id, summary).await?;
    let summary = save_grants(access, &mut tx, &connection).await?;
    finish(app, access, tx, &connection, AuditAction::ConnectionGrantChanged, summary).await
}

pub async fn update(app: &App, access: &Access, id: ConnectionId, change: ConnectionChange) -> Result<ConnectionView> {
    let (mut tx, catalog) = lock(app, access).await?;
    let old = catalog.get(id)?;
    require_authority(&mut tx, access, old).await?;
    let base_url = change.base_url.as_ref().unwrap_or(&old.binding.base_url);
    let binding = Binding::new(change.dialect.unwrap_or(old.binding.dialect), base_url)?;
    let moved = binding != old.binding;
    let holders = connections::holders(&mut tx, id).await?;
    if moved {
        app.providers.check_address(&binding)?;
        require_destination(&mut tx, access, &holders, "base_url").await?;
    }
    let sealed_secret = match &change.secret {
        Some(secret) => seal(app, &binding, secret)?,
        // Otherwise anyone who can edit a connection could have its key sent to a server of their own.
        None if moved && old.sealed_secret.is_some() => {
            let detail = "Enter the key again: a stored key is never sent to another address or provider.";
            return Err(Refusal::invalid(detail).at("secret").into());
        }
        None if moved => seal(app, &binding, "")?,
        None => old.sealed_secret.clone(),
    };
    let sealed_headers = match &change.secret_headers {
        Some(given) => seal_headers(app, &binding, given)?,
        None if moved && old.sealed_headers.is_some() => {
            let detail = "Enter the headers again, or remove them: they are never sent to another address or provider.";
            return Err(Refusal::invalid(detail).at("secret_headers").into());
        }
        None => old.sealed_headers.clone(),
    };
    let name = text::name("name", change.name.as_ref().unwrap_or(&old.name))?;
    let connection = Connection { name, binding, sealed_secret, sealed_headers, ..old.clone() };
    let key = SecretChange::between(&old.sealed_secret, &connection.sealed_secret);
    let extra = SecretChange::between(&old.sealed_headers, &connection.sealed_headers);
    // A header can hold a key, or choose the account, so it is guarded as the key is.
    for (secret, field) in [(key, "secret"), (extra, "secret_headers")] {
        match secret {
            SecretChange::Added | SecretChange::Changed => {
                let senders = [holders.as_slice(), &[access.env()]].concat();
                require_destination(&mut tx, access, &senders, field).await?;
            }
            SecretChange::Removed if !change.accept_outage => require_not_serving(&mut tx, id, &holders).await?,
            SecretChange::Removed | SecretChange::Unchanged => {}
        }
    }
    save(app, access, &mut tx, &catalog, &connection).await?;
    if moved || key != SecretChange::Unchanged || extra != SecretChange::Unchanged {
        connections::forget_answers(&mut tx, id, app.now(), key == SecretChange::Removed).await?;
    }
    let Binding { dialect, base_url } = &connection.binding;
    let mut summary = format!("Saved the connection “{}”: {dialect} at {base_url}, key {key}", connection.name);
    if extra != SecretChange::Unchanged {
        summary += &format!(", headers {extra}");
    }
    finish(app, access, tx, &connection, AuditAction::ConnectionChanged, summary).await
}

/// Replaces what this environment may use a connection for.
pub async fn set_grants(
    app: &App,
    access: &Access,
    id: ConnectionId,
    asked: ConnectionGrants,
) -> Result<ConnectionView> {
    let ConnectionGrants { grants, accept_outage } = asked;
    let (mut tx, catalog) = lock(app, access).await?;
    let old = catalog.get(id)?;
    if old.grants.is_empty() && !grants.is_empty() {
        require_authority(&mut tx, access, old).await?;
        require_destination(&mut tx, access, &[access.env()], "grants").await?;
    }
    if !grants.contains(&Purpose::Application) && !accept_outage {
        require_not_serving(&mut tx, id, &[access.env()]).await?;
    }
    let connection = Connection { grants: grants.into_iter().sorted().dedup().collect(), ..old.clone() };
    let summary = save_grants(access, &mut tx, &connection).await?;
    finish(app, access, tx, &connection, AuditAction::ConnectionGrantChanged, summary).await
}

/// Asks the provider which models it offers, which is free.
pub async fn offered_models(app: &App, access: &Access, id: ConnectionId) -> Result<Vec<OfferedModel>> {
    access.require(Permission::ConfigWrite)?;
    let mut tx = app.db.read().await?;
    let catalog = connections::catalog(&mut tx, &access.scope).await?;
    let connection = catalog.get(id)?;
    require_use(&mut tx, access, connection).await?;
    drop(tx);
    let unavailable = |CallError { reason, message, .. }| {
        Refusal::new(
            Code::ProviderUnavailable,
            format!("No list of models came back: {}. {message}", reason.sentence()),
        )
    };
    let endpoint = app.providers.endpoint(connection).map_err(unavailable)?;
    let models = app.providers.models(&endpoint, MODEL_LIST_TIMEOUT).await.map_err(unavailable)?;
    let offered = |model| OfferedModel { priced: connection.bounds.contains_key(&model), model };
    Ok(models.into_iter().sorted().dedup().map(offered).collect())
}

/// Starts a change, with the workspace's other writers held off.
pub(super) async fn lock(app: &App, access: &Access) -> Result<(Tx, Catalog)> {
    let mut tx = access.lock_workspace(app, Permission::ConfigWrite).await?;
    let catalog = connections::catalog(&mut tx, &access.scope).await?;
    Ok((tx, catalog))
}

/// Ends a change: plans approved before it go stale, gateways reload, and each environment with a grant logs it.
pub(super) async fn finish(
    app: &App,
    access: &Access,
    mut tx: Tx,
    connection: &Connection,
    action: AuditAction,
    summary: String,
) -> Result<ConnectionView> {
    scopes::move_epoch(&mut tx, access.scope.workspace).await?;
    let holders = connections::holders(&mut tx, connection.id).await?;
    access.audit_also_in(app, &mut tx, &holders, action, connection.id, summary).await?;
    let answers = connections::last_answers(&mut tx, &access.scope).await?;
    tx.commit().await?;
    Ok(connection_view(app, access, connection, &answers))
}

/// A connection belongs to the workspace, so changing it reaches every environment that holds a grant on it.
pub(in crate::app) async fn require_authority(tx: &mut Tx, access: &Access, connection: &Connection) -> Result<()> {
    for holder in connections::holders(tx, connection.id).await?.into_iter().filter(|holder| *holder != access.env()) {
        let allowed = access::holds(tx, access.credential, holder, &[Permission::ConfigWrite]).await?;
        let name = &connection.name;
        let detail = format!("Another environment uses “{name}”, so this needs someone who is an admin there too.");
        require!(allowed, Refusal::new(Code::PermissionDenied, detail));
    }
    Ok(())
}

/// An environment cannot help itself to a key that only others hold.
pub(super) async fn require_use(tx: &mut Tx, access: &Access, connection: &Connection) -> Result<()> {
    if connection.grants.is_empty() { require_authority(tx, access, connection).await } else { Ok(()) }
}

/// Whoever runs a server, or owns the account behind a key, can read the prompts that it is sent. So choosing either
/// for an environment is reading its content.
async fn require_destination(tx: &mut Tx, access: &Access, senders: &[EnvironmentId], field: &str) -> Result<()> {
    let detail = "Whoever runs this address or owns this key could read the prompts sent to it, so choosing either needs \
                  the content grant in each environment that would use it. An owner can give that grant to \
                  anyone, and to themselves.";
    for sender in senders {
        let allowed = access::holds(tx, access.credential, *sender, &[Permission::ContentRead]).await?;
        require!(allowed, Refusal::new(Code::ContentGrantRequired, detail).at(field));
    }
    Ok(())
}

/// Refuses if the connection carries the live traffic of any of these environments.
async fn require_not_serving(tx: &mut Tx, id: ConnectionId, environments: &[EnvironmentId]) -> Result<()> {
    for environment in environments {
        let Some(environment) = scopes::environment(tx, *environment).await? else { continue };
        let catalog = connections::catalog(tx, &environment.scope).await?;
        let live = heads::live_configuration(tx, ContentGrant::UNSEEN, environment.scope.environment).await?;
        outage::require_not_serving(catalog.get(id)?, &live, &environment.name)?;
    }
    Ok(())
}

/// Says what a change did to a connection's key or headers, in the audit log's words.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum SecretChange {
    Unchanged,
    Added,
    Changed,
    Removed,
}

impl SecretChange {
    fn between(old: &Option<Vec<u8>>, new: &Option<Vec<u8>>) -> Self {
        match (old, new) {
            (old, new) if old == new => Self::Unchanged,
            (None, _) => Self::Added,
            (_, None) => Self::Removed,
            _ => Self::Changed,
        }
    }
}

fn seal(app: &App, binding: &Binding, pasted: &str) -> Result<Option<Vec<u8>>> {
    Ok(connection::secret(binding, pasted)?.map(|secret| app.vault.seal(secret)))
}

fn seal_headers(app: &App, binding: &Binding, given: &Headers) -> Result<Option<Vec<u8>>> {
    Ok(app.vault.seal_headers(&headers::checked(binding.dialect, given)?))
}

async fn save(app: &App, access: &Access, tx: &mut Tx, catalog: &Catalog, connection: &Connection) -> Result<()> {
    let namesake =
        catalog.connections.values().find(|other| other.name == connection.name && other.id != connection.id);
    let other = if namesake.is_some_and(|other| other.archived) { "An archived connection" } else { "A connection" };
    let detail = format!("{other} is already called “{}”. Choose another name.", connection.name);
    require!(namesake.is_none(), Refusal::new(Code::AlreadyExists, detail).at("name"));
    Ok(connections::save(tx, &access.scope, connection, app.now()).await?)
}

/// Returns the audit log's sentence.
async fn save_grants(access: &Access, tx: &mut Tx, connection: &Connection) -> Result<String> {
    connections::set_grants(tx, access.env(), connection).await?;
    let purposes = connection.grants.iter().map(|purpose| purpose.label().to_lowercase()).join(", ");
    Ok(format!("Granted “{}” for {}", connection.name, if purposes.is_empty() { "nothing" } else { &purposes }))
}
