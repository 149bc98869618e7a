//! What a reader must know before trusting an outcome.

use std::fmt;

use itertools::Itertools;
use switchproof_domain::{
    grading::controls::ControlsState,
    results::findings::{Agreement, Override},
    runs::slot::Arm,
    text::{counted, grouped},
};

use super::{checks, gaps};
use crate::{
    app::results::Results,
    view::{figures::verdict_word, tone::Tone},
};

/// This goes wherever a page first calls a verdict attested.
pub const ATTESTED: &str = "A verdict is attested when its reviewer had the full text on screen.";

pub struct Remark {
    pub tone: Tone,
    /// The part that a page sets in bold. Either part may be empty.
    pub headline: String,
    pub detail: String,
}

impl Remark {
    pub(super) fn new(tone: Tone, headline: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { tone, headline: headline.into(), detail: detail.into() }
    }

    pub(super) fn warning(headline: impl Into<String>, detail: impl Into<String>) -> Self {
        Self::new(Tone::Warn, headline, detail)
    }

    pub(super) fn plain(sentence: impl Into<String>) -> Self {
        Self::new(Tone::Neutral, "", sentence)
    }
}

impl fmt::Display for Remark {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(format!("{} {}", self.headline, self.detail).trim())
    }
}

/// Returns the remarks that stand directly under the outcome.
pub fn on_outcome(results: &Results) -> Vec<Remark> {
    let mut remarks = Vec::new();
    if results.run.canceled_at.is_some() {
        let detail = "Its answers and their cost are kept, but it cannot support a change.";
        remarks.push(Remark::warning("This run was cancelled.", detail));
    }
    remarks.extend(stopping(results));
    remarks.extend(bar_set_after_answers(results));
    if results.rests_on_lost_answers {
        let detail =
            "It counts fails of the baseline where that gave no answer. Fill the gaps to learn the real outcome.";
        remarks.push(Remark::new(Tone::Bad, "This outcome cannot support a change.", detail));
    }
    remarks.extend(critical_failures(results));
    remarks.extend(overrides(results));
    if results.blind_verdict_count > 0 {
        let verdicts = counted(results.blind_verdict_count, "verdict");
        remarks.push(Remark::plain(format!(
            "People gave {verdicts} blind, without knowing which model wrote which answer."
        )));
    }
    if let Some(headline) = checks::format_only(results) {
        remarks.push(Remark::new(
            Tone::Info,
            headline,
            "They count as failures, since an application would get those bytes.",
        ));
    }
    if results.baseline_suspect {
        let detail = "That usually means a broken answer key or the wrong scorer, so read a few answers first.";
        remarks.push(Remark::warning("The baseline fails most of these cases.", detail));
    }
    if results.judge_controls == Some(ControlsState::Failed) {
        remarks.push(Remark::warning("This judge failed its controls.", "Check its verdicts before you rely on them."));
    }
    for route in &results.run.plan.untested_routes {
        let headline = format!("The route “{route}” is untested.");
        remarks.push(Remark::warning(headline, "The candidate changes it, and no case exercises it."));
    }
    for route in results.routes_not_reached.iter().filter(|_| results.run.state.is_terminal()) {
        let headline = format!("No case on the route “{route}” was run.");
        remarks.push(Remark::warning(headline, "Mark one as critical to have it run however early a run stops."));
    }
    remarks
}

fn stopping(results: &Results) -> Vec<Remark> {
    let Some(stopping) = results.assessment.stopping.filter(|_| results.run.state.is_terminal()) else {
        return Vec::new();
    };
    let mut remarks = vec![Remark::new(Tone::Info, "", stopping.sentence())];
    if stopping.chosen_among > 1 {
        let count = stopping.chosen_among;
        remarks.push(Remark::plain(format!(
            "It is one of {count} candidates on a shortlist, and its test allows for that."
        )));
    }
    remarks
}

pub fn bar_set_after_answers(results: &Results) -> Option<Remark> {
    let detail = "The candidate's answers were carried over from a run with another bar, scorer or set of cases.";
    let remark = Remark::warning("The bar was set after the answers were seen.", detail);
    results.run.plan.bar_set_after_answers.then_some(remark)
}

fn critical_failures(results: &Results) -> Option<Remark> {
    let failed = gaps::failed(results).into_iter().find(|line| line.critical && line.arm == Arm::Candidate)?;
    Some(Remark::new(Tone::Bad, "The candidate fails on what you marked critical:", format!("{}.", failed.cases())))
}

fn overrides(results: &Results) -> Vec<Remark> {
    let mut remarks = Vec::new();
    if results.machine_outcome != results.assessment.outcome {
        let overrides = counted(results.overrides.total(), "override");
        let detail = format!("Without {overrides} it would read “{}”.", results.machine_outcome.sentence());
        remarks.push(Remark::warning("Reviews changed the outcome.", detail));
    }
    if results.overrides.total() > 0 {
        let overridden = results.overrides.0.iter().map(overridden).join("; ");
        remarks.push(Remark::plain(format!("People overrode {overridden}. {ATTESTED}")));
    }
    remarks
}

fn overridden(Override { arm_ordinal, from, to, attested, count }: &Override) -> String {
    let verdicts = counted(count, "verdict");
    let attested = if *attested { "attested" } else { "not attested" };
    format!("{verdicts} on the {} from {} to {to} ({attested})", arm_ordinal.name(), verdict_word(from))
}

/// Says how many answers were recorded, cut off or refused.
pub fn on_answers(results: &Results) -> Vec<Remark> {
    let mut remarks = Vec::new();
    if let recorded @ 1.. = results.run.plan.arms[0].recorded_cells {
        let answers = counted(recorded, "recorded answer");
        remarks.push(Remark::plain(format!(
            "The baseline has {answers}: served at the time, never timed, and priced by any usage that was kept."
        )));
    }
    for answers in &results.answers {
        let arm = answers.arm_ordinal.name();
        if answers.cut_off > 0 {
            let cut_off = counted(answers.cut_off, "answer");
            remarks.push(Remark::warning("", format!("The output limit cut off {cut_off} on the {arm}.")));
        }
        if answers.refused > 0 {
            remarks.push(Remark::warning("", format!("The {arm} refused {}.", counted(answers.refused, "case"))));
        }
    }
    remarks
}

/// Says what the first lines leave out about the judge. Failed controls are a remark on the outcome.
pub fn on_judge(results: &Results) -> Vec<Remark> {
    let controls = match results.judge_controls {
        Some(ControlsState::Passed) => Some("The judge passed its controls.".to_owned()),
        Some(ControlsState::NotRun) => Some("The judge's controls have not been run.".to_owned()),
        Some(ControlsState::Failed) | None => None,
    };
    let unreviewed =
        judge_agreement(results).filter(|_| results.judge_agreement.is_some_and(|found| found.compared == 0));
    controls.into_iter().chain(unreviewed).map(Remark::plain).collect()
}

pub fn judge_agreement(results: &Results) -> Option<String> {
    Some(match results.judge_agreement? {
        Agreement { compared: 0, .. } => "No person has checked one of its verdicts yet.".to_owned(),
        Agreement { agreed, compared } => {
            format!("People agreed with it on {} of {}.", grouped(agreed), counted(compared, "reviewed answer"))
        }
    })
}
