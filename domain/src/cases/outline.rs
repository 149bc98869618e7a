//! A chat request as a form edits it: plain turns, and JSON for whatever else it holds.

use serde_json::{Map, Value, json};

use crate::{
    providers::{
        chat::{ChatRequest, Turn},
        wire::Format,
    },
    refusal::Refusal,
    require,
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outline {
    pub turns: Vec<Turn>,
    /// The request's other members and its format. It holds the messages too, when they are more than a role and a text.
    pub rest: String,
}

impl Outline {
    /// Shows as much in plain turns as gives the same request back.
    pub fn from_request(request: &ChatRequest) -> Self {
        let (format, turns) = (request.format(), request.turns());
        let (conversation, system) = (format.conversation_member(), format.system_member());
        let Value::Object(whole) = json!(request) else { return Self::default() };
        let mut unsaid = whole.clone();
        unsaid.retain(|member, _| member != conversation && Some(member.as_str()) != system);
        // A list that is left in place, empty, keeps the system prompt and the spelling of a lone message as they are.
        let mut emptied = whole.clone();
        emptied.insert(conversation.to_owned(), json!([]));
        let listed = turns[turns.len().saturating_sub(request.messages().len())..].to_vec();
        let mut outlines = [(turns, unsaid), (listed, emptied)].into_iter().map(|(turns, rest)| Self::new(turns, rest));
        let exact = outlines.find(|outline| outline.to_request().is_ok_and(|again| again == *request));
        exact.unwrap_or_else(|| Self::new(Vec::new(), whole))
    }

    fn new(turns: Vec<Turn>, rest: Map<String, Value>) -> Self {
        Self { turns, rest: if rest.is_empty() { String::new() } else { format!("{:#}", Value::Object(rest)) } }
    }

    /// Blank turns are left out. The others follow any messages that the JSON holds.
    pub fn to_request(&self) -> Result<ChatRequest, Refusal> {
        let mut members: Map<String, Value> = match self.rest.trim() {
            "" => Map::new(),
            rest => crate::text::json_object(rest).map_err(|refusal| refusal.at("rest"))?,
        };
        let format = Format::of_stored(&members).map_err(|refusal| refusal.at("rest"))?;
        let conversation = format.conversation_member();
        let mut turns: Vec<_> = self.turns.iter().filter(|turn| says_something(turn)).cloned().collect();
        if !members.contains_key(conversation) {
            if let Some(member) = format.system_member().filter(|member| !members.contains_key(*member))
                && turns.first().is_some_and(|first| first.role == "system")
            {
                members.insert(member.to_owned(), turns.remove(0).text.into());
            }
            if format == Format::Responses && turns.len() == 1 && turns[0].role == "user" {
                members.insert(conversation.to_owned(), turns.remove(0).text.into());
            }
        }
        let all = members.entry(conversation).or_insert(json!([]));
        if !(format == Format::Responses && all.is_string() && turns.is_empty()) {
            let not_a_list = || Refusal::invalid(format!("`{conversation}` is a list.")).at("rest");
            let all = all.as_array_mut().ok_or_else(not_a_list)?;
            all.extend(messages(&turns));
            require!(!all.is_empty(), Refusal::invalid("Write at least one message."));
        }
        ChatRequest::new(format, members)
    }
}

fn says_something(turn: &Turn) -> bool {
    !turn.text.trim().is_empty()
}

fn messages(turns: &[Turn]) -> Vec<Value> {
    turns.iter().map(|turn| json!({ "role": turn.role, "content": turn.text })).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::providers::chat::FORMAT_MEMBER;

    #[test]
    fn editing_loses_nothing() {
        let plain = json!({ "messages": [{ "role": "system", "content": "Hi" }], "temperature": 0 });
        let picture = json!({ "messages": [{ "role": "user", "content": [{ "type": "image_url" }] }] });
        let asked = json!([{ "role": "user", "content": "Why?" }]);
        let marked = json!([{ "type": "text", "text": "Hi", "cache_control": { "type": "ephemeral" } }]);
        for (request, turns) in [
            (plain, 1),
            (picture, 0),
            (json!({ FORMAT_MEMBER: "responses", "instructions": "Hi", "input": "Why?" }), 2),
            (json!({ FORMAT_MEMBER: "responses", "input": asked }), 1),
            (json!({ FORMAT_MEMBER: "responses", "input": [{ "type": "reasoning" }, asked[0]] }), 0),
            (json!({ FORMAT_MEMBER: "messages", "system": "Hi", "messages": asked }), 2),
            (json!({ FORMAT_MEMBER: "messages", "system": marked, "messages": asked }), 1),
        ] {
            let request: ChatRequest = serde_json::from_value(request).unwrap();
            let outline = Outline::from_request(&request);
            assert_eq!((outline.turns.len(), outline.to_request().unwrap()), (turns, request));
        }
    }
}
