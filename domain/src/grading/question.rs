//! A case as the checks see it: what was asked, and what a right answer looks like.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::json::is_json;
use crate::{
    cases::sample::SampleCase,
    digest::Digest,
    providers::chat::{ChatRequest, ToolCall},
    refusal::Refusal,
};

#[derive(Clone, Copy, Debug, Default)]
pub struct Question<'a> {
    /// This may be left out when no check reads it, since loading it is most of what grading costs.
    pub request: Option<&'a ChatRequest>,
    pub label: Option<&'a str>,
    pub expected: Option<&'a str>,
}

/// Owns what a [`Question`] borrows.
#[derive(Clone, Debug, Default)]
pub struct CaseMaterial {
    pub request: Option<ChatRequest>,
    pub label: Option<String>,
    pub expected: Option<String>,
}

impl CaseMaterial {
    /// Names the content to load for a case.
    pub fn digests(case: &SampleCase, with_request: bool) -> impl Iterator<Item = Digest> {
        with_request.then_some(case.source_digest).into_iter().chain(case.key.expected)
    }

    /// `content` finds the bytes behind [`Self::digests`].
    pub fn load<'a, E: From<Refusal>>(
        case: &SampleCase,
        with_request: bool,
        content: impl Fn(Digest) -> Result<&'a [u8], E>,
    ) -> Result<Self, E> {
        let request = with_request.then(|| content(case.source_digest)).transpose()?;
        let expected = case.key.expected.map(content).transpose()?;
        Ok(Self {
            request: request.map(ChatRequest::from_bytes).transpose()?,
            label: case.key.label.clone(),
            expected: expected.map(|bytes| String::from_utf8_lossy(bytes).into_owned()),
        })
    }

    pub fn question(&self) -> Question<'_> {
        Question { request: self.request.as_ref(), label: self.label.as_deref(), expected: self.expected.as_deref() }
    }
}

/// Says how a case's expected answer reads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expected {
    Text,
    /// It is a JSON object or list.
    Json,
    /// It starts as JSON does, and is not JSON.
    BrokenJson,
    /// An empty list expects no call. It is also JSON, for a scorer that checks no calls.
    ToolCalls(Vec<ToolCall>),
}

impl Expected {
    pub fn read(text: &str) -> Self {
        if !text.trim_start().starts_with(['{', '[']) {
            return Self::Text;
        }
        match expected_calls(text) {
            Some(calls) => Self::ToolCalls(calls),
            None if is_json(text) => Self::Json,
            None => Self::BrokenJson,
        }
    }
}

/// A call is written `{"name", "arguments"}`, or as OpenAI writes it, with those inside `function`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "a call's id, index and type differ from one answer to the next")]
struct WrittenCall<'a> {
    name: Option<String>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
    #[serde(borrow)]
    function: Option<Box<WrittenCall<'a>>>,
    id: Option<String>,
    index: Option<u32>,
    r#type: Option<String>,
}

impl WrittenCall<'_> {
    fn into_call(self) -> Option<ToolCall> {
        if let Some(function) = self.function {
            return function.into_call();
        }
        let arguments = self.arguments?.get();
        // Providers write the arguments as a string that holds JSON.
        let arguments = serde_json::from_str(arguments).unwrap_or_else(|_| arguments.to_owned());
        Some(ToolCall { name: self.name?, arguments })
    }
}

fn expected_calls(text: &str) -> Option<Vec<ToolCall>> {
    let written: Vec<&RawValue> = match serde_json::from_str(text) {
        Ok(list) => list,
        Err(_) => vec![serde_json::from_str(text).ok()?],
    };
    let call = |raw: &RawValue| {
        let object = Some(raw.get()).filter(|text| text.starts_with('{'))?;
        serde_json::from_str::<WrittenCall>(object).ok()?.into_call()
    };
    written.into_iter().map(call).collect()
}
