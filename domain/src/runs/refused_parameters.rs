//! The parameters that a candidate's models will refuse, and the draft that goes without them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::{
    providers::{catalog::Catalog, chat::ChatRequest, model_rules},
    refusal::Refusal,
    releases::configuration::Configuration,
};

/// Lists them by the name of the route that would send them.
#[derive(Clone, Debug, Default)]
pub struct RefusedParameters(BTreeMap<String, BTreeSet<&'static str>>);

impl RefusedParameters {
    /// A case that does not resolve adds none: it blocks the plan by itself.
    pub fn add(&mut self, configuration: &Configuration, route: &str, source: &ChatRequest, catalog: &Catalog) {
        let Ok(resolved) = configuration.resolve(route, source.clone()) else { return };
        let Ok(connection) = catalog.get(resolved.route.connection_id) else { return };
        let (dialect, model) = (connection.binding.dialect, &resolved.route.model);
        let refused = model_rules::refused_parameters(dialect, model, resolved.request.in_chat_shape().members());
        self.0.entry(resolved.route_name.to_owned()).or_default().extend(refused);
    }

    pub fn names(&self) -> Vec<String> {
        let names: BTreeSet<_> = self.0.values().flatten().collect();
        names.into_iter().map(ToString::to_string).collect()
    }

    /// A `null` takes the parameter out of the application's own requests too, so what is tested is what ships.
    pub fn drop_from(&self, configuration: &mut Configuration) {
        for (name, route) in &mut configuration.routes {
            let refused = self.0.get(name).into_iter().flatten();
            route.parameters.extend(refused.map(|parameter| (parameter.to_string(), Value::Null)));
        }
    }
}

/// Says whose parameter a refusal is about: the baseline's, the candidate's or the judge's. Any other stays as it is.
pub fn attribute(refusal: Refusal, sender: &str) -> Refusal {
    if refusal.field.as_deref() != Some(model_rules::PARAMETERS) {
        return refusal;
    }
    let field = format!("{sender}.{}", model_rules::PARAMETERS);
    Refusal { detail: format!("In the {sender}, {refusal}"), ..refusal }.at(&field)
}

/// Undoes [`attribute`], for whoever words the fix.
pub fn sender(blocker: &Refusal) -> Option<&str> {
    blocker.field.as_deref()?.strip_suffix(model_rules::PARAMETERS)?.strip_suffix('.')
}
