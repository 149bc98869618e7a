//! Reads every row of a gateway that holds or names content.

use sqlx_macros::FromRow;
use switchproof_domain::{
    digest::Digest,
    id::{AllocationId, CaseId, ComparisonId, DatasetId, EnvironmentId, GatewayId, RunId},
    money::ledger::Spending,
    team::access::{ContentGrant, Credential},
    timestamp::Timestamp,
};

use crate::store::{
    Result, Tx,
    cases::{batches, contents::Content},
    db::{Row, gathered},
};

const ROWS_PER_READ: i64 = 4096;
const BYTES_PER_READ: usize = 8 * 1024 * 1024;

/// Reads the gateway's next contents in the order of their digests, as many as fit in one read.
pub async fn contents_after(
    tx: &mut Tx,
    _: ContentGrant,
    gateway: GatewayId,
    after: Option<Digest>,
) -> Result<Vec<Content>> {
    let after = after.map_or(Vec::new(), |digest| digest.as_bytes().to_vec());
    let rest = "FROM contents WHERE digest > $1 AND gateway_id = $2 ORDER BY digest LIMIT $3";
    let sizes = format!("SELECT {} FROM (SELECT length(bytes) AS size {rest}) next", tx.gather("size"));
    let sizes: String = tx.value(&sizes, &[&after, &gateway, &ROWS_PER_READ]).await?;
    let count = batches::count_fitting(gathered::<i64>(&sizes)?, BYTES_PER_READ) as i64;
    let rows = tx.all(&format!("SELECT digest, bytes {rest}"), &[&after, &gateway, &count]).await?;
    Ok(rows.into_iter().map(|(digest, bytes)| Content { digest, bytes }).collect())
}

pub async fn top_case_position(tx: &mut Tx, gateway: GatewayId) -> Result<i64> {
    tx.value("SELECT COALESCE(MAX(position), 0) FROM test_cases WHERE gateway_id = $1", &[&gateway]).await
}

/// What one version of a case holds.
#[derive(FromRow)]
pub struct CaseUses {
    pub case_id: CaseId,
    pub is_erased: bool,
    pub source_digest: Digest,
    pub expected_digest: Option<Digest>,
    pub notes_digest: Option<Digest>,
    pub served_digest: Option<Digest>,
    pub expected_label: Option<String>,
}

/// Only an archived case can be an erased one, so the others are read from an index and not from their wide rows.
const CASE_USES: &str = "
    SELECT v.case_id, v.source_digest, v.expected_digest, v.notes_digest, v.served_digest, v.expected_label,
           CASE WHEN c.archived THEN c.erased_at IS NOT NULL ELSE FALSE END AS is_erased
    FROM test_cases c CROSS JOIN test_case_versions v
    WHERE v.case_id = c.id AND c.gateway_id = $1 AND c.archived IN (FALSE, TRUE)";

/// Reads every version of the cases whose positions come next above this one. Returns the last position that it read.
pub async fn cases_above(
    tx: &mut Tx,
    _: ContentGrant,
    gateway: GatewayId,
    position: i64,
) -> Result<(Vec<CaseUses>, i64)> {
    let (sql, last) = (format!("{CASE_USES} AND c.position > $2 AND c.position <= $3"), position + ROWS_PER_READ);
    Ok((tx.all(&sql, &[&gateway, &position, &last]).await?, last))
}

pub async fn edited_cases(tx: &mut Tx, _: ContentGrant, gateway: GatewayId) -> Result<Vec<CaseUses>> {
    tx.all(&format!("{CASE_USES} AND c.current_version > 1"), &[&gateway]).await
}

pub async fn dataset_versions(tx: &mut Tx, environment: EnvironmentId) -> Result<Vec<(DatasetId, i64)>> {
    let sql = "SELECT dataset_id, version FROM dataset_versions v JOIN datasets d ON d.id = v.dataset_id
               WHERE d.environment_id = $1";
    tx.all(sql, &[&environment]).await
}

pub async fn sample_versions(tx: &mut Tx, environment: EnvironmentId) -> Result<Vec<(ComparisonId, i64)>> {
    let sql = "SELECT comparison_id, version FROM samples s JOIN comparisons c ON c.id = s.comparison_id
               WHERE c.environment_id = $1";
    tx.all(sql, &[&environment]).await
}

#[derive(Clone, Copy, FromRow)]
pub struct RunKeys {
    pub id: RunId,
    pub comparison_id: ComparisonId,
    pub sample_version: i64,
    pub allocation_id: AllocationId,
    pub finished_at: Option<Timestamp>,
    pub content_erased_at: Option<Timestamp>,
    pub review_count: i64,
}

pub async fn runs(tx: &mut Tx, environment: EnvironmentId) -> Result<Vec<RunKeys>> {
    let sql = "SELECT id, comparison_id, sample_version, allocation_id, finished_at, content_erased_at,
                      (SELECT COUNT(*) FROM reviews WHERE run_id = runs.id) AS review_count
               FROM runs WHERE environment_id = $1";
    tx.all(sql, &[&environment]).await
}

/// Calls that were bought outside a run.
#[derive(FromRow)]
pub struct PurchaseKeys {
    pub id: AllocationId,
    pub spending: Spending,
    pub subject: String,
    pub closed_at: Option<Timestamp>,
}

pub async fn purchases(tx: &mut Tx, environment: EnvironmentId) -> Result<Vec<PurchaseKeys>> {
    let sql = "SELECT id, spending, subject, closed_at FROM allocations WHERE environment_id = $1 AND spending <> $2";
    tx.all(sql, &[&environment, &Spending::Run]).await
}

/// A table with a column that names content: each query gives the id of what holds it, and the digest.
#[derive(Clone, Copy)]
pub enum Naming {
    ContentObjects,
    ReleaseReasons,
    JudgeControls,
    KnownVerdicts,
    SettlementNotes,
    Rationales,
}

pub async fn named<Id>(tx: &mut Tx, environment: EnvironmentId, naming: Naming) -> Result<Vec<(Id, Digest)>>
where
    (Id, Digest): Row,
{
    let rows = match naming {
        Naming::ContentObjects => "SELECT environment_id, id, digest FROM content_objects",
        Naming::ReleaseReasons => {
            "SELECT environment_id, id, reason_digest AS digest FROM releases
             UNION ALL SELECT environment_id, release_id, reason_digest FROM deployments
             UNION ALL SELECT environment_id, release_id, reason_digest FROM rollouts"
        }
        Naming::JudgeControls => "SELECT environment_id, id, controls_digest AS digest FROM scorers",
        Naming::KnownVerdicts => {
            "SELECT environment_id, judge_digest AS id, answers_digest AS digest FROM known_verdicts"
        }
        Naming::SettlementNotes => {
            "SELECT a.environment_id, a.id, c.settlement_note_digest AS digest
             FROM calls c JOIN allocations a ON a.id = c.allocation_id WHERE c.state IN ('uncertain', 'settled')"
        }
        Naming::Rationales => {
            "SELECT r.environment_id, r.id, d.rationale_digest AS digest FROM decisions d JOIN runs r ON r.id = d.run_id"
        }
    };
    let sql = format!("SELECT id, digest FROM ({rows}) named WHERE environment_id = $1 AND digest IS NOT NULL");
    tx.all(&sql, &[&environment]).await
}

/// Returns the ids of an environment's captures, in groups that each fit in one read.
pub async fn capture_batches(tx: &mut Tx, environment: EnvironmentId) -> Result<Vec<Vec<String>>> {
    let sql = "SELECT request_id, CAST(length(request) + length(answer) AS BIGINT) FROM traffic_captures
               WHERE environment_id = $1";
    let captures: Vec<(String, i64)> = tx.all(sql, &[&environment]).await?;
    let (mut rest, mut groups) = (&captures[..], Vec::new());
    while !rest.is_empty() {
        let group;
        (group, rest) = rest.split_at(batches::count_fitting(rest.iter().map(|(_, size)| *size), BYTES_PER_READ));
        groups.push(group.iter().map(|(id, _)| id.clone()).collect());
    }
    Ok(groups)
}

pub async fn upload_holders(tx: &mut Tx, environment: EnvironmentId) -> Result<Vec<Credential>> {
    let sql = "SELECT holder FROM pending_uploads WHERE environment_id = $1";
    Ok(tx.all::<(Credential,)>(sql, &[&environment]).await?.into_iter().map(|(holder,)| holder).collect())
}

/// An allocation that is still open. Only a run's has the last three.
#[derive(FromRow)]
pub struct WorkUnderWay {
    pub id: AllocationId,
    pub environment_id: EnvironmentId,
    pub environment_name: String,
    pub spending: Spending,
    pub label: String,
    pub run_id: Option<RunId>,
    pub comparison_id: Option<ComparisonId>,
    pub sample_version: Option<i64>,
}

pub async fn work_under_way(tx: &mut Tx, gateway: GatewayId) -> Result<Vec<WorkUnderWay>> {
    let sql = "SELECT a.id, a.environment_id, e.name AS environment_name, a.spending, a.label,
                      r.id AS run_id, r.comparison_id, r.sample_version
               FROM allocations a JOIN environments e ON e.id = a.environment_id
               LEFT JOIN runs r ON r.allocation_id = a.id AND r.finished_at IS NULL
               WHERE a.closed_at IS NULL AND e.gateway_id = $1";
    tx.all(sql, &[&gateway]).await
}

/// Keeps the gateway's runs from storing anything until this transaction ends.
pub async fn lock_runs_under_way(tx: &mut Tx, gateway: GatewayId) -> Result<()> {
    let sql = "UPDATE runs SET number = number
               WHERE finished_at IS NULL AND environment_id IN (SELECT id FROM environments WHERE gateway_id = $1)";
    tx.execute(sql, &[&gateway]).await.map(drop)
}
