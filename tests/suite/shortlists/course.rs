//! Which candidates a shortlist tries, how far, and which wins.

use serde_json::json;
use switchproof::app::runs::{self, RunRef};
use switchproof_domain::{
    refusal::Code,
    results::outcome::Outcome,
    runs::{
        plan::Subject,
        shortlists::{course::ShortlistState, request::ShortlistRequest},
    },
    team::permission::Permission,
};

use super::*;
use crate::support::{BIG, Gate, JUDGE, path_of, ruling};

#[tokio::test]
async fn the_cheapest_by_real_cost_that_meets_the_bar_wins_and_the_rest_is_one_step_away() {
    let rig = Rig::labeled(CASES, script).await;
    let ended = run(&rig, &request(&rig).await).await;
    assert_eq!(standings(&ended), ["tiny-1 does_not_meet_bar", "small-1 meets_bar", "wordy-1 piloted"]);
    assert!(small_wins(&ended) && ended.state == ShortlistState::Finished);
    assert_eq!(calls_to(&rig, WORDY), 5, "its pilot alone");
    assert!(calls_to(&rig, TINY) < 15 && calls_to(&rig, BIG) < CASES);
    assert_eq!((ended.calls as usize, ended.calls_to_run_all as usize), (rig.provider.count(), 4 * CASES));

    let (key, winner) =
        (rig.t.full_key().await, RunRef { comparison: rig.comparison, run: ended.winner_run_id.unwrap() });
    let evidence = key.get(&path_of(winner, "/results")).await.data();
    assert_eq!((&evidence["outcome"], &evidence["stopping"]["chosen_among"]), (&json!("meets_bar"), &json!(3)));
    rig.t.decide(winner, "change_route").await;

    let all = resume(&rig, &ended, json!({})).await;
    assert_eq!(standings(&all), ["tiny-1 does_not_meet_bar", "small-1 meets_bar", "wordy-1 meets_bar"]);
    assert!(all.winner_run_id == ended.winner_run_id && all.goal_if_continued.is_none());
    assert_eq!(resume(&rig, &ended, json!({})).await.round, 2, "an old tab continues nothing");
    assert_nothing_was_asked_twice(&rig);

    let blind_to_cost =
        rig.t.key_without(&[Permission::CostRead]).await.get(&path(ended.reference(), "/results")).await;
    assert!(!blind_to_cost.text.contains("nano_usd"), "{}", blind_to_cost.text);
    assert_eq!(blind_to_cost.data()["candidates"][1]["results"]["outcome"], "meets_bar");
}

#[tokio::test]
async fn a_broken_candidate_never_wins_and_does_not_hold_the_others_up() {
    let rig = Rig::labeled(CASES, |sent| if sent.model() == SMALL { Answer::error(404) } else { script(sent) }).await;
    let ended = run(&rig, &request(&rig).await).await;
    assert_eq!(ended.winner.as_deref(), Some(WORDY));
    assert!(standings(&ended).contains(&"small-1 incomplete".to_owned()) && calls_to(&rig, SMALL) <= 5);

    let rig = Rig::labeled(CASES, |sent| if sent.model() == BIG { script(sent) } else { Answer::text("no") }).await;
    let ended = run(&rig, &request(&rig).await).await;
    assert_eq!((ended.outcome, ended.winner), (Outcome::DoesNotMeetBar, None));
}

#[tokio::test]
async fn a_review_that_unseats_the_winner_lets_the_shortlist_go_on() {
    let rig = Rig::labeled(CASES, script).await;
    let ended = run(&rig, &request(&rig).await).await;
    let winner = RunRef { comparison: rig.comparison, run: ended.winner_run_id.unwrap() };
    let sent = rig.provider.sent();
    for case in (1..=CASES).filter(|case| sent.iter().any(|sent| sent.is(SMALL, *case))) {
        rig.overrule(winner, case, "fail").await;
    }
    assert_eq!(read(&rig, ended.reference()).await.winner, None);
    assert_eq!(resume(&rig, &ended, json!({})).await.winner.as_deref(), Some(WORDY));
}

#[tokio::test]
async fn a_candidate_that_awaits_its_audit_is_no_winner_and_no_dearer_one_is_bought() {
    let judged = |sent: &Sent| match sent.model() {
        JUDGE => ruling(if sent.prompt().contains("no idea") { "fail" } else { "pass" }),
        SMALL => Answer::text("another way to say it"),
        _ => script(sent),
    };
    let rig = Rig::judged(CASES, judged).await;
    let mut request = request(&rig).await;
    request.rule.as_mut().unwrap().audit_cases = Some(10);
    let ended = run(&rig, &request).await;
    assert_eq!(standings(&ended), ["tiny-1 does_not_meet_bar", "small-1 awaits_audit", "wordy-1 piloted"]);
    assert_eq!((ended.outcome, calls_to(&rig, WORDY)), (Outcome::NotEnoughEvidence, 5));
    let answers = rig.provider.count() - calls_to(&rig, JUDGE);
    assert!(calls_to(&rig, JUDGE) <= answers, "no answer is judged twice");
}

#[tokio::test]
async fn a_pilot_that_is_continued_from_its_own_page_takes_the_baseline_that_later_runs_bought() {
    let rig = Rig::labeled(CASES, script).await;
    let ended = run(&rig, &request(&rig).await).await;
    let pilot = RunRef { comparison: rig.comparison, run: ended.candidates[2].run_id.unwrap() };
    let plan = runs::starts::plan_after(&rig.t.app, &rig.t.owner, pilot).await.unwrap();
    rig.t.ended(rig.t.start_run(rig.comparison, &plan).await).await;
    assert_eq!(standings(&read(&rig, ended.reference()).await)[2], "wordy-1 meets_bar");
    assert_nothing_was_asked_twice(&rig);
}

#[tokio::test]
async fn a_continuation_goes_on_with_the_baseline_that_another_has_bought_since() {
    const DEAR: &str = "dear-1";
    // These two slip now and then, so they need more of the baseline's answers than the winner did.
    let slips = |sent: &Sent| [WORDY, DEAR].contains(&sent.model()) && sent.prompt().ends_with("0.");
    let script = move |sent: &Sent| if slips(sent) { Answer::text("no idea").usage(100, 200) } else { script(sent) };
    let rig = Rig::labeled(CASES, script).await;
    let mut request = request(&rig).await;
    rig.t.bound(rig.connection, DEAR, "1.5", "6").await;
    let release_id = rig.t.release(rig.t.draft(rig.connection, DEAR).await).await;
    request.candidates.push(Subject::Release { release_id });
    let ended = run(&rig, &request).await;
    let go_on = async |run: RunRef| {
        let plan = runs::starts::plan_after(&rig.t.app, &rig.t.owner, run).await.unwrap();
        rig.t.start_run(rig.comparison, &plan).await
    };
    let [one, other] =
        [2, 3].map(|place| RunRef { comparison: rig.comparison, run: ended.candidates[place].run_id.unwrap() });

    let cancelled = go_on(one).await;
    runs::cancel(&rig.t.app, &rig.t.owner, cancelled).await.unwrap();
    rig.t.ended(cancelled).await;
    rig.t.ended(go_on(other).await).await;
    rig.t.ended(go_on(cancelled).await).await;
    assert_nothing_was_asked_twice(&rig);
}

#[tokio::test]
async fn a_second_shortlist_buys_only_what_the_first_lacks() {
    let rig = Rig::labeled(CASES, script).await;
    let mut request = request(&rig).await;
    let small = request.candidates.remove(0);
    let first = run(&rig, &request).await;
    assert_eq!(first.winner.as_deref(), Some(WORDY));
    request.candidates.push(small);
    assert!(small_wins(
        &run(&rig, &ShortlistRequest { reuse_shortlist_id: Some(first.shortlist_id), ..request }).await
    ));
    assert_nothing_was_asked_twice(&rig);
}

#[tokio::test]
async fn it_goes_no_further_once_another_configuration_is_live() {
    let gate = Gate::default();
    let rig = Rig::labeled(CASES, gate.holding(script)).await;
    let at = rig.t.start_shortlist(rig.comparison, &request(&rig).await).await;
    rig.provider.received(1).await;
    rig.t.go_live(rig.t.draft(rig.connection, JUDGE).await).await;
    gate.open();
    let ended = rig.t.shortlist_ended(at).await;
    assert!(ended.state == ShortlistState::Blocked && ended.blocker.unwrap().contains("has gone live"));
    let runs = runs::list(&rig.t.app, &rig.t.owner, runs::RunFilter::All, Default::default()).await.unwrap();
    assert_eq!((runs.items.len(), calls_to(&rig, JUDGE)), (1, 0));
}

#[tokio::test]
async fn a_shortlist_that_cannot_run_is_refused_by_name() {
    let rig = Rig::labeled(CASES, script).await;
    let (key, request) = (rig.t.full_key().await, request(&rig).await);
    let preflight = |changes| key.post(&rig.path("/shortlists/preflight"), with(json!(request), changes));
    let (small, draft) = (request.candidates[0], Subject::SavedDraftRevision { revision: rig.draft });
    assert!(preflight(json!({"candidates": [small]})).await.refused(Code::InvalidRequest).contains("2 to 12"));
    let twice = preflight(json!({"candidates": [small, small]})).await.refused(Code::InvalidRequest);
    assert!(twice.contains("same configuration"), "{twice}");
    preflight(json!({"candidates": [small, draft]})).await.refused(Code::AppKeyCannotSelectSubject);
    preflight(json!({"ceiling_micro_usd": 1})).await.refused(Code::SpendCeilingTooLow);
    let unpriced =
        json!({"kind": "release", "release_id": rig.t.release(rig.t.draft(rig.connection, "new-1").await).await});
    let detail = preflight(json!({"candidates": [small, unpriced]})).await.refused(Code::ModelBoundRequired);
    assert!(detail.starts_with("new-1: "), "{detail}");
    assert_eq!(rig.provider.count(), 0);
}
