//! A first call is one that its provider takes, or else preflight says why not.

use serde_json::json;
use switchproof::app::{providers::connection_tests, runs::plans};
use switchproof_domain::{refusal::Code, runs::plan::Subject, team::access::Role};

use super::{Hosted, results};
use crate::support::{Answer, MockProvider, TestApp, asking, press, right_answer, with};

#[tokio::test]
async fn what_makes_no_difference_is_put_right_unasked() {
    for (dialect, model, parameters) in [
        ("openrouter", "deepseek/deepseek-v4", json!({})),
        ("mistral", "mistral-small-2603", json!({"user": "u-1", "seed": 7})),
        ("openai", "gpt-6-luna", json!({"temperature": 0, "reasoning_effort": "none"})),
        ("openai", "gpt-6.1-sol", json!({"temperature": 1, "logprobs": false})),
        ("anthropic", "claude-haiku-5-5", json!({"temperature": 1.0})),
        ("gemini", "gemini-3.8-flash", json!({"presence_penalty": 0})),
    ] {
        let mut hosted = Hosted::start(dialect, model, 2, right_answer).await;
        hosted.set_parameters(parameters).await;
        assert_eq!(results(&hosted.rig).await["outcome"], "meets_bar", "{model}");
        if dialect == "mistral" {
            assert_eq!(hosted.provider.sent()[0].body["service_tier"], "standard_only");
        }
    }
}

#[tokio::test]
async fn preflight_names_a_refused_parameter_and_one_click_drops_it() {
    for (dialect, model, parameters, named) in [
        ("openai", "gpt-6-luna", json!({"temperature": 0, "top_p": 0.5}), "`temperature` and `top_p`"),
        ("openai", "gpt-6.1-sol", json!({"reasoning_effort": "none"}), "`reasoning_effort: none`"),
        ("anthropic", "claude-sonnet-5-5", json!({"tool_choice": "required"}), "`tool_choice: required`"),
        ("gemini", "gemini-3.8-flash", json!({"seed": 7}), "`seed`"),
    ] {
        let mut hosted = Hosted::start(dialect, model, 2, right_answer).await;
        hosted.set_parameters(parameters).await;
        let Hosted { rig, provider, .. } = &hosted;
        let blocker = format!("In the candidate, {model} refuses {named}.");
        let refused = rig.t.full_key().await.post(&rig.path("/runs/preflight"), json!(rig.plan)).await;
        assert!(refused.refused(Code::RequestNotSupported).starts_with(&blocker), "{}", refused.text);

        let admin = rig.t.person(Role::Admin, true).await;
        let blocked = admin.page(&format!("/e/{{env}}{}?{}", rig.path("/preflight"), rig.plan_query())).await.ok();
        let ready = press(&admin, blocked.shows(&blocker), "in the draft", &[]).await.redirect();
        assert_eq!(press(&admin, &blocked, "in the draft", &[]).await.redirect(), ready, "a second click");
        assert_eq!(provider.count(), 0);
        press(&admin, &admin.page(&ready).await.ok(), "Start", &[]).await.redirect();
        provider.received(2).await;
        assert!(provider.sent().iter().all(|sent| super::hosted::refusal(dialect, sent).is_none()), "{model}");
    }
}

#[tokio::test]
async fn preflight_says_what_a_translation_leaves_out() {
    let mut hosted = Hosted::start("anthropic", "claude-haiku-5-5", 2, right_answer).await;
    let schema = json!({"type": "object", "properties": {"age": {"type": "integer", "minimum": 0}}});
    hosted.set_parameters(json!({"response_format": {"type": "json_schema", "json_schema": {"schema": schema}}})).await;
    let rig = &hosted.rig;
    let cautions = plans::preflight(&rig.t.app, &rig.t.owner, rig.comparison, &rig.plan).await.unwrap().cautions;
    assert!(cautions.iter().any(|caution| caution.starts_with("claude-haiku-5-5 cannot be held")), "{cautions:?}");
}

#[tokio::test]
async fn preflight_says_when_the_candidate_shuts_down() {
    let Hosted { rig, .. } = Hosted::start("openai", "gpt-4o-mini", 2, right_answer).await;
    let cautions = plans::preflight(&rig.t.app, &rig.t.owner, rig.comparison, &rig.plan).await.unwrap().cautions;
    assert!(cautions.iter().any(|caution| caution.contains("2027-01-14")), "{cautions:?}");
}

#[tokio::test]
async fn preflight_says_when_reasoning_would_use_up_the_output_limit() {
    let Hosted { mut rig, connection, model, .. } = Hosted::start("openai", "gpt-6-luna", 2, right_answer).await;
    for (limit, parameters, is_short) in
        [(16, json!({}), true), (16, json!({"reasoning_effort": "none"}), false), (256, json!({}), false)]
    {
        let route =
            json!({"connection_id": connection, "model": model, "max_output_tokens": limit, "parameters": parameters});
        rig.plan.candidate = Subject::SavedDraftRevision { revision: rig.t.draft_of(json!({"*": route})).await };
        let cautions = plans::preflight(&rig.t.app, &rig.t.owner, rig.comparison, &rig.plan).await.unwrap().cautions;
        assert_eq!(cautions.iter().any(|caution| caution.starts_with("gpt-6-luna reasons")), is_short, "{route}");
    }
}

#[tokio::test]
async fn gemini_takes_tool_calls_that_another_model_made_and_keeps_its_own_signatures() {
    let Hosted { rig, provider, .. } = Hosted::start("gemini", "gemini-3.8-flash", 2, right_answer).await;
    rig.t.go_live(rig.draft).await;
    let call = json!({"id": "c1", "type": "function", "function": {"name": "find", "arguments": "{}"}});
    let signed = with(call.clone(), json!({"extra_content": {"google": {"thought_signature": "its-own"}}}));
    let result = json!({"role": "tool", "tool_call_id": "c1", "content": "Found"});
    let messages = json!([
        {"role": "user", "content": "Look"},
        {"role": "assistant", "tool_calls": [call]}, result,
        {"role": "assistant", "tool_calls": [signed]}, result,
    ]);
    rig.t.runtime_key().await.chat(json!({"model": "any", "messages": messages})).await.ok();
    assert_eq!(provider.sent()[0].body["messages"][3]["tool_calls"][0], signed);
}

#[tokio::test]
async fn on_live_traffic_the_provider_has_the_last_word() {
    let Hosted { rig, provider, .. } = Hosted::start("openai", "gpt-6-luna", 2, right_answer).await;
    rig.t.go_live(rig.draft).await;
    let reply = rig.t.runtime_key().await.chat(with(asking("Hi"), json!({"model": "any", "temperature": 0}))).await;
    assert_eq!((reply.status, provider.count()), (400, 1));
    assert!(reply.text.contains("'temperature' is not supported"), "{}", reply.text);
}

#[tokio::test]
async fn a_good_key_passes_its_test_on_a_model_that_reasons() {
    let Hosted { rig, connection, model, .. } = Hosted::start("openai", "gpt-6.1-sol", 2, right_answer).await;
    let test = connection_tests::run(&rig.t.app, &rig.t.owner, connection, model).await.unwrap();
    assert!(test.answered && test.charge_nano_usd.is_some(), "{test:?}");

    // A model that thinks for longer still shows that the key works.
    let unfinished = json!({"error": {"message": "max_tokens or model output limit was reached."}});
    let azure = Hosted::start("azure", "ours", 2, move |_| Answer::raw(400, &unfinished)).await;
    let test = connection_tests::run(&azure.rig.t.app, &azure.rig.t.owner, azure.connection, "ours").await.unwrap();
    assert!(test.answered && test.charge_nano_usd.is_none(), "{test:?}");
}

#[tokio::test]
async fn a_paged_list_of_models_is_read_to_its_end() {
    let provider = MockProvider::start(|sent| {
        let after = sent.uri.query().and_then(|query| query.strip_prefix("after_id=claude-"));
        let first = after.map_or(0, |after| after.parse::<usize>().unwrap() + 1);
        let ids: Vec<_> = (first..45).take(20).map(|number| format!("claude-{number}")).collect();
        let data: Vec<_> = ids.iter().map(|id| json!({"id": id})).collect();
        Answer::raw(200, json!({"data": data, "has_more": first + 20 < 45, "last_id": ids.last()}))
    })
    .await;
    let t = TestApp::start().await;
    let connection = t.connect_as("anthropic", &provider.url, "claude-0").await;
    let models = switchproof::app::providers::connections::offered_models(&t.app, &t.owner, connection).await.unwrap();
    assert_eq!((models.len(), provider.count()), (45, 3));
}
