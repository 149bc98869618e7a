//! Webhooks: where an environment's news is sent. [`events`] queues it, and [`sending`] delivers it.

pub mod events;
pub mod sending;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    id::{DeliveryId, WebhookId},
    refusal::{Code, Refusal},
    require,
    team::{
        audit::AuditAction,
        permission::Permission,
        webhooks::{DeliveryState, MOST_PER_ENVIRONMENT, OLD_SECRET_LIFETIME, WebhookEvent, WebhookFormat, address},
    },
    text,
    timestamp::Timestamp,
};
use url::Url;
use utoipa::ToSchema;

use crate::{
    app::{Access, App, Page, Paging, Result},
    provider::webhooks::new_secret,
    store::{
        Tx,
        team::webhooks::{self, DeliveryRow, WebhookRow},
    },
    system::new_id,
};

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewWebhook {
    /// It is the address's host unless given.
    pub name: Option<String>,
    /// It is stored encrypted, and only its host is shown again.
    pub url: String,
    /// Unless given, it is `slack` for Slack's address and `standard` for any other.
    pub format: Option<WebhookFormat>,
    /// It is sent every event unless these are given.
    pub events: Option<Vec<WebhookEvent>>,
}

/// What is left out stays as it is.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WebhookChange {
    pub name: Option<String>,
    /// What is waiting to be sent goes to the new address too.
    pub url: Option<String>,
    /// A new address at Slack makes it `slack`.
    pub format: Option<WebhookFormat>,
    pub events: Option<Vec<WebhookEvent>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Webhook {
    pub webhook_id: WebhookId,
    pub name: String,
    pub host: String,
    pub format: WebhookFormat,
    pub events: Vec<WebhookEvent>,
    pub created_by: String,
    pub created_at: Timestamp,
}

impl From<WebhookRow> for Webhook {
    fn from(row: WebhookRow) -> Self {
        let events = row.chosen_events();
        let WebhookRow { id, name, host, format, created_by, created_at, .. } = row;
        Self { webhook_id: id, name, host, format, events, created_by, created_at }
    }
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct CreatedWebhook {
    pub webhook: Webhook,
    /// The receiver checks signatures with this. It is not shown again.
    pub signing_secret: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct WebhookDelivery {
    /// Every attempt sends this as its `webhook-id`.
    pub delivery_id: DeliveryId,
    pub webhook_id: WebhookId,
    pub event: WebhookEvent,
    pub summary: String,
    pub state: DeliveryState,
    pub attempts: i64,
    /// This is the last attempt's status, or why it got none.
    pub last_result: Option<String>,
    pub next_attempt_at: Option<Timestamp>,
    pub created_at: Timestamp,
}

impl From<DeliveryRow> for WebhookDelivery {
    fn from(row: DeliveryRow) -> Self {
        Self {
            delivery_id: row.id,
            webhook_id: row.webhook_id,
            event: row.event,
            summary: row.summary,
            state: row.state,
            attempts: row.attempts,
            last_result: row.last_result,
            next_attempt_at: row.due_at,
            created_at: row.created_at,
        }
    }
}

/// Events tell of runs, releases and the budget, so whoever directs them must be able to read all three.
pub fn require_manager(access: &Access) -> Result<()> {
    for needed in [Permission::ConfigWrite, Permission::ComparisonsRun, Permission::MetadataRead, Permission::CostRead]
    {
        access.require(needed)?;
    }
    Ok(())
}

pub async fn list(app: &App, access: &Access, paging: Paging) -> Result<Page<Webhook>> {
    require_manager(access)?;
    let rows = webhooks::list(&mut app.db.read().await?, access.env()).await?;
    Ok(paging.slice(rows).map(Webhook::from))
}

pub async fn get(app: &App, access: &Access, id: WebhookId) -> Result<Webhook> {
    require_manager(access)?;
    Ok(find(&mut app.db.read().await?, access, id).await?.into())
}

pub async fn create(app: &App, access: &Access, new: NewWebhook) -> Result<CreatedWebhook> {
    require_manager(access)?;
    let (url, host) = allowed_address(app, &new.url)?;
    let signing_secret = new_secret();
    let row = WebhookRow {
        id: new_id(),
        environment_id: access.env(),
        name: text::name("name", new.name.as_deref().unwrap_or(&host))?,
        host,
        format: new.format.unwrap_or_else(|| WebhookFormat::for_address(&url)),
        events: spelled(&new.events.unwrap_or_else(WebhookEvent::choices))?,
        sealed_url: app.vault.seal(url.as_str()),
        sealed_secret: app.vault.seal(&signing_secret),
        sealed_old_secret: None,
        old_secret_until: None,
        created_by: access.name.clone(),
        created_at: app.now(),
    };
    let tx = access.lock_workspace(app, Permission::ConfigWrite).await?;
    Ok(CreatedWebhook { webhook: commit(app, tx, access, row, "Added").await?, signing_secret })
}

pub async fn update(app: &App, access: &Access, id: WebhookId, change: WebhookChange) -> Result<Webhook> {
    require_manager(access)?;
    let mut tx = access.lock_workspace(app, Permission::ConfigWrite).await?;
    let mut row = find(&mut tx, access, id).await?;
    row.name = text::name("name", change.name.as_deref().unwrap_or(&row.name))?;
    row.format = change.format.unwrap_or(row.format);
    if let Some(events) = change.events {
        row.events = spelled(&events)?;
    }
    if let Some(typed) = change.url {
        let (url, host) = allowed_address(app, &typed)?;
        (row.sealed_url, row.host) = (app.vault.seal(url.as_str()), host);
        if WebhookFormat::for_address(&url) == WebhookFormat::Slack {
            row.format = WebhookFormat::Slack;
        }
    }
    commit(app, tx, access, row, "Changed").await
}

/// Makes a new signing secret. For a day, messages carry the old one's signature too.
pub async fn rotate_secret(app: &App, access: &Access, id: WebhookId) -> Result<CreatedWebhook> {
    require_manager(access)?;
    let mut tx = access.lock_workspace(app, Permission::ConfigWrite).await?;
    let (mut row, signing_secret) = (find(&mut tx, access, id).await?, new_secret());
    row.sealed_old_secret = Some(std::mem::replace(&mut row.sealed_secret, app.vault.seal(&signing_secret)));
    row.old_secret_until = Some(app.now() + OLD_SECRET_LIFETIME);
    Ok(CreatedWebhook { webhook: commit(app, tx, access, row, "Replaced the secret of").await?, signing_secret })
}

/// Returns it with its host.
fn allowed_address(app: &App, typed: &str) -> Result<(Url, String)> {
    let url = address(typed)?;
    app.providers.check_endpoint_address(&url)?;
    let host = url.host_str().unwrap_or_default().to_owned();
    Ok((url, host))
}

fn spelled(events: &[WebhookEvent]) -> Result<String> {
    require!(!events.is_empty(), Refusal::invalid("Choose at least one event.").at("events"));
    Ok(events.iter().sorted().dedup().join(" "))
}

async fn commit(app: &App, mut tx: Tx, access: &Access, row: WebhookRow, deed: &str) -> Result<Webhook> {
    let mut others = webhooks::list(&mut tx, access.env()).await?;
    others.retain(|other| other.id != row.id);
    let taken = format!("A webhook is already named “{}”. Give this one another name.", row.name);
    require!(others.iter().all(|other| other.name != row.name), Refusal::new(Code::AlreadyExists, taken).at("name"));
    let too_many = format!("An environment has at most {MOST_PER_ENVIRONMENT} webhooks. Remove one first.");
    require!(others.len() < MOST_PER_ENVIRONMENT, Refusal::new(Code::LimitExceeded, too_many));
    webhooks::save(&mut tx, &row).await?;
    let summary = format!("{deed} the webhook “{}”, to {}", row.name, row.host);
    access.audit(app, &mut tx, AuditAction::WebhookChanged, row.id, summary).await?;
    tx.commit().await?;
    Ok(row.into())
}

/// Its log goes with it, and what was waiting is not sent.
pub async fn remove(app: &App, access: &Access, id: WebhookId) -> Result<Webhook> {
    require_manager(access)?;
    let mut tx = access.lock_workspace(app, Permission::ConfigWrite).await?;
    let row = find(&mut tx, access, id).await?;
    webhooks::delete(&mut tx, id).await?;
    access.audit(app, &mut tx, AuditAction::WebhookChanged, id, format!("Removed the webhook “{}”", row.name)).await?;
    tx.commit().await?;
    Ok(row.into())
}

/// Sends a test at once, tries it only once, and logs it.
pub async fn test(app: &App, access: &Access, id: WebhookId) -> Result<WebhookDelivery> {
    require_manager(access)?;
    let webhook = find(&mut app.db.read().await?, access, id).await?;
    let unsent = DeliveryRow { attempts: 1, ..events::test(access).delivery_to(id, app.now()) };
    let delivery = sending::attempt(app, &webhook, &access.environment.name, unsent).await;
    let mut tx = app.db.write().await?;
    webhooks::add_delivery(&mut tx, &delivery).await?;
    tx.commit().await?;
    Ok(delivery.into())
}

/// Lists the newest first.
pub async fn deliveries(app: &App, access: &Access, paging: Paging) -> Result<Page<WebhookDelivery>> {
    require_manager(access)?;
    Ok(webhooks::deliveries(&mut app.db.read().await?, access.env(), paging).await?.map(WebhookDelivery::from))
}

async fn find(tx: &mut Tx, access: &Access, id: WebhookId) -> Result<WebhookRow> {
    Ok(webhooks::find(tx, access.env(), id).await?.ok_or_else(|| Refusal::not_found("webhook"))?)
}
