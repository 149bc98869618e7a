//! The fingerprint of the key that sealed this database's secrets. The first node to start records it.

use switchproof_domain::digest::Digest;

use crate::store::{Result, Tx};

pub async fn fingerprint(tx: &mut Tx) -> Result<Option<Digest>> {
    tx.value("SELECT (SELECT fingerprint FROM key_check)", &[]).await
}

pub async fn record(tx: &mut Tx, fingerprint: Digest) -> Result<()> {
    let sql = "INSERT INTO key_check (id, fingerprint) VALUES (1, $1) ON CONFLICT DO NOTHING";
    tx.execute(sql, &[&fingerprint]).await.map(drop)
}

pub async fn forget(tx: &mut Tx) -> Result<()> {
    tx.execute("DELETE FROM key_check", &[]).await.map(drop)
}
