use futures_util::future::join_all;
use switchproof::app::team::{
    members::{self, Membership},
    scopes::{self, NewScope},
};
use switchproof_domain::{
    money::NanoUsd,
    team::{access::Role, membership::Level},
    timestamp::Duration,
};

use super::{HOME, MEMBERS, logged, path, signed_in, token, user_of};
use crate::support::{Caller, PASSWORD, Reply, TestApp};

const INVITE: &str = "/e/{env}/settings/members/invite";

async fn invite(owner: &Caller, email: &str) -> String {
    let page = owner.submit(INVITE, &[("email", email), ("role", "admin"), ("content_grant", "true")]).await.ok();
    page.select(".copy code").remove(0)
}

async fn join(caller: &Caller, link: &str) -> Reply {
    caller.submit("/join", &[("token", token(link)), ("name", "Grace"), ("password", PASSWORD)]).await
}

#[tokio::test]
async fn a_link_makes_one_member_with_its_role_and_grant() {
    let t = TestApp::start().await;
    let owner = t.person(Role::Owner, false).await;
    let (link, before) = (invite(&owner, "Grace@example.com").await, t.epoch().await);
    assert!(!owner.page(MEMBERS).await.shows("grace@example.com").text.contains(token(&link)));
    t.anonymous().page(&path(&link)).await.shows("invited grace@example.com as admin with the content grant");

    let mut statuses = join_all((0..3).map(async |_| join(&t.anonymous(), &link).await.status)).await;
    statuses.sort_unstable();
    assert_eq!(statuses, [303, 410, 410]);
    let grace = signed_in(&t, "grace@example.com").await;
    assert!(grace.page(MEMBERS).await.select("tbody tr").contains(&"Grace Yougrace@example.com Admin Content".into()));
    assert!(t.epoch().await > before);
    assert_eq!(logged(&t, "member_joined").await, ["grace@example.com joined as admin with the content grant"]);

    let again = owner.submit(INVITE, &[("email", "grace@example.com"), ("role", "viewer")]).await;
    assert_eq!(again.shows("already a member").status, 409);
    assert_eq!(grace.submit(INVITE, &[("email", "eve@example.com"), ("role", "owner")]).await.status, 403);
}

#[tokio::test]
async fn a_link_dies_when_replaced_revoked_or_old_or_when_its_maker_steps_down() {
    let t = TestApp::start().await;
    let owner = t.person(Role::Owner, false).await;
    let works = async |link: &str| t.anonymous().page(&path(link)).await.status == 200;

    let (replaced, revoked) = (invite(&owner, "a@example.com").await, invite(&owner, "a@example.com").await);
    assert_eq!((works(&replaced).await, works(&revoked).await), (false, true));
    let revoke = owner.page(MEMBERS).await.attributes("td form", "action").remove(0);
    owner.submit(&revoke, &[]).await.redirect();
    assert!(!works(&revoked).await);

    let old = invite(&owner, "b@example.com").await;
    t.app.clock.shift(Duration::days(7));
    assert_eq!(join(&t.anonymous(), &old).await.status, 410);

    let orphaned = invite(&owner, "c@example.com").await;
    members::change(&t.app, &t.owner, user_of(&owner), Membership { role: Role::Admin, content_grant: false })
        .await
        .unwrap();
    assert!(!works(&orphaned).await);
}

#[tokio::test]
async fn a_link_for_an_existing_account_is_accepted_only_by_that_account() {
    let t = TestApp::start().await;
    let (owner, (_, email)) = (t.person(Role::Owner, false).await, t.member(Role::Viewer, false).await);
    let staging = NewScope {
        level: Level::Environment,
        name: "Staging".into(),
        monthly_budget: NanoUsd::ZERO,
        content_grant: false,
    };
    let mut scope = t.scope;
    scope.environment = scopes::create(&t.app, owner.access.as_ref().unwrap(), staging).await.unwrap();
    let link = invite(&owner.in_scope(scope), &email).await;
    let accept = |caller: &Caller| caller.submit("/join", &[("token", token(&link))]);

    t.anonymous().page(&path(&link)).await.shows("Sign in to accept");
    assert_eq!(join(&t.anonymous(), &link).await.status, 409);
    assert_eq!(accept(&owner).await.status, 403);

    let member = signed_in(&t, &email).await.in_scope(scope);
    assert_eq!(member.page(HOME).await.status, 404);
    accept(&member).await.redirect();
    member.page(HOME).await.ok();
}

#[tokio::test]
async fn an_account_cannot_join_another_organization() {
    let t = TestApp::start().await;
    let (_, outsider) = t.other_organization().await.member(Role::Owner, true).await;
    let link = invite(&t.person(Role::Owner, false).await, &outsider).await;
    let reply = signed_in(&t, &outsider).await.submit("/join", &[("token", token(&link))]).await;
    assert_eq!(reply.shows("another organization").status, 403);
}
