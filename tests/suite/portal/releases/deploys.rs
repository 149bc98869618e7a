use serde_json::json;
use switchproof::{
    app::{
        releases::{self, deployments},
        team::{members, scopes},
        traffic::serving,
    },
    store,
    system::new_id,
};
use switchproof_domain::{refusal::Code, team::access::Role};

use crate::support::{Rig, eventually, right_answer, typed};

const DEPLOY: &str = "form[action$=deploy]";
const ROLL_BACK: &str = "form[action$=rollback]";
const RELEASES: &str = "/e/{env}/releases";

#[tokio::test]
async fn a_draft_is_released_untested_deployed_once_and_rolled_back() {
    let rig = Rig::labeled(2, right_answer).await;
    let admin = rig.t.person(Role::Admin, true).await;
    let draft = admin.page(&format!("/e/{{env}}/configuration/drafts/{}", rig.draft)).await.ok();
    let release = admin.follow_form(&draft, "form[action$=releases]", &[]).await;
    assert_eq!(release.shows("It cites no comparison").select("#changes ins"), ["small-1"]);
    assert_eq!(rig.t.person(Role::Reviewer, true).await.send_form(&release, DEPLOY, &[]).await.status, 403);

    for _ in 0..2 {
        admin.follow_form(&release, DEPLOY, &[("reason", "The old model is retiring.")]).await.shows("small-1 Live");
    }
    let list = admin.page(RELEASES).await.ok();
    admin.follow_form(&list, ROLL_BACK, &[]).await.shows("Release 1: big-1 Live");

    let list = admin.page(RELEASES).await.ok();
    list.shows("The old model is retiring.");
    let history = list.select(".timeline p:first-child");
    assert_eq!(history, ["Rolled back to release 1", "Deployed release 2", "Deployed release 1"]);
    assert!(list.select(ROLL_BACK).is_empty(), "going forward again is a deploy");
    admin.send_form(&release, DEPLOY, &[]).await.shows("Someone deployed or rolled back first");
}

#[tokio::test]
async fn the_head_is_polled_until_every_gateway_serves_it() {
    let rig = Rig::labeled(2, right_answer).await;
    let (viewer, app, lagging) = (rig.t.person(Role::Viewer, false).await, &rig.t.app, new_id());
    let report = async |serving_version| {
        let mut tx = app.db.write().await.unwrap();
        store::traffic::serving::report(&mut tx, lagging, serving_version, app.now()).await.unwrap();
        tx.commit().await.unwrap();
    };
    report(0).await;
    let poll = viewer.page(RELEASES).await.shows("Applying").attributes("#head-state", "hx-get").remove(0);
    report(i64::MAX).await;
    serving::refresh(app).await.unwrap();
    eventually(async || viewer.page(&poll).await.select("[hx-get]").is_empty().then_some(())).await;
    viewer.page(&poll).await.shows("Applied");
}

#[tokio::test]
async fn evidence_that_fell_below_its_bar_must_be_accepted() {
    let rig = Rig::labeled(2, right_answer).await;
    let (run, admin) = (rig.run().await, rig.t.person(Role::Admin, false).await);
    let new = json!({"draft_revision": rig.draft, "comparison": rig.t.decide(run, "change_route").await});
    let release = releases::create(&rig.t.app, &rig.t.owner, typed(new)).await.unwrap().release_id;
    let page = admin.page(&format!("{RELEASES}/{release}")).await.ok();
    assert!(page.shows("75.0% less").select("[name=accept_changed_evidence]").is_empty());
    rig.overrule(run, 1, "fail").await;

    let refused = admin.send_form(&page, DEPLOY, &[]).await;
    assert_eq!((refused.status, refused.select("[name=accept_changed_evidence]").len()), (409, 1));
    admin.follow_form(&refused, DEPLOY, &[("accept_changed_evidence", "true")]).await.shows("small-1 Live");
}

#[tokio::test]
async fn a_protected_environment_asks_for_a_reason_and_a_fresh_answer() {
    let rig = Rig::labeled(2, right_answer).await;
    scopes::set_protected(&rig.t.app, &rig.t.owner, true).await.unwrap();
    let admin = rig.t.person(Role::Admin, true).await;
    let page = admin.page(&format!("{RELEASES}/{}", rig.candidate)).await.ok();
    assert_eq!(page.attributes("textarea[required]", "name"), ["reason"]);
    assert_eq!(admin.send_form(&page, DEPLOY, &[]).await.attributes("[aria-invalid]", "name"), ["reason"]);

    let refused = admin.send_form(&page, DEPLOY, &[("reason", "An outage.")]).await;
    refused.shows("small-1 has not answered in the last 24 hours");
    rig.run().await;
    admin.follow_form(&refused, DEPLOY, &[]).await.shows("small-1 Live");
}

#[tokio::test]
async fn a_deploy_is_held_to_a_protection_or_a_demotion_that_came_after_it_began() {
    let rig = Rig::labeled(2, right_answer).await;
    let (app, owner, (admin, _)) = (&rig.t.app, &rig.t.owner, rig.t.member(Role::Admin, false).await);
    let refusal = async || {
        let deploy = typed(json!({"release_id": rig.candidate, "expected_revision": 1}));
        deployments::deploy(app, &admin, deploy).await.unwrap_err().into_refusal().code
    };
    scopes::set_protected(app, owner, true).await.unwrap();
    assert_eq!(refusal().await, Code::ReleaseEvidenceRequired);
    members::change(app, owner, admin.person().unwrap(), typed(json!({"role": "viewer"}))).await.unwrap();
    assert_eq!(refusal().await, Code::PermissionDenied);
}
