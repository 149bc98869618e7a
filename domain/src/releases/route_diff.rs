//! The difference between two configurations, field by field, as people read it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::configuration::{Configuration, Route};
use crate::{providers::catalog::Catalog, text::word_diff::WordDiff};

pub const SYSTEM_PROMPT: &str = "System prompt";
const MODEL: &str = "Model";
const FIELDS: [&str; 4] = ["Connection", MODEL, "Output limit", SYSTEM_PROMPT];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FieldChange {
    pub route: String,
    /// A label such as `Model`, or a parameter's name.
    pub field: String,
    /// Null where the field, or the whole route, is not set.
    pub before: Option<String>,
    pub after: Option<String>,
    /// The field changed, and the reader may not see how.
    pub withheld: bool,
}

impl FieldChange {
    /// For a prompt, which is too long to compare by eye.
    pub fn words(&self) -> Option<WordDiff<'_>> {
        let [before, after] = [&self.before, &self.after].map(|text| text.as_deref().unwrap_or_default());
        (self.field == SYSTEM_PROMPT).then(|| WordDiff::between(before, after))
    }
}

pub struct RouteChanges<'a> {
    pub name: &'a str,
    pub added: bool,
    pub removed: bool,
    pub changes: &'a [FieldChange],
}

/// Every route has a model, so one that gains or loses it was added or removed.
pub fn by_route(changes: &[FieldChange]) -> impl Iterator<Item = RouteChanges<'_>> {
    changes.chunk_by(|one, next| one.route == next.route).map(|changes| {
        let model = changes.iter().find(|change| change.field == MODEL);
        RouteChanges {
            name: &changes[0].route,
            added: model.is_some_and(|model| model.before.is_none()),
            removed: model.is_some_and(|model| model.after.is_none()),
            changes,
        }
    })
}

pub fn changes(
    before: &Configuration,
    after: &Configuration,
    catalog: &Catalog,
    shows_prompts: bool,
) -> Vec<FieldChange> {
    let mut changes = Vec::new();
    for route in before.routes.keys().chain(after.routes.keys()).collect::<BTreeSet<_>>() {
        let [mut before, mut after] =
            [before, after].map(|side| side.routes.get(route).map(|route| fields(route, catalog)).unwrap_or_default());
        for key in before.keys().chain(after.keys()).cloned().collect::<BTreeSet<_>>() {
            let (before, after) = (before.remove(&key), after.remove(&key));
            let withheld = key.1 == SYSTEM_PROMPT && !shows_prompts;
            if before != after {
                let [before, after] = [before, after].map(|value| value.filter(|_| !withheld));
                changes.push(FieldChange { route: route.clone(), field: key.1, before, after, withheld });
            }
        }
    }
    changes
}

/// Keyed by place, then by name, so that parameters follow the fixed fields.
fn fields(route: &Route, catalog: &Catalog) -> BTreeMap<(usize, String), String> {
    let connection =
        catalog.get(route.connection_id).map_or(route.connection_id.to_string(), |found| found.name.clone());
    let limit = route.max_output_tokens.map(|tokens| crate::text::counted(tokens, "token"));
    let values = [Some(connection), Some(route.model.clone()), limit, route.system.clone()];
    let fixed = FIELDS
        .iter()
        .zip(values)
        .enumerate()
        .filter_map(|(place, (name, value))| Some(((place, name.to_string()), value?)));
    let parameters = route.parameters.iter().map(|(name, value)| ((FIELDS.len(), name.clone()), value.to_string()));
    fixed.chain(parameters).collect()
}
