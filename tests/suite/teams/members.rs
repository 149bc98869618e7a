use futures_util::future::join_all;
use switchproof::app::{
    Paging, access,
    team::members::{self, Membership},
};
use switchproof_domain::{
    refusal::Code,
    team::{access::Role, permission::Permission},
};

use super::{HOME, MEMBERS, logged, user_of};
use crate::support::TestApp;

#[tokio::test]
async fn a_role_and_a_grant_change_at_once_move_the_epoch_and_are_audited() {
    let t = TestApp::start().await;
    let (owner, (member, email)) = (t.person(Role::Owner, false).await, t.member(Role::Viewer, false).await);
    let (page, before) = (format!("{MEMBERS}/{}", member.person().unwrap()), t.epoch().await);
    assert_eq!(owner.page(&page).await.attributes("[checked]", "value"), ["viewer"]);

    owner.submit(&page, &[("role", "viewer")]).await.redirect();
    assert_eq!(t.epoch().await, before, "nothing changed");
    owner.submit(&page, &[("role", "admin"), ("content_grant", "true")]).await.redirect();
    assert!(t.epoch().await > before);
    let now = access::enter(&t.app, member.credential, member.env()).await.unwrap();
    assert!(now.has(Permission::ReleasesDeploy) && now.has(Permission::ContentRead));
    assert_eq!(logged(&t, "member_changed").await, [format!("Changed {email} from viewer to admin")]);
    assert_eq!(logged(&t, "content_grant_changed").await, [format!("Gave the content grant to {email}")]);
}

#[tokio::test]
async fn only_an_owner_of_this_environment_changes_its_members() {
    let t = TestApp::start().await;
    let (admin, outsider) =
        (t.person(Role::Admin, true).await, t.other_organization().await.person(Role::Owner, true).await);
    let page = format!("{MEMBERS}/{}", user_of(&admin));
    for (caller, status) in [(&admin, 403), (&outsider, 404), (&outsider.in_scope(t.scope), 404)] {
        assert_eq!(caller.submit(&page, &[("role", "owner")]).await.status, status);
        assert_eq!(caller.submit(&format!("{page}/remove"), &[]).await.status, status);
    }
}

#[tokio::test]
async fn a_removed_member_loses_the_environment_on_their_next_request() {
    let t = TestApp::start().await;
    let (owner, member) = (t.person(Role::Owner, false).await, t.person(Role::Admin, true).await);
    owner.submit(&format!("{MEMBERS}/{}/remove", user_of(&member)), &[]).await.redirect();
    assert_eq!(member.page(HOME).await.status, 404);
    member.page("/").await.ok().shows("You are not in any environment");
    assert_eq!(logged(&t, "member_removed").await.len(), 1);
}

#[tokio::test]
async fn the_last_owner_can_neither_leave_nor_step_down() {
    let t = TestApp::start().await;
    let owner = t.person(Role::Owner, false).await;
    owner.submit(&format!("{MEMBERS}/{}/remove", t.owner.person().unwrap()), &[]).await.redirect();
    let page = format!("{MEMBERS}/{}", user_of(&owner));
    for reply in [owner.submit(&page, &[("role", "admin")]).await, owner.submit(&format!("{page}/remove"), &[]).await] {
        assert_eq!(reply.shows(Code::LastOwner.sentence()).status, 409);
    }
    owner.submit(&page, &[("role", "owner"), ("content_grant", "true")]).await.redirect();
}

#[tokio::test]
async fn owners_who_all_step_down_or_remove_each_other_at_once_leave_one() {
    for (target, removing) in [(0, false), (0, true), (1, true)] {
        let t = TestApp::start().await;
        let (viewer, _) = t.member(Role::Viewer, false).await;
        let mut owners = vec![t.owner.clone()];
        for _ in 0..if target == 0 { 7 } else { 1 } {
            owners.push(t.member(Role::Owner, false).await.0);
        }
        join_all(owners.iter().enumerate().map(async |(index, owner)| {
            let user = owners[(index + target) % owners.len()].person().unwrap();
            match removing {
                true => members::remove(&t.app, owner, user).await.map(drop),
                false => {
                    members::change(&t.app, owner, user, Membership { role: Role::Admin, content_grant: false }).await
                }
            }
        }))
        .await;
        let left = members::list(&t.app, &viewer, Paging::default()).await.unwrap().items;
        assert_eq!(left.iter().filter(|member| member.role == Role::Owner).count(), 1);
    }
}
