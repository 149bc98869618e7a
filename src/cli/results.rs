//! A run's results as text for a terminal: the outcome, what is missing, the cost, and what is withheld.

use itertools::Itertools;
use switchproof_domain::{
    money::NanoUsd,
    results::{cost::Cost, findings::CaseGroup},
    text::{counted, grouped},
    traffic::projection::Projection,
};

use super::terminal::{self, inert};
use crate::{
    app::results::Results,
    view::results::{checks, gaps, judge, outcome, remarks},
};

pub const CONTENT_WITHHELD: &str = "Prompts, answers and notes are withheld because you do not hold content.read.";
const MOST_LOSING_GROUPS: usize = 5;

/// `cases` says what went wrong in which case. Each command names cases in the way that its user can look them up.
pub fn readable(results: &Results, cases: String) -> String {
    let cost = match (&results.cost, results.cost_reason) {
        (Some(cost), _) => cost_and_latency(results, cost),
        (None, reason) => reason.map(|reason| reason.sentence().to_owned()).unwrap_or_default(),
    };
    terminal::sections([
        outcome_and_remarks(results),
        check_passes(results),
        failing_fields(results),
        cases,
        losing_groups(&results.by_label, "LABEL"),
        losing_groups(&results.by_tag, "TAG"),
        cost,
        results.cohort_projection.as_ref().map(projection).unwrap_or_default(),
        if results.content_withheld { CONTENT_WITHHELD.to_owned() } else { String::new() },
        format!("Evidence digest: {}", results.evidence_digest),
    ])
}

fn outcome_and_remarks(results: &Results) -> String {
    let Results { run, assessment, .. } = results;
    let mut lines = Vec::new();
    if !run.state.is_terminal() {
        lines.push("The run is still going, so none of this is final. Add --wait to follow it.".to_owned());
    }
    lines.push(format!("{} ({}; the run is {})", assessment.sentence, assessment.outcome, run.state));
    let (cases, ungraded) = (assessment.case_count, assessment.unknown_count);
    let (candidate, baseline) = (assessment.pass_count, assessment.baseline_pass_count);
    lines.push(format!("Candidate {candidate} of {cases}, baseline {baseline} of {cases}, {ungraded} ungraded"));
    lines.extend(judge::lines(results).iter().map(ToString::to_string));
    for clause in outcome::clauses(results) {
        lines.push(format!("  {:7} {}", clause.state.as_str(), clause.sentence));
    }
    lines.push(results.paired_sentence.clone());
    if assessment.unknown_count > 0 {
        let open_drop = outcome::open_drop(assessment.open_drop_points);
        lines.push(format!("{open_drop}, with the ungraded cases counted against the candidate."));
    }
    lines.extend(outcome::open_question(results));
    let remarks = [remarks::on_outcome(results), remarks::on_answers(results), remarks::on_judge(results)];
    lines.extend(remarks.iter().flatten().map(ToString::to_string));
    lines.iter().map(|line| inert(line)).join("\n")
}

/// Lists the cases that failed or went ungraded by their ordinals, with a row for each cause.
pub fn cases_by_ordinal(results: &Results) -> String {
    let lines = gaps::missing(results).into_iter().chain(gaps::failed(results));
    // The cost section counts what is unpriced.
    let rows = lines.filter(|line| !line.unpriced).map(|line| {
        let more = if line.unnamed > 0 { ", …" } else { "" };
        let critical = if line.critical { " (critical)" } else { "" };
        let cases = format!("{}{more}{critical}", line.ordinals.iter().join(", "));
        let happened = if line.advice.is_some() { line.explanation() } else { line.why };
        vec![line.arm.name().to_owned(), inert(&happened), cases]
    });
    let table = terminal::table(&["FROM", "WHAT HAPPENED", "CASES"], rows.collect());
    if results.gap_count > results.gaps.len() as i64 {
        return table + "\nThere are more: see `cloud comparison verdicts`.";
    }
    table
}

fn check_passes(results: &Results) -> String {
    let rows =
        checks::lines(results).into_iter().map(|line| vec![line.title.to_owned(), line.baseline, line.candidate]);
    terminal::table(&["PASSES BY CHECK", "BASELINE", "CANDIDATE"], rows.collect())
}

fn failing_fields(results: &Results) -> String {
    let rows = checks::failing_fields(results).into_iter().map(|line| {
        vec![
            inert(&line.field),
            grouped(line.baseline_failures),
            grouped(line.candidate_failures),
            line.check.to_owned(),
        ]
    });
    terminal::table(&["FAILURES BY FIELD", "BASELINE", "CANDIDATE", "CHECK"], rows.collect())
}

/// Lists the groups in which the candidate loses more cases than it gains, worst first. A group of one case
/// says nothing that the case does not.
fn losing_groups(groups: &[CaseGroup], heading: &str) -> String {
    let losing =
        groups.iter().filter(|group| group.case_count > 1 && group.counts.baseline_only > group.counts.candidate_only);
    let rows = losing.take(MOST_LOSING_GROUPS).map(|CaseGroup { name, case_count, counts }| {
        vec![inert(name), grouped(case_count), grouped(counts.baseline_only), grouped(counts.candidate_only)]
    });
    terminal::table(&[heading, "CASES", "LOST", "GAINED"], rows.collect())
}

fn cost_and_latency(results: &Results, cost: &Cost) -> String {
    let mut rows = Vec::new();
    for (arm, answers) in cost.per_arm.iter().zip(&results.answers) {
        rows.push(vec![
            arm.arm_ordinal.name().to_owned(),
            shown_or(arm.priced_nano_usd.map(NanoUsd::rounded), "-"),
            grouped(arm.priced_cases),
            grouped(arm.pending_cases),
            grouped(arm.carried_cases + arm.recorded_cases),
            shown_or(answers.latency_p50_ms.map(grouped), "-"),
            shown_or(answers.latency_p95_ms.map(grouped), "-"),
        ]);
    }
    if results.judge_agreement.is_some() {
        rows.push(vec!["judge".to_owned(), shown_or(cost.judge_spend_nano_usd.map(NanoUsd::rounded), "unknown")]);
    }
    rows.push(vec!["total".to_owned(), shown_or(cost.total_run_spend_nano_usd.map(NanoUsd::rounded), "unknown")]);
    let mut lines = vec![terminal::table(&["", "SPENT", "PRICED", "UNPRICED", "REUSED", "P50 MS", "P95 MS"], rows)];
    if cost.unpriced.uncertain_calls > 0 {
        let (calls, most) =
            (counted(cost.unpriced.uncertain_calls, "call"), cost.unpriced.uncertain_nano_usd.rounded_up());
        lines.push(format!("Not in the total: {calls} with no known charge, at most {most}."));
    }
    if let Some(reduction) = cost.sample_serving_cost_reduction {
        let compared = grouped(cost.comparable_population.count);
        let cases = grouped(cost.comparable_population.total_cases);
        lines.push(format!("The candidate costs {}, over {compared} of {cases} cases.", reduction.phrase()));
    }
    lines.extend(cost.reduction_reason.map(|reason| reason.sentence().to_owned()));
    lines.join("\n")
}

fn shown_or(value: Option<impl ToString>, absent: &str) -> String {
    value.map_or_else(|| absent.to_owned(), |value| value.to_string())
}

fn projection(projection: &Projection) -> String {
    let fields = [
        ("projection", Some(projection.state.to_string())),
        ("from", Some(projection.cohort.window.from.to_string())),
        ("to", Some(projection.cohort.window.to.to_string())),
        ("reduction", projection.projected_reduction_nano_usd.map(|amount| amount.rounded().to_string())),
        ("covered requests", projection.covered_requests.map(|count| count.to_string())),
        ("uncovered requests", projection.uncovered_requests.map(|count| count.to_string())),
        ("tested pairs", Some(projection.tested_pairs.to_string())),
    ];
    let rows = fields.into_iter().filter_map(|(name, value)| Some(vec![name.to_owned(), value?]));
    let mut lines = vec![terminal::aligned(rows)];
    match projection.reason {
        Some(reason) => lines.push(reason.sentence().to_owned()),
        None => lines.extend(projection.assumptions.iter().map(|assumption| inert(assumption))),
    }
    lines.join("\n")
}
