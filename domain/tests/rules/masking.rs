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
fn a_phone_number_is_masked_however_its_country_writes_it() {
    let numbers = "+49 (0)30 1234-5678|+1 (415) 555-0132|+33 6 12 34 56 78|+91 98765 43210|+8613800138000|(+34) 612 345 678\
        |+7 495 123-45-67|+55 11 91234-5678|+41\u{a0}44\u{a0}668\u{a0}18\u{a0}00|0049 30 1234567|030/1234567|06.12.34.56.78\
        |06 12 34 56 78|090-1234-5678|(020) 7946 0018|07700 900123|1-800-555-0199|415.555.0132|415 555 0132|(11) 91234-5678";
    for number in numbers.split('|') {
        assert_eq!(masked(&format!("Try {number}, thanks")), "Try [PHONE_1], thanks", "{number}");
    }
}

#[test]
fn messy_text_is_masked_and_what_surrounds_a_value_stays() {
    let pairs = [
        ("Tel+442079460958 or phone: 4155550132", "Tel[PHONE_1] or phone: [PHONE_2]"),
        (
            "Password: hunter22. Is hunter22 or hunter223 weak?",
            "Password: [SECRET_1]. Is [SECRET_1] or hunter223 weak?",
        ),
        ("+1 415 555 0132 2027-01-04", "[PHONE_1] 2027-01-04"),
        ("電話は090-1234-5678です", "電話は[PHONE_1]です"),
        ("exp 2027 4111 1111 1111 1111 123", "exp 2027 [CARD_1] 123"),
        ("5555  5555  5555  4444 or 5555.5555.5555.4444", "[CARD_1] or [CARD_1]"),
        ("4111\u{a0}1111\u{a0}1111\u{a0}1111 or 4111–1111–1111–1111", "[CARD_1] or [CARD_1]"),
        ("de89 3704 0044 0532 0130 00 or DE89370400440532013000", "[BANK_ACCOUNT_1] or [BANK_ACCOUNT_1]"),
        ("FR14 2004 1010 0505 0001 3M02 606 then", "[BANK_ACCOUNT_1] then"),
        ("Sort code 60-16-13, acct no. 3192 6819", "Sort code [BANK_ACCOUNT_1], acct no. [BANK_ACCOUNT_2]"),
        ("Bearer sk-proj-abcdefghij0123456789", "Bearer [SECRET_1]"),
        ("DB_PASSWORD=hunter22 AKIAIOSFODNN7EXAMPLE", "DB_PASSWORD=[SECRET_1] [SECRET_2]"),
        ("postgres://app:s3cret@db.example.com/shop", "postgres://app:[SECRET_1]@db.example.com/shop"),
        ("/u?to=zoe%40example.com&token=a1b2c3d4&page=2", "/u?to=[EMAIL_1]&token=[SECRET_1]&page=2"),
        (r#"Got {\"api_key\": \"plainwords\"}"#, r#"Got {\"api_key\": \"[SECRET_1]\"}"#),
        (r"Log: a\nzoe@example.com\nsk-abcdefghij0123456789\n", r"Log: a\n[EMAIL_1]\n[SECRET_1]\n"),
        (r#"{"password":"correct horse"}"#, r#"{"password":"[SECRET_1]"}"#),
        (r#"{"homePhone":4155550132}"#, r#"{"homePhone":"[PHONE_1]"}"#),
        (r#"{"body":"{\"account_number\":\"31926819\"}"}"#, r#"{"body":"{\"account_number\":\"[BANK_ACCOUNT_1]\"}"}"#),
    ];
    for (text, wanted) in pairs {
        assert_eq!(masked(text), wanted);
        assert_eq!(masked(wanted), wanted);
    }
}

#[test]
fn figures_and_words_that_only_look_alike_stay() {
    let texts = [
        "Order 4111111111111112 of 2027-01-04 at 10:30 cost 1,234,567.89",
        "At 1798761600000, 12+123456789 was due on 01-02-2027",
        "My password is incorrect. Run npm i left-pad@1.3.0 on 10.0.0.12",
        "{ \"total\":  1.10 }",
        "Order #4111111111111111, order no. 415-555-0132 and 112-1234567-1234567",
        "INV-2027-0001-234567, ORD-0123-456789, SKU 0123-456-789, ISBN 978-0-306-40615-7",
        "Parcel 9400 1000 0123 0456 0789 00 left on 04 01 2027 10:30, or 01/04/2027 09:15",
        "At 20270104103009 the score was 0.4111111111111111, a change of +12345678.90",
        "Phone 2027-01-04T10:30:00+01:00 about 550e8400-e29b-41d4-a716-446655440000 and logo@2x.png",
        "The token is invalid, and the hotel is 1234567 m away",
        r#"{"order_id":4111111111111111,"max_tokens":100000}"#,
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
    assert_eq!(masked_by(&masker, "Name: Ada, CUST-77"), "Name: [CUSTOM_1], [CUSTOM_2]");
    assert_eq!(masked_by(&masker, "Name: ada@example.com!"), "Name: [CUSTOM_1]!");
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

    #[test]
    fn a_card_never_survives_whatever_dashes_and_escapes_surround_it(around in "(password=|[\"\\\\n–\u{a0}é+(@ ]){0,12}") {
        let text = masked(&format!("{around}, 4111 1111 1111 1111, {around}"));
        prop_assert!(!text.contains("4111"), "{text}");
    }
}
