//! From a configuration to a decision, a release and a deploy, and the budget that pays for it.

mod budget;
mod configuration;
mod decisions;
mod deploys;
mod first_pair;

use switchproof::app::{reviews, runs::RunRef};

use crate::support::{Rig, typed};

/// A person's verdict on the candidate's first answer.
async fn overrule(rig: &Rig, run: RunRef, outcome: &str) {
    let review =
        serde_json::json!({"case_id": rig.cases[0].case_id, "case_version": 1, "arm_ordinal": 2, "outcome": outcome});
    reviews::record(&rig.t.app, &rig.t.owner, run, typed(review)).await.unwrap();
}
