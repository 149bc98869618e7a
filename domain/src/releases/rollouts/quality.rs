//! Live quality: ordinary runs over sampled requests, in which the served answer is one arm and the other is bought.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Rollout, Side};
use crate::{
    cases::{CaseDraft, sample::ComparisonKind},
    id::{ComparisonId, ScorerId},
    money::{MicroUsd, NanoUsd},
    refusal::Refusal,
    require,
    results::{evidence::Evidence, paired::PairCounts},
    runs::{
        rule::{Rule, USUAL_MARGIN_POINTS},
        slot::{Arm, Slot},
    },
    timestamp::{Duration, Timestamp},
};

pub const CASES_PER_RUN: i64 = 30;
/// A stage waits for this many, which nearly always show a fall from 95% to 51%.
pub const PAIRS_PER_STAGE: i64 = 60;
pub const PROPOSED_CEILING: MicroUsd = MicroUsd(5_000_000);
pub const PROPOSED_SAMPLE_PERCENT: u32 = 10;
/// Two models that are each right 95% of the time disagree on up to a tenth of requests.
const USUAL_DISAGREEMENT_POINTS: f64 = 10.0;
/// Runs are this far apart once a stage has its pairs, or after a run that gave none.
const BETWEEN_RUNS: Duration = Duration::minutes(10);
const BETWEEN_RUNS_ONCE_COMPLETE: Duration = Duration::hours(6);

/// It stores the sampled requests and their answers, so turning it on needs the content grant.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LiveQuality {
    /// A saved pairwise judge. Without one, the two answers must agree, which suits labels, JSON and tool calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judge_id: Option<ScorerId>,
    /// Its runs may spend this much in all until the rollout is complete.
    pub ceiling_micro_usd: MicroUsd,
    /// With this, it goes on at a low rate afterwards, and may spend this much in each calendar month.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub monthly_ceiling_micro_usd: Option<MicroUsd>,
    /// This share of requests is sampled while a run is being filled.
    #[serde(default = "proposed_sample_percent")]
    #[schema(required = false)]
    pub sample_percent: u32,
    /// With a judge, the new release may lose this many points more than it wins: 5 unless given. Without one, this
    /// share of answers may differ: 5 points more than in the cited run unless given, and at least 15.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_points: Option<f64>,
}

fn proposed_sample_percent() -> u32 {
    PROPOSED_SAMPLE_PERCENT
}

/// Says whether agreement can compare a served answer: it is a label, JSON or a tool call, and neither prose nor blank.
pub fn can_agree(served: &CaseDraft) -> bool {
    served.expected_label.is_some() || served.expected.is_some()
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct QualityProgress {
    pub comparison_id: Option<ComparisonId>,
    /// This sample version's run has not been counted yet.
    pub open_version: Option<i64>,
    pub next_run_at: Timestamp,
    pub stage_pairs: i64,
    pub spent: NanoUsd,
    /// This is the month's start and its spend, for the runs that began after the rollout was complete.
    pub month: Timestamp,
    pub spent_in_month: NanoUsd,
    /// This says why no pairs are coming. It holds no content or amount.
    pub problem: Option<String>,
}

impl LiveQuality {
    pub(super) fn validate(&self) -> Result<(), Refusal> {
        let detail = "Sample 1% to 100% of requests.";
        require!((1..=100).contains(&self.sample_percent), Refusal::invalid(detail).at("sample_percent"));
        for (field, ceiling) in [
            ("ceiling_micro_usd", Some(self.ceiling_micro_usd)),
            ("monthly_ceiling_micro_usd", self.monthly_ceiling_micro_usd),
        ] {
            require!(
                ceiling.is_none_or(|ceiling| ceiling.0 > 0),
                Refusal::invalid("A ceiling is above zero.").at(field)
            );
        }
        Ok(())
    }

    pub fn kind(&self) -> ComparisonKind {
        if self.judge_id.is_some() { ComparisonKind::Judged } else { ComparisonKind::Labeled }
    }

    /// Returns a run's bar. Where the served answer is the key, it asks for as much agreement as the guard does.
    pub fn rule(&self, case_count: i64) -> Rule {
        let proposed = Rule::proposed(self.kind(), case_count);
        let Some(points) = self.max_points.filter(|_| self.judge_id.is_none()) else { return proposed };
        let agreeing = (case_count as f64 * (100.0 - points) / 100.0).ceil() as u32;
        Rule { min_pass_count: Some(agreeing.max(1)), at_least_baseline_pass_count: false, ..proposed }
    }

    /// Fills in the limit, from how the two releases fared in the run that the new one cites.
    #[must_use]
    pub fn with_limit(self, cited: Option<PairCounts>) -> Self {
        let differing = |paired: PairCounts| {
            let not_both_right = paired.baseline_only + paired.candidate_only + paired.both_fail;
            100.0 * not_both_right as f64 / (not_both_right + paired.both_pass).max(1) as f64
        };
        let usual = match self.judge_id {
            Some(_) => 0.0,
            None => cited.map_or(0.0, differing).max(USUAL_DISAGREEMENT_POINTS).ceil(),
        };
        Self { max_points: self.max_points.or(Some((usual + USUAL_MARGIN_POINTS).min(100.0))), ..self }
    }
}

impl Rollout {
    /// Says whether live quality is on. After the last stage, only a monthly ceiling keeps it so.
    pub fn compares_answers(&self) -> bool {
        let goes_on = |terms: LiveQuality| self.state.is_open() || terms.monthly_ceiling_micro_usd.is_some();
        self.is_active && self.terms.live_quality.is_some_and(goes_on)
    }

    /// Returns what the next run may cost at most.
    pub fn quality_allowance(&self, now: Timestamp) -> NanoUsd {
        let Some(terms) = self.terms.live_quality.filter(|_| self.compares_answers()) else { return NanoUsd::ZERO };
        let progress = &self.quality;
        let (ceiling, spent) = match terms.monthly_ceiling_micro_usd.filter(|_| !self.state.is_open()) {
            Some(monthly) if progress.month == now.start_of_month() => (monthly, progress.spent_in_month),
            Some(monthly) => (monthly, NanoUsd::ZERO),
            None => (terms.ceiling_micro_usd, progress.spent),
        };
        (ceiling.nano() - spent).max(NanoUsd::ZERO)
    }

    /// Says whether requests should be kept for another run.
    pub fn wants_samples(&self, now: Timestamp) -> bool {
        now >= self.quality.next_run_at && self.quality_allowance(now) > NanoUsd::ZERO
    }

    /// Counts the open run, which has ended, and sets when the next may begin. Returns how many pairs it gave.
    pub fn count_run(&mut self, evidence: &Evidence, started_at: Timestamp, spent: NanoUsd, now: Timestamp) -> i64 {
        let is_judged = evidence.plan().scorer.judge().is_some();
        let new_is_baseline = evidence.plan().arm(Arm::Baseline).subject.release() == Some(self.release(Side::New));
        let arms = if new_is_baseline { [Arm::Baseline, Arm::Candidate] } else { [Arm::Candidate, Arm::Baseline] };
        let mut pairs = 0;
        for (ordinal, _) in evidence.cases() {
            if let [Some(new), Some(previous)] = arms.map(|arm| evidence.passed(Slot { ordinal, arm })) {
                // Without a judge nothing says which answer is right, so any difference counts against the new one.
                let (new_failed, previous_failed) =
                    if is_judged { (!new, !previous) } else { (new != previous, false) };
                self.watch.add_compared(&self.terms, new_failed, previous_failed);
                pairs += 1;
            }
        }
        self.add_spend(started_at, spent);
        self.quality.stage_pairs += pairs;
        self.quality.open_version = None;
        self.quality.next_run_at = now
            + match self.state.is_open() {
                false => BETWEEN_RUNS_ONCE_COMPLETE,
                true if pairs == 0 || self.quality.stage_pairs >= PAIRS_PER_STAGE => BETWEEN_RUNS,
                true => Duration::ZERO,
            };
        pairs
    }

    /// Gives up on the open sample, whose run could not start.
    pub fn skip_run(&mut self, problem: String, now: Timestamp) {
        (self.quality.open_version, self.quality.problem) = (None, Some(problem));
        self.quality.next_run_at = now + if self.state.is_open() { BETWEEN_RUNS } else { BETWEEN_RUNS_ONCE_COMPLETE };
    }

    fn add_spend(&mut self, started_at: Timestamp, spent: NanoUsd) {
        let progress = &mut self.quality;
        progress.spent += spent;
        if self.ended_at.is_some_and(|ended_at| started_at >= ended_at) {
            let month = started_at.start_of_month();
            let earlier = if progress.month == month { progress.spent_in_month } else { NanoUsd::ZERO };
            (progress.month, progress.spent_in_month) = (month, earlier + spent);
        }
    }
}
