//! The sends of portal forms that are under way or were carried out.

use sqlx_macros::FromRow;
use switchproof_domain::{digest::Digest, timestamp::Timestamp};

use crate::store::{Result, Tx};

#[derive(FromRow)]
pub struct FormSend {
    pub started_at: Timestamp,
    pub finished: bool,
    pub sealed_answer: Option<Vec<u8>>,
}

pub async fn find(tx: &mut Tx, id: Digest) -> Result<Option<FormSend>> {
    tx.optional("SELECT started_at, finished, sealed_answer FROM form_sends WHERE id_digest = $1", &[&id]).await
}

/// Returns false if the send is known already, or another holds its turn.
pub async fn insert(tx: &mut Tx, id: Digest, turn: Option<Digest>, now: Timestamp) -> Result<bool> {
    let sql = "INSERT INTO form_sends (id_digest, turn, started_at, finished) VALUES ($1, $2, $3, FALSE)
               ON CONFLICT DO NOTHING";
    Ok(tx.execute(sql, &[&id, &turn, &now]).await? == 1)
}

pub async fn end_turn_taken_before(tx: &mut Tx, turn: Digest, before: Timestamp) -> Result<()> {
    let sql = "UPDATE form_sends SET turn = NULL WHERE turn = $1 AND started_at < $2";
    tx.execute(sql, &[&turn, &before]).await.map(drop)
}

pub async fn finish(tx: &mut Tx, id: Digest, sealed_answer: Vec<u8>) -> Result<()> {
    let sql = "UPDATE form_sends SET turn = NULL, finished = TRUE, sealed_answer = $2 WHERE id_digest = $1";
    tx.execute(sql, &[&id, &sealed_answer]).await.map(drop)
}

pub async fn delete(tx: &mut Tx, id: Digest) -> Result<()> {
    tx.execute("DELETE FROM form_sends WHERE id_digest = $1", &[&id]).await.map(drop)
}

pub async fn clear_answers_before(tx: &mut Tx, before: Timestamp) -> Result<()> {
    let sql = "UPDATE form_sends SET sealed_answer = NULL WHERE sealed_answer IS NOT NULL AND started_at < $1";
    tx.execute(sql, &[&before]).await.map(drop)
}

pub async fn delete_before(tx: &mut Tx, before: Timestamp) -> Result<()> {
    tx.execute("DELETE FROM form_sends WHERE started_at < $1", &[&before]).await.map(drop)
}
