//! What holds for every operation: the envelope, problems, keys and scopes.

use reqwest::Method;
use serde_json::json;
use switchproof::api::ROOT;
use switchproof_domain::{access::Permission, refusal::Code};

use crate::support::TestApp;

#[tokio::test]
async fn a_key_learns_its_scope_in_the_envelope() {
    let t = TestApp::start().await;
    let reply = t.key(&[Permission::CostRead]).await.request(Method::GET, &format!("{ROOT}/identity")).await.ok();
    let answer = reply.json();
    assert_eq!((&answer["schema"], &answer["kind"]), (&json!("customer/v1"), &json!("identity")));
    assert_eq!(answer["request_id"], reply.header("x-request-id"));
    assert_eq!(answer["data"]["scope"], json!(t.scope));
    assert_eq!(answer["data"]["permissions"], json!(["cost.read"]));
}

#[tokio::test]
async fn only_a_management_key_is_let_in() {
    let t = TestApp::start().await;
    for caller in [t.anonymous(), t.runtime_key().await, t.anonymous().with_secret("spm_made_up")] {
        let reply = caller.request(Method::GET, &format!("{ROOT}/identity")).await;
        reply.refused(Code::Unauthenticated);
        assert_eq!(reply.header("www-authenticate"), "Bearer");
    }
}

#[tokio::test]
async fn unknown_paths_methods_and_parameters_are_problems() {
    let t = TestApp::start().await;
    let key = t.full_key().await;
    key.get("/no-such-thing").await.refused(Code::NotFound);
    let wrong_method = key.request(Method::DELETE, &format!("{ROOT}/identity")).await;
    wrong_method.refused(Code::MethodNotAllowed);
    assert!(wrong_method.header("allow").contains("GET"));
    let detail = key.request(Method::GET, &format!("{ROOT}/identity?limt=1")).await.refused(Code::InvalidRequest);
    assert!(detail.contains("`limt`"), "{detail}");
}
