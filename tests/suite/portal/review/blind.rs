use itertools::Itertools;
use serde_json::json;
use switchproof::app::runs::starts;
use switchproof_domain::{refusal::Code, runs::plan::Subject, team::access::Role};

use super::{VERDICT, candidate_misses_case_2};
use crate::support::{Answer, BIG, Rig, SMALL, page_of, path_of, right_answer, with};

#[tokio::test]
async fn nothing_tells_the_arms_apart_until_both_sides_are_answered() {
    let rig = Rig::labeled(2, |sent| if sent.is(SMALL, 2) { Answer::error(400) } else { right_answer(sent) }).await;
    let (run, reviewer) = (rig.run().await, rig.t.person(Role::Reviewer, true).await);
    let mut page = reviewer.page(&page_of(run, "/review/blind?case=2")).await.ok();
    for side in ["A", "B"] {
        assert_eq!(page.select("#case-title"), [format!("Case 2, answer {side}")]);
        let html = page.text[page.text.find("<main").unwrap()..].to_lowercase();
        for telltale in ["baseline", "candidate", BIG, SMALL, "arm", "revision", "label check", "mock", "$", " ms"] {
            assert!(!html.split(['"', '<']).any(|part| !part.contains('_') && part.contains(telltale)), "{telltale}");
        }
        assert!(!html.contains("arm_ordinal") && !html.contains("expected_revision"));
        page = reviewer.follow_form(&page, VERDICT, &[("outcome", "fail")]).await;
    }
    assert_eq!(page.select("#case-title"), ["Case 1, answer A"]);
    page.shows("was the baseline, and the machine disagreed")
        .shows("was the candidate, and the machine gave no verdict");

    let open = reviewer.page(&page_of(run, "/review?case=2")).await.ok();
    assert_eq!(open.select(".history li:first-child"), ["Test reviewer failed it just now · attested · blind"; 2]);
}

#[tokio::test]
async fn sides_are_shuffled_by_case_and_a_verdict_reaches_the_arm_that_was_shown() {
    let rig = Rig::labeled(40, |sent| Answer::text(sent.model())).await;
    let (run, key) = (rig.run().await, rig.t.full_key().await);
    let mut arms_on_side_a = Vec::new();
    for ordinal in 1..=40 {
        let path = path_of(run, &format!("/blind-cases/{ordinal}"));
        let hidden = key.post(&path, json!({"side": "a", "outcome": "pass"})).await.data();
        assert!(hidden["answers"].as_array().unwrap().iter().all(|answer| answer["revealed"].is_null()));
        let shown = key.post(&path, json!({"side": "b", "outcome": "fail"})).await.data()["answers"][0].take();
        let arm = shown["revealed"]["arm_ordinal"].as_u64().unwrap() as usize;
        assert_eq!(hidden["answers"][0]["output"], [BIG, SMALL][arm - 1]);

        let case = key.get(&path_of(run, &format!("/cases/{ordinal}"))).await.data();
        assert_eq!(
            (&case["cells"][arm - 1]["outcome"], &case["cells"][2 - arm]["outcome"]),
            (&json!("pass"), &json!("fail"))
        );
        arms_on_side_a.push(arm);
    }
    assert!(!arms_on_side_a.iter().all_equal());
}

#[tokio::test]
async fn a_case_reviewed_in_the_open_cannot_be_reviewed_blind() {
    let rig = Rig::labeled(3, candidate_misses_case_2).await;
    let (run, key) = (rig.run().await, rig.t.full_key().await);
    let open = json!({"case_id": rig.cases[1].case_id, "case_version": 1, "arm_ordinal": 2, "outcome": "pass"});
    key.post(&path_of(run, "/verdicts"), open).await.data();

    let waiting = key.get(&path_of(run, "/blind-cases")).await.data();
    assert_eq!(waiting["items"].as_array().unwrap().iter().map(|case| &case["ordinal"]).collect_vec(), [1, 3]);
    let verdict = async |case| key.post(&path_of(run, case), json!({"side": "a", "outcome": "fail"})).await;
    verdict("/blind-cases/2").await.refused(Code::VerdictRevisionChanged);
    verdict("/blind-cases/1").await.data();
    verdict("/blind-cases/1").await.refused(Code::VerdictRevisionChanged);

    let without_grant = rig.t.person(Role::Reviewer, false).await;
    without_grant.get(&path_of(run, "/blind-cases/1")).await.refused(Code::ContentGrantRequired);
}

#[tokio::test]
async fn only_the_server_calls_a_verdict_blind() {
    let rig = Rig::labeled(2, right_answer).await;
    let (run, key) = (rig.run().await, rig.t.full_key().await);
    let verdict = |blind| key.post(&path_of(run, "/verdicts"), with(rig.review(1, "fail"), json!({"blind": blind})));
    verdict(true).await.refused(Code::InvalidRequest);
    let cell = verdict(false).await.data();
    assert_eq!((&cell["revision"], &cell["history"][1]["blind"]), (&json!(2), &json!(false)));
}

#[tokio::test]
async fn a_carried_verdict_neither_names_the_baseline_nor_takes_its_case_out() {
    let mut rig = Rig::labeled(3, right_answer).await;
    let (first, reviewer) = (rig.run().await, rig.t.person(Role::Reviewer, true).await);
    for side in ["a", "b"] {
        reviewer.post(&path_of(first, "/blind-cases/1"), json!({"side": side, "outcome": "pass"})).await.ok();
    }
    reviewer.post(&path_of(first, "/verdicts"), with(rig.review(2, "pass"), json!({"arm_ordinal": 1}))).await.ok();
    rig.t.bound(rig.connection, "tiny-1", "0.1", "0").await;
    rig.plan = starts::plan_after(&rig.t.app, &rig.t.owner, first).await.unwrap();
    rig.plan.candidate = Subject::SavedDraftRevision { revision: rig.t.draft(rig.connection, "tiny-1").await };
    let second = rig.run().await;

    let mut page = reviewer.page(&page_of(second, "/review/blind")).await.ok();
    for case in 1..=3 {
        assert_eq!(page.select("#case-title"), [format!("Case {case}, answer A")]);
        assert!(page.select(".answers .badge").is_empty());
        assert_eq!(page.attributes("[name=expected_review_count]", "value"), ["0"]);
        page = reviewer.follow_form(&page, VERDICT, &[("outcome", "pass")]).await;
        assert_eq!(page.select("#case-title"), [format!("Case {case}, answer B")]);
        page = reviewer.follow_form(&page, VERDICT, &[("outcome", "pass")]).await;
    }
    page.shows("No case is left to review blind");
}

#[tokio::test]
async fn the_blind_review_has_an_entrance_wherever_a_reviewer_is_sent() {
    let rig = Rig::labeled(3, candidate_misses_case_2).await;
    let run = rig.run().await;
    let comparison = format!("/e/{{env}}{}", rig.path(""));
    for has_grant in [true, false] {
        let reviewer = rig.t.person(Role::Reviewer, has_grant).await;
        for path in ["/e/{env}".to_owned(), comparison.clone(), page_of(run, ""), page_of(run, "/decision")] {
            let entrances = reviewer.page(&path).await.ok().select("a[href$='/review/blind']");
            assert_eq!(!entrances.is_empty(), has_grant, "{path}");
        }
    }
}
