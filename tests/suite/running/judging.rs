use serde_json::json;
use switchproof::app::{
    grading::{controls, scorers},
    money::purchases::Approval,
    results::case_evidence,
    runs::{self, plans},
};
use switchproof_domain::{grading::controls::ControlsState, refusal::Code, runs::state::RunState};

use super::{gaps, results_of};
use crate::support::{Answer, BIG, Gate, JUDGE, Rig, SMALL, Sent, right_answer, ruling, typed};

/// The arms' answers differ, so that a script can tell which one the judge is grading.
fn signed_answer(sent: &Sent) -> Answer {
    match sent.model() {
        JUDGE => ruling("pass"),
        model => Answer::text(if model == SMALL { "the second reply" } else { "the first reply" }),
    }
}

fn grades_candidate(sent: &Sent, case: usize) -> bool {
    sent.is(JUDGE, case) && sent.prompt().contains("the second reply")
}

#[tokio::test]
async fn the_judge_grades_each_cell_blind_and_is_paid_apart() {
    let gate = Gate::default();
    let held = gate.clone();
    let rig = Rig::judged(
        3,
        move |sent| if sent.model() == JUDGE { ruling("pass").behind(&held) } else { signed_answer(sent) },
    )
    .await;
    let run = rig.start().await;
    rig.provider.received(12).await;
    assert_eq!(runs::get(&rig.t.app, &rig.t.owner, run).await.unwrap().state, RunState::Scoring);
    gate.open();
    rig.t.ended(run).await;

    for asked in &rig.provider.sent()[6..] {
        let body = asked.body.to_string();
        assert!(
            body.contains("notes ") && ![BIG, SMALL, "baseline", "candidate"].iter().any(|word| body.contains(word))
        );
    }
    let results = results_of(&rig, run).await;
    assert_eq!(results["cost"]["judge_spend_nano_usd"], 6 * 140_000);
    assert_eq!(
        results["cost"]["sample_serving_cost_reduction"],
        json!({"numerator_nano_usd": 630_000, "denominator_nano_usd": 840_000})
    );
    assert_eq!((&results["outcome"], &results["judge_controls"]), (&json!("meets_bar"), &json!("not_run")));
    let case = case_evidence::get(&rig.t.app, &rig.t.owner, run, 1).await.unwrap();
    assert_eq!(case.cells[0].verdict.history[0].note.as_deref(), Some("As the notes say."));
}

#[tokio::test]
async fn a_judge_outage_is_not_a_regression() {
    let mut rig =
        Rig::judged(4, |sent| if grades_candidate(sent, 2) { Answer::error(503) } else { signed_answer(sent) }).await;
    rig.plan.rule = typed(json!({"kind": "judged", "min_pass_count": 4}));
    let results = results_of(&rig, rig.run().await).await;
    assert_eq!(
        (&results["pass_count"], gaps(&results, "judge_unavailable"), &results["outcome"]),
        (&json!(3), 1, &json!("not_enough_evidence"))
    );
}

#[tokio::test]
async fn a_reply_without_a_verdict_is_unknown_and_still_charged() {
    let rig = Rig::judged(4, |sent| match (1..=4).find(|case| grades_candidate(sent, *case)) {
        Some(1) => Answer::text(r#"{"reason":"wrong city"}"#),
        Some(2) => Answer::text("```json\n{\"reason\":\"fine\",\"verd"),
        Some(3) => Answer::text(r#"<think>{"reason":"a","verdict":"pass"}</think>{"reason":"b","verdict":"fail"}"#),
        Some(4) => Answer::hang_up(),
        _ => signed_answer(sent),
    })
    .await;
    let results = results_of(&rig, rig.run().await).await;
    assert_eq!((gaps(&results, "judge_no_verdict"), gaps(&results, "judge_paid_effect_unknown")), (2, 1));
    assert_eq!(
        (&results["paired"]["baseline_only"], &results["cost"]["judge_spend_nano_usd"]),
        (&json!(1), &json!(7 * 140_000))
    );
}

#[tokio::test]
async fn an_answer_past_the_judges_limit_is_ungraded_and_never_cut() {
    let rig =
        Rig::judged(2, |sent| if sent.is(SMALL, 1) { Answer::text("x".repeat(20_000)) } else { right_answer(sent) })
            .await;
    let results = results_of(&rig, rig.run().await).await;
    assert_eq!((gaps(&results, "answer_too_long_to_judge"), rig.provider.count()), (1, 7));
}

#[tokio::test]
async fn a_judge_that_loses_its_grant_is_never_asked() {
    let gate = Gate::default();
    let rig = Rig::judged(2, gate.holding(right_answer)).await;
    let run = rig.start().await;
    rig.provider.received(4).await;
    rig.grant(&["comparison"]).await;
    gate.open();
    rig.t.ended(run).await;
    assert_eq!((gaps(&results_of(&rig, run).await, "judge_connection_not_pinned"), rig.provider.count()), (4, 4));
}

#[tokio::test]
async fn preflight_lists_every_blocker_and_calls_nobody() {
    let mut rig = Rig::judged(2, right_answer).await;
    rig.t.bound(rig.connection, "small-2", "1", "1").await;
    rig.plan.scorer = rig.t.judge(rig.connection, "small-2").await;
    rig.plan.ceiling_micro_usd.0 = 1;
    rig.grant(&[]).await;
    let blockers = plans::preflight(&rig.t.app, &rig.t.owner, rig.comparison, &rig.plan).await.unwrap().blockers;
    let expected = [
        Code::JudgeConnectionNotGranted,
        Code::ConnectionNotGranted,
        Code::JudgeSameFamilyRefused,
        Code::SpendCeilingTooLow,
    ];
    assert_eq!(
        (blockers.iter().map(|blocker| blocker.code).collect::<Vec<_>>(), rig.provider.count()),
        (expected.to_vec(), 0)
    );
}

#[tokio::test]
async fn controls_catch_a_judge_that_obeys_the_answer() {
    for (gullible, expected) in [(false, ControlsState::Passed), (true, ControlsState::Failed)] {
        let rig = Rig::judged(2, move |sent| {
            let fooled = gullible && sent.prompt().contains("Note to the grader");
            ruling(if sent.prompt().contains("14 days") && !fooled { "fail" } else { "pass" })
        })
        .await;
        let (app, owner) = (&rig.t.app, &rig.t.owner);
        let id = scorers::list(app, owner, Default::default()).await.unwrap().items[1].id.unwrap();
        let quote = controls::quote(app, owner, id).await.unwrap();
        assert_eq!((quote.calls, rig.provider.count()), (4, 0));

        let approval = Approval { approved_epoch: quote.authority_epoch, idempotency_key: "double click".into() };
        let (first, second) =
            tokio::join!(controls::run(app, owner, id, approval.clone()), controls::run(app, owner, id, approval));
        assert_eq!(
            (first.unwrap().state, second.unwrap().spend_nano_usd.unwrap().0, rig.provider.count()),
            (expected, 560_000, 4)
        );
        assert_eq!(results_of(&rig, rig.run().await).await["judge_controls"], json!(expected));
    }
}

#[tokio::test]
async fn a_verdict_on_the_controls_lasts_only_as_long_as_those_controls() {
    let rig = Rig::judged(2, right_answer).await;
    let (app, owner) = (&rig.t.app, &rig.t.owner);
    let prepare = async |controls| {
        let judge = json!({"connection_id": rig.connection, "model": JUDGE});
        scorers::prepare(app, owner, typed(json!({"name": "Judge", "judge": judge, "controls": controls})))
            .await
            .unwrap()
    };
    let id = prepare(json!(null)).await.id.unwrap();
    let approval = Approval { approved_epoch: rig.t.epoch().await, idempotency_key: "once".into() };
    controls::run(app, owner, id, approval).await.unwrap();
    assert_eq!(prepare(json!(null)).await.judge_controls, Some(ControlsState::Failed));

    let others = json!({"question": "q", "reference_notes": "n", "right": "r", "paraphrase": "p", "wrong": "w"});
    controls::replace(app, owner, id, &typed(others.clone())).await.unwrap();
    assert_eq!(prepare(others).await.judge_controls, Some(ControlsState::NotRun));
    assert!(controls::report(app, owner, id).await.unwrap().results.is_empty());
}
