//! The marks by which every node knows of a connection test that is under way or has just ended.

use sqlx_macros::FromRow;
use switchproof_domain::{digest::Digest, id::ConnectionId, timestamp::Timestamp};

use crate::store::{Result, Tx};

#[derive(FromRow)]
pub struct Mark {
    /// Until then, the same test is not sent again.
    pub stands_until: Timestamp,
    /// JSON, once the call has ended.
    pub result: Option<String>,
}

pub async fn find(tx: &mut Tx, asked: Digest) -> Result<Option<Mark>> {
    tx.optional("SELECT stands_until, result FROM connection_tests WHERE asked = $1", &[&asked]).await
}

pub async fn save(
    tx: &mut Tx,
    connection: ConnectionId,
    asked: Digest,
    stands_until: Timestamp,
    result: Option<String>,
) -> Result<()> {
    let sql = "INSERT INTO connection_tests (asked, connection_id, stands_until, result) VALUES ($1, $2, $3, $4)
               ON CONFLICT (asked) DO UPDATE SET stands_until = $3, result = $4";
    tx.execute(sql, &[&asked, &connection, &stands_until, &result]).await.map(drop)
}

pub async fn forget_before(tx: &mut Tx, connection: ConnectionId, time: Timestamp) -> Result<()> {
    let sql = "DELETE FROM connection_tests WHERE connection_id = $1 AND stands_until < $2";
    tx.execute(sql, &[&connection, &time]).await.map(drop)
}
