//! The head, and the deploys and rollbacks that move it.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    id::ReleaseId,
    refusal::{Code, Refusal},
    releases::deploy::{Change, DeploymentKind},
    require,
    results::outcome::Outcome,
    team::{audit::AuditAction, permission::Permission},
    timestamp::Timestamp,
};
use utoipa::ToSchema;

use super::{Citation, drafts};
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
    /// Deploys although later reviews took the cited evidence below its bar. This is audited.
    #[serde(default)]
    pub accept_changed_evidence: bool,
    /// Why it ships, for changes that no decision covers.
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rollback {
    /// A release that has been live before.
    pub release_id: ReleaseId,
    pub expected_revision: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum HeadState {
    /// Nothing has been deployed.
    Empty,
    /// Some gateway does not serve it yet.
    Applying,
    Applied,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Head {
    /// 0 before the first deploy.
    pub revision: i64,
    pub state: HeadState,
    /// What was last deployed or rolled back to.
    pub release_id: Option<ReleaseId>,
    /// The newest release that every gateway has reached.
    pub applied_release_id: Option<ReleaseId>,
    /// What was live before it: the usual target of a rollback.
    pub previous_release_id: Option<ReleaseId>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Deployment {
    pub revision: i64,
    pub kind: DeploymentKind,
    pub release_id: ReleaseId,
    pub release_number: i64,
    /// Content: absent without `content.read`.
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
    Ok(Head {
        revision: recent.first().map_or(0, |newest| newest.revision),
        state,
        release_id,
        applied_release_id: recent.iter().find(|row| row.serving_version <= served).map(|row| row.release_id),
        previous_release_id: recent.iter().map(|row| row.release_id).find(|id| Some(*id) != release_id),
    })
}

/// Newest first.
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
    let (mut tx, release) = begin_move(app, access, deploy.release_id, deploy.expected_revision).await?;
    let live = store::releases::heads::live_configuration(&mut tx, access.env()).await?;
    let next = drafts::find(&mut tx, access.env(), release.draft_revision).await?.configuration;
    let (change, catalog) =
        (Change { live: &live, next: &next }, store::providers::connections::catalog(&mut tx, &access.scope).await?);

    let mut cited = None;
    if let Some(citation) = Citation::from_row(&release) {
        require!(catalog.effective_digest(&next) == release.effective_digest, Code::ComparisonEvidenceStale);
        let (_, evidence) = evidence::lock_ended(app, &mut tx, access, citation.run()).await?;
        if evidence.assessment().outcome != Outcome::MeetsBar {
            let detail = "Later reviews mean that the cited evidence no longer meets its bar. \
                          Look at them, and accept the changed evidence if you still want to deploy.";
            require!(deploy.accept_changed_evidence, Refusal::new(Code::DecisionEvidenceChanged, detail));
            let summary = format!("Accepted evidence below its bar for {}", releases::label(&release));
            access.audit(app, &mut tx, AuditAction::ChangedEvidenceAccepted, release.id, summary).await?;
        }
        cited = Some(evidence);
    }
    change.require_servable(&catalog)?;
    // Read again under the lock, since an owner may have set it since this request began.
    if store::team::scopes::environment(&mut tx, access.env()).await?.is_some_and(|environment| environment.protected) {
        let has_reason =
            release.reason_digest.is_some() || deploy.reason.as_ref().is_some_and(|text| !text.trim().is_empty());
        change.require_covered(cited.as_ref().map(|evidence| evidence.sample()), has_reason)?;
        change.require_fresh_answers(
            &store::providers::connections::last_answers(&mut tx, &access.scope).await?,
            app.now(),
        )?;
    }
    let step = Move { kind: DeploymentKind::Deploy, from_revision: deploy.expected_revision, reason: deploy.reason };
    commit_move(app, tx, access, &release, step).await
}

/// Never held up by evidence or protection: it returns to something that has served before.
pub async fn rollback(app: &App, access: &Access, rollback: Rollback) -> Result<Head> {
    let (tx, release) = begin_move(app, access, rollback.release_id, rollback.expected_revision).await?;
    require!(release.last_deployed_at.is_some(), Code::ReleaseNeverApplied);
    let step = Move { kind: DeploymentKind::Rollback, from_revision: rollback.expected_revision, reason: None };
    commit_move(app, tx, access, &release, step).await
}

struct Move {
    kind: DeploymentKind,
    from_revision: i64,
    reason: Option<String>,
}

/// The compare of the compare-and-swap. The workspace's lock holds it true until the commit.
async fn begin_move(app: &App, access: &Access, id: ReleaseId, expected_revision: i64) -> Result<(Tx, ReleaseRow)> {
    let mut tx = access.lock_workspace(app, Permission::ReleasesDeploy).await?;
    let release = releases::find(&mut tx, access, id).await?;
    let revision = store::releases::heads::find(&mut tx, access.env()).await?.map_or(0, |head| head.revision);
    require!(revision == expected_revision, Code::HeadRevisionChanged);
    Ok((tx, release))
}

async fn commit_move(app: &App, mut tx: Tx, access: &Access, release: &ReleaseRow, step: Move) -> Result<Head> {
    let row = DeploymentRow {
        revision: step.from_revision + 1,
        release_id: release.id,
        release_number: release.number,
        kind: step.kind,
        reason_digest: store_note(&mut tx, "reason", step.reason.as_deref()).await?,
        serving_version: store::team::scopes::move_epoch(&mut tx, access.scope.workspace).await?,
        deployed_by: access.name.clone(),
        deployed_at: app.now(),
    };
    store::releases::insert_deployment(&mut tx, access.env(), &row).await?;
    let (action, verb) = match step.kind {
        DeploymentKind::Deploy => (AuditAction::ReleaseDeployed, "Deployed"),
        DeploymentKind::Rollback => (AuditAction::ReleaseRolledBack, "Rolled back to"),
    };
    access.audit(app, &mut tx, action, release.id, format!("{verb} {}", releases::label(release))).await?;
    let head = head_in(app, &mut tx, access).await?;
    tx.commit().await?;
    Ok(head)
}
