//! Runs against providers that are down, overloaded, rate limited or failing at random.
//!
//! The node's clock skips each pause, unless `SWITCHPROOF_FAULT_REAL_TIME` is set.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, OnceLock},
};

use serde_json::{Value, json};
use switchproof::{
    app::{
        results,
        runs::{self, RunRef},
        team::scopes,
    },
    system::Clock,
};
use switchproof_domain::{
    cases::sample::ComparisonKind,
    digest::Digest,
    runs::{plan::Subject, rule::Rule, state::WaitCause},
    timestamp::Duration,
};

use crate::support::{Answer, Gate, MockProvider, Rig, SMALL, Sent, TestApp, right_answer};

const CONCURRENCY: u64 = 8;

/// Sets up a labeled run whose provider can read the node's clock.
async fn rig_with_clock(cases: usize, script: impl Fn(&Sent, &Clock) -> Answer + Send + Sync + 'static) -> Rig {
    let mut t = TestApp::start().await;
    scopes::set_sample_limit(&t.app, &t.owner, 1000).await.unwrap();
    t.owner.environment.sample_limit = 1000;
    let clock = t.app.clock.clone();
    let provider = MockProvider::start(move |sent| script(sent, &clock)).await;
    Rig::on(t, ComparisonKind::Labeled, cases, provider).await
}

/// Follows a run to its end, and returns its results and everything that it said it was waiting for.
async fn see_through(rig: &Rig, run: RunRef) -> (Value, BTreeSet<WaitCause>) {
    let (app, owner) = (&rig.t.app, &rig.t.owner);
    let skips_pauses = std::env::var_os("SWITCHPROOF_FAULT_REAL_TIME").is_none();
    let mut causes = BTreeSet::new();
    let follow = async {
        while let Some(progress) = runs::get(app, owner, run).await.unwrap().progress {
            causes.extend(progress.waiting_for.map(|wait| wait.cause));
            if skips_pauses && let Some(until) = progress.waiting_for.and_then(|wait| wait.until) {
                app.clock.shift((until - app.now()).max(Duration::ZERO));
            }
            tokio::time::sleep(std::time::Duration::from_millis(50)).await;
        }
    };
    tokio::time::timeout(std::time::Duration::from_secs(180), follow).await.expect("the run never ended");
    (json!(results::get(app, owner, run).await.unwrap()), causes)
}

fn failed_cells(results: &Value) -> u64 {
    let answered = results["answers"].as_array().unwrap().iter().map(|arm| arm["answered"].as_u64().unwrap());
    2 * results["run"]["plan"]["case_count"].as_u64().unwrap() - answered.sum::<u64>()
}

/// Answers with `failure` for 30 seconds from the 200th call. Answers from before that still arrive, one by one.
fn outage(is_affected: fn(&Sent) -> bool, failure: Answer) -> impl Fn(&Sent, &Clock) -> Answer {
    let began = OnceLock::new();
    move |sent, clock| {
        let is_down = sent.index >= 200 && clock.now() < *began.get_or_init(|| clock.now()) + Duration::seconds(30);
        match sent.index {
            _ if is_down && is_affected(sent) => failure.clone(),
            190..200 => right_answer(sent).delay((sent.index as u64 - 189) * 20),
            _ => right_answer(sent),
        }
    }
}

#[tokio::test]
async fn a_30_second_outage_leaves_at_most_twice_the_concurrency_in_gaps() {
    let rig = rig_with_clock(1000, outage(|_| true, Answer::error(503))).await;
    let (results, causes) = see_through(&rig, rig.start().await).await;
    let gaps = failed_cells(&results);
    println!("a 30-second outage left {gaps} gaps in 2,000 cells");
    assert!((1..=2 * CONCURRENCY).contains(&gaps), "{gaps} gaps");
    assert_eq!((rig.provider.count(), &results["cost"]["uncertain_calls"]), (2000, &json!(gaps)));
    assert_eq!(causes, BTreeSet::from([WaitCause::ProviderFailing]));
}

#[tokio::test]
async fn one_model_that_is_down_is_paused_although_its_connection_answers() {
    let rig = rig_with_clock(200, outage(|sent| sent.model() == SMALL, Answer::error(500))).await;
    let (results, _) = see_through(&rig, rig.start().await).await;
    assert!((1..=2 * CONCURRENCY).contains(&failed_cells(&results)), "{} gaps", failed_cells(&results));
    assert_eq!(results["baseline_pass_count"], 200);
}

#[tokio::test]
async fn an_outage_is_ridden_out_when_each_arm_has_its_own_connection() {
    let mut rig = rig_with_clock(200, outage(|_| true, Answer::error(502))).await;
    let revision = rig.t.draft(rig.t.connection(&rig.provider).await, SMALL).await;
    rig.plan.candidate = Subject::SavedDraftRevision { revision };
    let (results, _) = see_through(&rig, rig.start().await).await;
    assert!((1..=2 * CONCURRENCY).contains(&failed_cells(&results)), "{} gaps", failed_cells(&results));
}

#[tokio::test]
async fn an_overloaded_provider_is_waited_for_and_leaves_no_gap() {
    let rig = rig_with_clock(150, outage(|_| true, Answer::error(503).header("retry-after", "10"))).await;
    let (results, causes) = see_through(&rig, rig.start().await).await;
    assert_eq!((&results["run"]["state"], &results["cost"]["uncertain_calls"]), (&json!("complete"), &json!(0)));
    assert_eq!(causes, BTreeSet::from([WaitCause::ProviderOverloaded]));
}

#[tokio::test]
async fn a_model_that_only_fails_is_given_up_and_the_rest_of_its_calls_are_not_sent() {
    let script = |sent: &Sent, _: &Clock| if sent.model() == SMALL { Answer::error(500) } else { right_answer(sent) };
    let rig = rig_with_clock(50, script).await;
    let (results, _) = see_through(&rig, rig.start().await).await;
    assert!(rig.provider.count() as u64 <= 50 + 2 * CONCURRENCY, "{} calls", rig.provider.count());
    assert!(results["gaps"].to_string().contains("provider_kept_failing"));
    assert_eq!(results["baseline_pass_count"], 50);
}

#[tokio::test]
async fn with_one_call_in_200_failing_the_proposed_bar_still_reaches_an_outcome() {
    let mut rig = rig_with_clock(1000, |sent, _| {
        let draw = Digest::of(format!("{} {}", sent.model(), sent.prompt()));
        let fails = u16::from_le_bytes([draw.as_bytes()[0], draw.as_bytes()[1]]).is_multiple_of(200);
        if fails { Answer::error(500) } else { right_answer(sent) }
    })
    .await;
    rig.plan.rule = Some(Rule::proposed(ComparisonKind::Labeled, 1000));
    let (results, _) = see_through(&rig, rig.start().await).await;
    println!("random failures left {} gaps in 2,000 cells", failed_cells(&results));
    assert!(failed_cells(&results) >= 5);
    assert_eq!((&results["outcome"], rig.provider.count()), (&json!("meets_bar"), 2000));
}

#[tokio::test]
async fn a_case_that_no_wait_makes_room_for_fails_alone() {
    let rig = rig_with_clock(50, |sent, _| match sent.prompt() {
        "question 3." => {
            Answer::raw(429, json!({"error": {"message": "Request too large for this model on tokens per min"}}))
        }
        "question 7." => Answer::error(429).header("retry-after", "120"),
        _ => right_answer(sent),
    })
    .await;
    let (results, _) = see_through(&rig, rig.start().await).await;
    assert_eq!((&results["pass_count"], &results["baseline_pass_count"]), (&json!(48), &json!(48)));
    assert_eq!(rig.provider.sent().iter().filter(|sent| sent.prompt() == "question 3.").count(), 2);
}

#[tokio::test]
async fn six_runs_share_one_rate_limit_and_advance_together() {
    const WINDOW_MILLIS: i64 = 100;
    const CALLS_PER_WINDOW: usize = 12;
    let (gate, accepted) = (Gate::default(), Arc::new(Mutex::new(Vec::new())));
    let (held, log) = (gate.clone(), accepted.clone());
    let mut rig = rig_with_clock(2, move |sent, clock| {
        let (mut log, window) = (log.lock().unwrap(), clock.now().0 / WINDOW_MILLIS);
        if log.iter().filter(|(at, _)| *at == window).count() >= CALLS_PER_WINDOW {
            return Answer::error(429).header("retry-after-ms", "40").behind(&held);
        }
        let case: usize = sent.prompt().trim_start_matches("question ").trim_end_matches('.').parse().unwrap();
        log.push((window, case / 100));
        right_answer(sent).behind(&held)
    })
    .await;
    let mut started = Vec::new();
    for run in 1..=6 {
        rig.comparison = rig.t.comparison(ComparisonKind::Labeled, &rig.t.cases_from(run * 100, 25).await).await;
        started.push(rig.start().await);
    }
    rig.provider.received(6 * CONCURRENCY as usize).await;
    gate.open();
    for run in started {
        assert_eq!(json!(rig.t.ended(run).await.state), "complete");
    }

    let accepted = accepted.lock().unwrap();
    assert_eq!(accepted.len(), 6 * 50);
    let shares = (1..=6).map(|run| accepted[..200].iter().filter(|(_, of_run)| *of_run == run).count());
    assert!(shares.clone().all(|share| share >= 20), "of the first 200 calls: {:?}", Vec::from_iter(shares));
}
