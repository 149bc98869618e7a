//! A run's plan as text for a terminal: who is called, the bar, and what it can cost.

use itertools::Itertools;
use switchproof_domain::{
    money::NanoUsd,
    text::{counted, grouped},
};

use super::terminal::{self, inert};
use crate::app::runs::pinned_plan::{PinnedModel, PinnedPlan};

/// Shows every price, since a comparison file may have left some to the catalog.
pub fn models<'a>(senders: impl IntoIterator<Item = (&'a str, &'a PinnedModel)>) -> String {
    let rows = senders.into_iter().map(|(role, model)| {
        let price = model.price.iter().map(|price| format!("${} in, ${} out", price.input, price.output)).join("");
        let most = model.allocation_nano_usd.map(NanoUsd::rounded_up).iter().join("");
        vec![inert(role), inert(&model.model), price, grouped(model.calls), most]
    });
    terminal::table(&["", "MODEL", "PER MILLION TOKENS", "CALLS", "AT MOST"], rows.collect())
}

pub fn readable(plan: &PinnedPlan, cautions: &[String]) -> String {
    let mut senders = Vec::new();
    let mut sentences = vec![format!("Scorer: {}.", plan.scorer.description()), plan.rule.sentence(plan.case_count)];
    sentences.extend(plan.amounts.map(|amounts| {
        let (likely, most) = (amounts.estimated_cost_nano_usd.roughly(), amounts.reservation_nano_usd.rounded_up());
        let ceiling = amounts.ceiling_micro_usd.nano();
        format!("It will likely cost about {likely}, and {most} at most, under a ceiling of {ceiling}.")
    }));
    sentences.extend(plan.stop_early.map(|terms| format!("{} Those figures are for every case.", terms.sentence())));
    sentences.extend(plan.planted_faults_sentence());
    sentences.extend(plan.second_try_allocation_nano_usd.map(|most| {
        let (calls, most) = (counted(plan.second_tries, "call"), most.rounded_up());
        format!("Second tries after a failure add at most {calls} and {most}, which is counted above.")
    }));
    for arm in &plan.arms {
        let name = arm.arm_ordinal.name();
        senders.extend(arm.models.iter().map(|model| (name, model)));
        if arm.recorded_cells > 0 {
            sentences.push(format!("The {name} takes {} as served, unpaid.", counted(arm.recorded_cells, "answer")));
        }
        if arm.carried_cells > 0 {
            sentences.push(format!("The {name} reuses {}.", counted(arm.carried_cells, "earlier answer")));
        }
    }
    senders.extend(plan.judge_models.iter().map(|model| ("judge", model)));
    terminal::sections([models(senders), sentences.iter().chain(cautions).map(|sentence| inert(sentence)).join("\n")])
}
