//! What makes two plans ask the same thing.

use super::rule::Rule;
use crate::grading::scorer::PinnedScorer;

/// The parts of a plan that decide its results. Its pace, its ceiling and the run that it reuses are not among them.
///
/// A request names its sample and arms by number, and a pinned plan by digest, so each gives its own types for those.
#[derive(PartialEq)]
pub struct Question<'a, Sample, Arms> {
    pub sample: Sample,
    pub arms: Arms,
    pub scorer: &'a PinnedScorer,
    pub rule: Option<&'a Rule>,
    pub stops_early: bool,
}
