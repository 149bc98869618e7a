//! Connections to providers, and what is known of the models behind them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    id::ConnectionId,
    limits,
    money::pricing::Price,
    refusal::{Code, Refusal},
    require,
    timestamp::{Duration, Timestamp},
};

words! {
    /// A provider's way of speaking the wire formats.
    pub enum Dialect {
        // A new provider is a word here and its row in `wire/preset.rs`.
        Openai, Anthropic, Gemini, Azure, Openrouter, Deepseek, Groq, Mistral, Ollama, Vllm, Llamacpp, Compatible,
        Responses,
    }
}

words! {
    /// Says what a connection is granted for in an environment. No grant implies another.
    pub enum Purpose { Application, Comparison, Judge }
}

impl Purpose {
    pub fn label(self) -> &'static str {
        match self {
            Self::Application => "Live traffic",
            Self::Comparison => "Comparisons",
            Self::Judge => "Judging",
        }
    }

    /// Completes "It may …".
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Application => "serve your application's requests through the gateway",
            Self::Comparison => "be sent your saved cases, as baseline or candidate",
            Self::Judge => "be sent cases, answers and reference notes, to grade them",
        }
    }
}

/// Checks a provider's key as it was pasted. Nothing at all is no key, which a local server may not need.
pub fn secret<'a>(binding: &Binding, pasted: &'a str) -> Result<Option<&'a str>, Refusal> {
    const LONGEST: usize = 8000;
    let (secret, label) = (pasted.trim(), binding.dialect.preset().label);
    require!(
        secret.len() <= LONGEST && secret.bytes().all(|byte| byte.is_ascii_graphic()),
        Refusal::invalid("Paste the key alone: it has no spaces, line breaks or accents.").at("secret")
    );
    require!(
        !(secret.is_empty() && binding.is_hosted()),
        Refusal::invalid(format!("{label} takes no call without an API key. Paste yours.")).at("secret")
    );
    Ok(Some(secret).filter(|secret| !secret.is_empty()))
}

/// Says where a connection leads. It is part of the effective digest; the secret is not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Binding {
    pub dialect: Dialect,
    pub base_url: String,
}

impl Binding {
    /// Tells whether it leads to a hosted provider's usual address, and so to no server that a member could run.
    pub fn is_hosted(&self) -> bool {
        let preset = self.dialect.preset();
        preset.needs_secret && self.base_url == preset.base_url
    }

    /// At an Azure deployment's URL the path picks the model, whichever one a request names.
    pub fn names_a_deployment(&self) -> bool {
        self.base_url.contains("/openai/deployments/")
    }
}

pub const BOUND_LIFETIME: Duration = Duration::days(90);

/// This leaves a reasoning model room to think before a short answer, and is within what every current model allows.
pub const DEFAULT_OUTPUT_LIMIT: i64 = 4096;

/// A model's prices and limits on one connection, as a person confirmed them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(feature = "sqlx", derive(sqlx_macros::FromRow))]
pub struct ModelBound {
    pub connection_id: ConnectionId,
    pub model: String,
    /// The product line, for the rule that a judge never grades its own.
    pub family: Option<String>,
    pub price: Price,
    pub max_output_tokens: i64,
    /// Bounds the input of a request that holds media.
    pub context_tokens: Option<i64>,
    pub confirmed_at: Timestamp,
    /// When it was confirmed, the provider had announced other prices from this time on.
    pub price_changes_at: Option<Timestamp>,
}

impl ModelBound {
    pub fn expires_at(&self) -> Timestamp {
        let lifetime_ends = self.confirmed_at + BOUND_LIFETIME;
        self.price_changes_at.map_or(lifetime_ends, |change| change.min(lifetime_ends))
    }

    pub fn validate(&self) -> Result<(), Refusal> {
        limits::check_tokens("max_output_tokens", Some(self.max_output_tokens))?;
        limits::check_tokens("context_tokens", self.context_tokens)?;
        self.price.validate()
    }
}

/// A connection as one environment sees it.
#[derive(Clone, Debug)]
pub struct Connection {
    pub id: ConnectionId,
    pub name: String,
    pub binding: Binding,
    pub sealed_secret: Option<Vec<u8>>,
    /// This holds the extra headers, as one JSON object.
    pub sealed_headers: Option<Vec<u8>>,
    pub grants: Vec<Purpose>,
    pub bounds: BTreeMap<String, ModelBound>,
    /// It is left out of lists and pickers, and works as before.
    pub archived: bool,
}

impl Connection {
    pub fn require_grant(&self, purpose: Purpose) -> Result<(), Refusal> {
        let code = if purpose == Purpose::Judge { Code::JudgeConnectionNotGranted } else { Code::ConnectionNotGranted };
        let detail = || format!("“{}” has no {purpose} grant here. Grant it on the connection's page.", self.name);
        require!(self.grants.contains(&purpose), Refusal::new(code, detail()));
        Ok(())
    }

    pub fn current_bound(&self, model: &str, now: Timestamp) -> Result<&ModelBound, Refusal> {
        let name = &self.name;
        let bound = self.bounds.get(model).ok_or_else(|| {
            Refusal::new(Code::ModelBoundRequired, format!("{model} has no confirmed price. Confirm one on “{name}”."))
        })?;
        let why =
            if bound.price_changes_at.is_some() { "has been changed by its provider" } else { "is over 90 days old" };
        require!(
            now < bound.expires_at(),
            Refusal::new(Code::ModelBoundExpired, format!("The price of {model} {why}. Confirm it again on “{name}”."))
        );
        Ok(bound)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_hosted_provider_insists_on_a_key() {
        let binding = |url| Binding::new(Dialect::Openai, url).unwrap();
        assert!(secret(&binding(""), " ").is_err());
        assert_eq!(secret(&binding("https://proxy.example/v1"), ""), Ok(None));
        assert_eq!(secret(&binding(""), " sk-1\n"), Ok(Some("sk-1")));
        assert!(secret(&binding(""), "Bearer sk-1").is_err());
    }
}
