use proptest::prelude::*;
use serde_json::json;
use switchproof_domain::{
    cases::sample::AnswerKey,
    digest::Digest,
    grading::verdict::MachineVerdict,
    money::{NanoUsd, ledger::Charge},
    results::{
        cost::{Cost, Unpriced},
        outcome::{ClauseId, ClauseState},
        verify::verify,
    },
    runs::slot::Arm,
    stored::{
        bundle::{Bundle, BundledContent, BundledEvidence},
        format::Format,
    },
};

use crate::support::{LABEL, answered, configurations, evidence, priced, rule, sample, seeded, source};

fn bundle() -> Bundle {
    let cell = |ordinal, arm, text| answered(ordinal, arm, text, priced(700));
    let cells = vec![
        cell(1, Arm::Baseline, LABEL),
        cell(1, Arm::Candidate, LABEL),
        cell(2, Arm::Baseline, LABEL),
        cell(2, Arm::Candidate, "other"),
    ];
    let evidence = evidence(sample(2), rule(json!({"min_pass_count": 2})), cells.clone());
    let contents = [source(1).to_bytes(), source(2).to_bytes(), LABEL.into(), "other".into()];
    Bundle {
        format: evidence.plan().format,
        run_id: "crun_000000000001".parse().unwrap(),
        title: "Cheaper triage, run 1".into(),
        rule: evidence.plan().rule.clone(),
        stop_early: None,
        verdicts: evidence.graded(),
        judge_checks: Default::default(),
        assessment: evidence.assessment().into(),
        machine_outcome: evidence.machine_assessment().outcome,
        cost: Some(Cost::from_evidence(&evidence, Unpriced::default())),
        evidence_digest: evidence.digest(),
        decisions: Vec::new(),
        evidence: Some(BundledEvidence {
            plan: evidence.plan().clone(),
            configurations: configurations(),
            salt: crate::support::salt(),
            sample: evidence.sample().clone(),
            cells,
            reviews: Vec::new(),
            unpriced: Unpriced::default(),
            erased: Default::default(),
            digest_before_erasure: None,
            contents: contents.map(|bytes| (Digest::of(&bytes), BundledContent::new(bytes))).into(),
        }),
    }
}

/// What `verify` names after a forger has changed the evidence and written a fresh checksum.
fn altered(forge: impl FnOnce(&mut BundledEvidence)) -> Vec<String> {
    let mut bundle = bundle();
    forge(bundle.evidence.as_mut().unwrap());
    verify(&bundle.to_file()).unwrap().checks.into_iter().flat_map(|check| check.altered).collect()
}

#[test]
fn each_forgery_is_named() {
    assert_eq!(altered(|_| ()), [""; 0]);
    let rewritten =
        altered(|evidence| drop(evidence.contents.insert(Digest::of("other"), BundledContent::Text(LABEL.into()))));
    assert_eq!(rewritten, ["the output of case 2, candidate", "the label verdict of case 2, candidate"]);
    let flipped = altered(|evidence| evidence.cells[3].verdict = Some(MachineVerdict::checked(true)));
    assert_eq!(flipped[0], "the label verdict of case 2, candidate");
    let repriced = altered(|evidence| {
        evidence.cells[1].charge = Charge::Priced { usage: priced(700).usage().unwrap(), amount: NanoUsd(1) };
    });
    assert_eq!(repriced, ["a charge of case 1, candidate", "the cost's totals", "the plan, an answer or a review"]);
    let relabelled = altered(|evidence| evidence.sample.0[1].key = AnswerKey::from_label("other"));
    assert!(relabelled[0].starts_with("the sample"));
    assert_eq!(altered(|evidence| evidence.configurations.swap(0, 1))[0], "the baseline's configuration");
}

#[test]
fn sentences_play_no_part_and_clause_ids_and_states_do() {
    let holds = |change: fn(&mut Bundle)| {
        let mut bundle = bundle();
        change(&mut bundle);
        verify(&bundle.to_file()).unwrap().holds()
    };
    assert!(holds(|bundle| bundle.assessment.sentence = "Worded another way".into()));
    assert!(holds(|bundle| bundle.assessment.clauses[0].sentence = "Worded another way".into()));
    assert!(!holds(|bundle| bundle.assessment.clauses[0].state = ClauseState::Met));
    assert!(!holds(|bundle| bundle.assessment.clauses[0].id = Some(ClauseId::Margin)));
    assert!(!holds(|bundle| bundle.assessment.clauses[0].id = None));
    assert!(!holds(|bundle| bundle.format = Format::V1));
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn any_changed_byte_fails(at: prop::sample::Index, byte in prop_oneof![b'0'..=b'9', b'a'..=b'z', b'!'..=b'/', 0x80..=0xff_u8]) {
        let mut file = bundle().to_file();
        let changed = std::mem::replace(at.get_mut(&mut file), byte) != byte;
        prop_assert_eq!(verify(&file).is_ok_and(|verification| verification.holds()), !changed);
    }
}
