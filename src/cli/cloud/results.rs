//! A run's results as text: the outcome, what is missing, the cost, and what is withheld.

use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde_json::Value;
use switchproof_domain::{
    cost::{FigureReason, Reduction},
    text::counted,
};

use super::{
    output::{self, Column, cell},
    traffic,
};

const MOST_GAPS: usize = 20;

const GAPS: &[Column] = &[
    ("ORDINAL", "/ordinal"),
    ("ARM", "/arm_ordinal"),
    ("CRITICAL", "/critical"),
    ("GAP", "/reason"),
    ("DETAIL", "/detail"),
];
const ARM_COSTS: &[Column] = &[
    ("ARM", "/arm_ordinal"),
    ("SPENT", "/priced_nano_usd"),
    ("PRICED", "/priced_cases"),
    ("UNPRICED", "/pending_cases"),
    ("REUSED", "/carried_cases"),
];

pub fn readable(results: &Value) -> String {
    output::sections([
        outcome(results),
        gaps(results),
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
    if results["machine_outcome"] != results["outcome"] {
        lines.push(format!("Reviews changed the outcome: without them it is {}.", at("/machine_outcome")));
    }
    if results["baseline_suspect"] == true {
        lines.push("The baseline fails most cases, which usually means a broken answer key.".to_owned());
    }
    let untested = |route| format!("The candidate changes the route “{}”, and no case exercised it.", cell(route, ""));
    lines.extend(output::items(&results["run"]["plan"]["untested_routes"]).iter().map(untested));
    lines.extend(output::text_at(results, "/judge_controls").map(|state| format!("The judge's controls: {state}.")));
    lines.join("\n")
}

fn gaps(results: &Value) -> String {
    let shown = output::items(&results["gaps"]).iter().take(MOST_GAPS).cloned().collect();
    let table = output::table(&shown, GAPS);
    match results["gap_count"].as_u64().unwrap_or(0).saturating_sub(MOST_GAPS as u64) {
        0 => table,
        more => format!("{table}\n…and {more} more: see `cloud comparison verdicts`."),
    }
}

fn cost(results: &Value) -> String {
    let cost = &results["cost"];
    if let Some(reason) = typed::<FigureReason>(&results["cost_reason"]) {
        return reason.sentence().to_owned();
    }
    let totals = [("judge", "/judge_spend_nano_usd"), ("total", "/total_run_spend_nano_usd")];
    let mut lines = vec![output::table(&cost["per_arm"], ARM_COSTS), output::fields(cost, &totals)];
    if let Some(calls) = cost["uncertain_calls"].as_i64().filter(|calls| *calls > 0) {
        let (calls, most) = (counted(calls, "call"), cell(cost, "/uncertain_nano_usd"));
        lines.push(format!("Not in the total: {calls} with no known charge, at most {most}."));
    }
    let population = ["count", "total_cases"].iter().map(|name| &cost["comparable_population"][name]).join(" of ");
    lines.extend(match typed::<Reduction>(&cost["sample_serving_cost_reduction"]) {
        Some(reduction) => {
            Some(format!("The candidate costs {}, over {} cases.", reduction.phrase(), output::inert(&population)))
        }
        None => typed::<FigureReason>(&cost["reduction_reason"]).map(|reason| reason.sentence().to_owned()),
    });
    lines.join("\n")
}

fn typed<T: DeserializeOwned>(value: &Value) -> Option<T> {
    T::deserialize(value).ok()
}
