//! A gap names its cause and a step that can work, and a run that waits says what for.

use serde_json::json;
use switchproof::app::runs::{RunRef, starts};
use switchproof_domain::{team::access::Role, timestamp::Duration};

use super::{gaps, results_of};
use crate::support::{Answer, Gate, JUDGE, Reply, Rig, SMALL, eventually, path_of, right_answer};

async fn run_page(rig: &Rig, run: RunRef) -> Reply {
    rig.t.person(Role::Admin, true).await.page(&format!("/e/{{env}}{}", path_of(run, ""))).await.ok()
}

#[tokio::test]
async fn a_timeout_is_named_and_filling_allows_longer() {
    let never = Gate::default();
    let mut rig =
        Rig::labeled(
            2,
            move |sent| if sent.is(SMALL, 2) { right_answer(sent).behind(&never) } else { right_answer(sent) },
        )
        .await;
    rig.plan.timeout_seconds = Some(2);
    let run = rig.run().await;
    run_page(&rig, run).await.shows("did not answer within the time allowed").shows("It allowed 2 seconds");
    assert_eq!(starts::plan_after(&rig.t.app, &rig.t.owner, run).await.unwrap().timeout_seconds, Some(120));
}

#[tokio::test]
async fn an_answer_too_long_for_the_judge_is_not_offered_for_filling() {
    let rig =
        Rig::judged(2, |sent| if sent.is(SMALL, 2) { Answer::text("long ".repeat(4000)) } else { right_answer(sent) })
            .await;
    let page = run_page(&rig, rig.run().await).await;
    page.shows("Grade it yourself");
    assert!(page.select("a[href$='/gaps']").is_empty());
}

#[tokio::test]
async fn a_judges_error_is_not_called_unreachable() {
    let rig = Rig::judged(2, |sent| if sent.is(JUDGE, 2) { Answer::error(500) } else { right_answer(sent) }).await;
    let run = rig.run().await;
    let results = results_of(&rig, run).await;
    assert_eq!((gaps(&results, "judge_unavailable"), &results["gaps"][0]["cause"]), (2, &json!("provider_error")));
    let page = run_page(&rig, run).await;
    assert!(!page.shows("the provider answered with an error").text.contains("could not be reached"));
}

#[tokio::test]
async fn a_wait_of_a_day_stops_the_arm_at_once_and_says_when_it_ends() {
    let limited = Answer::error(429).header("retry-after", "86400");
    let mut rig =
        Rig::labeled(20, move |sent| if sent.model() == SMALL { limited.clone() } else { right_answer(sent) }).await;
    rig.plan.concurrency = Some(1);
    let run = rig.t.ended(rig.start().await).await;
    assert_eq!((rig.provider.count(), gaps(&results_of(&rig, run.reference()).await, "rate_limited")), (21, 20));
    let wait = run.limit_lifts_at.unwrap() - run.started_at;
    assert!((Duration::hours(24)..Duration::hours(25)).contains(&wait));
    run_page(&rig, run.reference()).await.shows("Fill the gaps once it lifts, on");
}

#[tokio::test]
async fn the_progress_page_names_a_rate_limit() {
    let rig = Rig::labeled(20, |_| Answer::error(429).header("retry-after", "300")).await;
    let run = rig.start().await;
    let page =
        eventually(async || Some(run_page(&rig, run).await).filter(|page| page.text.contains("rate limit"))).await;
    assert_eq!(page.shows("Refused calls cost nothing").select("#progress .while-in-contact"), ["Waiting"]);
}
