//! Finds the models whose latest live calls are failing.

use std::collections::BTreeMap;

use super::RequestEnding;
use crate::timestamp::Duration;

/// Only calls this recent count, and only each model's last few, so that a model which has recovered is soon cleared.
pub const LATELY: Duration = Duration::minutes(15);
const CALLS_READ: i64 = 50;
const FEWEST_FAILURES: i64 = 3;
const FAILING_PERCENT: i64 = 10;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FailingModel {
    pub model: String,
    pub calls: i64,
    pub failed: i64,
    /// A fallback took over from this many of the failed calls.
    pub passed_on: i64,
}

/// Takes each call's model and ending, the newest first.
pub fn failing_models(calls: impl IntoIterator<Item = (String, RequestEnding)>) -> Vec<FailingModel> {
    use RequestEnding::{FellBack, ProviderFailed, Served, StreamCut};
    let mut by_model = BTreeMap::<String, FailingModel>::new();
    for (model, ending) in calls {
        let tally = by_model.entry(model).or_default();
        if tally.calls < CALLS_READ && matches!(ending, Served | ProviderFailed | FellBack | StreamCut) {
            tally.calls += 1;
            tally.failed += i64::from(ending != Served);
            tally.passed_on += i64::from(ending == FellBack);
        }
    }
    let named = by_model.into_iter().map(|(model, tally)| FailingModel { model, ..tally });
    named
        .filter(|tally| tally.failed >= FEWEST_FAILURES && tally.failed * 100 >= tally.calls * FAILING_PERCENT)
        .collect()
}
