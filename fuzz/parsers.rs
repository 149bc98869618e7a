//! Feeds libFuzzer's input to the parser that `SWITCHPROOF_FUZZ` names. Any input may be refused; none may panic.

#![no_main]

use std::sync::LazyLock;

use switchproof_domain::{
    cases::{
        import::{self, Mapping},
        outline::Outline,
    },
    grading::{
        check::Check,
        grader::Grader,
        judge::{JudgeMode, Ruling},
        label::{LabelCheck, LabelRules},
        match_settings::{Compare, MatchSettings},
        question::Question,
    },
    providers::{
        chat::{Answer, ChatRequest, Finish},
        connection::{Binding, Dialect},
        wire::{
            self, Format, LoggedReply, Use,
            stream::{self, StreamOptions, StreamReader},
        },
    },
    results::verify::verify,
    timestamp::Timestamp,
};

static PARSER: LazyLock<fn(&[u8])> = LazyLock::new(|| match std::env::var("SWITCHPROOF_FUZZ").as_deref() {
    Ok("grading") => grading,
    Ok("providers") => providers,
    Ok("import") => files,
    Ok("bundles") => bundles,
    _ => panic!("set SWITCHPROOF_FUZZ to grading, providers, import or bundles"),
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| PARSER(bytes));

fn grading(bytes: &[u8]) {
    let answer = Answer::from_bytes(bytes, true);
    if let Some(ruling) = Ruling::read(JudgeMode::Notes, &answer.text) {
        assert!(answer.text.contains(if ruling.passed { "pass" } else { "fail" }) || answer.text.contains("\\u"));
    }
    if let Some(winner) = Ruling::read(JudgeMode::Pairwise, &answer.text).and_then(|ruling| ruling.winner) {
        assert!(answer.text.contains(winner.as_str()) || answer.text.contains("\\u"));
    }
    for compare in Compare::ALL.iter().copied() {
        for pointer in [None, Some("/verdict/0".to_owned())] {
            let check = LabelCheck::new(
                MatchSettings { pointer, compare, ..MatchSettings::default() },
                LabelRules::Version2,
                false,
            );
            check.unwrap().check(&answer, "1");
        }
    }
    let lenient = Check::Json {
        any_order: true,
        ignore_case: true,
        tolerance: Some(0.5),
        ignore: vec!["/*/id".into()],
        ignore_formatting: true,
    };
    for check in [lenient, Check::exact_tool_calls()] {
        let question = Question { expected: Some(&answer.text), ..Question::default() };
        Grader::new(&[check], LabelRules::Version2).unwrap().grade(&question, &answer, Finish::Complete);
    }
}

/// The input in each format and for each other: as a request, as a whole reply, and as a stream with an event on each
/// line.
fn providers(bytes: &[u8]) {
    let parsed: serde_json::Value = serde_json::from_slice(bytes).unwrap_or_default();
    Format::of_request(&parsed);
    LoggedReply::read(&parsed);
    for &from in Format::ALL {
        if let Ok(request) = ChatRequest::read(from, bytes) {
            requests(request);
        }
        wire::read_reply(Dialect::Compatible, from, 429, None, bytes).unwrap_err();
        let is_a_reply = wire::read_reply(Dialect::Compatible, from, 200, None, bytes).is_ok();
        for &to in Format::ALL {
            let options = StreamOptions { format: to, usage_chunk: true, keep_answer: true };
            if is_a_reply {
                let retold = wire::retell_reply(from, to, bytes, Timestamp(0));
                wire::read_reply(Dialect::Compatible, to, 200, None, &retold).unwrap();
                stream::replay(from, options, bytes, Timestamp(0));
            }
            let mut reader = StreamReader::new(from, options, Timestamp(0));
            for event in String::from_utf8_lossy(bytes).lines() {
                reader.read(event.to_owned(), &mut Vec::new());
            }
            reader.fail(502, &parsed);
            reader.close();
            reader.into_answer();
        }
    }
}

fn requests(request: ChatRequest) {
    Outline::from_request(&request);
    request.details();
    let mut routed = request.clone();
    routed.prepend_system_prompt("Be brief.");
    routed.set_output_limit(16);
    // Its own members stand in for a route's parameters.
    request.members().iter().skip(2).for_each(|(name, value)| routed.set_parameter(name, value));
    for dialect in [Dialect::Compatible, Dialect::Responses, Dialect::Anthropic] {
        let binding = Binding { dialect, base_url: String::new() };
        wire::prepare(&binding, request.clone(), Use::Live).ok();
        wire::prepare(&binding, routed.clone(), Use::Comparison).ok();
    }
}

fn files(bytes: &[u8]) {
    for name in ["cases", "cases.yaml"] {
        import::read(bytes, name, &Mapping::default()).ok();
    }
}

fn bundles(bytes: &[u8]) {
    verify(bytes).ok();
}
