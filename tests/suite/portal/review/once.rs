//! Nothing is bought twice by accident, and what was lost can be bought once.

use serde_json::json;
use switchproof::app::{grading::scorers, runs::RunRef};
use switchproof_domain::{paging::Paging, refusal::Code, team::access::Role};

use crate::support::{
    Answer, BIG, Caller, Gate, Reply, Rig, SMALL, page_of, path_of, press, right_answer, typed, with,
};

async fn start_and_wait(rig: &Rig, admin: &Caller, preflight: &Reply) -> RunRef {
    let address = press(admin, preflight, "Start", &[]).await.redirect();
    let run = typed(json!({"comparison": rig.comparison, "run": address.rsplit('/').next()}));
    rig.t.ended(run).await.reference()
}

#[tokio::test]
async fn failing_a_baseline_that_gave_no_answer_wins_nothing_and_its_gaps_are_filled_once() {
    let rig = Rig::labeled(4, |sent| match sent {
        _ if sent.is(SMALL, 4) => Answer::text("wrong"),
        _ if sent.index < 8 && (sent.is(BIG, 1) || sent.is(BIG, 2)) => Answer::error(400),
        _ => right_answer(sent),
    })
    .await;
    let (first, admin) = (rig.run().await, rig.t.person(Role::Admin, true).await);
    let waiting = admin.get(&path_of(first, "/blind-cases")).await.data();
    assert_eq!(waiting["items"].as_array().unwrap().len(), 2);
    for case in [1, 2] {
        let fail = with(rig.review(case, "fail"), json!({"arm_ordinal": 1}));
        let cell = admin.post(&path_of(first, "/verdicts"), fail).await.data();
        assert_eq!((&cell["outcome"], &cell["history"][0]["disregarded"]), (&json!("unknown"), &json!(true)));
    }
    admin.page(&page_of(first, "/review?case=1&arm=1")).await.shows("does not count");
    let change = json!({"claimed_outcome": "not_enough_evidence", "action": "change_route"});
    admin.post(&path_of(first, "/decisions"), change).await.refused(Code::ComparisonEvidenceIncomplete);
    admin.page(&page_of(first, "")).await.shows("Not enough evidence").shows("Fill the gaps");

    let plan = admin.page(&page_of(first, "/gaps")).await.redirect();
    let second = start_and_wait(&rig, &admin, &admin.page(&plan).await).await;
    assert_eq!(rig.provider.count(), 10);
    admin.page(&page_of(second, "")).await.shows("Does not meet your bar");

    let filled = admin.page(&page_of(first, "")).await.ok();
    assert!(filled.shows("Go on in run 2").select("a[href$='/gaps']").is_empty());
    assert!(admin.page(&page_of(first, "/gaps")).await.redirect().ends_with(&second.run.to_string()));
    assert!(admin.page(&plan).await.select("#start button").is_empty());
    let next_plan = admin.get(&path_of(first, "/next-plan")).await.ok();
    assert!(next_plan.text.contains(&second.run.to_string()));
}

#[tokio::test]
async fn an_old_run_that_is_green_by_lost_answers_keeps_its_figures_and_cannot_ship() {
    let mut rig = Rig::labeled(4, |sent| match sent {
        _ if sent.is(BIG, 1) || sent.is(BIG, 2) => Answer::error(400),
        _ => right_answer(sent),
    })
    .await;
    rig.plan.rule = typed(json!({"kind": "labeled", "at_least_baseline_pass_count": true, "max_unknown_cases": 2}));
    let (run, key) = (rig.run().await, rig.t.full_key().await);
    let cited = rig.t.decide(run, "change_route").await;
    let release = key.post("/releases", json!({"draft_revision": rig.draft, "comparison": cited})).await.data();
    rig.overrule(run, 4, "fail").await;
    let fail_baseline = |case| with(rig.review(case, "fail"), json!({"arm_ordinal": 1}));
    key.post(&path_of(run, "/verdicts"), fail_baseline(1)).await.ok();

    // This turns it into a run of the first format, which another node then reads afresh.
    rig.t.sql(r#"UPDATE runs SET plan = REPLACE(plan, '"format":"2"', '"format":"1"')"#).await.unwrap();
    let node = rig.t.other_node(|_| ()).await;
    let admin = node.person(Role::Admin, true).await;
    assert_eq!(admin.get(&path_of(run, "/results")).await.data()["outcome"], "meets_bar");
    admin.page(&page_of(run, "")).await.shows("This outcome cannot support a change.");
    let conclusion = admin.get(&path_of(run, "/conclusion")).await.data();
    assert_eq!(conclusion["winner"], json!(null));
    assert!(conclusion["sentence"].as_str().unwrap().contains("has not been shown to meet"), "{conclusion}");
    let change = json!({"claimed_outcome": "meets_bar", "action": "change_route"});
    let deploy = json!({"release_id": release["release_id"], "expected_revision": 1, "accept_changed_evidence": true});
    for (path, body) in [
        (path_of(run, "/verdicts"), fail_baseline(2)),
        (path_of(run, "/decisions"), change),
        ("/releases/deploy".to_owned(), deploy),
    ] {
        admin.post(&path, body).await.refused(Code::ComparisonEvidenceIncomplete);
    }
}

#[tokio::test]
async fn a_plan_that_has_run_is_bought_again_only_on_purpose() {
    let rig = Rig::labeled(2, right_answer).await;
    let admin = rig.t.person(Role::Admin, true).await;
    let builder = format!("/e/{{env}}{}", rig.path("/builder?action=accept"));
    let plan = admin.page(&builder).await.redirect();
    let (one_tab, other_tab) = (admin.page(&plan).await, admin.page(&plan).await);
    let first = start_and_wait(&rig, &admin, &one_tab).await;
    assert_eq!((start_and_wait(&rig, &admin, &other_tab).await, rig.provider.count()), (first, 4));

    let back = admin.page(&plan).await.ok();
    assert!(back.shows("Open run 1").select("#start button").is_empty());
    assert!(!back.text.contains("Nothing has been sent"));
    let on_purpose = back.attributes("#buy-again", "href").remove(0);
    let second = start_and_wait(&rig, &admin, &admin.page(&on_purpose).await).await;
    assert_eq!((second == first, rig.provider.count()), (false, 8));
    assert!(admin.page(&on_purpose).await.shows("Open run 2").select("#start button").is_empty());
}

#[tokio::test]
async fn a_second_tab_does_not_buy_a_judges_controls_again() {
    let gate = Gate::default();
    let rig = Rig::judged(2, gate.holding(right_answer)).await;
    let admin = rig.t.person(Role::Admin, true).await;
    let offered = scorers::list(&rig.t.app, &rig.t.owner, Paging::ALL).await.unwrap().items;
    let path = format!("/e/{{env}}/scorers/{}", offered.iter().find_map(|offer| offer.id).unwrap());
    let (one_tab, old_tab) = (admin.page(&path).await, admin.page(&path).await);

    let running = press(&admin, &one_tab, "Run the controls", &[]).into_future();
    let watching = async {
        rig.provider.received(4).await;
        let meanwhile = admin.page(&path).await;
        gate.open();
        meanwhile
    };
    let (_, meanwhile) = tokio::join!(running, watching);
    assert!(meanwhile.shows("The controls are running").select("#controls button").is_empty());
    press(&admin, &old_tab, "Run the controls", &[]).await.redirect();
    assert_eq!(rig.provider.count(), 4);

    press(&admin, &admin.page(&path).await, "Run the controls", &[]).await.redirect();
    assert_eq!(rig.provider.count(), 8);
}
