use reqwest::multipart::{self, Part};
use switchproof_domain::{cases::sample::ComparisonKind, team::access::Role, timestamp::Duration};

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
    assert_eq!(next().await, "Choose what to compare");
    t.go_live(t.draft(connection, BIG).await).await;
    assert_eq!(next().await, "Choose what to compare");
    t.draft(connection, SMALL).await;
    t.cases(1).await;
    assert_eq!(next().await, "Add test cases");
    t.cases_from(2, 1).await;
    assert_eq!(next().await, "Run a comparison");
    t.app.clock.shift(Duration::days(91));
    assert_eq!(next().await, "Choose what to compare");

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

#[tokio::test]
async fn an_import_with_notices_leads_straight_to_the_next_step() {
    let t = TestApp::start().await;
    let (admin, connection) =
        (t.person(Role::Admin, true).await, t.connection(&MockProvider::start(right_answer).await).await);
    t.go_live(t.draft(connection, BIG).await).await;
    t.draft(connection, SMALL).await;
    let file = Part::text("input,notes\nOne,Say so\nTwo,Say no\nOne,Say so\n").file_name("cases.csv");
    let preview = admin.upload("/e/{env}/cases/import", multipart::Form::new().part("file", file)).await.redirect();
    let imported = admin.submit(&preview, &[]).await.ok();
    let next = admin.follow_link(imported.shows("line 4 repeats line 2"), ".button.primary").await;
    assert_eq!(next.shows("New comparison").attributes("[name=kind][checked]", "value"), ["judged"]);
}
