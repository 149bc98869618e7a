//! Connections, their grants and their models' bounds.

use std::collections::{BTreeMap, HashMap};

use switchproof_domain::{
    connection::{Binding, Catalog, Connection, Dialect, ModelBound, Purpose},
    id::ConnectionId,
    timestamp::Timestamp,
};

use super::{Result, Tx, scopes::Scope};

/// The workspace's connections, with the grants that they hold in this environment.
pub async fn catalog(tx: &mut Tx, scope: &Scope) -> Result<Catalog> {
    let sql = "SELECT id, name, dialect, base_url, sealed_secret FROM connections WHERE workspace_id = $1";
    let rows: Vec<(ConnectionId, String, Dialect, String, Option<Vec<u8>>)> = tx.all(sql, &[&scope.workspace]).await?;
    let mut connections = BTreeMap::new();
    for (id, name, dialect, base_url, sealed_secret) in rows {
        let (binding, grants, bounds) = (Binding { dialect, base_url }, Vec::new(), BTreeMap::new());
        connections.insert(id, Connection { id, name, binding, sealed_secret, grants, bounds });
    }
    let sql = "SELECT connection_id, purpose FROM connection_grants WHERE environment_id = $1 ORDER BY purpose";
    for (id, purpose) in tx.all::<(ConnectionId, Purpose)>(sql, &[&scope.environment]).await? {
        connections.entry(id).and_modify(|connection| connection.grants.push(purpose));
    }
    let sql = "SELECT b.* FROM model_bounds b JOIN connections c ON c.id = b.connection_id WHERE c.workspace_id = $1";
    for bound in tx.all::<ModelBound>(sql, &[&scope.workspace]).await? {
        if let Some(connection) = connections.get_mut(&bound.connection_id) {
            connection.bounds.insert(bound.model.clone(), bound);
        }
    }
    Ok(Catalog { connections })
}

pub async fn note_answer(tx: &mut Tx, connection: ConnectionId, model: &str, at: Timestamp) -> Result<()> {
    let sql = "INSERT INTO model_answers (connection_id, model, answered_at) VALUES ($1, $2, $3)
               ON CONFLICT (connection_id, model) DO UPDATE SET answered_at = $3 WHERE model_answers.answered_at < $3";
    tx.execute(sql, &[&connection, &model, &at]).await.map(drop)
}

pub async fn last_answers(tx: &mut Tx, scope: &Scope) -> Result<HashMap<(ConnectionId, String), Timestamp>> {
    let sql = "SELECT a.connection_id, a.model, a.answered_at FROM model_answers a
               JOIN connections c ON c.id = a.connection_id WHERE c.workspace_id = $1";
    let rows: Vec<(ConnectionId, String, Timestamp)> = tx.all(sql, &[&scope.workspace]).await?;
    Ok(rows.into_iter().map(|(connection, model, at)| ((connection, model), at)).collect())
}
