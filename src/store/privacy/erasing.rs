//! The writes that take content away. Nothing else changes a sample, a dataset version or an ended run's cells.

use switchproof_domain::{
    cases::{dataset::Examples, sample::Sample},
    digest::Digest,
    id::{CaseId, ComparisonId, DatasetId, EnvironmentId, GatewayId, RunId},
    privacy::notice,
    timestamp::Timestamp,
};

use crate::store::{Result, Tx, traffic::capture_limits};

/// Returns those of the digests that still have their bytes.
pub async fn still_stored(tx: &mut Tx, gateway: GatewayId, digests: &[Digest]) -> Result<Vec<Digest>> {
    let sql = "SELECT digest FROM contents WHERE gateway_id = $1 AND digest IN ({list})";
    Ok(tx.all_in::<(Digest,), _>(sql, &[&gateway], digests).await?.into_iter().map(|(digest,)| digest).collect())
}

pub async fn contents(tx: &mut Tx, gateway: GatewayId, digests: &[Digest], now: Timestamp) -> Result<()> {
    let sql = "INSERT INTO erased_contents (digest, gateway_id, erased_at) VALUES {rows}
               ON CONFLICT (digest, gateway_id) DO UPDATE SET erased_at = excluded.erased_at";
    tx.execute_rows(sql, digests, |digest| [digest, &gateway, &now]).await?;
    let sql = "DELETE FROM contents WHERE gateway_id = $1 AND digest IN ({list})";
    tx.all_in::<(), _>(sql, &[&gateway], digests).await.map(drop)
}

/// Their rows stay, since samples name them. A blank fingerprint matches no import, so none brings one back.
pub async fn cases(tx: &mut Tx, cases: &[CaseId], now: Timestamp) -> Result<()> {
    let sql = "UPDATE test_cases SET erased_at = $1, archived = TRUE, current_label = NULL, search_text = ''
               WHERE id IN ({list})";
    tx.all_in::<(), _>(sql, &[&now], cases).await?;
    let sql = "UPDATE test_case_versions SET preview = $1, expected_label = NULL, fingerprint = $2
               WHERE case_id IN ({list})";
    tx.all_in::<(), _>(sql, &[&notice(now), &Digest::of("")], cases).await?;
    tx.all_in::<(), _>("DELETE FROM rollout_samples WHERE is_waiting AND case_id IN ({list})", &[], cases).await?;
    tx.all_in::<(), _>("DELETE FROM test_case_tags WHERE case_id IN ({list})", &[], cases).await.map(drop)
}

pub async fn replace_sample(tx: &mut Tx, comparison: ComparisonId, version: i64, sample: &Sample) -> Result<()> {
    let sql = "UPDATE samples SET cases = $3 WHERE comparison_id = $1 AND version = $2";
    tx.execute(sql, &[&comparison, &version, sample]).await.map(drop)
}

pub async fn replace_examples(tx: &mut Tx, dataset: DatasetId, version: i64, examples: &Examples) -> Result<()> {
    let sql = "UPDATE dataset_versions SET examples = $3 WHERE dataset_id = $1 AND version = $2";
    tx.execute(sql, &[&dataset, &version, examples]).await.map(drop)
}

pub async fn captures(tx: &mut Tx, environment: EnvironmentId, ids: &[String]) -> Result<()> {
    let sql = "DELETE FROM traffic_captures WHERE environment_id = $1 AND request_id IN ({list})
               RETURNING CAST(length(request) + length(answer) AS BIGINT)";
    let sizes: Vec<(i64,)> = tx.all_in(sql, &[&environment], ids).await?;
    capture_limits::add_stored_bytes(tx, environment, -sizes.iter().map(|(bytes,)| bytes).sum::<i64>()).await
}

/// A page that is kept for a repeated form, and a connection test's reply, can hold content for a few minutes.
pub async fn short_lived_copies(tx: &mut Tx) -> Result<()> {
    tx.execute("UPDATE form_sends SET sealed_answer = NULL WHERE sealed_answer IS NOT NULL", &[]).await?;
    tx.execute("DELETE FROM connection_tests WHERE result IS NOT NULL", &[]).await.map(drop)
}

pub async fn mark_run(tx: &mut Tx, run: RunId, now: Timestamp) -> Result<()> {
    let sql = "UPDATE runs SET content_erased_at = COALESCE(content_erased_at, $2) WHERE id = $1";
    tx.execute(sql, &[&run, &now]).await.map(drop)
}

pub async fn keep_digests(tx: &mut Tx, digests: &[(RunId, Digest)]) -> Result<()> {
    let sql = "INSERT INTO kept_digests (run_id, record_digest) VALUES {rows} ON CONFLICT DO NOTHING";
    tx.execute_rows(sql, digests, |(run, digest)| [run, digest]).await.map(drop)
}

pub async fn kept_digest(tx: &mut Tx, run: RunId) -> Result<Option<Digest>> {
    let sql = "SELECT record_digest FROM kept_digests WHERE run_id = $1";
    Ok(tx.optional::<(Digest,)>(sql, &[&run]).await?.map(|(digest,)| digest))
}

pub async fn count(tx: &mut Tx) -> Result<i64> {
    tx.value("SELECT erasures FROM installation", &[]).await
}

pub async fn move_count(tx: &mut Tx) -> Result<()> {
    tx.execute("UPDATE installation SET erasures = erasures + 1", &[]).await.map(drop)
}

pub async fn needs_compacting(tx: &mut Tx) -> Result<bool> {
    tx.value("SELECT needs_compacting FROM installation", &[]).await
}

pub async fn ask_for_compacting(tx: &mut Tx) -> Result<()> {
    tx.execute("UPDATE installation SET needs_compacting = TRUE", &[]).await.map(drop)
}

/// An erasure that came after this count still needs it.
pub async fn note_compacted(tx: &mut Tx, count: i64) -> Result<()> {
    tx.execute("UPDATE installation SET needs_compacting = FALSE WHERE erasures = $1", &[&count]).await.map(drop)
}
