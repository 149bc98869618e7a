use switchproof::app::traffic::metering;
use switchproof_domain::team::access::Role;

use super::{Trial, half, says_its_name};
use crate::{
    gateway::{Live, ask},
    support::{Answer, Sent},
};

#[tokio::test]
async fn a_rollout_is_proposed_once_the_changed_routes_have_traffic_and_starts_with_its_defaults() {
    let live = Live::start("openai", says_its_name).await;
    let new = live.t.release(live.t.draft(live.connection, "small").await).await;
    let (admin, release) = (live.t.person(Role::Admin, false).await, format!("/e/{{env}}/releases/{new}"));
    assert!(admin.page(&release).await.select("#proposal").is_empty());
    live.client.chat(ask("Hi")).await.ok();
    live.records(1).await;
    let form = admin.follow_link(&admin.page(&release).await, "#proposal a").await;
    form.shows("only someone with the content grant");
    admin.send_form(&form, ".rollout-form", &[("percent_2", "3")]).await.shows("more traffic than the one before");
    let page = admin.follow_form(&form, ".rollout-form", &[]).await;
    page.shows("Waiting for 30 more answers and 10 more minutes");
    admin.page("/e/{env}").await.shows("Stage 1 of 3: 5% of traffic");
    admin.follow_form(&page, "form[action$='/advance']", &[]).await.shows("was still waiting for 30 more answers");
    admin.send_form(&page, "form[action$='/rollback']", &[]).await.redirect();
    admin.send_form(&page, "form[action$='/pause']", &[]).await.shows("has moved on");
}

#[tokio::test]
async fn one_press_on_the_releases_page_starts_it_with_live_quality() {
    let live = Live::start("openai", says_its_name).await;
    let new = live.t.release(live.t.draft(live.connection, "small").await).await;
    live.client.chat(ask("Hi")).await.ok();
    live.records(1).await;
    let (admin, release) = (live.t.person(Role::Admin, true).await, format!("/e/{{env}}/releases/{new}"));
    let (page, old_tab) = (admin.page(&release).await, admin.page(&release).await);
    admin.follow_form(&page, "#proposal", &[("live_quality", "true")]).await.shows("60 more compared pairs");
    admin.send_form(&old_tab, "#proposal", &[]).await.shows("A rollout is in progress");
    admin.page(&release).await.shows("Rolling out");
}

#[tokio::test]
async fn a_tripped_guard_shows_its_figures_and_requests_and_home_says_so() {
    let script = |sent: &Sent| if sent.model() == "small" { Answer::error(503) } else { says_its_name(sent) };
    let trial = Trial::start(half(), script).await;
    trial.send(0..80).await;
    let viewer = trial.live.t.person(Role::Viewer, false).await;
    let page = viewer.page(&format!("/e/{{env}}/releases{}", trial.path)).await;
    page.shows("“Provider errors” tripped: 100.0% of its last");
    assert!(!page.select("#requests code").is_empty() && page.select("#rollout form").is_empty());
    viewer.page("/e/{env}").await.shows("Release 2 was rolled back by a guard");
    let admin = trial.live.t.person(Role::Admin, false).await;
    let release = admin.page(&format!("/e/{{env}}/releases/{}", trial.new)).await;
    assert!(release.shows("Rolled back").select("main .button.primary").is_empty());
}

#[tokio::test]
async fn the_traffic_page_names_a_release_that_is_still_rolling_out() {
    let trial = Trial::start(half(), says_its_name).await;
    trial.send(0..40).await;
    metering::flush(&trial.live.t.app).await.unwrap();
    let viewer = trial.live.t.person(Role::Viewer, false).await;
    let rows = viewer.page("/e/{env}/traffic").await.select("tbody th a");
    assert!(rows.iter().any(|row| row == "Release 2"), "{rows:?}");
}

#[tokio::test]
async fn home_shows_what_a_switch_saved_and_a_live_model_that_is_failing() {
    let script = |sent: &Sent| if sent.prompt() == "fail" { Answer::error(503) } else { says_its_name(sent) };
    let trial = Trial::start(half(), script).await;
    let Live { t, client, .. } = &trial.live;
    trial.send(0..30).await;
    t.app.clock.shift(time::Duration::seconds(2));
    trial.advance_from([1, 2]).await;
    trial.send(0..10).await;
    metering::flush(&t.app).await.unwrap();
    let viewer = t.person(Role::Viewer, false).await;
    let home = viewer.page("/e/{env}").await;
    assert!(home.select("#savings")[0].contains("$0.0025") && !home.text.contains("is failing"));
    for _ in 0..8 {
        client.chat(ask("fail")).await;
    }
    metering::flush(&t.app).await.unwrap();
    viewer.page("/e/{env}").await.shows("small is failing");
}
