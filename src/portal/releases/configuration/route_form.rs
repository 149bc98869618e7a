//! A configuration as form fields. Each route has a key, which ends its fields' names and outlives its neighbours.

use std::fmt;

use itertools::Itertools;
use serde_json::Map;
use switchproof_domain::{
    id::ConnectionId,
    refusal::Refusal,
    releases::configuration::{ANY_ROUTE, Configuration, Route},
    require,
    text::{json_object, to_json},
};

use crate::{portal::Form, strict_json};

const MOST_ROUTES: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RouteKey(u32);

impl fmt::Display for RouteKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl RouteKey {
    /// The routes that a form holds once its add or remove button has had its effect.
    pub fn all(form: &Form) -> Result<Vec<Self>, Refusal> {
        let sent = form.all("routes").filter_map(|key| key.parse::<u16>().ok()).map(|key| Self(key.into()));
        let mut keys = sent.unique().take(MOST_ROUTES + 1).collect_vec();
        let unused = Self(keys.iter().map(|key| key.0 + 1).max().unwrap_or_default());
        keys.retain(|key| !form.has("remove", key));
        keys.extend(form.has("add", true).then_some(unused));
        require!(
            keys.len() <= MOST_ROUTES,
            Refusal::invalid(format!("The editor holds at most {MOST_ROUTES} routes. Save a larger draft by the API."))
        );
        Ok(keys)
    }

    pub fn field(&self, name: &str) -> String {
        format!("{name}-{self}")
    }

    fn read(self, form: &Form) -> Result<(String, Route), Refusal> {
        let typed = |name: &str| Some(form.get(self.field(name))).filter(|text| !text.trim().is_empty());
        let choice = typed("model").and_then(|choice| choice.split_once(' '));
        let (connection, model) = choice.ok_or_else(|| Refusal::invalid("Choose a model.").at("model"))?;
        let limit = typed("max_output_tokens").map(|tokens| tokens.trim().parse()).transpose();
        let object = |json: &str| json_object(json).and_then(|_| strict_json::parse(json.as_bytes()));
        let parameters = typed("parameters").map_or(Ok(Map::new()), object);
        let withheld = typed("system_from").filter(|_| !form.has(self.field("remove_system"), true));
        let route = Route {
            connection_id: connection.parse()?,
            model: model.to_owned(),
            system: typed("system").map(str::to_owned),
            system_from: withheld.map(|json| strict_json::parse(json.as_bytes())).transpose()?,
            parameters: parameters.map_err(|refusal| refusal.at("parameters"))?,
            max_output_tokens: limit
                .map_err(|_| Refusal::invalid("Write the output limit in digits, like 512.").at("max_output_tokens"))?,
        };
        let name = typed("route").unwrap_or_default().trim().to_owned();
        route.validate(&name)?;
        Ok((name, route))
    }
}

/// One list offers both the connection and the model, so no script has to keep two in step.
pub fn choice(connection: &ConnectionId, model: &str) -> String {
    format!("{connection} {model}")
}

pub fn blank() -> Form {
    Form::default().with("routes", 0).with(RouteKey(0).field("route"), ANY_ROUTE)
}

pub fn write(configuration: &Configuration) -> Form {
    let fields = (0..).map(RouteKey).zip(&configuration.routes).flat_map(|(key, (name, route))| {
        let parameters = (!route.parameters.is_empty()).then(|| serde_json::json!(route.parameters).to_string());
        [
            ("routes".to_owned(), key.to_string()),
            (key.field("route"), name.clone()),
            (key.field("model"), choice(&route.connection_id, &route.model)),
            (key.field("system"), route.system.clone().unwrap_or_default()),
            (key.field("system_from"), route.system_from.as_ref().map(to_json).unwrap_or_default()),
            (key.field("max_output_tokens"), route.max_output_tokens.iter().join("")),
            (key.field("parameters"), parameters.unwrap_or_default()),
        ]
    });
    fields.collect()
}

/// A refusal names the field of the route at fault.
pub fn read(form: &Form) -> Result<Configuration, Refusal> {
    let mut configuration = Configuration::default();
    for key in RouteKey::all(form)? {
        let (name, route) = key.read(form).map_err(|refusal| {
            let field = key.field(refusal.field.as_deref().unwrap_or("model"));
            refusal.at(&field)
        })?;
        let taken = Refusal::invalid(format!("Two routes are named “{name}”. Rename or remove one."));
        require!(configuration.routes.insert(name, route).is_none(), taken.at(&key.field("route")));
    }
    Ok(configuration)
}
