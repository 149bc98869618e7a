//! What a repeated send shows, to whom, and what is kept for it.

use std::time::Duration as Wait;

use switchproof::app::{
    Paging,
    team::{form_sends, keys, members},
};
use switchproof_domain::{team::access::Role, timestamp::Duration};

use super::filled::{Filled, form_on, open};
use crate::support::{Caller, Gate, PASSWORD, Rig, TestApp, right_answer, typed};

async fn key_form(owner: &Caller) -> Filled {
    form_on(owner, "/e/{env}/settings/keys/new", "/e/{env}/settings/keys").await.typing("name=Nightly")
}

async fn key_count(t: &TestApp) -> usize {
    keys::list(&t.app, &t.owner, Paging::default()).await.unwrap().items.len()
}

#[tokio::test]
async fn a_new_key_is_shown_again_only_to_its_maker_for_minutes_and_is_never_stored() {
    let t = TestApp::start().await;
    let (maker, colleague) = (t.person(Role::Owner, true).await, t.person(Role::Owner, true).await);
    let form = key_form(&maker).await;
    let secret = form.send(&maker).await.ok().select(".copy code").remove(0);
    form.send(&maker).await.shows(&secret);
    for stranger in [&colleague, &t.anonymous()] {
        assert!(!form.send(stranger).await.text.contains(&secret));
    }
    for file in std::fs::read_dir(&t.app.settings.data_dir).unwrap() {
        let stored = std::fs::read(file.unwrap().path()).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&stored).contains(&secret));
    }

    t.app.clock.shift(Duration::minutes(11));
    form_sends::sweep(&t.app).await.unwrap();
    open(&maker, &form.send(&maker).await.redirect()).await.0.shows("sent before, and has been carried out");
    assert_eq!(key_count(&t).await, 1);
    key_form(&maker).await.send(&maker).await.ok();
    assert_eq!(key_count(&t).await, 2, "a fresh form with the same words is a second key");
}

#[tokio::test]
async fn an_answer_is_not_shown_again_after_the_content_grant_is_revoked() {
    let rig = Rig::labeled(2, right_answer).await;
    let admin = rig.t.person(Role::Admin, true).await;
    let trial = format!("/e/{{env}}/cases/{}/try", rig.cases[0].case_id);
    let form = form_on(&admin, &trial, &trial).await;
    form.send(&admin).await.shows("answer 1.");
    let user = admin.access.as_ref().unwrap().person().unwrap();
    members::change(&rig.t.app, &rig.t.owner, user, typed(serde_json::json!({"role": "admin"}))).await.unwrap();
    assert_eq!(form.send(&admin).await.status, 303);
}

#[tokio::test]
async fn a_repeated_sign_in_does_not_bring_back_a_session_that_was_ended() {
    let t = TestApp::start().await;
    let (browser, (_, email)) = (t.anonymous(), t.member(Role::Viewer, false).await);
    let form = form_on(&browser, "/sign-in", "/sign-in").await.typing(&format!("email={email}&password={PASSWORD}"));
    form.send(&browser).await.redirect();
    browser.submit("/e/{env}/account/sign-out-everywhere", &[]).await.redirect();
    form.send(&browser).await;
    assert_eq!(open(&browser, "/").await.1, "/sign-in");
}

#[tokio::test]
async fn a_second_click_that_hangs_up_on_the_first_gets_its_result() {
    let gate = Gate::default();
    let rig = Rig::labeled(2, gate.holding(right_answer)).await;
    let admin = rig.t.person(Role::Admin, true).await;
    let page = format!("/e/{{env}}/connections/{}", rig.connection);
    let form = form_on(&admin, &page, &format!("{page}/test")).await;
    tokio::select! {
        _ = form.send(&admin).into_future() => panic!("the provider has not answered yet"),
        () = rig.provider.received(1) => {}
    }
    let release = async {
        tokio::time::sleep(Wait::from_millis(100)).await;
        gate.open();
    };
    let (second, ()) = tokio::join!(form.send(&admin).into_future(), release);
    open(&admin, &second.redirect()).await.0.shows("answered in");
    assert_eq!(rig.provider.count(), 1);
}

#[tokio::test]
async fn a_refused_form_can_be_sent_again_and_its_error_page_keeps_it() {
    let t = TestApp::start().await;
    let owner = t.person(Role::Owner, true).await;
    let user = owner.access.as_ref().unwrap().person().unwrap();
    let give = async |role| members::change(&t.app, &t.owner, user, typed(serde_json::json!({"role": role}))).await;
    let form = form_on(&owner, "/e/{env}/cases/new", "/e/{env}/cases/new").await.typing("text=Where+is+my+card?");
    give("viewer").await.unwrap();
    let refused = form.send(&owner).await;
    assert_eq!(refused.shows("Where is my card?").status, 403);
    give("admin").await.unwrap();
    let saved = Filled::find(&refused, "", "/e/{env}/cases/new").send(&owner).await;
    assert!(saved.status == 303, "{}", saved.text);
}

#[tokio::test]
async fn a_link_cannot_put_a_form_in_front_of_someone_who_signs_in() {
    let t = TestApp::start().await;
    let page = t.anonymous().page("/sign-in?unsent_to=/e/x/settings/protection&unsent=protected%3Dfalse").await.ok();
    assert!(!page.text.contains("protect"));
}

#[tokio::test]
async fn the_address_of_a_refused_form_leads_to_its_page() {
    let rig = Rig::labeled(2, right_answer).await;
    let owner = rig.t.person(Role::Owner, true).await;
    let (release, connection) = (format!("/releases/{}", rig.candidate), format!("/connections/{}", rig.connection));
    for (address, page) in [
        (format!("{release}/deploy"), release.as_str()),
        (format!("{connection}/bound/remove"), &connection),
        ("/settings/keys/key_000000000000/revoke".to_owned(), "/settings/keys"),
    ] {
        let (opened, here) = open(&owner, &format!("/e/{{env}}{address}")).await;
        assert!(opened.status == 200 && here.split('?').next().unwrap().ends_with(page), "{address} led to {here}");
    }
}
