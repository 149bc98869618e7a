use serde_json::json;
use switchproof::app::{runs::samples, team::scopes};
use switchproof_domain::{runs::plan::Subject, team::access::Role};

use super::{admin, follow, link, open, open_run, press};
use crate::support::{Answer, BIG, Gate, JUDGE, Rig, SMALL, Sent, path_of, right_answer, ruling, typed};

fn slips_on_case_two(sent: &Sent) -> Answer {
    if sent.is(SMALL, 2) { Answer::text("wrong") } else { right_answer(sent) }
}

#[tokio::test]
async fn a_regression_leads_the_map_and_the_cost_stands_apart() {
    let mut rig = Rig::labeled(4, slips_on_case_two).await;
    rig.cases[1].critical = true;
    let sample = samples::publish(&rig.t.app, &rig.t.owner, rig.comparison, &rig.cases).await.unwrap();
    rig.plan.sample_set_version = sample.version;
    let page = open_run(&admin(&rig).await, rig.run().await).await;
    assert_eq!(page.select("#verdict h2"), ["Does not meet your bar on these examples"]);
    assert_eq!(page.select(".outcome-counts"), ["Cases passed: Candidate 3 of 4 · Baseline 4 of 4"]);
    assert_eq!(
        page.select(".clauses .bad"),
        ["Passes as many as the baseline Missed", "Fails no critical case Missed"]
    );
    page.shows("fails on what you marked critical: case 2.");
    assert_eq!(page.select(".outcome-pairs dd"), ["3", "1", "0", "0"]);
    let squares = page.attributes(".case-map a", "title");
    assert_eq!(squares[..2], ["Case 2 (critical), baseline: pass", "Case 2 (critical), candidate: fail"]);
    assert!(page.attributes(".case-map a.fail", "href")[0].ends_with("/review?case=2&arm=2"));
    assert_eq!(page.select("#cost .headline"), ["75.0% less"]);
    assert_eq!(page.select("#cost .amounts dd"), ["$0.00112", "$0.00028", "$0.0014"]);
    assert_eq!(page.select(".breakdown tbody th")[0], "answer 2.");
    assert!(page.select("#missing").is_empty());
}

#[tokio::test]
async fn the_margin_is_drawn_left_of_zero_and_inside_an_open_interval() {
    let mut rig = Rig::labeled(20, right_answer).await;
    rig.plan.rule = Some(typed(json!({"kind": "labeled", "max_drop_points": 5.0})));
    let page = open_run(&admin(&rig).await, rig.run().await).await;
    page.shows("Not enough evidence to say").shows("up to 16.2 points worse").shows("About 53 more cases");
    let x = |css| page.attributes(css, "x1")[0].trim_end_matches('%').parse::<f64>().unwrap();
    assert!(x(".interval-range") < x(".interval-margin") && x(".interval-margin") < x(".interval-zero"));
    assert_eq!(page.select(".interval-end"), ["−16.2", "+16.2"]);
}

#[tokio::test]
async fn many_gaps_read_as_one_line_and_leave_no_saving() {
    // A dozen rejections that are all alike would stop the run.
    let refuses = |sent: &Sent| match sent.model() {
        SMALL if sent.is(SMALL, 1) => Answer::raw(400, json!({"error": {"message": "Too long."}})),
        SMALL => Answer::error(400),
        _ => right_answer(sent),
    };
    let rig = Rig::labeled(15, refuses).await;
    let page = open_run(&admin(&rig).await, rig.run().await).await;
    assert_eq!(page.select("#missing li").len(), 1);
    page.shows("15 cases, candidate: the provider rejected the request.").shows("and 3 more");
    page.shows("No case was answered and priced on both sides.").shows("nothing is known of the difference");
    assert_eq!(page.select("#decision .primary"), ["Fill the gaps"]);
}

#[tokio::test]
async fn a_run_too_large_to_draw_shows_regressions_first_and_each_bands_true_share() {
    let mut rig = Rig::labeled(2, slips_on_case_two).await;
    scopes::set_sample_limit(&rig.t.app, &rig.t.owner, 300).await.unwrap();
    let (owner, _) = rig.t.member(Role::Owner, true).await;
    rig.cases.extend(rig.t.cases_from(3, 208).await);
    rig.plan.sample_set_version =
        samples::publish(&rig.t.app, &owner, rig.comparison, &rig.cases).await.unwrap().version;
    let page = open_run(&admin(&rig).await, rig.run().await).await;
    assert_eq!(page.select(".case-map .count"), ["1", "209"]);
    assert_eq!(page.select(".case-map li").len(), 13);
    assert_eq!(page.attributes(".case-shares rect", "x"), ["0.00%", "0.48%"]);
    assert_eq!(page.attributes(".case-shares rect", "width"), ["0.48%", "99.52%"]);
    page.shows("197 more in the review panel");
}

#[tokio::test]
async fn the_next_action_follows_review_decision_and_changed_evidence() {
    let rig = Rig::labeled(4, slips_on_case_two).await;
    let (admin, run) = (admin(&rig).await, rig.run().await);
    let next = async || open_run(&admin, run).await.select("#decision .button:not([href$=more-cases])").remove(0);
    assert_eq!(next().await, "Review them");
    rig.overrule(run, 2, "pass").await;
    let page = open_run(&admin, run).await;
    page.shows("Reviews changed the outcome.").shows("1 verdict on the candidate from fail to pass (not attested).");
    assert_eq!(next().await, "Record a decision");
    rig.t.decide(run, "change_route").await;
    assert_eq!(next().await, "Adopt into a release");
    rig.overrule(run, 1, "fail").await;
    open_run(&admin, run).await.shows("Evidence changed since this decision");
    assert_eq!(next().await, "Decide again");
}

#[tokio::test]
async fn a_viewer_sees_the_outcome_without_content_or_actions() {
    let rig = Rig::labeled(3, right_answer).await;
    let (viewer, run) = (rig.t.person(Role::Viewer, false).await, rig.run().await);
    let page = open_run(&viewer, run).await;
    page.shows("Meets your bar").shows("withheld, because you do not hold the content grant");
    assert!(page.select("main .primary").is_empty());
    for page in [page, open(&viewer, &rig.path("/samples/1")).await] {
        assert!(!page.text.contains("answer 1.") && !page.text.contains("question 1."));
    }
    for path in [rig.path("/builder"), path_of(run, "/gaps"), "/comparisons/new".to_owned()] {
        assert_eq!(viewer.page(&format!("/e/{{env}}{path}")).await.status, 403);
    }
}

#[tokio::test]
async fn a_judged_run_shows_the_judge_apart_and_doubts_a_failing_baseline() {
    let harsh = |sent: &Sent| if sent.model() == JUDGE { ruling("fail") } else { right_answer(sent) };
    let rig = Rig::judged(2, harsh).await;
    let (admin, run) = (admin(&rig).await, rig.run().await);
    rig.overrule(run, 1, "fail").await;
    let page = open_run(&admin, run).await;
    assert_eq!(page.select("#cost .amounts dd"), ["$0.00056", "$0.00014", "$0.00056", "$0.00126"]);
    page.shows("Controls not run").shows("agreed with it on 1 of 1").shows("The baseline fails most of these cases.");
}

#[tokio::test]
async fn one_address_shows_progress_then_a_cancelled_runs_results() {
    let (rig, run, gate) = Rig::with_two_calls_in_flight(6).await;
    let admin = admin(&rig).await;
    let page = open_run(&admin, run).await;
    assert_eq!(page.attributes("#progress progress", "max"), ["12"]);
    follow(&admin, press(&admin, &page, "Cancel run", &[]).await).await.shows("Waiting for the calls in flight");
    gate.open();
    rig.t.ended(run).await;
    let polled = admin.page(&page.attributes("#progress", "hx-get")[0]).header("hx-request", "true").await;
    assert_eq!(polled.header("hx-refresh"), "true");
    open_run(&admin, run).await.shows("This run was cancelled.").shows("it was never sent");
    assert_eq!(rig.provider.count(), 2);
}

#[tokio::test]
async fn a_cancelled_run_that_cannot_reach_its_bar_is_not_worth_filling() {
    let gate = Gate::default();
    let mut rig = Rig::labeled(6, gate.holding(|_: &Sent| Answer::text("wrong"))).await;
    rig.plan.rule = typed(json!({"kind": "labeled", "min_pass_count": 6}));
    let (run, admin) = (rig.start_two_calls().await, admin(&rig).await);
    press(&admin, &open_run(&admin, run).await, "Cancel run", &[]).await;
    gate.open();
    rig.t.ended(run).await;
    let page = open_run(&admin, run).await;
    assert_eq!(page.shows("The bar is out of reach").select("#decision .primary"), ["Try another candidate"]);
}

#[tokio::test]
async fn the_plot_points_at_the_cheapest_candidate_that_meets_its_bar() {
    let mut rig = Rig::labeled(4, slips_on_case_two).await;
    rig.run().await;
    rig.t.bound(rig.connection, "middle-1", "1", "4").await;
    rig.plan.candidate = Subject::SavedDraftRevision { revision: rig.t.draft(rig.connection, "middle-1").await };
    let (admin, passing) = (admin(&rig).await, rig.run().await);
    let page = open(&admin, &rig.path("")).await;
    page.shows("The cheapest that meets its bar is middle-1.");
    assert_eq!(page.select("#candidates tbody td:last-child"), ["$0.28", "$0.07", "$0.14"]);
    assert_eq!(page.attributes(".plot-point circle:not(.plot-ring)", "cx"), ["93.33%", "23.33%", "46.67%"]);
    assert!(page.select("#candidates tbody th")[0].contains(BIG));
    assert!(link(&open(&admin, "/comparisons").await, "Run 2").ends_with(&path_of(passing, "")));
}
