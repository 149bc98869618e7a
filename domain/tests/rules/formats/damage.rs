//! Requests, replies and streams with one value replaced, anywhere in them, are refused or read, and never panic.

use switchproof_domain::{cases::outline::Outline, providers::wire::stream};

use super::{
    replies::{SOME_USAGE, reply},
    *,
};

fn pointers(value: &Value, at: &str) -> Vec<String> {
    let inner: Vec<(String, &Value)> = match value {
        Value::Object(members) => members.iter().map(|(name, value)| (format!("{at}/{name}"), value)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (format!("{at}/{index}"), item)).collect(),
        _ => Vec::new(),
    };
    inner.into_iter().flat_map(|(at, value)| pointers(value, &at).into_iter().chain([at])).collect()
}

fn damaged(whole: &Value) -> impl Iterator<Item = Value> {
    pointers(whole, "").into_iter().flat_map(move |pointer| {
        [json!(null), json!("x"), json!([1])].map(|damage| {
            let mut copy = whole.clone();
            *copy.pointer_mut(&pointer).unwrap() = damage;
            copy
        })
    })
}

#[test]
fn a_damaged_request_is_refused_or_sent_and_survives_the_editor() {
    for &from in Format::ALL {
        for body in damaged(&tool_loop(from)) {
            let Ok(request) = ChatRequest::read(from, body.to_string().as_bytes()) else { continue };
            Format::ALL.iter().for_each(|to| drop(send(request.clone(), *to, Use::Live)));
            assert_eq!(Outline::from_request(&request).to_request().unwrap(), request);
        }
    }
}

#[test]
fn a_damaged_reply_that_reads_is_retold_as_one_that_reads() {
    for (from, to) in pairs() {
        for body in damaged(&reply(from, "Hi", SOME_USAGE)).map(|body| body.to_string().into_bytes()) {
            if wire::read_reply(speaking(from), from, 200, None, &body).is_ok() {
                wire::read_reply(speaking(to), to, 200, None, &wire::retell_reply(from, to, &body, NOW)).unwrap();
                assert!(!stream::replay(from, options(to), &body, NOW).is_empty());
            }
        }
    }
}

#[test]
fn a_damaged_stream_is_translated_into_one_that_ends() {
    for (from, to) in pairs().filter(|(from, to)| from != to) {
        let body = reply(from, "Hi", SOME_USAGE).to_string();
        let events = data(stream::replay(from, options(from), body.as_bytes(), NOW));
        let events: Value = events.filter_map(|data| serde_json::from_str::<Value>(&data).ok()).collect();
        for events in damaged(&events).step_by(5) {
            let (_, told) = relay(from, to, events.as_array().unwrap().iter().map(Value::to_string));
            let last = told.last().unwrap();
            let ends = [None, Some("error"), Some("message_stop"), Some("response.completed")];
            assert!(ends.contains(&last.name.as_deref()), "{last:?}");
        }
    }
}
