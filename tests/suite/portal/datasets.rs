//! Datasets and definitions in the portal: what one version hands on to the next, and renaming and removing them.

use serde_json::json;
use switchproof::app::{
    Paging,
    cases::{self, CaseChange, CaseRevision},
    runs::{
        RunRef,
        definitions::{self, Definition},
    },
};
use switchproof_domain::{cases::CaseDraft, team::access::Role};

use crate::support::{Caller, Reply, Rig, TestApp, press, right_answer};

/// A definition that was saved from a run of five cases, with the addresses of its pages.
struct Saved {
    rig: Rig,
    admin: Caller,
    run: RunRef,
    definition: String,
    dataset: String,
}

impl Saved {
    async fn from_a_run() -> Self {
        let rig = Rig::labeled(5, right_answer).await;
        let run = rig.run().await;
        let saved = definitions::save_run(&rig.t.app, &rig.t.owner, run).await.unwrap().definition;
        Self {
            admin: rig.t.person(Role::Admin, true).await,
            definition: format!("/e/{{env}}/definitions/{}", saved.definition_id),
            dataset: format!("/e/{{env}}/datasets/{}", saved.dataset.dataset_id),
            run,
            rig,
        }
    }

    /// Presses a button on a page, and returns the page that it leads to.
    async fn press(&self, page: &str, button: &str, typed: &[(&str, &str)]) -> Reply {
        let page = self.admin.page(page).await.ok();
        self.admin.page(&press(&self.admin, &page, button, typed).await.redirect()).await.ok()
    }

    async fn edit_definition(&self, typed: &[(&str, &str)]) -> Definition {
        self.press(&format!("{}/edit", self.definition), "Save the set-up", typed).await;
        definitions::list(&self.rig.t.app, &self.rig.t.owner, Paging::ALL).await.unwrap().items.remove(0)
    }
}

#[tokio::test]
async fn a_growing_dataset_keeps_its_marks_and_its_bar_and_an_earlier_run_does_not_undo_that() {
    let saved = Saved::from_a_run().await;
    let t = &saved.rig.t;
    saved.edit_definition(&[("critical", "case-2"), ("min_pass_count", "4")]).await;
    let newcomer = t.cases(39).await[20].case_id;
    let mark = CaseChange { case_ids: vec![newcomer], critical: Some(true), ..CaseChange::default() };
    cases::change(&t.app, &t.owner, mark).await.unwrap();
    saved.press(&saved.dataset, "Add the cases", &[]).await.shows("Published version 2.");

    let grown = saved.edit_definition(&[]).await;
    assert_eq!((grown.sample_set.case_count, grown.rule.min_pass_count), (39, Some(32)));
    assert_eq!(grown.critical, ["case-2".to_owned(), newcomer.to_string()]);
    let again = definitions::run_again(&t.app, &t.owner, saved.run).await.unwrap().definition;
    assert_eq!((again.version, again.dataset), (grown.version, grown.dataset));
}

#[tokio::test]
async fn a_critical_mark_follows_its_case_to_another_name() {
    let saved = Saved::from_a_run().await;
    saved.edit_definition(&[("critical", "case-2")]).await;
    let case = saved.rig.cases[1].case_id;
    let renamed = json!({ "origin": "saved_case", "item_id": "refund", "case_id": case, "case_version": 1 });
    let versions = saved.dataset.replace("/e/{env}", "") + "/versions";
    saved.admin.post(&versions, json!({ "expected_version": 1, "add": [renamed] })).await.ok();
    assert_eq!(saved.edit_definition(&[]).await.critical, ["refund"]);
}

#[tokio::test]
async fn a_dataset_shows_an_edited_case_and_can_take_its_newest_version() {
    let saved = Saved::from_a_run().await;
    let t = &saved.rig.t;
    let case = CaseDraft { expected_label: Some("corrected".into()), ..CaseDraft::from_prompt("Reworded") };
    let revision = CaseRevision { expected_version: 1, case };
    cases::revise(&t.app, &t.owner, saved.rig.cases[0].case_id, revision).await.unwrap();
    saved.admin.page(&saved.dataset).await.shows("1 test case edited since this version").shows("Edited since");
    let updated = saved.press(&saved.dataset, "Take the newest versions", &[]).await;
    assert_eq!(updated.attributes("td a.title", "title")[0], "case-1");
    assert!(!updated.shows("Reworded").shows("corrected").text.contains("Edited since"));
}

#[tokio::test]
async fn a_typed_example_takes_the_route_of_the_others() {
    let t = TestApp::start().await;
    let admin = t.person(Role::Admin, true).await;
    let case = CaseDraft { route: "support".into(), ..CaseDraft::from_prompt("Hello") };
    cases::add(&t.app, &t.owner, vec![case]).await.unwrap();
    let url =
        admin.submit("/e/{env}/datasets/new", &[("name", "Routed"), ("size", "1"), ("seed", "1")]).await.redirect();
    let page = admin.page(&url).await.ok();
    press(&admin, &page, "Add the example", &[("name", "a"), ("question", "Typed")]).await.redirect();
    let dataset = admin.get(&url[url.find("/datasets/").unwrap()..]).await.data();
    assert_eq!(
        json!([dataset["examples"][0]["origin"], dataset["examples"][0]["route"]]),
        json!(["authored", "support"])
    );
}

#[tokio::test]
async fn datasets_and_definitions_are_renamed_removed_and_put_back() {
    let saved = Saved::from_a_run().await;
    for (page, list) in [(&saved.dataset, "/e/{env}/datasets"), (&saved.definition, "/e/{env}/definitions")] {
        let is_listed = async || saved.admin.page(list).await.ok().text.contains("Weekly check");
        let blank = press(&saved.admin, &saved.admin.page(page).await, "Rename", &[("new_name", " ")]).await;
        assert_eq!(blank.shows("Enter a name").status, 422);
        saved.press(page, "Rename", &[("new_name", "Weekly check")]).await;
        assert!(is_listed().await);
        saved.press(page, "Archive", &[]).await.shows("This is archived").shows("Weekly check");
        assert!(!is_listed().await);
        saved.press(page, "Put it back", &[]).await;
        assert!(is_listed().await);
    }
}
