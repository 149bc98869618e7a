use std::collections::HashSet;

use proptest::prelude::*;
use switchproof_domain::{
    digest::Digest,
    id::{CaseId, ComparisonId, EnvironmentId},
    privacy::{
        content_use::{ContentPart, Holder, Origin, Place},
        erasure::{Selection, Survey},
        search::Sought,
    },
    timestamp::Timestamp,
};

use crate::support::seeded;

/// Writes JSON as Python does by default, with everything outside ASCII escaped.
fn ascii_json(text: &str) -> String {
    let escaped = |unit: u16| if unit < 128 { char::from(unit as u8).to_string() } else { format!("\\u{unit:04x}") };
    serde_json::to_string(text).unwrap().encode_utf16().map(escaped).collect()
}

fn case(number: u8) -> CaseId {
    format!("tcase_{number:012}").parse().unwrap()
}

#[test]
fn a_text_that_would_match_everything_is_refused() {
    for typed in ["", "  a ", "the", "USER", "content", "messages", &"x".repeat(201)] {
        assert!(Sought::new(typed).is_err(), "{typed}");
    }
    assert!(Sought::new("李明").unwrap().is_in("致李明先生".as_bytes()));
    let request = br#"{"messages":[{"role":"user","content":"I am Zoe Ng."}]}"#;
    assert_eq!(Sought::new("zoe ng").unwrap().excerpt(request).unwrap(), "I am Zoe Ng.");
    assert!(!Sought::new("a.b@example.com").unwrap().is_in(b"axb@example.com"));
}

#[test]
fn an_expired_case_of_live_quality_goes_unless_something_still_needs_it() {
    let environment = "env_000000000000".parse::<EnvironmentId>().unwrap();
    let [own, other] = [0, 1].map(|number| format!("cmp_{number:012}").parse::<ComparisonId>().unwrap());
    let run = Place::Run { comparison_id: own, run_id: "crun_000000000000".parse().unwrap(), ordinal: Some(1) };
    for (place, ended_at, goes) in [
        (Place::Sample { comparison_id: own }, None, true),
        (run, Some(Timestamp(9)), true),
        (run, Some(Timestamp(10)), false),
        (Place::Sample { comparison_id: other }, None, false),
        (Place::Dataset { dataset_id: "ds_000000000000".parse().unwrap() }, None, false),
    ] {
        let survey = Survey::new(Selection::EndedBefore(Timestamp(10)), vec![environment], HashSet::new());
        let mut survey = survey.with_expired_cases([(case(0), own)].into());
        let (origin, request) = (Origin::Case(case(0)), Digest::of("request"));
        let stored = Holder::new(Place::Case { case_id: case(0) }, None);
        survey.add_stored(stored.made_from(origin), ContentPart::Request, request);
        let user = Holder { ended_at, ..Holder::new(place, Some(environment)) };
        survey.add_stored(user.made_from(origin), ContentPart::Answer, Digest::of("answer"));
        let erasure = survey.erasure();
        assert_eq!((erasure.origins.contains(&origin), erasure.digests.contains(&request)), (goes, goes), "{place:?}");
        assert!(!erasure.origins.contains(&Origin::SomeCase));
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn a_text_is_found_however_json_spells_it(text in "[a-z][a-zé李🙂\"\\\\/\n<.]{3,9}[a-z]") {
        let sought = Sought::new(&text.to_uppercase()).unwrap();
        let around = format!("Dear {text}, hello");
        let json = serde_json::to_string(&around).unwrap();
        for stored in [ascii_json(&json), ascii_json(&around), json, around] {
            prop_assert!(sought.is_in(stored.as_bytes()), "{stored}");
        }
    }

    #[test]
    fn erasing_a_case_takes_exactly_the_answers_that_no_other_case_has(
        answers in prop::collection::vec((0..4_u8, 0..6_u8), 1..20),
    ) {
        let (selection, environment) = (Selection::Case(case(0)), "env_000000000000".parse::<EnvironmentId>().unwrap());
        let mut survey = Survey::new(selection, vec![environment], HashSet::new());
        for &(number, answer) in &answers {
            let holder = Holder::new(Place::Case { case_id: case(number) }, None).made_from(Origin::Case(case(number)));
            survey.add_stored(holder, ContentPart::Answer, Digest::of([answer]));
        }
        let is_only_its_own = |answer| answers.iter().all(|other| other.1 != answer || other.0 == 0);
        let its_own = answers.iter().filter(|(_, answer)| is_only_its_own(*answer));
        prop_assert_eq!(survey.erasure().digests, its_own.map(|(_, answer)| Digest::of([*answer])).collect());
    }
}
