use std::process::Stdio;

use serde_json::{Value, json};
use tokio::{io::AsyncWriteExt, process::Command};

use super::{BIG, DIALECTS, Live, PATHS};
use crate::support::{Answer, Sent};

const SCRIPTS: &str = "tests/clients";
const PICTURE: &str = "iVBORw0KGgo=";

/// It answers as the scripts expect only if their tools, the tool's result or their schema reached it.
fn model(sent: &Sent) -> Answer {
    let whole = sent.body.to_string();
    let has_schema = whole.contains(r#""Oslo""#);
    match sent.prompt() {
        _ if sent.uri.path().ends_with("count_tokens") => Answer::raw(200, json!({"input_tokens": 12})),
        _ if whole.contains("Snow, -3 °C") => Answer::text("It is snowing."),
        "What is the weather in Oslo?" if has_schema => Answer::tool_call("weather", json!({"city": "Oslo"})),
        "Name a city." if has_schema => Answer::text(r#"{"city": "Oslo"}"#),
        "Say hello in five words." if whole.contains("Be brief.") => Answer::text("Hello to you as well."),
        "What is this?" if whole.contains(PICTURE) => Answer::text("A picture."),
        _ => Answer::error(400),
    }
}

/// Each format's way of asking about an image with some effort, for the check of types.
fn about_a_picture() -> [Value; 3] {
    let url = format!("data:image/png;base64,{PICTURE}");
    let asking = |kind, image| json!([{"role": "user", "content": [{"type": kind, "text": "What is this?"}, image]}]);
    let source = json!({"type": "base64", "media_type": "image/png", "data": PICTURE});
    [
        json!({"reasoning_effort": "low", "messages": asking("text", json!({"type": "image_url", "image_url": {"url": url}}))}),
        json!({
            "reasoning": {"effort": "low"},
            "input": asking("input_text", json!({"type": "input_image", "image_url": url, "detail": "auto"})),
        }),
        json!({
            "max_tokens": 64, "output_config": {"effort": "low"},
            "messages": asking("text", json!({"type": "image", "source": source})),
        }),
    ]
}

fn python() -> Command {
    Command::new(format!("{SCRIPTS}/.venv/bin/python"))
}

#[tokio::test]
#[ignore = "needs the packages that tests/clients/run installs"]
async fn the_official_packages_work_unchanged_through_all_nine_pairs_of_formats() {
    let mut received = Vec::new();
    for dialect in DIALECTS {
        let live = Live::start(dialect, model).await;
        for (mut client, script) in [(python(), "drive.py"), (Command::new("node"), "drive.mjs")] {
            client.arg(format!("{SCRIPTS}/{script}")).env("NO_PROXY", "127.0.0.1");
            client.env("OPENAI_BASE_URL", format!("{}/v1", live.t.url)).env("OPENAI_API_KEY", live.client.secret());
            client.env("ANTHROPIC_BASE_URL", &live.t.url).env("ANTHROPIC_API_KEY", live.client.secret());
            assert!(client.status().await.unwrap().success(), "{script} to {dialect}");
        }
        // Each language makes six paid calls and one that fails, in each of three formats.
        let total = &live.insights("").await["total"];
        assert_eq!(json!([total["requests"], total["errors"], total["spend_nano_usd"]]), json!([42, 6, 36 * BIG]));
        for (path, request) in PATHS.into_iter().zip(about_a_picture()) {
            live.post(path, request).await.ok();
        }
        received.extend(live.provider.sent().into_iter().map(|sent| json!([sent.uri.path(), sent.body])));
    }
    let mut check = python().arg(format!("{SCRIPTS}/check_requests.py")).stdin(Stdio::piped()).spawn().unwrap();
    check.stdin.take().unwrap().write_all(json!(received).to_string().as_bytes()).await.unwrap();
    assert!(check.wait().await.unwrap().success(), "a request does not meet its package's type");
}
