//! Finds a route that would throw away system prompts which differ from case to case. Such prompts carry something of
//! the case, such as retrieved context, so a run without them would test a task that nobody set.

use std::collections::HashMap;

use super::slot::{Arm, Slot};
use crate::{
    cases::sample::SampleCase,
    digest::Digest,
    providers::chat::ChatRequest,
    refusal::{Code, Refusal},
    releases::configuration::Configuration,
};

#[derive(Default)]
pub struct DiscardedPrompts(HashMap<(Arm, String), FirstDiscard>);

struct FirstDiscard {
    ordinal: i64,
    digest: Digest,
    reported: bool,
}

impl DiscardedPrompts {
    /// Refuses once for each arm and route, at the first case that would lose something other than an earlier one does.
    pub fn add(
        &mut self,
        slot: Slot,
        configuration: &Configuration,
        case: &SampleCase,
        source: &ChatRequest,
    ) -> Result<(), Refusal> {
        let Some((name, route)) = configuration.route(&case.route) else { return Ok(()) };
        let Some(prompt) = &route.system else { return Ok(()) };
        let discarded = route.system_mode.discarded(prompt, source);
        if discarded.trim().is_empty() {
            return Ok(());
        }
        let digest = Digest::of(discarded.trim());
        let this_case = FirstDiscard { ordinal: slot.ordinal, digest, reported: false };
        let first = self.0.entry((slot.arm, name.to_owned())).or_insert(this_case);
        if first.digest == digest || first.reported {
            return Ok(());
        }
        first.reported = true;
        Err(refusal(slot, name, first.ordinal))
    }
}

fn refusal(slot: Slot, route: &str, first_ordinal: i64) -> Refusal {
    let (arm, ordinal) = (slot.arm.name(), slot.ordinal);
    let then = if slot.arm == Arm::Baseline { ", and make that live" } else { "" };
    let detail = format!(
        "The {arm}'s route “{route}” would throw away system prompts that differ from case to case, as those of cases \
         {first_ordinal} and {ordinal} do. Have the route put its prompt before the request's own or fill it in from \
         the request (system_mode “before” or “fill”){then}. If they do not matter, take them out of the cases."
    );
    Refusal::new(Code::CasePromptsDiscarded, detail).at(arm)
}
