//! Archiving comparisons, drafts and connections, and listing all that is archived.

use serde::{Deserialize, Serialize};
use switchproof_domain::{
    archive::{Archivable, ArchivedKind, InUse, ServingRelease},
    id::EnvironmentId,
    refusal::{Code, Refusal},
    team::{audit::AuditAction, permission::Permission},
};
use utoipa::ToSchema;

use super::{Access, App, Page, Paging, Result, providers::connections, releases::drafts};
use crate::store::{self, Tx, archive::ArchivedRow};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ArchiveEntry {
    pub kind: ArchivedKind,
    /// For a draft, this is its revision.
    pub id: String,
    pub name: String,
    pub archived: bool,
}

pub async fn list(app: &App, access: &Access, paging: Paging) -> Result<Page<ArchiveEntry>> {
    access.require(Permission::ComparisonsRun)?;
    access.require(Permission::MetadataRead)?;
    let rows = store::archive::list(&mut app.db.read().await?, &access.scope, paging).await?;
    Ok(rows.map(|ArchivedRow { kind, id, name }| ArchiveEntry { kind, id, name, archived: true }))
}

/// Archives something, or puts it back. Runs start and releases deploy under the same lock, so none slips in between.
pub async fn set(app: &App, access: &Access, thing: Archivable, archived: bool) -> Result<ArchiveEntry> {
    let mut tx = access.lock_workspace(app, thing.needs()).await?;
    let mut environments = vec![access.env()];
    let (kind, id, name) = match thing {
        Archivable::Comparison(id) => {
            access.require(Permission::ComparisonsRun)?;
            let comparison = store::runs::comparisons::find(&mut tx, access.env(), id).await?;
            (ArchivedKind::Comparison, id.to_string(), comparison.ok_or(Code::ComparisonNotFound)?.name)
        }
        Archivable::Draft(revision) => {
            (ArchivedKind::Draft, revision.to_string(), drafts::find(&mut tx, access.env(), revision).await?.name)
        }
        Archivable::Connection(id) => {
            let catalog = store::providers::connections::catalog(&mut tx, &access.scope).await?;
            let connection = catalog.get(id)?;
            connections::require_authority(&mut tx, access, connection).await?;
            environments.extend(store::providers::connections::holders(&mut tx, id).await?);
            (ArchivedKind::Connection, id.to_string(), connection.name.clone())
        }
    };
    if archived {
        for environment in &environments {
            thing.require_unused(&in_use(&mut tx, *environment).await?)?;
        }
    }
    if store::archive::set(&mut tx, &access.scope, thing, archived).await? {
        let summary = format!("{} the {kind} “{name}”", if archived { "Archived" } else { "Put back" });
        access.audit_also_in(app, &mut tx, &environments, AuditAction::ArchiveChanged, &id, summary).await?;
    }
    tx.commit().await?;
    Ok(ArchiveEntry { kind, id, name, archived })
}

/// Puts a draft and its connections back as it goes live, so that nothing that takes traffic is hidden.
pub(super) async fn put_back_draft(tx: &mut Tx, access: &Access, revision: i64) -> Result<()> {
    let configuration = drafts::configuration_unseen(tx, access.env(), revision).await?;
    let mut used: Vec<_> = configuration.connections().map(Archivable::Connection).collect();
    used.push(Archivable::Draft(revision));
    for thing in used {
        store::archive::set(tx, &access.scope, thing, false).await?;
    }
    Ok(())
}

async fn in_use(tx: &mut Tx, environment: EnvironmentId) -> Result<InUse> {
    let found = store::team::scopes::environment(tx, environment).await?;
    let name = found.ok_or_else(|| Refusal::not_found("environment"))?.name;
    let rollout = store::releases::rollouts::active(tx, environment).await?;
    let mut serving = Vec::from_iter(store::releases::heads::live_release(tx, environment).await?);
    serving.extend(
        rollout
            .iter()
            .filter(|rollout| rollout.state.is_open())
            .flat_map(|rollout| [rollout.release_id, rollout.previous_release_id]),
    );
    let mut releases = Vec::new();
    for id in serving {
        let release = store::releases::find(tx, environment, id).await?.ok_or_else(|| Refusal::not_found("release"))?;
        let configuration = drafts::configuration_unseen(tx, environment, release.draft_revision).await?;
        releases.push(ServingRelease { number: release.number, draft_revision: release.draft_revision, configuration });
    }
    let plans = store::archive::plans_under_way(tx, environment).await?;
    Ok(InUse {
        environment: name,
        releases,
        plans,
        live_quality: rollout.and_then(|rollout| rollout.quality.comparison_id),
    })
}
