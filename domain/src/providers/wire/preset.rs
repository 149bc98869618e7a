//! What each dialect does its own way, as data.

use url::Url;

use super::Format;
use crate::{
    providers::connection::{Binding, Dialect},
    refusal::Refusal,
    require,
};

#[derive(Clone, Copy, Debug)]
pub struct Preset {
    pub label: &'static str,
    /// It is empty where every installation has its own.
    pub base_url: &'static str,
    /// A request is translated into this format, unless it is in another that the provider serves.
    pub format: Format,
    /// It serves Responses beside its usual format.
    pub(super) serves_responses: bool,
    /// The header that carries the secret, and what goes in front of it.
    pub auth: (&'static str, &'static str),
    /// Hosted providers take no call without a key.
    pub needs_secret: bool,
    /// The provider's id in the price catalog.
    pub catalog_id: Option<&'static str>,
    /// Some servers ignore the other spelling without a word, and so set no limit at all.
    pub(super) output_limit_member: &'static str,
    /// A stream reports usage only when `stream_options` asks for it.
    pub(super) asks_stream_usage: bool,
    /// The `service_tier` that pins list prices, where leaving it out follows an account setting.
    pub(super) standard_tier: Option<&'static str>,
    pub(super) knows_developer_role: bool,
    /// Lists the members that it spells differently, with our name first.
    pub(super) renames: &'static [(&'static str, &'static str)],
    /// Lists the members that it rejects or ignores.
    pub(crate) lacks: &'static [&'static str],
    /// Unless told otherwise, it drops any parameter that the upstream it picks lacks.
    pub(super) drops_parameters: bool,
    /// Its 403 is about one prompt (moderation), not about the key.
    pub(super) forbids_single_requests: bool,
    /// Unless it is set up for more, it keeps only this many tokens of a prompt, and reports no error.
    pub(super) silently_cuts_at: Option<i64>,
    /// Lists the error codes of a 400 that it bills.
    pub(super) billed_rejections: &'static [&'static str],
}

const SELF_HOSTED: Preset = Preset {
    label: "OpenAI-compatible",
    base_url: "",
    format: Format::ChatCompletions,
    serves_responses: false,
    auth: ("authorization", "Bearer "),
    needs_secret: false,
    catalog_id: None,
    output_limit_member: "max_tokens",
    asks_stream_usage: true,
    standard_tier: None,
    knows_developer_role: false,
    renames: &[],
    lacks: &[],
    drops_parameters: false,
    forbids_single_requests: false,
    silently_cuts_at: None,
    billed_rejections: &[],
};

const fn hosted(label: &'static str, catalog_id: &'static str, base_url: &'static str) -> Preset {
    Preset { label, base_url, catalog_id: Some(catalog_id), needs_secret: true, ..SELF_HOSTED }
}

impl Dialect {
    pub const fn preset(self) -> Preset {
        const NEWER_LIMIT: &str = "max_completion_tokens";
        match self {
            Self::Openai => Preset {
                serves_responses: true,
                output_limit_member: NEWER_LIMIT,
                standard_tier: Some("default"),
                knows_developer_role: true,
                ..hosted("OpenAI", "openai", "https://api.openai.com/v1")
            },
            Self::Anthropic => Preset {
                format: Format::Messages,
                auth: ("x-api-key", ""),
                asks_stream_usage: false,
                standard_tier: Some("standard_only"),
                ..hosted("Anthropic", "anthropic", "https://api.anthropic.com/v1")
            },
            Self::Gemini => {
                hosted("Google Gemini", "google", "https://generativelanguage.googleapis.com/v1beta/openai")
            }
            Self::Azure => Preset {
                serves_responses: true,
                auth: ("api-key", ""),
                output_limit_member: NEWER_LIMIT,
                knows_developer_role: true,
                billed_rejections: &["content_filter", "context_length_exceeded"],
                ..hosted("Azure OpenAI", "azure", "")
            },
            // Most of its upstreams list only `max_tokens`, and it must find one that takes every parameter.
            Self::Openrouter => Preset {
                asks_stream_usage: false,
                knows_developer_role: true,
                drops_parameters: true,
                forbids_single_requests: true,
                ..hosted("OpenRouter", "openrouter", "https://openrouter.ai/api/v1")
            },
            Self::Deepseek => hosted("DeepSeek", "deepseek", "https://api.deepseek.com"),
            Self::Groq => Preset {
                output_limit_member: NEWER_LIMIT,
                standard_tier: Some("on_demand"),
                lacks: &["n", "logprobs", "top_logprobs", "logit_bias"],
                billed_rejections: &["tool_use_failed"],
                ..hosted("Groq", "groq", "https://api.groq.com/openai/v1")
            },
            Self::Mistral => Preset {
                asks_stream_usage: false,
                standard_tier: Some("standard_only"),
                renames: &[("seed", "random_seed")],
                lacks: &["store", "logit_bias"],
                ..hosted("Mistral", "mistral", "https://api.mistral.ai/v1")
            },
            Self::Ollama => Preset {
                label: "Ollama",
                base_url: "http://localhost:11434/v1",
                lacks: &["n", "tool_choice", "logit_bias"],
                silently_cuts_at: Some(4096),
                ..SELF_HOSTED
            },
            Self::Vllm => Preset { label: "vLLM", base_url: "http://localhost:8000/v1", ..SELF_HOSTED },
            Self::Llamacpp => Preset { label: "llama.cpp", base_url: "http://localhost:8080/v1", ..SELF_HOSTED },
            Self::Compatible => Preset { knows_developer_role: true, ..SELF_HOSTED },
            Self::Responses => Preset { label: "Responses-compatible", format: Format::Responses, ..SELF_HOSTED },
        }
    }
}

impl Binding {
    /// Gives every way of typing one address the same spelling, since it is part of the effective digest.
    /// An empty address is the preset's own.
    pub fn new(dialect: Dialect, base_url: &str) -> Result<Self, Refusal> {
        let preset = dialect.preset();
        let typed = Some(base_url.trim()).filter(|typed| !typed.is_empty()).unwrap_or(preset.base_url);
        let mut url = parse(typed)?;
        let path = url.path().trim_end_matches('/').trim_end_matches(preset.format.path());
        let path = if preset.serves_responses { path.trim_end_matches(Format::Responses.path()) } else { path };
        // Anthropic's own SDKs take a base URL without the version.
        let version = if preset.format == Format::Messages && !path.ends_with("/v1") { "/v1" } else { "" };
        url.set_path(&format!("{path}{version}"));
        Ok(Self { dialect, base_url: url.as_str().trim_end_matches('/').to_owned() })
    }

    /// The address of an Azure deployment has no path for Responses.
    pub fn speaks(&self, format: Format) -> bool {
        let preset = self.dialect.preset();
        format == preset.format
            || (format == Format::Responses && preset.serves_responses && !self.names_a_deployment())
    }

    pub fn chat_url(&self) -> Result<Url, Refusal> {
        self.url(self.dialect.preset().format.path())
    }

    pub fn models_url(&self) -> Result<Url, Refusal> {
        self.url("/models")
    }

    pub fn url(&self, path: &str) -> Result<Url, Refusal> {
        let mut url = parse(&self.base_url)?;
        url.set_path(&format!("{}{path}", url.path().trim_end_matches('/')));
        Ok(url)
    }
}

fn parse(typed: &str) -> Result<Url, Refusal> {
    const LONGEST: usize = 2000;
    let invalid = |detail: &str| Refusal::invalid(detail).at("base_url");
    let url = Url::parse(typed).ok().filter(|url| matches!(url.scheme(), "http" | "https") && typed.len() <= LONGEST);
    let url = url.ok_or_else(|| invalid("Enter the provider's base URL, like https://api.example.com/v1."))?;
    require!(
        url.username().is_empty()
            && url.password().is_none()
            && url.fragment().is_none()
            && url.query_pairs().all(|(name, _)| name == "api-version"),
        invalid("Everyone here can read the base URL, so it takes no password, # or query other than api-version.")
    );
    Ok(url)
}
