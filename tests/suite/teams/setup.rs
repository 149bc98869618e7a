use futures_util::future::join_all;
use switchproof::app::{
    App, Scope, access,
    money::budget,
    team::{scopes, setup},
};
use switchproof_domain::{
    money::NanoUsd,
    team::{access::Credential, permission::Permission},
    timestamp::Duration,
};

use super::{path, token};
use crate::support::{Caller, PASSWORD, Reply, TestApp};

fn visitor(url: &str) -> Caller {
    use switchproof::system::new_id;
    Caller::new(
        url,
        Scope { org: new_id(), workspace: new_id(), app: new_id(), gateway: new_id(), environment: new_id() },
    )
}

async fn link(app: &App) -> String {
    setup::link(app).await.unwrap().unwrap()
}

async fn complete(caller: &Caller, link: &str, email: &str, budget: &str) -> Reply {
    let fields =
        [("token", token(link)), ("name", "Ada"), ("email", email), ("password", PASSWORD), ("monthly_budget", budget)];
    caller.submit("/setup", &fields).await
}

#[tokio::test]
async fn the_link_makes_one_owner_whose_content_grant_is_not_implied() {
    let node = TestApp::empty().await;
    let (ada, link) = (visitor(&node.url), link(&node.app).await);
    ada.page("/sign-in").await.shows("has no owner yet");
    assert_eq!(ada.page("/setup?token=guessed").await.status, 410);
    assert!(ada.page(&path(&link)).await.ok().attributes("[name=content_grant]", "checked").is_empty());

    let refused = complete(&ada, &link, "ada@example.com", "1,50").await;
    assert_eq!(refused.status, 422);
    assert_eq!(refused.attributes("[aria-invalid]", "name"), ["monthly_budget"]);
    assert_eq!(refused.attributes("[name=email]", "value"), ["ada@example.com"]);
    assert!(!refused.text.contains(PASSWORD));

    let home = complete(&ada, &link, "Ada@Example.com", "12.50").await.redirect();
    ada.page(&home).await.ok();
    let user = switchproof::app::team::accounts::sign_in(&node.app, "ada@example.com", PASSWORD, None).await.unwrap();
    let environment = scopes::places(&node.app, user).await.unwrap()[0].id;
    let owner = access::enter(&node.app, Credential::Person(user), environment).await.unwrap();
    assert!(owner.has(Permission::MembersManage) && !owner.has(Permission::ContentRead));
    assert!(owner.environment.protects_once_released && !owner.environment.protected);
    assert_eq!(budget::get(&node.app, &owner).await.unwrap().remaining_nano_usd, NanoUsd(12_500_000_000));

    assert_eq!(complete(&visitor(&node.url), &link, "eve@example.com", "1").await.status, 410);
    assert_eq!(setup::link(&node.app).await.unwrap(), None);
}

#[tokio::test]
async fn of_racing_set_ups_one_wins() {
    let node = TestApp::empty().await;
    let links = [link(&node.app).await, link(&node.app).await];
    let attempts = (0..4)
        .map(async |n| complete(&visitor(&node.url), &links[n % 2], &format!("{n}@example.com"), "1").await.status);
    let mut statuses = join_all(attempts).await;
    statuses.sort_unstable();
    assert_eq!(statuses, [303, 410, 410, 410]);
}

#[tokio::test]
async fn the_link_lasts_a_day() {
    let node = TestApp::empty().await;
    let link = link(&node.app).await;
    node.app.clock.shift(Duration::hours(25));
    assert_eq!(complete(&visitor(&node.url), &link, "ada@example.com", "1").await.status, 410);
}

#[tokio::test]
async fn the_owner_joins_an_organization_that_a_command_made() {
    let node = TestApp::empty().await;
    let mut tx = node.app.db.write().await.unwrap();
    let made = setup::create_organization(&node.app, &mut tx, "Example", NanoUsd(7)).await.unwrap();
    tx.commit().await.unwrap();

    let ada = Caller::new(&node.url, made);
    let home = complete(&ada, &link(&node.app).await, "ada@example.com", "50").await.redirect();
    assert_eq!(home, format!("/e/{}", made.environment));
    assert_eq!(ada.page("/e/{env}/settings/audit").await.ok().select(".switcher a").len(), 2);
}
