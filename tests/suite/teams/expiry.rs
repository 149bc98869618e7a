//! Keys that expire.

use serde_json::json;
use switchproof::app::team::keys;
use switchproof_domain::{refusal::Code, team::access::Role, timestamp::Duration};

use super::HOME;
use crate::support::{Caller, TestApp};

const KEYS: &str = "/e/{env}/settings/keys";

async fn make(t: &TestApp, maker: &Caller, kind: &str, days: &str) -> Caller {
    let fields = [("name", "CI"), ("kind", kind), ("permissions", "metadata.read"), ("expires_in_days", days)];
    t.anonymous().with_secret(maker.submit(KEYS, &fields).await.ok().select(".copy code").remove(0))
}

#[tokio::test]
async fn by_default_a_management_key_expires_after_a_warning_and_a_runtime_key_never_does() {
    let t = TestApp::start().await;
    let admin = t.person(Role::Admin, false).await;
    let (management, runtime) = (make(&t, &admin, "management", "").await, make(&t, &admin, "runtime", "").await);
    management.get("/connections").await.ok();
    keys::store_uses(&t.app).await.unwrap();
    assert!(!admin.page(HOME).await.text.contains("expires soon"));

    t.app.clock.shift(Duration::days(89));
    management.get("/connections").await.ok();
    admin.page(HOME).await.shows("The management key “CI” expires soon");
    admin.page(KEYS).await.shows("Expires soon").shows("Never expires");

    t.app.clock.shift(Duration::days(1));
    assert!(management.get("/connections").await.refused(Code::Unauthenticated).contains("expired"));
    assert_eq!(management.page("/metrics").await.status, 401);
    assert_ne!(runtime.page("/v1/models").await.status, 401);
    admin.page(KEYS).await.shows("Expired on");
}

#[tokio::test]
async fn a_runtime_key_expires_on_a_gateway_that_reloads_nothing() {
    let t = TestApp::start().await;
    let key = make(&t, &t.person(Role::Admin, false).await, "runtime", "7").await;
    let gateway = t.other_node(|settings| settings.gateway_only = true).await;
    let (key, request) = (key.at_node(&gateway.url), json!({"model": "any", "messages": []}));
    assert_ne!(key.chat(request.clone()).await.status, 401);
    gateway.app.clock.shift(Duration::days(7));
    let refused = key.chat(request).await;
    assert_eq!((refused.status, refused.text.contains("This key expired")), (401, true));
}

#[tokio::test]
async fn a_lifetime_out_of_range_makes_no_key() {
    let t = TestApp::start().await;
    let admin = t.person(Role::Admin, false).await;
    for days in ["0", "-1", "9223372036854775807", "soon"] {
        let reply = admin.submit(KEYS, &[("name", "CI"), ("kind", "runtime"), ("expires_in_days", days)]).await;
        assert_eq!(reply.status, 422, "{days}");
    }
    admin.page(KEYS).await.shows("No keys yet");
}
