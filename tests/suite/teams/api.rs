//! People, keys, settings and the audit log through the API.

use reqwest::Method;
use serde_json::{Value, json};
use switchproof_domain::{
    refusal::Code,
    team::{access::Role, permission::Permission},
};

use super::{path, user_of};
use crate::support::{Caller, TestApp, with};

fn asking(members: Value) -> Value {
    with(json!({"kind": "management", "name": "Made", "permissions": Permission::ALL}), members)
}

/// Returns the new key, and its path.
async fn made_by(t: &TestApp, maker: &Caller, members: Value) -> (Caller, String) {
    let made = maker.post("/keys", asking(members)).await.data();
    (t.anonymous().with_secret(made["secret"].as_str().unwrap()), format!("/keys/{}", made["key_id"].as_str().unwrap()))
}

#[tokio::test]
async fn a_key_makes_no_key_that_is_stronger_or_longer_lived() {
    let t = TestApp::start().await;
    t.key_without(&[Permission::ContentRead])
        .await
        .post("/keys", asking(json!({})))
        .await
        .refused(Code::ContentGrantRequired);
    let reading = asking(json!({"permissions": ["metadata.read"]}));
    t.key(&[Permission::MetadataRead]).await.post("/keys", reading).await.refused(Code::PermissionDenied);

    let (week, _) = made_by(&t, &t.full_key().await, json!({"expires_in_days": 7})).await;
    let runtime = json!({"kind": "runtime", "permissions": []});
    for longer in [json!({"expires_in_days": 8}), json!({"never_expires": true}), runtime] {
        assert!(
            week.post("/keys", asking(longer)).await.refused(Code::PermissionDenied).contains("must expire by then")
        );
    }
    made_by(&t, &week, json!({"expires_in_days": 6})).await;
    let proposed = week.post("/keys", asking(json!({}))).await.data();
    let listed = week.get("/keys").await.data();
    let parent = listed["items"].as_array().unwrap().iter().find(|key| key["prefix"] == week.secret()[..8]).unwrap();
    assert!(parent["expires_at"].is_string() && parent["expires_at"] == proposed["expires_at"]);
    assert!(!listed.to_string().contains(week.secret()));
}

#[tokio::test]
async fn what_a_key_made_ends_with_it_and_shrinks_with_its_maker() {
    let t = TestApp::start().await;
    let (owner, lasting) = (t.person(Role::Owner, true).await, json!({"never_expires": true}));
    let (first, first_path) = made_by(&t, &owner, lasting.clone()).await;
    let (second, _) = made_by(&t, &first, lasting).await;
    let (runtime, _) = made_by(&t, &second, json!({"kind": "runtime", "permissions": []})).await;
    let invited = second.post("/invitations", json!({"email": "new@example.com", "role": "viewer"})).await.data();
    let link = path(invited["link"].as_str().unwrap());
    t.anonymous().page(&link).await.ok();

    let own = format!("/members/{}", user_of(&owner));
    owner.put(&own, json!({"role": "owner", "content_grant": false})).await.ok();
    second.put(&own, json!({"role": "owner", "content_grant": true})).await.refused(Code::PermissionDenied);

    assert_eq!(owner.delete(&first_path).await.data()["state"], "revoked");
    second.get("/settings").await.refused(Code::Unauthenticated);
    switchproof::app::traffic::serving::refresh(&t.app).await.unwrap();
    assert_eq!(runtime.page("/v1/models").await.status, 401);
    assert_eq!(t.anonymous().page(&link).await.status, 410);
}

#[tokio::test]
async fn a_key_gives_nobody_more_than_it_holds_or_for_longer() {
    let t = TestApp::start().await;
    let member = format!("/members/{}", user_of(&t.person(Role::Reviewer, false).await));
    let (full, no_deploys) = (t.full_key().await, t.key_without(&[Permission::ReleasesDeploy]).await);
    let (expiring, _) = made_by(&t, &full, json!({})).await;
    for (key, role, why) in
        [(&full, "owner", "signed-in owner"), (&no_deploys, "admin", "lacks"), (&expiring, "admin", "outlast")]
    {
        let changing = key.put(&member, json!({"role": role, "content_grant": false})).await;
        let inviting = key.post("/invitations", json!({"email": "new@example.com", "role": role})).await;
        for reply in [changing, inviting] {
            assert!(reply.refused(Code::PermissionDenied).contains(why), "{why}");
        }
    }
    assert_eq!(full.put(&member, json!({"role": "admin", "content_grant": true})).await.data()["content_grant"], true);
    assert_eq!(expiring.put(&member, json!({"role": "viewer", "content_grant": false})).await.data()["role"], "viewer");
    expiring.delete(&member).await.ok();
    assert_eq!(full.get("/members").await.data()["items"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn a_weak_key_revokes_itself_and_no_other() {
    let t = TestApp::start().await;
    let (owner, reading) = (t.person(Role::Owner, true).await, json!({"permissions": ["metadata.read"]}));
    let (one, own) = made_by(&t, &owner, reading.clone()).await;
    let (_, other) = made_by(&t, &owner, reading).await;
    one.delete(&other).await.refused(Code::PermissionDenied);
    one.delete(&own).await.ok();
    one.get("/keys").await.refused(Code::Unauthenticated);
}

#[tokio::test]
async fn settings_change_through_the_api_and_the_audit_log_says_so() {
    let t = TestApp::start().await;
    let key = t.full_key().await;
    key.api(Method::PATCH, "/settings/names").json(json!({"environment": "Canary"})).await.ok();
    key.put("/settings/protection", json!({"protected": true})).await.ok();
    key.put("/settings/sample-limit", json!({"sample_limit": 1})).await.refused(Code::InvalidRequest);
    let settings = key.put("/settings/sample-limit", json!({"sample_limit": 70})).await.data();
    let said = json!([settings["environment_name"], settings["protected"], settings["sample_limit"]]);
    assert_eq!(said, json!(["Canary", true, 70]));

    let events = key.get("/audit-events?action=settings_changed&search=canary").await.data();
    assert_eq!(events["items"].as_array().unwrap().len(), 1);
    assert!(events["items"][0]["actor_name"].as_str().unwrap().contains("key “Test key”"));
    assert!(key.get("/audit-events/export").await.ok().text.contains("Protected the environment"));
}
