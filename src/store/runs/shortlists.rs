//! Shortlists, and the candidates that each was approved with.

use sqlx_macros::FromRow;
use switchproof_domain::{
    id::{AllocationId, ComparisonId, EnvironmentId, ShortlistId},
    money::MicroUsd,
    runs::{
        plan::{Plan, PlanRequest},
        shortlists::course::{Goal, ShortlistState},
    },
    team::access::Credential,
    timestamp::Timestamp,
};

use crate::store::{Page, Paging, Result, Tx, db::Param};

#[derive(Clone, Debug, FromRow)]
pub struct ShortlistRow {
    pub id: ShortlistId,
    pub environment_id: EnvironmentId,
    pub comparison_id: ComparisonId,
    pub comparison_name: String,
    /// Counts from 1 within the comparison.
    pub number: i64,
    pub idempotency_key: String,
    pub reuse_shortlist_id: Option<ShortlistId>,
    pub started_by: String,
    pub created_at: Timestamp,
    #[sqlx(flatten)]
    pub round: Round,
    pub state: ShortlistState,
    /// This says why a blocked shortlist cannot go on.
    pub blocker: Option<String>,
    pub canceled_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
}

/// The stretch from a start, or a continuation, to an end.
#[derive(Clone, Copy, Debug, FromRow)]
pub struct Round {
    /// Counts from 1.
    #[sqlx(rename = "round")]
    pub number: i64,
    /// The comparison's runs from this number on are of this round.
    pub first_run_number: i64,
    pub goal: Goal,
    /// This bounds the earlier rounds and this one together.
    pub ceiling_micro_usd: MicroUsd,
    /// This holds the reservation while no run does.
    pub allocation_id: AllocationId,
    /// Its runs are started with this authority.
    pub credential: Credential,
}

#[derive(Clone, Debug, FromRow)]
pub struct CandidateRow {
    pub request: PlanRequest,
    pub plan: Plan,
}

const SHORTLISTS: &str =
    "SELECT s.*, c.name AS comparison_name FROM shortlists s JOIN comparisons c ON c.id = s.comparison_id";
const HAS_A_RUN_GOING: &str = "EXISTS (SELECT 1 FROM runs r WHERE r.shortlist_id = s.id AND r.finished_at IS NULL)";

pub async fn insert(tx: &mut Tx, row: &ShortlistRow, candidates: &[CandidateRow]) -> Result<()> {
    let sql = "INSERT INTO shortlists (id, environment_id, comparison_id, number, idempotency_key, reuse_shortlist_id,
                                       started_by, created_at, round, first_run_number, goal, ceiling_micro_usd,
                                       allocation_id, credential, state)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)";
    let params: [&dyn Param; 15] = [
        &row.id,
        &row.environment_id,
        &row.comparison_id,
        &row.number,
        &row.idempotency_key,
        &row.reuse_shortlist_id,
        &row.started_by,
        &row.created_at,
        &row.round.number,
        &row.round.first_run_number,
        &row.round.goal,
        &row.round.ceiling_micro_usd,
        &row.round.allocation_id,
        &row.round.credential,
        &row.state,
    ];
    tx.execute(sql, &params).await?;
    let placed: Vec<(i64, _)> = (1..).zip(candidates).collect();
    let sql = "INSERT INTO shortlist_candidates (shortlist_id, place, request, plan) VALUES {rows}";
    tx.execute_rows(sql, &placed, |(place, candidate)| [&row.id, place, &candidate.request, &candidate.plan])
        .await
        .map(drop)
}

pub async fn next_number(tx: &mut Tx, comparison: ComparisonId) -> Result<i64> {
    tx.value("SELECT COALESCE(MAX(number), 0) + 1 FROM shortlists WHERE comparison_id = $1", &[&comparison]).await
}

pub async fn find(tx: &mut Tx, environment: EnvironmentId, id: ShortlistId) -> Result<Option<ShortlistRow>> {
    tx.optional(&format!("{SHORTLISTS} WHERE s.id = $1 AND s.environment_id = $2"), &[&id, &environment]).await
}

pub async fn with_key(tx: &mut Tx, comparison: ComparisonId, key: &str) -> Result<Option<ShortlistRow>> {
    let sql = format!("{SHORTLISTS} WHERE s.comparison_id = $1 AND s.idempotency_key = $2");
    tx.optional(&sql, &[&comparison, &key]).await
}

/// Lists the newest first.
pub async fn list(tx: &mut Tx, comparison: ComparisonId, paging: Paging) -> Result<Page<ShortlistRow>> {
    let sql = format!("{SHORTLISTS} WHERE s.comparison_id = $1 ORDER BY s.number DESC LIMIT $2 OFFSET $3");
    Ok(paging.page(tx.all(&sql, &[&comparison, &paging.fetch(), &paging.offset()]).await?))
}

pub async fn candidates(tx: &mut Tx, id: ShortlistId) -> Result<Vec<CandidateRow>> {
    tx.all("SELECT request, plan FROM shortlist_candidates WHERE shortlist_id = $1 ORDER BY place", &[&id]).await
}

/// Lists the unfinished shortlists that have no run going, oldest first. Those of `compare` are left to that command,
/// as its runs are.
pub async fn between_runs(tx: &mut Tx, command_line: EnvironmentId) -> Result<Vec<(EnvironmentId, ShortlistId)>> {
    let sql = format!(
        "SELECT environment_id, id FROM shortlists s WHERE finished_at IS NULL AND NOT {HAS_A_RUN_GOING}
           AND (environment_id <> $1 OR credential <> $2 OR canceled_at IS NOT NULL)
         ORDER BY created_at LIMIT 200"
    );
    tx.all(&sql, &[&command_line, &Credential::Operator]).await
}

/// Counts the second tries that its runs have bought.
pub async fn second_tries_used(tx: &mut Tx, id: ShortlistId) -> Result<i64> {
    let sql = "SELECT COUNT(*) FROM runs r JOIN calls c ON c.allocation_id = r.allocation_id
               WHERE r.shortlist_id = $1 AND c.attempt = 2 AND c.state <> 'free'";
    tx.value(sql, &[&id]).await
}

pub async fn begin_round(tx: &mut Tx, id: ShortlistId, round: &Round) -> Result<()> {
    let sql = "UPDATE shortlists SET round = $2, first_run_number = $3, goal = $4, ceiling_micro_usd = $5,
                   allocation_id = $6, credential = $7, state = $8, blocker = NULL, canceled_at = NULL,
                   finished_at = NULL
               WHERE id = $1";
    let Round { number, first_run_number, goal, ceiling_micro_usd, allocation_id, credential } = round;
    let running = &ShortlistState::Running;
    tx.execute(sql, &[&id, number, first_run_number, goal, ceiling_micro_usd, allocation_id, credential, running])
        .await
        .map(drop)
}

pub async fn cancel(tx: &mut Tx, id: ShortlistId, now: Timestamp) -> Result<()> {
    tx.execute("UPDATE shortlists SET canceled_at = $2 WHERE id = $1", &[&id, &now]).await.map(drop)
}

pub(super) async fn cancel_unfinished(tx: &mut Tx, now: Timestamp) -> Result<()> {
    let sql = "UPDATE shortlists SET canceled_at = $1 WHERE finished_at IS NULL AND canceled_at IS NULL";
    tx.execute(sql, &[&now]).await.map(drop)
}

pub async fn finish(
    tx: &mut Tx,
    id: ShortlistId,
    state: ShortlistState,
    blocker: Option<String>,
    now: Timestamp,
) -> Result<()> {
    let sql = "UPDATE shortlists SET state = $2, blocker = $3, finished_at = $4 WHERE id = $1";
    tx.execute(sql, &[&id, &state, &blocker, &now]).await.map(drop)
}
