//! Collects what blocks a plan, each thing once and with the cases that it concerns.

use super::{Inputs, Planner};
use crate::{
    refusal::{Code, Refusal},
    runs::plan::{HIGHEST_CONCURRENCY, HIGHEST_TIMEOUT_SECONDS, MOST_SECOND_TRIES},
    text::{counted, grouped, listed},
};

/// Blockers are counted by code, so that thousands of cases with one kind of fault never hide a fault of another kind.
const MOST_BLOCKERS_ALIKE: usize = 25;
const CASES_NAMED: usize = 5;

impl Planner<'_> {
    /// Notes a failed check as a blocker, once.
    pub fn check<T>(&mut self, result: Result<T, Refusal>) -> Option<T> {
        let blockers = &mut self.planned.blockers;
        let note = |refusal: Refusal| {
            let alike = blockers.iter().filter(|blocker| blocker.code == refusal.code).count();
            if alike < MOST_BLOCKERS_ALIKE && !blockers.contains(&refusal) {
                blockers.push(refusal);
            }
        };
        result.map_err(note).ok()
    }

    /// Works like [`Self::check`], and notes the case that a blocker concerns.
    pub(super) fn check_case<T>(&mut self, ordinal: i64, result: Result<T, Refusal>) -> Option<T> {
        let refusal = result.as_ref().err().cloned();
        let passed = self.check(result);
        if let Some(blocker) =
            refusal.and_then(|refusal| self.planned.blockers.iter().position(|noted| *noted == refusal))
        {
            self.blocked_cases.entry(blocker).or_default().insert(ordinal);
        }
        passed
    }

    /// A blocker that stops every case is not about any of them.
    pub(super) fn name_blocked_cases(&mut self) {
        let case_count = self.planned.plan.case_count;
        for (blocker, cases) in self.blocked_cases.iter().filter(|(_, cases)| (cases.len() as i64) < case_count) {
            let mut named: Vec<_> = cases.iter().take(CASES_NAMED).map(i64::to_string).collect();
            if cases.len() > CASES_NAMED {
                named.push(counted(cases.len() - CASES_NAMED, "other"));
            }
            let noun = if cases.len() == 1 { "case" } else { "cases" };
            self.planned.blockers[*blocker].detail += &format!(" This concerns {noun} {}.", listed(&named));
        }
    }

    pub(super) fn block_unless(&mut self, holds: bool, refusal: impl FnOnce() -> Refusal) {
        self.check(if holds { Ok(()) } else { Err(refusal()) });
    }

    pub(super) fn check_declarations(&mut self) {
        let Inputs { request, kind, sample, .. } = self.inputs;
        let rule = request.rule.as_ref().ok_or_else(|| Refusal::from(Code::AcceptanceRuleRequired).at("rule"));
        self.check(rule.and_then(|rule| rule.validate(kind, sample.case_count())));
        self.check(request.rule.as_ref().map_or(Ok(()), |rule| rule.require_tags_in(sample)));
        self.check(request.scorer.validate(kind));
        self.check(request.ceiling_micro_usd.require_as_ceiling());
        self.block_unless(request.second_tries.unwrap_or(0) <= MOST_SECOND_TRIES, || {
            Refusal::invalid(format!("Allow at most {} second tries.", grouped(MOST_SECOND_TRIES))).at("second_tries")
        });
        for (field, value, highest, setting, unit) in [
            ("concurrency", request.concurrency, HIGHEST_CONCURRENCY, "concurrency", "calls in flight"),
            ("timeout_seconds", request.timeout_seconds, HIGHEST_TIMEOUT_SECONDS, "timeout", "seconds"),
        ] {
            self.block_unless(value.is_none_or(|value| (1..=highest).contains(&value)), || {
                Refusal::invalid(format!("The {setting} must be between 1 and {} {unit}.", grouped(highest))).at(field)
            });
        }
    }
}
