//! Captures give way to live traffic, and say so.

use reqwest::Method;
use serde_json::{Value, json};
use switchproof::app::{
    NodeLimits,
    traffic::{metering, serving},
};
use switchproof_domain::{limits::MB, providers::chat::ChatRequest, refusal::Code, team::access::Role};

use super::{Live, PATHS, ask, ask_at};
use crate::support::{Answer, Gate, typed};

impl Live {
    async fn capture(&self, settings: Value) {
        self.key.put("/captures/retention", settings).await.ok();
        serving::refresh(&self.t.app).await.unwrap();
    }

    async fn send(&self, count: usize, bytes: usize) {
        for _ in 0..count {
            self.client.chat(ask(&"x".repeat(bytes))).await.ok();
        }
    }

    /// Returns how many captures are stored, and the status of capture.
    async fn captured(&self) -> (usize, Value) {
        metering::flush(&self.t.app).await.unwrap();
        let listed = self.key.get("/captures?limit=200").await.data();
        (listed["items"].as_array().unwrap().len(), self.key.get("/captures/retention").await.data())
    }
}

#[tokio::test]
async fn captures_that_the_database_does_not_take_are_dropped_and_counted_while_traffic_goes_on() {
    let limits = NodeLimits { capture_bytes: 100_000, record_bytes: 100_000, ..NodeLimits::default() };
    let live = Live::limited(limits, |_| Answer::text("Hi")).await;
    live.capture(json!({"days": 1})).await;
    live.t.sql("ALTER TABLE traffic_captures RENAME TO out_of_reach").await.unwrap();
    live.send(20, 30_000).await;
    assert_eq!(live.insights("").await["total"]["requests"], 20);
    live.t.sql("ALTER TABLE out_of_reach RENAME TO traffic_captures").await.unwrap();
    live.send(1, 30_000).await;

    let (stored, status) = live.captured().await;
    assert_eq!((stored, &status["dropped"]), (1, &json!({"database_behind": 20, "size_cap": 0, "too_large": 0})));
    let metrics = live.key.request(Method::GET, "/metrics").await.ok().text;
    assert!(metrics.contains(r#"reason="database_behind"} 20"#), "{metrics}");
    let page = live.t.person(Role::Viewer, false).await.page("/e/{env}/traffic/captures").await.ok();
    page.shows("20 requests served but not captured");
}

#[tokio::test]
async fn a_capture_becomes_a_case_in_the_format_that_it_came_in() {
    let live = Live::start("anthropic", |_| Answer::text("billing")).await;
    live.capture(json!({"days": 1})).await;
    for path in PATHS {
        live.post(path, ask_at(path, path)).await.ok();
    }
    assert_eq!(live.captured().await.0, 3);
    for case in live.key.post("/captures/cases", json!({"draw": 3})).await.data()["cases"].as_array().unwrap() {
        let mut saved = live.key.get(&format!("/test-cases/{}", case["case_id"].as_str().unwrap())).await.data();
        let request: ChatRequest = typed(saved["request"].take());
        assert_eq!(format!("/v1{}", request.format().path()), request.question());
    }
}

#[tokio::test]
async fn a_locked_database_holds_up_no_request_and_no_more_captures_than_fit_in_memory() {
    let limits = NodeLimits { capture_bytes: 100_000, ..NodeLimits::default() };
    let live = Live::limited(limits, |_| Answer::text("Hi")).await;
    live.capture(json!({"days": 1})).await;
    let mut holder = live.t.app.db.write().await.unwrap();
    let environment = live.t.scope.environment;
    switchproof::store::traffic::capture_limits::lock_if_capturing(&mut holder, environment).await.unwrap();
    live.send(10, 30_000).await;
    drop(holder);
    let (stored, status) = live.captured().await;
    assert_eq!((stored, &status["dropped"]["database_behind"]), (3, &json!(7)));
}

#[tokio::test]
async fn the_size_cap_holds_and_deleting_captures_makes_room_again() {
    let live = Live::start("openai", |_| Answer::text("Hi")).await;
    live.capture(json!({"days": 1, "max_megabytes": 1})).await;
    live.send(4, 300_000).await;
    live.send(1, MB).await;
    let (stored, status) = live.captured().await;
    assert_eq!((stored, &status["dropped"]), (3, &json!({"database_behind": 0, "size_cap": 1, "too_large": 1})));
    assert!((900_000..901_000).contains(&status["stored_bytes"].as_i64().unwrap()), "{status}");

    live.capture(json!({"days": null})).await;
    live.capture(json!({"days": 1})).await;
    let (_, status) = live.captured().await;
    assert_eq!(
        json!([status["stored_bytes"], status["max_megabytes"], status["dropped"]["size_cap"]]),
        json!([0, 1, 0])
    );
}

#[tokio::test]
async fn a_share_of_requests_is_captured() {
    let live = Live::echoing().await;
    live.key.put("/captures/retention", json!({"days": 1, "sample_percent": 0})).await.refused(Code::InvalidRequest);
    live.capture(json!({"days": 1, "sample_percent": 25})).await;
    live.send(100, 1).await;
    // Chance leaves this range less than once in a billion runs.
    let (stored, _) = live.captured().await;
    assert!((2..=55).contains(&stored), "{stored}");
}

#[tokio::test]
async fn a_request_in_flight_when_capture_stops_is_not_stored() {
    let gate = Gate::default();
    let live = Live::start("openai", gate.holding(|_| Answer::text("Hi"))).await;
    live.capture(json!({"days": 1})).await;
    let stop_capturing = async {
        live.provider.received(1).await;
        live.capture(json!({"days": null})).await;
        gate.open();
    };
    tokio::join!(live.send(1, 1), stop_capturing);
    assert_eq!(live.captured().await.1["stored_bytes"], 0);
}
