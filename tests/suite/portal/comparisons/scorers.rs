use switchproof_domain::team::access::Role;

use super::{admin, follow, link, open, press};
use crate::support::{JUDGE, Rig, TestApp, right_answer};

#[tokio::test]
async fn a_label_match_is_tried_saved_offered_in_the_builder_and_retired() {
    let rig = Rig::labeled(2, right_answer).await;
    let admin = admin(&rig).await;
    let form = press(&admin, &open(&admin, "/scorers/new").await, "Label", &[]).await.ok();
    let answer = "It is <i>not</i>, so it is Blue";
    let typed = [
        ("part_0", "pattern"),
        ("pattern_0", r"is (\w+)"),
        ("try_case", ""),
        ("try_expected", "blue"),
        ("try_answer", answer),
    ];
    let tried = press(&admin, &form, "Try it", &typed).await.ok();
    let page =
        follow(&admin, press(&admin, tried.shows("It passes the checks"), "Save", &[("name", "Last word")]).await)
            .await;

    let builder = admin.page(&link(&page, "Plan a run with it")).await.ok();
    assert_eq!(builder.select("[name=scorer] [selected]"), ["Last word"]);
    let typed = [("try_case", ""), ("try_expected", "blue"), ("try_answer", "Green")];
    press(&admin, &page, "Try it", &typed).await.ok().shows("It fails");
    assert_eq!(follow(&admin, press(&admin, &page, "Retire", &[]).await).await.select("tbody tr").len(), 1);
}

#[tokio::test]
async fn a_broken_pattern_is_refused_and_kept() {
    let t = TestApp::start().await;
    let admin = t.person(Role::Admin, false).await;
    let form = press(&admin, &open(&admin, "/scorers/new").await, "Pattern", &[]).await.ok();
    let page = press(&admin, &form, "Save", &[("name", "Broken"), ("pattern_0", "(unclosed")]).await;
    assert_eq!(page.status, 422);
    assert_eq!(page.attributes("[aria-invalid]", "value"), ["(unclosed"]);
}

#[tokio::test]
async fn a_judges_controls_are_quoted_free_bought_once_and_catch_one_that_passes_everything() {
    let rig = Rig::labeled(2, right_answer).await;
    let admin = admin(&rig).await;
    let (form, model) = (open(&admin, "/scorers/new/judge").await, format!("{} {JUDGE}", rig.connection));
    let page = follow(&admin, press(&admin, &form, "Save", &[("name", "Lenient"), ("model", &model)]).await).await;
    page.shows("Controls not run").shows("Run the controls, spending at most $").shows("4 paid calls to judge-1");
    assert_eq!(rig.provider.count(), 0);

    press(&admin, &page, "Run the controls", &[]).await.redirect();
    let page = follow(&admin, press(&admin, &page, "Run the controls", &[]).await).await;
    page.shows("Controls failed").shows("for $0.00056");
    assert_eq!(
        page.select("#controls td .badge"),
        ["Pass, rightly", "Pass, rightly", "Pass, wrongly", "Pass, wrongly"]
    );
    assert_eq!(rig.provider.count(), 4);
}

#[tokio::test]
async fn a_new_judge_gets_its_grant_only_when_asked_and_leads_on_to_a_run() {
    let rig = Rig::judged(2, right_answer).await;
    rig.grant(&["application", "comparison"]).await;
    let admin = admin(&rig).await;
    let (form, model) = (open(&admin, "/scorers/new/judge").await, format!("{} {JUDGE}", rig.connection));
    let typed = [("name", "Ungranted"), ("model", &model), ("rubric", "Be strict.")];
    follow(&admin, press(&admin, &form, "Save", &typed).await).await.shows("has no judge grant");

    let typed = [("name", "Granted"), ("model", &model), ("rubric", "Be fair."), ("grant", "true")];
    let page = follow(&admin, press(&admin, &form, "Save", &typed).await).await;
    let builder = admin.page(&link(page.shows("Run the controls"), "Plan a run with it")).await.ok();
    assert_eq!(builder.select("[name=scorer] [selected]"), ["Granted"]);
}

#[tokio::test]
async fn a_mistyped_number_is_explained_in_plain_words() {
    let rig = Rig::labeled(2, right_answer).await;
    let admin = admin(&rig).await;
    let form = open(&admin, "/scorers/new/judge").await;
    for (typed, advice) in [("many", "“many” is not a whole number"), ("99999999999", "99999999999 is out of range")]
    {
        let page = press(&admin, &form, "Save", &[("max_answer_bytes", typed)]).await;
        assert_eq!(page.shows(advice).attributes("[aria-invalid]", "name"), ["max_answer_bytes"]);
    }
}
