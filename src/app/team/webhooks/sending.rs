//! Delivers what is queued. A node claims each attempt before it sends, so no two nodes make the same one.

use anyhow::Context;
use futures_util::future::join_all;
use reqwest::StatusCode;
use switchproof_domain::{
    refusal::Code,
    team::webhooks::{DeliveryState, LOG_LIFETIME, Message, WebhookEvent, retry_wait},
    text,
    timestamp::Duration,
};

use crate::{
    app::{App, Result},
    store::team::{
        scopes,
        webhooks::{self, DeliveryRow, WebhookRow},
    },
};

/// If a node dies during an attempt, another takes the delivery up after this long.
const CLAIM: Duration = Duration::minutes(1);

/// Webhooks are served side by side, so that a slow receiver does not hold up the others' turn. Returns whether another
/// attempt is due soon.
pub async fn send_due(app: &App) -> Result<bool> {
    let due = webhooks::with_due_deliveries(&mut app.db.read().await?, app.now()).await?;
    let mut sending = Vec::new();
    for webhook in due {
        sending.push(send_in_order(app, webhook));
    }
    join_all(sending).await.into_iter().collect::<Result<()>>()?;
    Ok(!webhooks::with_due_deliveries(&mut app.db.read().await?, app.now() + CLAIM).await?.is_empty())
}

/// Stops at the first failure, so that a receiver that is down costs one timeout a turn.
async fn send_in_order(app: &App, webhook: WebhookRow) -> Result<()> {
    let environment = scopes::environment(&mut app.db.read().await?, webhook.environment_id).await?;
    let environment = environment.ok_or(Code::InternalError)?;
    loop {
        let mut tx = app.db.write().await?;
        let claimed = webhooks::claim(&mut tx, webhook.id, app.now(), app.now() + CLAIM).await?;
        tx.commit().await?;
        let Some(claimed) = claimed else { return Ok(()) };

        let delivery = attempt(app, &webhook, &environment.name, claimed).await;
        let mut tx = app.db.write().await?;
        webhooks::record_attempt(&mut tx, &delivery).await?;
        tx.commit().await?;
        if delivery.state != DeliveryState::Delivered {
            return Ok(());
        }
    }
}

/// Sends a delivery whose attempt is already counted, and returns it as it then stands.
pub(super) async fn attempt(
    app: &App,
    webhook: &WebhookRow,
    environment_name: &str,
    delivery: DeliveryRow,
) -> DeliveryRow {
    let (is_delivered, result) = match post(app, webhook, environment_name, &delivery).await {
        Ok(status) => (status.is_success(), format!("It answered {status}")),
        Err(error) => (false, format!("It gave no answer: {}", text::preview(&error.root_cause().to_string()))),
    };
    let wait = retry_wait(delivery.attempts).filter(|_| delivery.event != WebhookEvent::Test);
    let (state, due_at) = match wait {
        _ if is_delivered => (DeliveryState::Delivered, None),
        Some(wait) => (DeliveryState::Pending, Some(app.now() + wait)),
        None => (DeliveryState::Failed, None),
    };
    DeliveryRow { state, due_at, last_result: Some(result), ..delivery }
}

async fn post(
    app: &App,
    webhook: &WebhookRow,
    environment_name: &str,
    delivery: &DeliveryRow,
) -> anyhow::Result<StatusCode> {
    let link = format!("{}/e/{}{}", app.settings.public_url, webhook.environment_id, delivery.page);
    let message = Message {
        event: delivery.event,
        occurred_at: delivery.created_at,
        environment_id: webhook.environment_id,
        environment_name,
        summary: &delivery.summary,
        link: &link,
        details: serde_json::from_str(&delivery.details).context("the stored event is not JSON")?,
    };
    let (id, body) = (delivery.id.to_string(), message.body(webhook.format));
    let secrets = webhook.secrets_at(app.now());
    app.providers.post_webhook(&webhook.sealed_url, &secrets, &id, app.now(), body).await
}

pub async fn forget_old(app: &App) -> Result<()> {
    let mut tx = app.db.write().await?;
    webhooks::delete_deliveries_before(&mut tx, app.now() - LOG_LIFETIME).await?;
    Ok(tx.commit().await?)
}
