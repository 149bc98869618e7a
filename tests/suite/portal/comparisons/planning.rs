use std::sync::atomic::{AtomicBool, Ordering};

use switchproof::app::{runs, team::scopes};
use switchproof_domain::{cases::sample::ComparisonKind, team::access::Role};

use super::{admin, ended, follow, link, open, open_run, press};
use crate::support::{Answer, Caller, JUDGE, MockProvider, Reply, Rig, SMALL, TestApp, right_answer};

async fn preflight(rig: &Rig, admin: &Caller, typed: &[(&str, &str)]) -> Reply {
    let builder = open(admin, &rig.path("/builder")).await;
    follow(admin, press(admin, &builder, "Review the plan", typed).await).await
}

#[tokio::test]
async fn the_proposed_plan_starts_as_it_stands_and_a_double_click_buys_it_once() {
    let rig = Rig::labeled(5, right_answer).await;
    let admin = admin(&rig).await;
    open(&admin, &rig.path("/builder")).await.shows("The candidate must pass at least 4 of 5 cases");
    let page = preflight(&rig, &admin, &[]).await;
    let totals = page.select("tfoot td");
    assert_eq!((totals[0].as_str(), rig.provider.count()), ("10", 0));
    let dollars = |text: &str| text.rsplit('$').next().unwrap().parse::<f64>().unwrap();
    let (promised, exact) = (dollars(&page.select("#start button")[0]), dollars(&totals[2]));
    assert!((exact..exact * 1.001).contains(&promised), "{promised} for {exact}");

    let (first, second) = tokio::join!(press(&admin, &page, "Start", &[]), press(&admin, &page, "Start", &[]));
    assert_eq!(first.redirect(), second.redirect());
    open_run(&admin, ended(&rig, &first).await).await.shows("Meets your bar on these examples");
    assert_eq!(rig.provider.count(), 10);
}

#[tokio::test]
async fn the_ceiling_proposed_from_part_of_a_large_sample_covers_all_of_it() {
    let mut t = TestApp::start().await;
    scopes::set_sample_limit(&t.app, &t.owner, 1000).await.unwrap();
    t.owner.environment.sample_limit = 1000;
    let rig = Rig::on(t, ComparisonKind::Labeled, 1000, MockProvider::start(right_answer).await).await;
    let page = preflight(&rig, &admin(&rig).await, &[]).await;
    assert_eq!((page.select("tfoot td")[0].as_str(), page.select("#checks .bad").len()), ("2,000", 0));
}

#[tokio::test]
async fn a_moved_epoch_returns_to_a_fresh_preflight() {
    let rig = Rig::labeled(2, right_answer).await;
    let admin = admin(&rig).await;
    let stale = preflight(&rig, &admin, &[]).await;
    rig.t.bound(rig.connection, SMALL, "0.6", "2").await;
    let fresh = follow(&admin, press(&admin, &stale, "Start", &[]).await).await;
    fresh.shows("Nothing was started.").shows("$0.60 in");
    let started = runs::list(&rig.t.app, &rig.t.owner, runs::RunFilter::All, Default::default()).await.unwrap();
    assert!(started.items.is_empty());
    ended(&rig, &press(&admin, &fresh, "Start", &[]).await).await;
}

#[tokio::test]
async fn every_blocker_is_listed_with_its_fix() {
    let rig = Rig::labeled(3, right_answer).await;
    let admin = admin(&rig).await;
    rig.grant(&[]).await;
    let page = preflight(&rig, &admin, &[("ceiling", "0.000001"), ("min_pass_count", "9")]).await;
    assert_eq!(page.select("#checks .bad a"), ["Change the plan", "Open connections", "Set the ceiling to $0.02"]);
    assert_eq!(page.select("#start button[disabled]").len(), 1);
    let raised = admin.page(&link(&page, "Set the ceiling")).await.ok();
    assert_eq!(raised.select("#checks .bad").len(), 2);
    let builder = admin.page(&link(&raised, "Change the plan")).await.ok();
    assert_eq!(builder.attributes("#f-min_pass_count, #f-ceiling", "value"), ["9", "0.02"]);
    assert_eq!(builder.select("#sentence"), ["The sample has 3 cases, so ask for that many passes at most."]);
}

#[tokio::test]
async fn a_candidate_with_no_price_leaves_the_plan_without_a_total() {
    let rig = Rig::labeled(3, right_answer).await;
    rig.t.draft(rig.connection, "unpriced-1").await;
    let page = preflight(&rig, &admin(&rig).await, &[]).await;
    assert_eq!(page.select("#checks .bad a"), ["Open connections"]);
    assert!(page.select("tfoot").is_empty() && !page.select("#start")[0].contains('$'));
}

#[tokio::test]
async fn a_refused_plan_keeps_what_was_typed() {
    let rig = Rig::labeled(3, right_answer).await;
    let admin = admin(&rig).await;
    let builder = open(&admin, &rig.path("/builder")).await;
    let page = press(&admin, &builder, "Review the plan", &[("ceiling", "1,50"), ("max_drop_points", "7.5")]).await;
    assert_eq!(page.status, 422);
    assert_eq!(page.attributes("[aria-invalid]", "value"), ["1,50"]);
    page.shows("prove less than 7.5 points worse");
}

#[tokio::test]
async fn the_builder_names_everything_that_it_lacks() {
    let t = TestApp::start().await;
    let comparison = t.comparison(ComparisonKind::Judged, &t.cases(2).await).await;
    let page = open(&t.person(Role::Admin, false).await, &format!("/comparisons/{comparison}/builder")).await;
    let fixes = ["Open the configuration", "Save a draft", "Add a judge", "See who holds what"];
    assert_eq!(page.select(".checklist a"), fixes);
}

#[tokio::test]
async fn filling_gaps_and_trying_another_candidate_pay_only_for_what_is_new() {
    let failed = AtomicBool::new(false);
    let rig = Rig::labeled(4, move |sent| {
        let fails = sent.is(SMALL, 3) && !failed.swap(true, Ordering::Relaxed);
        if fails { Answer::error(400) } else { right_answer(sent) }
    })
    .await;
    let admin = admin(&rig).await;
    let partial = open_run(&admin, rig.run().await).await;
    partial.shows("Case 3, candidate: the provider rejected the request.");

    let page = follow(&admin, admin.page(&link(&partial, "Fill the gaps")).await).await;
    page.shows("4 answers of the baseline and 3 of the candidate");
    let filled = open_run(&admin, ended(&rig, &press(&admin, &page, "Start", &[]).await).await).await;
    filled.shows("Meets your bar").shows("1 call, 3 carried over");
    assert_eq!(rig.provider.count(), 9);

    rig.t.draft(rig.connection, JUDGE).await;
    let builder = follow(&admin, admin.page(&link(&filled, "Try another candidate")).await).await;
    let page = follow(&admin, press(&admin, &builder, "Review the plan", &[]).await).await;
    ended(&rig, &press(&admin, &page, "Start", &[]).await).await;
    let bought: Vec<_> = rig.provider.sent()[9..].iter().map(|sent| sent.model().to_owned()).collect();
    assert_eq!(bought, [JUDGE; 4]);
}
