//! The difference between two configurations, field by field, as people read it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::configuration::{Configuration, Route};
use crate::{
    providers::catalog::Catalog,
    text::{counted, word_diff::WordDiff},
};

pub const SYSTEM_PROMPT: &str = "System prompt";
const MODEL: &str = "Model";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FieldChange {
    pub route: String,
    /// A label such as `Model`, or a parameter's name.
    pub field: String,
    /// This is null where the field, or the whole route, is not set.
    pub before: Option<String>,
    pub after: Option<String>,
    /// The field changed, and the reader may not see how.
    pub withheld: bool,
}

impl FieldChange {
    /// Compares a prompt word by word, since it is too long to compare by eye. Other fields give `None`.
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

/// Lists what differs, route by route. Without `shows_prompts`, it only says that a system prompt changed.
pub fn changes(
    before: &Configuration,
    after: &Configuration,
    catalog: &Catalog,
    shows_prompts: bool,
) -> Vec<FieldChange> {
    let mut changes = Vec::new();
    let names: BTreeSet<_> = before.routes.keys().chain(after.routes.keys()).collect();
    for name in names {
        let old_fields = fields(before.routes.get(name), catalog);
        let new_fields = fields(after.routes.get(name), catalog);
        let keys: BTreeSet<_> = old_fields.keys().chain(new_fields.keys()).collect();
        for key in keys {
            let (old, new) = (old_fields.get(key), new_fields.get(key));
            if old == new {
                continue;
            }
            let (_, field) = key;
            let withheld = field == SYSTEM_PROMPT && !shows_prompts;
            let shown = |value: Option<&String>| value.filter(|_| !withheld).cloned();
            changes.push(FieldChange {
                route: name.clone(),
                field: field.clone(),
                before: shown(old),
                after: shown(new),
                withheld,
            });
        }
    }
    changes
}

/// Returns the fields that a route sets. Each key is a position and a label, so that parameters sort last.
fn fields(route: Option<&Route>, catalog: &Catalog) -> BTreeMap<(usize, String), String> {
    let mut fields = BTreeMap::new();
    let Some(route) = route else { return fields };
    let connection =
        catalog.get(route.connection_id).map_or(route.connection_id.to_string(), |found| found.name.clone());
    let fixed = [
        ("Connection", Some(connection)),
        (MODEL, Some(route.model.clone())),
        ("Output limit", route.max_output_tokens.map(|tokens| counted(tokens, "token"))),
        (SYSTEM_PROMPT, route.system.clone()),
        ("Prompt mode", (!route.system_mode.is_default()).then(|| route.system_mode.label().to_owned())),
    ];
    for (position, (label, value)) in fixed.into_iter().enumerate() {
        if let Some(value) = value {
            fields.insert((position, label.to_owned()), value);
        }
    }
    for (name, value) in &route.parameters {
        fields.insert((usize::MAX, name.clone()), value.to_string());
    }
    fields
}
