//! A run's results as text: the outcome, what is missing, the cost, and what is withheld.

use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde_json::Value;
use switchproof_domain::{
    grading::controls::ControlsState,
    money::NanoUsd,
    results::{
        cost::{Cost, FigureReason},
        evidence::{Gap, GapReason},
        findings::{Agreement, ArmAnswers, OpenQuestion},
    },
    text::{counted, grouped},
};

use super::{
    output::{self, cell},
    traffic,
};
use crate::cli::terminal;

const ORDINALS_PER_ROW: usize = 12;
const MOST_SLIPS: usize = 5;

/// `cases` says what went wrong in which case. Each command names cases in the way that its user can look them up.
pub fn readable(results: &Value, cases: String) -> String {
    terminal::sections([
        outcome(results),
        cases,
        slips(&results["by_label"], "LABEL"),
        slips(&results["by_tag"], "TAG"),
        cost(results),
        traffic::projection(&results["cohort_projection"]),
        output::withheld(results),
        output::fields(results, &[("evidence_digest", "/evidence_digest")]),
    ])
}

fn outcome(results: &Value) -> String {
    let at = |pointer| cell(results, pointer);
    let mut lines = Vec::new();
    if results["run"]["terminal_state"].is_null() {
        lines.push("The run is still going, so none of this is final. Add --wait to follow it.".to_owned());
    }
    lines.push(format!("{} ({}; the run is {})", at("/sentence"), at("/outcome"), at("/run/state")));
    let (cases, ungraded) = (at("/case_count"), at("/unknown_count"));
    let (candidate, baseline) = (at("/pass_count"), at("/baseline_pass_count"));
    lines.push(format!("Candidate {candidate} of {cases}, baseline {baseline} of {cases}, {ungraded} ungraded"));
    let clause = |clause| format!("  {:7} {}", cell(clause, "/state"), cell(clause, "/sentence"));
    lines.extend(output::items(&results["clauses"]).iter().map(clause));
    lines.push(at("/paired_sentence"));
    if let Some(OpenQuestion { drop_points, more_cases: Some(cases) }) = typed(&results["open_question"]) {
        let (cases, points) = (counted(cases, "more case"), counted(drop_points, "point"));
        lines.push(format!("About {cases} like these would settle whether the drop is under {points}."));
    }
    if results["machine_outcome"] != results["outcome"] {
        lines.push(format!("Reviews changed the outcome: without them it is {}.", at("/machine_outcome")));
    }
    if results["baseline_suspect"] == true {
        lines.push("The baseline fails most cases, which usually means a broken answer key.".to_owned());
    }
    let untested = |route| format!("The candidate changes the route “{}”, and no case exercised it.", cell(route, ""));
    lines.extend(output::items(&results["run"]["plan"]["untested_routes"]).iter().map(untested));
    for arm in answers(results).iter().filter(|arm| arm.cut_off > 0) {
        let (name, cut_off) = (arm.arm_ordinal.name(), counted(arm.cut_off, "answer"));
        lines.push(format!("The {name}'s output limit cut {cut_off} short."));
    }
    lines.extend(typed(&results["judge_controls"]).map(controls).map(str::to_owned));
    if let Some(Agreement { agreed, compared: compared @ 1.. }) = typed(&results["judge_agreement"]) {
        lines.push(format!("The judge agreed with people on {agreed} of {}.", counted(compared, "reviewed cell")));
    }
    lines.join("\n")
}

fn controls(state: ControlsState) -> &'static str {
    match state {
        ControlsState::Passed => "The judge passed its controls.",
        ControlsState::Failed => "The judge failed its controls, so check its verdicts before you rely on them.",
        ControlsState::NotRun => "The judge's controls have not been run.",
    }
}

/// The cases that failed or went ungraded, by their ordinals, with a row for each cause.
pub fn gaps(results: &Value) -> String {
    let gaps: Vec<Gap> = typed(&results["gaps"]).unwrap_or_default();
    let cause = |gap: &&Gap| (gap.slot.arm, gap.critical, gap.sentence());
    // The cost section counts what is unpriced.
    let of_quality = gaps.iter().filter(|gap| gap.reason != GapReason::CellUnpriced);
    let row = |first: &Gap| {
        let mut ordinals = of_quality.clone().filter(|gap| cause(gap) == cause(&first)).map(|gap| gap.slot.ordinal);
        let named = ordinals.by_ref().take(ORDINALS_PER_ROW).join(", ");
        let more = if ordinals.next().is_some() { ", …" } else { "" };
        let critical = if first.critical { " (critical)" } else { "" };
        vec![first.slot.arm.name().to_owned(), first.sentence().to_owned(), format!("{named}{more}{critical}")]
    };
    let headings = of_quality.clone().next().map(|_| ["ARM", "WHAT HAPPENED", "CASES"].map(str::to_owned).to_vec());
    let table = terminal::aligned(headings.into_iter().chain(of_quality.clone().unique_by(cause).map(row)));
    if results["gap_count"] == gaps.len() {
        table
    } else {
        table + "\nThere are more: see `cloud comparison verdicts`."
    }
}

/// The groups in which the candidate loses more cases than it gains. The worst come first.
fn slips(groups: &Value, heading: &'static str) -> String {
    let loses = |group: &&Value| group["baseline_only"].as_i64() > group["candidate_only"].as_i64();
    let shown = output::items(groups).iter().filter(loses).take(MOST_SLIPS).cloned().collect();
    let columns =
        [(heading, "/name"), ("CASES", "/case_count"), ("LOST", "/baseline_only"), ("GAINED", "/candidate_only")];
    output::table(&shown, &columns)
}

fn cost(results: &Value) -> String {
    let Some(cost) = typed::<Cost>(&results["cost"]) else {
        return typed(&results["cost_reason"]).map_or("", FigureReason::sentence).to_owned();
    };
    let headings = ["", "SPENT", "PRICED", "UNPRICED", "REUSED", "P50_MS", "P95_MS"];
    let mut rows = vec![headings.map(str::to_owned).to_vec()];
    for (arm, answers) in cost.per_arm.iter().zip(answers(results)) {
        let spent = arm.priced_nano_usd.map_or("-".to_owned(), |spent| spent.to_string());
        let counts = [arm.priced_cases, arm.pending_cases, arm.carried_cases].map(grouped);
        let latencies = [answers.latency_p50_ms, answers.latency_p95_ms].map(|ms| ms.map_or("-".to_owned(), grouped));
        rows.push([arm.arm_ordinal.name().to_owned(), spent].into_iter().chain(counts).chain(latencies).collect());
    }
    let spend = |spend: Option<NanoUsd>| spend.map_or("unknown".to_owned(), |spend| spend.to_string());
    if results["run"]["plan"]["rule"]["kind"] == "judged" {
        rows.push(vec!["judge".to_owned(), spend(cost.judge_spend_nano_usd)]);
    }
    rows.push(vec!["total".to_owned(), spend(cost.total_run_spend_nano_usd)]);
    let mut lines = vec![terminal::aligned(rows)];
    if cost.unpriced.uncertain_calls > 0 {
        let (calls, most) = (counted(cost.unpriced.uncertain_calls, "call"), cost.unpriced.uncertain_nano_usd);
        lines.push(format!("Not in the total: {calls} with no known charge, at most {most}."));
    }
    let [compared, cases] = [cost.comparable_population.count, cost.comparable_population.total_cases].map(grouped);
    lines.extend(match cost.sample_serving_cost_reduction {
        Some(reduction) => {
            Some(format!("The candidate costs {}, over {compared} of {cases} cases.", reduction.phrase()))
        }
        None => cost.reduction_reason.map(|reason| reason.sentence().to_owned()),
    });
    lines.join("\n")
}

/// The baseline's, then the candidate's.
fn answers(results: &Value) -> Vec<ArmAnswers> {
    typed(&results["answers"]).unwrap_or_default()
}

fn typed<T: DeserializeOwned>(value: &Value) -> Option<T> {
    T::deserialize(value).ok()
}
