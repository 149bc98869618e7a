//! What the evidence says beyond the outcome: overrides, latency, agreement, and where the candidate slips.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    evidence::{Evidence, Gap, GapReason},
    outcome::Assessment,
    paired::PairCounts,
};
use crate::{
    cases::sample::{ComparisonKind, SampleCase},
    grading::verdict::VerdictOutcome,
    providers::chat::Finish,
    runs::{
        cell::Cell,
        slot::{Arm, Slot},
    },
    text::folded,
};

const CASE_MAP_SIZE: usize = 200;
const ORDINALS_PER_GAP_GROUP: usize = 12;

/// Says how many cells people turned to another verdict than the machine's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Override {
    pub arm_ordinal: Arm,
    pub from: VerdictOutcome,
    pub to: VerdictOutcome,
    pub attested: bool,
    pub count: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Overrides(pub Vec<Override>);

impl Overrides {
    pub fn from_evidence(evidence: &Evidence) -> Self {
        let mut counts = BTreeMap::new();
        for review in evidence.overrides() {
            let from = evidence.machine_passed(review.slot).into();
            *counts.entry((review.slot.arm, from, review.outcome, review.attested)).or_default() += 1;
        }
        let group = |((arm_ordinal, from, to, attested), count)| Override { arm_ordinal, from, to, attested, count };
        Self(counts.into_iter().map(group).collect())
    }

    pub fn total(&self) -> i64 {
        self.0.iter().map(|group| group.count).sum()
    }
}

/// Says how often people agreed with the judge, over the cells that both graded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Agreement {
    pub agreed: i64,
    pub compared: i64,
}

impl Agreement {
    pub fn from_evidence(evidence: &Evidence) -> Option<Self> {
        let mut agreement = Self { agreed: 0, compared: 0 };
        for review in evidence.current_reviews() {
            if let (Some(judge), Some(person)) = (evidence.machine_passed(review.slot), review.outcome.passed()) {
                agreement.agreed += i64::from(judge == person);
                agreement.compared += 1;
            }
        }
        (evidence.plan().scorer.kind() == ComparisonKind::Judged).then_some(agreement)
    }
}

/// Says how an arm's answers ended, and how long they took.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ArmAnswers {
    pub arm_ordinal: Arm,
    pub answered: i64,
    pub cut_off: i64,
    pub refused: i64,
    pub latency_p50_ms: Option<i64>,
    pub latency_p95_ms: Option<i64>,
}

impl ArmAnswers {
    pub fn from_evidence(evidence: &Evidence, arm: Arm) -> Self {
        let outputs = evidence.cells().filter(|cell| cell.slot.arm == arm).filter_map(|cell| cell.output());
        let count = |finish| outputs.clone().filter(|output| output.finish == finish).count() as i64;
        let mut latencies: Vec<_> = outputs.clone().filter_map(|output| output.latency_ms).collect();
        latencies.sort_unstable();
        let nearest_rank =
            |percent: usize| latencies.get((latencies.len() * percent).div_ceil(100).checked_sub(1)?).copied();
        Self {
            arm_ordinal: arm,
            answered: outputs.clone().count() as i64,
            cut_off: count(Finish::CutOff),
            refused: count(Finish::Refused),
            latency_p50_ms: nearest_rank(50),
            latency_p95_ms: nearest_rank(95),
        }
    }
}

/// A drop that the cases neither show nor rule out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct OpenQuestion {
    /// The rule's margin, or 5 when it has none.
    pub drop_points: f64,
    /// About how many more cases like these would settle it. It is null when no practical number would.
    pub more_cases: Option<i64>,
}

impl OpenQuestion {
    pub fn find(evidence: &Evidence, assessment: &Assessment) -> Option<Self> {
        let drop_points = evidence.plan().rule.margin_points();
        let ([low, high], counts) = (assessment.paired.interval_95?, assessment.paired.counts);
        let watched = evidence.watched(|watched| (watched.cases_to_settle(), watched.stopping().settled_after));
        let (enough, settled_after) = watched.unwrap_or_else(|| (counts.cases_to_settle(drop_points), None));
        let more_cases = enough.map(|cases| (cases - counts.total()).max(1));
        let is_open = settled_after.is_none() && (low..=high).contains(&(-drop_points / 100.0));
        is_open.then_some(Self { drop_points, more_cases })
    }
}

/// A baseline that fails most of its graded cases usually means a broken answer key.
pub fn baseline_is_suspect(evidence: &Evidence) -> bool {
    // A loss before a pairwise judge says only that the candidate is better. A failed check is lost unjudged.
    let is_telling =
        |slot: Slot| !evidence.plan().scorer.is_pairwise() || evidence.cell(slot).is_some_and(Cell::failed_a_check);
    let slots = evidence.slots().map(|(slot, _)| slot).filter(|slot| slot.arm == Arm::Baseline);
    let failures: Vec<_> = slots.filter_map(|slot| Some(!evidence.passed(slot)? && is_telling(slot))).collect();
    failures.iter().filter(|failed| **failed).count() * 2 > failures.len()
}

/// Lists the routes that only cases which were not run have.
pub fn routes_not_reached(evidence: &Evidence) -> Vec<String> {
    let reached: BTreeSet<_> = evidence.routes().collect();
    evidence.sample().routes().collect::<BTreeSet<_>>().difference(&reached).map(ToString::to_string).collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct MappedCase {
    pub ordinal: i64,
    pub critical: bool,
    pub baseline: VerdictOutcome,
    pub candidate: VerdictOutcome,
}

/// Returns regressions first, then what is ungraded, shared failures, improvements and shared passes.
pub fn case_map(evidence: &Evidence) -> Vec<MappedCase> {
    use VerdictOutcome::{Fail, Pass, Unknown};
    let mapped = |(ordinal, case): (i64, &SampleCase)| {
        let [baseline, candidate] = Arm::BOTH.map(|arm| evidence.outcome(Slot { ordinal, arm }));
        MappedCase { ordinal, critical: case.critical, baseline, candidate }
    };
    let mut cases: Vec<_> = evidence.cases().map(mapped).collect();
    cases.sort_by_key(|case| {
        let rank = match (case.baseline, case.candidate) {
            (Pass, Fail) => 0,
            (Unknown, _) | (_, Unknown) => 1,
            (Fail, Fail) => 2,
            (Fail, Pass) => 3,
            (Pass, Pass) => 4,
        };
        (rank, !case.critical)
    });
    cases.truncate(CASE_MAP_SIZE);
    cases
}

/// The cells of one arm that lack the same thing for the same reason.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct GapGroup {
    pub first: Gap,
    pub count: usize,
    /// The ordinals of the first few cases.
    pub ordinals: Vec<i64>,
}

/// Returns what is missing. A failed answer is a verdict, so it is not missing.
pub fn missing(gaps: &[Gap]) -> Vec<GapGroup> {
    by_cause(gaps.iter().filter(|gap| gap.reason != GapReason::VerdictFailed))
}

/// Groups gaps in the order in which each cause first appears.
pub fn by_cause<'a>(gaps: impl Iterator<Item = &'a Gap>) -> Vec<GapGroup> {
    let cause = |gap: &Gap| (gap.slot.arm, gap.critical, gap.reason, gap.detail, gap.cause);
    let mut groups: Vec<GapGroup> = Vec::new();
    for gap in gaps {
        match groups.iter_mut().find(|group| cause(&group.first) == cause(gap)) {
            Some(group) => {
                group.count += 1;
                if group.ordinals.len() < ORDINALS_PER_GAP_GROUP {
                    group.ordinals.push(gap.slot.ordinal);
                }
            }
            None => groups.push(GapGroup { first: *gap, count: 1, ordinals: vec![gap.slot.ordinal] }),
        }
    }
    groups
}

/// The cases that share a label or a tag.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct CaseGroup {
    pub name: String,
    pub case_count: i64,
    #[serde(flatten)]
    pub counts: PairCounts,
}

/// Spellings that are graded as one label are one group, under the first of them.
pub fn by_label(evidence: &Evidence) -> Vec<CaseGroup> {
    let (mut first_spellings, mut names) = (HashMap::new(), HashMap::new());
    for label in evidence.sample().0.iter().filter_map(|case| case.key.label()) {
        names.entry(label).or_insert_with(|| *first_spellings.entry(folded(label)).or_insert(label.trim()));
    }
    grouped(evidence, |case| case.key.label().map(|label| names[label]).into_iter())
}

pub fn by_tag(evidence: &Evidence) -> Vec<CaseGroup> {
    grouped(evidence, |case| case.tags.iter().map(String::as_str))
}

/// The groups in which the candidate loses most come first.
fn grouped<'a, I: Iterator<Item = &'a str>>(
    evidence: &'a Evidence,
    names: impl Fn(&'a SampleCase) -> I,
) -> Vec<CaseGroup> {
    let mut groups: BTreeMap<&str, (i64, PairCounts)> = BTreeMap::new();
    for (ordinal, case) in evidence.cases() {
        let [baseline, candidate] = Arm::BOTH.map(|arm| evidence.passed(Slot { ordinal, arm }));
        for name in names(case) {
            let (case_count, counts) = groups.entry(name).or_default();
            *case_count += 1;
            if let Some((baseline, candidate)) = baseline.zip(candidate) {
                counts.add(baseline, candidate);
            }
        }
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, (_, counts))| (counts.candidate_only - counts.baseline_only, -counts.baseline_only));
    let group = |(name, (case_count, counts)): (&str, _)| CaseGroup { name: name.to_owned(), case_count, counts };
    groups.into_iter().map(group).collect()
}
