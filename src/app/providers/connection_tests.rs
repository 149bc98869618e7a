//! Testing a model on a connection, with one tiny paid call that a double click does not repeat on any node.

use std::time::Duration;

use anyhow::Context;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    digest::Digest,
    id::ConnectionId,
    money::{NanoUsd, ledger::Spending, pricing::Usage},
    providers::{call::Reason, connection::Connection},
    refusal::{Code, Refusal},
    runs::prepared_call,
    team::{audit::AuditAction, permission::Permission},
    text, timestamp,
};
use utoipa::ToSchema;

use super::connections::{lock, require_use};
use crate::{
    app::{
        Access, App, Result,
        money::{
            budget::{self, Reservation},
            journal::FinishedCall,
            purchases,
        },
    },
    store::{self, providers::connection_tests},
};

const TIMEOUT: Duration = Duration::from_secs(60);
/// Past this, the node that made the call is taken to have died.
const LIFETIME: timestamp::Duration = timestamp::Duration::seconds(TIMEOUT.as_secs() as i64 + 10);
/// An answer stands for this long, because a quick provider answers between the two clicks of a double click.
const ANSWER_STANDS: timestamp::Duration = timestamp::Duration::seconds(2);
const POLL: Duration = Duration::from_millis(100);

/// Says how a test call went. A provider's refusal is a result, not an error.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ConnectionTest {
    pub model: String,
    pub answered: bool,
    pub latency_ms: u64,
    pub usage: Option<Usage>,
    /// It is null without reported usage, a confirmed price or `cost.read`.
    pub charge_nano_usd: Option<NanoUsd>,
    pub reason: Option<Reason>,
    /// This is what the provider or the network said.
    pub message: Option<String>,
}

impl From<FinishedCall> for ConnectionTest {
    fn from(FinishedCall { marked, result, charge, latency }: FinishedCall) -> Self {
        let usage = result.as_ref().ok().and_then(|completion| completion.usage);
        let (reason, message) = result.err().map(|error| (error.reason, error.message)).unzip();
        Self {
            model: marked.call.model,
            answered: reason.is_none(),
            latency_ms: latency.as_millis() as u64,
            usage,
            charge_nano_usd: charge.amount(),
            reason,
            message,
        }
    }
}

/// Sends the call by the same path as a comparison cell. A second click is answered with the first one's result.
pub async fn run(app: &App, access: &Access, id: ConnectionId, model: &str) -> Result<ConnectionTest> {
    access.require(Permission::ConfigWrite)?;
    let model = text::name("model", model)?;
    // The work is detached, since a browser drops the first click's request.
    let work = app.tasks.spawn(send_once(app.clone(), access.clone(), id, model));
    let test_digest = work.await.context("a connection test's task failed")??;
    loop {
        let mark = connection_tests::find(&mut app.db.read().await?, test_digest).await?;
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
    let (target, price) = (address_and_key(connection), connection.bounds.get(&model).map(|bound| &bound.price));
    let test_digest = Digest::of_json(&(access.credential, access.env(), id, target, &model, price));
    if connection_tests::find(&mut tx, test_digest).await?.is_some_and(|mark| app.now() < mark.stands_until) {
        return Ok(test_digest);
    }
    let call = prepared_call::connection_test(connection, &model)?;
    connection_tests::forget_before(&mut tx, id, app.now() - LIFETIME).await?;
    connection_tests::save(&mut tx, id, test_digest, app.now() + LIFETIME, None).await?;
    let tested = format!("{model} on “{}”", connection.name);
    access.audit(&app, &mut tx, AuditAction::PaidCallStarted, id, format!("Tested {tested}")).await?;
    let reservation = Reservation {
        spending: Spending::ConnectionTest,
        subject: id.to_string(),
        label: format!("a test of {tested}"),
        idempotency_key: None,
        amount: call.maximum.unwrap_or_default(),
        // A test counts against the budget but is never refused by it: live traffic may depend on checking a new key.
        ceiling: NanoUsd::ZERO,
        expires_at: Some(app.now() + LIFETIME),
    };
    let allocation = budget::reserve(&app, &mut tx, &access, reservation).await?;

    let (journal, mut finished) = purchases::mark_and_send(&app, tx, allocation, &catalog, vec![call], TIMEOUT).await?;
    purchases::close(&app, journal).await?;
    let test = ConnectionTest::from(finished.pop().context("a connection test made no call")?);

    let mut tx = app.db.write().await?;
    store::team::scopes::lock(&mut tx, access.scope.workspace).await?;
    if test.answered
        && address_and_key(store::providers::connections::catalog(&mut tx, &access.scope).await?.get(id)?) == target
    {
        store::providers::connections::note_answer(&mut tx, id, &test.model, app.now()).await?;
    }
    let stands_until = if test.answered { app.now() + ANSWER_STANDS } else { app.now() };
    connection_tests::save(&mut tx, id, test_digest, stands_until, Some(text::to_json(&test))).await?;
    tx.commit().await?;
    Ok(test_digest)
}

/// An answer vouches for one address and key.
fn address_and_key(connection: &Connection) -> Digest {
    Digest::of_json(&(&connection.binding, &connection.sealed_secret, &connection.sealed_headers))
}
