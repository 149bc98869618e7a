//! What a log held, and what was taken from it.

use std::{cmp::Reverse, collections::BTreeMap};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::entry::Skip;
use crate::text::{counted, grouped, listed};

const MOST_MODELS: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct LogSummary {
    /// What the file was read as, in words.
    pub shape: String,
    pub entries: usize,
    /// These are other steps of a trace, such as tools and retrievals.
    pub not_model_calls: usize,
    pub failed: usize,
    /// These have no request or no answer.
    pub empty: usize,
    /// These are damaged or too large, or hold a request that cannot be sent as it stands.
    pub unreadable: usize,
    /// These go on with a conversation that the provider kept, as `previous_response_id` does.
    pub continued: usize,
    /// A model other than the one asked for served these.
    pub other_models: usize,
    /// This counts the usable entries that each model served.
    pub models: BTreeMap<String, usize>,
    /// This many different requests were taken.
    pub drawn: usize,
    /// This is false if the log has usable requests that the draw left out.
    pub is_whole: bool,
}

impl LogSummary {
    pub(super) fn skip(&mut self, why: Skip) {
        *match why {
            Skip::NotACall => &mut self.not_model_calls,
            Skip::Failed => &mut self.failed,
            Skip::Empty => &mut self.empty,
            Skip::Unreadable => &mut self.unreadable,
            Skip::Continued => &mut self.continued,
        } += 1;
    }

    pub(super) fn count_model(&mut self, model: &str) {
        if self.models.len() < MOST_MODELS || self.models.contains_key(model) {
            *self.models.entry(model.to_owned()).or_default() += 1;
        }
    }

    pub fn skipped(&self) -> usize {
        self.not_model_calls + self.failed + self.empty + self.unreadable + self.continued + self.other_models
    }

    /// The model that served the most comes first.
    pub fn models_by_use(&self) -> Vec<(&str, usize)> {
        let mut models: Vec<_> = self.models.iter().map(|(model, count)| (model.as_str(), *count)).collect();
        models.sort_by_key(|(_, count)| Reverse(*count));
        models
    }

    pub fn sentence(&self) -> String {
        let entries = if self.entries == 1 { "entry" } else { "entries" };
        let requests = if self.drawn == 1 { "request" } else { "different requests" };
        let taken = if self.is_whole { "took its" } else { "drew at random" };
        let (count, drawn) = (grouped(self.entries), grouped(self.drawn));
        let read = format!("Read {count} {entries} as {}, and {taken} {drawn} {requests}.", self.shape);
        self.skips().map_or(read.clone(), |skips| format!("{read} {skips}"))
    }

    /// A comparison cannot hold these requests, so this is the only place where they can be named.
    pub(super) fn continued_notice(&self) -> Option<String> {
        (self.continued > 0).then(|| {
            format!(
                "The log has {} with `previous_response_id` or a stored conversation. A run will not test \
                 those, and another provider cannot serve them until your application sends the whole conversation.",
                counted(self.continued, "request")
            )
        })
    }

    pub(super) fn skips(&self) -> Option<String> {
        let kinds = [
            (self.failed, "failed"),
            (self.empty, "empty"),
            (self.unreadable, "unreadable, incomplete or too large"),
            (self.continued, "whose earlier turns only the provider has"),
            (self.not_model_calls, "with no call to a model"),
            (self.other_models, "served by another model"),
        ];
        let kinds = kinds.iter().filter(|(count, _)| *count > 0);
        let kinds: Vec<_> = kinds.map(|(count, kind)| format!("{} {kind}", grouped(count))).collect();
        (!kinds.is_empty()).then(|| format!("Skipped {}.", listed(&kinds)))
    }
}
