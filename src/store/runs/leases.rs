//! Leases: which node may carry a run out, and for how long.

use sqlx_macros::FromRow;
use switchproof_domain::{
    id::{EnvironmentId, RunId},
    runs::state::RunState,
    team::access::Credential,
    timestamp::Timestamp,
};

use crate::store::{Result, Tx};

#[derive(Clone, Copy, Debug, FromRow)]
pub struct Lease {
    pub run: RunId,
    pub environment: EnvironmentId,
    pub token: i64,
}

/// What the holder must know before it sends anything more.
#[derive(Clone, Copy, Debug, FromRow)]
pub struct Renewal {
    pub canceled_at: Option<Timestamp>,
    pub authority_epoch: i64,
}

/// Lists the unfinished runs that no live node holds, oldest first. What the operator started in `compare`'s environment is left
/// to that command, which alone has its keys, unless it is cancelled and so only needs ending.
pub async fn lapsed(tx: &mut Tx, now: Timestamp, command_line: EnvironmentId) -> Result<Vec<Lease>> {
    let sql = "SELECT id AS run, environment_id AS environment, lease_token AS token FROM runs
               WHERE finished_at IS NULL AND lease_expires_at <= $1
                 AND (environment_id <> $2 OR credential <> $3 OR canceled_at IS NOT NULL)
               ORDER BY created_at LIMIT 200";
    tx.all(sql, &[&now, &command_line, &Credential::Operator]).await
}

/// Returns a run's latest lease, held or lapsed, unless the run has ended.
pub async fn latest(tx: &mut Tx, run: RunId) -> Result<Option<Lease>> {
    let sql = "SELECT id AS run, environment_id AS environment, lease_token AS token FROM runs
               WHERE id = $1 AND finished_at IS NULL";
    tx.optional(sql, &[&run]).await
}

/// Returns `None` if another node got there first, or the holder came back.
pub async fn take_over(tx: &mut Tx, lapsed: Lease, now: Timestamp, until: Timestamp) -> Result<Option<Lease>> {
    let sql = "UPDATE runs SET lease_token = lease_token + 1, lease_expires_at = $4
               WHERE id = $1 AND lease_token = $2 AND lease_expires_at <= $3 AND finished_at IS NULL";
    let taken = tx.execute(sql, &[&lapsed.run, &lapsed.token, &now, &until]).await? == 1;
    Ok(taken.then_some(Lease { token: lapsed.token + 1, ..lapsed }))
}

/// Opens every write of a holder, and locks the run until it commits. `None` means that the lease is lost.
pub async fn renew(tx: &mut Tx, lease: Lease, state: RunState, until: Timestamp) -> Result<Option<Renewal>> {
    let sql = "UPDATE runs SET lease_expires_at = $3, state = $4 WHERE id = $1 AND lease_token = $2 AND finished_at IS NULL
               RETURNING canceled_at, (SELECT w.authority_epoch FROM allocations a JOIN workspaces w ON w.id = a.workspace_id
                                       WHERE a.id = runs.allocation_id) AS authority_epoch";
    tx.optional(sql, &[&lease.run, &lease.token, &until, &state]).await
}
