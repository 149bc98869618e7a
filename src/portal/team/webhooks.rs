//! Webhooks and their delivery log.

use askama::Template;
use axum::{
    Router,
    routing::{get, post},
};
use itertools::Itertools;
use serde::Deserialize;
use switchproof_domain::{
    id::WebhookId,
    team::webhooks::{DeliveryState, WebhookEvent, WebhookFormat},
};

use crate::{
    app::{
        App, Error, Page, Paging,
        team::webhooks::{self, CreatedWebhook, NewWebhook, Webhook, WebhookChange, WebhookDelivery},
    },
    portal::{Form, Frame, Id, Query, Reply, Saved, Visit, done, filters, render, warned},
};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/settings/webhooks", get(list).post(create))
        .route("/e/{env}/settings/webhooks/new", get(new))
        .route("/e/{env}/settings/webhooks/{webhook}", get(edit).post(update))
        .route("/e/{env}/settings/webhooks/{webhook}/secret", post(rotate_secret))
        .route("/e/{env}/settings/webhooks/{webhook}/test", post(send_test))
        .route("/e/{env}/settings/webhooks/{webhook}/remove", post(remove))
}

#[derive(Template)]
#[template(path = "settings/webhooks.html")]
struct WebhooksPage {
    frame: Frame,
    hooks: Vec<Webhook>,
    log: Page<WebhookDelivery>,
}

impl WebhooksPage {
    fn events_of(&self, hook: &Webhook) -> String {
        if hook.events == WebhookEvent::choices() {
            "Every event".to_owned()
        } else {
            hook.events.iter().map(|event| event.meaning()).join(" · ")
        }
    }

    fn receiver_of(&self, delivery: &WebhookDelivery) -> &str {
        self.hooks.iter().find(|hook| hook.webhook_id == delivery.webhook_id).map_or("", |hook| hook.name.as_str())
    }

    /// Returns the tone and words of a delivery's badge.
    fn badge_of(&self, delivery: &WebhookDelivery) -> (&'static str, &'static str) {
        match delivery.state {
            DeliveryState::Delivered => ("good", "Delivered"),
            DeliveryState::Failed => ("bad", "Failed"),
            DeliveryState::Pending if delivery.last_result.is_some() => ("warn", "Will try again"),
            DeliveryState::Pending => ("info", "Sending"),
        }
    }
}

async fn list(Visit { app, access, frame }: Visit, Query(paging): Query<Paging>) -> Reply {
    let hooks = webhooks::list(&app, &access, Paging::ALL).await?.items;
    let log = webhooks::deliveries(&app, &access, paging).await?;
    render(WebhooksPage { frame, hooks, log })
}

#[derive(Template)]
#[template(path = "settings/webhook.html")]
struct WebhookPage {
    frame: Frame,
    form: Form,
    /// A new one has none.
    hook: Option<Webhook>,
    choices: Vec<WebhookEvent>,
}

async fn new(visit: Visit) -> Reply {
    let form = WebhookEvent::choices().into_iter().fold(Form::default(), |form, event| form.with("events", event));
    form_page(visit, None, form).await
}

async fn edit(visit: Visit, Id(id): Id<WebhookId>) -> Reply {
    let hook = webhooks::get(&visit.app, &visit.access, id).await?;
    let form = saved(&hook).form();
    form_page(visit, Some(hook), form).await
}

fn saved(hook: &Webhook) -> Saved {
    Saved::new(Form::default().with("name", &hook.name))
        .checkbox("for_chat", hook.format == WebhookFormat::Slack)
        .checkboxes("events", &hook.events)
}

async fn form_page(Visit { access, frame, .. }: Visit, hook: Option<Webhook>, form: Form) -> Reply {
    webhooks::require_manager(&access)?;
    render(WebhookPage { frame, form, hook, choices: WebhookEvent::choices() })
}

#[derive(Deserialize)]
struct WebhookForm {
    /// A field whose name starts with `secret` is never written back into a page.
    secret_address: Option<String>,
    name: Option<String>,
    #[serde(default)]
    for_chat: bool,
    #[serde(default)]
    events: Vec<WebhookEvent>,
}

#[derive(Template)]
#[template(path = "settings/webhook_secret.html")]
struct SecretPage {
    frame: Frame,
    secret: String,
    replaces_another: bool,
}

async fn create(visit: Visit, form: Form) -> Reply {
    let made = async {
        let WebhookForm { secret_address, name, for_chat, events } = form.parse()?;
        let format = for_chat.then_some(WebhookFormat::Slack);
        let new = NewWebhook { name, url: secret_address.unwrap_or_default(), format, events: Some(events) };
        webhooks::create(&visit.app, &visit.access, new).await
    };
    match made.await {
        // A chat checks no signature, so its secret is of no use to anyone.
        Ok(CreatedWebhook { webhook, .. }) if webhook.format == WebhookFormat::Slack => {
            done(visit.frame.urls.webhooks(), format!("“{}” is added. Send it a test.", webhook.name))
        }
        Ok(made) => render(SecretPage { frame: visit.frame, secret: made.signing_secret, replaces_another: false }),
        Err(error) => form.refused(at_its_field(error), |form| form_page(visit, None, form)).await,
    }
}

async fn update(visit: Visit, Id(id): Id<WebhookId>, mut form: Form) -> Reply {
    let hook = webhooks::get(&visit.app, &visit.access, id).await?;
    let saving = async {
        form.catch_up(&saved(&hook))?;
        let WebhookForm { secret_address, name, for_chat, events } = form.parse()?;
        let format = Some(if for_chat { WebhookFormat::Slack } else { WebhookFormat::Standard });
        let change = WebhookChange { name, url: secret_address, format, events: Some(events) };
        webhooks::update(&visit.app, &visit.access, id, change).await
    };
    match saving.await {
        Ok(changed) => done(visit.frame.urls.webhooks(), format!("“{}” is saved.", changed.name)),
        Err(error) => form.refused(at_its_field(error), |form| form_page(visit, Some(hook), form)).await,
    }
}

fn at_its_field(error: Error) -> Error {
    match error {
        Error::Refused(refusal) if refusal.field.as_deref() == Some("url") => refusal.at("secret_address").into(),
        other => other,
    }
}

async fn rotate_secret(Visit { app, access, frame }: Visit, Id(id): Id<WebhookId>) -> Reply {
    let secret = webhooks::rotate_secret(&app, &access, id).await?.signing_secret;
    render(SecretPage { frame, secret, replaces_another: true })
}

async fn send_test(Visit { app, access, frame }: Visit, Id(id): Id<WebhookId>) -> Reply {
    let delivery = webhooks::test(&app, &access, id).await?;
    if delivery.state == DeliveryState::Delivered {
        return done(frame.urls.webhooks(), "The test was delivered.");
    }
    warned(frame.urls.webhooks(), format!("The test was not delivered. {}.", delivery.last_result.unwrap_or_default()))
}

async fn remove(Visit { app, access, frame }: Visit, Id(id): Id<WebhookId>) -> Reply {
    let webhook = webhooks::remove(&app, &access, id).await?;
    done(frame.urls.webhooks(), format!("The webhook “{}” is removed.", webhook.name))
}
