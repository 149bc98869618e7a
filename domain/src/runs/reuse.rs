//! Which answers and verdicts of an earlier run a new plan carries over instead of buying again.

use std::collections::HashMap;

use super::{
    cell::Cell,
    plan::Plan,
    slot::{Arm, Slot},
};
use crate::{
    cases::sample::{Sample, SampleCase},
    grading::{judge::planted_faults::FaultTally, scorer::Scorer, verdict::MachineVerdict},
    id::{CaseId, RunId},
    money::ledger::Charge,
    results::{evidence::Evidence, review::Review},
    timestamp::{Duration, Timestamp},
};

const OLDEST_ANSWER: Duration = Duration::days(30);

pub struct Reuse<'a> {
    run: RunId,
    evidence: &'a Evidence,
    cases: HashMap<(CaseId, i64), (i64, &'a SampleCase)>,
    keeps_paid_failures: bool,
    /// These runs supply the baseline's answers that the first one lacks.
    shared_baseline: Vec<Reuse<'a>>,
}

impl<'a> Reuse<'a> {
    pub fn new(run: RunId, evidence: &'a Evidence) -> Self {
        let cases =
            evidence.sample().numbered().map(|found| ((found.1.case_id, found.1.case_version), found)).collect();
        Self { run, evidence, cases, keeps_paid_failures: false, shared_baseline: Vec::new() }
    }

    /// Also carries the calls that failed and may have been charged. Only a person may have those bought again, and
    /// a shortlist goes from run to run without one.
    #[must_use]
    pub fn keeping_paid_failures(self, keeps_paid_failures: bool) -> Self {
        Self { keeps_paid_failures, ..self }
    }

    #[must_use]
    pub fn sharing_baseline(self, shared_baseline: Vec<Self>) -> Self {
        Self { shared_baseline, ..self }
    }

    /// Returns the cell that stands for this slot, with its reviews. Of several for the baseline, a graded one wins.
    pub fn carry(
        &self,
        plan: &Plan,
        slot: Slot,
        case: &SampleCase,
        now: Timestamp,
        takes_recorded: bool,
    ) -> Option<(Cell, Vec<Review>)> {
        // Another run of the same candidate would bring verdicts on pairs whose other answer is not carried.
        let shared = self.shared_baseline.iter().filter(|other| other.earlier_arm(plan, Arm::Candidate).is_none());
        let sources = std::iter::once(self).chain(shared.filter(|_| slot.arm == Arm::Baseline));
        let carried = sources.filter_map(|source| source.carry_own(plan, slot, case, now, takes_recorded));
        carried.min_by_key(|(cell, _)| cell.awaits_verdict())
    }

    /// Every answer carries, passed or failed, and so does a person's fail of a candidate that gave none:
    /// a graded failure is never rolled again. A baseline that gave none is asked again.
    fn carry_own(
        &self,
        plan: &Plan,
        slot: Slot,
        case: &SampleCase,
        now: Timestamp,
        takes_recorded: bool,
    ) -> Option<(Cell, Vec<Review>)> {
        let earlier_plan = self.evidence.plan();
        let arm = self.earlier_arm(plan, slot.arm)?;
        let &(ordinal, earlier_case) = self.cases.get(&(case.case_id, case.case_version))?;
        let earlier_slot = Slot { ordinal, arm };
        let earlier = self.evidence.cell(earlier_slot).filter(|cell| now - cell.ended_at < OLDEST_ANSWER)?;

        // A judge with no checks beside it reads only the notes.
        let same_key = match plan.scorer {
            Scorer::Judge(_) => earlier_case.key.notes == case.key.notes,
            _ => earlier_case.key == case.key,
        };
        let is_carried = |arm: Arm| {
            let cell = self.evidence.cell(Slot { ordinal, arm }).filter(|_| self.earlier_arm(plan, arm) == Some(arm));
            cell.is_some_and(|cell| {
                cell.output().is_some() && now - cell.ended_at < OLDEST_ANSWER && (takes_recorded || !cell.recorded)
            })
        };
        let same_pair = Arm::BOTH.into_iter().all(is_carried);
        // A pairwise verdict, a judge's or a person's, holds only beside the answer that it was compared with.
        let stands_alone = !plan.scorer.is_pairwise() || earlier.output().is_none();
        let graded_alike = same_key && earlier_plan.scorer.current() == plan.scorer && (same_pair || stands_alone);
        // An audit compares the two answers, so it outlasts a change of judge and says nothing beside another answer.
        let audits_alike = graded_alike || (same_key && differ_only_in_judge(&earlier_plan.scorer, &plan.scorer));
        let keeps_audit = same_pair && audits_alike;
        let reviews = self.evidence.reviews(earlier_slot).iter();
        let reviews: Vec<_> = reviews.filter(|review| if review.audit { keeps_audit } else { graded_alike }).collect();
        let is_failed_candidate = [arm, slot.arm] == [Arm::Candidate; 2] && !reviews.is_empty();
        let is_kept_failure = self.keeps_paid_failures && earlier.charge != Charge::None;
        if earlier.output().is_none() && !is_failed_candidate && !is_kept_failure {
            return None;
        }
        let verdict = earlier.verdict.clone().filter(|verdict| graded_alike && self.is_final(earlier, verdict));
        // People's verdicts outlast a new version of the scorer, and the machine's do not.
        let verdict = verdict.filter(|_| earlier_plan.scorer == plan.scorer);
        let cell = self.carried(earlier, slot, verdict);
        Some((cell, reviews.into_iter().map(|review| Review { slot, ..review.clone() }).collect()))
    }

    /// Says whether the judge is not to be asked again: it ruled, or a shortlist may have paid for its failure.
    fn is_final(&self, cell: &Cell, verdict: &MachineVerdict) -> bool {
        // A verdict loses its charge when it is carried, so one on a carried answer may have been paid for too.
        let may_be_paid = verdict.charge != Charge::None || cell.carried_from.is_some();
        verdict.outcome.passed().is_some() || verdict.order.is_some() || (self.keeps_paid_failures && may_be_paid)
    }

    /// Returns the faults that the earlier run planted for the same judge, with the verdicts that they got.
    /// So none is paid for twice, and a judge that missed one is not given another roll.
    pub fn planted_cells(&self, plan: &Plan, now: Timestamp) -> Vec<Cell> {
        let (earlier, cells) = (self.evidence.plan(), self.evidence.planted_cells());
        let made_from = |plan: &Plan| (plan.sample_digest, plan.arm(Arm::Baseline).effective_digest);
        let tally = FaultTally::new(earlier.case_count, cells.iter());
        let is_settled = tally.is_passed() || tally.is_failed();
        // Faults that the baseline gave no answer for can be made only by planting them all anew.
        let were_all_made = cells.iter().filter(|cell| cell.slot.arm == Arm::Candidate).count() as i64 == tally.planted;
        let carries = plan.rule.planted_faults
            && earlier.scorer.judge() == plan.scorer.judge()
            && made_from(earlier) == made_from(plan)
            && (is_settled || were_all_made || self.keeps_paid_failures)
            && cells.iter().all(|cell| now - cell.ended_at < OLDEST_ANSWER);
        let carried = |cell: &Cell| {
            let verdict = cell.verdict.clone().filter(|verdict| is_settled || self.is_final(cell, verdict));
            self.carried(cell, cell.slot, verdict)
        };
        cells.iter().filter(|_| carries).map(carried).collect()
    }

    fn carried(&self, earlier: &Cell, slot: Slot, verdict: Option<MachineVerdict>) -> Cell {
        Cell {
            slot,
            checks: if verdict.is_some() { earlier.checks.clone() } else { Vec::new() },
            verdict: verdict.map(|verdict| MachineVerdict { charge: Charge::None, ..verdict }),
            carried_from: earlier.carried_from.or(Some(self.run)),
            ..earlier.clone()
        }
    }

    /// Returns the arm of the earlier run that ran the same configuration.
    fn earlier_arm(&self, plan: &Plan, arm: Arm) -> Option<Arm> {
        let digest = plan.arm(arm).effective_digest;
        // Yesterday's candidate may be today's baseline, but one answer must never stand for both arms.
        let arms_differ = digest != plan.arm(arm.other()).effective_digest;
        let mut arms = [Some(arm), arms_differ.then(|| arm.other())].into_iter().flatten();
        arms.find(|earlier| self.evidence.plan().arm(*earlier).effective_digest == digest)
    }

    /// Returns whether the plan holds answers of its candidate that were already seen to another standard.
    ///
    /// That is another bar or scorer, or a sample in which a case that it did not pass is gone or counts differently.
    /// Adding cases under the same bar is none of these. The mark passes on, so that a further run cannot wash it out.
    pub fn moves_the_bar(&self, plan: &Plan, sample: &Sample) -> bool {
        let earlier = self.evidence.plan();
        let Some(arm) = self.source_of_candidate(plan) else { return false };
        // A bar only grows with its sample. Shrinking one could swap a margin that was not met for the counts.
        let grown = earlier.rule.resized(earlier.case_count, plan.case_count.max(earlier.case_count));
        let same_bar = plan.rule == earlier.rule || plan.rule == grown;

        let cases: HashMap<_, _> = sample.0.iter().map(|case| ((case.case_id, case.case_version), case)).collect();
        let counts_alike = |before: &SampleCase| {
            cases.get(&(before.case_id, before.case_version)).is_some_and(|now| {
                let same_tags = plan.rule.named_tags(&now.tags) == plan.rule.named_tags(&before.tags);
                now.key == before.key && now.critical == before.critical && same_tags
            })
        };
        let mut earlier_cases = self.evidence.cases();
        let excuses_a_case = earlier_cases
            .any(|(ordinal, case)| self.evidence.passed(Slot { ordinal, arm }) != Some(true) && !counts_alike(case));
        let same_standard = same_bar && plan.scorer == earlier.scorer.current() && self.keeps_the_test(plan, sample);
        earlier.bar_set_after_answers || !same_standard || excuses_a_case
    }

    /// Returns the arm of the earlier run that the plan's candidate carries answers from.
    fn source_of_candidate(&self, plan: &Plan) -> Option<Arm> {
        self.earlier_arm(plan, Arm::Candidate).filter(|_| plan.arm(Arm::Candidate).carried > 0)
    }

    /// The same answers would get a second chance from the other test, or from the same test in another order.
    fn keeps_the_test(&self, plan: &Plan, sample: &Sample) -> bool {
        let earlier = self.evidence.plan();
        let keeps_its_place = |(ordinal, case): (i64, &SampleCase)| {
            self.cases.get(&(case.case_id, case.case_version)).is_none_or(|(before, _)| *before == ordinal)
        };
        match (earlier.stop_early, plan.stop_early) {
            (None, None) => true,
            (None, Some(_)) => plan.case_count > earlier.case_count,
            (Some(_), None) => false,
            (Some(_), Some(_)) => sample.numbered().all(keeps_its_place),
        }
    }

    /// A candidate that was one of several needs the same proof in every run that goes on from its answers.
    pub fn chosen_among(&self, plan: &Plan) -> u32 {
        let earlier = self.source_of_candidate(plan).and(self.evidence.plan().stop_early);
        earlier.map_or(1, |terms| terms.chosen_among)
    }
}

fn differ_only_in_judge(one: &Scorer, other: &Scorer) -> bool {
    let mode = |scorer: &Scorer| scorer.judge().map(|judge| judge.mode);
    mode(one) == mode(other) && one.checks() == other.checks()
}
