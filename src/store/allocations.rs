//! Budget limits, and the money set aside under them.

use sqlx::FromRow;
use switchproof_domain::{
    id::{AllocationId, EnvironmentId, WorkspaceId},
    ledger::{Balance, Period, Spending, Window},
    money::NanoUsd,
    timestamp::Timestamp,
};

use super::{Page, Paging, Result, Tx, calls, calls::Totals};

#[derive(Clone, Debug, FromRow)]
pub struct Allocation {
    pub id: AllocationId,
    pub workspace_id: WorkspaceId,
    pub environment_id: EnvironmentId,
    pub spending: Spending,
    /// What it pays for: a run's id, a judge's rubric digest or a case's id.
    pub subject: String,
    pub label: String,
    pub idempotency_key: Option<String>,
    pub amount: NanoUsd,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
    pub closed_at: Option<Timestamp>,
    #[sqlx(flatten)]
    pub totals: Totals,
}

impl Allocation {
    pub fn balance(&self) -> Balance {
        Balance::of(self.amount, self.totals.spent, self.totals.uncertain, self.closed_at.is_none())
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
async fn totalled(tx: &mut Tx, mut allocations: Vec<Allocation>) -> Result<Vec<Allocation>> {
    for allocation in allocations.iter_mut().filter(|allocation| allocation.closed_at.is_none()) {
        allocation.totals = calls::totals(tx, allocation.id).await?;
    }
    Ok(allocations)
}

pub async fn find(tx: &mut Tx, environment: EnvironmentId, id: AllocationId) -> Result<Option<Allocation>> {
    let found = tx.all("SELECT * FROM allocations WHERE environment_id = $1 AND id = $2", &[&environment, &id]).await?;
    Ok(totalled(tx, found).await?.pop())
}

pub async fn with_key(tx: &mut Tx, environment: EnvironmentId, key: &str) -> Result<Option<Allocation>> {
    tx.optional("SELECT * FROM allocations WHERE environment_id = $1 AND idempotency_key = $2", &[&environment, &key])
        .await
}

pub async fn newest_closed(tx: &mut Tx, environment: EnvironmentId, subject: &str) -> Result<Option<Allocation>> {
    let sql = "SELECT * FROM allocations WHERE environment_id = $1 AND subject = $2 AND closed_at IS NOT NULL
               ORDER BY created_at DESC LIMIT 1";
    tx.optional(sql, &[&environment, &subject]).await
}

/// Those with a charge to settle come first.
pub async fn list(tx: &mut Tx, environment: EnvironmentId, paging: Paging) -> Result<Page<Allocation>> {
    let sql = "SELECT * FROM allocations WHERE environment_id = $1
               ORDER BY uncertain > 0 DESC, created_at DESC, id LIMIT $2 OFFSET $3";
    let found = tx.all(sql, &[&environment, &paging.fetch(), &paging.offset()]).await?;
    Ok(paging.page(totalled(tx, found).await?))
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
    let Totals { spent, uncertain, charged_calls } = calls::totals(tx, id).await?;
    let sql =
        "UPDATE allocations SET closed_at = COALESCE(closed_at, $2), spent = $3, uncertain = $4, charged_calls = $5
               WHERE id = $1";
    tx.execute(sql, &[&id, &now, &spent, &uncertain, &charged_calls]).await.map(drop)
}

pub async fn set_limits(tx: &mut Tx, workspace: WorkspaceId, monthly: NanoUsd, daily: Option<NanoUsd>) -> Result<()> {
    let sql = "UPDATE workspaces SET monthly_budget = $2, daily_budget = $3 WHERE id = $1";
    tx.execute(sql, &[&workspace, &monthly, &daily]).await.map(drop)
}

/// The day and the month around `at`.
pub async fn windows(tx: &mut Tx, workspace: WorkspaceId, at: Timestamp) -> Result<Vec<Window>> {
    let sql = "SELECT daily_budget, monthly_budget FROM workspaces WHERE id = $1";
    let (daily, monthly): (Option<NanoUsd>, NanoUsd) = tx.one(sql, &[&workspace]).await?;
    // Open ones are read first: one that closes in between is then counted twice, never missed.
    let sql = "SELECT * FROM allocations WHERE closed_at IS NULL AND workspace_id = $1";
    let open = tx.all(sql, &[&workspace]).await?;
    let open = totalled(tx, open).await?;
    let mut windows = Vec::new();
    for (period, limit_nano_usd) in [(Period::Day, daily), (Period::Month, Some(monthly))] {
        let starts_at = period.start(at);
        let sql = "SELECT CAST(COALESCE(SUM(amount), 0) AS BIGINT), CAST(COALESCE(SUM(spent), 0) AS BIGINT),
                          CAST(COALESCE(SUM(uncertain), 0) AS BIGINT)
                   FROM allocations WHERE workspace_id = $1 AND created_at >= $2 AND closed_at IS NOT NULL";
        let (amount, spent, uncertain) = tx.one(sql, &[&workspace, &starts_at]).await?;
        let open = open.iter().filter(|allocation| allocation.created_at >= starts_at).map(Allocation::balance);
        let balance = open.sum::<Balance>() + Balance::of(amount, spent, uncertain, false);
        windows.push(Window { period, starts_at, limit_nano_usd, balance });
    }
    Ok(windows)
}
