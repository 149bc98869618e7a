//! What is worth knowing before a start, though it does not block one.

use std::collections::BTreeMap;

use super::{plan::Plan, stop_early::StopEarly};
use crate::{
    cases::sample::{AnswerKey, Sample},
    providers::{
        connection::{Binding, Dialect, ModelBound},
        model_rules,
    },
    results::paired::cases_needed_for_margin,
    text::counted,
    traffic::UNREVIEWED_TAG,
};

pub fn cautions(plan: &Plan, sample: &Sample) -> Vec<String> {
    let mut cautions = Vec::new();
    if plan.bar_set_after_answers {
        cautions.push(
            "This plan carries the candidate's answers from a run with another bar, scorer or set of cases. Its \
             results will say that the bar was set after they were seen. Buying them afresh avoids that."
                .to_owned(),
        );
    }
    cautions.extend(plan.rule.max_drop_points.and_then(|points| too_few_for_margin(plan, plan.case_count, "", points)));
    for rule in &plan.rule.tags {
        let (count, which) = (sample.count_tagged(&rule.tag), format!(" tagged “{}”", rule.tag));
        cautions.extend(rule.max_drop_points.and_then(|points| too_few_for_margin(plan, count, &which, points)));
    }
    cautions.extend(on_stopping_early(plan));
    if plan.reservation() < plan.allocation() {
        cautions.push(
            "If answers are far longer than usual, as a reasoning model's can be, the run stops at its ceiling. It \
             keeps what it bought, and a later run can fill the gaps."
                .to_owned(),
        );
    }
    let unreviewed = sample
        .0
        .iter()
        .filter(|case| case.key != AnswerKey::default() && case.tags.iter().any(|tag| tag == UNREVIEWED_TAG));
    if let count @ 1.. = unreviewed.count() {
        cautions.push(format!(
            "The answer key of {} is the answer that was served, and is still tagged “{UNREVIEWED_TAG}”. Grading by it \
             shows only whether an answer agrees with the old one.",
            counted(count, "case")
        ));
    }
    for route in &plan.untested_routes {
        cautions.push(format!("The candidate changes the route “{route}”, and no case exercises it."));
    }
    if let Some([one, other]) = sharing_an_address(plan, |binding| binding.dialect == Dialect::Llamacpp) {
        cautions.push(format!(
            "{one} and {other} lead to the same llama.cpp server. If it has one model loaded, that model answers for both."
        ));
    }
    cautions.extend(shutdowns(plan));
    if plan.arms[0].effective_digest == plan.arms[1].effective_digest {
        cautions.push("The candidate is the same configuration as the baseline.".to_owned());
    }
    cautions
}

pub fn short_of_room(model: &str) -> String {
    format!(
        "{model} reasons before it answers, and that counts against an output limit which is low here. Its answers may \
         be cut off, and paid for all the same. Raise the limit, or turn its reasoning off."
    )
}

/// Leaves the baseline out: its shutdown is often why there is a comparison.
fn shutdowns(plan: &Plan) -> impl Iterator<Item = String> {
    plan.arms[1].workload.0.iter().chain(&plan.judging.0).filter_map(|load| {
        let (model, dialect) = (&load.bound.model, plan.bindings.get(&load.bound.connection_id)?.dialect);
        let date = model_rules::shutdown_date(dialect, model)?;
        Some(format!("{} has set {date} as the day on which {model} stops answering.", dialect.preset().label))
    })
}

fn on_stopping_early(plan: &Plan) -> Option<String> {
    let rule = &plan.rule;
    if plan.stop_early.is_none() {
        let advice =
            "There are more cases than this margin usually takes. Stop early, and pay only for those that it needs.";
        return StopEarly::is_proposed(rule, plan.case_count).then(|| advice.to_owned());
    }
    let has_a_floor = rule.tags.iter().any(|tag| tag.min_pass_percent.is_some());
    let has_a_count = rule.min_pass_count.is_some() || rule.at_least_baseline_pass_count;
    (has_a_count || has_a_floor || rule.max_p95_ms.is_some()).then(|| {
        "A pass count, a tag's floor or a latency limit is about the whole sample. A candidate can miss it early, but \
         may need most of the cases to meet it."
            .to_owned()
    })
}

fn too_few_for_margin(plan: &Plan, case_count: i64, which: &str, points: f64) -> Option<String> {
    let needed = match plan.stop_early {
        Some(terms) => terms.test(points).fewest_ties_to_meet(),
        None => cases_needed_for_margin(points),
    };
    (needed > case_count).then(|| {
        let (cases, points, needed) = (counted(case_count, "case"), counted(points, "point"), counted(needed, "case"));
        format!(
            "Even perfect agreement on {cases}{which} cannot rule out a drop of {points}. That takes at least {needed}."
        )
    })
}

/// Finds two models of the plan that are asked for at one address of this kind.
pub(super) fn sharing_an_address(plan: &Plan, is_of_kind: fn(&Binding) -> bool) -> Option<[&str; 2]> {
    let loads = plan.arms.iter().flat_map(|arm| &arm.workload.0).chain(&plan.judging.0);
    let mut first_at = BTreeMap::new();
    loads.map(|load| &load.bound).find_map(|ModelBound { connection_id, model, .. }| {
        let binding = plan.bindings.get(connection_id).filter(|binding| is_of_kind(binding))?;
        let first = *first_at.entry(binding.base_url.split('?').next()).or_insert(model);
        (first != model).then_some([first.as_str(), model.as_str()])
    })
}
