use serde_json::json;
use tokio::process::Command;

use super::{BIG, Live};
use crate::support::Answer;

const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients");

#[tokio::test]
#[ignore = "needs the packages that tests/clients/run installs"]
async fn the_official_openai_packages_work_unchanged() {
    for dialect in ["openai", "anthropic"] {
        let live = Live::start(dialect, |sent| match sent.prompt().contains("weather") {
            true => Answer::tool_call("weather", json!({"city": "Oslo"})),
            false => Answer::text("Hello to you as well."),
        })
        .await;
        for (program, script) in [(format!("{SCRIPTS}/.venv/bin/python"), "drive.py"), ("node".into(), "drive.mjs")] {
            let mut client = Command::new(program);
            client.current_dir(SCRIPTS).arg(script).env("NO_PROXY", "127.0.0.1");
            client.env("OPENAI_BASE_URL", format!("{}/v1", live.t.url)).env("OPENAI_API_KEY", live.client.secret());
            assert!(client.status().await.unwrap().success(), "{script} to {dialect}");
        }
        let total = &live.insights("").await["total"];
        assert_eq!(json!([total["requests"], total["errors"], total["spend_nano_usd"]]), json!([11, 2, 9 * BIG]));
    }
}
