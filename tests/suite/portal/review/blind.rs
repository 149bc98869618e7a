use itertools::Itertools;
use serde_json::json;
use switchproof_domain::{refusal::Code, team::access::Role};

use super::{VERDICT, candidate_misses_case_2};
use crate::support::{Answer, BIG, Rig, SMALL, page_of, path_of, right_answer};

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
