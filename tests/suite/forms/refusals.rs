//! A refusal names the thing and the fix, in the words of the page that shows it.

use serde_json::json;
use switchproof::app::{cases, runs::samples::ChosenCase};
use switchproof_domain::{cases::sample::ComparisonKind, team::access::Role};

use super::filled::{Filled, form_on, open};
use crate::support::{BIG, Caller, Rig, TestApp, asking, right_answer, typed};

async fn admin_of(rig: &Rig) -> Caller {
    rig.t.person(Role::Admin, true).await
}

#[tokio::test]
async fn an_owner_without_the_grant_is_led_to_give_it_to_themselves() {
    let t = TestApp::start().await;
    let edit = format!("/e/{{env}}/cases/{}/edit", t.cases(1).await[0].case_id);
    let owner = t.person(Role::Owner, false).await;
    let refused = owner.page(&edit).await;
    assert!(!refused.shows("Give it to yourself").text.contains("Ask an owner"));
    let own_page = refused.attributes(".problem a.primary", "href").remove(0);
    form_on(&owner, &own_page, &own_page).await.typing("content_grant=true").send(&owner).await.redirect();
    owner.page(&edit).await.ok();
    t.person(Role::Admin, false).await.page(&edit).await.shows("See who holds what");
}

#[tokio::test]
async fn a_definition_says_which_examples_stand_in_its_way() {
    let rig = Rig::labeled(2, right_answer).await;
    let admin = admin_of(&rig).await;
    let bare = cases::add(&rig.t.app, &rig.t.owner, vec![typed(json!({"request": asking("Hello")}))]).await.unwrap();
    let case = bare.cases[0].case_id;
    let example = json!({"origin": "saved_case", "item_id": case, "case_id": case, "case_version": 1});
    let dataset = rig.definition(Some(example)).await["selection"]["dataset"]["dataset_id"].take();
    let page = format!("/e/{{env}}/definitions/new?dataset={}&dataset_version=1", dataset.as_str().unwrap());
    let refused = form_on(&admin, &page, "/e/{env}/definitions/new").await.send(&admin).await;
    let said = refused.select("[role=alert]").concat();
    assert!(said.contains("Example 3 has no expected label") && !said.contains('_'), "{said}");
}

#[tokio::test]
async fn a_blocker_names_its_cases_and_a_limit_in_plain_words() {
    let rig = Rig::labeled(2, right_answer).await;
    let (t, admin) = (&rig.t, admin_of(&rig).await);
    let two_answers = json!({"messages": [{"role": "user", "content": "Hello"}], "n": 2});
    let added = cases::add(&t.app, &t.owner, vec![typed(json!({"request": two_answers, "expected_label": "a"}))]);
    let odd = ChosenCase::new(added.await.unwrap().cases[0].case_id, 1, false);
    let comparison = t.comparison(ComparisonKind::Labeled, &[&rig.cases[..], &[odd]].concat()).await;
    let builder = format!("/e/{{env}}/comparisons/{comparison}/builder");
    let plan = form_on(&admin, &builder, &builder).await.typing("ceiling=1&timeout_seconds=0").send(&admin).await;
    let (preflight, _) = open(&admin, &plan.redirect()).await;
    preflight.shows("This concerns case 3.").shows("The timeout must be between 1 and");
    assert!(!preflight.select("#checks").concat().contains("timeout_seconds"));
}

#[tokio::test]
async fn a_deploy_that_lost_the_race_says_so_and_can_be_sent_again() {
    let rig = Rig::labeled(2, right_answer).await;
    let admin = admin_of(&rig).await;
    let page = format!("/e/{{env}}/releases/{}", rig.candidate);
    let old = form_on(&admin, &page, &format!("{page}/deploy")).await;
    rig.t.go_live(rig.t.draft(rig.connection, BIG).await).await;
    let refused = old.send(&admin).await;
    assert!(!refused.shows("See what is live now").select("[role=alert]").concat().contains("head"));
    assert_ne!(Filled::find(&refused, &page, &format!("{page}/{{verb}}")).values("expected_revision"), ["1"]);
}

#[tokio::test]
async fn a_typed_example_without_a_name_marks_its_name_field() {
    let rig = Rig::labeled(2, right_answer).await;
    let admin = admin_of(&rig).await;
    let dataset = rig.definition(None).await["selection"]["dataset"]["dataset_id"].take();
    let page = format!("/e/{{env}}/datasets/{}", dataset.as_str().unwrap());
    let refused =
        form_on(&admin, &page, &format!("{page}/author")).await.typing("name=+&question=Hi").send(&admin).await;
    assert_eq!(refused.select("#f-name-note"), ["Enter a name on one line."]);
}

#[tokio::test]
async fn a_label_check_describes_an_empty_pointer() {
    let t = TestApp::start().await;
    let admin = t.person(Role::Admin, true).await;
    let page = "/e/{env}/scorers/new";
    let typed = "name=Whole&check=0&kind_0=label&part_0=pointer";
    let saved = form_on(&admin, page, page).await.typing(typed).send(&admin).await;
    open(&admin, &saved.redirect()).await.0.shows("The whole JSON equals the label");
}
