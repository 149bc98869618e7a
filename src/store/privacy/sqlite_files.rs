//! Clears deleted bytes out of SQLite's files. On PostgreSQL, only the operator can do that.

use std::time::Duration;

use sqlx::{ConnectOptions, Connection, sqlite::SqliteConnectOptions};

use crate::store::{Db, Result};

/// Every writer waits while the log waits for its readers.
const WAIT_FOR_READERS: Duration = Duration::from_millis(100);

/// Returns how much of the file is in use, which is what writing it afresh would copy.
pub async fn bytes_in_use(db: &Db) -> Result<Option<i64>> {
    let Db::Sqlite { reader, .. } = db else { return Ok(None) };
    let sql = "SELECT (page_count - freelist_count) * page_size
               FROM pragma_page_count(), pragma_freelist_count(), pragma_page_size()";
    sqlx::query_scalar::<_, i64>(sql).fetch_one(reader).await.map(Some)
}

/// The log holds earlier states of each page. Returns false if a reader still needs them.
pub async fn empty_log(db: &Db) -> Result<bool> {
    let Db::Sqlite { writer, .. } = db else { return Ok(true) };
    let options = SqliteConnectOptions::clone(&writer.connect_options());
    let mut connection = options.busy_timeout(WAIT_FOR_READERS).connect().await?;
    // This does nearly all of the copying, and holds up nobody.
    sqlx::query("PRAGMA wal_checkpoint(PASSIVE)").execute(&mut connection).await?;
    let turn = writer.acquire().await?;
    let is_held_up: bool = sqlx::query_scalar("PRAGMA wal_checkpoint(TRUNCATE)").fetch_one(&mut connection).await?;
    drop(turn);
    connection.close().await?;
    Ok(!is_held_up)
}

/// Every writer waits for this, for a time that grows with the whole database.
pub async fn write_afresh(db: &Db) -> Result<()> {
    let Db::Sqlite { writer, .. } = db else { return Ok(()) };
    // The new copy would otherwise be built in memory.
    let options = SqliteConnectOptions::clone(&writer.connect_options()).pragma("temp_store", "FILE");
    let mut connection = options.connect().await?;
    let turn = writer.acquire().await?;
    sqlx::query("VACUUM").execute(&mut connection).await?;
    drop(turn);
    connection.close().await
}
