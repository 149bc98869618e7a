//! Runs, and the comparisons and definitions that they belong to.

pub mod cells;
pub mod comparisons;
pub mod definitions;
pub mod leases;
pub mod shortlists;

use sqlx_macros::FromRow;
use switchproof_domain::{
    digest::Digest,
    id::{AllocationId, ComparisonId, DefinitionId, EnvironmentId, RunId, ShortlistId},
    results::{summary::RunSummary, undecided::RunFacts},
    runs::{
        plan::{Plan, PlanRequest},
        state::RunState,
    },
    team::access::Credential,
    timestamp::Timestamp,
};

use super::{Page, Paging, Result, Tx, db::Param, money::calls::CallTotals};

#[derive(Clone, Debug, FromRow)]
pub struct RunRow {
    pub id: RunId,
    pub environment_id: EnvironmentId,
    pub comparison_id: ComparisonId,
    pub comparison_name: String,
    /// Counts from 1 within the comparison.
    pub number: i64,
    pub allocation_id: AllocationId,
    pub state: RunState,
    pub idempotency_key: String,
    pub approved_epoch: i64,
    pub definition_id: Option<DefinitionId>,
    pub definition_version: Option<i64>,
    pub shortlist_id: Option<ShortlistId>,
    pub credential: Credential,
    pub started_by: String,
    pub created_at: Timestamp,
    pub canceled_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
    pub limit_lifts_at: Option<Timestamp>,
    pub summary: Option<RunSummary>,
    pub request: PlanRequest,
    pub plan: Plan,
    /// These come from its allocation, so they are zero until the run ends.
    #[sqlx(flatten)]
    pub totals: CallTotals,
}

/// Says which of an environment's runs to list.
#[derive(Clone, Copy, Debug)]
pub enum RunFilter {
    All,
    Comparison(ComparisonId),
    Definition(DefinitionId),
    /// Selects those that people started, and of each shortlist only its newest run.
    OnePerShortlist,
    /// Selects a comparison's runs that no shortlist started.
    Standalone(ComparisonId),
    /// Selects by the candidate's effective digest, across comparisons.
    Candidate(Digest),
    /// Selects those that can be set side by side: one sample version and one scorer's rubric digest.
    Alike(ComparisonId, i64, Digest),
}

const RUNS: &str = "
    SELECT r.*, c.name AS comparison_name, a.spent, a.uncertain, a.charged_calls, a.calls_without_price
    FROM runs r JOIN comparisons c ON c.id = r.comparison_id JOIN allocations a ON a.id = r.allocation_id";

/// A rollout names the comparison under which it gathers its runs of live quality.
const IS_NOT_OF_A_ROLLOUT: &str = "NOT EXISTS (SELECT 1 FROM rollouts o WHERE o.environment_id = $1 AND o.quality LIKE '%' || r.comparison_id || '%')";

/// Also puts its comparison back, if that was archived.
pub async fn insert(tx: &mut Tx, run: &RunRow) -> Result<()> {
    tx.execute("UPDATE comparisons SET archived = FALSE WHERE id = $1 AND archived", &[&run.comparison_id]).await?;
    let sql = "INSERT INTO runs (id, environment_id, comparison_id, number, allocation_id, state, idempotency_key,
                                 approved_epoch, definition_id, definition_version, sample_version, rubric_digest,
                                 candidate_digest, credential, started_by, created_at, request, plan, shortlist_id)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19)";
    let params: [&dyn Param; 19] = [
        &run.id,
        &run.environment_id,
        &run.comparison_id,
        &run.number,
        &run.allocation_id,
        &run.state,
        &run.idempotency_key,
        &run.approved_epoch,
        &run.definition_id,
        &run.definition_version,
        &run.plan.sample_set_version,
        &run.plan.scorer.rubric_digest(),
        &run.plan.arms[1].effective_digest,
        &run.credential,
        &run.started_by,
        &run.created_at,
        &run.request,
        &run.plan,
        &run.shortlist_id,
    ];
    tx.execute(sql, &params).await.map(drop)
}

pub async fn next_number(tx: &mut Tx, comparison: ComparisonId) -> Result<i64> {
    tx.value("SELECT COALESCE(MAX(number), 0) + 1 FROM runs WHERE comparison_id = $1", &[&comparison]).await
}

pub async fn find(tx: &mut Tx, environment: EnvironmentId, id: RunId) -> Result<Option<RunRow>> {
    tx.optional(&format!("{RUNS} WHERE r.id = $1 AND r.environment_id = $2"), &[&id, &environment]).await
}

pub async fn with_key(tx: &mut Tx, comparison: ComparisonId, key: &str) -> Result<Option<RunRow>> {
    tx.optional(&format!("{RUNS} WHERE r.comparison_id = $1 AND r.idempotency_key = $2"), &[&comparison, &key]).await
}

/// Lists the newest first.
pub async fn list(tx: &mut Tx, environment: EnvironmentId, filter: RunFilter, paging: Paging) -> Result<Page<RunRow>> {
    let one_per_shortlist = format!(
        "{IS_NOT_OF_A_ROLLOUT}
         AND NOT EXISTS (SELECT 1 FROM runs l WHERE l.shortlist_id = r.shortlist_id AND l.number > r.number)"
    );
    let (condition, selected): (_, Vec<&dyn Param>) = match &filter {
        RunFilter::All => ("TRUE", vec![]),
        RunFilter::Comparison(id) => ("r.comparison_id = $4", vec![id]),
        RunFilter::OnePerShortlist => (one_per_shortlist.as_str(), vec![]),
        RunFilter::Standalone(id) => ("r.comparison_id = $4 AND r.shortlist_id IS NULL", vec![id]),
        RunFilter::Definition(id) => ("r.definition_id = $4", vec![id]),
        RunFilter::Candidate(digest) => ("r.candidate_digest = $4", vec![digest]),
        RunFilter::Alike(id, version, rubric) => {
            ("r.comparison_id = $4 AND r.sample_version = $5 AND r.rubric_digest = $6", vec![id, version, rubric])
        }
    };
    let sql = format!(
        "{RUNS} WHERE r.environment_id = $1 AND {condition} ORDER BY r.created_at DESC, r.number DESC LIMIT $2 OFFSET $3"
    );
    let (fetch, offset) = (paging.fetch(), paging.offset());
    let params = [vec![&environment as &dyn Param, &fetch, &offset], selected].concat();
    Ok(paging.page(tx.all(&sql, &params).await?))
}

/// Lists the runs that were started at or after a time, the newest first. Of a shortlist's, only those that meet
/// its bar or await an audit are anything to decide on.
pub async fn facts_since(tx: &mut Tx, environment: EnvironmentId, since: Timestamp) -> Result<Vec<RunFacts>> {
    let sql = format!(
        r#"SELECT id, comparison_id, number, candidate_digest, created_at, finished_at, canceled_at,
                      EXISTS (SELECT 1 FROM decisions d WHERE d.run_id = r.id) AS decided
               FROM runs r WHERE environment_id = $1 AND created_at >= $2 AND {IS_NOT_OF_A_ROLLOUT}
                 AND (shortlist_id IS NULL OR summary LIKE '%"outcome":"meets_bar"%' OR summary LIKE '%"awaits_audit":true%')
               ORDER BY created_at DESC, number DESC"#
    );
    tx.all(&sql, &[&environment, &since]).await
}

/// Finds each comparison's newest run.
pub async fn newest_by_comparison(tx: &mut Tx, comparisons: &[ComparisonId]) -> Result<Vec<RunRow>> {
    let sql = format!(
        "{RUNS} WHERE c.id IN ({{list}}) AND r.number = (SELECT MAX(number) FROM runs WHERE comparison_id = c.id)"
    );
    tx.all_in(&sql, &[], comparisons).await
}

/// Makes reviews, decisions and the releases that cite them take turns.
pub async fn lock(tx: &mut Tx, environment: EnvironmentId, id: RunId) -> Result<()> {
    tx.execute("UPDATE runs SET number = number WHERE id = $1 AND environment_id = $2", &[&id, &environment])
        .await
        .map(drop)
}

pub async fn cancel(tx: &mut Tx, id: RunId, now: Timestamp) -> Result<()> {
    tx.execute("UPDATE runs SET canceled_at = $2 WHERE id = $1", &[&id, &now]).await.map(drop)
}

/// Cancels the shortlists too, since one that is between two runs would start the next.
pub async fn cancel_unfinished(tx: &mut Tx, now: Timestamp) -> Result<()> {
    let sql =
        "UPDATE runs SET canceled_at = $1, lease_expires_at = 0 WHERE finished_at IS NULL AND canceled_at IS NULL";
    tx.execute(sql, &[&now]).await?;
    shortlists::cancel_unfinished(tx, now).await
}

pub async fn finish(tx: &mut Tx, id: RunId, state: RunState, now: Timestamp) -> Result<()> {
    tx.execute("UPDATE runs SET state = $2, finished_at = $3 WHERE id = $1", &[&id, &state, &now]).await.map(drop)
}

pub async fn set_summary(tx: &mut Tx, id: RunId, summary: &RunSummary) -> Result<()> {
    tx.execute("UPDATE runs SET summary = $2 WHERE id = $1", &[&id, summary]).await.map(drop)
}

/// Lists the runs whose summaries were stored before they held the open drop, newest first.
pub async fn with_incomplete_summary(tx: &mut Tx) -> Result<Vec<(EnvironmentId, RunId)>> {
    let sql =
        "SELECT environment_id, id FROM runs WHERE summary NOT LIKE '%open_drop_points%' ORDER BY created_at DESC";
    tx.all(sql, &[]).await
}
