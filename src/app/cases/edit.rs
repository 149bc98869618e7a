//! Reading one case, and changing cases. What a version holds never changes: an edit makes the next one.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    cases::{CaseDraft, check_tags},
    digest::Digest,
    id::CaseId,
    providers::chat::ChatRequest,
    refusal::{Code, Refusal},
    require,
    team::permission::Permission,
};
use utoipa::ToSchema;

use super::{CaseFilter, CaseSummary, find::may_filter, salt};
use crate::{
    app::{Access, App, Result},
    store::{
        Tx,
        cases::{self, contents},
    },
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CaseDetail {
    #[serde(flatten)]
    pub summary: CaseSummary,
    /// Versions run from 1 up to this one.
    pub current_version: i64,
    pub archived: bool,
    pub content_withheld: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<ChatRequest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_digest: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference_notes: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CaseRevision {
    /// The current version, as the editor saw it.
    pub expected_version: i64,
    pub case: CaseDraft,
}

/// One change to many cases: those named, or else all that match the filter.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CaseChange {
    #[serde(default)]
    pub case_ids: Vec<CaseId>,
    pub filter: Option<CaseFilter>,
    pub critical: Option<bool>,
    /// An archived case leaves lists and draws. Samples that hold it keep it.
    pub archived: Option<bool>,
    #[serde(default)]
    pub add_tags: Vec<String>,
    #[serde(default)]
    pub remove_tags: Vec<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct CasesChanged {
    pub cases: usize,
}

/// The current version, unless another is named.
pub async fn get(app: &App, access: &Access, id: CaseId, version: Option<i64>) -> Result<CaseDetail> {
    access.require(Permission::MetadataRead)?;
    detail(&mut app.db.read().await?, access, id, version).await
}

async fn find(tx: &mut Tx, access: &Access, id: CaseId, version: Option<i64>) -> Result<cases::Case> {
    let history = cases::histories(tx, access.scope.gateway, &[id]).await?;
    let case = history.into_iter().find(|case| case.content.version == version.unwrap_or(case.current_version));
    Ok(case.ok_or_else(|| Refusal::not_found("test case or version"))?)
}

async fn tags_of(tx: &mut Tx, id: CaseId) -> Result<Vec<String>> {
    Ok(cases::tags(tx, &[id]).await?.remove(&id).unwrap_or_default())
}

async fn detail(tx: &mut Tx, access: &Access, id: CaseId, version: Option<i64>) -> Result<CaseDetail> {
    let case = find(tx, access, id, version).await?;
    let (source, notes) = (case.content.source_digest, case.content.notes_digest);
    let texts = contents::read(tx, access.content_grant(), &[source].into_iter().chain(notes).collect_vec()).await?;
    Ok(CaseDetail {
        current_version: case.current_version,
        archived: case.archived,
        content_withheld: !access.has(Permission::ContentRead),
        request: texts.shown(Some(source)).map(|source| ChatRequest::from_bytes(source.as_bytes())).transpose()?,
        source_digest: access.content(source),
        reference_notes: texts.shown(notes),
        summary: CaseSummary::for_reader(access, case, tags_of(tx, id).await?),
    })
}

/// Makes a new version if the content differs. The critical mark and the tags belong to the case, and are replaced.
pub async fn revise(app: &App, access: &Access, id: CaseId, revision: CaseRevision) -> Result<CaseDetail> {
    access.require(Permission::TestsRun)?;
    access.require(Permission::ContentRead)?;
    let (case, gateway) = (revision.case.check()?, access.scope.gateway);
    let mut tx = app.db.write().await?;
    cases::lock(&mut tx, gateway).await?;
    let current = find(&mut tx, access, id, None).await?;
    require!(current.current_version == revision.expected_version, Code::VersionConflict);
    if !current.content.holds(&case) {
        let next = (id, current.current_version + 1);
        cases::revise(&mut tx, next, case.fingerprint(salt(access)), &case, app.now()).await?;
    }
    cases::set_critical(&mut tx, &[id], case.critical).await?;
    for tag in tags_of(&mut tx, id).await?.iter().filter(|tag| !case.tags.contains(tag)) {
        cases::remove_tag(&mut tx, &[id], tag).await?;
    }
    cases::add_tags(&mut tx, gateway, &case.tags.iter().map(|tag| (id, tag.as_str())).collect_vec()).await?;
    let revised = detail(&mut tx, access, id, None).await?;
    tx.commit().await?;
    Ok(revised)
}

pub async fn change(app: &App, access: &Access, change: CaseChange) -> Result<CasesChanged> {
    access.require(Permission::TestsRun)?;
    let (added, removed, gateway) =
        (check_tags(&change.add_tags)?, check_tags(&change.remove_tags)?, access.scope.gateway);
    require!(
        change.critical.is_some() || change.archived.is_some() || !added.is_empty() || !removed.is_empty(),
        Refusal::invalid("Say what to change: a mark, or a tag to add or remove.")
    );
    let mut tx = app.db.write().await?;
    cases::lock(&mut tx, gateway).await?;
    let ids = chosen(&mut tx, access, &change).await?;
    if let Some(critical) = change.critical {
        cases::set_critical(&mut tx, &ids, critical).await?;
    }
    if let Some(archived) = change.archived {
        cases::set_archived(&mut tx, &ids, archived).await?;
    }
    for tag in &removed {
        cases::remove_tag(&mut tx, &ids, tag).await?;
    }
    for tag in &added {
        cases::add_tags(&mut tx, gateway, &ids.iter().map(|id| (*id, tag.as_str())).collect_vec()).await?;
    }
    tx.commit().await?;
    Ok(CasesChanged { cases: ids.len() })
}

async fn chosen(tx: &mut Tx, access: &Access, change: &CaseChange) -> Result<Vec<CaseId>> {
    let (gateway, named) = (access.scope.gateway, change.case_ids.iter().copied().unique().collect_vec());
    match &change.filter {
        Some(filter) if named.is_empty() => {
            may_filter(access, filter)?;
            Ok(cases::matching_ids(tx, gateway, filter).await?)
        }
        None if !named.is_empty() => {
            let found = cases::versions(tx, gateway, &named).await?.iter().unique_by(|case| case.case_id).count();
            require!(found == named.len(), Refusal::not_found("test case"));
            Ok(named)
        }
        _ => {
            Err(Refusal::invalid("Choose the cases to change: either some by name, or all that match a filter.").into())
        }
    }
}
