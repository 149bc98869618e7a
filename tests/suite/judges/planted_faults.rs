use serde_json::json;
use switchproof_domain::{cases::sample::ComparisonKind, runs::rule::Rule, team::access::Role};

use super::{bundle, calls_to, fair, pairwise_rig, results, section, winner};
use crate::support::{Answer, BIG, JUDGE, Rig, SMALL, Sent, page_of, path_of, right_answer};

fn by_length(sent: &Sent) -> &'static str {
    let [first, second] = ["FIRST ANSWER", "SECOND ANSWER"].map(|name| section(sent, name).unwrap().len());
    ["second", "tie", "first"][(first.cmp(&second) as i8 + 1) as usize]
}

#[tokio::test]
async fn a_judge_that_sees_no_difference_stops_the_run_before_the_real_spending() {
    let habits: [fn(&Sent) -> &'static str; 4] = [|_| "first", |_| "second", |_| "tie", by_length];
    for habit in habits {
        let mut rig =
            pairwise_rig(40, move |sent| if sent.model() == JUDGE { winner(habit(sent)) } else { fair(sent) }).await;
        let run = rig.run().await;
        let found = results(&rig, run).await;
        assert_eq!(found["outcome"], "not_enough_evidence");
        assert_eq!([BIG, SMALL, JUDGE].map(|model| calls_to(&rig, model)), [16, 0, 32]);
        assert_eq!(found["missing"][0]["first"]["detail"], "judge_not_trusted");
        let page = rig.t.person(Role::Admin, true).await.page(&page_of(run, "")).await.ok();
        page.shows("The judge cannot tell a spoiled answer from a sound one").shows("Add another judge");
        assert!(!page.text.contains("Fill the gaps"));
        bundle(&rig, run).await;

        rig.plan.reuse_run_id = Some(run.run);
        assert_eq!(results(&rig, rig.run().await).await["outcome"], "not_enough_evidence");
        assert_eq!(rig.provider.count(), 48, "the same faults were rolled again");
    }
}

#[tokio::test]
async fn the_proposed_bar_plants_faults_for_any_judge_and_the_written_one_does_not() {
    let mut rig = Rig::judged(20, right_answer).await;
    let unchecked = rig.run().await;
    assert_eq!((results(&rig, unchecked).await["outcome"].take(), calls_to(&rig, JUDGE)), (json!("meets_bar"), 40));
    let viewer = rig.t.person(Role::Viewer, false).await;
    viewer.page(&page_of(unchecked, "")).await.ok().shows("Nothing shows that this judge can be trusted.");

    rig.plan.rule = Some(Rule::proposed(ComparisonKind::Judged, 20));
    let run = rig.run().await;
    let found = results(&rig, run).await;
    assert_eq!(found["judge_checks"]["planted_faults"], json!({"planted": 16, "caught": 0, "missed": 16}));
    assert_eq!((&found["outcome"], calls_to(&rig, JUDGE)), (&json!("not_enough_evidence"), 56));

    let faults = rig.t.full_key().await.get(&path_of(run, "/planted-faults")).await.data()["items"].take();
    assert_eq!([0, 1, 2].map(|place| faults[place]["spoiled"].as_str().unwrap()), ["answer 11.", "ans", "answer 7."]);
    let withheld = viewer.page(&page_of(run, "/planted-faults")).await.ok();
    assert!(withheld.shows("Missed it").select("td").iter().all(|cell| !cell.contains("answer")));
}

#[tokio::test]
async fn faults_that_get_no_verdict_stop_the_run_and_leave_it_to_be_filled() {
    let rig = pairwise_rig(20, |sent| if sent.model() == JUDGE { Answer::text("Hmm.") } else { fair(sent) }).await;
    let run = rig.run().await;
    assert_eq!((results(&rig, run).await["outcome"].take(), calls_to(&rig, SMALL)), (json!("not_enough_evidence"), 0));
    let page = rig.t.person(Role::Admin, true).await.page(&page_of(run, "")).await.ok();
    page.shows("The judge could not be checked").shows("Fill the gaps");
}
