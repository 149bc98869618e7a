//! Forms are sent here as a browser without JavaScript sends them.

use serde_json::json;
use switchproof::app::runs::RunRef;
use switchproof_domain::{cases::sample::ComparisonKind, team::access::Role};

use super::{INVOICE, calling, invoices, rig_of, tool_case};
use crate::support::{Answer, Caller, JUDGE, Reply, Rig, SMALL, page_of, press, right_answer};

async fn follow(admin: &Caller, page: &Reply, button: &str, typed: &[(&str, &str)]) -> Reply {
    admin.page(&press(admin, page, button, typed).await.redirect()).await.ok()
}

async fn builder(rig: &Rig, admin: &Caller) -> Reply {
    admin.page(&format!("/e/{{env}}{}", rig.path("/builder"))).await.ok()
}

/// Waits for the run that a button started, and opens its results.
async fn results(rig: &Rig, admin: &Caller, started: Reply) -> (RunRef, Reply) {
    let run =
        RunRef { comparison: rig.comparison, run: started.redirect().rsplit('/').next().unwrap().parse().unwrap() };
    rig.t.ended(run).await;
    (run, admin.page(&page_of(run, "")).await.ok())
}

async fn run_plan(rig: &Rig, admin: &Caller, builder: &Reply) -> (RunRef, Reply) {
    let preflight = follow(admin, builder, "Review the plan", &[]).await;
    results(rig, admin, press(admin, &preflight, "Start", &[]).await).await
}

#[tokio::test]
async fn the_builder_proposes_checks_and_results_count_each_with_the_failing_field() {
    let rig = invoices(ComparisonKind::Labeled).await;
    let admin = rig.t.person(Role::Admin, true).await;
    let builder = builder(&rig, &admin).await;
    assert_eq!(builder.select("#scoring li b"), ["Expected JSON", "Schema"]);
    let (run, page) = run_plan(&rig, &admin, &builder).await;
    let report = admin.page(&page_of(run, "/export/report.html")).await.ok();
    for page in [page, report] {
        page.shows("Does not meet your bar");
        assert_eq!(page.select("#checks td"), ["3 of 3", "0 of 3", "3 of 3", "3 of 3", "0", "3"]);
        assert_eq!(page.select("#checks code"), ["/total"]);
    }
    let viewer = rig.t.person(Role::Viewer, false).await;
    assert!(!viewer.page(&page_of(run, "")).await.ok().text.contains("/total"));
}

#[tokio::test]
async fn the_proposal_is_changed_tried_on_a_stored_answer_and_used_without_losing_the_plan() {
    let rig = invoices(ComparisonKind::Labeled).await;
    let admin = rig.t.person(Role::Admin, true).await;
    rig.run().await;
    let editor = follow(&admin, &builder(&rig, &admin).await, "Try or change", &[("ceiling", "3.25")]).await;
    let tried = press(&admin, &editor, "Try it", &[]).await.ok();
    tried.shows("It fails").shows("Expected 90.5, got 95");
    let tried = press(&admin, &tried, "Try it", &[("ignore_0", "/total")]).await.ok();
    let builder = follow(&admin, tried.shows("It passes the checks"), "Save and use", &[]).await;
    assert_eq!(builder.shows("ignoring /total").attributes("#f-ceiling", "value"), ["3.25"]);
    run_plan(&rig, &admin, &builder).await.1.shows("Meets your bar");
}

#[tokio::test]
async fn a_definition_starts_from_its_datasets_proposal() {
    let rig = invoices(ComparisonKind::Labeled).await;
    let dataset = rig.definition(None).await["selection"]["dataset"]["dataset_id"].take();
    let admin = rig.t.person(Role::Admin, true).await;
    let path = format!("/e/{{env}}/definitions/new?dataset={}&dataset_version=1", dataset.as_str().unwrap());
    let form = admin.page(&path).await.ok();
    let saved = follow(&admin, &form, "Save the set-up", &[("draft", &rig.draft.to_string())]).await;
    saved.shows("The answer equals the expected JSON");
}

#[tokio::test]
async fn checks_are_added_removed_tried_on_typed_calls_saved_and_edited() {
    let refund = [("refund", json!({"order": 7}))];
    let rig = rig_of(ComparisonKind::Labeled, &tool_case(&refund), calling(&refund), calling(&refund)).await;
    let admin = rig.t.person(Role::Admin, true).await;
    let mut editor = admin.page("/e/{env}/scorers/new").await.ok();
    for button in ["Length", "Tool calls", "Remove check 1", "Pattern"] {
        editor = press(&admin, &editor, button, &[]).await.ok();
    }
    assert_eq!(editor.select(".check-editor h2"), ["Tool calls", "Pattern"]);

    let case = rig.cases[0].case_id.to_string();
    let calls = r#"[{"name": "refund", "arguments": {"order": 8}}]"#;
    let typed =
        [("name", "Calls"), ("pattern_0", "sorry"), ("absent_0", "true"), ("try_case", &case), ("try_calls", calls)];
    // Enter presses the form's first button, which must try and never save.
    assert_eq!(editor.attributes("form.with-trial button", "name")[0], "try");
    let tried = press(&admin, &editor, "Try it", &typed).await.ok();
    let page =
        follow(&admin, tried.shows("It calls the right tools with other arguments"), "Save the scorer", &[]).await;
    page.shows("The answer does not match sorry");

    let editor = admin.follow_link(&page, "a[href$='/edit']").await;
    follow(&admin, &editor, "Save the scorer", &[("tolerance_0", "1")]).await.shows("differences of up to 1");
    assert_eq!(admin.page("/e/{env}/scorers").await.select("tbody a.title"), ["Calls"]);
    let again = press(&admin, &tried, "Save the scorer", &[("name", "Copy"), ("tolerance_1", "1")]).await;
    assert_eq!(again.shows("“Calls” already has these settings").status, 409);
    assert_eq!(admin.page("/e/{env}/scorers").await.select("tbody a.title"), ["Calls"]);
}

#[tokio::test]
async fn a_judge_is_asked_only_for_the_cost_that_its_button_named() {
    let rig = invoices(ComparisonKind::Labeled).await;
    let admin = rig.t.person(Role::Admin, true).await;
    let (editor, model) = (admin.page("/e/{env}/scorers/new/judge").await.ok(), format!("{} {JUDGE}", rig.connection));
    let case = rig.cases[0].case_id.to_string();
    let quoted =
        press(&admin, &editor, "Try it", &[("model", &model), ("try_case", &case), ("try_answer", INVOICE)]).await.ok();
    let dearer =
        press(&admin, quoted.shows("spending at most $"), "Ask the judge", &[("max_answer_bytes", "99000")]).await.ok();
    assert_eq!(rig.provider.count(), 0);
    for _ in 0..2 {
        press(&admin, &dearer, "Ask the judge", &[]).await.shows("The judge passes it").shows("It cost $0.00014");
    }
    assert_eq!(rig.provider.count(), 1);
}

#[tokio::test]
async fn a_judges_controls_are_edited_and_an_old_form_does_not_undo_that() {
    let rig = Rig::judged(2, right_answer).await;
    let admin = rig.t.person(Role::Admin, true).await;
    let page = admin.follow_link(&admin.page("/e/{env}/scorers").await, "tbody a.title").await;
    let edited = follow(&admin, &page, "Save the controls", &[("question", "Do you ship abroad?")]).await;
    assert_eq!(edited.select("#controls dd")[0], "Do you ship abroad?");
    let stale = press(&admin, &page, "Save the controls", &[("wrong", "Never.")]).await;
    assert_eq!((stale.status, stale.select("#f-question").concat().as_str()), (409, "Do you ship abroad?"));
}

#[tokio::test]
async fn failures_of_formatting_alone_are_regraded_in_one_step_for_nothing() {
    let rig = Rig::labeled(3, |sent| match sent.model() {
        SMALL if sent.is(SMALL, 3) => Answer::text("**wrong**"),
        SMALL => Answer::text(format!("**{}**", sent.prompt().replace("question", "answer"))),
        _ => right_answer(sent),
    })
    .await;
    let admin = rig.t.person(Role::Admin, true).await;
    let first = rig.run().await;
    let page = admin.page(&page_of(first, "")).await.ok();
    page.shows("Formatting alone failed 2 answers on the candidate.");
    let (second, regraded) = results(&rig, &admin, press(&admin, &page, "Regrade for free", &[]).await).await;
    assert!(regraded.shows("Does not meet your bar").select("#regrade").is_empty());
    let counts = admin.get(&crate::support::path_of(second, "/results")).await.data();
    assert_eq!((&counts["pass_count"], rig.provider.count()), (&json!(2), 6));

    let another_tab = admin.page(&page_of(first, "")).await.ok();
    assert_eq!(results(&rig, &admin, press(&admin, &another_tab, "Regrade for free", &[]).await).await.0, second);
}

#[tokio::test]
async fn an_old_editor_says_that_its_scorer_was_renamed_or_replaced_and_keeps_the_edit() {
    let rig = invoices(ComparisonKind::Labeled).await;
    let admin = rig.t.person(Role::Admin, true).await;
    let new = press(&admin, &admin.page("/e/{env}/scorers/new").await, "Length", &[]).await.ok();
    let page = follow(&admin, &new, "Save the scorer", &[("name", "Short"), ("max_chars_0", "10")]).await;
    let open = async || admin.follow_link(&page, "a[href$='/edit']").await;

    let mine = open().await;
    follow(&admin, &open().await, "Save the scorer", &[("name", "Brief")]).await;
    let renamed = press(&admin, &mine, "Save the scorer", &[("max_chars_0", "20")]).await;
    assert_eq!((renamed.status, renamed.attributes("#f-name", "value")), (409, vec!["Brief".to_owned()]));

    follow(&admin, &open().await, "Save the scorer", &[("max_chars_0", "30")]).await;
    let replaced = press(&admin, &renamed, "Save the scorer", &[]).await;
    assert_eq!(replaced.shows("Someone replaced or retired this scorer").status, 409);
    follow(&admin, &replaced, "Save the scorer", &[("name", "Mine")]).await.shows("20 characters");
    assert_eq!(admin.page("/e/{env}/scorers").await.select("tbody a.title").len(), 2);
}
