//! What happened to each case, named by its line in the cases file.

use std::collections::BTreeMap;

use itertools::Itertools;
use switchproof_domain::{cell::VerdictOutcome, text};

use super::staging::Staged;
use crate::{
    app::{
        App, Paging, Result,
        results::Results,
        runs::RunRef,
        verdicts::{self, CaseEvidence, CellVerdict, VerdictQuery},
    },
    cli::cloud::output::inert,
};

const SHOWN_IN_A_TERMINAL: usize = 5;

pub struct Finding {
    line: usize,
    pub baseline: CellVerdict,
    pub candidate: CellVerdict,
}

impl Finding {
    fn new(staged: &Staged, baseline: CellVerdict, candidate: CellVerdict) -> Self {
        Self { line: staged.lines.get(&candidate.case_id).copied().unwrap_or_default(), baseline, candidate }
    }

    pub fn title(&self) -> String {
        let critical = if self.candidate.critical { " (critical)" } else { "" };
        format!("Line {}{critical}: {}", self.line, self.candidate.source_preview.as_deref().unwrap_or_default())
    }

    pub fn sentence(&self) -> String {
        format!("The baseline {} and the candidate {}", verdict(&self.baseline), verdict(&self.candidate))
    }

    /// A line for each arm.
    pub fn details(&self) -> [String; 2] {
        [&self.baseline, &self.candidate].map(|cell| {
            let answer = cell.output_preview.as_ref().map(|answer| format!("“{answer}”"));
            let reason = cell.reason_code.or(cell.failure).map(|reason| reason.sentence().to_owned());
            let note = cell.history.last().and_then(|verdict| verdict.note.as_deref()).map(text::preview);
            let said = [answer, reason, note].into_iter().flatten().join("; ");
            format!("The {} {}: {said}", cell.slot.arm.name().to_lowercase(), verdict(cell))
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

/// Every case, in the file's order.
pub async fn all(app: &App, staged: &Staged, run: RunRef) -> Result<Vec<Finding>> {
    let (mut cells, mut paging) = (BTreeMap::new(), Paging::first(u32::MAX));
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

/// The cases to look at first, as text: regressions, then what is ungraded, then shared failures.
pub async fn worst(app: &App, staged: &Staged, results: &Results) -> Result<String> {
    let wanted = results.case_map.iter();
    let wanted =
        wanted.filter(|case| case.candidate != VerdictOutcome::Pass || case.baseline == VerdictOutcome::Unknown);
    let mut lines = Vec::new();
    for mapped in wanted.take(SHOWN_IN_A_TERMINAL) {
        let CaseEvidence { case, cells, .. } =
            verdicts::case(app, &staged.access, results.run.reference(), mapped.ordinal).await?;
        let Some((baseline, candidate)) = cells.into_iter().collect_tuple() else { continue };
        let expected = case.expected_label.map(|label| format!("Expected “{label}”"));
        let messages = [baseline.provider_message, candidate.provider_message].into_iter().flatten().dedup();
        let messages = messages.map(|message| format!("The provider said: {}", text::preview(&message)));
        let finding = Finding::new(staged, baseline.verdict, candidate.verdict);
        lines.push(format!("{} (ordinal {})", inert(&finding.title()), mapped.ordinal));
        let details = expected.into_iter().chain(finding.details()).chain(messages);
        lines.extend(details.map(|detail| format!("  {}", inert(&detail))));
    }
    Ok(lines.join("\n"))
}
