//! `cloud webhook …`: where the environment's news is sent.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use switchproof_domain::{
    id::WebhookId,
    team::webhooks::{DeliveryState, WebhookEvent, WebhookFormat},
};

use super::{
    client::Client,
    flags::{PageFlags, read_text},
    output::{self, Row, row},
};
use crate::app::team::webhooks::{CreatedWebhook, NewWebhook, Webhook, WebhookChange, WebhookDelivery};

#[derive(Subcommand)]
pub enum Command {
    /// Add a webhook, and show its signing secret this once
    Add {
        /// A file with the address, which keeps it out of your shell's history
        #[arg(long, value_name = "FILE")]
        url_file: PathBuf,
        #[command(flatten)]
        settings: SettingFlags,
    },
    /// Change a webhook; what you leave out stays as it is
    Change {
        #[command(flatten)]
        which: Which,
        /// A file with the new address
        #[arg(long, value_name = "FILE")]
        url_file: Option<PathBuf>,
        #[command(flatten)]
        settings: SettingFlags,
    },
    /// Make a new signing secret, and show it this once; for a day, the old one signs messages too
    RotateSecret(Which),
    /// List the webhooks
    List(PageFlags),
    /// Send a test event, and fail unless it is delivered
    Test(Which),
    /// List what was sent, newest first
    Deliveries(PageFlags),
    /// Remove a webhook and its log
    Remove(Which),
}

#[derive(Args)]
pub struct Which {
    /// The webhook
    #[arg(long, value_name = "ID")]
    webhook: WebhookId,
}

#[derive(Args)]
pub struct SettingFlags {
    /// What to call it [default: the address's host]
    #[arg(long)]
    name: Option<String>,
    /// standard or slack [default: slack for Slack's address]
    #[arg(long)]
    format: Option<WebhookFormat>,
    /// An event to send, such as rollout.step; repeat it for more [default: all]
    #[arg(long = "event", value_name = "EVENT")]
    events: Option<Vec<WebhookEvent>>,
}

pub async fn run(client: &Client, command: Command) -> Result<()> {
    match command {
        Command::Add { url_file, settings: SettingFlags { name, format, events } } => {
            let new = NewWebhook { name, url: read_text(&url_file)?, format, events };
            client.post("webhooks.create", "/webhooks").body(&new).show_fields(created).await
        }
        Command::Change { which: Which { webhook }, url_file, settings: SettingFlags { name, format, events } } => {
            let change = WebhookChange { name, url: url_file.as_deref().map(read_text).transpose()?, format, events };
            client.patch("webhooks.update", &format!("/webhooks/{webhook}")).body(&change).show_fields(listed).await
        }
        Command::RotateSecret(Which { webhook }) => {
            client.post("webhooks.rotate_secret", &format!("/webhooks/{webhook}/secret")).show_fields(created).await
        }
        Command::List(page) => client.get("webhooks.list", "/webhooks").query(&page).show_page(listed).await,
        Command::Test(Which { webhook }) => {
            let answer = client.post("webhooks.test", &format!("/webhooks/{webhook}/test")).send().await?;
            answer.show(|tested: &WebhookDelivery| output::fields(delivery(tested)))?;
            ensure!(answer.data::<WebhookDelivery>()?.state == DeliveryState::Delivered, "the test was not delivered");
            Ok(())
        }
        Command::Deliveries(page) => {
            client.get("webhooks.deliveries.list", "/webhooks/deliveries").query(&page).show_page(delivery).await
        }
        Command::Remove(Which { webhook }) => {
            let call = client.delete("webhooks.remove", &format!("/webhooks/{webhook}"));
            call.show_fields(|removed: &Webhook| row![("removed", removed.webhook_id), ("name", removed.name)]).await
        }
    }
}

fn listed(webhook: &Webhook) -> Row {
    row![
        ("webhook", webhook.webhook_id),
        ("name", webhook.name),
        ("host", webhook.host),
        ("format", webhook.format),
        ("events", webhook.events),
    ]
}

fn created(created: &CreatedWebhook) -> Row {
    [listed(&created.webhook), row![("signing secret", created.signing_secret)]].concat()
}

fn delivery(delivery: &WebhookDelivery) -> Row {
    row![
        ("when", delivery.created_at),
        ("webhook", delivery.webhook_id),
        ("event", delivery.event),
        ("state", delivery.state),
        ("attempts", delivery.attempts),
        ("result", delivery.last_result),
    ]
}
