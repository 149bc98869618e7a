//! The file of known verdicts that each judge was last given.

use sqlx_macros::FromRow;
use switchproof_domain::{digest::Digest, id::EnvironmentId};

use crate::store::{Result, Tx};

#[derive(Clone, Copy, Debug, FromRow)]
pub struct KnownFile {
    pub judge_digest: Digest,
    pub answers_digest: Digest,
    pub wrong_count: i64,
    pub answer_count: i64,
}

pub async fn set(tx: &mut Tx, environment: EnvironmentId, file: &KnownFile) -> Result<()> {
    let sql = "INSERT INTO known_verdicts (environment_id, judge_digest, answers_digest, wrong_count, answer_count)
               VALUES ($1, $2, $3, $4, $5)
               ON CONFLICT (environment_id, judge_digest) DO UPDATE SET answers_digest = excluded.answers_digest,
                   wrong_count = excluded.wrong_count, answer_count = excluded.answer_count";
    let KnownFile { judge_digest, answers_digest, wrong_count, answer_count } = file;
    tx.execute(sql, &[&environment, judge_digest, answers_digest, wrong_count, answer_count]).await.map(drop)
}

pub async fn find(tx: &mut Tx, environment: EnvironmentId, judge: Digest) -> Result<Option<KnownFile>> {
    let sql = "SELECT * FROM known_verdicts WHERE environment_id = $1 AND judge_digest = $2";
    tx.optional(sql, &[&environment, &judge]).await
}
