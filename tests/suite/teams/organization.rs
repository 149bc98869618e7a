//! Several environments under one organization: who oversees them, and whose log hears of a change.

use serde_json::json;
use switchproof::app::{
    Access, Paging, access,
    money::budget,
    providers::{bounds, connections},
    team::{
        audit::{self, Filter},
        invitations, keys, members,
        scopes::{self, NewScope},
    },
    traffic::serving,
};
use switchproof_domain::{
    money::NanoUsd,
    refusal::Code,
    team::{
        access::{KeyKind, Permissions, Role},
        membership::Level,
        permission::Permission,
    },
};

use super::{MEMBERS, is_signed_in, user_of};
use crate::support::{Caller, Rig, TestApp, press, right_answer, typed};

const ENVIRONMENTS: &str = "/e/{env}/settings/environments";

async fn add_scope(t: &TestApp, maker: &Access, level: Level, name: &str) -> Access {
    let new = NewScope { level, name: name.to_owned(), monthly_budget: NanoUsd::ZERO, content_grant: true };
    let environment = scopes::create(&t.app, maker, new).await.unwrap();
    access::enter(&t.app, maker.credential, environment).await.unwrap()
}

async fn log_of(t: &TestApp, reader: &Access) -> Vec<String> {
    let events = audit::list(&t.app, reader, &Filter::default(), Paging::LONGEST_PAGE).await.unwrap();
    events.items.into_iter().map(|event| event.summary).collect()
}

/// A co-owner with an environment of their own, which holds Production's connection and a runtime key.
struct SideDoor {
    rig: Rig,
    owner: Caller,
    co_owner: Caller,
    side: Access,
    runtime_key: String,
}

impl SideDoor {
    async fn open() -> Self {
        let rig = Rig::labeled(2, right_answer).await;
        let t = &rig.t;
        let (owner, co_owner) = (t.person(Role::Owner, true).await, t.person(Role::Owner, true).await);
        let side = add_scope(t, co_owner.access.as_ref().unwrap(), Level::Environment, "Side").await;
        let grants = typed(json!({"grants": ["application", "comparison"]}));
        connections::set_grants(&t.app, &side, rig.connection, grants).await.unwrap();
        let key = keys::create(&t.app, &side, KeyKind::Runtime, "Side key", Permissions::default()).await.unwrap();
        Self { rig, owner, co_owner, side, runtime_key: key.secret }
    }

    async fn runtime_key_works(&self) -> bool {
        serving::refresh(&self.rig.t.app).await.unwrap();
        serving::authenticate(&self.rig.t.app, Some(&self.runtime_key)).await.is_ok()
    }

    async fn side_status(&self, caller: &Caller) -> u16 {
        caller.page(&format!("/e/{}", self.side.env())).await.status
    }
}

#[tokio::test]
async fn an_owner_finds_a_removed_person_elsewhere_and_removes_them_everywhere() {
    let door = SideDoor::open().await;
    let SideDoor { rig: Rig { t, .. }, owner, co_owner, side, .. } = &door;
    let management =
        keys::create(&t.app, side, KeyKind::Management, "Scripts", Permissions::clone(side)).await.unwrap();
    let link = invitations::invite(&t.app, side, "friend@example.com", typed(json!({"role": "owner"}))).await.unwrap();
    let member = owner.page(&format!("{MEMBERS}/{}", user_of(co_owner))).await.ok();
    member.shows("also belongs to 1 other environment");

    let person = owner.follow_form(&member, "form[action$=remove]", &[]).await;
    assert_eq!(person.shows("still belongs to 1 other environment").select("#memberships .title"), ["Side"]);
    assert!(owner.page(ENVIRONMENTS).await.select("#environments li").concat().contains("Side"));
    assert_eq!(co_owner.page(&format!("/e/{}/settings/people/{}", side.env(), user_of(owner))).await.status, 403);

    press(owner, &person, "Remove everywhere", &[]).await.redirect();
    assert!(!is_signed_in(co_owner).await && !door.runtime_key_works().await);
    assert!(scopes::places(&t.app, user_of(co_owner)).await.unwrap().is_empty());
    t.anonymous()
        .in_scope(side.scope)
        .with_secret(management.secret)
        .get("/drafts")
        .await
        .refused(Code::Unauthenticated);
    assert!(invitations::offer(&t.app, super::token(&link)).await.is_err());

    let heir = access::enter(&t.app, owner.access.as_ref().unwrap().credential, side.env()).await.unwrap();
    assert!(heir.has(Permission::MembersManage) && !heir.has(Permission::ContentRead));
    assert!(
        log_of(t, &heir).await.iter().any(|event| event.starts_with("Removed") && event.ends_with("(from Production)"))
    );
}

#[tokio::test]
async fn a_runtime_key_that_others_depend_on_outlives_its_maker() {
    let t = TestApp::start().await;
    let (owner, (maker, _)) = (t.person(Role::Owner, false).await, t.member(Role::Admin, true).await);
    let key = keys::create(&t.app, &maker, KeyKind::Runtime, "Shop", Permissions::default()).await.unwrap();
    let person = owner.page(&format!("/e/{{env}}/settings/people/{}", maker.person().unwrap())).await.ok();
    press(&owner, &person, "Remove everywhere", &[]).await.redirect();
    serving::refresh(&t.app).await.unwrap();
    assert!(serving::authenticate(&t.app, Some(&key.secret)).await.is_ok());

    let own = format!("/e/{{env}}/settings/people/{}/remove", user_of(&owner));
    owner.submit(&own, &[]).await.shows("Another owner of the organization must remove you");
    let stranger = t.other_organization().await.owner.person().unwrap();
    assert_eq!(owner.submit(&format!("/e/{{env}}/settings/people/{stranger}/remove"), &[]).await.status, 404);
}

#[tokio::test]
async fn retiring_an_environment_frees_the_connection_and_joining_reopens_it() {
    let door = SideDoor::open().await;
    let SideDoor { rig: Rig { t, connection, .. }, owner, co_owner, side, .. } = &door;
    let rekey = async || connections::update(&t.app, &t.owner, *connection, typed(json!({"secret": "new"}))).await;
    assert_eq!(rekey().await.unwrap_err().into_refusal().code, Code::PermissionDenied);

    let list = owner.page(ENVIRONMENTS).await.ok();
    assert_eq!(list.attributes("form[action$=retire]", "action").len(), 1, "the first environment stays");
    let list = owner.follow_form(&list, "form[action$=retire]", &[]).await;
    list.shows("Retired");
    assert_eq!((door.side_status(co_owner).await, door.runtime_key_works().await), (404, false));
    rekey().await.unwrap();
    assert!(log_of(t, &t.owner).await.contains(&"Retired the environment “Side”".to_owned()));
    let first = format!("{ENVIRONMENTS}/{}/retire", t.scope.environment);
    owner.submit(&first, &[]).await.shows("its owners own the organization");

    owner.send_form(&list, "form[action$=join]", &[]).await.redirect();
    assert_eq!((door.side_status(owner).await, door.side_status(co_owner).await), (200, 404));
    let reopened = access::enter(&t.app, owner.access.as_ref().unwrap().credential, side.env()).await.unwrap();
    assert_eq!(members::list(&t.app, &reopened, Paging::default()).await.unwrap().items.len(), 1);
}

#[tokio::test]
async fn owning_a_later_environment_is_not_owning_the_organization() {
    let SideDoor { rig: Rig { t, .. }, co_owner, side, .. } = SideDoor::open().await;
    members::remove(&t.app, &t.owner, user_of(&co_owner)).await.unwrap();
    let here = format!("/e/{}/settings/environments", side.env());
    assert!(!co_owner.page(&here).await.ok().select("main").concat().contains("Production"));
    for action in ["join", "retire"] {
        assert_eq!(co_owner.submit(&format!("{here}/{}/{action}", t.scope.environment), &[]).await.status, 403);
    }
}

#[tokio::test]
async fn a_change_is_logged_in_every_environment_where_it_has_effect() {
    let Rig { t, connection, provider, .. } = Rig::labeled(2, right_answer).await;
    let staging = add_scope(&t, &t.owner, Level::Environment, "Staging").await;
    let apart = add_scope(&t, &t.owner, Level::Workspace, "Another team").await;
    let (before, apart_before) = (log_of(&t, &t.owner).await.len(), log_of(&t, &apart).await);

    let elsewhere = format!("{}/elsewhere", provider.url);
    let moved = json!({"base_url": elsewhere, "secret": "another"});
    connections::update(&t.app, &staging, connection, typed(moved)).await.unwrap();
    connections::update(&t.app, &staging, connection, typed(json!({"secret": "", "accept_outage": true})))
        .await
        .unwrap();
    connections::set_grants(&t.app, &staging, connection, typed(json!({"grants": ["judge"]}))).await.unwrap();
    let price = json!({"model": "big-1", "price": {"input": "9", "output": "9"}});
    bounds::confirm(&t.app, &staging, connection, typed(price)).await.unwrap();
    budget::set_limits(&t.app, &staging, typed(json!({"monthly_nano_usd": 1}))).await.unwrap();
    scopes::set_sample_limit(&t.app, &staging, 60).await.unwrap();
    scopes::rename(&t.app, &staging, &[(Level::Gateway, "Shared"), (Level::Environment, "Staging 2")]).await.unwrap();

    let mut log = log_of(&t, &t.owner).await;
    log.retain(|event| event.ends_with("(from Staging)"));
    for words in
        ["/elsewhere, key changed", "key removed", "for judging", "big-1", "budget", "sample limit", "the gateway"]
    {
        assert_eq!(log.iter().filter(|event| event.contains(words)).count(), 1, "“{words}” in {log:#?}");
    }
    assert_eq!(log_of(&t, &t.owner).await.len(), before + 7, "Staging's own name is not Production's concern");
    assert_eq!(log_of(&t, &apart).await, apart_before);
}
