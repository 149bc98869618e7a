//! A request's system prompt, wherever its format keeps it.

use serde_json::{Value, json};

use super::{ChatRequest, Turn};
use crate::providers::wire::Format;

impl ChatRequest {
    /// Returns the text of its system and developer messages, which is empty if it has none.
    pub fn system_prompt(&self) -> String {
        let chat = self.in_chat_shape();
        let messages = chat.messages().iter().filter(|message| is_system_message(message));
        messages.map(|message| Turn::from_message(message).text).collect::<Vec<_>>().join("\n\n")
    }

    pub fn replace_system_prompt(&mut self, prompt: &str) {
        let system_member = self.format.system_member();
        if let Some(Value::Array(messages)) = self.members.get_mut(self.format.conversation_member()) {
            messages.retain(|message| !is_system_message(message));
            if system_member.is_none() {
                messages.insert(0, system_message(prompt));
            }
        }
        let Some(member) = system_member else { return };
        // Without the cache mark of the prompt that it replaces, every call would pay for the whole prompt.
        let blocks = self.get(member).and_then(Value::as_array).filter(|_| self.format == Format::Messages);
        let replacement = match blocks.into_iter().flatten().rev().find_map(|block| block.get("cache_control")) {
            Some(mark) if !prompt.is_empty() => json!([{ "type": "text", "text": prompt, "cache_control": mark }]),
            _ => prompt.into(),
        };
        self.set(member, replacement);
    }

    /// Joins the prompt to a system prompt that opens the request, since many chat templates take only one.
    pub fn prepend_system_prompt(&mut self, prompt: &str) {
        if let Some(member) = self.format.system_member() {
            if !join(prompt, self.members.get_mut(member)) {
                self.set(member, prompt);
            }
        } else if let Some(Value::Array(messages)) = self.members.get_mut("messages") {
            let opening = messages.first_mut().filter(|message| is_system_message(message));
            if !join(prompt, opening.and_then(|message| message.get_mut("content"))) {
                messages.insert(0, system_message(prompt));
            }
        }
    }
}

/// Puts the prompt ahead of a text or a list of parts, and says whether there was one.
fn join(prompt: &str, content: Option<&mut Value>) -> bool {
    match content {
        Some(Value::String(own)) => *own = format!("{prompt}\n\n{own}"),
        Some(Value::Array(parts)) => parts.insert(0, json!({ "type": "text", "text": prompt })),
        _ => return false,
    }
    true
}

fn system_message(prompt: &str) -> Value {
    json!({ "role": "system", "content": prompt })
}

fn is_system_message(message: &Value) -> bool {
    matches!(message["role"].as_str(), Some("system" | "developer"))
}
