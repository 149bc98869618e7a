//! What a request goes without on its way to a model, though it is not refused.
//!
//! What would change the question is refused by name. These change the price or the extras, and nearly every
//! application has one, so they stop no switch. Preflight names them instead.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    Format, WireRequest, messages,
    pivot::{items, kind},
};
use crate::providers::{chat::ChatRequest, connection::Dialect};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Omission {
    CacheMarks,
    EarlierThinking,
    ShownThinking,
    StoredReplies,
    SchemaRules,
    StartOfPrompt,
}

impl Omission {
    /// Completes a sentence that starts with the model's name.
    fn predicate(self) -> &'static str {
        match self {
            Self::CacheMarks => {
                "takes another format, so the requests' cache marks are left out. That changes no answer, but long \
                 prompts may cost more than they do now."
            }
            Self::EarlierThinking => {
                "takes another format, so it gets earlier turns without their thinking, which only the model that \
                 wrote it can read."
            }
            Self::ShownThinking => {
                "takes another format, so its replies will hold no thinking. Check that your application does not \
                 count on any."
            }
            Self::StoredReplies => {
                "takes another format, so its replies are not stored, and a live request with `previous_response_id` \
                 will be refused. Check that your application sends the whole conversation each time."
            }
            Self::SchemaRules => {
                "cannot be held to some rules of the requests' schemas, such as `minimum` or `maxLength`. It is told \
                 them in the schema's descriptions instead."
            }
            Self::StartOfPrompt => {
                "is sent prompts that may be longer than its server's default context, and Ollama cuts those without an \
                 error. Check that OLLAMA_CONTEXT_LENGTH is large enough."
            }
        }
    }
}

/// Gathers the omissions of many requests, by model.
#[derive(Clone, Debug, Default)]
pub struct LeftOut(BTreeSet<(String, Omission)>);

impl LeftOut {
    /// Notes what `source` lost by being sent in this format.
    pub fn add_translation(&mut self, model: &str, source: &ChatRequest, to: Format) {
        if source.format() != to {
            self.0.extend(in_translation(source, to).map(|omission| (model.to_owned(), omission)));
        }
    }

    /// Notes a request that its server may cut.
    pub fn add_length(&mut self, model: &str, dialect: Dialect, sent: &WireRequest) {
        if dialect.preset().silently_cuts_at.is_some_and(|tokens| sent.typical_tokens() > tokens) {
            self.0.insert((model.to_owned(), Omission::StartOfPrompt));
        }
    }

    pub fn cautions(&self) -> Vec<String> {
        self.0.iter().map(|(model, omission)| format!("{model} {}", omission.predicate())).collect()
    }
}

fn in_translation(source: &ChatRequest, to: Format) -> impl Iterator<Item = Omission> {
    let member = |name| source.get(name).unwrap_or(&Value::Null);
    let turns = || source.messages().iter();
    let parts = || turns().flat_map(|turn| items(&turn["content"]));

    let has_mark = |mark| {
        let mut holders = items(member("system")).chain(items(member("tools"))).chain(parts());
        !member(mark).is_null() || holders.any(|holder| !holder[mark].is_null())
    };
    let loses_marks = match to {
        Format::Messages => has_mark("prompt_cache_breakpoint"),
        Format::ChatCompletions => has_mark("cache_control") || has_mark("prompt_cache_breakpoint"),
        Format::Responses => has_mark("cache_control"),
    };
    let is_thinking = |item: &Value| {
        matches!(kind(item), "thinking" | "redacted_thinking" | "reasoning")
            || ["reasoning", "reasoning_content", "reasoning_details"].iter().any(|name| !item[name].is_null())
    };
    let shows_thinking =
        matches!(kind(member("thinking")), "enabled" | "adaptive") || member("reasoning")["summary"].is_string();
    [
        (Omission::CacheMarks, loses_marks),
        (Omission::EarlierThinking, turns().chain(parts()).any(is_thinking)),
        (Omission::ShownThinking, shows_thinking),
        (Omission::StoredReplies, source.format() == Format::Responses && member("store") != false),
        (Omission::SchemaRules, to == Format::Messages && has_unenforced_schema(&source.in_chat_shape())),
    ]
    .into_iter()
    .filter_map(|(omission, applies)| applies.then_some(omission))
}

fn has_unenforced_schema(chat: &ChatRequest) -> bool {
    let functions = chat.get("tools").into_iter().flat_map(items).map(|tool| &tool["function"]);
    let strict = functions.filter(|function| function["strict"] == true).map(|function| &function["parameters"]);
    strict
        .chain(chat.get("response_format").map(|format| &format["json_schema"]["schema"]))
        .any(messages::loses_keywords)
}
