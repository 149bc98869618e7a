//! The scorers that an environment has saved.

use sqlx_macros::FromRow;
use switchproof_domain::{
    digest::Digest,
    grading::scorer::Scorer,
    id::{EnvironmentId, ScorerId},
    timestamp::Timestamp,
};

use crate::store::{Result, Tx};

#[derive(Clone, Debug, FromRow)]
pub struct ScorerRow {
    pub id: ScorerId,
    pub name: String,
    pub scorer: Scorer,
    /// Names a judge's controls.
    pub controls_digest: Option<Digest>,
    pub prepared_at: Timestamp,
}

const CURRENT: &str = "SELECT * FROM scorers WHERE environment_id = $1 AND NOT retired";

/// The same settings saved again keep their id, and unless they were retired their name and controls too.
pub async fn save(tx: &mut Tx, environment: EnvironmentId, row: &ScorerRow) -> Result<ScorerRow> {
    let sql =
        "INSERT INTO scorers (id, environment_id, name, rubric_digest, scorer, controls_digest, retired, prepared_at)
               VALUES ($1, $2, $3, $4, $5, $6, FALSE, $7)
               ON CONFLICT (environment_id, rubric_digest) DO UPDATE SET retired = FALSE,
                   name = CASE WHEN scorers.retired THEN $3 ELSE scorers.name END,
                   controls_digest = CASE WHEN scorers.retired THEN $6 ELSE scorers.controls_digest END,
                   prepared_at = CASE WHEN scorers.retired AND scorers.controls_digest <> $6 THEN $7
                                      ELSE scorers.prepared_at END
               RETURNING *";
    let ScorerRow { id, name, scorer, controls_digest, prepared_at } = row;
    tx.one(sql, &[id, &environment, name, &scorer.rubric_digest(), scorer, controls_digest, prepared_at]).await
}

pub async fn current(tx: &mut Tx, environment: EnvironmentId) -> Result<Vec<ScorerRow>> {
    tx.all(&format!("{CURRENT} ORDER BY prepared_at DESC, id"), &[&environment]).await
}

pub async fn find(tx: &mut Tx, environment: EnvironmentId, id: ScorerId) -> Result<Option<ScorerRow>> {
    tx.optional(&format!("{CURRENT} AND id = $2"), &[&environment, &id]).await
}

pub async fn retire(tx: &mut Tx, id: ScorerId) -> Result<()> {
    tx.execute("UPDATE scorers SET retired = TRUE WHERE id = $1", &[&id]).await.map(drop)
}

pub async fn rename(tx: &mut Tx, id: ScorerId, name: &str) -> Result<()> {
    tx.execute("UPDATE scorers SET name = $2 WHERE id = $1", &[&id, &name]).await.map(drop)
}

pub async fn set_controls(tx: &mut Tx, id: ScorerId, controls: Digest, now: Timestamp) -> Result<()> {
    let sql = "UPDATE scorers SET controls_digest = $2, prepared_at = $3 WHERE id = $1";
    tx.execute(sql, &[&id, &controls, &now]).await.map(drop)
}
