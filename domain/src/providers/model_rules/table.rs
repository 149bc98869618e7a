//! What providers document of their models, as rows. Every row that matches a model applies to it.

use time::{Date, macros::date};

use self::Fact::*;
use crate::providers::connection::Dialect::{self, *};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fact {
    Refuses(&'static [&'static str]),
    /// It takes these only when its reasoning effort is `none`.
    RefusesWhileReasoning(&'static [&'static str]),
    /// It refuses the second of these when the first is set too.
    RefusesBeside(&'static str, &'static str),
    RefusesEfforts(&'static [&'static str]),
    /// It cannot be made to call a tool.
    RefusesForcedTools,
    /// It refuses these, but they have no bearing on the answer, so they are left out.
    Omit(&'static [&'static str]),
    /// It reasons unless told not to, and that counts against its output limit.
    ReasonsByDefault,
    OnlyThroughResponses,
    /// Chat Completions takes its tools only when it does not reason.
    ToolsWhileReasoningNeedResponses,
    /// Chat Completions takes its tools only when the request names no effort.
    ToolsWithEffortNeedResponses,
    /// Each of its earlier tool calls must carry the signature that it came with.
    NeedsThoughtSignatures,
    HoldsToSchema,
    ShutsDown(Date),
}

/// A name that ends in `*` is a prefix. Any other covers the model and its dated snapshots.
pub(super) type Row = (&'static [Dialect], &'static [&'static str], &'static [Fact]);

const OPENAI_HOSTS: &[Dialect] = &[Openai, Azure];
const OPENAI_SAMPLING: &[&str] =
    &["temperature", "top_p", "presence_penalty", "frequency_penalty", "logprobs", "top_logprobs", "logit_bias"];

pub(super) const ROWS: &[Row] = &[
    (&[Openai, Azure, Anthropic, Gemini, Mistral, Ollama, Vllm, Llamacpp], &["*"], &[HoldsToSchema]),
    (&[Groq], &["openai/gpt-oss*"], &[HoldsToSchema, ReasonsByDefault]),
    (&[Openrouter], &["openai/gpt-*", "anthropic/*", "google/gemini*"], &[HoldsToSchema]),
    // OpenAI
    (
        OPENAI_HOSTS,
        &["gpt-5.1*", "gpt-5.2*", "gpt-5.4*", "gpt-5.5*", "gpt-5.6*", "gpt-6*"],
        &[RefusesWhileReasoning(OPENAI_SAMPLING), RefusesEfforts(&["minimal"])],
    ),
    (OPENAI_HOSTS, &["gpt-5.4*", "gpt-5.5*"], &[ToolsWithEffortNeedResponses]),
    (OPENAI_HOSTS, &["gpt-5.5*"], &[ReasonsByDefault]),
    (OPENAI_HOSTS, &["gpt-5.6*", "gpt-6*"], &[ReasonsByDefault, ToolsWhileReasoningNeedResponses]),
    (
        OPENAI_HOSTS,
        &["gpt-6-astra*", "gpt-6.1-sol*", "gpt-6.2-astra*", "gpt-6.2-sol*", "gpt-6.3-astra*"],
        &[Refuses(OPENAI_SAMPLING), RefusesEfforts(&["none"])],
    ),
    (
        OPENAI_HOSTS,
        &["gpt-5.2-pro", "gpt-5.3-codex", "gpt-5.4-pro", "gpt-5.5-pro"],
        &[OnlyThroughResponses, ReasonsByDefault],
    ),
    (&[Openai], &["gpt-4o", "gpt-4o-mini", "gpt-4.1", "gpt-4.1-mini"], &[ShutsDown(date!(2027 - 01 - 14))]),
    (&[Openai], &["gpt-5.1", "gpt-5.3-codex", "gpt-5.4-nano"], &[ShutsDown(date!(2027 - 04 - 01))]),
    // Anthropic
    (
        &[Anthropic],
        &["*"],
        &[Refuses(&["seed", "presence_penalty", "frequency_penalty", "logprobs", "top_logprobs", "logit_bias"])],
    ),
    (
        &[Anthropic],
        &["claude-haiku-4-5", "claude-sonnet-4-6", "claude-opus-4-5", "claude-opus-4-6"],
        &[RefusesBeside("temperature", "top_p")],
    ),
    (&[Anthropic], &["claude-opus-4-7", "claude-opus-4-8"], &[Refuses(&["temperature", "top_p", "top_k"])]),
    (
        &[Anthropic],
        &["claude-haiku-5*", "claude-sonnet-5*", "claude-opus-5*", "claude-fable-5*", "claude-mythos*"],
        &[Refuses(&["temperature", "top_p", "top_k"]), ReasonsByDefault],
    ),
    (
        &[Anthropic],
        &["claude-sonnet-5-*", "claude-opus-5-*", "claude-fable-5-*", "claude-mythos-5-*"],
        &[RefusesForcedTools],
    ),
    (&[Anthropic], &["claude-opus-4-5"], &[ShutsDown(date!(2027 - 01 - 22))]),
    // The others
    (&[Gemini], &["*"], &[Refuses(&["seed", "presence_penalty", "frequency_penalty", "top_k"]), ReasonsByDefault]),
    (&[Gemini], &["gemini*"], &[NeedsThoughtSignatures]),
    (&[Mistral], &["*"], &[Omit(&["user", "safety_identifier"])]),
];
