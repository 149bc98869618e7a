use std::{collections::BTreeSet, sync::Arc};

use switchproof_domain::{
    cases::sample::ComparisonKind,
    grading::{
        judge::docket::cell_for_judge,
        verdict::{MachineVerdict, VerdictOutcome},
    },
    results::{
        audit::{self, Audit},
        evidence::{Evidence, RunRecord},
        review::Review,
    },
    runs::{
        cell::Cell,
        plan::Plan,
        rule::Rule,
        slot::{Arm, Slot},
        stop_early::StopEarly,
    },
    timestamp::Timestamp,
};

use crate::support::{plan, sample};

const CASES: i64 = 200;

/// Every answer of these cases differs from the other, and the judge passes them all.
fn all_passed(ordinals: impl Iterator<Item = i64>, stop_early: Option<StopEarly>) -> Evidence {
    let sample = sample(CASES);
    let labeled = plan(&sample, Rule::proposed(ComparisonKind::Labeled, CASES));
    let plan = Plan { rule: Rule::proposed(ComparisonKind::Judged, CASES), stop_early, ..labeled };
    let passed = |slot: Slot| Cell {
        verdict: Some(MachineVerdict::checked(true)),
        ..cell_for_judge(slot, &slot.to_string(), Timestamp(0))
    };
    let cells = ordinals.flat_map(|ordinal| Arm::BOTH.map(|arm| Slot { ordinal, arm })).map(passed).collect();
    Evidence::new(Arc::new(RunRecord::new(plan, sample, cells, BTreeSet::new())), Vec::new())
}

/// Gives a case its audit verdicts, in which this side fails.
pub fn record_audit(evidence: &mut Evidence, ordinal: i64, worse: Option<Arm>) {
    for arm in Arm::BOTH {
        evidence.append(Review {
            slot: Slot { ordinal, arm },
            revision: 2,
            outcome: VerdictOutcome::from_passed(Some(arm) != worse),
            attested: true,
            blind: true,
            audit: true,
            note_digest: None,
            reviewed_by: String::new(),
            reviewed_at: Timestamp(0),
        });
    }
}

pub fn waiting(evidence: &Evidence) -> Vec<i64> {
    audit::draw(evidence).iter().filter(|case| case.person.is_none()).map(|case| case.ordinal).collect()
}

/// Audits one case at a time until none waits. Returns the sizes that the audit had, and whether it bore the judge out.
fn audit_to_the_end(worse: impl Fn(usize) -> Option<Arm>) -> (Vec<i64>, bool) {
    let (mut evidence, mut sizes) = (all_passed(1..=CASES, None), Vec::new());
    while let Some(ordinal) = waiting(&evidence).pop() {
        sizes.push(Audit::from_evidence(&evidence).unwrap().drawn);
        record_audit(&mut evidence, ordinal, worse(sizes.len()));
    }
    sizes.dedup();
    (sizes, Audit::from_evidence(&evidence).unwrap().rules_out(5.0))
}

#[test]
fn an_audit_takes_further_rounds_only_while_a_large_drop_could_hide_in_its_noise() {
    assert_eq!(audit_to_the_end(|_| None), (vec![30], true));
    assert_eq!(audit_to_the_end(|count| (count % 5 == 0).then_some(Arm::Candidate)), (vec![30], false));
    assert_eq!(audit_to_the_end(|count| Some(Arm::BOTH[count % 2])), (vec![30, 60, 90], true));
    let lucky_start = |count: usize| Some(if count <= 15 { Arm::Baseline } else { Arm::Candidate });
    assert_eq!(audit_to_the_end(lucky_start), (vec![30, 60], false));
}

#[test]
fn a_verdict_stays_in_the_audit_of_a_run_that_stops_before_its_case() {
    let terms = StopEarly::default();
    let order = terms.drawn_order(CASES as usize);
    let (run, carried) = (&order[..100], &order[190..]);
    let mut evidence = all_passed(run.iter().chain(carried).copied(), Some(terms));
    carried.iter().for_each(|ordinal| record_audit(&mut evidence, *ordinal, Some(Arm::Candidate)));
    for ordinal in waiting(&evidence) {
        assert!(run.contains(&ordinal));
        record_audit(&mut evidence, ordinal, None);
    }
    let audit = Audit::from_evidence(&evidence).unwrap();
    assert_eq!((audit.waiting(), audit.audited - audit.agreed, audit.rules_out(5.0)), (0, 10, false));
}
