//! What has been archived, of every kind.

use sqlx_macros::FromRow;
use switchproof_domain::{
    archive::{Archivable, ArchivedKind},
    id::{ComparisonId, EnvironmentId},
    runs::plan::Plan,
    team::scope::Scope,
};

use crate::store::{Page, Paging, Result, Tx, db::Param};

#[derive(FromRow)]
pub struct ArchivedRow {
    pub kind: ArchivedKind,
    pub id: String,
    pub name: String,
}

/// Returns whether anything changed.
pub async fn set(tx: &mut Tx, scope: &Scope, thing: Archivable, archived: bool) -> Result<bool> {
    let (table, row, owner, id): (_, _, &dyn Param, &dyn Param) = match &thing {
        Archivable::Comparison(id) => ("comparisons", "environment_id = $1 AND id = $2", &scope.environment, id),
        Archivable::Connection(id) => ("connections", "workspace_id = $1 AND id = $2", &scope.workspace, id),
        Archivable::Draft(revision) => {
            ("drafts", "environment_id = $1 AND revision = $2", &scope.environment, revision)
        }
    };
    let sql = format!("UPDATE {table} SET archived = $3 WHERE {row} AND archived <> $3");
    Ok(tx.execute(&sql, &[owner, id, &archived]).await? == 1)
}

/// Lists by kind, and then by name.
pub async fn list(tx: &mut Tx, scope: &Scope, paging: Paging) -> Result<Page<ArchivedRow>> {
    let sql = "
        SELECT 'comparison' AS kind, id, name FROM comparisons WHERE environment_id = $1 AND archived
        UNION ALL SELECT 'connection', id, name FROM connections WHERE workspace_id = $2 AND archived
        UNION ALL SELECT 'dataset', id, name FROM datasets WHERE environment_id = $1 AND archived
        UNION ALL SELECT 'definition', d.id, COALESCE(d.name, c.name) FROM definitions d
                  JOIN comparisons c ON c.id = d.comparison_id WHERE d.environment_id = $1 AND d.archived
        UNION ALL SELECT 'draft', CAST(revision AS TEXT), name FROM drafts WHERE environment_id = $1 AND archived
        ORDER BY kind, name, id LIMIT $3 OFFSET $4";
    Ok(paging.page(tx.all(sql, &[&scope.environment, &scope.workspace, &paging.fetch(), &paging.offset()]).await?))
}

/// Returns the plans of the runs and shortlists that have not ended.
pub async fn plans_under_way(tx: &mut Tx, environment: EnvironmentId) -> Result<Vec<(ComparisonId, Plan)>> {
    let sql = "SELECT comparison_id, plan FROM runs WHERE environment_id = $1 AND finished_at IS NULL
               UNION ALL SELECT s.comparison_id, c.plan FROM shortlists s JOIN shortlist_candidates c ON c.shortlist_id = s.id
                         WHERE s.environment_id = $1 AND s.finished_at IS NULL";
    tx.all(sql, &[&environment]).await
}
