//! Looks for a text in files, in tables and on pages, with none of the product's own search.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use sqlx::{AssertSqlSafe, Connection, PgConnection, SqliteConnection};

use crate::support::Caller;

const MOST_PAGES: usize = 1000;
pub const ENOUGH_PAGES: usize = 5;

pub fn files_holding(folder: &Path, text: &str) -> Vec<String> {
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file());
    let holds = |path: &Path| String::from_utf8_lossy(&fs::read(path).unwrap()).to_lowercase().contains(text);
    files.filter(|path| holds(path)).map(|path| path.display().to_string()).collect()
}

/// Says of every table whether a row holds the text, in a column of text or of bytes.
pub async fn tables_holding(data_dir: &Path, database_url: Option<&str>, text: &str) -> BTreeMap<String, bool> {
    let mut dumps = BTreeMap::<String, Vec<String>>::new();
    if let Some(url) = database_url {
        let mut postgres = PgConnection::connect(url).await.unwrap();
        let names = "SELECT CAST(tablename AS TEXT) FROM pg_tables WHERE schemaname = current_schema()";
        for table in sqlx::query_scalar::<_, String>(names).fetch_all(&mut postgres).await.unwrap() {
            let rows = AssertSqlSafe(format!("SELECT CAST(t AS TEXT) FROM {table} t"));
            dumps.insert(table, sqlx::query_scalar(rows).fetch_all(&mut postgres).await.unwrap());
        }
    } else {
        let mut sqlite = SqliteConnection::connect(data_dir.join("switchproof.db").to_str().unwrap()).await.unwrap();
        let columns = "SELECT t.name, group_concat('hex(\"' || c.name || '\")', ' || ')
                       FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' GROUP BY t.name";
        for (table, row) in sqlx::query_as::<_, (String, String)>(columns).fetch_all(&mut sqlite).await.unwrap() {
            let rows = AssertSqlSafe(format!("SELECT lower({row}) FROM {table}"));
            dumps.insert(table, sqlx::query_scalar(rows).fetch_all(&mut sqlite).await.unwrap());
        }
    }
    let holds = |row: &String| row.contains(text) || row.contains(&hex::encode(text));
    dumps.into_iter().map(|(table, rows)| (table, rows.iter().any(holds))).collect()
}

/// Follows every link from the home page, downloads included, and returns the first few pages that hold the text.
pub async fn pages_holding(person: &Caller, text: &str) -> Vec<String> {
    let (mut unread, mut seen, mut found) = (vec!["/e/{env}".to_owned()], BTreeSet::new(), Vec::new());
    while let Some(path) = unread.pop().filter(|_| found.len() < ENOUGH_PAGES) {
        let page = person.page(&path).await;
        assert!(page.status < 500, "{path} answers {}", page.status);
        if page.text.to_lowercase().contains(text) {
            found.push(path);
        }
        for link in page.attributes("a[href^='/e/']", "href") {
            let link = link.split('#').next().unwrap().to_owned();
            let is_of_content =
                !["/api", "/traffic?", "/builder", "/preflight", "/models"].iter().any(|part| link.contains(part));
            // One filter and one side of each case show all that the review panel can.
            let is_repeat = link.contains("/review?") && (link.contains("filter=") || link.contains("arm=1"));
            // Lists are filtered and paged by their queries, and show only what the pages that they link to do.
            let is_repeat =
                is_repeat || (link.contains('?') && !link.contains("/review?") && !link.contains("version="));
            if is_of_content && !is_repeat && seen.insert(link.replace("&arm=2", "")) {
                unread.push(link);
            }
        }
        assert!(seen.len() < MOST_PAGES, "the links lead on for ever");
    }
    found
}
