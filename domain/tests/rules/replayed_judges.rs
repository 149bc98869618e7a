//! Measures how often the proposed bar accepts a candidate, on judges' recorded verdicts. `docs/judges.md` has the
//! command and the file's columns.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use switchproof_domain::{
    cases::sample::{ComparisonKind, Sample},
    digest::Digest,
    grading::{
        judge::{
            Judge, JudgeChoice, JudgeMode,
            docket::{Docket, cell_for_judge},
            pairwise::{OrderRuling, Winner},
            planted_faults::{planted_slot, source_cases},
        },
        scorer::Scorer,
        verdict::MachineVerdict,
    },
    results::{
        evidence::{Evidence, RunRecord},
        outcome::Outcome,
    },
    runs::{
        cell::Cell,
        plan::Plan,
        rule::Rule,
        slot::{Arm, Slot},
    },
    timestamp::Timestamp,
};

use crate::{
    audits::{record_audit, waiting},
    support::{plan, sample},
};

const CASES: i64 = 1000;
const NOW: Timestamp = Timestamp(0);

/// Two answers, which the file calls 1 and 2.
struct RecordedPair<'a> {
    better: &'a str,
    /// The judge chose these, with answer 1 shown first and with answer 2 shown first.
    chosen: [&'a str; 2],
}

#[derive(Clone, Copy)]
struct Candidate {
    /// This share of its answers differs from the baseline's.
    differs: f64,
    drop: f64,
}

impl Candidate {
    fn better_arm(self, run: usize, ordinal: i64) -> Arm {
        if chances(run, ordinal)[0] < f64::midpoint(self.differs, self.drop) { Arm::Baseline } else { Arm::Candidate }
    }
}

/// Returns two numbers from 0 to 1 that depend only on the run and the case.
fn chances(run: usize, ordinal: i64) -> [f64; 2] {
    let digest = Digest::of(format!("{run} {ordinal}"));
    let (words, _) = digest.as_bytes().as_chunks::<4>();
    [words[0], words[1]].map(|word| f64::from(u32::from_le_bytes(word)) / (f64::from(u32::MAX) + 1.0))
}

fn replay(plan: &Plan, sample: &Sample, pairs: &[RecordedPair], candidate: Candidate, run: usize) -> Evidence {
    let (mut docket, mut cells) = (Docket::new(JudgeMode::Pairwise), BTreeMap::new());
    for ordinal in 1..=CASES {
        let [luck, place] = chances(run, ordinal);
        let pair = &pairs[(place * pairs.len() as f64) as usize];
        let worse = if pair.better == "1" { "2" } else { "1" };
        let answers = if candidate.better_arm(run, ordinal) == Arm::Baseline {
            [pair.better, worse]
        } else {
            [worse, pair.better]
        };
        let mut changed = Vec::new();
        for arm in Arm::BOTH {
            let text = if luck < candidate.differs { format!("{run} {}", answers[arm.index()]) } else { String::new() };
            changed.extend(docket.add(cell_for_judge(Slot { ordinal, arm }, &text, NOW)));
        }
        for slot in docket.take_due() {
            let first = answers[slot.arm.index()];
            let winner = match pair.chosen[usize::from(first == "2")] {
                chosen if chosen == first => Winner::First,
                "1" | "2" => Winner::Second,
                _ => Winner::Tie,
            };
            let order = Some(OrderRuling { winner, first_is_longer: None });
            changed.extend(docket.add_verdict(slot, MachineVerdict { order, ..MachineVerdict::checked(true) }));
        }
        cells.extend(changed.into_iter().map(|cell| (cell.slot, cell)));
    }
    // Nothing is recorded about planted faults, so every judge is let past them.
    let caught = |source| Cell {
        verdict: Some(MachineVerdict::checked(false)),
        ..cell_for_judge(planted_slot(source, Arm::Candidate), "", NOW)
    };
    let cells = cells.into_values().chain(source_cases(CASES).map(caught)).collect();
    Evidence::new(Arc::new(RunRecord::new(plan.clone(), sample.clone(), cells, BTreeSet::new())), Vec::new())
}

fn audit_truly(evidence: &mut Evidence, run: usize, candidate: Candidate) -> usize {
    let mut verdicts = 0;
    while let round @ [_, ..] = waiting(evidence).as_slice() {
        for &ordinal in round {
            record_audit(evidence, ordinal, Some(candidate.better_arm(run, ordinal).other()));
        }
        verdicts += round.len();
    }
    verdicts
}

#[test]
#[ignore = "it needs a file of recorded verdicts, named by RECORDED_VERDICTS"]
fn an_audit_keeps_a_poor_judge_from_accepting_a_worse_candidate() {
    const RUNS: usize = 500;
    let file = std::fs::read_to_string(std::env::var("RECORDED_VERDICTS").unwrap()).unwrap();
    let rows: Vec<Vec<&str>> = file.lines().map(|line| line.split(',').collect()).collect();
    let sample = sample(CASES);
    let choice = JudgeChoice::new("conn_000000000001".parse().unwrap(), "judge", JudgeMode::Pairwise);
    let plan = Plan {
        rule: Rule::proposed(ComparisonKind::Judged, CASES),
        scorer: Scorer::Judge(Judge::pin(choice, 100).unwrap()),
        ..plan(&sample, Rule::proposed(ComparisonKind::Labeled, CASES))
    };
    for (column, name) in rows[0].iter().enumerate() {
        let Some(judge) = name.strip_suffix(" order 12") else { continue };
        let pairs: Vec<_> = rows[1..]
            .iter()
            .map(|row| RecordedPair { better: row[1], chosen: [row[column], row[column + 1]] })
            .collect();
        for (differs, drop) in [(0.3, 0.23), (0.3, 0.0), (1.0, 0.23), (1.0, 0.0)] {
            let (mut by_judge_alone, mut after_audit, mut verdicts) = (0, 0, 0);
            for run in 0..RUNS {
                let candidate = Candidate { differs, drop };
                let mut evidence = replay(&plan, &sample, &pairs, candidate, run);
                by_judge_alone += usize::from(evidence.assessment().awaits_only_audit());
                verdicts += audit_truly(&mut evidence, run, candidate);
                after_audit += usize::from(evidence.assessment().outcome == Outcome::MeetsBar);
            }
            println!(
                "{judge}, a share of {differs} differing, a drop of {drop}: {by_judge_alone} of {RUNS} by the judge \
                 alone, {after_audit} after an audit of {} cases on average",
                verdicts / RUNS
            );
            assert!(drop == 0.0 || after_audit * 50 <= RUNS);
        }
    }
}
