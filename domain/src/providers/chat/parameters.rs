//! A route's parameters, which are spelt as in Chat Completions, on a request of any format.

use serde_json::{Map, Value};

use super::ChatRequest;
use crate::providers::wire::Format;

impl ChatRequest {
    /// Replaces what the request itself says of this parameter. A `null` only removes that.
    pub fn set_parameter(&mut self, name: &str, value: &Value) {
        if self.format == Format::ChatCompletions && !value.is_null() {
            return self.set(name, value.clone());
        }
        match (self.format, name) {
            (Format::Responses, "reasoning_effort") => self.remove_inside("reasoning", "effort"),
            (Format::Responses, "response_format") => self.remove_inside("text", "format"),
            (Format::Responses, "verbosity") => self.remove_inside("text", "verbosity"),
            (Format::Messages, "reasoning_effort") => {
                self.remove_inside("output_config", "effort");
                let is_off = self.get("thinking").is_some_and(|thinking| thinking["type"] == "disabled");
                if value.is_null() || is_off {
                    self.remove("thinking");
                }
            }
            (Format::Messages, "response_format") => self.remove_inside("output_config", "format"),
            (Format::Messages, "stop") => drop(self.remove("stop_sequences")),
            (Format::Messages, "user") => self.remove_inside("metadata", "user_id"),
            (Format::Messages, "parallel_tool_calls") => {
                self.parameters.shift_remove(name);
                self.remove_inside("tool_choice", "disable_parallel_tool_use");
            }
            (Format::Messages, "tool_choice")
                if self.get(name).is_some_and(|choice| choice["disable_parallel_tool_use"] == true) =>
            {
                self.parameters.insert("parallel_tool_calls".into(), false.into());
            }
            _ => {}
        }
        self.remove(name);
        if !value.is_null() {
            self.parameters.insert(name.to_owned(), value.clone());
        }
    }

    fn remove_inside(&mut self, holder: &str, member: &str) {
        let Some(Value::Object(held)) = self.members.get_mut(holder) else { return };
        if held.shift_remove(member).is_some() && held.is_empty() {
            self.remove(holder);
        }
    }

    /// Takes the parameters that are not yet among its members.
    pub(in crate::providers) fn take_parameters(&mut self) -> Map<String, Value> {
        std::mem::take(&mut self.parameters)
    }
}
