use switchproof::app::{
    Paging, access,
    team::{
        keys,
        members::{self, Membership},
    },
};
use switchproof_domain::{
    digest::Digest,
    refusal::Code,
    team::{
        access::{Credential, Role},
        permission::Permission,
    },
};

use super::{logged, user_of};
use crate::support::{Caller, TestApp};

const KEYS: &str = "/e/{env}/settings/keys";

async fn make(maker: &Caller, kind: &str, permission: &str) -> String {
    let page = maker.submit(KEYS, &[("name", "CI"), ("kind", kind), ("permissions", permission)]).await.ok();
    page.select(".copy code").remove(0)
}

#[tokio::test]
async fn a_key_is_shown_once_and_works_until_it_is_revoked() {
    let t = TestApp::start().await;
    let (maker, colleague) = (t.person(Role::Viewer, false).await, t.person(Role::Admin, false).await);
    let key = t.anonymous().with_secret(make(&maker, "management", "metadata.read").await);
    key.get("/connections").await.ok();
    let list = maker.page(KEYS).await;
    assert!(!list.shows("metadata.read").text.contains(key.secret()));

    let (revoke, before) = (list.attributes("td form", "action").remove(0), t.epoch().await);
    assert_eq!(colleague.submit(&revoke, &[]).await.status, 403);
    key.get("/connections").await.ok();
    maker.submit(&revoke, &[]).await.redirect();
    key.get("/connections").await.refused(Code::Unauthenticated);
    assert!(t.epoch().await > before);
    assert!(logged(&t, "key_created").await[0].starts_with("Made the management key “CI” with metadata.read, until "));
    assert_eq!(logged(&t, "key_revoked").await, ["Revoked the management key “CI”"]);
}

#[tokio::test]
async fn a_key_cannot_be_made_with_more_than_its_maker_holds() {
    let t = TestApp::start().await;
    let viewer = t.person(Role::Viewer, false).await;
    assert_eq!(viewer.page(&format!("{KEYS}/new")).await.select("[name=permissions]").len(), 3);
    for (kind, permission) in [("management", "content.read"), ("management", "tests.run"), ("runtime", "cost.read")] {
        let reply = viewer.submit(KEYS, &[("name", "CI"), ("kind", kind), ("permissions", permission)]).await;
        assert_eq!((reply.status, reply.attributes("[name=name]", "value")), (403, vec!["CI".to_owned()]));
    }
    assert_eq!(viewer.submit(KEYS, &[("name", "CI"), ("kind", "management")]).await.status, 422);
}

#[tokio::test]
async fn management_keys_shrink_and_end_with_their_maker_and_runtime_keys_stay() {
    let t = TestApp::start().await;
    let admin = t.person(Role::Admin, true).await;
    let key = Credential::Key(Digest::of(make(&admin, "management", "content.read").await));
    make(&admin, "runtime", "content.read").await;
    let reads_content = async || access::enter(&t.app, key, t.owner.env()).await.unwrap().has(Permission::ContentRead);
    assert!(reads_content().await);
    members::change(&t.app, &t.owner, user_of(&admin), Membership { role: Role::Admin, content_grant: false })
        .await
        .unwrap();
    assert!(!reads_content().await);

    members::remove(&t.app, &t.owner, user_of(&admin)).await.unwrap();
    let listed = keys::list(&t.app, &t.owner, Paging::default()).await.unwrap().items;
    let states = listed.iter().map(|listed| (listed.key.kind.as_str(), listed.key.revoked_at.is_some()));
    assert_eq!(states.collect::<Vec<_>>(), [("runtime", false), ("management", true)]);
    assert!(listed[0].key.permissions.0.is_empty());
}

#[tokio::test]
async fn keys_are_told_apart_by_their_prefix_and_last_use_on_every_node() {
    let t = TestApp::start().await;
    let (management, runtime, idle) = (t.full_key().await, t.runtime_key().await, t.runtime_key().await);
    management.get("/comparisons").await.ok();
    runtime.chat(serde_json::json!({"model": "any", "messages": []})).await;
    let owner = t.person(Role::Owner, false).await;
    let other_node = t.other_node(|_| ()).await;
    t.stop().await;
    let page = owner.at_node(&other_node.url).page("/e/{env}/settings/keys").await.ok();
    for (key, said) in [(management, "Last used"), (runtime, "Last used"), (idle, "No use recorded")] {
        page.shows(&format!("{}… · {said}", &key.secret()[..8]));
        assert!(!page.text.contains(&key.secret()[..9]));
    }
}
