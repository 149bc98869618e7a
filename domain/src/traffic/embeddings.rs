//! Where a request for embeddings goes, and what it used.
//!
//! One model's vectors mean nothing beside another's. So the `*` route, whose model is there to chat, never replaces
//! the model of such a request, and a fallback stands in only if it is the same model.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{
    id::ConnectionId,
    limits,
    money::pricing::Usage,
    providers::{
        catalog::Catalog,
        connection::{Connection, Dialect, Purpose},
    },
    refusal::{Code, Refusal},
    releases::configuration::{ANY_ROUTE, Configuration, Route},
    require, text,
};

/// Embeddings with no route of their own are recorded under this name, apart from the `*` route's chats.
pub const UNROUTED: &str = "* embeddings";

/// Returns the name that a request asks for, and its members.
pub fn read_request(body: &[u8]) -> Result<(String, Map<String, Value>), Refusal> {
    limits::check_json_values(body)?;
    let request: Map<String, Value> = serde_json::from_slice(body)
        .map_err(|error| Refusal::invalid(format!("This is not a request for embeddings: {error}")))?;
    let model = request.get("model").and_then(Value::as_str).map(str::to_owned);
    let model =
        model.filter(|model| !model.is_empty() && !model.contains(char::is_control) && request.contains_key("input"));
    Ok((model.ok_or_else(|| Refusal::invalid("A request for embeddings needs a `model` and an `input`."))?, request))
}

pub fn require_offered(connection: &Connection, model: &str) -> Result<(), Refusal> {
    let detail = format!(
        "“{}” has no embeddings. Confirm the prices of {} on the connection that has it, or give it a route.",
        connection.name,
        text::preview(model)
    );
    require!(connection.binding.dialect != Dialect::Anthropic, Refusal::new(Code::RequestNotSupported, detail));
    Ok(())
}

/// The ways to serve a request for embeddings by one name.
pub struct EmbeddingRoute<'a> {
    pub name: &'a str,
    pub model: &'a str,
    /// They are tried in this order.
    pub connections: Vec<ConnectionId>,
    own_route: Option<&'a Route>,
}

impl<'a> EmbeddingRoute<'a> {
    pub fn find(configuration: &'a Configuration, catalog: &Catalog, requested: &'a str) -> Result<Self, Refusal> {
        if let Some(route) = configuration.routes.get(requested).filter(|_| requested != ANY_ROUTE) {
            let same_model = route.models().filter(|(_, model)| *model == route.model);
            let connections = same_model.map(|(connection, _)| connection).collect();
            return Ok(Self { name: requested, model: &route.model, connections, own_route: Some(route) });
        }
        let default = configuration.routes.get(ANY_ROUTE).map(|route| route.connection_id);
        let offers = |connection: &&Connection| {
            connection.grants.contains(&Purpose::Application) && connection.bounds.contains_key(requested)
        };
        let offering = catalog.connections.values().filter(offers).map(|connection| connection.id);
        let connection = offering.min_by_key(|id| Some(*id) != default).or(default).ok_or_else(|| {
            let name = text::preview(requested);
            let detail = format!("No route is named “{name}”. Add it, or confirm that model's prices on a connection.");
            Refusal::new(Code::RouteNotFound, detail)
        })?;
        Ok(Self { name: UNROUTED, model: requested, connections: vec![connection], own_route: None })
    }

    /// A route's parameters apply, such as `dimensions`. Its prompt and output limit have no meaning here.
    pub fn shape(&self, request: &mut Map<String, Value>) {
        request.insert("model".to_owned(), self.model.into());
        for (member, value) in self.own_route.iter().flat_map(|route| &route.parameters) {
            match value {
                Value::Null => drop(request.shift_remove(member)),
                value => drop(request.insert(member.clone(), value.clone())),
            }
        }
    }
}

/// Refuses a change that would take embeddings along to a connection where nobody has said that their model is.
pub fn require_kept_in_place(model: &str, [live, next]: [&Configuration; 2], catalog: &Catalog) -> Result<(), Refusal> {
    let Ok(now) = EmbeddingRoute::find(live, catalog, model) else { return Ok(()) };
    let is_kept = EmbeddingRoute::find(next, catalog, model)
        .is_ok_and(|then| then.own_route.is_some() || then.connections == now.connections || is_priced(&then, catalog));
    let connection = &catalog.get(now.connections[0])?.name;
    let detail = format!(
        "Your application gets embeddings by {model} from “{connection}”, and this release would take them away from \
         there. Confirm that model's prices on “{connection}”, which keeps them there, or give it a route."
    );
    require!(is_kept || now.own_route.is_some(), Refusal::new(Code::ConnectionInUse, detail));
    Ok(())
}

fn is_priced(route: &EmbeddingRoute, catalog: &Catalog) -> bool {
    catalog.get(route.connections[0]).is_ok_and(|connection| connection.bounds.contains_key(route.model))
}

/// A provider's successful reply. The vectors are skipped over, since they are nearly all of it.
#[derive(Deserialize)]
pub struct Embedded {
    #[serde(rename = "data")]
    _vectors: Vec<serde::de::IgnoredAny>,
    #[serde(default)]
    usage: Value,
}

impl Embedded {
    pub fn read(body: &[u8]) -> Option<Self> {
        serde_json::from_slice(body).ok()
    }

    pub fn usage(&self) -> Option<Usage> {
        let tokens = ["prompt_tokens", "total_tokens"].iter().find_map(|member| self.usage[member].as_u64())?;
        Some(Usage { input: tokens.try_into().ok().filter(|tokens| *tokens > 0)?, ..Usage::default() })
    }
}
