//! Runs over cases that came in Responses or Messages.

use serde_json::{Value, json};
use switchproof::app::{
    cases,
    providers::connections,
    runs::{plans, samples::ChosenCase},
};
use switchproof_domain::{cases::sample::ComparisonKind, team::access::Role};

use crate::support::{JUDGE, Rig, path_of, right_answer, typed};

/// Returns a judged comparison of these requests, on a connection of this dialect.
async fn rig_of(dialect: &str, requests: &[Value]) -> Rig {
    let mut rig = Rig::judged(2, right_answer).await;
    let (app, owner) = (&rig.t.app, &rig.t.owner);
    let moved = json!({"dialect": dialect, "base_url": rig.provider.url, "secret": "key"});
    connections::update(app, owner, rig.connection, typed(moved)).await.unwrap();
    let draft = |request| typed(json!({"request": request, "reference_notes": "An answer."}));
    let added = cases::add(app, owner, requests.iter().map(draft).collect()).await.unwrap();
    rig.cases = added.cases.iter().map(|case| ChosenCase::new(case.case_id, case.version, false)).collect();
    rig.comparison = rig.t.comparison(ComparisonKind::Judged, &rig.cases).await;
    rig
}

fn requests() -> [Value; 2] {
    let schema = json!({"type": "object", "properties": {}});
    [
        json!({
            "instructions": "Be brief.", "input": "question 1.", "include": ["reasoning.encrypted_content"],
            "tools": [{"type": "function", "name": "find_order", "parameters": schema}],
        }),
        json!({
            "switchproof_format": "messages",
            "system": [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}],
            "messages": [{"role": "user", "content": "question 2."}],
            "tools": [{"name": "find_order", "input_schema": schema}],
        }),
    ]
}

#[tokio::test]
async fn a_case_goes_out_in_its_own_format_where_it_can_and_is_judged_and_shown_alike() {
    for (dialect, paths, kept) in [
        ("openai", ["/v1/responses", "/v1/chat/completions"], [true, false]),
        ("anthropic", ["/v1/messages"; 2], [false, true]),
        ("responses", ["/v1/responses"; 2], [true, false]),
    ] {
        let rig = rig_of(dialect, &requests()).await;
        let (run, reader) = (rig.run().await, rig.t.person(Role::Reviewer, true).await);
        let sent = rig.provider.sent();
        assert!(sent.iter().all(|sent| !sent.body.to_string().contains("switchproof_format")));
        for (index, own_mark) in ["encrypted_content", "cache_control"].into_iter().enumerate() {
            let question = format!("question {}.", index + 1);
            let about_it = sent.iter().filter(|sent| sent.prompt().contains(&question));
            let (judged, asked): (Vec<_>, Vec<_>) = about_it.partition(|sent| sent.model() == JUDGE);
            assert_eq!(asked.len(), 2, "{dialect}");
            for call in asked {
                assert_eq!((call.uri.path(), call.body.to_string().contains(own_mark)), (paths[index], kept[index]));
            }
            assert!(judged[0].prompt().contains("system: Be brief.") && judged[0].prompt().contains("find_order"));

            let case = reader.get(&path_of(run, &format!("/cases/{}", index + 1))).await.data();
            let candidate = &case["cells"][1];
            let turns = json!([{"role": "system", "text": "Be brief."}, {"role": "user", "text": question}]);
            assert_eq!(candidate["sent"]["turns"], turns);
            assert!(candidate["sent"]["details"].as_str().unwrap().contains("find_order"));
            assert_eq!(candidate["output"], question.replace("question", "answer"));
        }
    }
}

#[tokio::test]
async fn preflight_names_what_a_connection_cannot_carry() {
    let [mut responses, mut messages] = requests();
    responses["previous_response_id"] = "resp_1".into();
    messages["top_k"] = 5.into();
    let rig = rig_of("compatible", &[responses, messages]).await;
    let preflight = plans::preflight(&rig.t.app, &rig.t.owner, rig.comparison, &rig.plan).await.unwrap();
    for member in ["`previous_response_id`", "`top_k`"] {
        assert!(preflight.blockers.iter().any(|blocker| blocker.detail.contains(member)), "{member}");
    }
    assert_eq!(rig.provider.count(), 0);
}
