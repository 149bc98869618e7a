//! Releases: a draft frozen for deployment, with the decision or reason behind it. Creating one changes no traffic.

pub mod deployments;
pub mod drafts;
pub mod rollouts;
pub mod savings;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    digest::Digest,
    id::{ComparisonId, DecisionId, ReleaseId, RunId},
    refusal::{Code, Refusal},
    results::{decision::CitationFacts, evidence::Evidence, outcome::Outcome},
    runs::slot::Arm,
    team::{access::ContentGrant, audit::AuditAction, permission::Permission},
    timestamp::Timestamp,
};
use utoipa::ToSchema;

use super::{
    Access, App, Error, Page, Paging, Result,
    cases::content_objects::store_note,
    results::evidence,
    runs::{RunRef, lookup},
};
use crate::{
    store::{self, Tx, releases::ReleaseRow},
    system::new_id,
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRelease {
    pub draft_revision: i64,
    /// The decision that supports it. Creation checks that the draft is still what was tested.
    pub comparison: Option<Citation>,
    /// Says why it ships, for changes that no decision covers.
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Citation {
    pub comparison_id: ComparisonId,
    pub run_id: RunId,
    pub decision_id: DecisionId,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Release {
    pub release_id: ReleaseId,
    /// Counts from 1 within the environment.
    pub number: i64,
    pub name: String,
    pub draft_revision: i64,
    /// The effective digest as it stood when the release was created.
    pub effective_digest: Digest,
    pub comparison: Option<Citation>,
    /// How the cited run stands today. It is absent without `comparisons.run`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<ReleaseEvidence>,
    /// The routes that it changes and no case of the cited run exercised. Only the answer to its creation lists them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub untested_routes: Vec<String>,
    /// This is content, so it is absent without `content.read`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub reason_withheld: bool,
    /// It is the head's release.
    pub live: bool,
    pub last_deployed_at: Option<Timestamp>,
    pub created_by: String,
    pub created_at: Timestamp,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct ReleaseEvidence {
    pub outcome: Outcome,
    /// The largest drop that the run cannot rule out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open_drop_points: Option<f64>,
    /// The run carried the candidate's answers from one that held them to another standard.
    pub bar_set_after_answers: bool,
}

impl Citation {
    pub fn run(&self) -> RunRef {
        RunRef { comparison: self.comparison_id, run: self.run_id }
    }

    pub(super) fn from_row(row: &ReleaseRow) -> Option<Self> {
        Some(Self { comparison_id: row.comparison_id?, run_id: row.run_id?, decision_id: row.decision_id? })
    }
}

/// Says whether a release can be made from a decision.
pub enum AdoptionStatus {
    Ready,
    Adopted(Release),
    Refused(Refusal),
}

pub async fn create(app: &App, access: &Access, new: NewRelease) -> Result<Release> {
    let mut tx = access.lock_workspace(app, Permission::ReleasesDeploy).await?;
    let release = create_in(app, &mut tx, access, new).await?;
    tx.commit().await?;
    Ok(release)
}

/// Serves a button, which may be pressed twice: it answers with the release that already cites the decision, or that
/// was last made from the same draft.
pub async fn create_once(app: &App, access: &Access, new: NewRelease) -> Result<Release> {
    let mut tx = access.lock_workspace(app, Permission::ReleasesDeploy).await?;
    let earlier = match new.comparison {
        Some(citation) => store::releases::citing(&mut tx, access.env(), citation.decision_id).await?,
        None => store::releases::newest(&mut tx, access.env()).await?,
    };
    let is_same =
        |row: &ReleaseRow| row.draft_revision == new.draft_revision && Citation::from_row(row) == new.comparison;
    let release = match earlier.filter(is_same) {
        Some(row) => describe_one(&mut tx, access, row).await?,
        None => create_in(app, &mut tx, access, new).await?,
    };
    tx.commit().await?;
    Ok(release)
}

async fn create_in(app: &App, tx: &mut Tx, access: &Access, new: NewRelease) -> Result<Release> {
    let draft = drafts::find(tx, access.env(), new.draft_revision).await?;
    let catalog = store::providers::connections::catalog(tx, &access.scope).await?;
    let effective_digest = catalog.effective_digest(draft.configuration.whole(ContentGrant::UNSEEN));
    let mut untested_routes = Vec::new();
    if let Some(citation) = new.comparison {
        let (_, evidence) = evidence::lock_ended(app, tx, access, citation.run()).await?;
        require_citable(tx, access, citation, &evidence, effective_digest).await?;
        untested_routes.clone_from(&evidence.plan().untested_routes);
    }
    let newest = store::releases::newest(tx, access.env()).await?;
    let row = ReleaseRow {
        id: new_id(),
        number: newest.map_or(1, |newest| newest.number + 1),
        draft_revision: draft.revision,
        name: draft.name,
        effective_digest,
        comparison_id: new.comparison.map(|citation| citation.comparison_id),
        run_id: new.comparison.map(|citation| citation.run_id),
        decision_id: new.comparison.map(|citation| citation.decision_id),
        reason_digest: store_note(tx, access, "reason", new.reason.as_deref()).await?,
        created_by: access.name.clone(),
        created_at: app.now(),
        last_deployed_at: None,
    };
    store::releases::insert(tx, access.env(), &row).await?;
    access.audit(app, tx, AuditAction::ReleaseCreated, row.id, format!("Created {}", label(&row))).await?;
    let release = describe_one(tx, access, row).await?;
    Ok(Release { untested_routes, ..release })
}

/// Makes the checks that creating a release from the decision's candidate would, and writes nothing.
pub async fn adoption(app: &App, access: &Access, citation: Citation) -> Result<AdoptionStatus> {
    if let Some(release) = carrying_candidate(app, access, citation.run(), Some(citation.decision_id)).await? {
        return Ok(AdoptionStatus::Adopted(release));
    }
    let (mut tx, run, evidence) = evidence::read(app, access, citation.run()).await?;
    let [_, candidate] = drafts::of_plan(&mut tx, access.env(), &run.plan).await?;
    let effective_digest =
        store::providers::connections::catalog(&mut tx, &access.scope).await?.effective_digest(&candidate);
    match require_citable(&mut tx, access, citation, &evidence, effective_digest).await {
        Err(Error::Refused(refusal)) => Ok(AdoptionStatus::Refused(refusal)),
        checked => checked.map(|()| AdoptionStatus::Ready),
    }
}

async fn require_citable(
    tx: &mut Tx,
    access: &Access,
    citation: Citation,
    evidence: &Evidence,
    effective_digest: Digest,
) -> Result<()> {
    let decision = store::results::reviews::decision(tx, citation.run_id, citation.decision_id)
        .await?
        .ok_or(Code::ComparisonNotFound)?;
    let present = CitationFacts {
        live_release: store::releases::heads::live_release(tx, access.env()).await?,
        newest_revision: store::results::reviews::newest_decision_revision(tx, citation.run_id).await?,
        evidence_digest: evidence.digest(),
        effective_digest,
    };
    Ok(decision.require_citable(evidence, &present)?)
}

pub async fn get(app: &App, access: &Access, id: ReleaseId) -> Result<Release> {
    access.require(Permission::MetadataRead)?;
    let mut tx = app.db.read().await?;
    let row = find(&mut tx, access, id).await?;
    describe_one(&mut tx, access, row).await
}

/// Returns the newest release that adopted a decision.
pub async fn citing(app: &App, access: &Access, decision: DecisionId) -> Result<Option<Release>> {
    access.require(Permission::MetadataRead)?;
    let mut tx = app.db.read().await?;
    let row = store::releases::citing(&mut tx, access.env(), decision).await?;
    Ok(describe(&mut tx, access, row.into_iter().collect()).await?.pop())
}

/// Returns the release that carries a run's candidate: the live one if it does, or else the one that cites the
/// decision.
pub async fn carrying_candidate(
    app: &App,
    access: &Access,
    run: RunRef,
    decision: Option<DecisionId>,
) -> Result<Option<Release>> {
    match (serving_candidate(app, access, run).await?, decision) {
        (None, Some(decision)) => citing(app, access, decision).await,
        (live, _) => Ok(live),
    }
}

/// Returns the live release if it serves a run's candidate, whichever decision or reason it shipped on.
async fn serving_candidate(app: &App, access: &Access, run: RunRef) -> Result<Option<Release>> {
    access.require(Permission::MetadataRead)?;
    let mut tx = app.db.read().await?;
    let plan = lookup::run(&mut tx, access, run).await?.plan;
    let live = store::releases::heads::live_release(&mut tx, access.env()).await?;
    let Some(live) = live.filter(|live| Some(*live) != plan.arm(Arm::Baseline).subject.release()) else {
        return Ok(None);
    };
    let row = find(&mut tx, access, live).await?;
    if row.effective_digest != plan.arm(Arm::Candidate).effective_digest {
        return Ok(None);
    }
    Ok(Some(describe_one(&mut tx, access, row).await?))
}

/// Lists the newest first.
pub async fn list(app: &App, access: &Access, paging: Paging) -> Result<Page<Release>> {
    access.require(Permission::MetadataRead)?;
    let mut tx = app.db.read().await?;
    let Page { items, next_cursor } = store::releases::list(&mut tx, access.env(), paging).await?;
    Ok(Page { items: describe(&mut tx, access, items).await?, next_cursor })
}

pub(crate) async fn find(tx: &mut Tx, access: &Access, id: ReleaseId) -> Result<ReleaseRow> {
    Ok(store::releases::find(tx, access.env(), id).await?.ok_or_else(|| Refusal::not_found("release"))?)
}

pub(super) fn label(row: &ReleaseRow) -> String {
    format!("release {}, “{}”", row.number, row.name)
}

async fn describe_one(tx: &mut Tx, access: &Access, row: ReleaseRow) -> Result<Release> {
    Ok(describe(tx, access, vec![row]).await?.remove(0))
}

async fn describe(tx: &mut Tx, access: &Access, rows: Vec<ReleaseRow>) -> Result<Vec<Release>> {
    let live = store::releases::heads::live_release(tx, access.env()).await?;
    let reasons = rows.iter().filter_map(|row| row.reason_digest).collect_vec();
    let reasons = store::cases::contents::read(tx, access.content_grant(), &reasons).await?;
    let mut evidence = Vec::new();
    for row in &rows {
        evidence.push(cited_evidence(tx, access, row).await?);
    }
    let described = |(row, evidence): (ReleaseRow, _)| Release {
        release_id: row.id,
        number: row.number,
        draft_revision: row.draft_revision,
        effective_digest: row.effective_digest,
        comparison: Citation::from_row(&row),
        evidence,
        untested_routes: Vec::new(),
        reason: reasons.shown(row.reason_digest),
        reason_withheld: row.reason_digest.is_some() && access.content_grant().is_none(),
        live: live == Some(row.id),
        last_deployed_at: row.last_deployed_at,
        name: row.name,
        created_by: row.created_by,
        created_at: row.created_at,
    };
    Ok(rows.into_iter().zip(evidence).map(described).collect())
}

async fn cited_evidence(tx: &mut Tx, access: &Access, row: &ReleaseRow) -> Result<Option<ReleaseEvidence>> {
    let Some(id) = row.run_id.filter(|_| access.has(Permission::ComparisonsRun)) else { return Ok(None) };
    let run = store::runs::find(tx, access.env(), id).await?.ok_or(Code::ComparisonNotFound)?;
    Ok(run.summary.map(|summary| ReleaseEvidence {
        outcome: summary.outcome,
        open_drop_points: summary.open_drop_points,
        bar_set_after_answers: run.plan.bar_set_after_answers,
    }))
}
