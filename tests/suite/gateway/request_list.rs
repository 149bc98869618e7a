//! The list of single requests, and the windows that lead to it.

use itertools::Itertools;
use serde_json::json;
use switchproof::app::traffic::metering;
use switchproof_domain::{team::access::Role, timestamp::Duration};

use super::{Live, ask, ask_with};
use crate::support::Answer;

#[tokio::test]
async fn paging_shows_each_request_once_even_when_many_share_a_millisecond() {
    let live = Live::echoing().await;
    for _ in 0..110 {
        live.client.chat(ask("Hi")).await.ok();
    }
    metering::flush(&live.t.app).await.unwrap();
    live.t.sql("UPDATE traffic_records SET ended_at = ended_at - ended_at % 60000").await.unwrap();

    let viewer = live.t.person(Role::Viewer, false).await;
    let mut ids = Vec::new();
    let mut next = Some("/e/{env}/traffic/requests".to_owned());
    for _ in 0..3 {
        let page = viewer.page(&next.unwrap()).await.ok();
        ids.extend(page.select("td.mono"));
        next = page.attributes("a[rel=next]", "href").pop();
    }
    assert_eq!((ids.len(), ids.iter().unique().count(), next), (110, 110, None));
}

#[tokio::test]
async fn the_link_to_unpriced_requests_lists_exactly_those_that_it_counted() {
    let live = Live::start("openai", |sent| match sent.prompt() {
        "refused" => Answer::error(429),
        _ => Answer::text("Hi").without_usage(),
    })
    .await;
    live.ship(&[("a&b", "big"), ("other", "big")]).await;
    let send = async |route: &str, prompt: &str| live.client.chat(ask_with(prompt, json!({"model": route}))).await;
    send("a&b", "too old").await.ok();
    live.t.app.clock.shift(Duration::hours(2));
    let counted = send("a&b", "Hi").await.ok();
    send("a&b", "refused").await;
    send("other", "Hi").await.ok();
    metering::flush(&live.t.app).await.unwrap();

    let viewer = live.t.person(Role::Viewer, false).await;
    let overview = viewer.page("/e/{env}/traffic?range=hour&route=a%26b").await.ok();
    let link = overview.shows("leaves out 1 request").attributes("a[href*=unpriced]", "href").remove(0);
    assert_eq!(viewer.page(&link).await.ok().select("td.mono"), [counted.header("x-request-id")]);
}

#[tokio::test]
async fn the_last_24_hours_are_not_cut_to_clock_hours() {
    let live = Live::echoing().await;
    live.client.chat(ask("Hi")).await.ok();
    live.t.app.clock.shift(Duration::hours(24) - Duration::minutes(1));
    assert_eq!(live.insights("").await["total"]["requests"], 1);
    live.t.app.clock.shift(Duration::minutes(1));
    assert_eq!(live.insights("").await["total"]["requests"], 0);
}
