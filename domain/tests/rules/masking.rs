use proptest::prelude::*;
use serde_json::{Value, json};
use switchproof_domain::{
    cases::{CaseDraft, served::question_digest},
    privacy::mask::Masker,
    providers::chat::ChatRequest,
};

use crate::support::seeded;

fn masked_by(masker: &Masker, text: &str) -> String {
    let mut text = text.to_owned();
    masker.begin().text(&mut text);
    text
}

fn masked(text: &str) -> String {
    masked_by(&Masker::default(), text)
}

#[test]
fn each_kind_becomes_its_placeholder() {
    let pairs = [
        ("Write to Zoë.Ng+a@mail.example.co.uk.", "Write to [EMAIL_1]."),
        ("a@example.com, b@example.com, A@Example.com", "[EMAIL_1], [EMAIL_2], [EMAIL_1]"),
        ("4111 1111 1111 1111 12/27, or 4111111111111111", "[CARD_1] 12/27, or [CARD_1]"),
        ("Amex 3782-822463-10005", "Amex [CARD_1]"),
        ("GB82 WEST 1234 5698 7654 32 and BE68 5390 0754 7034 EUR", "[BANK_ACCOUNT_1] and [BANK_ACCOUNT_2] EUR"),
        ("My account number is 31926819.", "My account number is [BANK_ACCOUNT_1]."),
        ("+44 20 7946 0958, (415) 555-0132 or 020 7946 0018", "[PHONE_1], [PHONE_2] or [PHONE_3]"),
        ("key sk-proj-abcdefghij0123456789 failed", "key [SECRET_1] failed"),
        ("My password is hunter22.", "My password is [SECRET_1]."),
    ];
    for (text, wanted) in pairs {
        assert_eq!(masked(text), wanted);
    }
}

#[test]
fn figures_and_words_that_only_look_alike_stay() {
    let texts = [
        "Order 4111111111111112 of 2027-01-04 at 10:30 cost 1,234,567.89",
        "At 1798761600000, 12+123456789 was due on 01-02-2027",
        "My password is incorrect. Run npm i left-pad@1.3.0 on 10.0.0.12",
        "{ \"total\":  1.10 }",
    ];
    for text in texts {
        assert_eq!(masked(text), text);
    }
}

#[test]
fn a_case_keeps_one_placeholder_for_a_value_and_its_json_stays_json() {
    let arguments = json!({"card": 4_111_111_111_111_111_u64, "to": "b@example.com"}).to_string();
    let draft: CaseDraft = serde_json::from_value(json!({
        "request": {"seed": 4_111_111_111_111_111_u64, "messages": [{"role": "user", "content": "Card:\n4111111111111111"}]},
        "expected": {"card": "4111 1111 1111 1111"},
        "served": {"answer": {"text": "", "tool_calls": [{"name": "pay", "arguments": arguments}]}},
    }))
    .unwrap();
    let (case, found) = Masker::default().mask_checked(&draft.check().unwrap()).unwrap().unwrap();
    let (request, served) = (ChatRequest::from_bytes(&case.source).unwrap(), case.served.unwrap());
    assert_eq!((request.question().as_str(), found.values().sum::<usize>()), ("Card:\n[CARD_1]", 2));
    assert_eq!(request.members()["seed"], 4_111_111_111_111_111_u64);
    assert_eq!(case.expected.unwrap(), r#"{"card":"[CARD_1]"}"#);
    let answer: Value = serde_json::from_slice(&served.bytes).unwrap();
    assert_eq!(answer["tool_calls"][0]["arguments"], r#"{"card":"[CARD_1]","to":"[EMAIL_1]"}"#);
    assert_eq!(served.pin.question, question_digest(&request));
}

#[test]
fn a_team_adds_its_own_patterns() {
    let masker = Masker::new("CUST-\\d+\n\nName: (\\w+)").unwrap();
    assert_eq!(masked_by(&masker, "Name: Ada, CUST-77"), "Name: [CUSTOM_2], [CUSTOM_1]");
    for (patterns, cause) in [("a\n(", "Line 2"), ("x*", "empty text")] {
        assert!(Masker::new(patterns).err().unwrap().detail.contains(cause));
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn an_address_never_survives_whatever_surrounds_it(before in "\\PC{0,30}", after in "[0-9A-Z +(.-]{0,30}") {
        let text = masked(&format!("{before} zoe@example.com {after}"));
        prop_assert!(!text.contains("zoe@"), "{text}");
    }
}
