//! Importing logs and data sets as they are.

mod data_sets;
mod drawing;
mod sent;
mod tools;

use serde_json::{Value, json};
use switchproof_domain::cases::{
    import::{self, Import, Mapping},
    served::Served,
};

fn mapping(fields: Value) -> Mapping {
    serde_json::from_value(fields).unwrap()
}

fn lines(records: impl IntoIterator<Item = Value>) -> String {
    records.into_iter().map(|record| format!("{record}\n")).collect()
}

#[track_caller]
fn read_with(file: impl AsRef<[u8]>, fields: Value) -> Import {
    import::read(file.as_ref(), "", &mapping(fields)).unwrap()
}

#[track_caller]
fn read(file: impl AsRef<[u8]>) -> Import {
    read_with(file, json!({}))
}

fn user(text: &str) -> Value {
    json!({"role": "user", "content": text})
}

fn said(text: &str) -> Value {
    json!({"role": "assistant", "content": text})
}

fn reply(model: &str, text: &str) -> Value {
    let usage = json!({"prompt_tokens": 20, "completion_tokens": 3, "prompt_tokens_details": {"cached_tokens": 8}});
    json!({"model": model, "choices": [{"message": said(text), "finish_reason": "stop"}], "usage": usage})
}

fn pair(model: &str, question: &str, answer: &str) -> Value {
    json!({"request": {"model": model, "stream": false, "messages": [user(question)]}, "response": reply(model, answer)})
}

fn served(import: &Import) -> Served {
    import.cases[0].served.as_ref().unwrap().served()
}

fn request(import: &Import) -> Value {
    json!(import.cases[0].request())
}

fn questions(import: &Import) -> Vec<String> {
    import.cases.iter().map(|case| case.request().question()).collect()
}
