use switchproof::app::{Paging, cases, runs::samples};
use switchproof_domain::{cases::CaseDraft, team::access::Role};

use super::{admin, follow, link, open, press};
use crate::support::{Rig, TestApp, right_answer};

#[tokio::test]
async fn a_new_comparison_says_what_it_leaves_out_and_saves_nothing_past_the_limit() {
    let t = TestApp::start().await;
    t.cases(60).await;
    cases::add(&t.app, &t.owner, vec![CaseDraft::from_prompt("no label")]).await.unwrap();
    let admin = t.person(Role::Admin, true).await;
    let page = open(&admin, "/comparisons/new").await;
    page.shows("Left out: 1 case without an expected label").shows("60 cases, past the limit of 50");

    let refused =
        press(&admin, &page, "Create", &[("name", "<b>Triage</b>"), ("way", "all"), ("raise_limit", "false")]).await;
    refused.shows("60 cases are more than this workspace's limit of 50");
    open(&admin, "/comparisons").await.shows("No comparisons yet");

    follow(&admin, press(&admin, &refused, "Create", &[("way", "draw"), ("size", "12")]).await).await;
    let comparison = admin.page(&link(&open(&admin, "/comparisons").await, "<b>Triage</b>")).await.ok();
    admin.page(&link(&comparison, "Version 1")).await.shows("12 cases, 0 critical");
}

#[tokio::test]
async fn ticks_and_marks_outlive_a_filter_and_the_same_selection_is_one_version() {
    let rig = Rig::labeled(4, right_answer).await;
    let admin = admin(&rig).await;
    let [first, third] = [0, 2].map(|index| rig.cases[index].case_id.to_string());
    let page = open(&admin, &rig.path("/samples/new")).await;
    let ticked = [("way", "ticked"), ("case", &first), ("marked", &first), ("search", "question 3")];
    let filtered = press(&admin, &page, "Update the list", &ticked).await.ok();
    filtered.shows("1 case ticked outside this list");
    assert_eq!(filtered.attributes("#matches input[type=hidden][name=case]", "value"), [first.as_str()]);

    let publish =
        async |tab| press(&admin, &filtered, "Publish", &[("case", &first), ("case", &third), ("_once", tab)]).await;
    follow(&admin, publish("one tab").await).await.shows("Published sample version 2.").shows("2 cases, 1 critical");
    follow(&admin, publish("another tab").await).await.shows("Version 2 already holds exactly this selection.");

    let next = open(&admin, &rig.path("/samples/new")).await;
    follow(&admin, press(&admin, &next, "Publish", &[]).await).await.shows("4 cases, 1 critical");
}

#[tokio::test]
async fn ticked_cases_are_taken_as_they_are_now_and_in_the_order_of_the_list() {
    let rig = Rig::labeled(5, right_answer).await;
    let (t, ids) = (&rig.t, rig.cases.iter().map(|case| case.case_id).collect::<Vec<_>>());
    let admin = admin(&rig).await;
    let page = open(&admin, &rig.path("/samples/new")).await;
    let case = CaseDraft { expected_label: Some("yes".into()), ..CaseDraft::from_prompt("Reworded since") };
    cases::revise(&t.app, &t.owner, ids[1], cases::CaseRevision { expected_version: 1, case }).await.unwrap();
    let archive = cases::CaseChange { case_ids: vec![ids[2]], archived: Some(true), ..Default::default() };
    cases::change(&t.app, &t.owner, archive).await.unwrap();

    let ticked = [3, 2, 1, 0].map(|index| ids[index].to_string());
    let fields: Vec<_> = ticked.iter().map(|id| ("case", id.as_str())).chain([("way", "ticked")]).collect();
    follow(&admin, press(&admin, &page, "Publish", &fields).await).await.shows("Published sample version 2.");
    let sample = samples::get(&t.app, &t.owner, rig.comparison, 2, Paging::ALL).await.unwrap();
    let taken: Vec<_> = sample.cases.iter().map(|case| (case.case_id, case.case_version)).collect();
    assert_eq!(taken, [(ids[0], 1), (ids[1], 2), (ids[3], 1)]);
}

#[tokio::test]
async fn a_sample_leads_to_each_case_as_it_was_published() {
    let rig = Rig::labeled(2, right_answer).await;
    let revision = cases::CaseRevision { expected_version: 1, case: CaseDraft::from_prompt("Reworded since") };
    cases::revise(&rig.t.app, &rig.t.owner, rig.cases[0].case_id, revision).await.unwrap();
    let admin = admin(&rig).await;
    let sample = open(&admin, &rig.path("/samples/1")).await;
    let case = admin.follow_link(&sample, &format!("a[href*={}]", rig.cases[0].case_id)).await;
    assert!(!case.shows("This is an earlier version").text.contains("Reworded since"));
}

#[tokio::test]
async fn the_next_version_starts_from_the_current_one_and_a_new_draw_keeps_its_critical_cases() {
    let rig = Rig::labeled(40, right_answer).await;
    let (t, admin) = (&rig.t, admin(&rig).await);
    let chosen = |index: usize, critical| samples::ChosenCase::new(rig.cases[index].case_id, 1, critical);
    let corrected = samples::ChosenCase { expected_label: Some("corrected".into()), ..chosen(7, true) };
    samples::publish(&t.app, &t.owner, rig.comparison, &[corrected, chosen(30, true), chosen(31, false)])
        .await
        .unwrap();
    let publish = async |typed: &[(&str, &str)], version| {
        follow(&admin, press(&admin, &open(&admin, &rig.path("/samples/new")).await, "Publish", typed).await).await;
        samples::get(&t.app, &t.owner, rig.comparison, version, Paging::ALL).await.unwrap()
    };

    let grown = publish(&[("size", "5")], 3).await;
    let kept: Vec<_> = grown.cases[..3].iter().map(|case| (case.case_id, case.critical)).collect();
    assert_eq!(
        kept,
        [(7, true), (30, true), (31, false)].map(|(index, critical)| (rig.cases[index].case_id, critical))
    );
    let drawn = publish(&[("way", "draw"), ("size", "4"), ("seed", "9")], 4).await;
    for (sample, size) in [(grown, 5), (drawn, 4)] {
        assert_eq!((sample.version.case_count, sample.version.critical_count), (size, 2));
        assert_eq!(sample.cases[0].expected_label.as_deref(), Some("corrected"));
    }
}
