//! A rollout's steps. Each is taken under the workspace's lock, in one transaction with the head's move, so a step is
//! taken once whatever the number of nodes, and a crash leaves it either whole or undone.

use serde::{Deserialize, Serialize};
use switchproof_domain::{
    id::{EnvironmentId, RolloutId},
    refusal::Code,
    releases::{
        deploy::DeploymentKind,
        rollouts::{Rollout, RolloutState, Side, StepKind},
    },
    require,
    team::{audit::AuditAction, permission::Permission},
    text::listed,
};
use utoipa::ToSchema;

use super::{RolloutReport, find, observing, views};
use crate::{
    app::{
        Access, App, Error, Result, access,
        releases::{self, deployments, drafts},
        team::webhooks::events,
        traffic::serving,
    },
    store::{
        self, Tx,
        releases::{
            ReleaseRow,
            rollouts::{self, StepRow},
        },
    },
};

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = RolloutAdvance)]
pub struct Advance {
    /// The stage as last read, so that two people who advance at once skip none.
    pub from_stage: i64,
}

/// Holds the present stage. The guards go on.
pub async fn pause(app: &App, access: &Access, id: RolloutId) -> Result<RolloutReport> {
    by_hand(app, access, id, |_| Ok(StepKind::Paused)).await
}

pub async fn resume(app: &App, access: &Access, id: RolloutId) -> Result<RolloutReport> {
    by_hand(app, access, id, |_| Ok(StepKind::Resumed)).await
}

/// Ends the present stage without waiting for it.
pub async fn advance(app: &App, access: &Access, id: RolloutId, advance: Advance) -> Result<RolloutReport> {
    let step = |rollout: &Rollout| {
        require!(rollout.stage == advance.from_stage, Code::RolloutChanged);
        Ok(rollout.step_forward())
    };
    by_hand(app, access, id, step).await
}

pub async fn roll_back(app: &App, access: &Access, id: RolloutId) -> Result<RolloutReport> {
    by_hand(app, access, id, |_| Ok(StepKind::RolledBack)).await
}

/// Ends the guards and live quality that went on after the rollout was complete.
pub async fn end_watch(app: &App, access: &Access, id: RolloutId) -> Result<RolloutReport> {
    by_hand(app, access, id, |_| Ok(StepKind::WatchEnded)).await
}

async fn by_hand(
    app: &App,
    access: &Access,
    id: RolloutId,
    choose: impl FnOnce(&Rollout) -> Result<StepKind>,
) -> Result<RolloutReport> {
    let mut tx = access.lock_workspace(app, Permission::ReleasesDeploy).await?;
    let mut rollout = find(&mut tx, access, id).await?;
    let step = choose(&rollout)?;
    let is_onward = matches!(step, StepKind::Advanced | StepKind::Completed);
    if is_onward || step == StepKind::Resumed {
        deployments::require_evidence_unchanged(app, &mut tx, access, &rollout).await?;
    }
    let skipped = Some(rollout.holds(app.now())).filter(|holds| is_onward && !holds.is_empty());
    let cause = skipped.map(|holds| format!("The stage was still waiting for {}", listed(&holds)));
    take_with_head(app, &mut tx, access, &mut rollout, step, cause.as_deref()).await?;
    commit(app, tx, access, rollout).await
}

/// This node follows the step before it answers. The others do within their next refresh.
pub(super) async fn commit(app: &App, mut tx: Tx, access: &Access, rollout: Rollout) -> Result<RolloutReport> {
    let report = views::report(app, &mut tx, access, rollout).await?;
    tx.commit().await?;
    serving::refresh(app).await.ok();
    Ok(report)
}

/// Takes the steps that time alone has made due. One that fails holds no other up. Returns whether any rollout is running.
pub async fn take_all_due(app: &App) -> Result<bool> {
    let active = rollouts::all_active(&mut app.db.read().await?).await?;
    let mut outcome = Ok(());
    for rollout in active.iter().filter(|rollout| rollout.due(app.now()).is_some()) {
        outcome = outcome.and(take_due(app, rollout).await);
    }
    outcome.map(|()| active.iter().any(|rollout| rollout.state == RolloutState::Running))
}

async fn take_due(app: &App, rollout: &Rollout) -> Result<()> {
    let Some(locked) = Locked::open(app, rollout.environment_id, rollout.id).await? else { return Ok(()) };
    locked.commit(app).await
}

/// An active rollout that the system is changing.
pub(super) struct Locked {
    pub tx: Tx,
    pub rollout: Rollout,
    system: Access,
    as_read: Rollout,
}

impl Locked {
    pub async fn open(app: &App, environment: EnvironmentId, id: RolloutId) -> Result<Option<Self>> {
        let mut tx = app.db.write().await?;
        let system = access::as_system(&mut tx, environment).await?;
        store::team::scopes::lock(&mut tx, system.scope.workspace).await?;
        let active = rollouts::active(&mut tx, environment).await?.filter(|rollout| rollout.id == id);
        Ok(active.map(|rollout| Self { tx, system, as_read: rollout.clone(), rollout }))
    }

    /// Saves it, with the step that it has made due.
    pub async fn commit(self, app: &App) -> Result<()> {
        let Self { mut tx, mut rollout, system, as_read } = self;
        observing::keep_readings(&mut tx, &as_read, &rollout, app.now()).await?;
        let Some((step, cause)) = own_step(app, &mut tx, &system, &rollout).await? else {
            rollouts::save(&mut tx, &rollout).await?;
            return Ok(tx.commit().await?);
        };
        take_with_head(app, &mut tx, &system, &mut rollout, step, cause.as_deref()).await?;
        tx.commit().await?;
        serving::refresh(app).await.map(drop)
    }
}

/// Returns the step that is due, or the one that has to do instead, with its cause.
async fn own_step(
    app: &App,
    tx: &mut Tx,
    system: &Access,
    rollout: &Rollout,
) -> Result<Option<(StepKind, Option<String>)>> {
    match rollout.due(app.now()) {
        Some(StepKind::RolledBack) if rollout.head_side() == Side::New => {
            let previous = releases::find(tx, system, rollout.previous_release_id).await?;
            let routes = drafts::configuration_unseen(tx, system.env(), previous.draft_revision).await?;
            let Some(outage) = deployments::outages_in(tx, system, &routes).await?.pop() else {
                return Ok(Some((StepKind::RolledBack, rollout.verdict())));
            };
            let (verdict, number) = (rollout.verdict().unwrap_or_default(), previous.number);
            let cause = format!("{verdict}. Release {number} cannot take the traffic back: {}", outage.sentence());
            Ok(rollout.step_without_a_way_back().map(|step| (step, Some(cause))))
        }
        Some(step @ (StepKind::Advanced | StepKind::Completed)) => {
            match deployments::require_evidence_unchanged(app, tx, system, rollout).await {
                Err(Error::Refused(refusal)) => Ok(Some((StepKind::Paused, Some(refusal.detail)))),
                checked => checked.map(|()| Some((step, None))),
            }
        }
        due => Ok(due.map(|step| (step, rollout.verdict()))),
    }
}

/// Ends the active rollout, if there is one, now that someone has deployed or rolled back to this release.
pub(in crate::app::releases) async fn give_way(
    app: &App,
    tx: &mut Tx,
    access: &Access,
    head: &ReleaseRow,
) -> Result<()> {
    let Some(mut rollout) = rollouts::active(tx, access.env()).await? else { return Ok(()) };
    while let Some(step) = rollout.step_after_move_to(head.id) {
        let cause = format!("All traffic was sent to release {}", head.number);
        take(app, tx, access, &mut rollout, step, Some(&cause)).await?;
    }
    Ok(())
}

async fn take_with_head(
    app: &App,
    tx: &mut Tx,
    access: &Access,
    rollout: &mut Rollout,
    step: StepKind,
    cause: Option<&str>,
) -> Result<()> {
    let before = rollout.head_side();
    take(app, tx, access, rollout, step, cause).await?;
    let (kind, reason) = match rollout.head_side() {
        side if side == before => return Ok(()),
        Side::New => (DeploymentKind::Deploy, rollout.reason_digest),
        Side::Previous => (DeploymentKind::Rollback, None),
    };
    // The requests that wait for a run were answered by a release that is no longer its baseline.
    rollouts::samples::end_wait(tx, rollout.id).await?;
    let release = releases::find(tx, access, rollout.release(rollout.head_side())).await?;
    deployments::move_head(app, tx, access, &release, kind, reason).await
}

/// Every step of every rollout passes through here, inside the transaction that takes it. The summary holds no content.
pub(super) async fn take(
    app: &App,
    tx: &mut Tx,
    access: &Access,
    rollout: &mut Rollout,
    step: StepKind,
    cause: Option<&str>,
) -> Result<()> {
    rollout.take(step, app.now())?;
    let label = releases::label(&releases::find(tx, access, rollout.release_id).await?);
    let stage = rollout.current_stage().phrase();
    let deed = match step {
        StepKind::Started => format!("Began to roll out {label}, with {stage}"),
        StepKind::Advanced => format!("Advanced {label}, to {stage}"),
        StepKind::Paused => format!("Paused the rollout of {label}, at {stage}"),
        StepKind::Resumed => format!("Resumed the rollout of {label}, at {stage}"),
        StepKind::Completed => format!("Completed the rollout of {label}"),
        StepKind::RolledBack => format!("Rolled back {label}, from {stage}"),
        StepKind::WatchEnded => format!("Stopped watching {label}"),
    };
    let summary = cause.map_or_else(|| deed.clone(), |cause| format!("{deed}. {}", cause.trim_end_matches('.')));
    rollouts::save(tx, rollout).await?;
    let row = StepRow { kind: step, summary, taken_by: access.name.clone(), taken_at: app.now() };
    rollouts::append_step(tx, rollout.id, &row).await?;
    events::rollout_stepped(app, tx, rollout, &row).await?;
    store::team::scopes::move_serving_version(tx).await?;
    access.audit(app, tx, AuditAction::RolloutStepTaken, rollout.id, row.summary).await
}
