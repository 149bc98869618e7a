//! Rollouts: starting one, and reading how it stands.

pub mod inbox;
pub mod live;
pub mod observing;
pub mod quality;
pub mod steps;
mod views;

use serde::{Deserialize, Serialize};
use switchproof_domain::{
    id::{ReleaseId, RolloutId},
    refusal::{Code, Refusal},
    releases::rollouts::{
        Rollout, RolloutState, StepKind,
        quality::{LiveQuality, QualityProgress},
        terms::{GuardLimits, Stage, Terms},
        watch::Watch,
    },
    require,
    team::{access::ContentGrant, permission::Permission},
    timestamp::Duration,
    traffic::{DAY, MINUTE, Window, projection::Cohort},
};
use utoipa::ToSchema;

pub use self::views::{GuardReport, GuardState, QualityReport, Reading, RolloutReport, RolloutSummary};
use super::{
    deployments::{self, Deploy},
    drafts,
};
use crate::{
    app::{Access, App, Page, Paging, Result, cases::content_objects::store_note, releases},
    store::{self, Tx},
    system::new_id,
};

/// A rollout is proposed if the changed routes have had requests within this time.
const RECENT_TRAFFIC: i64 = 7 * DAY;
/// A rollback by a guard is news for this long.
const LATELY: Duration = Duration::days(3);

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRollout {
    pub release_id: ReleaseId,
    /// The head's revision as last read.
    pub expected_revision: i64,
    /// These are 5%, 25% and 100% unless given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stages: Option<Vec<Stage>>,
    /// Puts a shadow of 10% in front of the stages.
    #[serde(default)]
    pub shadow: bool,
    #[serde(default)]
    #[schema(required = false)]
    pub guards: GuardLimits,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub live_quality: Option<LiveQuality>,
    /// This and `reason` are as in a deploy.
    #[serde(default)]
    pub accept_changed_evidence: bool,
    pub reason: Option<String>,
}

/// Passes the checks of a deploy, and starts the first stage.
pub async fn start(app: &App, access: &Access, new: NewRollout) -> Result<RolloutReport> {
    let NewRollout { release_id, expected_revision, stages, shadow, guards, live_quality, .. } = new;
    let mut tx = access.lock_workspace(app, Permission::ReleasesDeploy).await?;
    let stages = shadow.then_some(Stage::PROPOSED_SHADOW).into_iter().chain(stages.unwrap_or(Stage::PROPOSED.into()));
    let mut terms = Terms { stages: stages.collect(), guards, live_quality };
    terms.validate()?;
    let accept_changed_evidence = new.accept_changed_evidence;
    let deploy = Deploy { release_id, expected_revision, accept_changed_evidence, reason: new.reason };
    let release = deployments::admit(app, &mut tx, access, &deploy).await?;
    if let Some(mut earlier) = store::releases::rollouts::active(&mut tx, access.env()).await? {
        require!(!earlier.state.is_open(), Code::RolloutInProgress);
        steps::take(app, &mut tx, access, &mut earlier, StepKind::WatchEnded, Some("Another rollout began")).await?;
    }
    let nothing_live =
        || Refusal::invalid("Nothing is live yet, so there is nothing to compare with. Deploy it instead.");
    let head = store::releases::heads::find(&mut tx, access.env()).await?.ok_or_else(nothing_live)?;
    let next = drafts::configuration_unseen(&mut tx, access.env(), release.draft_revision).await?;
    let live = head.configuration.into_whole(ContentGrant::UNSEEN);
    let unchanged = "This release has the same routes as the live one, so there is nothing to roll out.";
    require!(live != next, Refusal::invalid(unchanged).at("release_id"));

    crate::app::archive::put_back_draft(&mut tx, access, release.draft_revision).await?;
    let mut progress = QualityProgress::default();
    if let Some(asked) = live_quality {
        let (declared, comparison) = quality::prepare(app, &mut tx, access, &release, [&live, &next], asked).await?;
        (terms.live_quality, progress.comparison_id) = (Some(declared), Some(comparison));
    }
    let mut rollout = Rollout {
        id: new_id(),
        environment_id: access.env(),
        release_id,
        previous_release_id: head.release_id,
        terms,
        state: RolloutState::Running,
        is_active: true,
        stage: 1,
        stage_started_at: app.now(),
        watch: Watch::default(),
        quality: progress,
        accepts_changed_evidence: accept_changed_evidence,
        reason_digest: store_note(&mut tx, access, "reason", deploy.reason.as_deref()).await?,
        credential: access.credential,
        started_by: access.name.clone(),
        started_at: app.now(),
        ended_at: None,
    };
    steps::take(app, &mut tx, access, &mut rollout, StepKind::Started, None).await?;
    steps::commit(app, tx, access, rollout).await
}

pub async fn get(app: &App, access: &Access, id: RolloutId) -> Result<RolloutReport> {
    access.require(Permission::MetadataRead)?;
    let mut tx = app.db.read().await?;
    let rollout = find(&mut tx, access, id).await?;
    views::report(app, &mut tx, access, rollout).await
}

/// Lists the newest first, of one release or of all.
pub async fn list(
    app: &App,
    access: &Access,
    release: Option<ReleaseId>,
    paging: Paging,
) -> Result<Page<RolloutSummary>> {
    access.require(Permission::MetadataRead)?;
    let mut tx = app.db.read().await?;
    let Page { items: rollouts, next_cursor } =
        store::releases::rollouts::list(&mut tx, access.env(), release, paging).await?;
    let mut items = Vec::new();
    for rollout in &rollouts {
        items.push(views::summary(app, &mut tx, access, rollout).await?);
    }
    Ok(Page { items, next_cursor })
}

/// Returns the rollout that is in progress, or the last one if it backed out lately and nothing has shipped since.
pub async fn noteworthy(app: &App, access: &Access) -> Result<Option<RolloutSummary>> {
    let Some(newest) = list(app, access, None, Paging::first(1)).await?.items.pop() else { return Ok(None) };
    let head = store::releases::heads::find(&mut app.db.read().await?, access.env()).await?;
    let has_backed_out = newest.tripped_guard.is_some()
        && newest.ended_at.is_some_and(|at| app.now() - at < LATELY)
        && head.is_some_and(|head| head.release_id == newest.previous_release_id);
    Ok((newest.state.is_open() || has_backed_out).then_some(newest))
}

/// Counts the recent requests that a release would treat differently. With any, a rollout is the way to ship it.
pub async fn affected_requests(app: &App, access: &Access, id: ReleaseId) -> Result<i64> {
    access.require(Permission::MetadataRead)?;
    let mut tx = app.db.read().await?;
    let release = releases::find(&mut tx, access, id).await?;
    let next = drafts::configuration_unseen(&mut tx, access.env(), release.draft_revision).await?;
    let live = store::releases::heads::live_configuration(&mut tx, ContentGrant::UNSEEN, access.env()).await?;
    let window = Window::latest(RECENT_TRAFFIC, app.now()).widened_to(MINUTE);
    let cohort = Cohort { window, release_id: None, route: None };
    let lanes = store::traffic::insights::by_lane(&mut tx, access.env(), &cohort).await?;
    let changed = lanes.iter().filter(|row| row.lane.is_changed_between(&live, &next));
    Ok(changed.map(|row| row.totals.requests).sum())
}

async fn find(tx: &mut Tx, access: &Access, id: RolloutId) -> Result<Rollout> {
    let rollout = store::releases::rollouts::find(tx, access.env(), id).await?;
    Ok(rollout.ok_or_else(|| Refusal::not_found("rollout"))?)
}
