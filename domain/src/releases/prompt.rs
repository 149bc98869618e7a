//! How a route's system prompt meets the request's own.

use crate::{
    limits,
    providers::chat::ChatRequest,
    refusal::{Code, Refusal},
    require,
    text::template::{self, Piece},
};

const PLACEHOLDERS: &str = r#"{{system}}, {{system after "some text"}} or {{metadata.name}}"#;

words! {
    /// `replace` sends the route's prompt in place of the request's own, and `before` sends it ahead of that one.
    /// `fill` sends it in that one's place, with its placeholders filled in from the request.
    #[derive(Default)]
    pub enum SystemMode { #[default] Replace, Before, Fill }
}

impl SystemMode {
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Replace => "Replaces the request’s own",
            Self::Before => "Goes before the request’s own",
            Self::Fill => "Is filled in from the request",
        }
    }

    /// The refusals quote nothing of the prompt, since whoever chooses the mode may not be allowed to read it.
    pub(super) fn validate(self, prompt: &str) -> Result<(), Refusal> {
        if self == Self::Fill {
            let placeholders = placeholders(prompt)?;
            let detail = format!("A prompt that is filled in from the request needs {PLACEHOLDERS} in it.");
            require!(!placeholders.is_empty(), Refusal::invalid(detail).at("system"));
        }
        Ok(())
    }

    pub(super) fn apply(self, prompt: &str, request: &mut ChatRequest) -> Result<(), Refusal> {
        match self {
            Self::Replace => request.replace_system_prompt(prompt),
            Self::Before => request.prepend_system_prompt(prompt),
            Self::Fill => request.replace_system_prompt(&fill(prompt, request)?),
        }
        Ok(())
    }

    /// Returns the part of the request's own system prompt that is neither sent nor made up for by its metadata.
    pub fn discarded(self, prompt: &str, request: &ChatRequest) -> String {
        let mut own = request.system_prompt();
        let kept_from = match self {
            Self::Replace => own.len(),
            Self::Before => 0,
            Self::Fill => {
                let start = |placeholder: &Placeholder| match placeholder {
                    Placeholder::SystemAfter(marker) => own.find(marker).unwrap_or(0),
                    Placeholder::System | Placeholder::Metadata(_) => 0,
                };
                placeholders(prompt).iter().flatten().map(start).min().unwrap_or(0)
            }
        };
        own.truncate(kept_from);
        own
    }
}

enum Placeholder<'a> {
    System,
    /// Stands for what follows the first occurrence of this text in the request's own system prompt.
    SystemAfter(&'a str),
    Metadata(&'a str),
}

impl<'a> Placeholder<'a> {
    fn parse(name: &'a str) -> Result<Self, Refusal> {
        let marker = name.strip_prefix("system after \"").and_then(|rest| rest.strip_suffix('"'));
        match (marker, name.strip_prefix("metadata.")) {
            _ if name == "system" => Ok(Self::System),
            (Some(marker), _) if !marker.is_empty() => Ok(Self::SystemAfter(marker)),
            (_, Some(key)) if !key.is_empty() => Ok(Self::Metadata(key)),
            _ => Err(Refusal::invalid(format!("Write each placeholder as {PLACEHOLDERS}.")).at("system")),
        }
    }

    /// A missing value refuses the request: a prompt that went out without its context would get a plausible wrong
    /// answer.
    fn value<'r>(&self, own_prompt: &'r str, request: &'r ChatRequest) -> Result<&'r str, Refusal> {
        let lacking = |what: &str| {
            Refusal::new(Code::RequestNotSupported, format!("The route's prompt is filled in from {what}."))
        };
        match self {
            Self::System => Ok(own_prompt),
            Self::SystemAfter(marker) => {
                let rest = own_prompt.split_once(marker).map(|(_, rest)| rest.trim_start());
                rest.ok_or_else(|| lacking("what follows a marker that this request's system prompt does not hold"))
            }
            Self::Metadata(key) => {
                let value = request.get("metadata").and_then(|metadata| metadata[key].as_str());
                value.ok_or_else(|| lacking(&format!("`metadata.{key}`, and this request has no text there")))
            }
        }
    }
}

fn placeholders(prompt: &str) -> Result<Vec<Placeholder<'_>>, Refusal> {
    template::columns(prompt).map(Placeholder::parse).collect()
}

/// What the request holds is never read as a template itself.
fn fill(prompt: &str, request: &ChatRequest) -> Result<String, Refusal> {
    let own_prompt = request.system_prompt();
    let mut filled = String::new();
    for piece in template::pieces(prompt) {
        let text = match piece {
            Piece::Text(text) => text,
            Piece::Column(name) => Placeholder::parse(name)?.value(&own_prompt, request)?,
        };
        limits::GATEWAY_REQUEST.check(filled.len() + text.len())?;
        filled.push_str(text);
    }
    Ok(filled)
}
