use reqwest::Method;
use serde_json::{Value, json};
use switchproof::app::traffic::{captures, metering, serving};
use switchproof_domain::{
    refusal::Code,
    team::{access::Role, permission::Permission},
    timestamp::{Duration, Timestamp},
};

use super::{BIG, Live, ask, ask_with};
use crate::support::{Answer, TestApp};

#[tokio::test]
async fn any_window_adds_up_to_exactly_its_records() {
    let live = Live::start("openai", |sent| match sent.index % 5 {
        0 => Answer::error(500),
        1 => Answer::error(429),
        _ => Answer::text("Hi").usage(10 << (sent.index % 7), 3),
    })
    .await;
    for index in 0..24 {
        live.t.app.clock.shift(Duration::milliseconds(7_i64.pow(index % 11)));
        live.client.chat(ask("Hi")).await;
    }
    let records = live.records(24).await;
    let ended = |record: &Value| record["ended_at"].as_str().unwrap().parse::<Timestamp>().unwrap();
    for (first, last) in [(0, 23), (1, 4), (3, 12), (9, 22), (10, 11), (11, 17)] {
        let (from, to) = (ended(&records[first]), ended(&records[last]));
        let inside = || records.iter().filter(|record| (from..to).contains(&ended(record)));
        let sum = |field: &str| inside().filter_map(|record| record[field].as_i64()).sum::<i64>();
        let count = |field: &str, word: &str| inside().filter(|record| record[field] == word).count();
        let expected = json!([
            inside().count(),
            count("ending", "provider_failed"),
            count("no_price", "charge_unknown"),
            sum("input_tokens"),
            sum("cost_nano_usd"),
        ]);
        let insights = live.insights(&format!("from={from}&to={to}")).await;
        let fields = ["requests", "errors", "unpriced_requests", "input_tokens", "spend_nano_usd"];
        for slices in
            [&json!([insights["total"]]), &insights["periods"], &insights["by_route"], &insights["by_release"]]
        {
            let total =
                |field| slices.as_array().unwrap().iter().filter_map(|slice| slice[field].as_i64()).sum::<i64>();
            assert_eq!(json!(fields.map(total)), expected, "records {first} to {last}");
        }
    }
    let problems = live.key.get("/insights/requests?problems=true").await.data();
    assert_eq!(problems["items"].as_array().unwrap().len(), 10);
    live.key.get("/insights?from=2027-01-01T00:00:00Z").await.refused(Code::InvalidRequest);
    live.key.get("/insights?from=0000-01-01T00:00:00Z&to=9999-12-31T23:59:59Z").await.ok();
}

#[tokio::test]
async fn amounts_need_cost_read_and_other_organizations_see_nothing() {
    let live = Live::echoing().await;
    live.client.chat(ask("Hi")).await.ok();
    live.records(1).await;
    let (blind, stranger) = (live.t.key_without(&[Permission::CostRead]).await, live.t.other_organization().await);
    for path in ["/insights", "/insights/requests"] {
        assert!(live.key.get(path).await.ok().text.contains(&BIG.to_string()));
        assert!(!blind.get(path).await.ok().text.contains("nano_usd"));
    }
    assert_eq!(stranger.full_key().await.get("/insights").await.data()["total"]["requests"], 0);

    let scrape = async |caller: &crate::support::Caller| caller.request(Method::GET, "/metrics").await;
    let metrics = scrape(&live.key).await.ok().text;
    assert!(
        metrics.contains(r#"model="big",ending="served"} 1"#) && metrics.contains(&format!("}} {BIG}\n")),
        "{metrics}"
    );
    assert!(!scrape(&blind).await.ok().text.contains("cost"));
    assert!(!scrape(&stranger.full_key().await).await.ok().text.contains("big"));
    scrape(&live.client).await.refused(Code::Unauthenticated);
}

#[tokio::test]
async fn the_traffic_page_explains_itself_when_empty_and_marks_deploys_when_not() {
    let t = TestApp::start().await;
    let empty = t.person(Role::Viewer, false).await.page("/e/{env}/traffic").await.ok();
    empty.shows("No traffic yet").shows(&format!("{}/v1", t.url));

    let live = Live::echoing().await;
    live.client.chat(ask("Hi")).await.ok();
    live.ship(&[("<b>", "small")]).await;
    live.client.chat(ask_with("Hi", json!({"model": "<b>"}))).await.ok();
    live.records(2).await;
    let viewer = live.t.person(Role::Viewer, false).await;
    let page = viewer.page("/e/{env}/traffic").await.ok();
    assert_eq!(page.select(".stat-value")[..3], ["$0.000308", "2", "0%"]);
    assert_eq!((page.select("svg.chart").len(), page.select(".deploy").len()), (4, 8));
    assert!(page.select("tbody th").contains(&"<b>".to_owned()));
    assert_eq!(viewer.page("/e/{env}/traffic?range=hour&route=*").await.ok().select(".stat-value")[0], "$0.00028");
    viewer.page("/e/{env}/traffic/requests").await.ok().shows("$0.000028");
}

#[tokio::test]
async fn captured_requests_become_cases_whose_served_answer_is_the_key_only_when_asked() {
    let live = Live::start("openai", |sent| Answer::text(format!("said {}", sent.prompt()))).await;
    let admin = live.t.person(Role::Admin, true).await;
    let (retention, cases) = ("/e/{env}/traffic/captures/retention", "/e/{env}/traffic/captures/cases");
    assert_eq!(admin.submit(retention, &[("days", "")]).await.shows("for 1 to 365 days").status, 422);
    admin.submit(retention, &[("days", "7")]).await.redirect();
    serving::refresh(&live.t.app).await.unwrap();
    let streamed = live.client.chat(ask_with("first\0", json!({"stream": true}))).await.ok();
    live.client.chat(ask("second")).await.ok();
    live.records(2).await;

    admin.page("/e/{env}/traffic/captures").await.ok().shows("said first").shows("said second");
    let ungranted = live.t.person(Role::Admin, false).await;
    assert!(!ungranted.page("/e/{env}/traffic/captures").await.ok().text.contains("said"));
    assert_eq!(ungranted.submit(cases, &[("draw", "2")]).await.status, 403);
    let stranger = live.t.other_organization().await.full_key().await;
    stranger.put("/captures/retention", json!({"days": 7})).await.ok();
    let pick = json!({"request_ids": [streamed.header("x-request-id")]});
    stranger.post("/captures/cases", pick).await.refused(Code::NotFound);

    admin.submit(cases, &[("request", streamed.header("x-request-id"))]).await.redirect();
    let added = live.key.post("/captures/cases", json!({"draw": 50})).await.data();
    assert_eq!(json!([added["created"], added["already_saved"]]), json!([1, 1]));
    let case = live.key.get(&format!("/test-cases/{}", added["cases"][0]["case_id"].as_str().unwrap())).await.data();
    assert_eq!(json!([case["route"], case["tags"]]), json!(["chat", ["from-traffic"]]));
    assert!(["expected_label", "expected", "reference_notes"].iter().all(|key| case[key].is_null()), "{case}");
    assert!(case["served"]["answer"]["text"].as_str().unwrap().starts_with("said"));

    admin.submit(cases, &[("draw", "2"), ("served_as_key", "true")]).await.redirect();
    let listed = live.key.get("/test-cases").await.data()["items"].take();
    let keyed = listed.as_array().unwrap().iter().find(|case| case["expected_label"] == "said second").unwrap();
    assert_eq!(keyed["tags"], json!(["from-traffic", "unreviewed"]));
}

#[tokio::test]
async fn a_draw_of_captures_skips_a_blank_one_and_undoes_no_review() {
    let live = Live::start("openai", |_| Answer::text(r#"{"total": 1.10}"#)).await;
    live.key.put("/captures/retention", json!({"days": 7})).await.ok();
    serving::refresh(&live.t.app).await.unwrap();
    for prompt in ["first", " ", "second"] {
        live.client.chat(ask(prompt)).await.ok();
    }
    live.records(3).await;
    let draw = async || live.key.post("/captures/cases", json!({"draw": 50, "served_as_key": true})).await.data();
    let first = draw().await;
    assert_eq!(json!([first["created"], first["skipped"]]), json!([2, 1]));
    let [reviewed, archived] = [0, 1].map(|index| first["cases"][index]["case_id"].as_str().unwrap());
    live.key.post("/test-cases/change", json!({"case_ids": [reviewed], "remove_tags": ["unreviewed"]})).await.ok();
    live.key.post("/test-cases/change", json!({"case_ids": [archived], "archived": true})).await.ok();

    assert_eq!(draw().await["created"], 0);
    let reviewed = live.key.get(&format!("/test-cases/{reviewed}")).await.data();
    assert_eq!(json!([reviewed["tags"], reviewed["expected"]]), json!([["from-traffic"], r#"{"total": 1.10}"#]));
    assert_eq!(live.key.get(&format!("/test-cases/{archived}")).await.data()["archived"], true);
}

#[tokio::test]
async fn captures_are_deleted_when_their_retention_ends_or_capture_stops() {
    let live = Live::echoing().await;
    let keep = async |days: Value| live.key.put("/captures/retention", json!({"days": days})).await.ok();
    let kept = async || live.key.get("/captures").await.data()["items"].as_array().unwrap().len();
    keep(json!(1)).await;
    serving::refresh(&live.t.app).await.unwrap();
    for _ in 0..2 {
        live.t.app.clock.shift(Duration::hours(25));
        live.client.chat(ask("Hi")).await.ok();
    }
    metering::flush(&live.t.app).await.unwrap();
    captures::sweep(&live.t.app).await.unwrap();
    keep(json!(30)).await;
    assert_eq!(kept().await, 1);
    live.key.put("/captures/retention", json!({})).await.refused(Code::InvalidRequest);
    keep(Value::Null).await;
    keep(json!(30)).await;
    assert_eq!(kept().await, 0);
}
