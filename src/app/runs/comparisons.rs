//! Comparisons: a name and a kind, under which samples and runs gather.

use serde::{Deserialize, Serialize};
use switchproof_domain::{
    cases::sample::ComparisonKind,
    id::{ComparisonId, EnvironmentId, GatewayId},
    team::permission::Permission,
    text,
    timestamp::Timestamp,
};
use utoipa::ToSchema;

use super::{
    Run, lookup,
    samples::{self, ChosenCase},
    shortlists::{OfRuns, Shortlist},
};
use crate::{
    app::{Access, App, Page, Paging, Result, runs},
    store::{self, Tx, runs::comparisons::ComparisonRow},
    system::new_id,
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Comparison {
    pub comparison_id: ComparisonId,
    pub gateway_id: GatewayId,
    pub environment_id: EnvironmentId,
    pub name: String,
    pub kind: ComparisonKind,
    /// This is 0 until a sample is published.
    pub current_sample_version: i64,
    pub created_by: String,
    pub created_at: Timestamp,
    pub revision: i64,
    /// An archived comparison is not listed, but can still be read. A new run puts it back.
    pub archived: bool,
}

impl From<ComparisonRow> for Comparison {
    fn from(row: ComparisonRow) -> Self {
        Self {
            comparison_id: row.comparison_id,
            gateway_id: row.gateway_id,
            environment_id: row.environment_id,
            name: row.name,
            kind: row.kind,
            current_sample_version: row.current_sample_version,
            created_by: row.created_by,
            created_at: row.created_at,
            revision: row.revision,
            archived: row.archived,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewComparison {
    pub name: String,
    pub kind: ComparisonKind,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ListedComparison {
    #[serde(flatten)]
    pub comparison: Comparison,
    pub newest_run: Option<Run>,
    /// This is the shortlist that started that run, if one did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shortlist: Option<Shortlist>,
}

pub async fn create(app: &App, access: &Access, new: NewComparison) -> Result<Comparison> {
    let mut tx = app.db.write().await?;
    let comparison = create_in(app, &mut tx, access, new).await?;
    tx.commit().await?;
    Ok(comparison.into())
}

/// Creates it with its first sample version: both are saved, or neither.
pub async fn create_with_sample(
    app: &App,
    access: &Access,
    new: NewComparison,
    chosen: &[ChosenCase],
) -> Result<Comparison> {
    let mut tx = app.db.write().await?;
    let comparison = create_in(app, &mut tx, access, new).await?;
    let sample = samples::publish_in(app, &mut tx, access, &comparison, &samples::with_salts(access, chosen)).await?;
    tx.commit().await?;
    Ok(Comparison { current_sample_version: sample.version, ..comparison.into() })
}

pub(crate) async fn create_in(app: &App, tx: &mut Tx, access: &Access, new: NewComparison) -> Result<ComparisonRow> {
    access.require(Permission::ComparisonsRun)?;
    access.require(Permission::TestsRun)?;
    let comparison = ComparisonRow {
        comparison_id: new_id(),
        gateway_id: access.scope.gateway,
        environment_id: access.env(),
        name: text::name("name", &new.name)?,
        kind: new.kind,
        current_sample_version: 0,
        created_by: access.name.clone(),
        created_at: app.now(),
        revision: 1,
        archived: false,
    };
    store::runs::comparisons::insert(tx, &comparison).await?;
    Ok(comparison)
}

pub async fn get(app: &App, access: &Access, id: ComparisonId) -> Result<Comparison> {
    lookup::comparison(&mut app.db.read().await?, access, id).await.map(Comparison::from)
}

pub async fn list_with_archived(app: &App, access: &Access, paging: Paging) -> Result<Page<Comparison>> {
    access.require(Permission::ComparisonsRun)?;
    let rows = store::runs::comparisons::list_with_archived(&mut app.db.read().await?, access.env(), paging).await?;
    Ok(rows.map(Comparison::from))
}

/// Lists the newest first, without the archived ones.
pub async fn list(app: &App, access: &Access, paging: Paging) -> Result<Page<ListedComparison>> {
    access.require(Permission::ComparisonsRun)?;
    let mut tx = app.db.read().await?;
    let page = store::runs::comparisons::list(&mut tx, access.env(), paging).await?;
    let ids: Vec<_> = page.items.iter().map(|comparison| comparison.comparison_id).collect();
    let newest = store::runs::newest_by_comparison(&mut tx, &ids).await?;
    let mut newest = runs::views(&mut tx, access, newest).await?;
    let shortlists = OfRuns::read(&mut tx, access, &newest).await?;
    Ok(page.map(|comparison| {
        let newest_run = newest.extract_if(.., |run| run.comparison_id == comparison.comparison_id).next();
        let shortlist = newest_run.as_ref().and_then(|run| shortlists.of(run)).cloned();
        ListedComparison { comparison: comparison.into(), newest_run, shortlist }
    }))
}
