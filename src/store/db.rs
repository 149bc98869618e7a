//! One way to run one SQL string on either database.

use std::path::Path;

use futures_util::{TryFutureExt, future::BoxFuture};
use itertools::Itertools;
use serde::de::DeserializeOwned;
use sqlx::{
    Arguments, AssertSqlSafe, Encode, FromRow, Postgres, SqlStr, Sqlite, SqlitePool, Transaction, Type,
    error::BoxDynError,
    migrate::{MigrateError, Migration, Migrator},
    postgres::{PgArguments, PgRow},
    sqlite::{
        SqliteArguments, SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteRow, SqliteSynchronous,
    },
};

use super::{
    deadline::{CLOSE_TIMEOUT, TRANSACTION_WAIT},
    postgres::{PostgresTx, RenewingPool},
};

pub type Result<T> = sqlx::Result<T>;
/// It is boxed so that the drivers' large futures are not built into, and type-checked with, every caller's.
type Pending<'a, T> = BoxFuture<'a, Result<T>>;

/// This is enough for every query and each length of a generated list to stay prepared.
const PREPARED_STATEMENTS: usize = 400;
const POSTGRES_CONNECTIONS: u32 = 16;
/// One refreshes keys and releases, one reports the node, and one stores traffic records.
const RESERVED_POSTGRES_CONNECTIONS: u32 = 3;
const ROWS_PER_STATEMENT: usize = 128;

#[derive(Clone)]
pub enum Db {
    /// SQLite takes one writer at a time, so writers queue on a pool of one instead of failing.
    Sqlite {
        reader: SqlitePool,
        writer: SqlitePool,
    },
    Postgres(RenewingPool),
}

pub enum Tx {
    Sqlite(Transaction<'static, Sqlite>),
    Postgres(PostgresTx),
}

/// A value that can be bound on both databases.
pub trait Param: Send + Sync {
    fn bind_sqlite(&self, arguments: &mut SqliteArguments) -> std::result::Result<(), BoxDynError>;
    fn bind_postgres(&self, arguments: &mut PgArguments) -> std::result::Result<(), BoxDynError>;
}

impl<T> Param for T
where
    T: for<'q> Encode<'q, Sqlite> + for<'q> Encode<'q, Postgres> + Type<Sqlite> + Type<Postgres> + Send + Sync,
{
    fn bind_sqlite(&self, arguments: &mut SqliteArguments) -> std::result::Result<(), BoxDynError> {
        arguments.add(self)
    }

    fn bind_postgres(&self, arguments: &mut PgArguments) -> std::result::Result<(), BoxDynError> {
        arguments.add(self)
    }
}

pub type Params<'a> = &'a [&'a dyn Param];

/// A struct or tuple that can be read from both databases.
pub trait Row: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> + Send + Unpin {}

impl<T: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> + Send + Unpin> Row for T {}

impl Db {
    pub async fn sqlite(file: &Path) -> Result<Self> {
        let options = SqliteConnectOptions::new()
            .filename(file)
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            .busy_timeout(TRANSACTION_WAIT)
            .statement_cache_capacity(PREPARED_STATEMENTS);
        let pool = |size| {
            SqlitePoolOptions::new().max_connections(size).acquire_timeout(TRANSACTION_WAIT).test_before_acquire(false)
        };
        // An insert of many rows keeps an undo log, which would otherwise spill into a temporary file.
        let writing = options.clone().pragma("cache_size", "-8000").pragma("temp_store", "MEMORY");
        // Checkpoints cost a run more than its commits do, and a longer log writes each busy page back less often.
        let writing = writing.pragma("secure_delete", "ON").pragma("wal_autocheckpoint", "4000");
        let writer = pool(1).connect_with(writing).await?;
        Ok(Self::Sqlite { reader: pool(6).connect_lazy_with(options.read_only(true).row_buffer_size(1024)), writer })
    }

    pub async fn postgres(url: &str) -> Result<Self> {
        RenewingPool::connect(url, POSTGRES_CONNECTIONS, PREPARED_STATEMENTS).await.map(Self::Postgres)
    }

    /// Returns the same database on connections that no page or export can occupy. SQLite still has its one writer.
    pub fn with_reserved_connections(&self) -> Self {
        match self {
            Self::Sqlite { reader, writer } => {
                let options = SqliteConnectOptions::clone(&reader.connect_options());
                let reader = reader.options().clone().max_connections(1).connect_lazy_with(options);
                Self::Sqlite { reader, writer: writer.clone() }
            }
            Self::Postgres(pool) => Self::Postgres(pool.separate(RESERVED_POSTGRES_CONNECTIONS)),
        }
    }

    /// Refuses, untouched, a database that a newer binary has migrated.
    pub async fn migrate(&self) -> std::result::Result<(), MigrateError> {
        match self {
            Self::Sqlite { writer, .. } => migrator_skipping("on postgres").run(writer).await,
            Self::Postgres(pool) => migrator_skipping("on sqlite").run(&pool.current()).await,
        }
    }

    /// Opens a consistent snapshot, which ends when it is dropped.
    pub fn read(&self) -> Pending<'_, Tx> {
        Box::pin(async move {
            match self {
                Self::Sqlite { reader, .. } => reader.begin().await.map(Tx::Sqlite),
                Self::Postgres(pool) => {
                    pool.begin("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await.map(Tx::Postgres)
                }
            }
        })
    }

    /// Writers run side by side on PostgreSQL, so one that checks and then writes locks a row first.
    /// Never open a second transaction while holding one: the pools are small.
    pub fn write(&self) -> Pending<'_, Tx> {
        Box::pin(async move {
            match self {
                Self::Sqlite { writer, .. } => writer.begin_with("BEGIN IMMEDIATE").await.map(Tx::Sqlite),
                Self::Postgres(pool) => pool.begin("BEGIN").await.map(Tx::Postgres),
            }
        })
    }

    pub async fn close(&self) {
        Self::close_together(&[self]).await;
    }

    /// Waits a short while for open transactions. SQLite's writer closes last, since only it can tidy the log away.
    pub async fn close_together(handles: &[&Self]) {
        let closing = async {
            for handle in handles {
                match handle {
                    Self::Sqlite { reader, .. } => reader.close().await,
                    Self::Postgres(pool) => pool.current().close().await,
                }
            }
            if let [Self::Sqlite { writer, .. }, ..] = handles {
                writer.close().await;
            }
        };
        tokio::time::timeout(CLOSE_TIMEOUT, closing).await.ok();
    }
}

/// A migration named for the other database runs as nothing but is recorded, so that both keep the same history.
fn migrator_skipping(name_ending: &str) -> Migrator {
    let runnable = |migration: &Migration| match migration.description.ends_with(name_ending) {
        true => Migration { sql: SqlStr::from_static(""), ..migration.clone() },
        false => migration.clone(),
    };
    Migrator::with_migrations(sqlx_macros::migrate!("./migrations").iter().map(runnable).collect())
}

fn bind_all<A: Default>(
    params: Params<'_>,
    bind: impl Fn(&dyn Param, &mut A) -> std::result::Result<(), BoxDynError>,
) -> Result<A> {
    let mut arguments = A::default();
    params.iter().try_for_each(|param| bind(*param, &mut arguments)).map_err(sqlx::Error::Encode)?;
    Ok(arguments)
}

pub(super) fn gathered<T: DeserializeOwned>(column: &str) -> Result<Vec<T>> {
    serde_json::from_str(column).map_err(|error| sqlx::Error::Decode(error.into()))
}

enum Rows {
    Sqlite(Vec<SqliteRow>),
    Postgres(Vec<PgRow>),
}

/// Awaits `$run` with `$query` prepared for whichever database `$tx` is on.
macro_rules! on_either {
    ($tx:expr, $sql:expr, $params:expr, |$query:ident, $connection:ident, $rows:pat_param| $run:expr) => {
        match $tx {
            Tx::Sqlite(tx) => {
                let arguments = bind_all($params, |param, arguments| param.bind_sqlite(arguments))?;
                let ($query, $connection) = (sqlx::query_with(AssertSqlSafe($sql), arguments), &mut **tx);
                let $rows = Rows::Sqlite;
                $run.await
            }
            Tx::Postgres(PostgresTx { transaction, deadline }) => {
                let arguments = bind_all($params, |param, arguments| param.bind_postgres(arguments))?;
                let ($query, $connection) = (sqlx::query_with(AssertSqlSafe($sql), arguments), &mut **transaction);
                let $rows = Rows::Postgres;
                deadline.statement($run).await
            }
        }
    };
}

/// SQL is only ever built from the store's own constants; values always travel as `$N` parameters.
impl Tx {
    pub fn commit(self) -> Pending<'static, ()> {
        Box::pin(async move {
            match self {
                Self::Sqlite(tx) => tx.commit().await,
                Self::Postgres(tx) => tx.deadline.statement(tx.transaction.commit()).await,
            }
        })
    }

    /// Returns the number of rows changed.
    pub(super) fn execute<'a>(&'a mut self, sql: &'a str, params: Params<'a>) -> Pending<'a, u64> {
        Box::pin(async move {
            on_either!(self, sql, params, |query, connection, _| query
                .execute(connection)
                .map_ok(|done| done.rows_affected()))
        })
    }

    /// It is not generic, so that the drivers' code is compiled once and not for every row type.
    fn fetch<'a>(&'a mut self, sql: &'a str, params: Params<'a>) -> Pending<'a, Rows> {
        Box::pin(async move {
            on_either!(self, sql, params, |query, connection, rows| query.fetch_all(connection).map_ok(rows))
        })
    }

    pub(super) async fn all<T: Row>(&mut self, sql: &str, params: Params<'_>) -> Result<Vec<T>> {
        match self.fetch(sql, params).await? {
            Rows::Sqlite(rows) => rows.iter().map(T::from_row).collect(),
            Rows::Postgres(rows) => rows.iter().map(T::from_row).collect(),
        }
    }

    pub(super) async fn optional<T: Row>(&mut self, sql: &str, params: Params<'_>) -> Result<Option<T>> {
        Ok(self.all(sql, params).await?.pop())
    }

    pub(super) async fn one<T: Row>(&mut self, sql: &str, params: Params<'_>) -> Result<T> {
        self.optional(sql, params).await?.ok_or(sqlx::Error::RowNotFound)
    }

    /// Returns the single value of a query that always gives one row.
    pub(super) async fn value<T>(&mut self, sql: &str, params: Params<'_>) -> Result<T>
    where
        (T,): Row,
    {
        Ok(self.one::<(T,)>(sql, params).await?.0)
    }

    /// Runs a query that holds `IN ({list})` over any number of values. `params` are `$1` and on, as usual.
    pub(super) async fn all_in<T: Row, V: Param>(
        &mut self,
        sql: &str,
        params: Params<'_>,
        values: &[V],
    ) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        for chunk in values.chunks(ROWS_PER_STATEMENT) {
            let list = (1..=chunk.len()).map(|index| format!("${}", params.len() + index)).join(",");
            let mut params = params.to_vec();
            params.extend(chunk.iter().map(|value| value as &dyn Param));
            rows.extend(self.all(&sql.replace("{list}", &list), &params).await?);
        }
        Ok(rows)
    }

    /// Runs a statement that holds `VALUES {rows}` over any number of rows, and returns how many it changed.
    pub(super) async fn execute_rows<'a, T: Sync, const COLUMNS: usize>(
        &mut self,
        sql: &str,
        rows: &'a [T],
        columns: impl Fn(&'a T) -> [&'a dyn Param; COLUMNS] + Send,
    ) -> Result<u64> {
        let mut changed = 0;
        for chunk in rows.chunks(ROWS_PER_STATEMENT) {
            let params: Vec<_> = chunk.iter().flat_map(&columns).collect();
            let sql = sql.replace("{rows}", &self.placeholders(chunk.len(), COLUMNS));
            changed += self.execute(&sql, &params).await?;
        }
        Ok(changed)
    }

    /// Returns SQL that gathers a column into one value, which [`gathered`] reads: many small rows cost far more to
    /// fetch.
    pub(super) fn gather(&self, column: &str) -> String {
        match self {
            Self::Sqlite(_) => format!("json_group_array({column})"),
            Self::Postgres(_) => format!("CAST(COALESCE(json_agg({column}), '[]') AS TEXT)"),
        }
    }

    /// Returns a condition that `column` holds `text`, and the value for its `?`. Each database is quickest its own
    /// way.
    pub(super) fn holds(&self, column: &str, text: String) -> (String, String) {
        match self {
            Self::Sqlite(_) => {
                let pattern = format!("%{}%", text.replace('!', "!!").replace('%', "!%").replace('_', "!_"));
                (format!("{column} LIKE ? ESCAPE '!'"), pattern)
            }
            Self::Postgres(_) => (format!("strpos({column}, ?) > 0"), text),
        }
    }

    /// Returns SQL for the database's own time, as a timestamp is stored. It is the one clock that all nodes share.
    pub(super) fn now_in_millis(&self) -> &'static str {
        match self {
            Self::Sqlite(_) => "CAST(unixepoch('subsec') * 1000 AS BIGINT)",
            Self::Postgres(_) => "CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)",
        }
    }

    pub(super) fn placeholders(&self, rows: usize, columns: usize) -> String {
        match self {
            // SQLite looks numbered parameters up one by one, which is quadratic in a long list.
            Self::Sqlite(_) => vec![format!("({})", vec!["?"; columns].join(",")); rows].join(","),
            Self::Postgres(_) => {
                let row = |row| (1..=columns).map(|column| format!("${}", row * columns + column)).join(",");
                (0..rows).map(|index| format!("({})", row(index))).join(",")
            }
        }
    }
}
