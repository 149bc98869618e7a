//! The demo's Staging environment, in which one rollout completed and a guard rolled another back.
//!
//! Both really ran, on requests sent through the gateway while the clock was set back.

use anyhow::ensure;
use futures_util::{StreamExt, TryStreamExt, stream};
use switchproof_domain::{
    id::ConnectionId,
    money::NanoUsd,
    providers::{chat::ChatRequest, connection::Purpose},
    releases::rollouts::{
        quality::{LiveQuality, PROPOSED_CEILING},
        terms::{GuardLimits, Stage},
    },
    team::{
        access::{KeyKind, Permissions},
        membership::Level,
    },
    timestamp::Duration,
};

use super::{
    ROUTE, draft, go_live,
    models::{self, Model},
    team::{Account, has_content_grant},
    traffic,
};
use crate::{
    app::{
        Access, App, access,
        providers::connections::{self, ConnectionGrants},
        releases::{
            self, NewRelease, deployments,
            rollouts::{self, NewRollout, observing, quality},
        },
        team::{
            keys,
            scopes::{self, NewScope},
        },
        traffic::metering,
    },
    gateway,
    store::team::members,
};

/// The rollouts take less than this between them.
const SPAN: Duration = Duration::hours(3);
const ROUND: Duration = Duration::minutes(3);
const REQUESTS_PER_ROUND: usize = 40;
const MOST_ROUNDS: usize = 20;
/// They are small, so that the demo starts quickly.
const STAGES: [Stage; 3] = [
    Stage { percent: 25, shadow: false, min_requests: 15, min_seconds: 120 },
    Stage { percent: 50, shadow: false, min_requests: 25, min_seconds: 120 },
    Stage { percent: 100, shadow: false, min_requests: 40, min_seconds: 120 },
];

struct Staging<'a> {
    app: &'a App,
    owner: Access,
    connection: ConnectionId,
    runtime_key: String,
    tickets: Vec<&'a String>,
}

pub async fn run(
    app: &App,
    owner: &Access,
    team: &[Account],
    connection: ConnectionId,
    questions: &[String],
) -> anyhow::Result<()> {
    app.clock.shift(-SPAN);
    let new = NewScope {
        level: Level::Environment,
        name: "Staging".into(),
        monthly_budget: NanoUsd::ZERO,
        content_grant: true,
    };
    let environment = scopes::create(app, owner, new).await?;
    let mut tx = app.db.write().await?;
    for account in team {
        members::set(&mut tx, environment, account.id, account.role, has_content_grant(account.role)).await?;
    }
    tx.commit().await?;
    let owner = access::enter(app, owner.credential, environment).await?;
    connections::set_grants(
        app,
        &owner,
        connection,
        ConnectionGrants { grants: Purpose::ALL.into(), accept_outage: false },
    )
    .await?;
    go_live(app, &owner, draft(app, &owner, "Large model", connection, models::LARGE).await?).await?;
    let runtime_key = keys::create(app, &owner, KeyKind::Runtime, "Staging desk", Permissions::default()).await?.secret;
    let tickets = questions.iter().filter(|question| !question.starts_with("Reply")).collect();
    let staging = Staging { app, owner, connection, runtime_key, tickets };

    let quality = LiveQuality {
        judge_id: None,
        ceiling_micro_usd: PROPOSED_CEILING,
        monthly_ceiling_micro_usd: None,
        sample_percent: 100,
        max_points: None,
    };
    let elapsed = staging.roll_out("Small model", models::SMALL, None).await?
        + staging.roll_out("Tiny model", models::TINY, Some(quality)).await?;
    app.clock.shift(SPAN - elapsed);
    Ok(metering::flush(app).await?)
}

impl Staging<'_> {
    /// Sends traffic until the rollout has ended by itself. Returns how far that moved the clock.
    async fn roll_out(&self, name: &str, model: Model, live_quality: Option<LiveQuality>) -> anyhow::Result<Duration> {
        let Self { app, owner, .. } = self;
        let draft_revision = draft(app, owner, name, self.connection, model).await?;
        let release =
            releases::create(app, owner, NewRelease { draft_revision, comparison: None, reason: None }).await?;
        let new = NewRollout {
            release_id: release.release_id,
            expected_revision: deployments::head(app, owner).await?.revision,
            stages: Some(STAGES.into()),
            shadow: false,
            guards: GuardLimits::default(),
            live_quality,
            accept_changed_evidence: false,
            reason: None,
        };
        let id = rollouts::start(app, owner, new).await?.summary.rollout_id;
        let mut rounds = 0;
        while rounds < MOST_ROUNDS && rollouts::get(app, owner, id).await?.summary.state.is_open() {
            app.clock.shift(ROUND);
            self.send(rounds * REQUESTS_PER_ROUND).await?;
            observing::flush(app).await?;
            while quality::tend_all(app).await? == quality::Tended::Running {
                ensure!(!app.stopping.is_cancelled(), "stopped before the demo was ready");
                tokio::time::sleep(std::time::Duration::from_millis(10)).await;
            }
            rounds += 1;
        }
        app.clock.shift(ROUND);
        Ok(ROUND * (rounds as u32 + 1))
    }

    async fn send(&self, first: usize) -> anyhow::Result<()> {
        let gateway = gateway::router(self.app);
        // The greeting is all that the tiny model reads.
        let ask = |number: usize| {
            let ticket = self.tickets[number % self.tickets.len()];
            let mut request = ChatRequest::from_prompt(&format!("Good morning to you all, {ticket} #{number}"));
            request.set("model", ROUTE);
            request
        };
        let requests: Vec<_> = (first..first + REQUESTS_PER_ROUND).map(ask).collect();
        let sent = stream::iter(requests).map(|request| traffic::post(gateway.clone(), &self.runtime_key, request));
        sent.buffer_unordered(REQUESTS_PER_ROUND).try_collect().await
    }
}
