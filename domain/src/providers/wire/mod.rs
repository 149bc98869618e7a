//! The three wire formats: a resolved request goes out as bytes, and a reply comes back as a completion or an error.

mod ceiling;
mod failure;
mod format;
mod left_out;
mod messages;
pub mod openai;
mod pivot;
mod preset;
mod reply;
mod responses;
pub mod stream;
#[cfg(test)]
mod tests;
mod tier;

use std::time::Duration;

pub use format::Format;
pub use left_out::LeftOut;
pub(super) use pivot::to_chat;
pub(crate) use pivot::with_members_of;
pub use preset::Preset;
pub use reply::{LoggedReply, error_body, retell_reply};
use serde_json::{Map, Value};

use self::pivot::Uncarried;
use super::{
    call::{CallError, Completion},
    chat::ChatRequest,
    connection::{Binding, Dialect},
    model_rules,
};
use crate::{
    refusal::{Code, Refusal},
    require, text,
};

pub(crate) const TYPICAL_BYTES_PER_TOKEN: i64 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// The call must give one whole answer at list prices, within a known maximum.
    Comparison,
    /// The application's request goes out as nearly untouched as the provider allows.
    Live,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WireRequest {
    pub format: Format,
    pub body: Vec<u8>,
    pub streams: bool,
}

impl WireRequest {
    /// Guesses how many tokens its prompt has.
    pub fn typical_tokens(&self) -> i64 {
        self.body.len() as i64 / TYPICAL_BYTES_PER_TOKEN
    }
}

/// Shapes a resolved request for a connection, or names what that connection cannot carry.
pub fn prepare(binding: &Binding, request: ChatRequest, purpose: Use) -> Result<WireRequest, Refusal> {
    let (dialect, model) = (binding.dialect, request.model().unwrap_or_default().to_owned());
    let unsupported = |detail| Refusal::new(Code::RequestNotSupported, detail);
    if purpose == Use::Comparison {
        require!(
            request.output_limit().is_some_and(|tokens| tokens > 0),
            unsupported("A comparison needs an output limit of at least one token.")
        );
        // A refusal then names a parameter as a route spells it, so that the route can drop it.
        model_rules::check(dialect, &model, request.in_chat_shape().members())?;
    }
    let mut request = in_outgoing_format(binding, request)?;
    if purpose == Use::Comparison {
        ceiling::bound_cost(&dialect.preset(), &mut request)?;
        model_rules::check(dialect, &model, request.members())?;
    }
    let (format, streams) = (request.format(), request.streams());
    require!(
        streams || format != Format::Responses || request.get("background").is_none_or(|asked| asked == false),
        unsupported(
            "A `background` request ends where it can be neither metered nor fetched. Stream it, or wait for it."
        )
    );
    let mut members = match format {
        Format::ChatCompletions => openai::request(dialect, request, streams)?,
        Format::Responses | Format::Messages => request.into_members(),
    };
    model_rules::adjust(dialect, &model, &mut members);
    Ok(WireRequest { format, body: text::to_json(&members).into_bytes(), streams })
}

/// Returns the format in which a resolved request goes out: its own wherever the connection speaks that.
pub fn format_for(binding: &Binding, request: &ChatRequest) -> Format {
    if request.format() != Format::ChatCompletions && binding.speaks(request.format()) {
        return request.format();
    }
    let model = request.model().unwrap_or_default();
    let needs_responses = || model_rules::needs_responses(binding.dialect, model, request.in_chat_shape().members());
    if binding.speaks(Format::Responses) && needs_responses() {
        Format::Responses
    } else {
        binding.dialect.preset().format
    }
}

fn in_outgoing_format(binding: &Binding, request: ChatRequest) -> Result<ChatRequest, Refusal> {
    let refuse = |to: Format, Uncarried(what)| match to == binding.dialect.preset().format {
        true => cannot_carry(binding.dialect, &what),
        false => cannot_carry(binding.dialect, &format!("{what} through {}", to.label())),
    };
    let from = request.format();
    if from != Format::ChatCompletions && binding.speaks(from) {
        return pivot::with_parameters(request).map_err(|what| refuse(from, what));
    }
    let (chat, lost) = to_chat(request);
    let to = format_for(binding, &chat);
    if let Some(Uncarried(what)) = lost {
        let (label, from, what) = (binding.dialect.preset().label, from.label(), text::preview(&what));
        let detail =
            format!("{label} cannot take {what} from a request in {from}. Remove it from the request or route.");
        return Err(Refusal::new(Code::RequestNotSupported, detail));
    }
    if from == to { Ok(chat) } else { pivot::from_chat(chat, to).map_err(|what| refuse(to, what)) }
}

/// Tells whether leaving this member out asks for the same thing.
pub(super) fn is_default(member: &str, value: &Value) -> bool {
    value.is_null()
        || match member {
            "n" | "best_of" => value == 1,
            "presence_penalty" | "frequency_penalty" => value.as_f64() == Some(0.0),
            "logprobs" | "store" | "stream" | "background" => value == false,
            "top_logprobs" => value == 0,
            "truncation" => value == "disabled",
            "verbosity" => value == "medium",
            "speed" => value == "standard",
            "logit_bias" => value.as_object().is_some_and(Map::is_empty),
            "modalities" => value.as_array().is_some_and(|kinds| kinds == &["text"]),
            "service_tier" => value == "auto" || value == "default",
            "tool_choice" => value == "auto",
            "parallel_tool_calls" => value == true,
            _ => false,
        }
}

fn cannot_carry(dialect: Dialect, what: &str) -> Refusal {
    let (label, what) = (dialect.preset().label, text::preview(what));
    Refusal::new(Code::RequestNotSupported, format!("{label} cannot take {what}. Remove it from the request or route."))
}

/// Reads a whole reply. `retry_after` is what its headers asked for.
pub fn read_reply(
    dialect: Dialect,
    format: Format,
    status: u16,
    retry_after: Option<Duration>,
    body: &[u8],
) -> Result<Completion, CallError> {
    let preset = dialect.preset();
    if !(200..300).contains(&status) {
        return Err(failure::from_status(&preset, status, retry_after, body));
    }
    let reply = serde_json::from_slice(body).unwrap_or_default();
    let (usage, answer) = (format.billed_usage(&reply), format.answer(&reply));
    let at_list_prices = tier::at_list_prices(&reply);
    match answer {
        Some((answer, finish)) => Ok(Completion { answer, finish, usage, at_list_prices }),
        None => Err(failure::from_success(&reply, usage.filter(|_| at_list_prices), body)),
    }
}

/// Reads a token count: absent and `null` are zero, and anything but a whole number is no count.
fn count(value: &Value) -> Option<u32> {
    if value.is_null() { Some(0) } else { required_count(value) }
}

fn required_count(value: &Value) -> Option<u32> {
    value.as_u64()?.try_into().ok()
}
