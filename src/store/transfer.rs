//! Copies whole databases. The tables are read from the schema, so a new one needs no change here.

use std::path::Path;

use anyhow::{Context, bail, ensure};
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream::BoxStream};
use itertools::Itertools;
use sqlx::{AssertSqlSafe, ColumnIndex, ConnectOptions, Connection, Decode, Row, Type, sqlite::SqliteConnectOptions};

use super::{
    Db, Result, Tx,
    db::Param,
    deadline::{STATEMENT_TIMEOUT, within},
};

const ROWS_AT_ONCE: usize = 32;

#[derive(Clone, Copy)]
enum ColumnType {
    Integer,
    Text,
    Bytes,
    Boolean,
}

struct Table {
    name: String,
    /// The names are quoted, with commas between them.
    columns: String,
    kinds: Vec<ColumnType>,
}

type Values = Vec<Box<dyn Param>>;

/// Makes a consistent copy of a SQLite file that may be in use, whatever version wrote it. The source is only read.
pub async fn snapshot(source: &Path, target: &Path) -> anyhow::Result<()> {
    let mut connection = SqliteConnectOptions::new().filename(source).read_only(true).connect().await?;
    let ours = sqlx::query("SELECT serving_version FROM installation").fetch_one(&mut connection).await;
    ours.context("it is not a Switchproof database")?;
    let target = std::path::absolute(target)?;
    sqlx::query("VACUUM INTO $1")
        .bind(target.to_str().context("the path is not UTF-8")?)
        .execute(&mut connection)
        .await?;
    // The nodes that were running on the original are not running on the copy.
    let mut copy = SqliteConnectOptions::new().filename(&target).connect().await?;
    sqlx::query("DELETE FROM nodes").execute(&mut copy).await?;
    Ok(copy.close().await?)
}

/// Copies every row between SQLite and PostgreSQL, all or nothing. Returns how many.
pub async fn copy(source: &Db, target: &Db) -> anyhow::Result<u64> {
    let (mut from, mut to) = (source.read().await?, target.write().await?);
    let versions = "SELECT checksum FROM _sqlx_migrations ORDER BY version";
    ensure!(
        from.all::<(Vec<u8>,)>(versions, &[]).await? == to.all(versions, &[]).await?,
        "another version of Switchproof wrote this database; use that version, or pg_dump"
    );
    let organizations: i64 = to.value("SELECT COUNT(*) FROM organizations", &[]).await?;
    ensure!(organizations == 0, "the target database already holds an installation; name an empty one");
    if let Tx::Sqlite(_) = to {
        // PostgreSQL hands rows over in no order, and a row may refer to another of its own table.
        to.execute("PRAGMA defer_foreign_keys = ON", &[]).await?;
    }
    let tables = tables(if let Tx::Sqlite(_) = from { &mut from } else { &mut to }).await?;
    for table in tables.iter().rev() {
        to.execute(&format!("DELETE FROM \"{}\"", table.name), &[]).await?;
    }
    let mut copied = 0;
    for table in &tables {
        copied += copy_table(&mut from, &mut to, table).await.with_context(|| format!("cannot copy {}", table.name))?;
    }
    to.commit().await?;
    Ok(copied)
}

/// Lists the tables in the order of their creation, which puts each after those that it refers to.
async fn tables(sqlite: &mut Tx) -> anyhow::Result<Vec<Table>> {
    let sql = "SELECT t.name, c.name, upper(c.type) FROM sqlite_schema t, pragma_table_info(t.name) c
               WHERE t.type = 'table' AND t.name NOT GLOB 'sqlite_*' AND t.name NOT GLOB '_*'
               ORDER BY t.rowid, c.cid";
    let columns: Vec<(String, String, String)> = sqlite.all(sql, &[]).await?;
    let table = |columns: &[(String, String, String)]| {
        let kinds = columns.iter().map(|(table, column, declared)| match declared.as_str() {
            "BIGINT" => Ok(ColumnType::Integer),
            "TEXT" => Ok(ColumnType::Text),
            "BYTEA" => Ok(ColumnType::Bytes),
            "BOOLEAN" => Ok(ColumnType::Boolean),
            other => bail!("{table}.{column} has the type {other}, which cannot be copied"),
        });
        let names = columns.iter().map(|(_, column, _)| format!("\"{column}\"")).join(",");
        Ok(Table { name: columns[0].0.clone(), columns: names, kinds: kinds.try_collect()? })
    };
    columns.chunk_by(|one, next| one.0 == next.0).map(table).collect()
}

async fn copy_table(from: &mut Tx, to: &mut Tx, Table { name, columns, kinds }: &Table) -> Result<u64> {
    let select = AssertSqlSafe(format!("SELECT {columns} FROM \"{name}\""));
    let rows: BoxStream<Result<Values>> = match from {
        Tx::Sqlite(tx) => sqlx::query(select).try_map(|row| values(&row, kinds)).fetch(&mut **tx),
        Tx::Postgres(tx) => sqlx::query(select).try_map(|row| values(&row, kinds)).fetch(&mut *tx.transaction),
    };
    let (mut chunks, mut copied) = (rows.try_chunks(ROWS_AT_ONCE), 0);
    while let Some(chunk) = within(STATEMENT_TIMEOUT, chunks.next().map(Result::Ok)).await? {
        let chunk = chunk.map_err(|failed| failed.1)?;
        let sql = format!("INSERT INTO \"{name}\" ({columns}) VALUES {}", to.placeholders(chunk.len(), kinds.len()));
        copied += to.execute(&sql, &chunk.iter().flatten().map(Box::as_ref).collect_vec()).await?;
    }
    Ok(copied)
}

fn values<'r, R: Row>(row: &'r R, kinds: &[ColumnType]) -> Result<Values>
where
    usize: ColumnIndex<R>,
    i64: Decode<'r, R::Database> + Type<R::Database>,
    bool: Decode<'r, R::Database> + Type<R::Database>,
    String: Decode<'r, R::Database> + Type<R::Database>,
    Vec<u8>: Decode<'r, R::Database> + Type<R::Database>,
{
    let value = |(index, kind): (usize, &ColumnType)| -> Result<Box<dyn Param>> {
        Ok(match kind {
            ColumnType::Integer => Box::new(row.try_get::<Option<i64>, _>(index)?),
            ColumnType::Text => Box::new(row.try_get::<Option<String>, _>(index)?),
            ColumnType::Bytes => Box::new(row.try_get::<Option<Vec<u8>>, _>(index)?),
            ColumnType::Boolean => Box::new(row.try_get::<Option<bool>, _>(index)?),
        })
    };
    kinds.iter().enumerate().map(value).collect()
}
