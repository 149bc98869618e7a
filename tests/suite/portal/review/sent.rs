//! People and judges see what was sent, and no route throws a case's context away unnoticed.

use itertools::Itertools;
use serde_json::{Value, json};
use switchproof::app::{
    cases,
    runs::samples::{self, ChosenCase},
};
use switchproof_domain::{cases::CaseDraft, refusal::Code, runs::plan::Subject, team::access::Role};

use crate::support::{JUDGE, Rig, SMALL, page_of, path_of, right_answer, typed, with};

const NEW_RULES: &str = "Follow the new rules.";

/// Sets up a judged comparison whose cases bring retrieved context in their system prompts, and a tool.
async fn retrieval_rig() -> Rig {
    let mut rig = Rig::judged(2, right_answer).await;
    let draft = |n| CaseDraft {
        request: typed(json!({
            "messages": [
                {"role": "system", "content": format!("Old rules. Context: passage {n}.")},
                {"role": "user", "content": format!("question {n}.")},
            ],
            "tools": [{"type": "function", "function": {"name": "look_up_order"}}],
        })),
        reference_notes: Some(format!("notes {n}.")),
        ..CaseDraft::from_prompt("")
    };
    let added = cases::add(&rig.t.app, &rig.t.owner, (1..=2).map(draft).collect()).await.unwrap();
    rig.cases = added.cases.iter().map(|case| ChosenCase::new(case.case_id, case.version, false)).collect();
    samples::publish(&rig.t.app, &rig.t.owner, rig.comparison, &rig.cases).await.unwrap();
    rig.plan.sample_set_version = 2;
    rig
}

async fn set_candidate(rig: &mut Rig, settings: Value) {
    let route = with(json!({"connection_id": rig.connection, "model": SMALL}), settings);
    let release_id = rig.t.release(rig.t.draft_of(json!({"*": route})).await).await;
    rig.plan.candidate = Subject::Release { release_id };
}

fn filled_prompt() -> Value {
    json!({"system": format!("{NEW_RULES} {{{{system after \"Context:\"}}}}"), "system_mode": "fill"})
}

#[tokio::test]
async fn a_prompt_that_would_throw_context_away_blocks_the_plan_until_the_route_keeps_it() {
    let mut rig = retrieval_rig().await;
    let key = rig.t.full_key().await;
    let after_the_context =
        json!({"system": "{{system after \".\"}} {{system after \"nowhere\"}}", "system_mode": "fill"});
    for (settings, refusal) in [
        (json!({"system": NEW_RULES}), Some(Code::CasePromptsDiscarded)),
        (after_the_context, Some(Code::RequestNotSupported)),
        (json!({"system": NEW_RULES, "system_mode": "before"}), None),
        (filled_prompt(), None),
    ] {
        set_candidate(&mut rig, settings).await;
        let preflight = key.post(&rig.path("/runs/preflight"), json!(rig.plan)).await;
        match refusal {
            Some(code) => assert!(preflight.refused(code).contains("prompt")),
            None => drop(preflight.ok()),
        }
    }
    assert_eq!(rig.provider.count(), 0);
}

#[tokio::test]
async fn the_judge_and_the_reviewer_see_each_arms_own_request() {
    let mut rig = retrieval_rig().await;
    set_candidate(&mut rig, filled_prompt()).await;
    let run = rig.run().await;
    let (as_the_case_has_it, filled) = ("Old rules. Context: passage 1.", "Follow the new rules. passage 1.");

    let sent = rig.provider.sent();
    assert_eq!(sent.iter().find(|sent| sent.is(SMALL, 1)).unwrap().body["messages"][0]["content"], filled);
    let judged = sent.iter().filter(|sent| sent.is(JUDGE, 1)).map(|sent| sent.prompt()).collect_vec();
    let saw = |text| judged.iter().filter(|prompt| prompt.contains(text)).count();
    assert_eq!([as_the_case_has_it, filled, "look_up_order", SMALL, "candidate"].map(saw), [1, 1, 2, 0, 0]);

    let reviewer = rig.t.person(Role::Reviewer, true).await;
    let page = reviewer.page(&page_of(run, "/review?case=1")).await.ok();
    assert_eq!(page.select(".case-source dt")[..3], ["System to the baseline", "System to the candidate", "User"]);
    assert_eq!(page.select(".case-source dd")[..2], [as_the_case_has_it, filled]);
    page.shows("look_up_order").shows("Your verdict will be attested");

    let case = reviewer.get(&path_of(run, "/cases/1")).await.data();
    assert_eq!(case["cells"][1]["sent"]["turns"][0]["text"], filled);
    assert!(reviewer.page(&page_of(run, "/export/cells.csv")).await.ok().text.contains(filled));
    let withheld = rig.t.person(Role::Reviewer, false).await.get(&path_of(run, "/cases/1")).await.ok();
    assert!(!withheld.text.contains("rules"));
}

#[tokio::test]
async fn a_blind_reviewer_sees_both_prompts_and_not_whose_they_are() {
    let mut rig = retrieval_rig().await;
    set_candidate(&mut rig, filled_prompt()).await;
    let (run, reviewer) = (rig.run().await, rig.t.person(Role::Reviewer, true).await);
    let page = reviewer.page(&page_of(run, "/review/blind?case=1")).await.ok();
    assert_eq!(page.select(".case-source dt")[..2], ["System to one side", "System to the other"]);
    page.shows(NEW_RULES).shows("Old rules.").shows("look_up_order");

    let case = reviewer.get(&path_of(run, "/blind-cases/1")).await.data();
    assert_eq!(case["source"], json!([{"role": "user", "text": "question 1."}]));
    assert_eq!(case["source_variants"].as_array().unwrap().len(), 2);
    assert!(!case["answers"].to_string().contains("rules") && !case.to_string().contains(SMALL));
}

#[tokio::test]
async fn the_editor_sets_how_a_prompt_meets_the_requests_own_and_live_traffic_follows_it() {
    let rig = Rig::labeled(2, right_answer).await;
    let admin = rig.t.person(Role::Admin, true).await;
    let editor = admin.page("/e/{env}/configuration/new").await.ok();
    let refused = admin.send_form(&editor, ".editor", &[("system-0", NEW_RULES), ("system_mode-0", "fill")]).await;
    assert_eq!(refused.shows("needs {{system}}").status, 422);

    let draft = admin.follow_form(&refused, ".editor", &[("system_mode-0", "before")]).await;
    draft.shows("Prompt mode").shows("Goes before the request’s own");
    rig.t.go_live(rig.draft + 1).await;
    let messages = json!([{"role": "system", "content": "Passage."}, {"role": "user", "content": "Why?"}]);
    rig.t.runtime_key().await.chat(json!({"model": "any", "messages": messages})).await.ok();
    assert_eq!(rig.provider.sent()[0].body["messages"][0]["content"], format!("{NEW_RULES}\n\nPassage."));
}
