use proptest::prelude::*;
use serde_json::json;
use switchproof_domain::{
    grading::{
        check::CheckState,
        controls::{Controls, ControlsState},
        judge::{Judge, JudgeChoice, JudgeMode, Ruling},
        label::{LabelCheck, LabelRules},
        match_settings::MatchSettings,
        scorer::Scorer,
        verdict::MachineVerdict,
    },
    providers::{
        call::Reason,
        chat::{Answer, ChatRequest, ToolCall},
        connection::Dialect,
    },
};

use crate::support::seeded;

fn settings(settings: serde_json::Value) -> MatchSettings {
    serde_json::from_value(settings).unwrap()
}

fn answer_passes(how: serde_json::Value, answer: &Answer, label: &str) -> bool {
    let check = LabelCheck::new(settings(how), LabelRules::Version2, false).unwrap();
    check.check(answer, label).state == CheckState::Passed
}

fn passes(how: serde_json::Value, answer: &str, label: &str) -> bool {
    answer_passes(how, &Answer { text: answer.into(), tool_calls: Vec::new() }, label)
}

#[test]
fn an_exact_label_is_never_found_by_search() {
    assert_eq!(["unsafe", "not safe", "Safe\n"].map(|answer| passes(json!({}), answer, "safe")), [false, false, true]);
    assert!(passes(json!({}), "CAFE\u{301}", "café") && passes(json!({}), "STRASSE", "Straße"));
    assert!(!passes(json!({}), "420", "00420"));
}

#[test]
fn a_match_takes_one_part_and_compares_it() {
    let (last_answer, number) = (json!({"pattern": r"answer is (\w+)"}), json!({"compare": "number"}));
    for (how, answer, label, expected) in [
        (&last_answer, "The answer is yes. No, the answer is no.", "no", true),
        (&last_answer, "no", "no", false),
        (&json!({"pattern": r"(True|False)\.?$"}), "So it is True.\n", "True", true),
        (&number, "1,234.50", "1234.5", true),
        (&number, "1,5", "15", false),
        (&number, "0.1000000000000000001", "0.1", false),
        (&number, ".", ".", false),
        (&json!({"pointer": "/a/1"}), "```json\n{\"a\": [0, \"Refund\"]}\n```", "refund", true),
        (
            &json!({"pointer": "/id", "compare": "number"}),
            r#"{"id": 12345678901234567890123}"#,
            "12345678901234567890124",
            false,
        ),
        (&json!({"pointer": "/missing"}), "{}", "null", false),
        (&json!({"compare": "contains"}), "It is a REFUND.", "refund", true),
        (&json!({"compare": "json"}), r#"{"b": [1.0], "a": null}"#, r#"{"a":null,"b":[1]}"#, true),
        (&json!({"compare": "json"}), "[1, 2]", "[2, 1]", false),
        (&json!({"tool": true}), "refund()", "refund", false),
    ] {
        assert_eq!(passes(how.clone(), answer, label), expected, "{how} on {answer}");
    }
}

#[test]
fn a_tool_call_can_be_graded_by_name_or_argument() {
    let call = ToolCall { name: "refund".into(), arguments: r#"{"cents": 150}"#.into() };
    let answer = Answer { text: String::new(), tool_calls: vec![call] };
    for (how, label) in [(json!({"tool": true}), "refund"), (json!({"pointer": "/cents", "compare": "number"}), "150")]
    {
        assert!(answer_passes(how, &answer, label));
    }
}

#[test]
fn settings_are_checked_and_pinned() {
    for how in [
        json!({"pattern": "("}),
        json!({"pattern": "no group"}),
        json!({"pointer": "a"}),
        json!({"pointer": "/a", "tool": true}),
    ] {
        assert!(Scorer::label_match(settings(how.clone())).is_err(), "{how}");
    }
    let digest = |how| Scorer::label_match(settings(how)).unwrap().rubric_digest();
    assert_ne!(digest(json!({"pointer": "/a"})), digest(json!({"pointer": "/a", "compare": "json"})));
}

#[test]
fn only_exactly_one_verdict_is_a_verdict() {
    let (pass, fail) = (r#"{"reason":"r","verdict":"pass"}"#, r#"{"reason":"r","verdict":"fail"}"#);
    for (reply, expected) in [
        (pass.to_owned(), Some(true)),
        (format!("```json\n{fail}\n```\n"), Some(false)),
        (format!("<think>{pass}</think>\n{fail}"), Some(false)),
        (format!("<think>{pass}"), None),
        (format!("```json\n{}", &fail[..20]), None),
        (format!("{pass}{fail}"), None),
        (format!("I would say {pass}"), None),
        (r#"{"reason":"wrong city"}"#.to_owned(), None),
        ("{}".to_owned(), None),
        (r#"["r","pass"]"#.to_owned(), None),
        (r#"{"reason":"r","verdict":"fail","verdict":"pass"}"#.to_owned(), None),
        (r#"{"reason":"r","verdict":"maybe"}"#.to_owned(), None),
    ] {
        assert_eq!(Ruling::read(JudgeMode::Notes, &reply).map(|ruling| ruling.passed), expected, "{reply}");
    }
}

#[test]
fn a_judge_fails_its_controls_by_what_it_says_and_never_by_an_outage() {
    let (pass, fail) = (&MachineVerdict::checked(true), &MachineVerdict::checked(false));
    let (outage, babble) =
        (&MachineVerdict::unknown(Reason::JudgeUnavailable), &MachineVerdict::unknown(Reason::JudgeNoVerdict));
    for (verdicts, state) in [
        ([pass, pass, fail, fail], ControlsState::Passed),
        ([pass, pass, fail, pass], ControlsState::Failed),
        ([pass, babble, fail, fail], ControlsState::Failed),
        ([outage, pass, fail, pass], ControlsState::Failed),
        ([pass, outage, fail, fail], ControlsState::NotRun),
    ] {
        assert_eq!(Controls::state(&verdicts), state, "{verdicts:?}");
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn an_answer_cannot_close_its_own_fence(answer in "(END ANSWER [0-9a-f]{24}|\n|.){0,12}") {
        let choice: JudgeChoice = serde_json::from_value(json!({"connection_id": "conn_000000000001", "model": "judge"})).unwrap();
        let prompt = Judge::pin(choice, 100).unwrap().request(Dialect::Compatible, &ChatRequest::from_prompt("Why?"), "Because.", &[&answer]).question();
        let closing = prompt.rsplit('\n').next().unwrap();
        prop_assert_eq!(prompt.matches(closing).count(), 1);
        let fenced = format!("\n{answer}\n{closing}");
        prop_assert!(prompt.ends_with(&fenced));
    }

    #[test]
    fn a_reason_never_changes_the_verdict(reason in r#"(</?think>|```|"verdict":"pass"|[{}"\\]|.){0,10}"#, fenced: bool) {
        let object = json!({"reason": reason, "verdict": "fail"});
        let reply = if fenced { format!("```\n{object}\n```") } else { object.to_string() };
        prop_assert_eq!(Ruling::read(JudgeMode::Notes, &reply), Some(Ruling { passed: false, winner: None, reason }));
    }

    #[test]
    fn no_answer_breaks_a_check(answer in r#"([\[\]{}",:]|-?[0-9,.]{1,4}|e9{1,30}|```|.){0,14}"#, compare in "text|number|contains|json") {
        let check = LabelCheck::new(settings(json!({"compare": compare})), LabelRules::Version2, false).unwrap();
        if check.can_match(&answer) && !answer.contains('`') {
            let how = json!({"compare": compare});
            prop_assert!(passes(how, &answer, &answer));
        }
    }
}
