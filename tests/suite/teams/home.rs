use switchproof_domain::{cases::sample::ComparisonKind, team::access::Role, timestamp::Duration};

use super::HOME;
use crate::support::{BIG, MockProvider, Rig, SMALL, TestApp, right_answer};

#[tokio::test]
async fn before_a_run_its_one_button_leads_to_the_first_step_that_is_missing() {
    let t = TestApp::start().await;
    let admin = t.person(Role::Admin, true).await;
    let compare = admin.page(HOME).await.ok().attributes("main .button.primary", "href").remove(0);
    admin.page(&admin.page(&compare).await.redirect()).await.ok().shows("Choose where your models run");
    t.connection(&MockProvider::start(right_answer).await).await;
    admin.page(&compare).await.ok().shows("Drop in a log or a spreadsheet");

    t.person(Role::Owner, false).await.page(HOME).await.shows("Give it to yourself");
    assert!(t.person(Role::Viewer, false).await.page(HOME).await.select("main .button").is_empty());
}

#[tokio::test]
async fn after_a_run_it_shows_the_result_and_waits_for_a_decision() {
    let rig = Rig::labeled(4, right_answer).await;
    let (run, reviewer) = (rig.run().await, rig.t.person(Role::Reviewer, false).await);
    let page = reviewer.page(HOME).await.ok();
    page.shows("Meets the bar").shows("4 of 4").shows("75.0% less").shows(BIG).shows("spent of $100.00");
    reviewer.page(&page.attributes(".waiting .button", "href")[0]).await.ok();
    rig.t.decide(run, "keep_route").await;
    assert!(reviewer.page(HOME).await.select(".waiting").is_empty());
}

#[tokio::test]
async fn a_run_waits_however_many_follow_it_until_its_candidate_is_run_again_or_a_release_ships() {
    let rig = Rig::labeled(2, right_answer).await;
    let (_, reviewer) = (rig.run().await, rig.t.person(Role::Reviewer, false).await);
    let waiting = async || reviewer.page(HOME).await.ok().select(".waiting .title");
    let other = rig.t.comparison(ComparisonKind::Labeled, &rig.cases).await;
    for _ in 0..9 {
        let run = rig.t.start_run(other, &rig.plan).await;
        rig.t.ended(run).await;
    }
    let runs = waiting().await;
    assert!(
        matches!(&runs[..], [newest, oldest] if newest.ends_with("run 9") && oldest.ends_with("run 1")),
        "{runs:?}"
    );

    rig.t.app.clock.shift(Duration::seconds(1));
    rig.t.go_live(rig.t.draft(rig.connection, SMALL).await).await;
    assert!(waiting().await.is_empty());
}
