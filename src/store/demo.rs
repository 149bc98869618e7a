//! The mark that tells a demo's database, which each start empties, from one that must never be.

use super::{Result, Tx};

/// The mark is a table of its own, made before any migration, so that no half-made demo passes for a real installation.
const MARK: &str = "_demo_mark";

/// Lists the newest first on SQLite, which puts each before those that it refers to.
async fn tables(tx: &mut Tx) -> Result<Vec<String>> {
    let sql = match tx {
        Tx::Sqlite(_) => {
            "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*' ORDER BY rowid DESC"
        }
        Tx::Postgres(_) => "SELECT CAST(tablename AS TEXT) FROM pg_tables WHERE schemaname = current_schema()",
    };
    Ok(tx.all(sql, &[]).await?.into_iter().map(|(name,)| name).collect())
}

/// Empties a demo's database, or marks an empty one. Any other is left as it is, and gives `false`.
pub async fn reset(tx: &mut Tx) -> Result<bool> {
    let tables = tables(tx).await?;
    if !tables.is_empty() && !tables.iter().any(|table| table == MARK) {
        return Ok(false);
    }
    let cascade = if let Tx::Postgres(_) = tx { "CASCADE" } else { "" };
    for table in tables {
        tx.execute(&format!("DROP TABLE \"{}\" {cascade}", table.replace('"', "\"\"")), &[]).await?;
    }
    tx.execute(&format!("CREATE TABLE {MARK} (unused BIGINT)"), &[]).await.map(|_| true)
}

pub async fn unmark(tx: &mut Tx) -> Result<()> {
    tx.execute(&format!("DROP TABLE IF EXISTS {MARK}"), &[]).await.map(drop)
}
