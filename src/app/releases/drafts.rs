//! Draft revisions of the configuration.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    digest::Digest,
    id::EnvironmentId,
    providers::catalog::Catalog,
    refusal::Refusal,
    releases::{
        configuration::Configuration,
        guarded::GuardedConfiguration,
        route_diff::{self, FieldChange},
    },
    runs::plan::Plan,
    team::{access::ContentGrant, audit::AuditAction, permission::Permission},
    text,
    timestamp::Timestamp,
};
use utoipa::ToSchema;

use crate::{
    app::{Access, App, Page, Paging, Result},
    store::{self, Tx, releases::drafts::DraftRow},
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewDraft {
    /// Left out, the draft is named after its models.
    pub name: Option<String>,
    pub configuration: Configuration,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Draft {
    pub revision: i64,
    pub name: String,
    pub configuration: Configuration,
    /// System prompts are content: without `content.read`, each route has `system_from` in their place.
    pub prompts_withheld: bool,
    /// The effective digest as the draft's connections stand now.
    pub effective_digest: Digest,
    /// The changes that lead from the live release to this draft.
    pub changes: Vec<FieldChange>,
    pub created_by: String,
    pub created_at: Timestamp,
    /// An archived draft is not listed, but can still be read, compared and released.
    pub archived: bool,
}

/// Saving the newest draft again, as a double click does, answers with it.
pub async fn save(app: &App, access: &Access, new: NewDraft) -> Result<Draft> {
    let mut tx = access.lock_workspace(app, Permission::ConfigWrite).await?;
    let NewDraft { name, mut configuration } = new;
    configuration.validate()?;
    configuration.require_writable_by(access)?;
    let name = match name.filter(|name| !name.trim().is_empty()) {
        Some(name) => text::name("name", &name)?,
        None => text::preview(&configuration.routes.values().map(|route| &route.model).unique().join(", ")),
    };
    let context = DraftContext::read(&mut tx, access).await?;
    for connection in configuration.connections() {
        context.catalog.get(connection)?;
    }
    let mut sources = BTreeMap::new();
    for revision in configuration.prompt_sources().map(|source| source.draft_revision).unique().collect_vec() {
        sources.insert(revision, configuration_unseen(&mut tx, access.env(), revision).await?);
    }
    configuration.restore_prompts(&sources)?;
    let configuration = GuardedConfiguration::from(configuration);
    let newest = store::releases::drafts::newest(&mut tx, access.env()).await?;
    let revision = store::releases::drafts::next_revision(&mut tx, access.env()).await?;
    if let Some(same) = newest.filter(|newest| newest.name == name && newest.configuration == configuration) {
        return Ok(context.describe(access, same));
    }
    let row = DraftRow {
        revision,
        name,
        configuration,
        created_by: access.name.clone(),
        created_at: app.now(),
        archived: false,
    };
    store::releases::drafts::insert(&mut tx, access.env(), &row).await?;
    let summary = format!("Saved draft {revision}, “{}”", row.name);
    access.audit(app, &mut tx, AuditAction::DraftSaved, revision, summary).await?;
    tx.commit().await?;
    Ok(context.describe(access, row))
}

pub async fn get(app: &App, access: &Access, revision: i64) -> Result<Draft> {
    access.require(Permission::MetadataRead)?;
    let mut tx = app.db.read().await?;
    let row = find(&mut tx, access.env(), revision).await?;
    Ok(DraftContext::read(&mut tx, access).await?.describe(access, row))
}

/// Lists the newest first.
pub async fn list(app: &App, access: &Access, paging: Paging) -> Result<Page<Draft>> {
    access.require(Permission::MetadataRead)?;
    let mut tx = app.db.read().await?;
    let context = DraftContext::read(&mut tx, access).await?;
    let rows = store::releases::drafts::list(&mut tx, access.env(), paging).await?;
    Ok(rows.map(|row| context.describe(access, row)))
}

/// Returns the draft that a picker's field already holds, if archiving took it off the list.
pub async fn chosen_if_archived(app: &App, access: &Access, chosen: &str) -> Result<Option<Draft>> {
    access.require(Permission::MetadataRead)?;
    let Ok(revision) = chosen.parse::<i64>() else { return Ok(None) };
    let mut tx = app.db.read().await?;
    let found = store::releases::drafts::find(&mut tx, access.env(), revision).await?;
    let Some(row) = found.filter(|row| row.archived) else { return Ok(None) };
    Ok(Some(DraftContext::read(&mut tx, access).await?.describe(access, row)))
}

/// Lists what changes from one draft revision to another, such as a run's baseline to its candidate.
pub async fn changes(app: &App, access: &Access, from: i64, to: i64) -> Result<Vec<FieldChange>> {
    access.require(Permission::MetadataRead)?;
    changes_in(&mut app.db.read().await?, access, from, to).await
}

pub(crate) async fn changes_in(tx: &mut Tx, access: &Access, from: i64, to: i64) -> Result<Vec<FieldChange>> {
    let from = configuration_unseen(tx, access.env(), from).await?;
    let to = configuration_unseen(tx, access.env(), to).await?;
    let catalog = store::providers::connections::catalog(tx, &access.scope).await?;
    Ok(route_diff::changes(&from, &to, &catalog, access.has(Permission::ContentRead)))
}

pub(crate) async fn find(tx: &mut Tx, environment: EnvironmentId, revision: i64) -> Result<DraftRow> {
    let row = store::releases::drafts::find(tx, environment, revision).await?;
    Ok(row.ok_or_else(|| Refusal::not_found("draft revision"))?)
}

/// Returns a draft's configuration with its prompts, for a rule or a provider and never for the caller.
pub(crate) async fn configuration_unseen(
    tx: &mut Tx,
    environment: EnvironmentId,
    revision: i64,
) -> Result<Configuration> {
    Ok(find(tx, environment, revision).await?.configuration.into_whole(ContentGrant::UNSEEN))
}

/// Returns the baseline's configuration, then the candidate's.
pub(crate) async fn of_plan(tx: &mut Tx, environment: EnvironmentId, plan: &Plan) -> Result<[Configuration; 2]> {
    let baseline = configuration_unseen(tx, environment, plan.arms[0].draft_revision).await?;
    let candidate = configuration_unseen(tx, environment, plan.arms[1].draft_revision).await?;
    Ok([baseline, candidate])
}

/// Says what a draft is described against.
struct DraftContext {
    live: Configuration,
    catalog: Catalog,
}

impl DraftContext {
    async fn read(tx: &mut Tx, access: &Access) -> Result<Self> {
        let live = store::releases::heads::live_configuration(tx, ContentGrant::UNSEEN, access.env()).await?;
        Ok(Self { live, catalog: store::providers::connections::catalog(tx, &access.scope).await? })
    }

    fn describe(&self, access: &Access, row: DraftRow) -> Draft {
        let DraftRow { revision, name, configuration, created_by, created_at, archived } = row;
        let unseen = configuration.whole(ContentGrant::UNSEEN);
        let changes = route_diff::changes(&self.live, unseen, &self.catalog, access.has(Permission::ContentRead));
        let effective_digest = self.catalog.effective_digest(unseen);
        let configuration = match access.content_grant() {
            Some(grant) => configuration.into_whole(grant),
            None => configuration.without_prompts(revision),
        };
        let prompts_withheld = configuration.prompt_sources().next().is_some();
        Draft {
            revision,
            name,
            configuration,
            prompts_withheld,
            effective_digest,
            changes,
            created_by,
            created_at,
            archived,
        }
    }
}
