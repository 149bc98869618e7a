//! Publishing a selection of cases as a comparison's next sample version.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    cases::sample::{AnswerKey, ComparisonKind, Sample, SampleCase},
    id::{CaseId, ComparisonId, ContentId},
    limits::HIGHEST_SAMPLE_LIMIT,
    refusal::{Code, Refusal},
    require,
    salt::Salt,
    team::{access::ContentGrant, permission::Permission},
};
use utoipa::ToSchema;

use super::{SampleVersion, critical_cases};
use crate::{
    app::{Access, App, Result, runs::lookup, team::scopes},
    store::{
        self, Tx,
        runs::comparisons::{ComparisonRow, SampleRow},
    },
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ChosenCase {
    pub case_id: CaseId,
    pub case_version: i64,
    #[serde(default)]
    pub critical: bool,
    /// For a labeled comparison. Left out, it is the case's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_label: Option<String>,
    /// A content object, for a judged comparison. Left out, they are the case's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference_notes_id: Option<ContentId>,
    /// Lets a judged comparison take the case even if it has no notes. Its runs then need a `pairwise` or `rubric` judge.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub notes_optional: bool,
}

impl ChosenCase {
    /// A case version with its own answer key, which a judged comparison lets it lack.
    pub fn new(case_id: CaseId, case_version: i64, critical: bool) -> Self {
        Self { case_id, case_version, critical, expected_label: None, reference_notes_id: None, notes_optional: true }
    }
}

/// The same selection, in any order, answers with the version that already holds it.
pub async fn publish(app: &App, access: &Access, id: ComparisonId, chosen: &[ChosenCase]) -> Result<SampleVersion> {
    let mut tx = app.db.write().await?;
    let comparison = lookup::comparison(&mut tx, access, id).await?;
    let published = publish_in(app, &mut tx, access, &comparison, &with_salts(access, chosen)).await?;
    tx.commit().await?;
    Ok(published)
}

/// Does what [`publish`] does, but a case that the current version has at the same version keeps the answer key that
/// it was given there.
pub async fn publish_next(
    app: &App,
    access: &Access,
    id: ComparisonId,
    chosen: &[ChosenCase],
) -> Result<SampleVersion> {
    let mut tx = app.db.write().await?;
    let comparison = lookup::comparison(&mut tx, access, id).await?;
    let current = store::runs::comparisons::sample(&mut tx, id, comparison.current_sample_version).await?;
    let current = current.unwrap_or_default();
    let notes = current.0.iter().filter_map(|case| case.key.notes).collect_vec();
    let notes_ids = store::cases::content_objects::ids_by_digest(&mut tx, access.env(), &notes).await?;
    let by_version: HashMap<_, _> = current.0.iter().map(|case| ((case.case_id, case.case_version), case)).collect();
    let mut chosen = with_salts(access, chosen);
    chosen.retain(|(case, _)| by_version.get(&(case.case_id, case.case_version)).is_none_or(|held| !held.erased));
    for (case, salt) in &mut chosen {
        if let Some(held) = by_version.get(&(case.case_id, case.case_version)) {
            case.expected_label.clone_from(&held.key.label);
            case.reference_notes_id = held.key.notes.and_then(|digest| notes_ids.get(&digest).copied());
            *salt = held.salt;
        }
    }
    let published = publish_in(app, &mut tx, access, &comparison, &chosen).await?;
    tx.commit().await?;
    Ok(published)
}

/// Pairs the cases of this caller's request with the salt for their answer keys.
pub(in crate::app::runs) fn with_salts(access: &Access, chosen: &[ChosenCase]) -> Vec<(ChosenCase, Salt)> {
    let gives_key = |case: &ChosenCase| case.expected_label.is_some() || case.reference_notes_id.is_some();
    chosen.iter().map(|case| (case.clone(), access.salt(case.case_id, gives_key(case)))).collect()
}

pub(in crate::app::runs) async fn publish_in(
    app: &App,
    tx: &mut Tx,
    access: &Access,
    comparison: &ComparisonRow,
    chosen: &[(ChosenCase, Salt)],
) -> Result<SampleVersion> {
    access.require(Permission::TestsRun)?;
    let ids = chosen.iter().map(|(case, _)| case.case_id).collect_vec();
    Sample::check_selection(&ids, access.environment.sample_limit)?;
    let sample = assemble(tx, access, comparison.kind, chosen).await?;
    save(app, tx, access, comparison.comparison_id, sample).await
}

/// Publishes a sample's cases as they are, followed by further ones. A case that the current version marks stays
/// marked.
pub(in crate::app::runs) async fn extend(
    app: &App,
    access: &Access,
    id: ComparisonId,
    mut sample: Sample,
    further: &[ChosenCase],
) -> Result<SampleVersion> {
    access.require(Permission::TestsRun)?;
    let marked: HashSet<_> = critical_cases(app, access, id).await?.into_iter().collect();
    let mut tx = app.db.write().await?;
    let kind = lookup::comparison(&mut tx, access, id).await?.kind;
    sample.0.retain(|case| !case.erased);
    sample.0.extend(assemble(&mut tx, access, kind, &with_salts(access, further)).await?.0);
    for case in &mut sample.0 {
        case.critical |= marked.contains(&case.case_id);
    }
    let ids = sample.0.iter().map(|case| case.case_id).collect_vec();
    Sample::check_selection(&ids, access.environment.sample_limit)?;
    let published = save(app, &mut tx, access, id, sample).await?;
    tx.commit().await?;
    Ok(published)
}

/// Raises the workspace's sample limit to this many cases if it is lower and the caller asks for that.
/// Returns the caller's access as it then stands.
pub async fn with_room_for(app: &App, access: &Access, case_count: i64, may_raise: bool) -> Result<Access> {
    let mut access = access.clone();
    if may_raise && (access.environment.sample_limit + 1..=HIGHEST_SAMPLE_LIMIT).contains(&case_count) {
        access.require(Permission::TestsRun)?;
        scopes::set_sample_limit(app, &access, case_count).await?;
        access.environment.sample_limit = case_count;
    }
    Ok(access)
}

async fn save(
    app: &App,
    tx: &mut Tx,
    access: &Access,
    comparison_id: ComparisonId,
    mut sample: Sample,
) -> Result<SampleVersion> {
    let newest = store::runs::comparisons::lock(tx, comparison_id).await?;
    if let Some(alike) = store::runs::comparisons::sample_with_digest(tx, comparison_id, sample.digest()).await? {
        if lookup::sample(tx, comparison_id, alike.version).await?.tags_by_case() == sample.tags_by_case() {
            return Ok(alike.into());
        }
        sample.pin_tags();
    }
    let digest = sample.digest();
    if let Some(existing) = store::runs::comparisons::sample_with_digest(tx, comparison_id, digest).await? {
        return Ok(existing.into());
    }
    let published = SampleRow {
        comparison_id,
        version: newest + 1,
        digest,
        case_count: sample.case_count(),
        critical_count: sample.0.iter().filter(|case| case.critical).count() as i64,
        created_by: access.name.clone(),
        created_at: app.now(),
    };
    store::runs::comparisons::insert_sample(tx, &published, &sample).await?;
    Ok(published.into())
}

async fn assemble(tx: &mut Tx, access: &Access, kind: ComparisonKind, chosen: &[(ChosenCase, Salt)]) -> Result<Sample> {
    let ids = chosen.iter().map(|(case, _)| case.case_id).collect_vec();
    let versions = store::cases::versions::all(tx, access.scope.gateway, &ids).await?;
    let versions = versions.into_iter().into_group_map_by(|version| version.case_id);
    let mut tags = store::cases::marks::tags(tx, &ids).await?;
    let notes = chosen.iter().filter_map(|(case, _)| case.reference_notes_id).collect_vec();
    let notes = store::cases::content_objects::digests_by_id(tx, access.env(), &notes).await?;

    let sampled = |(chosen, salt): &(ChosenCase, Salt)| -> Result<SampleCase> {
        let ChosenCase { case_id, case_version, critical, .. } = *chosen;
        let refuse = |code, problem: &str| Refusal::new(code, format!("Case {case_id} {problem}."));
        let known =
            versions.get(&case_id).ok_or_else(|| refuse(Code::SampleCaseNotFound, "is not a case of this gateway"))?;
        let version = known.iter().find(|version| version.version == case_version);
        let version = version
            .ok_or_else(|| refuse(Code::SampleCaseVersionMismatch, &format!("has no version {case_version}")))?;
        version.require_not_erased()?;
        let other_kinds_key = match kind {
            ComparisonKind::Labeled => chosen.reference_notes_id.is_some(),
            ComparisonKind::Judged => chosen.expected_label.is_some(),
        };
        require!(!other_kinds_key, Code::ComparisonKindMismatch);
        let given_notes = chosen.reference_notes_id.map(|id| {
            let unknown =
                || refuse(Code::ReferenceNotesRequired, &format!("names notes, {id}, that are not stored here"));
            notes.get(&id).copied().ok_or_else(unknown)
        });
        let content = version.content(ContentGrant::UNSEEN);
        let label = chosen.expected_label.as_deref().or(content.expected_label.as_deref());
        let notes = given_notes.transpose()?.or(content.notes_digest);
        let key = AnswerKey { label: label.map(str::to_owned), notes, expected: content.expected_digest };
        Ok(SampleCase {
            case_id,
            case_version,
            route: version.route.clone(),
            source_digest: content.source_digest,
            key: key.for_kind(kind, case_id, chosen.notes_optional)?,
            salt: *salt,
            critical,
            tags: tags.remove(&case_id).unwrap_or_default(),
            tags_pinned: false,
            served: content.served.clone(),
            erased: false,
        })
    };
    chosen.iter().map(sampled).try_collect().map(Sample)
}
