//! Follows a streamed reply event by event: what to pass on, what was used, and whether it ended whole.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::{Format, anthropic, openai, tier};
use crate::{
    limits,
    money::pricing::Usage,
    providers::{
        chat::{Answer, CallParts, ChatRequest, ToolCall},
        connection::Dialect,
    },
    timestamp::Timestamp,
};

pub const DONE: &str = "[DONE]";

/// Says what one of the provider's events means for the client.
#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    /// Holds the data of a Chat Completions chunk.
    Send(String),
    Skip,
    /// The reply is whole; a last chunk may come before [`DONE`].
    End(Option<String>),
    /// The provider gave up, in these words.
    Fail(String),
}

impl Step {
    fn stopped(reason: &str) -> Self {
        Self::Fail(format!("The model stopped with “{reason}”."))
    }
}

/// Says what the application asked of its stream.
#[derive(Clone, Copy, Debug)]
pub struct StreamOptions {
    /// We always ask the provider for usage, but a client that did not may trip on a chunk with no choices.
    pub usage_chunk: bool,
    pub keep_answer: bool,
}

impl StreamOptions {
    pub fn from_request(request: &ChatRequest, keep_answer: bool) -> Self {
        let usage_chunk = request.get("stream_options").is_some_and(|options| options["include_usage"] == true);
        Self { usage_chunk, keep_answer }
    }
}

pub struct StreamReader {
    format: Format,
    usage_chunk: bool,
    created: i64,
    /// Tells whether each choice has given its finish reason.
    choices: BTreeMap<u64, bool>,
    ended: bool,
    usage: Option<Usage>,
    at_list_prices: bool,
    answer: Option<GrowingAnswer>,
    /// Anthropic's `message_start`, brought up to date by each `message_delta`.
    message: Map<String, Value>,
    /// Counts Anthropic's tool blocks so far.
    tool_calls: usize,
    /// While a tool block is open, this tells whether it has had no arguments yet.
    awaits_arguments: Option<bool>,
}

impl StreamReader {
    pub fn new(dialect: Dialect, options: StreamOptions, now: Timestamp) -> Self {
        Self {
            format: dialect.preset().format,
            usage_chunk: options.usage_chunk,
            created: now.datetime().unix_timestamp(),
            choices: BTreeMap::new(),
            ended: false,
            usage: None,
            at_list_prices: true,
            answer: options.keep_answer.then(GrowingAnswer::default),
            message: Map::new(),
            tool_calls: 0,
            awaits_arguments: None,
        }
    }

    /// The model has said all that it will; only usage may still follow.
    pub fn is_finished(&self) -> bool {
        self.ended || (!self.choices.is_empty() && self.choices.values().all(|finished| *finished))
    }

    /// Counts from before the finish are running totals, and would understate the charge.
    pub fn usage(&self) -> Option<Usage> {
        self.usage.filter(|_| self.is_finished())
    }

    pub fn at_list_prices(&self) -> bool {
        self.at_list_prices
    }

    /// Returns the first choice, if it was to be kept and stayed within the limit on answers.
    pub fn into_answer(self) -> Option<Answer> {
        self.answer.map(|answer| Answer { text: answer.text, tool_calls: answer.tool_calls.into_values().collect() })
    }

    /// Takes the data of one server-sent event.
    pub fn read(&mut self, data: String) -> Step {
        if data.trim() == DONE {
            self.ended = true;
            return Step::End(None);
        }
        let event: Value = serde_json::from_str(&data).unwrap_or_default();
        let step = match self.format {
            Format::ChatCompletions => self.read_chunk(&event, data),
            Format::Messages => self.read_anthropic(&event),
        };
        let errors = [&event["error"], &event["x_groq"]["error"], &event["choices"][0]["error"]];
        match errors.into_iter().find(|error| !error.is_null()) {
            Some(error) => Step::Fail(error["message"].as_str().map_or_else(|| error.to_string(), str::to_owned)),
            None => step,
        }
    }

    fn read_chunk(&mut self, chunk: &Value, data: String) -> Step {
        self.usage = openai::usage(chunk).or(self.usage);
        self.at_list_prices &= tier::at_list_prices(chunk);
        let choices = chunk["choices"].as_array().map_or(&[][..], Vec::as_slice);
        choices.iter().for_each(|choice| self.track_choice(choice));
        if let Some(reason @ ("error" | "insufficient_system_resource")) = chunk["choices"][0]["finish_reason"].as_str()
        {
            return Step::stopped(reason);
        }
        let only_usage = choices.is_empty() && chunk["usage"].is_object();
        if data.is_empty() || (only_usage && !self.usage_chunk) { Step::Skip } else { Step::Send(data) }
    }

    fn track_choice(&mut self, choice: &Value) {
        let index = choice["index"].as_u64().unwrap_or(0);
        let has_finished = choice["finish_reason"].as_str().is_some_and(|reason| !reason.is_empty());
        *self.choices.entry(index).or_default() |= has_finished;
        if index == 0 {
            self.answer = self.answer.take().and_then(|answer| answer.extended(&choice["delta"]));
        }
    }

    fn read_anthropic(&mut self, event: &Value) -> Step {
        let (block, delta) = (&event["content_block"], &event["delta"]);
        let delta = match event["type"].as_str().unwrap_or_default() {
            "message_start" => {
                self.message = event["message"].as_object().cloned().unwrap_or_default();
                json!({ "role": "assistant", "content": "" })
            }
            "content_block_start" if block["type"] == "tool_use" => {
                let index = self.tool_calls;
                self.tool_calls += 1;
                self.awaits_arguments = Some(true);
                let function = json!({ "name": block["name"], "arguments": "" });
                let call = json!({ "index": index, "id": block["id"], "type": "function", "function": function });
                json!({ "tool_calls": [call] })
            }
            "content_block_delta" if delta["type"] == "text_delta" => json!({ "content": delta["text"] }),
            "content_block_delta" if self.awaits_arguments.is_some() => match delta["partial_json"].as_str() {
                None | Some("") => return Step::Skip,
                Some(fragment) => {
                    self.awaits_arguments = Some(false);
                    self.arguments(fragment)
                }
            },
            // A tool that takes no arguments streams none, but clients parse them as JSON.
            "content_block_stop" if self.awaits_arguments.take() == Some(true) => self.arguments("{}"),
            "message_delta" => return self.read_message_delta(event),
            "message_stop" => {
                self.ended = true;
                let usage = self.message.get("usage").and_then(anthropic::usage).filter(|_| self.usage_chunk);
                return Step::End(usage.map(|usage| self.chunk(json!([]), openai::usage_json(&usage))));
            }
            _ => return Step::Skip,
        };
        self.send(delta, None)
    }

    /// Its counts are cumulative, and one that it leaves out keeps its earlier value.
    fn read_message_delta(&mut self, event: &Value) -> Step {
        let present = |members: &Value| {
            let members = members.as_object().cloned().unwrap_or_default();
            members.into_iter().filter(|(_, value)| !value.is_null())
        };
        self.message.extend(present(&event["delta"]));
        if let Value::Object(usage) = self.message.entry("usage").or_insert(json!({})) {
            usage.extend(present(&event["usage"]));
        }
        let message = Value::Object(self.message.clone());
        self.usage = anthropic::billed_usage(&message).filter(|_| event["usage"]["output_tokens"].is_number());
        self.at_list_prices = tier::at_list_prices(&message);
        match event["delta"]["stop_reason"].as_str() {
            Some(reason) if anthropic::finish_reason(reason) == "error" => {
                self.ended = true;
                Step::stopped(reason)
            }
            Some(reason) => self.send(json!({}), Some(anthropic::finish_reason(reason))),
            None => Step::Skip,
        }
    }

    fn arguments(&self, fragment: &str) -> Value {
        json!({ "tool_calls": [{ "index": self.tool_calls - 1, "function": { "arguments": fragment } }] })
    }

    fn send(&mut self, delta: Value, finish_reason: Option<&str>) -> Step {
        let choice = json!({ "index": 0, "delta": delta, "finish_reason": finish_reason });
        self.track_choice(&choice);
        Step::Send(self.chunk(json!([choice]), Value::Null))
    }

    fn chunk(&self, choices: Value, usage: Value) -> String {
        let chunk = json!({
            "id": self.message.get("id"),
            "object": "chat.completion.chunk",
            "created": self.created,
            "model": self.message.get("model"),
            "choices": choices,
            "usage": usage,
        });
        chunk.to_string()
    }
}

#[derive(Default)]
struct GrowingAnswer {
    text: String,
    tool_calls: BTreeMap<u64, ToolCall>,
    bytes: usize,
}

impl GrowingAnswer {
    fn extended(mut self, delta: &Value) -> Option<Self> {
        let mut append = |to: &mut String, fragment: &Value| {
            let fragment = fragment.as_str().unwrap_or_default();
            self.bytes += fragment.len();
            to.push_str(fragment);
        };
        append(&mut self.text, &delta["content"]);
        delta["content"].as_array().into_iter().flatten().for_each(|part| append(&mut self.text, &part["text"]));
        append(&mut self.text, &delta["refusal"]);
        for fragment in CallParts::in_message(delta) {
            let call = self.tool_calls.entry(fragment.index).or_default();
            append(&mut call.name, fragment.name);
            append(&mut call.arguments, fragment.arguments);
        }
        (self.bytes <= limits::ANSWER.bytes).then_some(self)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, sample::select, test_runner::RngSeed};

    use super::*;

    fn reader(dialect: Dialect, usage_chunk: bool) -> StreamReader {
        StreamReader::new(dialect, StreamOptions { usage_chunk, keep_answer: true }, Timestamp(0))
    }

    fn anthropic_events() -> Vec<Value> {
        let usage = json!({"input_tokens": 200, "cache_read_input_tokens": 800, "output_tokens": 1});
        let tool = |name| json!({"type": "content_block_start", "content_block": {"type": "tool_use", "id": name, "name": name}});
        let delta = |delta| json!({"type": "content_block_delta", "delta": delta});
        vec![
            json!({"type": "message_start", "message": {"id": "msg_1", "model": "m", "usage": usage}}),
            json!({"type": "ping"}),
            delta(json!({"type": "thinking_delta", "thinking": "Hmm."})),
            delta(json!({"type": "text_delta", "text": "Looking."})),
            tool("find"),
            delta(json!({"type": "input_json_delta", "partial_json": "{\"q\":"})),
            delta(json!({"type": "input_json_delta", "partial_json": "1}"})),
            json!({"type": "content_block_stop"}),
            tool("now"),
            json!({"type": "content_block_stop"}),
            json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"input_tokens": null, "output_tokens": 100}}),
            json!({"type": "message_stop"}),
        ]
    }

    #[test]
    fn anthropic_events_become_chunks_that_read_back_alike() {
        let (mut ours, mut clients) = (reader(Dialect::Anthropic, true), reader(Dialect::Openai, true));
        for event in anthropic_events() {
            if let Step::Send(chunk) | Step::End(Some(chunk)) = ours.read(event.to_string()) {
                clients.read(chunk);
            }
        }
        for reader in [ours, clients] {
            assert_eq!(reader.usage(), Some(Usage { input: 200, cache_read: 800, output: 100, ..Usage::default() }));
            assert_eq!(reader.into_answer().unwrap().to_text(), "Looking.\nfind({\"q\":1})\nnow({})");
        }
    }

    #[test]
    fn each_spelling_of_a_streamed_call_is_kept() {
        let spellings: [fn(&str, &str) -> Value; 4] = [
            |name, text| json!({"tool_calls": [{"index": 0, "function": {"name": name, "arguments": text}}]}),
            |name, text| json!({"tool_calls": [{"index": 0, "custom": {"name": name, "input": text}}]}),
            |name, text| json!({"function_call": {"name": name, "arguments": text}}),
            |name, text| {
                let call = json!({"name": name, "arguments": text});
                json!({"function_call": call, "tool_calls": [{"index": 0, "function": call}]})
            },
        ];
        for delta in spellings {
            let mut reader = reader(Dialect::Openai, false);
            for delta in [delta("find", "Par"), delta("", "is")] {
                reader.read(json!({"choices": [{"index": 0, "delta": delta}]}).to_string());
            }
            assert_eq!(reader.into_answer().unwrap().to_text(), "find(Paris)");
        }
    }

    #[test]
    fn counts_from_before_the_finish_are_not_usage() {
        let mut anthropic = reader(Dialect::Anthropic, false);
        anthropic_events()[..10].iter().for_each(|event| drop(anthropic.read(event.to_string())));
        let mut running = reader(Dialect::Vllm, false);
        let usage = json!({"prompt_tokens": 9, "completion_tokens": 1});
        running.read(json!({"choices": [{"delta": {"content": "a"}}], "usage": usage}).to_string());
        assert_eq!((anthropic.usage(), running.usage()), (None, None));
    }

    #[test]
    fn the_usage_chunk_goes_only_to_clients_that_asked() {
        let chunk = r#"{"choices": [], "service_tier": "flex", "usage": {"prompt_tokens": 9, "completion_tokens": 1}}"#;
        assert_eq!(reader(Dialect::Openai, true).read(chunk.into()), Step::Send(chunk.into()));
        let mut unasked = reader(Dialect::Openai, false);
        assert_eq!((unasked.read(chunk.into()), unasked.read(DONE.into())), (Step::Skip, Step::End(None)));
        assert_eq!((unasked.usage().map(|usage| usage.input), unasked.at_list_prices()), (Some(9), false));
    }

    #[test]
    fn unusable_output_fails_the_stream_and_is_still_charged() {
        let mut reader = reader(Dialect::Anthropic, false);
        reader.read(anthropic_events()[0].to_string());
        let delta = json!({"stop_reason": "schema_enforcement_failed"});
        let step =
            reader.read(json!({"type": "message_delta", "delta": delta, "usage": {"output_tokens": 7}}).to_string());
        assert_eq!(step, Step::stopped("schema_enforcement_failed"));
        assert_eq!(reader.usage(), Some(Usage { input: 200, cache_read: 800, output: 7, ..Usage::default() }));
    }

    #[test]
    fn content_that_streams_as_parts_is_kept_without_its_thinking() {
        let mut reader = reader(Dialect::Mistral, false);
        for content in [json!([{"type": "thinking", "thinking": []}, {"type": "text", "text": "Pa"}]), json!("ris")] {
            reader.read(json!({"choices": [{"delta": {"content": content}}]}).to_string());
        }
        assert_eq!(reader.into_answer().unwrap().text, "Paris");
    }

    #[test]
    fn an_error_event_fails_the_stream() {
        let error = r#"{"type": "error", "error": {"message": "Overloaded"}}"#;
        for dialect in [Dialect::Anthropic, Dialect::Openrouter] {
            assert_eq!(reader(dialect, false).read(error.into()), Step::Fail("Overloaded".into()));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), ..ProptestConfig::default() })]

        #[test]
        fn damaged_events_in_any_order_give_well_formed_chunks(
            events in prop::collection::vec(
                (
                    select(anthropic_events()),
                    select(vec!["message", "usage", "delta", "content_block", "index"]),
                    select(vec![json!(null), json!(-1), json!("x"), json!([1]), json!({"usage": 3})]),
                ),
                0..12,
            ),
        ) {
            let mut reader = reader(Dialect::Anthropic, true);
            for (mut event, member, damage) in events {
                event[member] = damage;
                if let Step::Send(chunk) | Step::End(Some(chunk)) = reader.read(event.to_string()) {
                    prop_assert!(serde_json::from_str::<Value>(&chunk).unwrap()["choices"].is_array());
                }
            }
        }
    }
}
