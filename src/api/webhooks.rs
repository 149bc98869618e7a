//! Webhooks and their delivery log.

use switchproof_domain::{id::WebhookId, refusal::Code};

use super::framework::{
    input::{Json, Path, Query},
    operation::{Operation, delete, get, patch, post},
};
use crate::app::{
    Access, App, Page, Paging, Result,
    team::webhooks::{self, CreatedWebhook, NewWebhook, Webhook, WebhookChange, WebhookDelivery},
};

pub fn operations() -> Vec<Operation> {
    vec![
        get("/webhooks", "webhooks.list", "webhook-list").about("List the environment's webhooks.").to(list),
        post("/webhooks", "webhooks.create", "webhook")
            .created()
            .about("Add a webhook. Its signing secret is in this answer only.")
            .refuses(&[Code::AddressNotAllowed, Code::AlreadyExists])
            .to(create),
        get("/webhooks/deliveries", "webhooks.deliveries.list", "webhook-delivery-list")
            .about("List the last 45 days' deliveries, newest first.")
            .to(deliveries),
        patch("/webhooks/{webhook}", "webhooks.update", "webhook")
            .about("Change a webhook. What is left out stays as it is.")
            .refuses(&[Code::AddressNotAllowed, Code::AlreadyExists])
            .to(update),
        post("/webhooks/{webhook}/secret", "webhooks.rotate_secret", "webhook")
            .about("Make a new signing secret. It is in this answer only. For a day, the old one signs messages too.")
            .to(rotate_secret),
        post("/webhooks/{webhook}/test", "webhooks.test", "webhook-delivery")
            .about("Send a test event now. It is tried once, and the answer says how it went.")
            .to(send_test),
        delete("/webhooks/{webhook}", "webhooks.remove", "webhook")
            .about("Remove a webhook, with its log and whatever was waiting to be sent.")
            .to(remove),
    ]
}

async fn list(app: App, access: Access, Query(paging): Query<Paging>) -> Result<Page<Webhook>> {
    webhooks::list(&app, &access, paging).await
}

async fn create(app: App, access: Access, Json(new): Json<NewWebhook>) -> Result<CreatedWebhook> {
    webhooks::create(&app, &access, new).await
}

async fn update(
    app: App,
    access: Access,
    Path((id,)): Path<(WebhookId,)>,
    Json(change): Json<WebhookChange>,
) -> Result<Webhook> {
    webhooks::update(&app, &access, id, change).await
}

async fn rotate_secret(app: App, access: Access, Path((id,)): Path<(WebhookId,)>) -> Result<CreatedWebhook> {
    webhooks::rotate_secret(&app, &access, id).await
}

async fn deliveries(app: App, access: Access, Query(paging): Query<Paging>) -> Result<Page<WebhookDelivery>> {
    webhooks::deliveries(&app, &access, paging).await
}

async fn send_test(app: App, access: Access, Path((id,)): Path<(WebhookId,)>) -> Result<WebhookDelivery> {
    webhooks::test(&app, &access, id).await
}

async fn remove(app: App, access: Access, Path((id,)): Path<(WebhookId,)>) -> Result<Webhook> {
    webhooks::remove(&app, &access, id).await
}
