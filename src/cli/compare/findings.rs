//! What happened to each case, named by its line in the cases file.

use std::collections::BTreeMap;

use itertools::Itertools;
use switchproof_domain::{
    grading::{check::CheckKind, verdict::VerdictOutcome},
    results::outcome::Outcome,
    text,
};

use super::staging::Staged;
use crate::{
    app::{
        App, Paging, Result,
        results::{
            Results,
            case_evidence::{self, CaseEvidence},
            planted_faults,
            verdicts::{self, CellVerdict, VerdictQuery},
        },
        runs::RunRef,
    },
    cli::terminal::inert,
    view::results::{gaps, judge, outcome},
};

const SHOWN_IN_A_TERMINAL: usize = 5;

pub struct Finding {
    line: usize,
    pub baseline: CellVerdict,
    pub candidate: CellVerdict,
}

impl Finding {
    fn new(staged: &Staged, baseline: CellVerdict, candidate: CellVerdict) -> Self {
        Self { line: staged.line(candidate.case_id), baseline, candidate }
    }

    pub fn title(&self) -> String {
        let critical = if self.candidate.critical { " (critical)" } else { "" };
        format!("Line {}{critical}: {}", self.line, self.candidate.source_preview.as_deref().unwrap_or_default())
    }

    pub fn sentence(&self) -> String {
        format!("The baseline {} and the candidate {}", verdict(&self.baseline), verdict(&self.candidate))
    }

    /// Returns a line for each arm.
    pub fn details(&self) -> [String; 2] {
        [&self.baseline, &self.candidate].map(|cell| {
            let answer = cell.output_preview.as_ref().map(|answer| format!("“{answer}”"));
            let reason = cell.reason_code.or(cell.failure).map(|reason| reason.sentence().to_owned());
            let note = cell.history.last().and_then(|verdict| verdict.note.as_deref()).map(text::preview);
            let said = [answer, reason, note].into_iter().flatten().join("; ");
            format!("The {} {}: {said}", cell.slot.arm.name(), verdict(cell))
        })
    }
}

fn verdict(cell: &CellVerdict) -> &'static str {
    match cell.outcome {
        VerdictOutcome::Pass => "passed",
        VerdictOutcome::Fail => "failed",
        VerdictOutcome::Unknown => "is ungraded",
    }
}

/// Returns every case, in the file's order.
pub async fn all(app: &App, staged: &Staged, run: RunRef) -> Result<Vec<Finding>> {
    let (mut cells, mut paging) = (BTreeMap::new(), Paging::LONGEST_PAGE);
    loop {
        let page = verdicts::list(app, &staged.access, run, &VerdictQuery::default(), paging).await?;
        cells.extend(page.items.into_iter().map(|cell| ((cell.slot.ordinal, cell.slot.arm.index()), cell)));
        paging.cursor = page.next_cursor;
        if paging.cursor.is_none() {
            let findings =
                cells.into_values().tuples().map(|(baseline, candidate)| Finding::new(staged, baseline, candidate));
            return Ok(findings.sorted_by_key(|finding| finding.line).collect());
        }
    }
}

/// Says what to look at first: why answers went ungraded, then the candidate's failures, regressions first.
pub async fn worst(app: &App, staged: &Staged, results: &Results) -> Result<String> {
    let read = async |ordinal| case_evidence::get(app, &staged.access, results.run.reference(), ordinal).await;
    let mut blocks = Vec::new();

    for gap in gaps::missing(results).into_iter().filter(|gap| !gap.unpriced) {
        let CaseEvidence { case, cells, .. } = read(gap.ordinals[0]).await?;
        let cases = text::counted(gap.count, if gap.critical { "critical case" } else { "case" });
        let line = staged.line(case.case_id);
        let title =
            format!("The {} is ungraded on {cases}, such as line {line}: {}", gap.arm.name(), gap.explanation());
        let said = cells.get(gap.arm.index()).and_then(|cell| cell.provider_message.as_deref());
        blocks.push(block(&title, said.map(|said| format!("The provider said: {}", text::preview(said)))));
    }
    if results.assessment.outcome == Outcome::NotEnoughEvidence {
        let faults = planted_faults::list(app, &staged.access, results.run.reference()).await?.items;
        let unjudged = faults.iter().find_map(|fault| Some((fault.reason_code?, fault.judge_reasons.first())));
        blocks.extend(unjudged.map(|(reason, said)| {
            let title = format!("A planted fault got no verdict: {}.", reason.sentence());
            block(&title, said.map(|said| text::preview(said)))
        }));
    }

    let failed = results.case_map.iter().filter(|case| case.candidate == VerdictOutcome::Fail);
    for mapped in failed.clone().take(SHOWN_IN_A_TERMINAL) {
        let CaseEvidence { case, cells, .. } = read(mapped.ordinal).await?;
        let Some((baseline, candidate)) = cells.into_iter().collect_tuple() else { continue };
        let expected = case.expected_label.map(|label| format!("Expected “{label}”"));
        let finding = Finding::new(staged, baseline.verdict, candidate.verdict);
        // The label and the two answers already say why a label check failed.
        let checks = candidate.checks.iter().filter(|check| check.kind != CheckKind::Label);
        let why = checks.map(|check| check.explanation()).join("\n");
        let why = why.lines().filter(|line| !line.is_empty()).dedup().take(SHOWN_IN_A_TERMINAL).map(str::to_owned);
        blocks.push(block(&finding.title(), expected.into_iter().chain(finding.details()).chain(why)));
    }
    if failed.count() > SHOWN_IN_A_TERMINAL {
        blocks.push("The candidate failed more cases: --export and --junit list them all.".to_owned());
    }
    Ok(blocks.join("\n"))
}

/// Says what to change before running the command again.
pub fn advice(results: &Results) -> Vec<&'static str> {
    let mut advice = Vec::new();
    if results.format_only_failures != [0, 0] {
        advice.push(
            "To regrade the same answers, give the label or json check ignore_formatting = true and add --reuse.",
        );
    }
    if judge::is_distrusted(results) {
        advice
            .push("Name a stronger judge, or give this one a clearer rubric. With --reuse, no answer is bought again.");
    } else if results.assessment.unknown_count > 0 && results.assessment.outcome == Outcome::NotEnoughEvidence {
        advice.push("To fill the gaps, mend their cause and run it with --reuse, which buys only what is missing.");
    } else if outcome::wants_more_cases(results) {
        advice.push(
            "To rule out a smaller drop, add cases to the end of the file and run it with --reuse, which buys only those.",
        );
    }
    advice
}

fn block(title: &str, details: impl IntoIterator<Item = String>) -> String {
    [inert(title)].into_iter().chain(details.into_iter().map(|detail| inert(&detail))).join("\n  ")
}
