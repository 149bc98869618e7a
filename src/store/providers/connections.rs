//! Connections, their grants and their models' bounds.

use std::collections::{BTreeMap, HashMap};

use switchproof_domain::{
    id::{ConnectionId, EnvironmentId},
    providers::{
        catalog::Catalog,
        connection::{Binding, Connection, Dialect, ModelBound, Purpose},
    },
    salt::Salt,
    team::scope::Scope,
    timestamp::Timestamp,
};

use crate::store::{Result, Tx};

type ConnectionRow = (ConnectionId, String, Dialect, String, Option<Vec<u8>>, Option<Vec<u8>>, bool);

/// Returns the workspace's connections, with the grants that they hold in this environment.
pub async fn catalog(tx: &mut Tx, scope: &Scope) -> Result<Catalog> {
    let sql = "SELECT id, name, dialect, base_url, sealed_secret, sealed_headers, archived FROM connections WHERE workspace_id = $1";
    let rows: Vec<ConnectionRow> = tx.all(sql, &[&scope.workspace]).await?;
    let mut connections = BTreeMap::new();
    for (id, name, dialect, base_url, sealed_secret, sealed_headers, archived) in rows {
        let (binding, grants, bounds) = (Binding { dialect, base_url }, Vec::new(), BTreeMap::new());
        connections
            .insert(id, Connection { id, name, binding, sealed_secret, sealed_headers, grants, bounds, archived });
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
    Ok(Catalog { connections, salt: salt(tx, scope).await? })
}

/// Returns the salt of the gateway's effective digests.
pub async fn salt(tx: &mut Tx, scope: &Scope) -> Result<Salt> {
    let secret: String = tx.value("SELECT secret FROM gateways WHERE id = $1", &[&scope.gateway]).await?;
    Ok(Salt::new(&secret, "configurations", None))
}

/// Adds a connection or replaces its name, binding and secrets.
pub async fn save(tx: &mut Tx, scope: &Scope, connection: &Connection, now: Timestamp) -> Result<()> {
    let sql =
        "INSERT INTO connections (id, workspace_id, name, dialect, base_url, sealed_secret, sealed_headers, created_at)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
               ON CONFLICT (id) DO UPDATE
                   SET name = $3, dialect = $4, base_url = $5, sealed_secret = $6, sealed_headers = $7";
    let Connection { id, name, binding: Binding { dialect, base_url }, sealed_secret, sealed_headers, .. } = connection;
    tx.execute(sql, &[id, &scope.workspace, name, dialect, base_url, sealed_secret, sealed_headers, &now])
        .await
        .map(drop)
}

pub async fn set_grants(tx: &mut Tx, environment: EnvironmentId, connection: &Connection) -> Result<()> {
    let sql = "DELETE FROM connection_grants WHERE environment_id = $1 AND connection_id = $2";
    tx.execute(sql, &[&environment, &connection.id]).await?;
    let sql = "INSERT INTO connection_grants (environment_id, connection_id, purpose) VALUES {rows}";
    tx.execute_rows(sql, &connection.grants, |purpose| [&environment, &connection.id, purpose]).await.map(drop)
}

pub async fn delete_grants(tx: &mut Tx, environment: EnvironmentId) -> Result<()> {
    tx.execute("DELETE FROM connection_grants WHERE environment_id = $1", &[&environment]).await.map(drop)
}

/// Returns the environments that hold any grant on a connection.
pub async fn holders(tx: &mut Tx, connection: ConnectionId) -> Result<Vec<EnvironmentId>> {
    let sql = "SELECT DISTINCT environment_id FROM connection_grants WHERE connection_id = $1";
    Ok(tx.all(sql, &[&connection]).await?.into_iter().map(|(environment,)| environment).collect())
}

pub async fn save_bound(tx: &mut Tx, bound: &ModelBound, confirmed_by: &str) -> Result<()> {
    let sql = "INSERT INTO model_bounds (connection_id, model, family, price, max_output_tokens, context_tokens,
                   confirmed_at, confirmed_by, price_changes_at)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
               ON CONFLICT (connection_id, model) DO UPDATE SET family = $3, price = $4, max_output_tokens = $5,
                   context_tokens = $6, confirmed_at = $7, confirmed_by = $8, price_changes_at = $9";
    let ModelBound {
        connection_id,
        model,
        family,
        price,
        max_output_tokens,
        context_tokens,
        confirmed_at,
        price_changes_at,
    } = bound;
    tx.execute(
        sql,
        &[
            connection_id,
            model,
            family,
            price,
            max_output_tokens,
            context_tokens,
            confirmed_at,
            &confirmed_by,
            price_changes_at,
        ],
    )
    .await
    .map(drop)
}

pub async fn delete_bound(tx: &mut Tx, connection: ConnectionId, model: &str) -> Result<()> {
    let sql = "DELETE FROM model_bounds WHERE connection_id = $1 AND model = $2";
    tx.execute(sql, &[&connection, &model]).await.map(drop)
}

/// Starts afresh after a change of address or key: no answer from before `now` counts, even one that is noted later.
pub async fn forget_answers(tx: &mut Tx, connection: ConnectionId, now: Timestamp, key_removed: bool) -> Result<()> {
    let sql = "UPDATE connections SET answers_count_from = $2, key_removed = $3 WHERE id = $1";
    tx.execute(sql, &[&connection, &now, &key_removed]).await?;
    tx.execute("DELETE FROM model_answers WHERE connection_id = $1", &[&connection]).await.map(drop)
}

pub async fn note_answer(tx: &mut Tx, connection: ConnectionId, model: &str, at: Timestamp) -> Result<()> {
    let sql = "INSERT INTO model_answers (connection_id, model, answered_at)
               SELECT id, $2, $3 FROM connections WHERE id = $1 AND answers_count_from <= $3
               ON CONFLICT (connection_id, model) DO UPDATE SET answered_at = $3 WHERE model_answers.answered_at < $3";
    tx.execute(sql, &[&connection, &model, &at]).await.map(drop)
}

pub async fn last_answers(tx: &mut Tx, scope: &Scope) -> Result<HashMap<(ConnectionId, String), Timestamp>> {
    let sql = "SELECT a.connection_id, a.model, a.answered_at FROM model_answers a
               JOIN connections c ON c.id = a.connection_id WHERE c.workspace_id = $1";
    let rows: Vec<(ConnectionId, String, Timestamp)> = tx.all(sql, &[&scope.workspace]).await?;
    Ok(rows.into_iter().map(|(connection, model, at)| ((connection, model), at)).collect())
}

/// Lists the workspace's connections whose key was removed, and on which no model has answered since.
pub async fn keyless(tx: &mut Tx, scope: &Scope) -> Result<Vec<ConnectionId>> {
    let sql = "SELECT id FROM connections c WHERE workspace_id = $1 AND key_removed
               AND NOT EXISTS (SELECT 1 FROM model_answers a WHERE a.connection_id = c.id)";
    Ok(tx.all(sql, &[&scope.workspace]).await?.into_iter().map(|(connection,)| connection).collect())
}
