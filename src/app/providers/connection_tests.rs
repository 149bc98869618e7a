//! Testing a model on a connection, with one tiny paid call that a double click does not repeat on any node.

use std::time::{Duration, Instant};

use anyhow::Context;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    digest::Digest,
    id::ConnectionId,
    money::{NanoUsd, ledger::Charge, pricing::Usage},
    providers::{
        call::Reason,
        chat::ChatRequest,
        connection::Connection,
        wire::{self, Use, WireRequest},
    },
    refusal::{Code, Refusal},
    team::{audit::AuditAction, permission::Permission},
    text, timestamp,
};
use utoipa::ToSchema;

use super::connections::{lock, require_use};
use crate::{
    app::{Access, App, Result},
    store::{self, providers::connection_tests},
};

const PROMPT: &str = "Reply with the word OK.";
/// The least that every provider accepts.
pub const OUTPUT_LIMIT: i64 = 16;
const TIMEOUT: Duration = Duration::from_secs(60);
/// Past this, the node that made the call is taken to have died.
const LIFETIME: timestamp::Duration = timestamp::Duration::seconds(TIMEOUT.as_secs() as i64 + 10);
/// A quick provider answers between the two clicks.
const ANSWER_STANDS: timestamp::Duration = timestamp::Duration::seconds(2);
const POLL: Duration = Duration::from_millis(100);

/// How a test call went. A provider's refusal is a result, not an error.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ConnectionTest {
    pub model: String,
    pub answered: bool,
    pub latency_ms: u64,
    pub usage: Option<Usage>,
    /// Null without reported usage, a confirmed price or `cost.read`.
    pub charge_nano_usd: Option<NanoUsd>,
    pub reason: Option<Reason>,
    /// What the provider or the network said.
    pub message: Option<String>,
}

/// Sends the call by the same path as a comparison cell. A second click is answered with the first one's result.
pub async fn run(app: &App, access: &Access, id: ConnectionId, model: &str) -> Result<ConnectionTest> {
    access.require(Permission::ConfigWrite)?;
    let model = text::name("model", model)?;
    // Detached, since a browser drops the first click's request.
    let work = app.tasks.spawn(send_once(app.clone(), access.clone(), id, model));
    let asked = work.await.context("a connection test's task failed")??;
    loop {
        let mark = connection_tests::find(&mut app.db.read().await?, asked).await?;
        if let Some(result) = mark.as_ref().and_then(|mark| mark.result.as_deref()) {
            let test: ConnectionTest = serde_json::from_str(result).context("a stored connection test")?;
            return Ok(ConnectionTest { charge_nano_usd: access.cost(test.charge_nano_usd).flatten(), ..test });
        }
        if mark.is_none_or(|mark| mark.stands_until <= app.now()) {
            let detail = "The call was sent, but no answer was recorded. Test the model again.";
            return Err(Refusal::new(Code::ProviderUnavailable, detail).into());
        }
        tokio::time::sleep(POLL).await;
    }
}

/// Marks the test and sends it, unless a mark of the same test still stands. Returns what names that mark.
async fn send_once(app: App, access: Access, id: ConnectionId, model: String) -> Result<Digest> {
    let (mut tx, catalog) = lock(&app, &access).await?;
    let connection = catalog.get(id)?;
    require_use(&mut tx, &access, connection).await?;
    let (target, price) = (target_of(connection), connection.bounds.get(&model).map(|bound| &bound.price));
    let asked = Digest::of_json(&(access.credential, access.env(), id, target, &model, price));
    if connection_tests::find(&mut tx, asked).await?.is_some_and(|mark| app.now() < mark.stands_until) {
        return Ok(asked);
    }
    let mut request = ChatRequest::from_prompt(PROMPT);
    request.set("model", model.as_str());
    request.set_output_limit(OUTPUT_LIMIT);
    let request = wire::prepare(connection.binding.dialect, request, Use::Comparison)?;
    connection_tests::forget_before(&mut tx, id, app.now() - LIFETIME).await?;
    connection_tests::save(&mut tx, id, asked, app.now() + LIFETIME, None).await?;
    let summary = format!("Tested {model} on “{}”", connection.name);
    access.audit(&app, &mut tx, AuditAction::PaidCallStarted, id, summary).await?;
    tx.commit().await?;

    let test = send(&app, connection, model, request).await;
    let mut tx = app.db.write().await?;
    store::team::scopes::lock(&mut tx, access.scope.workspace).await?;
    if test.answered
        && target_of(store::providers::connections::catalog(&mut tx, &access.scope).await?.get(id)?) == target
    {
        store::providers::connections::note_answer(&mut tx, id, &test.model, app.now()).await?;
    }
    let stands_until = if test.answered { app.now() + ANSWER_STANDS } else { app.now() };
    connection_tests::save(&mut tx, id, asked, stands_until, Some(text::to_json(&test))).await?;
    tx.commit().await?;
    Ok(asked)
}

/// An answer vouches for one address and key.
fn target_of(connection: &Connection) -> Digest {
    Digest::of_json(&(&connection.binding, &connection.sealed_secret))
}

async fn send(app: &App, connection: &Connection, model: String, request: WireRequest) -> ConnectionTest {
    let endpoint = app.providers.endpoint(connection);
    let started = Instant::now();
    let result = async { app.providers.complete(&endpoint?, request, TIMEOUT).await }.await;
    let latency_ms = started.elapsed().as_millis() as u64;
    let usage = result.as_ref().ok().and_then(|completion| completion.usage);
    let charge_nano_usd =
        connection.bounds.get(&model).and_then(|bound| Charge::for_result(&result, &bound.price).amount());
    let (reason, message) = result.err().map(|error| (error.reason, error.message)).unzip();
    ConnectionTest { model, answered: reason.is_none(), latency_ms, usage, charge_nano_usd, reason, message }
}
