use serde_json::json;
use switchproof_domain::team::access::Role;

use super::{VERDICT, candidate_misses_case_2};
use crate::support::{Answer, BIG, JUDGE, Rig, SMALL, page_of, right_answer, ruling};

#[tokio::test]
async fn a_verdict_is_attested_recomputes_the_banner_and_stays_on_record() {
    let rig = Rig::labeled(3, candidate_misses_case_2).await;
    let (run, reviewer) = (rig.run().await, rig.t.person(Role::Reviewer, true).await);
    let page = reviewer.page(&page_of(run, "/review")).await.ok();
    assert_eq!(page.select(".pills .count"), ["2", "6", "0", "6"]);
    assert_eq!(page.select(".case mark"), ["2", "two"]);
    page.shows("Does not meet your bar").shows("question 2.");

    let page = reviewer.follow_link(&page, "#review-next").await;
    let page = reviewer.follow_form(&page, VERDICT, &[("outcome", "pass"), ("note", "Two is 2.")]).await;
    page.shows("Meets your bar").shows("Reviews changed the outcome").shows("Nothing is waiting here");

    let page = reviewer.follow_link(&page, ".review-left a").await;
    let history = page.select(".chosen .history li");
    assert_eq!(history, ["Test reviewer passed it just now · attestedTwo is 2.", "Label check failed it · replaced"]);
}

#[tokio::test]
async fn recording_walks_the_whole_queue_across_its_pages() {
    let rig = Rig::labeled(15, right_answer).await;
    let (run, reviewer) = (rig.run().await, rig.t.person(Role::Reviewer, true).await);
    let first = reviewer.page(&page_of(run, "/review?filter=not_reviewed")).await.ok();
    assert_eq!(first.select(".queue-head"), ["1 to 25 of 30"]);
    let mut page = reviewer.follow_link(&first, "#queue-later").await;
    assert_eq!(page.select(".queue-head"), ["26 to 30 of 30"]);

    let in_order = (1..=15).flat_map(|case| ["baseline", "candidate"].map(|arm| format!("Case {case}, {arm}")));
    for cell in in_order.cycle().skip(25).take(30) {
        assert_eq!(page.select("#case-title"), [cell]);
        page = reviewer.follow_form(&page, VERDICT, &[("outcome", "pass")]).await;
    }
    assert_eq!(page.select(".pills .count"), ["0", "0", "30", "30"]);
}

#[tokio::test]
async fn a_verdict_on_a_stale_revision_is_refused_and_keeps_its_note() {
    let rig = Rig::labeled(2, right_answer).await;
    let (run, reviewer) = (rig.run().await, rig.t.person(Role::Reviewer, true).await);
    let stale = reviewer.page(&page_of(run, "/review?case=1&arm=2")).await.ok();
    reviewer.follow_form(&stale, VERDICT, &[("outcome", "fail"), ("note", "First.")]).await;

    let refused = reviewer.send_form(&stale, VERDICT, &[("outcome", "pass"), ("note", "Second.")]).await;
    assert_eq!((refused.status, refused.select("#review-note")), (409, vec!["Second.".to_owned()]));
    refused.shows("Someone reviewed this answer").shows("First.");
    reviewer.follow_form(&refused, VERDICT, &[("outcome", "pass")]).await;
}

#[tokio::test]
async fn search_narrows_the_queue_and_outlives_a_verdict() {
    let rig = Rig::labeled(12, right_answer).await;
    let (run, reviewer) = (rig.run().await, rig.t.person(Role::Reviewer, true).await);
    let page = reviewer.page(&page_of(run, "/review?filter=all&search=2.&case=2&arm=2")).await.ok();
    assert_eq!(page.select(".queue-title b"), ["Case 2", "Case 2", "Case 12", "Case 12"]);
    let page = reviewer.follow_form(&page, VERDICT, &[("outcome", "pass")]).await;
    assert_eq!(page.select("#case-title"), ["Case 12, baseline"]);
    reviewer.page(&page_of(run, "/review?filter=all&search=absent")).await.ok().shows("Nothing matches");
    assert_eq!(reviewer.page(&page_of(run, "/review?case=13")).await.status, 404);
}

#[tokio::test]
async fn without_the_grant_content_is_withheld_and_the_verdict_is_not_attested() {
    let rig = Rig::labeled(2, candidate_misses_case_2).await;
    let (run, reviewer) = (rig.run().await, rig.t.person(Role::Reviewer, false).await);
    let path = page_of(run, "/review?case=2&arm=2");
    let page = reviewer.page(&path).await.ok();
    page.shows("you do not hold the content grant");
    for content in ["question 2", "answer 2", "answer two", "sha256"] {
        assert!(!page.text.contains(content), "{content}");
    }
    reviewer.follow_form(&page, VERDICT, &[("outcome", "fail"), ("note", "A private note.")]).await;
    let after = reviewer.page(&path).await.ok();
    assert_eq!(after.select(".chosen .history li")[0], "Test reviewer failed it just now · not attested");

    let viewer = rig.t.person(Role::Viewer, true).await;
    assert!(viewer.page(&path).await.ok().select(VERDICT).is_empty());
    assert_eq!(viewer.send_form(&after, VERDICT, &[("outcome", "pass")]).await.status, 403);
}

#[tokio::test]
async fn what_a_model_a_judge_or_a_provider_wrote_stays_text() {
    const MARKUP: &str = "</div><script>alert(1)</script>";
    let rig = Rig::judged(2, |sent| match sent.model() {
        JUDGE => Answer::text(json!({"reason": format!("Judge {MARKUP}"), "verdict": "fail"}).to_string()),
        BIG => Answer::text(format!("Model {MARKUP}")),
        _ => Answer::raw(400, json!({"error": {"message": format!("Provider {MARKUP}")}})),
    })
    .await;
    let (run, reviewer) = (rig.run().await, rig.t.person(Role::Reviewer, true).await);
    let page = reviewer.page(&page_of(run, "/review?case=1&arm=2")).await.ok();
    for author in ["Model", "Judge", "Provider"] {
        page.shows(&format!("{author} {MARKUP}"));
    }
    assert!(page.shows("notes 1.").select("main script").is_empty());
    assert_eq!(page.select("#review-pass[disabled]").len(), 1);
    assert_eq!(reviewer.send_form(&page, VERDICT, &[("outcome", "pass")]).await.status, 422);
}

#[tokio::test]
async fn cut_off_and_carried_answers_are_marked() {
    let mut rig = Rig::judged(2, |sent| match sent.model() {
        SMALL => Answer::raw(200, json!({"choices": [{"message": {"content": "answ"}, "finish_reason": "length"}]})),
        JUDGE => ruling("pass"),
        _ => right_answer(sent),
    })
    .await;
    rig.plan.reuse_run_id = Some(rig.run().await.run);
    let (run, viewer) = (rig.run().await, rig.t.person(Role::Viewer, true).await);
    let page = viewer.page(&page_of(run, "/review?case=1")).await.ok();
    assert_eq!(page.select(".answer.baseline .badge"), ["Carried over", "Pass"]);
    assert_eq!(page.select(".answer.candidate .badge")[0], "Cut off");
}

#[tokio::test]
async fn megabyte_answers_are_previews_that_attest_nothing_until_shown_in_full() {
    let long = "many words ".repeat(95_000) + "The end.";
    let rig =
        Rig::labeled(50, move |sent| if sent.model() == SMALL { Answer::text(&long) } else { right_answer(sent) });
    let rig = rig.await;
    let (run, reviewer) = (rig.run().await, rig.t.person(Role::Reviewer, true).await);
    let path = page_of(run, "/review?case=1&arm=2");
    let preview = reviewer.page(&path).await.ok();
    assert!(preview.bytes.len() < 100_000 && !preview.text.contains("The end."), "{}", preview.bytes.len());
    assert!(preview.select("[name^=read_]").is_empty());
    reviewer.follow_form(&preview, VERDICT, &[("outcome", "fail")]).await;

    let whole = reviewer.follow_link(&reviewer.page(&path).await, ".passage-cut a").await;
    assert!(whole.text.contains("The end."));
    reviewer.follow_form(&whole, VERDICT, &[("outcome", "fail")]).await;
    let history = reviewer.page(&path).await.select(".chosen .history li");
    assert!(history[0].ends_with("· attested") && history[1].contains("not attested"), "{history:?}");
}
