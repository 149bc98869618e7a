//! Configurations: named routes, and the one way in which a request is resolved through them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::prompt::SystemMode;
use crate::{
    digest::Digest,
    id::ConnectionId,
    limits,
    providers::{
        chat::{ChatRequest, FORMAT_MEMBER},
        connection::Binding,
    },
    refusal::{Code, Refusal},
    require,
    salt::Salt,
    stored::twin::Storable,
    team::{access::Permissions, permission::Permission},
    text,
};

/// The route that takes whatever no named route does.
pub const ANY_ROUTE: &str = "*";

/// Members that a route sets through a field of its own, or that belong to the caller.
const RESERVED_PARAMETERS: [&str; 11] = [
    "model",
    "messages",
    "input",
    "system",
    "instructions",
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "stream",
    "stream_options",
    FORMAT_MEMBER,
];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Configuration {
    /// Each route is named after the `model` that the application sends, or `*`.
    pub routes: BTreeMap<String, Route>,
}

/// What is set here replaces the request's own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Route {
    pub connection_id: ConnectionId,
    pub model: String,
    /// Reading or writing it needs `content.read`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system: Option<String>,
    /// This says how `system` meets the request's own system prompt. Unless given, it replaces that one.
    #[serde(default, skip_serializing_if = "SystemMode::is_default")]
    pub system_mode: SystemMode,
    /// Stands in for `system` when that is withheld. Saving it without a `system` keeps the prompt, unseen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system_from: Option<PromptSource>,
    /// Chat Completions members such as `temperature`, which apply in every format. A `null` removes the request's own.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[schema(value_type = HashMap<String, Value>)]
    pub parameters: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_output_tokens: Option<i64>,
    /// It takes a live request when `model` is down or overloaded before its first byte. No comparison calls it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fallback: Option<Fallback>,
}

/// A second model for a route. It gets the same prompt, parameters and output limit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Fallback {
    pub connection_id: ConnectionId,
    pub model: String,
}

/// The saved route that holds a system prompt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PromptSource {
    pub draft_revision: i64,
    pub route: String,
}

/// A request as it will be sent, with the route that shaped it.
#[derive(Debug)]
pub struct Resolved<'a> {
    pub route_name: &'a str,
    pub route: &'a Route,
    pub request: ChatRequest,
}

impl Route {
    /// Makes a route that sends each request to this model unchanged.
    pub fn as_it_is(connection_id: ConnectionId, model: String) -> Self {
        Self {
            connection_id,
            model,
            system: None,
            system_mode: SystemMode::Replace,
            system_from: None,
            parameters: Map::new(),
            max_output_tokens: None,
            fallback: None,
        }
    }

    /// Lists the models that live requests may reach, with their connections, in the order in which they are tried.
    pub fn models(&self) -> impl Iterator<Item = (ConnectionId, &str)> {
        let fallback = self.fallback.as_ref().map(|fallback| (fallback.connection_id, fallback.model.as_str()));
        std::iter::once((self.connection_id, self.model.as_str())).chain(fallback)
    }

    pub fn validate(&self, name: &str) -> Result<(), Refusal> {
        let fallback = self.fallback.as_ref().map(|fallback| ("fallback", fallback.model.as_str()));
        for (field, value) in [("route", name), ("model", &self.model)].into_iter().chain(fallback) {
            require!(
                text::name(field, value)? == *value,
                Refusal::invalid(format!("Remove the spaces around the {field} “{value}”.")).at(field)
            );
        }
        require!(
            self.models().skip(1).all(|fallback| fallback != (self.connection_id, &self.model)),
            Refusal::invalid("The fallback is the route's own model. Choose another, or none.").at("fallback")
        );
        limits::check_tokens("max_output_tokens", self.max_output_tokens)?;
        if let Some(member) = RESERVED_PARAMETERS.iter().find(|member| self.parameters.contains_key(**member)) {
            let detail = format!("`{member}` cannot be a parameter: the route's other fields or the caller set it.");
            return Err(Refusal::invalid(detail).at("parameters"));
        }
        self.validate_prompt()
    }

    fn validate_prompt(&self) -> Result<(), Refusal> {
        if let Some(prompt) = &self.system {
            return self.system_mode.validate(prompt);
        }
        let detail =
            format!("The mode “{}” needs a system prompt. Write one, or leave the mode out.", self.system_mode);
        require!(self.system_from.is_some() || self.system_mode.is_default(), Refusal::invalid(detail).at("system"));
        Ok(())
    }
}

impl Configuration {
    pub fn route(&self, name: &str) -> Option<(&str, &Route)> {
        let found = self.routes.get_key_value(name).or_else(|| self.routes.get_key_value(ANY_ROUTE));
        found.map(|(name, route)| (name.as_str(), route))
    }

    pub fn require_route(&self, name: &str) -> Result<(&str, &Route), Refusal> {
        self.route(name).ok_or_else(|| {
            let name = text::preview(name);
            Refusal::new(Code::RouteNotFound, format!("No route is named “{name}”. Add it, or a * route."))
        })
    }

    /// Lists every connection that a route names, as often as it does.
    pub fn connections(&self) -> impl Iterator<Item = ConnectionId> {
        self.routes.values().flat_map(Route::models).map(|(connection, _)| connection)
    }

    /// Comparison cells and live requests both pass through here, so what was tested is what ships.
    pub fn resolve(&self, name: &str, mut request: ChatRequest) -> Result<Resolved<'_>, Refusal> {
        let (route_name, route) = self.require_route(name)?;
        request.set("model", route.model.as_str());
        if let Some(system) = &route.system {
            route.system_mode.apply(system, &mut request)?;
        }
        route.parameters.iter().for_each(|(name, value)| request.set_parameter(name, value));
        if let Some(tokens) = route.max_output_tokens {
            request.set_output_limit(tokens);
        }
        Ok(Resolved { route_name, route, request })
    }

    pub fn validate(&self) -> Result<(), Refusal> {
        require!(!self.routes.is_empty(), Refusal::invalid("A configuration needs at least one route.").at("routes"));
        self.routes.iter().try_for_each(|(name, route)| route.validate(name))
    }

    /// Digests and differences show everyone which prompts are equal, so whoever may write one could test a guess.
    pub fn require_writable_by(&self, permissions: &Permissions) -> Result<(), Refusal> {
        let detail =
            "Writing a system prompt needs the content grant. Without it, you can keep a saved one or remove it.";
        require!(
            permissions.has(Permission::ContentRead) || self.routes.values().all(|route| route.system.is_none()),
            Refusal::new(Code::ContentGrantRequired, detail)
        );
        Ok(())
    }

    /// Puts each system prompt's source in its place, and says whether there was any.
    pub fn withhold_prompts(&mut self, draft_revision: i64) -> bool {
        for (name, route) in &mut self.routes {
            route.system_from = route.system.take().map(|_| PromptSource { draft_revision, route: name.clone() });
        }
        self.prompt_sources().next().is_some()
    }

    pub fn prompt_sources(&self) -> impl Iterator<Item = &PromptSource> {
        self.routes.values().filter_map(|route| route.system_from.as_ref())
    }

    /// Undoes [`Self::withhold_prompts`], given the drafts that the sources name. A prompt that is given wins.
    pub fn restore_prompts(&mut self, drafts: &BTreeMap<i64, Self>) -> Result<(), Refusal> {
        for route in self.routes.values_mut() {
            let Some(source) = route.system_from.take() else { continue };
            if route.system.is_none() {
                let saved = drafts.get(&source.draft_revision).and_then(|draft| draft.routes.get(&source.route));
                let saved = saved.ok_or_else(|| Refusal::not_found("saved route").at("system_from"))?;
                route.system = saved.system.clone();
                route.validate_prompt()?;
            }
        }
        Ok(())
    }

    /// Covers the document and where its connections lead, so a new secret or price leaves it alone.
    pub fn effective_digest<'a>(&self, salt: Salt, binding: impl Fn(ConnectionId) -> Option<&'a Binding>) -> Digest {
        let bindings: BTreeMap<_, _> = self.connections().map(|id| (id, binding(id).map(Binding::to_stored))).collect();
        Digest::of_json(&json!({ "document": self.to_stored(), "bindings": bindings, "salt": salt }))
    }

    /// Lists the names whose requests `next` would treat differently.
    pub fn changed_routes(&self, next: &Self) -> Vec<String> {
        let names: BTreeSet<_> = self.routes.keys().chain(next.routes.keys()).collect();
        names.into_iter().filter(|name| self.differs_on(next, name)).cloned().collect()
    }

    /// Says whether `next` would treat a request for this name differently.
    pub fn differs_on(&self, next: &Self, name: &str) -> bool {
        let [before, after] = [self, next].map(|side| side.route(name).map(|(_, route)| route));
        before != after
    }

    /// Returns the route that a name belongs to in a comparison: its own if either side has one, and otherwise `*`.
    pub fn shared_route<'a>(&self, next: &Self, name: &'a str) -> &'a str {
        if self.routes.contains_key(name) || next.routes.contains_key(name) { name } else { ANY_ROUTE }
    }

    /// Lists the changed routes that none of these cases' routes reaches.
    pub fn untested_routes<'a>(&self, next: &Self, case_routes: impl Iterator<Item = &'a str>) -> Vec<String> {
        let tested: BTreeSet<_> = case_routes.map(|name| self.shared_route(next, name)).collect();
        self.changed_routes(next).into_iter().filter(|name| !tested.contains(name.as_str())).collect()
    }
}
