//! The difference between two configurations, field by field, as people read it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::configuration::{ANY_ROUTE, Configuration, Route};
use crate::{
    providers::catalog::Catalog,
    text::{counted, word_diff::WordDiff},
};

pub const SYSTEM_PROMPT: &str = "System prompt";
const MODEL: &str = "Model";
/// Says where a name's requests go, when a route of that name comes or goes beside a `*` route.
const SERVED_BY: &str = "Served by";
const DEFAULT_ROUTE: &str = "the default route";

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
    /// Its requests are served both before and after, so each change has two sides.
    pub served_throughout: bool,
    pub changes: &'a [FieldChange],
}

/// Groups changes by route. Every route has a model, so a name that gains or loses it had or has no route at all.
pub fn by_route(changes: &[FieldChange]) -> impl Iterator<Item = RouteChanges<'_>> {
    changes.chunk_by(|one, next| one.route == next.route).map(|changes| {
        let field = |label| changes.iter().find(|change| change.field == label);
        let starts_serving = field(MODEL).is_some_and(|model| model.before.is_none());
        let stops_serving = field(MODEL).is_some_and(|model| model.after.is_none());
        let leaves_default = field(SERVED_BY).map(|moved| moved.before.as_deref() == Some(DEFAULT_ROUTE));
        RouteChanges {
            name: &changes[0].route,
            added: starts_serving || leaves_default == Some(true),
            removed: stops_serving || leaves_default == Some(false),
            served_throughout: !starts_serving && !stops_serving,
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
        changes.extend(change_of_route(name, before, after));
        // A name with no route of its own is served by `*`, so that is what its requests gain or lose.
        let [old_fields, new_fields] =
            [before, after].map(|side| fields(side.route(name).map(|(_, route)| route), catalog));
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

/// Describes a name's requests moving between the `*` route and one of their own, if they do.
fn change_of_route(name: &str, before: &Configuration, after: &Configuration) -> Option<FieldChange> {
    let ((old_name, old), (new_name, new)) = (before.route(name)?, after.route(name)?);
    if old_name == new_name {
        return None;
    }
    let in_words = |route_name| if route_name == ANY_ROUTE { DEFAULT_ROUTE } else { "a route of its own" };
    let loses_prompt = old.system.is_some() && new.system.is_none();
    let loss = if loses_prompt { ", so its requests lose the system prompt that they had" } else { "" };
    Some(FieldChange {
        route: name.to_owned(),
        field: SERVED_BY.to_owned(),
        before: Some(in_words(old_name).to_owned()),
        after: Some(format!("{}{loss}", in_words(new_name))),
        withheld: false,
    })
}

/// Returns the fields that a route sets. Each key is a position and a label, so that parameters sort last.
fn fields(route: Option<&Route>, catalog: &Catalog) -> BTreeMap<(usize, String), String> {
    let mut fields = BTreeMap::new();
    let Some(route) = route else { return fields };
    let connection_name = |id| catalog.get(id).map_or(id.to_string(), |found| found.name.clone());
    let fallback = route.models().nth(1).map(|(id, model)| format!("{model} on {}", connection_name(id)));
    let fixed = [
        ("Connection", Some(connection_name(route.connection_id))),
        (MODEL, Some(route.model.clone())),
        ("Output limit", route.max_output_tokens.map(|tokens| counted(tokens, "token"))),
        (SYSTEM_PROMPT, route.system.clone()),
        ("Prompt mode", (!route.system_mode.is_default()).then(|| route.system_mode.label().to_owned())),
        ("Fallback (not compared)", fallback),
    ];
    for (position, (label, value)) in fixed.into_iter().enumerate() {
        if let Some(value) = value {
            fields.insert((position, label.to_owned()), value);
        }
    }
    for (name, value) in &route.parameters {
        fields
            .insert((usize::MAX, name.clone()), if value.is_null() { "dropped".to_owned() } else { value.to_string() });
    }
    fields
}
