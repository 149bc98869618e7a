//! Runs against providers that are slow, down, wrong or expensive.

mod calls;
mod formats;
mod gaps;
mod judging;
mod money;
mod restoring;
mod reuse;
mod second_tries;

use serde_json::{Value, json};
use switchproof::app::{results, runs::RunRef};

use crate::support::Rig;

async fn results_of(rig: &Rig, run: RunRef) -> Value {
    json!(results::get(&rig.t.app, &rig.t.owner, run).await.unwrap())
}

/// How many gaps have this detail.
fn gaps(results: &Value, detail: &str) -> usize {
    let gaps = results["gaps"].as_array().unwrap().iter();
    gaps.filter(|gap| gap["detail"] == detail && gap["reason"] != "cell_unpriced").count()
}
