//! Carries runs out in the background.
//!
//! A node leases a run, then works in steps. Each step is one commit that stores the results that came in and marks
//! the calls that go out next; only then are those sent. So a call is never sent without its mark, a marked call is
//! never sent again, and a crash costs at most the calls in flight. A second try is a call of its own, with its own mark.

mod dispatch;
mod job;
mod pacing;
pub mod shortlists;

use std::{collections::HashMap, time::Duration};

use switchproof_domain::{id::RunId, timestamp};
use tokio::task::{self, JoinSet};

use self::pacing::Paces;
use super::chore::Chore;
use crate::{
    app::{App, Result, money::purchases, team::command_line},
    store::runs::leases::{self, Lease},
};

/// A silent node keeps its runs for this long. With the poll, another takes over within 15 seconds.
const LEASE: timestamp::Duration = timestamp::Duration::seconds(10);
const POLL: Duration = Duration::from_secs(1);
/// Further runs wait, queued, for this node or another.
const MOST_ACTIVE_RUNS: usize = 32;

/// Starts this node's runner. It winds down when the app is stopping, and the app's shutdown waits for it.
pub fn spawn(app: &App) {
    app.tasks.spawn(supervise(app.clone()));
    app.tasks.spawn(shortlists::keep_advancing(app.clone()));
}

/// Carries out one run and no other, until it ends or the app is stopping. It waits out a dead holder's lease.
pub async fn see_through(app: App, run: RunId) -> Result<()> {
    while !app.stopping.is_cancelled() {
        let Some(latest) = leases::latest(&mut app.db.read().await?, run).await? else { break };
        match take_over(&app, latest).await? {
            Some(lease) => dispatch::carry_out(&app, &Paces::default(), lease).await?,
            None => tokio::time::sleep(POLL).await,
        }
    }
    Ok(())
}

#[derive(Default)]
struct ActiveRuns {
    tasks: JoinSet<()>,
    runs: HashMap<task::Id, RunId>,
    paces: Paces,
}

async fn supervise(app: App) {
    let mut active = ActiveRuns::default();
    let mut looking = Chore::new("look for runs");
    while !app.stopping.is_cancelled() {
        looking.note(take_on_work(&app, &mut active).await);
        tokio::select! {
            Some(ended) = active.tasks.join_next_with_id() => {
                active.runs.remove(&ended.map_or_else(|panicked| panicked.id(), |(id, ())| id));
                app.shortlist_due.notify_one();
            }
            () = app.run_queued.notified() => {}
            () = app.stopping.cancelled() => {}
            () = tokio::time::sleep(POLL) => {}
        }
    }
    while active.tasks.join_next().await.is_some() {}
}

async fn take_on_work(app: &App, active: &mut ActiveRuns) -> Result<()> {
    let lapsed = leases::lapsed(&mut app.db.read().await?, command_line::environment()).await?;
    for lapsed in lapsed {
        // A run of ours whose lease lapsed in an outage still holds its results, and renews when it can.
        if active.runs.len() >= MOST_ACTIVE_RUNS || active.runs.values().any(|run| *run == lapsed.run) {
            continue;
        }
        if let Some(lease) = take_over(app, lapsed).await? {
            let task = active.tasks.spawn(carry_out(app.clone(), active.paces.clone(), lease));
            active.runs.insert(task.id(), lease.run);
        }
    }
    purchases::close_expired(app).await
}

async fn take_over(app: &App, lapsed: Lease) -> Result<Option<Lease>> {
    let mut tx = app.db.write().await?;
    let taken = leases::take_over(&mut tx, lapsed, LEASE).await?;
    tx.commit().await?;
    Ok(taken)
}

async fn carry_out(app: App, paces: Paces, lease: Lease) {
    if let Err(error) = dispatch::carry_out(&app, &paces, lease).await {
        tracing::error!(run = %lease.run, %error, "a run was interrupted, and goes on when its lease lapses");
    }
}
