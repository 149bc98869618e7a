//! Every event, worded once. Each is queued in the transaction of its cause, and holds no content and no amount.

use serde_json::{Value, json};
use switchproof_domain::{
    id::{EnvironmentId, WebhookId, WorkspaceId},
    money::ledger::{BudgetWindow, Period},
    providers::connection::{Connection, ModelBound},
    releases::rollouts::Rollout,
    results::{decision::Decision, outcome::Outcome, summary::RunSummary},
    runs::shortlists::{
        course::{self, Entrant, ShortlistState},
        standing::Standing,
    },
    team::{
        membership::Level,
        webhooks::{DeliveryState, NEARLY_SPENT_PERCENT, WebhookEvent, is_about_to_expire, is_nearly_spent},
    },
    text::counted,
    timestamp::Timestamp,
};

use crate::{
    app::{Access, App, Result, runs::lookup},
    store::{
        self, Tx,
        releases::rollouts::StepRow,
        runs::{RunRow, shortlists::ShortlistRow},
        team::webhooks::{self, DeliveryRow},
    },
    system::new_id,
};

pub(super) struct Event {
    kind: WebhookEvent,
    summary: String,
    /// This is a path under the environment.
    page: String,
    details: Value,
    /// A webhook is told of one occasion once.
    occasion: Option<String>,
}

impl Event {
    fn new(kind: WebhookEvent, summary: String, page: &str, details: Value) -> Self {
        Self { kind, summary, page: page.to_owned(), details, occasion: None }
    }

    pub(super) fn delivery_to(&self, webhook_id: WebhookId, now: Timestamp) -> DeliveryRow {
        DeliveryRow {
            id: new_id(),
            webhook_id,
            event: self.kind,
            occasion: self.occasion.clone(),
            summary: self.summary.clone(),
            page: self.page.clone(),
            details: self.details.to_string(),
            created_at: now,
            state: DeliveryState::Pending,
            attempts: 0,
            due_at: Some(now),
            last_result: None,
        }
    }

    async fn queue(self, app: &App, tx: &mut Tx, environment: EnvironmentId) -> Result<()> {
        for webhook in webhooks::list(tx, environment).await? {
            if webhook.chosen_events().contains(&self.kind) {
                webhooks::add_delivery(tx, &self.delivery_to(webhook.id, app.now())).await?;
                app.news.send_replace(());
            }
        }
        Ok(())
    }
}

pub(super) fn test(access: &Access) -> Event {
    Event::new(WebhookEvent::Test, format!("{} sent a test.", access.name), "/settings/webhooks", json!({}))
}

fn page_of(run: &RunRow) -> String {
    format!("/comparisons/{}/runs/{}", run.comparison_id, run.id)
}

/// A shortlist speaks for its runs, and a rollout for those of its live quality.
pub(crate) async fn run_ended(
    app: &App,
    tx: &mut Tx,
    run: &RunRow,
    summary: &RunSummary,
    canceled: bool,
) -> Result<()> {
    budget_changed(app, tx, run.environment_id).await?;
    let rollout = store::releases::rollouts::active(tx, run.environment_id).await?;
    let is_live_quality = rollout.is_some_and(|rollout| rollout.quality.comparison_id == Some(run.comparison_id));
    if run.shortlist_id.is_some() || is_live_quality {
        return Ok(());
    }
    let (label, page) = (lookup::run_label(run), page_of(run));
    let ending = match summary.outcome {
        _ if canceled => "was cancelled.".to_owned(),
        Outcome::MeetsBar => {
            let points = summary.open_drop_points.unwrap_or(100.0);
            format!("meets its bar. The largest drop that it cannot rule out is {points:.1} points.")
        }
        Outcome::DoesNotMeetBar => "does not meet its bar.".to_owned(),
        Outcome::NotEnoughEvidence => "ended without enough evidence.".to_owned(),
    };
    let details = json!({
        "comparison_id": run.comparison_id,
        "run_id": run.id,
        "outcome": (!canceled).then_some(summary.outcome),
        "open_drop_points": summary.open_drop_points,
        "canceled": canceled,
    });
    let ended = Event::new(WebhookEvent::RunEnded, format!("{label} {ending}"), &page, details.clone());
    ended.queue(app, tx, run.environment_id).await?;

    let waiting = if canceled || summary.outcome == Outcome::DoesNotMeetBar {
        return Ok(());
    } else if summary.awaits_audit {
        audit_waiting(&label, &page, details)
    } else if summary.needs_attention > 0 {
        let sentence = format!("{label} has {} to review.", counted(summary.needs_attention, "answer"));
        Event::new(WebhookEvent::ReviewWaiting, sentence, &format!("{page}/review"), details)
    } else {
        return Ok(());
    };
    waiting.queue(app, tx, run.environment_id).await
}

fn audit_waiting(label: &str, page: &str, details: Value) -> Event {
    Event::new(WebhookEvent::AuditWaiting, format!("{label} waits for a person to audit its judge."), page, details)
}

pub(crate) async fn shortlist_ended(
    app: &App,
    tx: &mut Tx,
    shortlist: &ShortlistRow,
    label: &str,
    state: ShortlistState,
    entrants: &[Entrant],
) -> Result<()> {
    let outcome = course::outcome(entrants);
    let stop = match state {
        ShortlistState::Canceled => "was cancelled",
        ShortlistState::CeilingReached => "stopped at its ceiling",
        ShortlistState::Blocked => "could not go on",
        ShortlistState::Running | ShortlistState::Finished => "ended",
    };
    let finding = match outcome {
        Outcome::MeetsBar => "It has a winner",
        Outcome::DoesNotMeetBar => "No candidate meets the bar",
        Outcome::NotEnoughEvidence => "No candidate has been shown to meet the bar",
    };
    let page = format!("/comparisons/{}/shortlists/{}", shortlist.comparison_id, shortlist.id);
    let details = json!({
        "comparison_id": shortlist.comparison_id,
        "shortlist_id": shortlist.id,
        "state": state,
        "outcome": outcome,
    });
    let ended = Event::new(WebhookEvent::ShortlistEnded, format!("{label} {stop}. {finding}."), &page, details.clone());
    ended.queue(app, tx, shortlist.environment_id).await?;
    if entrants.iter().any(|entrant| entrant.standing == Standing::AwaitsAudit) {
        audit_waiting(label, &page, details).queue(app, tx, shortlist.environment_id).await?;
    }
    Ok(())
}

/// The deed is the audit log's sentence.
pub(crate) async fn decided(app: &App, tx: &mut Tx, run: &RunRow, decision: &Decision, deed: &str) -> Result<()> {
    let details = json!({
        "comparison_id": run.comparison_id,
        "run_id": run.id,
        "decision_id": decision.id,
        "action": decision.action,
        "outcome": decision.outcome,
    });
    let (sentence, page) = (format!("{}: {deed}.", decision.decided_by), format!("{}/decision", page_of(run)));
    Event::new(WebhookEvent::DecisionRecorded, sentence, &page, details).queue(app, tx, run.environment_id).await
}

pub(crate) async fn rollout_stepped(app: &App, tx: &mut Tx, rollout: &Rollout, step: &StepRow) -> Result<()> {
    let details = json!({"rollout_id": rollout.id, "release_id": rollout.release_id, "step": step.kind});
    let sentence = format!("{}: {}.", step.taken_by, step.summary);
    let page = format!("/releases/rollouts/{}", rollout.id);
    Event::new(WebhookEvent::RolloutStep, sentence, &page, details).queue(app, tx, rollout.environment_id).await
}

/// Warns each environment that shares this one's budget, if that is now nearly spent.
pub(crate) async fn budget_changed(app: &App, tx: &mut Tx, environment: EnvironmentId) -> Result<()> {
    let Some(environment) = store::team::scopes::environment(tx, environment).await? else { return Ok(()) };
    let listening = webhooks::environments_with_any(tx).await?;
    let mut sharing = store::team::scopes::environments_sharing(tx, &environment.scope, Level::Workspace).await?;
    sharing.retain(|environment| listening.contains(environment));
    for told in sharing {
        for warning in budget_warnings(app, tx, environment.scope.workspace).await? {
            warning.queue(app, tx, told).await?;
        }
    }
    Ok(())
}

async fn budget_warnings(app: &App, tx: &mut Tx, workspace: WorkspaceId) -> Result<Vec<Event>> {
    let windows = store::money::allocations::windows(tx, workspace, app.now()).await?;
    Ok(windows.iter().filter(|window| is_nearly_spent(window)).map(nearly_spent).collect())
}

/// Queues the warnings that come about with time: a price that nears its end, and what a long run or a trial has spent.
pub async fn warn(app: &App) -> Result<()> {
    let environments = webhooks::environments_with_any(&mut app.db.read().await?).await?;
    for environment in environments {
        let warnings = warnings(app, environment).await?;
        for warning in warnings {
            let mut tx = app.db.write().await?;
            warning.queue(app, &mut tx, environment).await?;
            tx.commit().await?;
        }
    }
    Ok(())
}

async fn warnings(app: &App, environment: EnvironmentId) -> Result<Vec<Event>> {
    let mut tx = app.db.read().await?;
    let Some(environment) = store::team::scopes::environment(&mut tx, environment).await? else {
        return Ok(Vec::new());
    };
    let catalog = store::providers::connections::catalog(&mut tx, &environment.scope).await?;
    let mut warnings = budget_warnings(app, &mut tx, environment.scope.workspace).await?;
    for connection in
        catalog.connections.values().filter(|connection| !connection.archived && !connection.grants.is_empty())
    {
        let expiring = connection.bounds.values().filter(|bound| is_about_to_expire(bound, app.now()));
        warnings.extend(expiring.map(|bound| price_expiring(connection, bound)));
    }
    Ok(warnings)
}

fn nearly_spent(window: &BudgetWindow) -> Event {
    let whose = if window.period == Period::Day { "today's" } else { "this month's" };
    let sentence = format!("At least {NEARLY_SPENT_PERCENT}% of {whose} budget is spent.");
    let details = json!({"period": window.period, "starts_at": window.starts_at});
    let occasion = Some(format!("budget {} {}", window.period, window.starts_at));
    Event { occasion, ..Event::new(WebhookEvent::BudgetNearlySpent, sentence, "/budget", details) }
}

fn price_expiring(connection: &Connection, bound: &ModelBound) -> Event {
    let (model, expires_at) = (&bound.model, bound.expires_at());
    let sentence = format!(
        "The price of {model} on “{}” expires on {}. Confirm it again to keep comparing with it.",
        connection.name,
        expires_at.datetime().date()
    );
    let details = json!({"connection_id": connection.id, "model": model, "expires_at": expires_at});
    let page = format!("/connections/{}", connection.id);
    let occasion = Some(format!("price {} {expires_at} {model}", connection.id));
    Event { occasion, ..Event::new(WebhookEvent::PriceExpiring, sentence, &page, details) }
}
