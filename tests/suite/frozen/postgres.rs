//! Makes the PostgreSQL database that version 1 would have left, so that later migrations meet old rows there too.

use itertools::Itertools;
use sqlx::{
    AssertSqlSafe, Connection, PgConnection, SqlStr, SqliteConnection,
    migrate::{Migration, Migrator},
};

const LAST_MIGRATION: i64 = 9;
const SQLITE_ONLY_MIGRATION: i64 = 8;

pub async fn load_version_1(sqlite: &mut SqliteConnection, url: &str) {
    let mut postgres = PgConnection::connect(url).await.unwrap();
    version_1_migrator().run(&mut postgres).await.unwrap();
    // The first migration puts a row here, and the frozen database has its own.
    sqlx::query("DELETE FROM installation").execute(&mut postgres).await.unwrap();
    for table in tables_in_creation_order(sqlite).await {
        let rows = rows_as_json(sqlite, &table).await;
        let insert = format!("INSERT INTO {table} SELECT * FROM json_populate_recordset(NULL::{table}, $1::json)");
        sqlx::query(AssertSqlSafe(insert)).bind(rows).execute(&mut postgres).await.unwrap();
    }
    postgres.close().await.unwrap();
}

fn version_1_migrator() -> Migrator {
    let all = sqlx_macros::migrate!("./migrations");
    let released = all.iter().filter(|migration| migration.version <= LAST_MIGRATION);
    let for_postgres = released.map(|migration| match migration.version {
        SQLITE_ONLY_MIGRATION => Migration { sql: SqlStr::from_static(""), ..migration.clone() },
        _ => migration.clone(),
    });
    Migrator::with_migrations(for_postgres.collect())
}

/// In this order, each table comes after those that it refers to.
async fn tables_in_creation_order(sqlite: &mut SqliteConnection) -> Vec<String> {
    let select = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name <> '_sqlx_migrations' ORDER BY rowid";
    sqlx::query_scalar(select).fetch_all(sqlite).await.unwrap()
}

/// Returns a list of objects, with bytes written as PostgreSQL reads them.
async fn rows_as_json(sqlite: &mut SqliteConnection, table: &str) -> String {
    let select_columns = sqlx::query_scalar("SELECT name FROM pragma_table_info($1)").bind(table);
    let columns: Vec<String> = select_columns.fetch_all(&mut *sqlite).await.unwrap();
    let member = |name| format!(r#"'{name}', iif(typeof("{name}") = 'blob', '\x' || hex("{name}"), "{name}")"#);
    let members = columns.iter().map(member).join(", ");
    let select_rows = format!("SELECT json_group_array(json_object({members})) FROM {table}");
    sqlx::query_scalar(AssertSqlSafe(select_rows)).fetch_one(sqlite).await.unwrap()
}
