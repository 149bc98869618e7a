//! The shapes that data sets come in.

use serde_json::json;
use switchproof_domain::{cases::import::Import, providers::wire::Format};

use super::{lines, questions, read, read_with, request, said, served, user};

fn first(import: &Import) -> (String, Option<&str>) {
    (questions(import).remove(0), import.cases[0].expected_label.as_deref())
}

#[test]
fn a_question_is_sent_with_all_that_answering_it_takes() {
    let letter = "Capital?\n\nA. Oslo\nB. Bern\n\nAnswer with the letter of the right choice alone.";
    let number = "Capital?\n\n0. Oslo\n1. Bern\n\nAnswer with the number of the right choice alone.";
    for (record, message, label) in [
        (json!({"instruction": "Route it.", "input": "Lost", "output": "cards"}), "Route it.\n\nLost", "cards"),
        (json!({"instruction": "Say hi.", "input": "", "output": "hi"}), "Say hi.", "hi"),
        (json!({"question": "When?", "context": "In May.", "answer": "May"}), "Context:\nIn May.\n\nWhen?", "May"),
        (json!({"question": "Capital?", "choices": ["Oslo", "Bern"], "answer": "B"}), letter, "B"),
        (json!({"question": "Capital?", "A": "Oslo", "B": "Bern", "answer": "B"}), letter, "B"),
        (
            json!({"question": "Capital?", "choices": {"label": ["A", "B"], "text": ["Oslo", "Bern"]}, "answerKey": "B"}),
            letter,
            "B",
        ),
        (json!({"question": "Capital?", "choices": ["Oslo", "Bern"], "answer": 1}), number, "1"),
        (json!({"inputs": {"ticket": "Lost"}, "outputs": {"queue": "cards"}}), "Lost", "cards"),
        (json!({"inputs": {"question": "Hi", "tone": "dry"}, "outputs": {"answer": "Hm"}}), "tone:\ndry\n\nHi", "Hm"),
        (json!({"conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Yo"}]}), "Hi", "Yo"),
        (
            json!({"custom_id": "a", "body": {"model": "m", "messages": [user("Hi")]}, "label": "greeting"}),
            "Hi",
            "greeting",
        ),
    ] {
        assert_eq!(first(&read(record.to_string())), (message.to_owned(), Some(label)), "{record}");
    }
    let alone = read_with("question,context\nWhen?,In May.", json!({"template": "{{question}}"}));
    assert_eq!(questions(&alone), ["When?"]);
}

#[test]
fn a_logged_question_keeps_its_context_beside_a_system_prompt_and_settings() {
    let record = json!({"model": "big-1", "system": "Be brief.", "temperature": 0,
                        "question": "When?", "context": "In May.", "response": "May"});
    let turns = json!([{"role": "system", "content": "Be brief."}, user("Context:\nIn May.\n\nWhen?")]);
    assert_eq!(request(&read(lines([record]))), json!({"messages": turns, "temperature": 0}));

    let whole = json!({"model": "big-1", "messages": turns, "context": "In May.", "response": "May"});
    assert_eq!(request(&read(lines([whole]))), json!({"messages": turns}));
}

#[test]
fn any_column_may_be_a_path() {
    let record = r#"{"ticket": {"body": ["Lost"], "from": "Oslo"}, "metadata": {"gold": {"score": 1.10}}}"#;
    let paths = json!({"template": "{{ticket.body[0]}} in {{ticket.from}}", "label": "metadata.gold.score"});
    for file in [record.to_owned(), format!(r#"{{"result": {{"rows": [{record}, {record}]}}}}"#)] {
        let import = read_with(file, paths.clone());
        assert_eq!(first(&import), ("Lost in Oslo".to_owned(), Some("1.10")));
        assert_eq!(import.notices, [""; 0]);
    }
}

#[test]
fn a_message_as_the_key_is_its_text_and_is_pointed_out() {
    let file = lines([json!({"input": [user("Where?")], "output": said("shipping")})]);
    let keyed = read(&file);
    assert_eq!((first(&keyed).1, &keyed.cases[0].expected), (Some("shipping"), &None));
    assert!(keyed.notices[0].starts_with("“output” is the answer key"), "{:?}", keyed.notices);
    let kept = read_with(&file, json!({"answer": "output", "model": "big-1"}));
    assert_eq!((first(&kept).1, served(&kept).model.as_deref()), (None, Some("big-1")));
}

#[test]
fn a_row_without_its_served_answer_is_skipped_and_counted() {
    let import = read_with("input;reply\na;Yes\nb;\nc;No", json!({"answer": "reply"}));
    assert_eq!(questions(&import), ["a", "c"]);
    assert_eq!(import.notices, ["Skipped 1 row with nothing in “reply”, from line 3 on."]);
}

#[test]
fn a_system_prompt_in_blocks_is_its_text() {
    let blocks = json!([{"type": "text", "text": "Be brief."}, {"type": "text", "text": "Be kind."}]);
    let import = read(lines([json!({"system": blocks, "messages": [user("Where?")], "label": "shipping"})]));
    assert_eq!(import.cases[0].request().system_prompt(), "Be brief.\nBe kind.");
}

#[test]
fn turns_of_another_format_make_a_request_in_it() {
    let items = json!([user("Where?"), {"type": "function_call", "call_id": "c", "name": "find", "arguments": "{}"},
                       {"type": "function_call_output", "call_id": "c", "output": "Oslo"}]);
    let blocks = json!([user("Where?"),
                        {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "find", "input": {}}]},
                        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "Oslo"}]}]);
    let tools = json!([{"name": "find", "input_schema": {"type": "object"}}]);
    for (record, format) in
        [(json!({"input": items}), Format::Responses), (json!({"messages": blocks, "tools": tools}), Format::Messages)]
    {
        let request = read(record.to_string()).cases[0].request();
        let roles: Vec<_> = request.turns().into_iter().map(|turn| turn.role).collect();
        assert_eq!(
            (request.format(), roles.join(" ").as_str(), request.holds_media()),
            (format, "user assistant tool", false)
        );
    }
}
