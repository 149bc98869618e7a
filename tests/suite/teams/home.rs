use switchproof_domain::access::Role;

use super::HOME;
use crate::support::{BIG, MockProvider, Rig, SMALL, TestApp, right_answer};

#[tokio::test]
async fn the_checklist_leads_to_the_next_step_that_is_missing() {
    let t = TestApp::start().await;
    let admin = t.person(Role::Admin, true).await;
    let next = async || {
        let page = admin.page(HOME).await.ok();
        admin.page(&page.attributes("[aria-current=step] a", "href")[0]).await.ok();
        page.select("[aria-current=step] strong").remove(0)
    };
    assert_eq!(next().await, "Connect a provider");
    let connection = t.connection(&MockProvider::start(right_answer).await).await;
    assert_eq!(next().await, "Apply a first release");
    t.go_live(t.draft(connection, BIG).await).await;
    t.cases(1).await;
    assert_eq!(next().await, "Add test cases");
    t.cases_from(2, 1).await;
    assert_eq!(next().await, "Save a cheaper draft");
    t.draft(connection, SMALL).await;
    assert_eq!(next().await, "Run a comparison");
    t.app.clock.shift(switchproof_domain::timestamp::Duration::days(91));
    assert_eq!(next().await, "Price the model that you use today");

    t.person(Role::Owner, false).await.page(HOME).await.shows("Give it to yourself");
    assert!(t.person(Role::Viewer, false).await.page(HOME).await.select(".steps a").is_empty());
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
