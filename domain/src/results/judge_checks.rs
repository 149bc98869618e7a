//! What a judge must show before its verdicts can meet a bar.
//!
//! A judge that falls short says nothing about the candidate, so these clauses are never missed. They stay open.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    audit::Audit,
    evidence::Evidence,
    outcome::{Assessment, Clause, ClauseId, ClauseState, Outcome, drop_points},
};
use crate::{
    grading::judge::{known_verdicts::KnownTally, planted_faults::FaultTally},
    runs::rule::Rule,
    text::{counted, grouped},
};

/// Says how far a run's judge has been checked. Each part is null unless the run has it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct JudgeChecks {
    pub planted_faults: Option<FaultTally>,
    /// This is the judge's record on known verdicts, as it stood when the run started.
    pub known_verdicts: Option<KnownTally>,
    pub audit: Option<Audit>,
}

impl JudgeChecks {
    pub fn from_evidence(evidence: &Evidence) -> Self {
        let plan = evidence.plan();
        let planted = || FaultTally::new(plan.case_count, evidence.planted_cells().iter());
        Self {
            planted_faults: plan.rule.planted_faults.then(planted),
            known_verdicts: plan.known_verdicts,
            audit: Audit::from_evidence(evidence),
        }
    }

    fn clauses(&self, rule: &Rule) -> Vec<Clause> {
        let clause = |id, is_met, sentence| Clause {
            id,
            state: if is_met { ClauseState::Met } else { ClauseState::Open },
            sentence,
        };
        let planted = rule.planted_faults.then(|| {
            let tally = self.planted_faults.unwrap_or_default();
            let sentence =
                format!("The judge catches at least {} of {}", tally.needed(), counted(tally.planted, "planted fault"));
            clause(ClauseId::PlantedFaults, tally.planted > 0 && tally.is_passed(), sentence)
        });
        let known = rule.max_wrong_passed_percent.map(|percent| {
            let is_met = self.known_verdicts.is_some_and(|tally| tally.passes_at_most(percent));
            clause(
                ClauseId::KnownVerdicts,
                is_met,
                format!("The judge passes at most {percent}% of known wrong answers"),
            )
        });
        let audit = rule.audit_cases.map(|_| {
            let audit = self.audit.unwrap_or_default();
            let sentence = format!(
                "A blind audit bears the judge out ({} of {} done)",
                grouped(audit.audited),
                grouped(audit.drawn)
            );
            clause(ClauseId::Audit, audit.rules_out(rule.margin_points()), sentence)
        });
        [planted, known, audit].into_iter().flatten().collect()
    }
}

impl Assessment {
    /// Adds the clauses that the bar has about the judge. A drop that the audit found is never shown as ruled out.
    #[must_use]
    pub fn with_judge_checks(mut self, rule: &Rule, checks: &JudgeChecks) -> Self {
        self.clauses.extend(checks.clauses(rule));
        if let Some(change) = checks.audit.and_then(|audit| audit.corrected_change) {
            self.open_drop_points = self.open_drop_points.max(drop_points(change));
        }
        if self.outcome == Outcome::MeetsBar && self.clauses.iter().any(|clause| clause.state != ClauseState::Met) {
            self.outcome = Outcome::NotEnoughEvidence;
            self.sentence = self.outcome.sentence().to_owned();
        }
        self
    }

    pub fn is_open(&self, id: ClauseId) -> bool {
        self.clauses.iter().any(|clause| clause.id == id && clause.state == ClauseState::Open)
    }

    /// Says whether it meets every clause but the audit, which is either unfinished or went against the judge.
    pub fn awaits_only_audit(&self) -> bool {
        let mut others = self.clauses.iter().filter(|clause| clause.id != ClauseId::Audit);
        self.is_open(ClauseId::Audit) && others.all(|clause| clause.state == ClauseState::Met)
    }
}
