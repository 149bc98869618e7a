//! What is missing from a run and what failed in it, with a line for each arm and cause.

use switchproof_domain::{
    results::{
        evidence::GapReason,
        findings::{self, GapGroup},
    },
    runs::slot::Arm,
    text::{counted, grouped},
};

use crate::app::results::Results;

pub struct GapLine {
    pub arm: Arm,
    pub critical: bool,
    /// Whether it is the price that is missing, and not the answer or its verdict.
    pub unpriced: bool,
    /// The cause, as a clause that follows a colon.
    pub why: String,
    pub count: usize,
    /// The first few cases. There is at least one.
    pub ordinals: Vec<i64>,
    /// How many cases `ordinals` leaves out.
    pub unnamed: usize,
}

impl GapLine {
    fn new(GapGroup { first, count, ordinals }: &GapGroup) -> Self {
        let unpriced = first.reason == GapReason::CellUnpriced;
        let cause = first.sentence();
        Self {
            arm: first.slot.arm,
            critical: first.critical,
            unpriced,
            why: if unpriced { format!("no price, because {cause}") } else { cause.to_owned() },
            count: *count,
            ordinals: ordinals.clone(),
            unnamed: count.saturating_sub(ordinals.len()),
        }
    }

    /// Returns `Case 3, candidate` or `15 cases, candidate`.
    pub fn title(&self) -> String {
        match self.ordinals[..] {
            [only] => format!("Case {only}, {}", self.arm.name()),
            _ => format!("{}, {}", counted(self.count, "case"), self.arm.name()),
        }
    }

    /// Returns `case 3`, `cases 3, 7` or `cases 3, 7 and 20 more`.
    pub fn cases(&self) -> String {
        let named = itertools::join(&self.ordinals, ", ");
        match (self.count, self.unnamed) {
            (1, _) => format!("case {named}"),
            (_, 0) => format!("cases {named}"),
            (_, unnamed) => format!("cases {named} and {} more", grouped(unnamed)),
        }
    }
}

/// Returns every answer, verdict and price that the run lacks.
pub fn missing(results: &Results) -> Vec<GapLine> {
    results.missing.iter().map(GapLine::new).collect()
}

/// Returns the failed answers among the gaps that the results list, those on critical cases first.
pub fn failed(results: &Results) -> Vec<GapLine> {
    let failures = results.gaps.iter().filter(|gap| gap.reason == GapReason::VerdictFailed);
    findings::by_cause(failures).iter().map(GapLine::new).collect()
}
