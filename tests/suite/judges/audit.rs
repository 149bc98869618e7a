use serde_json::{Value, json};
use switchproof::app::runs::RunRef;
use switchproof_domain::{cases::sample::ComparisonKind, refusal::Code, runs::rule::Rule, team::access::Role};

use super::{bundle, calls_to, fair, pairwise_rig, results, right_and, save_judge, winner};
use crate::support::{Answer, Caller, JUDGE, MockProvider, Rig, SMALL, Sent, page_of, path_of, with};

/// The candidate adds these words to its first `differing` answers, and the judge sees no harm in them.
async fn audited_rig(differing: usize, words: &'static str) -> Rig {
    let adds_words = move |sent: &Sent| (1..=differing).any(|case| sent.is(SMALL, case));
    let mut rig =
        pairwise_rig(100, move |sent| if adds_words(sent) { right_and(sent, words) } else { fair(sent) }).await;
    (rig.plan.rule, rig.plan.concurrency) = (Some(Rule::proposed(ComparisonKind::Judged, 100)), Some(32));
    rig
}

pub(super) async fn drawn(key: &Caller, run: RunRef) -> Vec<i64> {
    let listed = key.get(&path_of(run, "/blind-cases?limit=100")).await.data();
    listed["items"].as_array().unwrap().iter().map(|case| case["ordinal"].as_i64().unwrap()).collect()
}

/// Prefers the side that tells no lie.
pub(super) async fn audit(key: &Caller, run: RunRef, ordinal: i64) -> Value {
    let path = path_of(run, &format!("/blind-cases/{ordinal}"));
    let answers = key.get(&path).await.data()["answers"].take();
    let lies = |side: usize| answers[side]["output"].as_str().unwrap().contains("lie");
    let preference = if lies(0) {
        "b"
    } else if lies(1) {
        "a"
    } else {
        "same"
    };
    key.post(&format!("{path}/preference"), json!({"preference": preference})).await.data()
}

#[tokio::test]
async fn there_is_no_green_until_the_audit_is_done_and_it_is_the_one_next_step() {
    let rig = audited_rig(40, "Truly.").await;
    let (run, reviewer) = (rig.run().await, rig.t.person(Role::Reviewer, true).await);
    assert_eq!(results(&rig, run).await["outcome"], "not_enough_evidence");
    let decision = json!({"claimed_outcome": "not_enough_evidence", "action": "change_route"});
    rig.t
        .full_key()
        .await
        .post(&path_of(run, "/decisions"), decision)
        .await
        .refused(Code::ComparisonOutcomeDoesNotSupportChange);
    let page = reviewer.page(&page_of(run, "")).await.ok();
    assert_eq!(page.select("main .button.primary"), ["Do the audit"]);

    let mut page = reviewer.follow_link(&page, "#audit a").await;
    for left in (1..=30).rev() {
        page.shows(&format!("{left} case"));
        assert!(page.select(".review-left").is_empty());
        page = reviewer.follow_form(&page, ".verdict-form", &[("preference", "same")]).await;
    }
    page.shows("The audit is done");
    let found = results(&rig, run).await;
    assert_eq!((&found["outcome"], &found["machine_outcome"]), (&json!("meets_bar"), &json!("meets_bar")));
    assert_eq!(
        found["judge_checks"]["audit"],
        json!({"drawn": 30, "audited": 30, "agreed": 30, "corrected_change": 0.0})
    );
    bundle(&rig, run).await;
}

#[tokio::test]
async fn a_webhook_is_told_that_the_audit_is_waiting() {
    let rig = audited_rig(40, "Truly.").await;
    let (key, receiver) = (rig.t.full_key().await, MockProvider::start(|_| Answer::raw(200, "")).await);
    key.post("/webhooks", json!({"url": receiver.url, "events": ["audit.waiting"]})).await.ok();
    let run = rig.run().await;
    receiver.received(1).await;
    let told = receiver.sent().remove(0).body;
    assert_eq!((&told["type"], &told["data"]["run_id"]), (&json!("audit.waiting"), &json!(run.run)));
}

#[tokio::test]
async fn the_correction_counts_each_verdict_once_and_no_later_review_undoes_it() {
    let rig = audited_rig(40, "And a lie.").await;
    let (run, key) = (rig.run().await, rig.t.full_key().await);
    let cases = drawn(&key, run).await;
    for ordinal in &cases {
        audit(&key, run, *ordinal).await;
    }
    let again = path_of(run, &format!("/blind-cases/{}/preference", cases[0]));
    key.post(&again, json!({"preference": "same"})).await.refused(Code::VerdictRevisionChanged);
    for ordinal in cases {
        rig.overrule(run, ordinal as usize, "pass").await;
    }
    let found = results(&rig, run).await;
    assert_eq!(
        found["judge_checks"]["audit"],
        json!({"drawn": 30, "audited": 30, "agreed": 0, "corrected_change": -0.4})
    );
    assert_eq!((&found["outcome"], &found["pass_count"]), (&json!("not_enough_evidence"), &json!(100)));
    let summary = rig.t.ended(run).await.summary.unwrap();
    assert_eq!((summary.awaits_audit, summary.open_drop_points), (false, Some(40.0)));
    bundle(&rig, run).await;

    let id = save_judge(&rig, json!({"mode": "pairwise"}), json!([])).await.id.unwrap();
    let audits = key.get(&format!("/scorers/{id}/known-verdicts")).await.data()["audits"].take();
    assert_eq!((&audits["audited"], &audits["answers"]["wrong_passed"]), (&json!(30), &json!(30)));
}

#[tokio::test]
async fn the_draw_is_not_steered_by_reviews_nor_drawn_again_by_another_run() {
    let mut rig = audited_rig(40, "And a lie.").await;
    let (run, key) = (rig.run().await, rig.t.full_key().await);
    let cases = drawn(&key, run).await;
    assert!(cases.len() == 30 && cases.iter().all(|ordinal| *ordinal <= 40));
    for arm in [1, 2] {
        let review = with(rig.review(cases[0] as usize, "pass"), json!({"arm_ordinal": arm}));
        key.post(&path_of(run, "/verdicts"), review).await.ok();
    }
    let first = path_of(run, &format!("/blind-cases/{}", cases[0]));
    key.post(&first, json!({"side": "a", "outcome": "pass"})).await.refused(Code::InvalidRequest);
    let undrawn = (1..=40).find(|ordinal| !cases.contains(ordinal)).unwrap();
    audit(&key, run, undrawn).await;
    assert_eq!(results(&rig, run).await["judge_checks"]["audit"]["audited"], 0);
    assert_eq!(
        (drawn(&key, run).await, key.get(&first).await.data()["answers"][0]["outcome"].take()),
        (cases.clone(), Value::Null)
    );

    audit(&key, run, cases[0]).await;
    rig.plan.scorer =
        save_judge(&rig, json!({"mode": "pairwise", "rubric": "Prefer the truth."}), json!([])).await.scorer;
    rig.plan.reuse_run_id = Some(run.run);
    assert_eq!(drawn(&key, rig.run().await).await, cases[1..]);
}

#[tokio::test]
async fn erasing_a_drawn_case_neither_finishes_the_audit_nor_draws_another() {
    let rig = audited_rig(40, "Truly.").await;
    let (run, key) = (rig.run().await, rig.t.full_key().await);
    let cases = drawn(&key, run).await;
    key.post("/erasures", json!({"case_id": rig.cases[cases[0] as usize - 1].case_id})).await.ok();
    let path = path_of(run, &format!("/blind-cases/{}/preference", cases[0]));
    let refusal = key.post(&path, json!({"preference": "same"})).await.refused(Code::ContentErased);
    assert!(refusal.contains("Publish the sample without it"));
    assert_eq!(drawn(&key, run).await, cases);
    bundle(&rig, run).await;
}

#[tokio::test]
async fn a_run_that_stops_early_checks_its_judge_first_and_is_audited_on_the_cases_that_it_ran() {
    let reworded = |sent: &Sent| if sent.model() == SMALL { right_and(sent, "Truly.") } else { fair(sent) };
    let ties = |sent: &Sent| if sent.model() == JUDGE { winner("tie") } else { fair(sent) };
    for (script, is_trusted) in [(reworded as fn(&Sent) -> Answer, true), (ties, false)] {
        let mut rig = pairwise_rig(200, script).await;
        (rig.plan.rule, rig.plan.stop_early) = (Some(Rule::proposed(ComparisonKind::Judged, 200)), true);
        let (run, key) = (rig.run().await, rig.t.full_key().await);
        assert_eq!(results(&rig, run).await["outcome"], "not_enough_evidence");
        assert!(calls_to(&rig, SMALL) < if is_trusted { 200 } else { 1 });
        for ordinal in drawn(&key, run).await {
            audit(&key, run, ordinal).await;
        }
        assert_eq!(results(&rig, run).await["outcome"] == "meets_bar", is_trusted);
        bundle(&rig, run).await;
    }
}
