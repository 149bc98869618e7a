//! A comparison's sample versions.

mod publishing;

use std::collections::HashMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    cases::{
        sample::{Sample, SampleCase},
        sampling::PickedCase,
    },
    digest::Digest,
    id::{CaseId, ComparisonId},
    refusal::Code,
    runs::rule::Rule,
    timestamp::Timestamp,
};
use utoipa::ToSchema;

pub use self::publishing::{ChosenCase, publish, publish_next, with_room_for};
pub(super) use self::publishing::{extend, publish_in, with_salts};
use super::lookup;
use crate::{
    app::{Access, App, Page, Paging, Result},
    store::{self, Tx, runs::comparisons::SampleRow},
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SampleVersion {
    pub comparison_id: ComparisonId,
    pub version: i64,
    pub digest: Digest,
    pub case_count: i64,
    pub critical_count: i64,
    pub created_by: String,
    pub created_at: Timestamp,
}

impl From<SampleRow> for SampleVersion {
    fn from(row: SampleRow) -> Self {
        Self {
            comparison_id: row.comparison_id,
            version: row.version,
            digest: row.digest,
            case_count: row.case_count,
            critical_count: row.critical_count,
            created_by: row.created_by,
            created_at: row.created_at,
        }
    }
}

/// A sample version with one page of its cases.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SampleSet {
    #[serde(flatten)]
    pub version: SampleVersion,
    /// The bar that is proposed for a sample of this size, ready for a plan.
    pub proposed_rule: Rule,
    pub cases: Vec<SampledCase>,
    pub next_cursor: Option<u32>,
    pub content_withheld: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SampledCase {
    pub ordinal: i64,
    pub case_id: CaseId,
    pub case_version: i64,
    pub route: String,
    pub critical: bool,
    pub tags: Vec<String>,
    /// The start of what the case asks. Content, like the fields after it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_sha256: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_label: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference_notes_sha256: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_sha256: Option<Digest>,
}

pub async fn get(app: &App, access: &Access, id: ComparisonId, version: i64, paging: Paging) -> Result<SampleSet> {
    let mut tx = app.db.read().await?;
    let kind = lookup::comparison(&mut tx, access, id).await?.kind;
    let published =
        store::runs::comparisons::sample_version(&mut tx, id, version).await?.ok_or(Code::ComparisonNotFound)?;
    let sample = lookup::sample(&mut tx, id, version).await?;
    let Page { items, next_cursor } = paging.slice(sample.numbered());
    let cases = describe(&mut tx, access, &items).await?;
    Ok(SampleSet {
        version: published.into(),
        proposed_rule: Rule::proposed(kind, sample.case_count()),
        cases,
        next_cursor,
        content_withheld: access.content_grant().is_none(),
    })
}

/// Returns the cases that the comparison's current sample marks as critical.
pub async fn critical_cases(app: &App, access: &Access, id: ComparisonId) -> Result<Vec<CaseId>> {
    let mut tx = app.db.read().await?;
    let current = lookup::comparison(&mut tx, access, id).await?.current_sample_version;
    let sample = store::runs::comparisons::sample(&mut tx, id, current).await?;
    let cases = sample.iter().flat_map(Sample::numbered);
    Ok(cases.filter(|(_, case)| case.critical).map(|(_, case)| case.case_id).collect())
}

/// Returns the cases of the comparison's current sample, with their marks there or their own, to start its next version from.
///
/// Each is at its newest version, unless that has nothing to grade against. Archived ones are left out.
pub async fn current_cases(app: &App, access: &Access, id: ComparisonId) -> Result<Vec<PickedCase>> {
    let mut tx = app.db.read().await?;
    let comparison = lookup::comparison(&mut tx, access, id).await?;
    let sample = store::runs::comparisons::sample(&mut tx, id, comparison.current_sample_version).await?;
    let sample = sample.unwrap_or_default();
    let ids = sample.0.iter().map(|case| case.case_id).collect_vec();
    let versions = store::cases::versions::all(&mut tx, access.scope.gateway, &ids).await?;
    let newest = versions.iter().filter(|row| row.version == row.current_version && !row.archived);
    let newest: HashMap<_, _> = newest.map(|row| (row.case_id, row)).collect();
    let kept = |case: &SampleCase| {
        let newest = newest.get(&case.case_id)?;
        let version = if newest.is_gradable_as(comparison.kind) { newest.version } else { case.case_version };
        Some(PickedCase { case_id: case.case_id, version, critical: case.critical || newest.critical })
    };
    Ok(sample.0.iter().filter_map(kept).collect())
}

/// Lists the newest first.
pub async fn list(app: &App, access: &Access, id: ComparisonId, paging: Paging) -> Result<Page<SampleVersion>> {
    let mut tx = app.db.read().await?;
    lookup::comparison(&mut tx, access, id).await?;
    Ok(store::runs::comparisons::sample_versions(&mut tx, id, paging).await?.map(SampleVersion::from))
}

pub(crate) async fn describe(tx: &mut Tx, access: &Access, cases: &[(i64, &SampleCase)]) -> Result<Vec<SampledCase>> {
    let previews = match access.content_grant() {
        Some(grant) => {
            store::cases::versions::previews(tx, grant, &cases.iter().map(|case| case.1.case_id).collect_vec()).await?
        }
        None => HashMap::new(),
    };
    let described = |&(ordinal, case): &(i64, &SampleCase)| SampledCase {
        ordinal,
        case_id: case.case_id,
        case_version: case.case_version,
        route: case.route.clone(),
        critical: case.critical,
        tags: case.tags.clone(),
        preview: previews.get(&(case.case_id, case.case_version)).cloned(),
        source_sha256: access.content(case.source_digest),
        expected_label: access.content(case.key.label()).flatten().map(str::to_owned),
        expected_sha256: access.content(case.key.expected).flatten(),
        reference_notes_sha256: access.content(case.key.notes()).flatten(),
    };
    Ok(cases.iter().map(described).collect())
}
