use serde_json::json;
use switchproof::app::traffic::serving;
use switchproof_domain::team::access::Role;

use crate::support::{BIG, Rig, SMALL, asking, page_of, right_answer, typed};

const DECIDE: &str = "#decide";
const ADOPT: &str = "form[action$=adopt]";
const CHANGE: (&str, &str) = ("action", "change_route");

#[tokio::test]
async fn adoption_names_untested_routes_and_a_double_click_adopts_once() {
    let mut rig = Rig::labeled(2, right_answer).await;
    let to = |model| json!({"connection_id": rig.connection, "model": model});
    let revision = rig.t.draft_of(json!({"*": to(SMALL), "summaries": to("judge-1")})).await;
    rig.plan.candidate = typed(json!({"kind": "saved_draft_revision", "revision": revision}));
    let (_, run, admin) = (rig.run().await, rig.run().await, rig.t.person(Role::Admin, true).await);

    let page = admin.page(&page_of(run, "/decision")).await.ok();
    assert_eq!(page.select("#attempts a"), ["Cheaper model, run 1"]);
    let page = admin.follow_form(&page, DECIDE, &[CHANGE, ("rationale", "A quarter of the price.")]).await;
    assert_eq!(page.select(&format!("{ADOPT} code")), ["summaries"]);

    let (first, second) = tokio::join!(admin.send_form(&page, ADOPT, &[]), admin.send_form(&page, ADOPT, &[]));
    assert_eq!(first.redirect(), second.redirect());
    admin.page(&first.redirect()).await.shows("A quarter of the price.").shows("No case exercised summaries");
    admin.page(&page_of(run, "/decision")).await.shows("Adopted as release 3, which is not deployed yet");
}

#[tokio::test]
async fn changed_evidence_replaces_the_adoption_button_until_someone_decides_again() {
    let rig = Rig::labeled(2, right_answer).await;
    let (run, admin) = (rig.run().await, rig.t.person(Role::Admin, true).await);
    let stale = admin.follow_form(&admin.page(&page_of(run, "/decision")).await, DECIDE, &[CHANGE]).await;
    rig.overrule(run, 1, "pass").await;

    assert_eq!(admin.send_form(&stale, ADOPT, &[]).await.status, 409);
    let page = admin.send_form(&stale, DECIDE, &[CHANGE, ("rationale", "Still good.")]).await;
    page.shows("A verdict changed while you were deciding").shows("Evidence changed since this decision");
    assert!(page.select(ADOPT).is_empty());

    let page = admin.follow_form(&page, DECIDE, &[]).await;
    assert_eq!((page.select(ADOPT).len(), page.select("#revisions li").len()), (1, 2));
    assert_eq!(page.select("#decision blockquote"), ["Still good."]);
    page.shows("big-1 goes on serving traffic.");

    rig.t.go_live(rig.t.draft(rig.connection, BIG).await).await;
    let page = admin.page(&page_of(run, "/decision")).await;
    assert!(page.shows("The baseline is no longer the live release").select(ADOPT).is_empty());
    page.shows("big-1 is no longer live, and this does not bring it back.");
}

#[tokio::test]
async fn the_page_says_why_change_is_not_available() {
    let rig = Rig::labeled(2, right_answer).await;
    let (run, reviewer) = (rig.run().await, rig.t.person(Role::Reviewer, false).await);
    let path = page_of(run, "/decision");
    let page = reviewer.page(&path).await.ok();
    assert_eq!(page.shows("needs permission to deploy").attributes("[disabled]", "value"), [CHANGE.1]);
    assert_eq!(reviewer.send_form(&page, DECIDE, &[CHANGE]).await.status, 403);

    rig.overrule(run, 1, "fail").await;
    let page = reviewer.page(&path).await.ok();
    page.shows("Only evidence that meets the bar supports a change");
    reviewer.follow_form(&page, DECIDE, &[("action", "keep_route")]).await.shows("Decided: keep big-1");
}

#[tokio::test]
async fn an_admin_without_the_content_grant_changes_a_model_and_ships_it_with_its_unseen_prompt() {
    let mut rig = Rig::labeled(2, right_answer).await;
    let live = rig.t.draft_of(json!({"*": {"connection_id": rig.connection, "model": BIG, "system": "Hidden."}})).await;
    rig.plan.baseline = typed(json!({"kind": "applied_release", "release_id": rig.t.go_live(live).await}));
    let admin = rig.t.person(Role::Admin, false).await;
    let mut configuration = admin.get(&format!("/drafts/{live}")).await.data()["configuration"].take();
    configuration["routes"]["*"]["model"] = json!(SMALL);
    let revision = admin.post("/drafts", json!({"configuration": configuration})).await.data()["revision"].take();
    rig.plan.candidate = typed(json!({"kind": "saved_draft_revision", "revision": revision}));

    let page = admin.page(&page_of(rig.run().await, "/decision")).await;
    let page = admin.follow_form(&page, DECIDE, &[CHANGE]).await;
    assert!(!admin.follow_form(&page, ADOPT, &[]).await.text.contains("Hidden."));
    let release = admin.get("/releases").await.data()["items"][0]["release_id"].take();
    admin.post("/releases/deploy", json!({"release_id": release, "expected_revision": 2})).await.ok();
    serving::refresh(&rig.t.app).await.unwrap();
    rig.t.runtime_key().await.chat(asking("Hi")).await.ok();
    let sent = rig.provider.sent().pop().unwrap();
    assert_eq!((sent.model(), &sent.body["messages"][0]["content"]), (SMALL, &json!("Hidden.")));
}
