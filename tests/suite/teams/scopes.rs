use switchproof::app::{Access, access, money::budget};
use switchproof_domain::{
    money::NanoUsd,
    team::{access::Role, permission::Permission},
};

use super::{HOME, logged};
use crate::support::TestApp;

const SETTINGS: &str = "/e/{env}/settings";

async fn current(t: &TestApp) -> Access {
    access::enter(&t.app, t.owner.credential, t.owner.env()).await.unwrap()
}

#[tokio::test]
async fn each_level_shares_what_is_above_it_and_starts_with_its_maker_alone() {
    let t = TestApp::start().await;
    let (owner, admin) = (t.person(Role::Owner, true).await, t.person(Role::Admin, true).await);
    assert!(owner.page(HOME).await.select(".switcher").is_empty());
    let levels = [
        ("environment", [true; 3]),
        ("gateway", [true, true, false]),
        ("application", [true, false, false]),
        ("workspace", [false; 3]),
    ];
    for (level, shared) in levels {
        let fields = [("level", level), ("name", "Second"), ("monthly_budget", "3")];
        assert_eq!(admin.submit(&format!("{SETTINGS}/environments"), &fields).await.status, 403);
        let home = owner.submit(&format!("{SETTINGS}/environments"), &fields).await.redirect();
        assert_eq!(admin.page(&home).await.status, 404);

        let credential = owner.access.as_ref().unwrap().credential;
        let there = access::enter(&t.app, credential, home["/e/".len()..].parse().unwrap()).await.unwrap();
        let (new, old) = (there.scope, t.scope);
        assert_eq!([new.workspace == old.workspace, new.app == old.app, new.gateway == old.gateway], shared);
        assert!(there.has(Permission::MembersManage) && !there.has(Permission::ContentRead));
        let remaining = budget::get(&t.app, &there).await.unwrap().remaining_nano_usd;
        assert_eq!(remaining == NanoUsd(3_000_000_000), level == "workspace");
    }
    assert_eq!(owner.page(HOME).await.select(".switcher a").len(), 5);
    assert_eq!(logged(&t, "environment_created").await.len(), 4);
}

#[tokio::test]
async fn an_admin_raises_the_sample_limit_up_to_ten_thousand() {
    let t = TestApp::start().await;
    let (admin, reviewer) = (t.person(Role::Admin, false).await, t.person(Role::Reviewer, false).await);
    let path = format!("{SETTINGS}/sample-limit");
    for typed in ["10001", "1", "many"] {
        let reply = admin.submit(&path, &[("sample_limit", typed)]).await;
        assert_eq!(reply.shows("from 50 to 10,000").attributes("[aria-invalid]", "value"), [typed]);
    }
    assert_eq!(reviewer.submit(&path, &[("sample_limit", "100")]).await.status, 403);
    admin.submit(&path, &[("sample_limit", "10000")]).await.redirect();
    assert_eq!(current(&t).await.environment.sample_limit, 10_000);
}

#[tokio::test]
async fn only_an_owner_sets_or_lifts_protection() {
    let t = TestApp::start().await;
    let (owner, admin) = (t.person(Role::Owner, false).await, t.person(Role::Admin, false).await);
    let (path, before) = (format!("{SETTINGS}/protection"), t.epoch().await);
    owner.submit(&path, &[("protected", "true")]).await.redirect();
    assert_eq!(admin.submit(&path, &[("protected", "false")]).await.status, 403);
    assert!(current(&t).await.environment.protected && t.epoch().await > before);
    assert_eq!(logged(&t, "settings_changed").await, ["Protected the environment"]);
}

#[tokio::test]
async fn names_are_saved_all_or_none_and_stay_text() {
    let t = TestApp::start().await;
    let admin = t.person(Role::Admin, false).await;
    let rename = |environment| {
        let names = [
            ("workspace", "Support"),
            ("application", "Main application"),
            ("gateway", "Main gateway"),
            ("environment", environment),
        ];
        admin.submit(&format!("{SETTINGS}/names"), &names)
    };
    assert_eq!(rename(" ").await.attributes("[aria-invalid]", "name"), ["environment"]);
    assert!(logged(&t, "settings_changed").await.is_empty());
    rename("<script>live</script>").await.redirect();
    admin.page(&format!("{SETTINGS}/environments")).await.shows("<script>live</script>").shows("Support");
    assert_eq!(logged(&t, "settings_changed").await.len(), 2);
}
