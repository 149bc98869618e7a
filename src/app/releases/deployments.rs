//! The head, and the deploys and rollbacks that move it.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    digest::Digest,
    id::ReleaseId,
    refusal::{Code, Refusal},
    releases::{
        configuration::Configuration,
        deploy::{self, DeploymentKind},
        gate::{CitedEvidence, DeployGate, EMBEDDINGS_IN_USE, EvidenceChange},
        outage::{self, Outage},
        rollouts::Rollout,
    },
    require,
    results::{decision::DecisionAction, evidence::Evidence},
    team::{access::ContentGrant, audit::AuditAction, permission::Permission},
    timestamp::Timestamp,
};
use utoipa::ToSchema;

use super::{Citation, NewRelease, drafts, rollouts};
use crate::{
    app::{Access, App, Page, Paging, Result, cases::content_objects::store_note, releases, results::evidence},
    store::{
        self, Tx,
        releases::{DeploymentRow, ReleaseRow},
    },
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Deploy {
    pub release_id: ReleaseId,
    /// The head's revision as last read, or 0 before the first deploy.
    pub expected_revision: i64,
    /// Deploys although the cited evidence fell below its bar, or its decision was withdrawn. This is audited.
    #[serde(default)]
    pub accept_changed_evidence: bool,
    /// Says why it ships, for changes that no decision covers.
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rollback {
    /// A release that has been live before.
    pub release_id: ReleaseId,
    pub expected_revision: i64,
}

/// A draft that should go live without a comparison, as a first baseline does.
pub struct DraftToApply {
    pub draft_revision: i64,
    /// The head's revision as last read. Without one, the draft replaces whatever is live.
    pub expected_revision: Option<i64>,
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum HeadState {
    /// Nothing has been deployed.
    Empty,
    /// Some gateway does not serve it yet.
    Applying,
    Applied,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Head {
    /// Counts deploys and rollbacks, so it is 0 before the first.
    pub revision: i64,
    pub state: HeadState,
    /// The release that was last deployed or rolled back to.
    pub release_id: Option<ReleaseId>,
    /// The newest release that every gateway has reached.
    pub applied_release_id: Option<ReleaseId>,
    /// The release that was live before it, which is the usual target of a rollback.
    pub previous_release_id: Option<ReleaseId>,
    /// The connections on which the release's routes cannot serve. This is absent while they all can.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outages: Vec<Outage>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Deployment {
    pub revision: i64,
    pub kind: DeploymentKind,
    pub release_id: ReleaseId,
    pub release_number: i64,
    /// This is content, so it is absent without `content.read`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub deployed_by: String,
    pub deployed_at: Timestamp,
}

pub async fn head(app: &App, access: &Access) -> Result<Head> {
    access.require(Permission::MetadataRead)?;
    head_in(app, &mut app.db.read().await?, access).await
}

async fn head_in(app: &App, tx: &mut Tx, access: &Access) -> Result<Head> {
    let recent = store::releases::deployments(tx, access.env(), Paging::default()).await?.items;
    let served = store::traffic::serving::oldest_served(tx, app.now()).await?.unwrap_or(i64::MAX);
    let release_id = recent.first().map(|newest| newest.release_id);
    let state = match recent.first() {
        None => HeadState::Empty,
        Some(newest) if newest.serving_version <= served => HeadState::Applied,
        Some(_) => HeadState::Applying,
    };
    let live = store::releases::heads::live_configuration(tx, ContentGrant::UNSEEN, access.env()).await?;
    Ok(Head {
        outages: outages_in(tx, access, &live).await?,
        revision: recent.first().map_or(0, |newest| newest.revision),
        state,
        release_id,
        applied_release_id: recent.iter().find(|row| row.serving_version <= served).map(|row| row.release_id),
        previous_release_id: recent.iter().map(|row| row.release_id).find(|id| Some(*id) != release_id),
    })
}

/// Lists the releases that a rollback leads back to, the nearest first.
pub async fn way_back(app: &App, access: &Access) -> Result<Vec<ReleaseId>> {
    access.require(Permission::MetadataRead)?;
    let history = store::releases::history(&mut app.db.read().await?, access.env()).await?;
    Ok(deploy::way_back(history))
}

/// Lists what would keep a release from serving, were it live now.
pub async fn outages(app: &App, access: &Access, id: ReleaseId) -> Result<Vec<Outage>> {
    access.require(Permission::MetadataRead)?;
    let mut tx = app.db.read().await?;
    let release = releases::find(&mut tx, access, id).await?;
    let configuration = drafts::configuration_unseen(&mut tx, access.env(), release.draft_revision).await?;
    outages_in(&mut tx, access, &configuration).await
}

pub(crate) async fn outages_in(tx: &mut Tx, access: &Access, configuration: &Configuration) -> Result<Vec<Outage>> {
    let catalog = store::providers::connections::catalog(tx, &access.scope).await?;
    let keyless = store::providers::connections::keyless(tx, &access.scope).await?;
    Ok(outage::outages(configuration, &catalog, &keyless))
}

/// Lists the newest first.
pub async fn list(app: &App, access: &Access, paging: Paging) -> Result<Page<Deployment>> {
    access.require(Permission::MetadataRead)?;
    let mut tx = app.db.read().await?;
    let page = store::releases::deployments(&mut tx, access.env(), paging).await?;
    let reasons = page.items.iter().filter_map(|row| row.reason_digest).collect_vec();
    let reasons = store::cases::contents::read(&mut tx, access.content_grant(), &reasons).await?;
    Ok(page.map(|row| Deployment {
        revision: row.revision,
        kind: row.kind,
        release_id: row.release_id,
        release_number: row.release_number,
        reason: reasons.shown(row.reason_digest),
        deployed_by: row.deployed_by,
        deployed_at: row.deployed_at,
    }))
}

pub async fn deploy(app: &App, access: &Access, deploy: Deploy) -> Result<Head> {
    let tx = access.lock_workspace(app, Permission::ReleasesDeploy).await?;
    deploy_in(app, tx, access, deploy).await
}

/// Creates a release from a draft and deploys it, both or neither. If the draft is live already, nothing changes.
/// Returns the release that serves it.
pub async fn apply_draft(app: &App, access: &Access, draft: DraftToApply) -> Result<ReleaseId> {
    let DraftToApply { draft_revision, expected_revision, reason } = draft;
    let mut tx = access.lock_workspace(app, Permission::ReleasesDeploy).await?;
    let head = store::releases::heads::find(&mut tx, access.env()).await?;
    if let Some(head) = head.as_ref().filter(|head| head.draft_revision == draft_revision) {
        return Ok(head.release_id);
    }
    let expected_revision = expected_revision.unwrap_or(head.map_or(0, |head| head.revision));
    let new = NewRelease { draft_revision, comparison: None, reason: None };
    let release_id = releases::create_in(app, &mut tx, access, new).await?.release_id;
    let deploy = Deploy { release_id, expected_revision, accept_changed_evidence: false, reason };
    deploy_in(app, tx, access, deploy).await?;
    Ok(release_id)
}

async fn deploy_in(app: &App, mut tx: Tx, access: &Access, deploy: Deploy) -> Result<Head> {
    let release = admit(app, &mut tx, access, &deploy).await?;
    let reason = store_note(&mut tx, access, "reason", deploy.reason.as_deref()).await?;
    commit_move(app, tx, access, &release, DeploymentKind::Deploy, reason).await
}

/// Makes the checks that a release passes before it gets any traffic, whether at once or in stages.
pub(super) async fn admit(app: &App, tx: &mut Tx, access: &Access, deploy: &Deploy) -> Result<ReleaseRow> {
    let release = releases::find(tx, access, deploy.release_id).await?;
    require_head_revision(tx, access, deploy.expected_revision).await?;
    if let Some(accepted) = check_gate(app, tx, access, &release, deploy).await? {
        let summary = format!("Accepted {} for {}", accepted.phrase(), releases::label(&release));
        access.audit(app, tx, AuditAction::ChangedEvidenceAccepted, release.id, summary).await?;
    }
    Ok(release)
}

/// A rollout gives its release more traffic only while the evidence that let it start still stands.
pub(super) async fn require_evidence_unchanged(
    app: &App,
    tx: &mut Tx,
    access: &Access,
    rollout: &Rollout,
) -> Result<()> {
    let release = releases::find(tx, access, rollout.release_id).await?;
    let Some((evidence, newest_decision)) = cited_run(app, tx, access, &release).await? else { return Ok(()) };
    let next = drafts::configuration_unseen(tx, access.env(), release.draft_revision).await?;
    let catalog = store::providers::connections::catalog(tx, &access.scope).await?;
    require!(catalog.effective_digest(&next) == release.effective_digest, Code::ComparisonEvidenceStale);
    match EvidenceChange::find(evidence.assessment().outcome, newest_decision) {
        Some(change) if !rollout.accepts_changed_evidence => {
            let detail =
                format!("The release now rests on {}. Roll it back, or accept that and deploy it.", change.phrase());
            Err(Refusal::new(Code::DecisionEvidenceChanged, detail).into())
        }
        _ => Ok(()),
    }
}

/// Returns the evidence that a release cites, with the newest decision on it.
async fn cited_run(
    app: &App,
    tx: &mut Tx,
    access: &Access,
    release: &ReleaseRow,
) -> Result<Option<(Evidence, DecisionAction)>> {
    let Some(citation) = Citation::from_row(release) else { return Ok(None) };
    let (_, evidence) = evidence::lock_ended(app, tx, access, citation.run()).await?;
    let newest = store::results::reviews::decisions(tx, citation.run_id, Paging::first(1)).await?.items.pop();
    Ok(Some((evidence, newest.ok_or(Code::ComparisonNotFound)?.action)))
}

/// Gathers what the domain's gate goes by, and asks it.
async fn check_gate(
    app: &App,
    tx: &mut Tx,
    access: &Access,
    release: &ReleaseRow,
    deploy: &Deploy,
) -> Result<Option<EvidenceChange>> {
    let cited = cited_run(app, tx, access, release).await?;
    // This is read again under the lock, since an owner may have protected it since this request began.
    let environment = store::team::scopes::environment(tx, access.env()).await?;
    let gives_reason = deploy.reason.as_ref().is_some_and(|text| !text.trim().is_empty());
    let in_use_since = app.now() - EMBEDDINGS_IN_USE;
    let gate = DeployGate {
        live: &store::releases::heads::live_configuration(tx, ContentGrant::UNSEEN, access.env()).await?,
        next: &drafts::configuration_unseen(tx, access.env(), release.draft_revision).await?,
        catalog: &store::providers::connections::catalog(tx, &access.scope).await?,
        cited: cited.as_ref().map(|(evidence, action)| CitedEvidence {
            evidence,
            newest_decision: *action,
            effective_digest: release.effective_digest,
        }),
        accepts_changed_evidence: deploy.accept_changed_evidence,
        has_reason: gives_reason || release.reason_digest.is_some(),
        protected: environment.is_some_and(|environment| environment.protected),
        last_answers: &store::providers::connections::last_answers(tx, &access.scope).await?,
        unrouted_embeddings: &store::traffic::insights::unrouted_embeddings(tx, access.env(), in_use_since).await?,
        now: app.now(),
    };
    Ok(gate.check()?)
}

/// Neither evidence nor protection holds a rollback up, since it returns to something that has served before.
pub async fn rollback(app: &App, access: &Access, rollback: Rollback) -> Result<Head> {
    let mut tx = access.lock_workspace(app, Permission::ReleasesDeploy).await?;
    let release = releases::find(&mut tx, access, rollback.release_id).await?;
    require_head_revision(&mut tx, access, rollback.expected_revision).await?;
    require!(release.last_deployed_at.is_some(), Code::ReleaseNeverApplied);
    commit_move(app, tx, access, &release, DeploymentKind::Rollback, None).await
}

/// Makes the comparison of the compare-and-swap. The workspace's lock keeps it true until the commit.
async fn require_head_revision(tx: &mut Tx, access: &Access, expected: i64) -> Result<()> {
    let head = store::releases::heads::find(tx, access.env()).await?;
    require!(head.map_or(0, |head| head.revision) == expected, Code::HeadRevisionChanged);
    Ok(())
}

/// A person's deploy or rollback ends any rollout, so that the head alone says what serves.
async fn commit_move(
    app: &App,
    mut tx: Tx,
    access: &Access,
    release: &ReleaseRow,
    kind: DeploymentKind,
    reason: Option<Digest>,
) -> Result<Head> {
    rollouts::steps::give_way(app, &mut tx, access, release).await?;
    move_head(app, &mut tx, access, release, kind, reason).await?;
    let head = head_in(app, &mut tx, access).await?;
    tx.commit().await?;
    Ok(head)
}

pub(super) async fn move_head(
    app: &App,
    tx: &mut Tx,
    access: &Access,
    release: &ReleaseRow,
    kind: DeploymentKind,
    reason_digest: Option<Digest>,
) -> Result<()> {
    let head = store::releases::heads::find(tx, access.env()).await?;
    let row = DeploymentRow {
        revision: head.map_or(1, |head| head.revision + 1),
        release_id: release.id,
        release_number: release.number,
        kind,
        reason_digest,
        serving_version: store::team::scopes::move_epoch(tx, access.scope.workspace).await?,
        deployed_by: access.name.clone(),
        deployed_at: app.now(),
    };
    store::releases::insert_deployment(tx, access.env(), &row).await?;
    crate::app::archive::put_back_draft(tx, access, release.draft_revision).await?;
    let (action, verb) = match kind {
        DeploymentKind::Deploy => (AuditAction::ReleaseDeployed, "Deployed"),
        DeploymentKind::Rollback => (AuditAction::ReleaseRolledBack, "Rolled back to"),
    };
    access.audit(app, tx, action, release.id, format!("{verb} {}", releases::label(release))).await?;
    protect_if_due(app, tx, access).await
}

/// A new Production is protected from its first release on. That one has nothing to be compared with, so it is spared.
async fn protect_if_due(app: &App, tx: &mut Tx, access: &Access) -> Result<()> {
    let environment = store::team::scopes::environment(tx, access.env()).await?;
    if environment.is_some_and(|environment| environment.protects_once_released) {
        store::team::scopes::set_protected(tx, access.env(), true).await?;
        let summary = "Protected the environment, now that it has a release";
        access.audit(app, tx, AuditAction::SettingsChanged, access.env(), summary).await?;
    }
    Ok(())
}
