//! A PostgreSQL whose connections go silent, or that is away. SQLite has no connections to lose, so these need PostgreSQL.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use reqwest::Method;
use switchproof::app::{Paging, Settings, team::keys};
use tokio::time::sleep;

use super::{Process, relay::Relay};
use crate::{
    gateway::{Live, ask},
    support::{Caller, eventually},
};

const PROMISED: Duration = Duration::from_secs(15);

/// Returns a node that is set up, and the settings for a gateway that reaches the same database through a relay.
async fn behind_relay() -> Option<(Live, Relay, Settings)> {
    std::env::var("SWITCHPROOF_TEST_POSTGRES").ok().filter(|server| !server.is_empty())?;
    let live = Live::echoing().await;
    let relay = Relay::start(live.t.app.settings.database_url.as_ref()?).await;
    let settings = Settings { database_url: Some(relay.url.clone()), ..live.t.app.settings.clone() };
    Some((live, relay, settings))
}

fn caller(node: &Process, like: &Caller) -> Caller {
    Caller::new(&node.url, like.scope).with_secret(like.secret())
}

#[tokio::test]
async fn a_revoked_key_stops_working_and_metering_catches_up_though_the_connections_went_silent() {
    let Some((live, relay, settings)) = behind_relay().await else { return };
    let node = Process::start(&settings).await;
    let (client, key) = (caller(&node, &live.client), caller(&node, &live.key));
    // This fills the pool, so that there are many silent connections to get past.
    join_all((0..64).map(async |_| key.get("/insights").await.ok())).await;
    let mut served = 0;
    for _ in 0..20 {
        client.chat(ask("Hi")).await.ok();
        served += 1;
    }

    relay.go_silent();
    let silent_since = Instant::now();
    let (app, owner) = (&live.t.app, &live.t.owner);
    let listed = keys::list(app, owner, Paging::default()).await.unwrap().items;
    let runtime_key = listed.iter().map(|listed| &listed.key).find(|key| key.kind.as_str() == "runtime").unwrap();
    keys::revoke(app, owner, runtime_key.id).await.unwrap();
    while client.chat(ask("Hi")).await.status == 200 {
        served += 1;
        assert!(silent_since.elapsed() < PROMISED, "the revoked key still works");
        sleep(Duration::from_millis(50)).await;
    }
    let refused_after = silent_since.elapsed();
    eventually(async || (live.insights("").await["total"]["requests"] == served).then_some(())).await;
    let metered_after = silent_since.elapsed();
    println!("the key was refused after {refused_after:.1?}, and every request was metered after {metered_after:.1?}");
    assert!(metered_after < PROMISED);
    key.get("/comparisons").await.ok();
}

#[tokio::test]
async fn a_node_that_cannot_refresh_says_so_and_goes_on_serving() {
    let Some((live, relay, settings)) = behind_relay().await else { return };
    let node = Process::start(&settings).await;
    let (client, key) = (caller(&node, &live.client), caller(&node, &live.key));
    let is_ready_by_metrics = async || {
        let metrics = key.request(Method::GET, "/metrics").await.ok().text;
        metrics.lines().find(|line| line.starts_with("switchproof_gateway_ready{")).unwrap().ends_with(" 1")
    };
    assert!(is_ready_by_metrics().await && key.page("/readyz").await.status == 200);

    relay.set_down(true);
    let not_ready = eventually(async || Some(key.page("/readyz").await).filter(|reply| reply.status == 503)).await;
    assert!(not_ready.text.contains("not been able to refresh its keys and releases"), "{not_ready:?}");
    assert!(!is_ready_by_metrics().await);
    assert!(node.log().contains("cannot refresh keys and releases"));
    assert_eq!(key.clone().with_secret("spm_unknown").request(Method::GET, "/metrics").await.status, 503);
    key.page("/healthz").await.ok();
    client.chat(ask("Hi")).await.ok();

    relay.set_down(false);
    eventually(async || (key.page("/readyz").await.status == 200).then_some(())).await;
}

#[tokio::test]
async fn a_node_waits_for_a_database_that_is_away_when_it_starts() {
    let Some((live, relay, settings)) = behind_relay().await else { return };
    relay.set_down(true);
    let node = Process::start(&settings).await;
    let client = caller(&node, &live.client);
    client.page("/healthz").await.ok();
    for refused in [client.page("/readyz").await, client.chat(ask("Hi")).await] {
        assert_eq!((refused.status, refused.header("retry-after")), (503, "1"));
    }
    assert!(node.log().contains("waiting for the database"));

    relay.set_down(false);
    eventually(async || (client.page("/readyz").await.status == 200).then_some(())).await;
    client.chat(ask("Hi")).await.ok();
}
