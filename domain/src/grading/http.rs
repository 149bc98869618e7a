//! What a team's own endpoint is sent, and how its reply is read.

use serde::Deserialize;
use serde_json::json;
use url::Url;

use super::{check::CheckState, finding::Finding, question::Question};
use crate::{
    limits,
    providers::chat::{Answer, ChatRequest, Finish},
    refusal::Refusal,
    require,
    text::preview,
};

/// A scorer is shown to everyone who may read results, so its URL may hold no password.
pub fn parse_url(typed: &str) -> Result<Url, Refusal> {
    let url = Url::parse(typed.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.has_host());
    let url = url
        .ok_or_else(|| Refusal::invalid("Write the endpoint's whole URL, like https://example.com/grade.").at("url"))?;
    let public = "Everyone who reads results sees this URL, so leave the user name and password out of it.";
    require!(url.username().is_empty() && url.password().is_none(), Refusal::invalid(public).at("url"));
    Ok(url)
}

/// Says nothing of the arm or its model, so the endpoint grades blind.
pub fn request_body(question: &Question, answer: &Answer, finish: Finish) -> Vec<u8> {
    let body = json!({
        "request": question.request.map(ChatRequest::in_chat_shape),
        "label": question.label,
        "expected": question.expected,
        "answer": answer.text,
        "tool_calls": answer.tool_calls,
        "finish": finish,
    });
    body.to_string().into_bytes()
}

/// Anything but a success with a boolean `pass` is no verdict.
pub fn read_reply(status: u16, body: &[u8]) -> Finding {
    #[derive(Deserialize)]
    struct Reply {
        pass: bool,
        reason: Option<String>,
    }
    if !(200..300).contains(&status) {
        return Finding::new(CheckState::Unknown, format!("The endpoint answered with status {status}."));
    }
    match serde_json::from_slice(body).ok().filter(|_| body.trim_ascii_start().starts_with(b"{")) {
        Some(Reply { pass, reason }) => {
            let state = if pass { CheckState::Passed } else { CheckState::Failed };
            let why = reason.map(|reason| reason[..reason.floor_char_boundary(limits::NOTE.bytes)].to_owned());
            Finding { state, why, differences: Vec::new() }
        }
        None => {
            let said = preview(&String::from_utf8_lossy(body));
            Finding::new(CheckState::Unknown, format!("The endpoint's reply has no \"pass\" of true or false: {said}"))
        }
    }
}
