//! For each state, figure reason, gap reason and verdict reason: a run that shows it, and where.

use Scene::*;
use serde_json::{Value, json};
use switchproof_domain::{cases::sample::ComparisonKind, team::permission::Permission};

use crate::support::{Answer, BIG, Gate, JUDGE, MockProvider, Rig, SMALL, Sent, TestApp, path_of, right_answer};

/// What happens to a judged run of two cases, one call at a time.
#[derive(Clone, Copy)]
enum Scene {
    Planned,
    Started,
    AllGoesWell,
    /// This model answers the first case so.
    Answers(&'static str, fn() -> Answer),
    /// Read while this model's first call is in flight.
    Waiting(&'static str),
    Canceled,
    JudgeGrantRevoked,
    FreeBaseline,
    NoUsageAtAll,
    ReadWithoutCost,
}

const REJECTED: Scene = Answers(SMALL, || Answer::error(400));
const UNPRICED: Scene = Answers(SMALL, || Answer::text("answer 1.").without_usage());
const NO_VERDICT: Scene = Answers(JUDGE, || Answer::text("Looks fine to me."));
const OVERBILLED: fn() -> Answer = || Answer::text("So many tokens.").usage(100_000_000, 1);

const TABLE: &[(&str, Scene, &str)] = &[
    ("preflight", Planned, "/state"),
    ("queued", Started, "/state"),
    ("arms_running", Waiting(BIG), "/run/state"),
    ("scoring", Waiting(JUDGE), "/run/state"),
    ("complete", AllGoesWell, "/run/terminal_state"),
    ("partial", REJECTED, "/run/terminal_state"),
    ("abandoned", Canceled, "/run/terminal_state"),
    ("available", AllGoesWell, "/cost/reduction_state"),
    ("unavailable", ReadWithoutCost, "/cost_state"),
    ("denominator_zero", FreeBaseline, "/cost/reduction_reason"),
    ("unpriced_population", UNPRICED, "/cost/coverage_reason"),
    ("no_comparable_cases", NoUsageAtAll, "/cost/reduction_reason"),
    ("scope_not_authorized", ReadWithoutCost, "/cost_reason"),
    ("cell_missing", Canceled, "/gaps/1/reason"),
    ("cell_not_terminal", Waiting(BIG), "/gaps/0/reason"),
    ("cell_failed", REJECTED, "/gaps/0/reason"),
    ("cell_unpriced", UNPRICED, "/gaps/0/reason"),
    ("verdict_missing", Canceled, "/gaps/0/reason"),
    ("verdict_unknown", NO_VERDICT, "/gaps/0/reason"),
    ("verdict_failed", Answers(JUDGE, || crate::support::ruling("fail")), "/gaps/0/reason"),
    ("spend_ceiling_exceeded", Answers(BIG, OVERBILLED), "/verdicts/1/reason_code"),
    ("judge_ceiling_reached", Answers(JUDGE, OVERBILLED), "/verdicts/1/reason_code"),
    ("judge_no_verdict", NO_VERDICT, "/verdicts/0/reason_code"),
    ("judge_unavailable", Answers(JUDGE, || Answer::error(503)), "/verdicts/0/reason_code"),
    ("judge_paid_effect_unknown", Answers(JUDGE, Answer::hang_up), "/verdicts/0/reason_code"),
    ("judge_connection_not_pinned", JudgeGrantRevoked, "/verdicts/0/reason_code"),
];

pub async fn assert_reachable(word: &str) {
    let (_, scene, pointer) = TABLE.iter().find(|row| row.0 == word).unwrap_or_else(|| panic!("{word} has no row"));
    let answer = Box::pin(play(*scene)).await;
    assert_eq!(answer.pointer(pointer), Some(&json!(word)), "at {pointer} of {answer}");
    if pointer.starts_with("/verdicts") {
        let in_gaps = |gap: &Value| gap["reason"] == "verdict_unknown" && gap["detail"] == word;
        assert!(answer["gaps"].as_array().unwrap().iter().any(in_gaps), "{word} is not among {}", answer["gaps"]);
    }
}

/// The results with the verdicts added, or for the first two scenes the preflight's and the start's answers.
async fn play(scene: Scene) -> Value {
    let gate = Gate::default();
    let held = gate.clone();
    let script = move |sent: &Sent| match scene {
        Answers(model, answer) if sent.is(model, 1) => answer(),
        Waiting(model) if sent.model() == model => right_answer(sent).behind(&held),
        Canceled | JudgeGrantRevoked => right_answer(sent).behind(&held),
        NoUsageAtAll => right_answer(sent).without_usage(),
        _ => right_answer(sent),
    };
    let mut rig = Rig::on(TestApp::start().await, ComparisonKind::Judged, 2, MockProvider::start(script).await).await;
    rig.plan.concurrency = Some(1);
    let key = rig.t.full_key().await;
    match scene {
        Planned => return key.post(&rig.path("/runs/preflight"), json!(rig.plan)).await.data(),
        Started => return key.post(&rig.path("/runs"), rig.approved().await).idempotency_key("once").await.data(),
        FreeBaseline => rig.t.bound(rig.connection, BIG, "0", "0").await,
        _ => {}
    }
    let run = rig.start().await;
    rig.provider.received(if matches!(scene, Waiting(JUDGE)) { 5 } else { 1 }).await;
    match scene {
        Canceled => drop(key.post(&path_of(run, "/cancel"), json!({})).await.ok()),
        JudgeGrantRevoked => rig.grant(&["application", "comparison"]).await,
        _ => {}
    }
    if !matches!(scene, Waiting(_)) {
        gate.open();
        rig.t.ended(run).await;
    }
    let reader = if matches!(scene, ReadWithoutCost) { rig.t.key_without(&[Permission::CostRead]).await } else { key };
    let mut results = reader.get(&path_of(run, "/results")).await.data();
    results["verdicts"] = reader.get(&path_of(run, "/verdicts")).await.data()["items"].take();
    results
}
