//! A connection's extra headers go with every call, and are kept as its key is.

use reqwest::Method;
use serde_json::{Value, json};
use switchproof::app::{providers::connection_tests, traffic::serving};
use switchproof_domain::{
    refusal::Code,
    team::{access::Role, permission::Permission},
};

use crate::support::{Answer, Caller, MockProvider, Reply, Rig, SMALL, TestApp, asking, right_answer, with};

const NAME: &str = "anthropic-workspace-id";
const VALUE: &str = "wrkspc_only_for_this_test";

async fn change(key: &Caller, rig: &Rig, change: Value) -> Reply {
    key.api(Method::PATCH, &format!("/connections/{}", rig.connection)).json(change).await
}

#[tokio::test]
async fn headers_go_with_every_call_and_are_shown_nowhere() {
    let quoting = json!({"error": {"message": format!("{VALUE} may not ask that.")}});
    let rig = Rig::labeled(2, move |sent| match sent.prompt() {
        "Quote" => Answer::raw(400, &quoting),
        _ => right_answer(sent),
    })
    .await;
    let key = rig.t.full_key().await;
    let saved = change(&key, &rig, json!({"secret_headers": {"Anthropic-Workspace-Id": VALUE}})).await.data();
    assert_eq!(saved["header_names"], json!([NAME]));
    change(&key, &rig, json!({"name": "Renamed"})).await.ok();

    rig.run().await;
    let client = rig.t.runtime_key().await;
    serving::refresh(&rig.t.app).await.unwrap();
    let quoted = client.chat(with(asking("Quote"), json!({"model": "any"}))).await;
    assert!(quoted.text.contains("[secret] may not ask"), "{}", quoted.text);
    assert_eq!(rig.provider.sent().iter().filter(|sent| sent.header(NAME) == VALUE).count(), 5);

    let owner = rig.t.person(Role::Owner, true).await;
    for page in ["", "/edit"] {
        assert!(
            !owner.page(&format!("/e/{{env}}/connections/{}{page}", rig.connection)).await.ok().text.contains(VALUE)
        );
    }
    let mut tx = rig.t.app.db.read().await.unwrap();
    let catalog = switchproof::store::providers::connections::catalog(&mut tx, &rig.t.scope).await.unwrap();
    let stored = catalog.connections[&rig.connection].sealed_headers.as_ref().unwrap();
    assert!(!String::from_utf8_lossy(stored).contains(VALUE));
}

#[tokio::test]
async fn headers_are_guarded_as_the_key_is() {
    let rig = Rig::labeled(2, right_answer).await;
    let (key, headers) = (rig.t.full_key().await, json!({"secret_headers": {NAME: VALUE}}));
    let blind = rig.t.key_without(&[Permission::ContentRead]).await;
    change(&blind, &rig, headers.clone()).await.refused(Code::ContentGrantRequired);
    change(&key, &rig, headers).await.ok();

    let moved = json!({"base_url": format!("{}/other", rig.provider.url), "secret": "sk-new"});
    assert!(change(&key, &rig, moved).await.refused(Code::InvalidRequest).contains("Enter the headers again"));
    change(&key, &rig, json!({"secret_headers": {}})).await.refused(Code::ConnectionInUse);
    for bad in [
        json!({"Host": VALUE}),
        json!({"authorization": VALUE}),
        json!({"x-a": format!("{VALUE}\r\nx-b: 1")}),
        json!({format!("x {VALUE}"): "1"}),
        json!({"x-a": VALUE, "X-A": VALUE}),
        json!({"x-a": " "}),
    ] {
        let detail = change(&key, &rig, json!({"secret_headers": bad})).await.refused(Code::InvalidRequest);
        assert!(!detail.contains(VALUE), "{detail}");
    }
    let removed = change(&key, &rig, json!({"secret_headers": {}, "accept_outage": true})).await.data();
    assert_eq!(removed["header_names"], json!([]));
}

#[tokio::test]
async fn headers_that_were_sealed_with_a_lost_key_stop_calls_until_they_are_entered_again() {
    let rig = Rig::labeled(2, right_answer).await;
    let key = rig.t.full_key().await;
    rig.t.sql("UPDATE connections SET sealed_headers = sealed_secret").await.unwrap();
    assert_eq!(key.get(&format!("/connections/{}", rig.connection)).await.data()["header_names"], Value::Null);
    let test = async || connection_tests::run(&rig.t.app, &rig.t.owner, rig.connection, SMALL).await.unwrap();
    assert!(test().await.message.unwrap().contains("Enter them again"));
    assert_eq!(rig.provider.count(), 0);
    change(&key, &rig, json!({"secret_headers": {NAME: VALUE}})).await.ok();
    assert!(test().await.answered);
}

#[tokio::test]
async fn the_portal_takes_a_header_a_line_and_never_writes_one_back() {
    let provider = MockProvider::start(|_| Answer::raw(200, json!({"data": []}))).await;
    let t = TestApp::start().await;
    let admin = t.person(Role::Admin, true).await;
    let page = admin.page("/e/{env}/connections/new?dialect=compatible").await.ok();
    let (form, url) = ("main form[method=post]", provider.url.as_str());
    let refused = admin.send_form(&page, form, &[("base_url", url), ("secret_headers", VALUE)]).await;
    assert!(!refused.shows("Line 1 of the headers").text.contains(VALUE));

    let lines = format!("{NAME}: {VALUE}\r\n\r\nX-Team: a:b\r\n");
    admin.follow_form(&refused, form, &[("secret_headers", &lines)]).await;
    assert_eq!([NAME, "x-team"].map(|name| provider.sent()[0].header(name).to_owned()), [VALUE, "a:b"]);

    let key = t.full_key().await;
    let id = key.get("/connections").await.data()["items"][0]["connection_id"].as_str().unwrap().to_owned();
    let edit = async |typed| {
        let page = admin.page(&format!("/e/{{env}}/connections/{id}/edit")).await.ok();
        admin.follow_form(&page, form, &[typed]).await.text.contains("x-team")
    };
    assert!(edit(("name", "Kept")).await);
    assert!(!edit(("remove_headers", "true")).await);
}
