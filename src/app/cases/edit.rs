//! Reading one case, and changing cases. What a version holds never changes: an edit makes the next one.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    cases::{
        CaseDraft, check_tags,
        filter::CaseFilter,
        served::{CheckedServed, Served},
    },
    digest::Digest,
    id::CaseId,
    providers::chat::ChatRequest,
    refusal::{Code, Refusal},
    require,
    team::permission::Permission,
    timestamp::Timestamp,
};
use utoipa::ToSchema;

use super::{
    add::salt,
    find::{CaseSummary, may_filter},
};
use crate::{
    app::{Access, App, Result},
    store::{
        Tx,
        cases::{
            self, contents, listing, marks,
            saving::{self, NewCase},
            versions::{self, CaseRow},
        },
    },
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CaseDetail {
    #[serde(flatten)]
    pub summary: CaseSummary,
    /// Versions run from 1 up to this one.
    pub current_version: i64,
    pub archived: bool,
    /// An erased case has no content, and cannot be used or restored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub erased_at: Option<Timestamp>,
    pub content_withheld: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<ChatRequest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_digest: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference_notes: Option<String>,
    /// The expected answer, as text. JSON and tool calls come as the JSON text that is kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    /// The answer that it was really given, with its model and usage where those are known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub served: Option<Served>,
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

/// Reads the current version, unless another is named.
pub async fn get(app: &App, access: &Access, id: CaseId, version: Option<i64>) -> Result<CaseDetail> {
    access.require(Permission::MetadataRead)?;
    detail(&mut app.db.read().await?, access, id, version).await
}

async fn find(tx: &mut Tx, access: &Access, id: CaseId, version: Option<i64>) -> Result<CaseRow> {
    let case = versions::find(tx, access.scope.gateway, id, version).await?;
    Ok(case.ok_or_else(|| Refusal::not_found("test case or version"))?)
}

async fn read_tags(tx: &mut Tx, id: CaseId) -> Result<Vec<String>> {
    Ok(marks::tags(tx, &[id]).await?.remove(&id).unwrap_or_default())
}

async fn detail(tx: &mut Tx, access: &Access, id: CaseId, version: Option<i64>) -> Result<CaseDetail> {
    let case = find(tx, access, id, version).await?;
    let mut detail = CaseDetail {
        summary: CaseSummary::for_reader(access, &case, read_tags(tx, id).await?),
        current_version: case.current_version,
        archived: case.archived,
        erased_at: case.erased_at,
        content_withheld: access.content_grant().is_none(),
        request: None,
        source_digest: None,
        reference_notes: None,
        expected: None,
        served: None,
    };
    if let Some(grant) = access.content_grant().filter(|_| case.erased_at.is_none()) {
        let content = case.content(grant);
        let texts = contents::read(tx, grant, &content.digests()).await?;
        detail.request = Some(texts.shown_request(content.source_digest)?);
        detail.source_digest = Some(content.source_digest);
        detail.expected = texts.shown(content.expected_digest);
        detail.reference_notes = texts.shown(content.notes_digest);
        if let Some(pin) = &content.served {
            detail.served = Some(pin.served(texts.bytes(pin.answer)?));
        }
    }
    Ok(detail)
}

/// Makes a new version if the content differs. The critical mark and the tags belong to the case, and are replaced.
///
/// The served answer stays unless another is given. It goes on naming the request that it answered.
pub async fn revise(app: &App, access: &Access, id: CaseId, revision: CaseRevision) -> Result<CaseDetail> {
    access.require(Permission::TestsRun)?;
    let grant = access.require_content()?;
    let (mut case, gateway) = (revision.case.check()?, access.scope.gateway);
    let mut tx = app.db.write().await?;
    cases::lock(&mut tx, gateway).await?;
    let current = find(&mut tx, access, id, None).await?;
    current.require_not_erased()?;
    require!(current.current_version == revision.expected_version, Code::VersionConflict);
    if let Some(pin) = current.content(grant).served.clone().filter(|_| case.served.is_none()) {
        let bytes = contents::read(&mut tx, grant, &[pin.answer]).await?.bytes(pin.answer)?.to_vec();
        case.served = Some(CheckedServed { pin, bytes });
    }
    if !current.is_same_as(grant, &case) {
        let revised = NewCase { id, fingerprint: case.fingerprint(salt(access)), case: &case };
        saving::revise(&mut tx, gateway, &revised, current.current_version + 1, app.now()).await?;
    }
    marks::set_critical(&mut tx, &[id], case.critical).await?;
    marks::clear_tags(&mut tx, &[id]).await?;
    marks::add_tags(&mut tx, gateway, &case.tags.iter().map(|tag| (id, tag.as_str())).collect_vec()).await?;
    let revised = detail(&mut tx, access, id, None).await?;
    tx.commit().await?;
    Ok(revised)
}

pub async fn change(app: &App, access: &Access, change: CaseChange) -> Result<CasesChanged> {
    access.require(Permission::TestsRun)?;
    let gateway = access.scope.gateway;
    let (added, removed) = (check_tags(&change.add_tags)?, check_tags(&change.remove_tags)?);
    require!(
        change.critical.is_some() || change.archived.is_some() || !added.is_empty() || !removed.is_empty(),
        Refusal::invalid("Say what to change: a mark, or a tag to add or remove.")
    );
    let mut tx = app.db.write().await?;
    cases::lock(&mut tx, gateway).await?;
    let ids = chosen(&mut tx, access, &change).await?;
    if let Some(critical) = change.critical {
        marks::set_critical(&mut tx, &ids, critical).await?;
    }
    if let Some(archived) = change.archived {
        marks::set_archived(&mut tx, &ids, archived).await?;
    }
    for tag in &removed {
        marks::remove_tag(&mut tx, &ids, tag).await?;
    }
    for tag in &added {
        marks::add_tags(&mut tx, gateway, &ids.iter().map(|id| (*id, tag.as_str())).collect_vec()).await?;
    }
    tx.commit().await?;
    Ok(CasesChanged { cases: ids.len() })
}

async fn chosen(tx: &mut Tx, access: &Access, change: &CaseChange) -> Result<Vec<CaseId>> {
    let (gateway, named) = (access.scope.gateway, change.case_ids.iter().copied().unique().collect_vec());
    match &change.filter {
        Some(filter) if named.is_empty() => {
            may_filter(access, filter)?;
            Ok(listing::matching_ids(tx, gateway, filter).await?)
        }
        None if !named.is_empty() => {
            let found = versions::all(tx, gateway, &named).await?.iter().unique_by(|case| case.case_id).count();
            require!(found == named.len(), Refusal::not_found("test case"));
            Ok(named)
        }
        _ => {
            Err(Refusal::invalid("Choose the cases to change: either some by name, or all that match a filter.").into())
        }
    }
}
