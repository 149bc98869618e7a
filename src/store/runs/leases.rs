//! Leases: which node may carry a run out, and for how long. They go by the database's clock, since nodes' clocks differ.

use std::collections::HashMap;

use sqlx_macros::FromRow;
use switchproof_domain::{
    id::{EnvironmentId, RunId},
    runs::{
        slot::Arm,
        state::{RunState, Wait, WaitCause},
    },
    team::access::Credential,
    timestamp::{Duration, Timestamp},
};

use crate::store::{Result, Tx};

#[derive(Clone, Copy, Debug, FromRow)]
pub struct Lease {
    pub run: RunId,
    pub environment: EnvironmentId,
    pub token: i64,
}

/// Says what the holder must know before it sends anything more.
#[derive(Clone, Copy, Debug, FromRow)]
pub struct Renewal {
    pub canceled_at: Option<Timestamp>,
    pub authority_epoch: i64,
}

/// Lists the unfinished runs that no live node holds, oldest first. What the operator started in `compare`'s
/// environment is left to that command, which alone has its keys, unless it is cancelled and so only needs ending.
pub async fn lapsed(tx: &mut Tx, command_line: EnvironmentId) -> Result<Vec<Lease>> {
    let now = tx.now_in_millis();
    let sql = format!(
        "SELECT id AS run, environment_id AS environment, lease_token AS token FROM runs
         WHERE finished_at IS NULL AND lease_expires_at <= {now}
           AND (environment_id <> $1 OR credential <> $2 OR canceled_at IS NOT NULL)
         ORDER BY created_at LIMIT 200"
    );
    tx.all(&sql, &[&command_line, &Credential::Operator]).await
}

/// Returns a run's latest lease, held or lapsed, unless the run has ended.
pub async fn latest(tx: &mut Tx, run: RunId) -> Result<Option<Lease>> {
    let sql = "SELECT id AS run, environment_id AS environment, lease_token AS token FROM runs
               WHERE id = $1 AND finished_at IS NULL";
    tx.optional(sql, &[&run]).await
}

/// Returns `None` if another node got there first, or the holder came back.
pub async fn take_over(tx: &mut Tx, lapsed: Lease, length: Duration) -> Result<Option<Lease>> {
    let now = tx.now_in_millis();
    let sql = format!(
        "UPDATE runs SET lease_token = lease_token + 1, lease_expires_at = {now} + $3, wait_cause = NULL
         WHERE id = $1 AND lease_token = $2 AND lease_expires_at <= {now} AND finished_at IS NULL"
    );
    let taken = tx.execute(&sql, &[&lapsed.run, &lapsed.token, &(length.whole_milliseconds() as i64)]).await? == 1;
    Ok(taken.then_some(Lease { token: lapsed.token + 1, ..lapsed }))
}

/// Opens every write of a holder, and locks the run until it commits. `None` means that the lease is lost.
pub async fn renew(
    tx: &mut Tx,
    lease: Lease,
    state: RunState,
    wait: Option<Wait>,
    length: Duration,
) -> Result<Option<Renewal>> {
    let now = tx.now_in_millis();
    let sql = format!(
        "UPDATE runs SET lease_expires_at = {now} + $3, state = $4, wait_cause = $5, wait_arm = $6, wait_until = $7
         WHERE id = $1 AND lease_token = $2 AND finished_at IS NULL
         RETURNING canceled_at, (SELECT w.authority_epoch FROM allocations a JOIN workspaces w ON w.id = a.workspace_id
                                 WHERE a.id = runs.allocation_id) AS authority_epoch"
    );
    let millis = length.whole_milliseconds() as i64;
    let cause = wait.map(|wait| wait.cause);
    let arm = wait.and_then(|wait| wait.arm_ordinal);
    let until = wait.and_then(|wait| wait.until);
    tx.optional(&sql, &[&lease.run, &lease.token, &millis, &state, &cause, &arm, &until]).await
}

/// Notes when a provider's limit lifts, for a run that did not wait for it.
pub async fn note_limit(tx: &mut Tx, run: RunId, lifts_at: Timestamp) -> Result<()> {
    tx.execute("UPDATE runs SET limit_lifts_at = $2 WHERE id = $1", &[&run, &lifts_at]).await.map(drop)
}

/// Says what each of these unfinished runs is waiting for. One that is not held up is left out.
pub async fn waits(tx: &mut Tx, runs: &[RunId]) -> Result<HashMap<RunId, Wait>> {
    #[derive(FromRow)]
    struct Row {
        id: RunId,
        has_lapsed: bool,
        wait_cause: Option<WaitCause>,
        wait_arm: Option<Arm>,
        wait_until: Option<Timestamp>,
    }

    let now = tx.now_in_millis();
    let sql = format!(
        "SELECT id, lease_expires_at <= {now} AS has_lapsed, wait_cause, wait_arm, wait_until FROM runs
         WHERE state <> 'queued' AND id IN ({{list}})"
    );
    let wait = |row: Row| match row.has_lapsed {
        true => Some((row.id, Wait::FOR_A_SERVER)),
        false => Some((row.id, Wait { cause: row.wait_cause?, arm_ordinal: row.wait_arm, until: row.wait_until })),
    };
    Ok(tx.all_in(&sql, &[], runs).await?.into_iter().filter_map(wait).collect())
}
