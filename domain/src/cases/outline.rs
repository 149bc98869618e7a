//! A chat request as a form edits it: plain turns, and JSON for whatever else it holds.

use serde_json::{Map, Value, json};

use crate::{
    providers::chat::{ChatRequest, Turn},
    refusal::Refusal,
    require,
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outline {
    pub turns: Vec<Turn>,
    /// The request's other members. It holds the messages too, when they are more than a role and a text.
    pub rest: String,
}

impl Outline {
    pub fn from_request(request: &ChatRequest) -> Self {
        let turns = request.turns();
        let is_plain = request.messages() == messages(&turns) && turns.iter().all(says_something);
        let mut rest = request.members().clone();
        rest.retain(|member, _| member != "messages" || !is_plain);
        Self {
            turns: if is_plain { turns } else { Vec::new() },
            rest: if rest.is_empty() { String::new() } else { format!("{:#}", Value::Object(rest)) },
        }
    }

    /// Blank turns are left out. The others follow any messages that the JSON holds.
    pub fn to_request(&self) -> Result<ChatRequest, Refusal> {
        let mut members: Map<String, Value> = match self.rest.trim() {
            "" => Map::new(),
            rest => crate::text::json_object(rest).map_err(|refusal| refusal.at("rest"))?,
        };
        let all = members.entry("messages").or_insert(json!([])).as_array_mut();
        let all = all.ok_or_else(|| Refusal::invalid("`messages` is a list.").at("rest"))?;
        all.extend(messages(&self.turns.iter().filter(|turn| says_something(turn)).cloned().collect::<Vec<_>>()));
        require!(!all.is_empty(), Refusal::invalid("Write at least one message."));
        members.try_into()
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

    #[test]
    fn editing_loses_nothing() {
        let plain = json!({ "messages": [{ "role": "system", "content": "Hi" }], "temperature": 0 });
        let picture = json!({ "messages": [{ "role": "user", "content": [{ "type": "image_url" }] }] });
        for (request, turns) in [(plain, 1), (picture, 0)] {
            let request: ChatRequest = serde_json::from_value(request).unwrap();
            let outline = Outline::from_request(&request);
            assert_eq!((outline.turns.len(), outline.to_request().unwrap()), (turns, request));
        }
    }
}
