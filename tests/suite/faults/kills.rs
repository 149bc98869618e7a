use std::{
    cell::{Cell, RefCell},
    time::Duration,
};

use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};
use switchproof::app::{
    Paging,
    results::case_evidence,
    runs::{self, RunFilter, RunRef, plans, samples},
};
use switchproof_domain::cases::sample::ComparisonKind;
use tokio::time::sleep;

use super::{Process, audit, distinct_answer, rig};
use crate::support::{Caller, Gate, Rig, Sent, TestApp, path_of, typed};

const CASES_PER_RUN: usize = 12;
const CONCURRENCY: usize = 4;
/// Two clients each keep a run going.
const CLIENTS: usize = 2;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Stands in for the ten seconds that a lease takes to lapse. It also tears leases from nodes that are alive.
async fn lapse_leases(t: &TestApp) {
    t.sql("UPDATE runs SET lease_expires_at = 0 WHERE finished_at IS NULL").await.unwrap();
}

struct Storm<'a> {
    rig: &'a Rig,
    callers: RefCell<Vec<Caller>>,
    requests: Cell<usize>,
    over: Cell<bool>,
    cases_used: Cell<usize>,
    runs: RefCell<Vec<RunRef>>,
    /// Each acknowledged review, as its run and note.
    reviews: RefCell<Vec<(RunRef, String)>>,
}

impl Storm<'_> {
    /// Sends to one node after another until one answers, as a client that lost its connection would.
    async fn post(&self, path: &str, body: &Value, key: Option<&str>) -> Value {
        loop {
            self.requests.set(self.requests.get() + 1);
            let caller = self.callers.borrow().iter().cycle().nth(self.requests.get() % 2).unwrap().clone();
            let call = caller.post(path, body.clone());
            let call = if let Some(key) = key { call.idempotency_key(key) } else { call };
            if let Ok(response) = call.0.send().await
                && let (status, Ok(mut reply)) = (response.status(), response.json::<Value>().await)
                && !status.is_server_error()
            {
                assert!(status.is_success(), "{reply}");
                return reply["data"].take();
            }
            sleep(Duration::from_millis(10)).await;
        }
    }

    async fn client(&self) {
        let Rig { t, comparison, .. } = self.rig;
        let mut previous: Option<(RunRef, Value)> = None;
        while !self.over.get() {
            let first = self.cases_used.replace(self.cases_used.get() + CASES_PER_RUN);
            let cases = t.cases_from(first + 1, CASES_PER_RUN).await;
            let mut plan = self.rig.plan.clone();
            plan.sample_set_version = samples::publish(&t.app, &t.owner, *comparison, &cases).await.unwrap().version;
            let mut start = json!(plan);
            start["approved_epoch"] =
                plans::preflight(&t.app, &t.owner, *comparison, &plan).await.unwrap().authority_epoch.into();
            let started = self.post(&self.rig.path("/runs"), &start, Some(&format!("run {first}"))).await;
            let run = RunRef { comparison: *comparison, run: typed(started["run_id"].clone()) };
            self.runs.borrow_mut().push(run);
            while !runs::get(&t.app, &t.owner, run).await.unwrap().state.is_terminal() {
                if let Some((ended, review)) = &mut previous {
                    let note = format!("note {}", self.requests.get());
                    review["note"] = note.as_str().into();
                    self.post(&path_of(*ended, "/verdicts"), review, None).await;
                    self.reviews.borrow_mut().push((*ended, note));
                }
                sleep(Duration::from_millis(40)).await;
            }
            previous = Some((
                run,
                json!({"case_id": cases[0].case_id, "case_version": 1, "arm_ordinal": 1, "outcome": "fail"}),
            ));
        }
    }
}

#[tokio::test]
async fn hard_kills_lose_no_write_and_buy_no_call_twice() {
    let (kills, seed) = (setting("SWITCHPROOF_FAULT_KILLS", 12), setting("SWITCHPROOF_FAULT_SEED", 1));
    let mut rig = rig(ComparisonKind::Judged, 2, |sent| distinct_answer(sent).delay(sent.index as u64 % 23)).await;
    rig.plan.concurrency = Some(CONCURRENCY as u32);
    let (settings, key) = (&rig.t.app.settings, rig.t.full_key().await);
    let mut nodes = vec![Process::start(settings).await];
    if settings.database_url.is_some() {
        nodes.push(Process::start(settings).await);
    }
    let callers = |nodes: &[Process]| nodes.iter().map(|node| node.caller(&rig, key.secret())).collect();
    let storm = Storm {
        rig: &rig,
        callers: RefCell::new(callers(&nodes)),
        requests: Cell::default(),
        over: Cell::default(),
        cases_used: Cell::default(),
        runs: RefCell::default(),
        reviews: RefCell::default(),
    };

    let faults = async {
        let mut rng = StdRng::seed_from_u64(seed);
        for kill in 0..kills {
            // Every kill finds work going on.
            rig.provider.received(rig.provider.count() + 1).await;
            sleep(Duration::from_millis(rng.random_range(0..250))).await;
            let victim = rng.random_range(0..nodes.len());
            if nodes.len() > 1 && kill % 5 == 0 {
                nodes[victim].signal("STOP");
                let resume = async {
                    sleep(Duration::from_millis(1500)).await;
                    nodes[victim].signal("CONT");
                };
                tokio::join!(lapse_leases(&rig.t), resume);
                sleep(Duration::from_millis(rng.random_range(0..250))).await;
            }
            drop(nodes.remove(victim));
            lapse_leases(&rig.t).await;
            nodes.push(Process::start(settings).await);
            storm.callers.replace(callers(&nodes));
        }
        storm.over.set(true);
    };
    tokio::join!(faults, futures_util::future::join_all((0..CLIENTS).map(|_| storm.client())));

    let (runs, reviews) = (storm.runs.take(), storm.reviews.take());
    let tally = audit(&rig, &runs).await;
    let (app, owner) = (&rig.t.app, &rig.t.owner);
    assert_eq!(
        runs::list(app, owner, RunFilter::All, Paging::first(1)).await.unwrap().items[0].number,
        runs.len() as i64
    );
    for (run, note) in &reviews {
        let history = case_evidence::get(app, owner, *run, 1).await.unwrap().cells.remove(0).verdict.history;
        assert!(history.iter().any(|verdict| verdict.note.as_ref() == Some(note)), "an acknowledged review was lost");
    }
    assert!(tally.uncertain <= (kills + kills.div_ceil(5)) as usize * CLIENTS * CONCURRENCY);
    println!("seed {seed}: {kills} kills, {} runs, {} acknowledged reviews, {tally:?}", runs.len(), reviews.len());
}

#[tokio::test]
async fn after_a_crash_unsent_cells_go_on_by_themselves() {
    let never = Gate::default();
    let mut rig = rig(ComparisonKind::Labeled, 10, move |sent| {
        if sent.index < 3 { distinct_answer(sent).behind(&never) } else { distinct_answer(sent) }
    })
    .await;
    rig.plan.concurrency = Some(3);
    let (run, node) = (rig.start().await, Process::start(&rig.t.app.settings).await);
    rig.provider.received(3).await;
    drop(node);
    let _restarted = Process::start(&rig.t.app.settings).await;
    let tally = audit(&rig, &[run]).await;
    assert_eq!((tally.sent, tally.priced, tally.uncertain), (20, 17, 3));
}

#[tokio::test]
async fn calls_lost_in_a_crash_get_the_second_tries_that_the_plan_allows_and_no_more() {
    let never = Gate::default();
    let script =
        move |sent: &Sent| if sent.index < 3 { distinct_answer(sent).behind(&never) } else { distinct_answer(sent) };
    let mut rig = rig(ComparisonKind::Labeled, 4, script).await;
    (rig.plan.concurrency, rig.plan.second_tries) = (Some(3), Some(2));
    let (run, node) = (rig.start().await, Process::start(&rig.t.app.settings).await);
    rig.provider.received(3).await;
    drop(node);
    lapse_leases(&rig.t).await;
    let restarted = Process::start(&rig.t.app.settings).await;
    rig.t.ended(run).await;
    let results = restarted.caller(&rig, rig.t.full_key().await.secret()).get(&path_of(run, "/results")).await.data();
    assert_eq!((rig.provider.count(), &results["cost"]["uncertain_calls"]), (10, &json!(3)));
    assert_eq!(results["unknown_count"], 1);
}
