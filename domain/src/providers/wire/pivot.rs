//! Every translation goes through Chat Completions, so a format needs one way there and one way back.
//! Values are moved and not copied, since a request can be megabytes long.

use serde_json::{Map, Value};

use super::{Format, messages, responses};
use crate::providers::chat::ChatRequest;

/// Names something that the other format has no place for, in words that follow "cannot take".
#[derive(Debug)]
pub(crate) struct Uncarried(pub String);

impl Uncarried {
    pub(super) fn new(what: impl Into<String>) -> Self {
        Self(what.into())
    }

    pub(super) fn member(name: &str) -> Self {
        Self(format!("`{name}`"))
    }
}

/// The first thing that a translation left out. It goes on regardless, since people read what cannot be sent.
#[derive(Default)]
pub(super) struct Losses(Option<Uncarried>);

impl Losses {
    pub fn note(&mut self, what: impl Into<String>) {
        self.0.get_or_insert_with(|| Uncarried::new(what));
    }

    /// Notes a member of `holder` that is still set, unless it is one of the `harmless`.
    pub fn note_rest(&mut self, whose: &str, holder: &Value, harmless: &[&str]) {
        let mut members = holder.as_object().into_iter().flatten();
        let is_lost = |name: &str, value: &Value| !value.is_null() && value != false && !harmless.contains(&name);
        if let Some((name, _)) = members.find(|(name, value)| is_lost(name, value)) {
            self.note(format!("{whose} `{name}`"));
        }
    }
}

/// Returns the request in Chat Completions, with the first thing that was left out of it.
pub(crate) fn to_chat(mut request: ChatRequest) -> (ChatRequest, Option<Uncarried>) {
    let (format, limit, parameters) = (request.format(), request.output_limit(), request.take_parameters());
    let mut losses = Losses::default();
    let mut chat = match format {
        Format::ChatCompletions => return (request, None),
        Format::Responses => responses::to_chat(request.into_members(), &mut losses),
        Format::Messages => messages::to_chat(request.into_members(), &mut losses),
    };
    parameters.into_iter().for_each(|(name, value)| chat.set(&name, value));
    // Chat Completions refuses these where no tool is on offer.
    if chat.get("tools").is_none() {
        chat.remove("parallel_tool_calls");
        if chat.get("tool_choice").is_some_and(|choice| choice == "none") {
            chat.remove("tool_choice");
        }
    }
    if let Some(tokens) = limit {
        chat.set_output_limit(tokens);
    }
    (chat, losses.0)
}

/// Returns a request that goes out in its own format, with its route's parameters among its members.
pub(super) fn with_parameters(mut request: ChatRequest) -> Result<ChatRequest, Uncarried> {
    let (format, parameters) = (request.format(), request.take_parameters());
    if parameters.is_empty() {
        return Ok(request);
    }
    let mut members = request.into_members();
    match format {
        Format::ChatCompletions => members.extend(parameters),
        Format::Responses => responses::write_parameters(&mut members, parameters)?,
        Format::Messages => messages::write_parameters(&mut members, parameters)?,
    }
    Ok(ChatRequest::unchecked(format, members))
}

/// Adds settings that are spelt in another format, unless one of them has no counterpart in the request's own.
pub(crate) fn with_members_of(
    mut request: ChatRequest,
    from: Format,
    settings: Map<String, Value>,
) -> Option<ChatRequest> {
    let (mut chat, None) = to_chat(ChatRequest::unchecked(from, settings)) else { return None };
    chat.remove("messages");
    chat.members().iter().for_each(|(name, value)| request.set_parameter(name, value));
    with_parameters(request).ok()
}

/// Finishes a translation.
pub(super) fn from_chat(chat: ChatRequest, to: Format) -> Result<ChatRequest, Uncarried> {
    if chat.messages().is_empty() {
        return Err(Uncarried::new("a conversation without a message"));
    }
    let members = match to {
        Format::ChatCompletions => with_media_out_of_tool_results(chat.into_members()),
        Format::Responses => responses::from_chat(chat)?,
        Format::Messages => messages::from_chat(chat)?,
    };
    Ok(ChatRequest::unchecked(to, members))
}

/// A tool's result holds only text in Chat Completions, so its images follow the results as the user's.
fn with_media_out_of_tool_results(mut members: Map<String, Value>) -> Map<String, Value> {
    let Some(list) = members.get_mut("messages") else { return members };
    let (mut retold, mut media) = (Vec::new(), Vec::new());
    let mut messages = into_items(list.take()).peekable();
    while let Some(mut message) = messages.next() {
        if message["role"] == "tool" && message["content"].is_array() {
            let parts = into_items(take(&mut message, "content"));
            let (text, other): (Vec<_>, Vec<_>) = parts.partition(|part| part["type"] == "text");
            message["content"] = content(text);
            media.extend(other);
        }
        retold.push(message);
        if !media.is_empty() && messages.peek().is_none_or(|next| next["role"] != "tool") {
            retold.push(object([("role", "user".into()), ("content", std::mem::take(&mut media).into())]));
        }
    }
    *list = retold.into();
    members
}

/// Takes the role of a Chat Completions message, unless it has a member that the other formats have no place for.
pub(super) fn take_role(message: &mut Value) -> Result<Value, Uncarried> {
    let unsaid = ["name", "audio", "function_call"].into_iter().find(|member| !message[member].is_null());
    // A tool result's name only repeats its call's.
    match unsaid.filter(|_| message["role"] != "tool") {
        Some(member) => Err(Uncarried(format!("a message's `{member}`"))),
        None => Ok(take(message, "role")),
    }
}

/// Makes a message's content of its parts: one text where that is all, since every server takes that.
pub(super) fn content(mut parts: Vec<Value>) -> Value {
    match parts.as_mut_slice() {
        [only] if only["type"] == "text" => take(only, "text"),
        all if all.iter().all(|part| part["type"] == "text") => {
            all.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n\n").into()
        }
        _ => parts.into(),
    }
}

pub(super) fn text_part(text: Value) -> Value {
    object([("type", "text".into()), ("text", text)])
}

/// Wraps a value as Chat Completions wraps tools, calls and parts: under the name of its type.
pub(super) fn typed(kind: &str, inner: Value) -> Value {
    object([("type", kind.into()), (kind, inner)])
}

/// Makes an object of those of these members that are set.
pub(super) fn object<const N: usize>(members: [(&str, Value); N]) -> Value {
    members.into_iter().filter(|(_, value)| !value.is_null()).collect()
}

/// Moves those of these members that are set into the object `target`.
pub(super) fn with_members(mut target: Value, from: &mut Value, members: &[&str]) -> Value {
    for member in members {
        match take(from, member) {
            Value::Null => {}
            value => target[member] = value,
        }
    }
    target
}

pub(super) fn take(holder: &mut Value, member: &str) -> Value {
    holder.get_mut(member).map(Value::take).unwrap_or_default()
}

/// Returns a value's `type`, which is empty if it has none.
pub(super) fn kind(value: &Value) -> &str {
    value["type"].as_str().unwrap_or_default()
}

pub(super) fn items(list: &Value) -> std::slice::Iter<'_, Value> {
    list.as_array().map_or(&[][..], Vec::as_slice).iter()
}

pub(super) fn into_items(list: Value) -> std::vec::IntoIter<Value> {
    if let Value::Array(items) = list { items.into_iter() } else { Vec::new().into_iter() }
}

/// Sets a member of the object under `holder`, which is made if need be.
pub(super) fn set_inside(body: &mut Map<String, Value>, holder: &str, member: &str, value: Value) {
    let holder = body.entry(holder).or_insert(Value::Null);
    if !holder.is_object() {
        *holder = Map::new().into();
    }
    holder[member] = value;
}

/// Sets each member of an object inside the object under `holder`, beside what is there.
pub(super) fn merge_inside(body: &mut Map<String, Value>, holder: &str, value: Value) {
    let Value::Object(members) = value else { return };
    members.into_iter().for_each(|(member, value)| set_inside(body, holder, &member, value));
}

/// Returns a call's id. Some servers give none, and its result must name it.
pub(super) fn call_id(given: &Value, position: usize) -> Value {
    if given.as_str().is_some_and(|id| !id.is_empty()) { given.clone() } else { format!("call_{position}").into() }
}

/// Returns a member's text, which is empty if it has none.
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
