use itertools::Itertools;
use serde_json::{Value, json};

use super::{BIG, Live, ask_with};
use crate::support::{Answer, Reply};

const TEN_WORDS: &str = "one two three four five six seven eight nine ten";

fn streamed() -> Value {
    ask_with("Count", json!({"stream": true}))
}

/// The chunks, and whether `[DONE]` closed them.
fn chunks(reply: &Reply) -> (Vec<Value>, bool) {
    let data = reply.text.lines().filter_map(|line| line.strip_prefix("data: ")).collect_vec();
    (data.iter().filter_map(|data| serde_json::from_str(data).ok()).collect(), data.last() == Some(&"[DONE]"))
}

fn text(chunks: &[Value]) -> String {
    chunks.iter().filter_map(|chunk| chunk["choices"][0]["delta"]["content"].as_str()).collect()
}

#[tokio::test]
async fn both_wire_formats_stream_and_are_priced() {
    for dialect in ["openai", "anthropic"] {
        let live = Live::start(dialect, |_| Answer::text(TEN_WORDS)).await;
        for include_usage in [false, true] {
            let request =
                ask_with("Count", json!({"stream": true, "stream_options": {"include_usage": include_usage}}));
            let reply = live.client.chat(request).await.ok();
            let (chunks, done) = chunks(&reply);
            assert_eq!(
                (text(&chunks).as_str(), done, reply.header("content-type")),
                (TEN_WORDS, true, "text/event-stream")
            );
            assert_eq!(chunks[chunks.len() - 1]["usage"]["prompt_tokens"] == 100, include_usage, "{dialect}");
        }
        assert!(live.records(2).await.iter().all(|record| record["cost_nano_usd"] == BIG), "{dialect}");
    }
}

#[tokio::test]
async fn a_stream_that_the_provider_cuts_ends_in_an_error_and_an_unknown_charge() {
    for dialect in ["openai", "anthropic"] {
        let live = Live::start(dialect, |_| Answer::text(TEN_WORDS).hang_up_after(3)).await;
        let (chunks, done) = chunks(&live.client.chat(streamed()).await.ok());
        assert!(text(&chunks).starts_with("one ") && !done);
        assert_eq!(chunks[chunks.len() - 1]["error"]["code"], "paid_effect_unknown");
        let record = &live.records(1).await[0];
        assert_eq!([&record["ending"], &record["no_price"]], ["stream_cut", "charge_unknown"]);
    }
}

/// The reply is too long to end before the client leaves, so the chunks that it read came as they were made.
#[tokio::test]
async fn a_client_that_hangs_up_after_three_chunks_leaves_one_record() {
    let live = Live::start("openai", |_| Answer::text("word ".repeat(10_000)).chunk_delay(20)).await;
    let mut response = live.client.chat(streamed()).0.send().await.unwrap();
    for _ in 0..3 {
        assert!(response.chunk().await.unwrap().unwrap().starts_with(b"data: "));
    }
    drop(response);
    let record = &live.records(1).await[0];
    assert_eq!([&record["ending"], &record["no_price"]], ["client_hung_up", "charge_unknown"]);
    assert_eq!(live.insights("").await["total"]["requests"], 1);
}

#[tokio::test]
async fn a_client_that_leaves_at_the_finish_reason_is_still_priced() {
    let live = Live::start("openai", |_| Answer::text("Hi").chunk_delay(30)).await;
    let mut response = live.client.chat(streamed()).0.send().await.unwrap();
    while !String::from_utf8_lossy(&response.chunk().await.unwrap().unwrap()).contains("\"stop\"") {}
    drop(response);
    assert_eq!(live.records(1).await[0]["cost_nano_usd"], BIG);
}

#[tokio::test]
async fn an_event_that_never_ends_is_cut_at_the_answer_limit() {
    let endless = format!("data: {}", "x".repeat(9 << 20));
    let live = Live::start("openai", move |_| {
        Answer::raw(200, format!("{endless}\n\ndata: [DONE]\n\n")).header("content-type", "text/event-stream")
    })
    .await;
    let reply = live.client.chat(streamed()).await.ok();
    assert!(reply.text.len() < 1000 && !chunks(&reply).1);
}
