use std::process::Command;

use futures_util::future::join_all;
use serde_json::json;
use switchproof::app::team::{accounts, invitations, keys};
use switchproof_domain::{
    refusal::Code,
    team::access::{KeyKind, Permissions, Role},
    timestamp::Duration,
};

use super::{HOME, is_signed_in, logged, path, signed_in, token};
use crate::support::{Caller, PASSWORD, Reply, TestApp, typed};

const NEW_PASSWORD: &str = "another password for tests";

async fn attempt(caller: &Caller, email: &str, password: &str, forwarded_for: &str) -> Reply {
    caller
        .submit("/sign-in", &[("email", email), ("password", password)])
        .header("x-forwarded-for", forwarded_for)
        .await
}

async fn behind_a_proxy() -> TestApp {
    TestApp::with(|settings| settings.trusted_proxies = vec!["127.0.0.0/8".parse().unwrap()]).await
}

fn cookie(reply: &Reply) -> String {
    reply.header("set-cookie").split(';').next().unwrap().to_owned()
}

#[tokio::test]
async fn sign_in_returns_to_the_page_that_was_asked_for_and_never_to_another_site() {
    let t = TestApp::start().await;
    let (caller, (_, email)) = (t.anonymous(), t.member(Role::Viewer, false).await);
    let sign_in = caller.page("/e/{env}/settings/keys?cursor=50").await.redirect();
    let next = caller.page(&sign_in).await.attributes("[name=next]", "value").remove(0);
    assert_eq!(next, format!("/e/{}/settings/keys?cursor=50", t.scope.environment));

    for (asked, taken) in [
        (&*next, &*next),
        ("//example.com", "/"),
        ("/\\example.com", "/"),
        ("https://example.com", "/"),
        ("/a\nb", "/"),
    ] {
        let reply = caller.submit("/sign-in", &[("email", &email), ("password", PASSWORD), ("next", asked)]).await;
        assert_eq!(reply.redirect(), taken);
    }
}

#[tokio::test]
async fn a_wrong_password_and_an_unknown_account_answer_alike() {
    let t = TestApp::start().await;
    let (_, email) = t.member(Role::Viewer, false).await;
    for email in [&*email, "nobody@example.com"] {
        let reply = attempt(&t.anonymous(), email, "not the password", "").await;
        assert_eq!(reply.shows("do not match an account").status, 401);
        assert_eq!(reply.attributes("[name=email]", "value"), [email]);
    }
}

#[tokio::test]
async fn each_sign_in_takes_a_new_session_id_and_sign_out_ends_it() {
    let t = TestApp::start().await;
    let (caller, (_, email)) = (t.anonymous(), t.member(Role::Viewer, false).await);
    let status_with = async |cookie: &str| t.anonymous().page(HOME).header("cookie", cookie).await.status;
    let first = cookie(&attempt(&caller, &email, PASSWORD, "").await);
    assert_eq!(status_with(&first).await, 200);
    let second = cookie(&attempt(&caller, &email, PASSWORD, "").await);
    assert_eq!((status_with(&first).await, status_with(&second).await), (303, 200));
    caller.submit("/sign-out", &[]).await.redirect();
    assert_eq!(status_with(&second).await, 303);
}

#[tokio::test]
async fn the_cookie_is_secure_when_the_public_url_is() {
    for (public_url, secure) in [("http://example.com", false), ("https://example.com", true)] {
        let t = TestApp::with(|settings| settings.public_url = public_url.into()).await;
        let reply = attempt(&t.anonymous(), &t.member(Role::Viewer, false).await.1, PASSWORD, "").await;
        let cookie = reply.header("set-cookie");
        assert!(cookie.contains("HttpOnly") && cookie.contains("SameSite=Lax"), "{cookie}");
        assert_eq!((cookie.contains("Secure"), cookie.starts_with("__Host-")), (secure, secure));
    }
}

#[tokio::test]
async fn an_account_takes_ten_failures_a_minute_however_they_arrive() {
    let t = behind_a_proxy().await;
    let (caller, (_, email)) = (t.anonymous(), t.member(Role::Viewer, false).await);
    let guesses = (0..16).map(async |n| attempt(&caller, &email, "a guess", &format!("192.0.2.{n}")).await.status);
    let statuses = join_all(guesses).await;
    assert_eq!([401, 429].map(|status| statuses.iter().filter(|seen| **seen == status).count()), [10, 6]);

    let other_node = t.other_node(|_| ()).await;
    assert_eq!(attempt(&other_node.anonymous(), &email, PASSWORD, "").await.status, 429);
    t.app.clock.shift(Duration::MINUTE);
    attempt(&caller, &email, PASSWORD, "").await.redirect();
}

#[tokio::test]
async fn an_address_takes_ten_failures_and_only_a_trusted_proxy_can_name_it() {
    let behind_another =
        TestApp::with(|settings| settings.trusted_proxies = vec!["10.0.0.1/32".parse().unwrap()]).await;
    for (t, status_from_elsewhere) in
        [(behind_a_proxy().await, 303), (TestApp::start().await, 303), (behind_another, 429)]
    {
        let (caller, (_, email)) = (t.anonymous(), t.member(Role::Viewer, false).await);
        for _ in 0..10 {
            assert_eq!(
                attempt(&caller, &t.member(Role::Viewer, false).await.1, "a guess", "192.0.2.1").await.status,
                401
            );
        }
        assert_eq!(attempt(&caller, &email, PASSWORD, "192.0.2.2, 192.0.2.1").await.status, 429);
        assert_eq!(attempt(&caller, &email, PASSWORD, "192.0.2.2").await.status, status_from_elsewhere);
    }
}

#[tokio::test]
async fn a_tls_proxy_that_names_no_client_does_not_make_everyone_share_one_limit() {
    for (public_url, status) in [("https://example.com", 303), ("http://example.com", 429)] {
        let t = TestApp::with(|settings| settings.public_url = public_url.into()).await;
        let (caller, (_, guessed), (_, other)) =
            (t.anonymous(), t.member(Role::Viewer, false).await, t.member(Role::Viewer, false).await);
        for _ in 0..10 {
            assert_eq!(attempt(&caller, &guessed, "a guess", "").await.status, 401);
        }
        assert_eq!(attempt(&caller, &guessed, PASSWORD, "").await.status, 429);
        assert_eq!(attempt(&caller, &other, PASSWORD, "").await.status, status);
    }
}

#[tokio::test]
async fn honest_sign_ins_are_never_limited() {
    let t = TestApp::start().await;
    let (_, email) = t.member(Role::Viewer, false).await;
    join_all((0..24).map(|_| signed_in(&t, &email))).await;
}

#[tokio::test]
async fn a_sign_in_link_works_once() {
    let t = TestApp::start().await;
    let link = accounts::sign_in_link(&t.app, t.owner.person().unwrap()).await.unwrap();
    let (first, second) = (t.anonymous(), t.anonymous());
    assert_eq!(first.page(&format!("/reset-password?token={}", token(&link))).await.status, 410);
    first.page(&path(&link)).await.redirect();
    assert_eq!(second.page(&path(&link)).await.status, 410);
    assert_eq!((is_signed_in(&first).await, is_signed_in(&second).await), (true, false));
}

#[tokio::test]
async fn changing_a_password_needs_the_old_one_and_signs_other_devices_out() {
    let t = TestApp::start().await;
    let (_, email) = t.member(Role::Viewer, false).await;
    let (laptop, phone) = (signed_in(&t, &email).await, signed_in(&t, &email).await);
    let change =
        |current, new| laptop.submit("/e/{env}/account/password", &[("current_password", current), ("password", new)]);
    assert_eq!(change("a guess", NEW_PASSWORD).await.attributes("[aria-invalid]", "name"), ["current_password"]);
    assert_eq!(change(PASSWORD, "short").await.attributes("[aria-invalid]", "name"), ["password"]);
    assert!(is_signed_in(&phone).await);

    laptop.page(&change(PASSWORD, NEW_PASSWORD).await.redirect()).await.shows("Your password is changed");
    assert!(!is_signed_in(&phone).await);
    assert_eq!(attempt(&phone, &email, PASSWORD, "").await.status, 401);
    attempt(&phone, &email, NEW_PASSWORD, "").await.redirect();
    assert_eq!(logged(&t, "password_changed").await, [format!("Changed the password of {email}")]);
}

#[tokio::test]
async fn signing_out_everywhere_ends_only_that_persons_sessions() {
    let t = TestApp::start().await;
    let (_, email) = t.member(Role::Viewer, false).await;
    let (laptop, phone, colleague) =
        (signed_in(&t, &email).await, signed_in(&t, &email).await, t.person(Role::Viewer, false).await);
    laptop.submit("/e/{env}/account/sign-out-everywhere", &[]).await.redirect();
    assert_eq!(join_all([&laptop, &phone, &colleague].map(is_signed_in)).await, [false, false, true]);
}

#[tokio::test]
async fn the_operators_reset_locks_the_account_until_its_link_is_used() {
    let t = TestApp::start().await;
    let (_, email) = t.member(Role::Viewer, false).await;
    let device = signed_in(&t, &email).await;
    let reset = async |email: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_switchproof"));
        command.args(["reset-password", email, "--public-url", &t.url, "--data-dir"]).arg(&t.app.settings.data_dir);
        command.envs(t.app.settings.database_url.iter().map(|url| ("SWITCHPROOF_DATABASE_URL", url)));
        tokio::process::Command::from(command).output().await.unwrap()
    };
    assert_eq!(reset("nobody@example.com").await.status.code(), Some(2));
    let link = String::from_utf8(reset(&email).await.stdout).unwrap().trim().to_owned();
    assert!(!is_signed_in(&device).await);
    assert_eq!(attempt(&device, &email, PASSWORD, "").await.status, 401);

    let choose = |password| device.submit("/reset-password", &[("token", token(&link)), ("password", password)]);
    device.page(&path(&link)).await.ok();
    assert_eq!(choose("short").await.status, 422);
    choose(NEW_PASSWORD).await.redirect();
    assert!(is_signed_in(&device).await);
    assert_eq!(choose(PASSWORD).await.status, 410);
}

#[tokio::test]
async fn the_operators_reset_ends_the_accounts_management_keys_and_invitations() {
    let t = TestApp::start().await;
    let ((person, email), colleagues_key) = (t.member(Role::Owner, false).await, t.full_key().await);
    let key = keys::create(&t.app, &person, KeyKind::Management, "Laptop", Permissions::clone(&person)).await.unwrap();
    let invited =
        invitations::invite(&t.app, &person, "new@example.com", typed(json!({"role": "owner"}))).await.unwrap();

    accounts::reset_password(&t.app, &email).await.unwrap();
    t.anonymous().with_secret(key.secret).get("/drafts").await.refused(Code::Unauthenticated);
    assert!(invitations::offer(&t.app, token(&invited)).await.is_err());
    colleagues_key.get("/drafts").await.ok();
    assert_eq!(logged(&t, "key_revoked").await, ["Revoked the management key “Laptop”"]);
}
