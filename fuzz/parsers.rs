//! Feeds libFuzzer's input to the parser that `SWITCHPROOF_FUZZ` names. Any input may be refused; none may panic.

#![no_main]

use std::sync::LazyLock;

use switchproof_domain::{
    cases::import::{self, Mapping},
    grading::{
        check::Check,
        grader::Grader,
        judge::Ruling,
        label::{LabelCheck, LabelRules},
        match_settings::{Compare, MatchSettings},
        question::Question,
    },
    providers::{
        chat::{Answer, ChatRequest, Finish},
        connection::Dialect,
        wire::{
            self, Use,
            stream::{StreamOptions, StreamReader},
        },
    },
    results::verify::verify,
    timestamp::Timestamp,
};

const FORMATS: [Dialect; 2] = [Dialect::Compatible, Dialect::Anthropic];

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
    if let Some(ruling) = Ruling::read(&answer.text) {
        assert!(answer.text.contains(if ruling.passed { "pass" } else { "fail" }) || answer.text.contains("\\u"));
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

/// The input as a request to translate, as a whole reply, and as a stream with an event on each line.
fn providers(bytes: &[u8]) {
    for dialect in FORMATS {
        if let Ok(request) = ChatRequest::from_bytes(bytes) {
            wire::prepare(dialect, request, Use::Live).ok();
        }
        wire::read_reply(dialect, 429, None, bytes).unwrap_err();
        if wire::read_reply(dialect, 200, None, bytes).is_ok() {
            wire::in_openai_shape(dialect, bytes, Timestamp(0));
        }
        let mut reader = StreamReader::new(
            dialect,
            StreamOptions::from_request(&ChatRequest::from_prompt("Hi"), true),
            Timestamp(0),
        );
        for event in String::from_utf8_lossy(bytes).lines() {
            reader.read(event.to_owned());
        }
        reader.into_answer();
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
