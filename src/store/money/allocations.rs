//! Budget limits, and the money set aside under them.

use itertools::Itertools;
use sqlx_macros::FromRow;
use switchproof_domain::{
    digest::Digest,
    id::{AllocationId, EnvironmentId, GatewayId, WorkspaceId},
    money::{
        NanoUsd,
        ledger::{Balance, BudgetWindow, Period, Spending},
    },
    timestamp::Timestamp,
};

use super::calls::{self, CallTotals, SPENT, UNCERTAIN};
use crate::store::{Page, Paging, Result, Tx};

#[derive(Clone, Debug, FromRow)]
pub struct Allocation {
    pub id: AllocationId,
    pub workspace_id: WorkspaceId,
    pub environment_id: EnvironmentId,
    pub spending: Spending,
    /// Names what it pays for: a run's or a tested connection's id, a judge's rubric digest, or a trial as JSON.
    pub subject: String,
    pub label: String,
    pub idempotency_key: Option<String>,
    pub amount: NanoUsd,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
    pub closed_at: Option<Timestamp>,
    #[sqlx(flatten)]
    pub totals: CallTotals,
}

impl Allocation {
    pub fn balance(&self) -> Balance {
        Balance::new(self.amount, self.totals.spent, self.totals.uncertain, self.closed_at.is_none())
    }
}

pub async fn insert(tx: &mut Tx, allocation: &Allocation) -> Result<()> {
    let sql = "INSERT INTO allocations (id, workspace_id, environment_id, spending, subject, label, idempotency_key,
                                        amount, created_at, expires_at)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)";
    let Allocation { id, workspace_id, environment_id, spending, subject, label, idempotency_key, amount, .. } =
        allocation;
    let (created_at, expires_at) = (&allocation.created_at, &allocation.expires_at);
    tx.execute(
        sql,
        &[id, workspace_id, environment_id, spending, subject, label, idempotency_key, amount, created_at, expires_at],
    )
    .await
    .map(drop)
}

/// Open allocations keep no totals, since their calls are still changing; this adds them up.
async fn with_totals(tx: &mut Tx, mut allocations: Vec<Allocation>) -> Result<Vec<Allocation>> {
    let open = allocations.iter_mut().filter(|allocation| allocation.closed_at.is_none()).collect_vec();
    let mut totals = calls::totals(tx, &open.iter().map(|allocation| allocation.id).collect_vec()).await?;
    for allocation in open {
        allocation.totals = totals.remove(&allocation.id).unwrap_or_default();
    }
    Ok(allocations)
}

pub async fn find(tx: &mut Tx, environment: EnvironmentId, id: AllocationId) -> Result<Option<Allocation>> {
    let found = tx.all("SELECT * FROM allocations WHERE environment_id = $1 AND id = $2", &[&environment, &id]).await?;
    Ok(with_totals(tx, found).await?.pop())
}

pub async fn with_key(tx: &mut Tx, environment: EnvironmentId, key: &str) -> Result<Option<Allocation>> {
    tx.optional("SELECT * FROM allocations WHERE environment_id = $1 AND idempotency_key = $2", &[&environment, &key])
        .await
}

/// Lists everything that was bought for one subject, newest first.
pub async fn for_subject(tx: &mut Tx, environment: EnvironmentId, subject: &str) -> Result<Vec<Allocation>> {
    let sql = "SELECT * FROM allocations WHERE environment_id = $1 AND subject = $2 ORDER BY created_at DESC, id";
    tx.all(sql, &[&environment, &subject]).await
}

/// Finds the newest ended run of a judge's present controls.
pub async fn of_controls(tx: &mut Tx, environment: EnvironmentId, rubric: Digest) -> Result<Option<Allocation>> {
    let sql = "SELECT * FROM allocations WHERE environment_id = $1 AND subject = $2 AND closed_at IS NOT NULL
                 AND created_at >= (SELECT prepared_at FROM scorers WHERE environment_id = $1 AND rubric_digest = $3)
               ORDER BY created_at DESC LIMIT 1";
    tx.optional(sql, &[&environment, &rubric.to_string(), &rubric]).await
}

/// Allocations with a charge to settle come first.
pub async fn list(tx: &mut Tx, environment: EnvironmentId, paging: Paging) -> Result<Page<Allocation>> {
    let sql = "SELECT * FROM allocations WHERE environment_id = $1
               ORDER BY uncertain > 0 DESC, created_at DESC, id LIMIT $2 OFFSET $3";
    let found = tx.all(sql, &[&environment, &paging.fetch(), &paging.offset()]).await?;
    Ok(paging.page(with_totals(tx, found).await?))
}

pub async fn expired(tx: &mut Tx, now: Timestamp) -> Result<Vec<Allocation>> {
    tx.all("SELECT * FROM allocations WHERE closed_at IS NULL AND expires_at < $1", &[&now]).await
}

pub async fn set_amount(tx: &mut Tx, id: AllocationId, amount: NanoUsd) -> Result<()> {
    tx.execute("UPDATE allocations SET amount = $2 WHERE id = $1", &[&id, &amount]).await.map(drop)
}

/// Returns what was not spent to the budget. A call that is still marked as sent stays held.
pub async fn close(tx: &mut Tx, id: AllocationId, now: Timestamp) -> Result<()> {
    calls::give_up_on_sent(tx, id).await?;
    let totals = calls::totals(tx, &[id]).await?.remove(&id).unwrap_or_default();
    let CallTotals { spent, uncertain, charged_calls, calls_without_price } = totals;
    let sql = "UPDATE allocations SET closed_at = COALESCE(closed_at, $2), spent = $3, uncertain = $4,
                   charged_calls = $5, calls_without_price = $6
               WHERE id = $1";
    tx.execute(sql, &[&id, &now, &spent, &uncertain, &charged_calls, &calls_without_price]).await.map(drop)
}

pub async fn set_limits(tx: &mut Tx, workspace: WorkspaceId, monthly: NanoUsd, daily: Option<NanoUsd>) -> Result<()> {
    let sql = "UPDATE workspaces SET monthly_budget = $2, daily_budget = $3 WHERE id = $1";
    tx.execute(sql, &[&workspace, &monthly, &daily]).await.map(drop)
}

/// Returns the day and the month around `at`.
pub async fn windows(tx: &mut Tx, workspace: WorkspaceId, at: Timestamp) -> Result<Vec<BudgetWindow>> {
    let sql = "SELECT daily_budget, monthly_budget FROM workspaces WHERE id = $1";
    let (daily, monthly): (Option<NanoUsd>, NanoUsd) = tx.one(sql, &[&workspace]).await?;
    // This is one statement, since a writer on PostgreSQL would see an allocation close between two and count it twice.
    // Overspent ones are summed apart, so that they take nothing from what the others returned.
    let sql = format!(
        "SELECT created_at >= $3, FALSE, CAST(SUM(amount) AS BIGINT), CAST(SUM(spent) AS BIGINT),
                CAST(SUM(uncertain) AS BIGINT)
         FROM allocations WHERE workspace_id = $1 AND created_at >= $2 AND closed_at IS NOT NULL
         GROUP BY 1, spent + uncertain > amount
         UNION ALL
         SELECT a.created_at >= $3, TRUE, a.amount, {SPENT}, {UNCERTAIN}
         FROM allocations a LEFT JOIN calls ON allocation_id = a.id
         WHERE a.workspace_id = $1 AND a.created_at >= $2 AND a.closed_at IS NULL GROUP BY a.id"
    );
    let sums: Vec<(bool, bool, NanoUsd, NanoUsd, NanoUsd)> =
        tx.all(&sql, &[&workspace, &Period::Month.start(at), &Period::Day.start(at)]).await?;
    let window = |period: Period, limit_nano_usd| {
        let within = sums.iter().filter(|(today, ..)| *today || period == Period::Month);
        let balance = within.map(|&(_, open, amount, spent, uncertain)| Balance::new(amount, spent, uncertain, open));
        BudgetWindow { period, starts_at: period.start(at), limit_nano_usd, balance: balance.sum() }
    };
    Ok(vec![window(Period::Day, daily), window(Period::Month, Some(monthly))])
}

pub async fn gateway(tx: &mut Tx, id: AllocationId) -> Result<GatewayId> {
    let sql = "SELECT e.gateway_id FROM allocations a JOIN environments e ON e.id = a.environment_id WHERE a.id = $1";
    tx.value(sql, &[&id]).await
}
