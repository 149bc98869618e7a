//! Errors that mean something other than their status does.

use serde_json::{Value, json};

use super::{Hosted, gaps, results};
use crate::support::{Answer, Sent, asking, right_answer, with};

const CASES: usize = 6;

fn error(status: u16, error: Value) -> Answer {
    Answer::raw(status, json!({ "error": error }))
}

fn at_first(answer: Answer) -> impl Fn(&Sent) -> Answer {
    move |sent| if sent.index == 0 { answer.clone() } else { right_answer(sent) }
}

#[tokio::test]
async fn a_refusal_that_passes_is_waited_out() {
    let metadata = json!({"reason": "in_flight_budget_exhausted", "limit_source": "openrouter_in_flight_budget"});
    for (dialect, refusal) in [
        (
            "openrouter",
            error(402, json!({"message": "Retry later.", "metadata": metadata})).header("retry-after", "0.01"),
        ),
        ("azure", error(503, json!({"code": "server_is_overloaded", "message": "Try again."}))),
        ("groq", Answer::error(503).header("retry-after", "0.01")),
        ("gemini", error(503, json!({"message": "This model is currently experiencing high demand."}))),
    ] {
        let hosted = Hosted::start(dialect, "any-1", 2, at_first(refusal)).await;
        assert_eq!(results(&hosted.rig).await["outcome"], "meets_bar", "{dialect}");
        assert_eq!(hosted.provider.count(), 3, "{dialect}");
    }
}

#[tokio::test]
async fn a_live_client_is_told_that_it_may_retry_an_overloaded_provider() {
    let overloaded = error(503, json!({"message": "Server Overloaded"}));
    let Hosted { rig, .. } = Hosted::start("deepseek", "any-1", 2, move |_| overloaded.clone()).await;
    rig.t.go_live(rig.draft).await;
    let reply = rig.t.runtime_key().await.chat(with(asking("Hi"), json!({"model": "any"}))).await;
    assert_eq!((reply.status, reply.header("x-should-retry")), (503, "true"));
}

#[tokio::test]
async fn a_refusal_that_every_call_would_meet_stops_at_the_first() {
    let spent = json!({"message": "Budget limit exceeded", "metadata": {"limit_source": "openrouter_key_limit"}});
    let unscoped = json!({"message": "This request must include the anthropic-workspace-id header."});
    let bad_key = json!([{"error": {"code": 400, "message": "Please pass a valid API key"}}]);
    for (dialect, model, refusal, code) in [
        ("openrouter", "any-1", error(403, spent), "quota_exhausted"),
        ("gemini", "any-1", Answer::raw(400, bad_key), "key_rejected"),
        ("anthropic", "claude-haiku-5-5", error(400, unscoped), "key_rejected"),
    ] {
        let mut hosted = Hosted::start(dialect, model, CASES, move |_| refusal.clone()).await;
        hosted.rig.plan.concurrency = Some(1);
        assert_eq!((gaps(&results(&hosted.rig).await, code), hosted.provider.count()), (CASES, 1), "{dialect}");
    }
}

#[tokio::test]
async fn an_error_that_is_the_models_own_failure_fails_the_case_and_is_not_free() {
    let unfinished =
        json!({"message": "Could not finish the message because max_tokens or model output limit was reached."});
    // What the model wrote would have passed, and reads like a spent quota. Neither may count.
    let invalid = |wrote| json!({"code": "json_validate_failed", "message": "Failed.", "failed_generation": wrote});
    for (dialect, failure) in
        [("azure", unfinished), ("groq", invalid("answer 1.")), ("groq", invalid("insufficient_quota"))]
    {
        let script =
            move |sent: &Sent| if sent.is("any-1", 1) { error(400, failure.clone()) } else { right_answer(sent) };
        let hosted = Hosted::start(dialect, "any-1", CASES, script).await;
        let results = results(&hosted.rig).await;
        assert_eq!(results["outcome"], "does_not_meet_bar", "{dialect}");
        assert_eq!((gaps(&results, "usage_not_reported"), hosted.provider.count()), (1, CASES), "{results}");
    }
}
