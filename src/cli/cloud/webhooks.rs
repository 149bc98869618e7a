//! `cloud webhook …`: where the environment's news is sent.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Subcommand;
use switchproof_domain::{
    id::WebhookId,
    team::webhooks::{WebhookEvent, WebhookFormat},
};

use super::{
    client::Client,
    flags::{PageFlags, read_text},
    output::{self, Column},
};
use crate::app::team::webhooks::NewWebhook;

#[derive(Subcommand)]
pub enum Command {
    /// Add a webhook, and show its signing secret this once
    Add {
        /// A file with the address, which keeps it out of your shell's history
        #[arg(long, value_name = "FILE")]
        url_file: PathBuf,
        /// What to call it [default: the address's host]
        #[arg(long)]
        name: Option<String>,
        /// standard or slack [default: slack for Slack's address]
        #[arg(long)]
        format: Option<WebhookFormat>,
        /// An event to send, such as rollout.step; repeat it for more [default: all]
        #[arg(long = "event", value_name = "EVENT")]
        events: Vec<WebhookEvent>,
    },
    /// List the webhooks
    List(PageFlags),
    /// Send a test event, and fail unless it is delivered
    Test {
        /// The webhook
        #[arg(long, value_name = "ID")]
        webhook: WebhookId,
    },
    /// List what was sent, newest first
    Deliveries(PageFlags),
    /// Remove a webhook and its log
    Remove {
        /// The webhook
        #[arg(long, value_name = "ID")]
        webhook: WebhookId,
    },
}

const CREATED: &[Column] = &[
    ("webhook", "/webhook/webhook_id"),
    ("name", "/webhook/name"),
    ("format", "/webhook/format"),
    ("events", "/webhook/events"),
    ("signing_secret", "/signing_secret"),
];
const WEBHOOKS: &[Column] =
    &[("WEBHOOK", "/webhook_id"), ("NAME", "/name"), ("HOST", "/host"), ("FORMAT", "/format"), ("EVENTS", "/events")];
const DELIVERIES: &[Column] = &[
    ("WHEN", "/created_at"),
    ("WEBHOOK", "/webhook_id"),
    ("EVENT", "/event"),
    ("STATE", "/state"),
    ("ATTEMPTS", "/attempts"),
    ("RESULT", "/last_result"),
];
const TESTED: &[Column] = &[("delivery", "/delivery_id"), ("state", "/state"), ("result", "/last_result")];
const REMOVED: &[Column] = &[("removed", "/webhook_id"), ("name", "/name")];

pub async fn run(client: &Client, command: Command) -> Result<()> {
    match command {
        Command::Add { url_file, name, format, events } => {
            let events = (!events.is_empty()).then_some(events);
            let new = NewWebhook { name, url: read_text(&url_file)?, format, events };
            client.post("webhooks.create", "/webhooks").body(&new).show(|data| output::fields(data, CREATED)).await
        }
        Command::List(page) => client.get("webhooks.list", "/webhooks").query(&page).show_page(WEBHOOKS).await,
        Command::Test { webhook } => {
            let answer = client.post("webhooks.test", &format!("/webhooks/{webhook}/test")).send().await?;
            answer.show(|data| output::fields(data, TESTED))?;
            ensure!(answer.data()["state"] == "delivered", "the test was not delivered");
            Ok(())
        }
        Command::Deliveries(page) => {
            client.get("webhooks.deliveries.list", "/webhooks/deliveries").query(&page).show_page(DELIVERIES).await
        }
        Command::Remove { webhook } => {
            let call = client.delete("webhooks.remove", &format!("/webhooks/{webhook}"));
            call.show(|data| output::fields(data, REMOVED)).await
        }
    }
}
