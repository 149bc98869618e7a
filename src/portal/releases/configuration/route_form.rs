//! A configuration as form fields. Each route has a key, which ends its fields' names and outlives its neighbours.

use std::fmt;

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Map;
use switchproof_domain::{
    refusal::Refusal,
    releases::{
        configuration::{ANY_ROUTE, Configuration, Fallback, Route},
        prompt::SystemMode,
    },
    require,
    text::{json_object, to_json},
};

use crate::{
    app::releases::drafts::Draft,
    portal::{Form, Saved, providers::model_choice::ModelChoice},
    strict_json,
};

const MOST_ROUTES: usize = 200;
/// Routes that someone else added take keys from here up, clear of those that the editor hands out.
const ADDED_MEANWHILE: u32 = 10_000;
const LABELS: [(&str, &str); 7] = [
    ("route", "name"),
    ("model", "model"),
    ("system", "system prompt"),
    ("system_mode", "use of the prompt"),
    ("max_output_tokens", "output limit"),
    ("parameters", "parameters"),
    ("fallback", "fallback"),
];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RouteKey(u32);

impl fmt::Display for RouteKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Holds the keys of the routes on the page, and the button that adds or removes one.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RouteList {
    routes: Vec<u16>,
    add: bool,
    remove: Option<u16>,
}

impl RouteList {
    pub fn is_changing(&self) -> bool {
        self.add || self.remove.is_some()
    }

    /// Returns the routes that the form holds once its button has had its effect.
    pub fn keys(&self) -> Result<Vec<RouteKey>, Refusal> {
        let kept = self.routes.iter().filter(|key| Some(**key) != self.remove);
        let mut keys = kept.unique().map(|key| RouteKey(u32::from(*key))).collect_vec();
        if self.add {
            let unused = self.routes.iter().max().map_or(0, |last| u32::from(*last) + 1);
            keys.push(RouteKey(unused));
        }
        require!(
            keys.len() <= MOST_ROUTES,
            Refusal::invalid(format!("The editor holds at most {MOST_ROUTES} routes. Save a larger draft by the API."))
        );
        Ok(keys)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RouteFields {
    route: String,
    model: Option<ModelChoice>,
    system: Option<String>,
    system_mode: SystemMode,
    /// This stands in, as JSON, for a prompt that the editor may not read.
    system_from: Option<String>,
    remove_system: bool,
    max_output_tokens: Option<i64>,
    parameters: Option<String>,
    fallback: Option<ModelChoice>,
}

impl RouteFields {
    fn named_route(self) -> Result<(String, Route), Refusal> {
        let ModelChoice { connection_id, model } = self.model.ok_or_else(|| Refusal::invalid("Choose a model."))?;
        let withheld = self.system_from.filter(|_| !self.remove_system);
        let parameters = match self.parameters {
            Some(json) => json_object(&json).and_then(|_| strict_json::parse(json.as_bytes())),
            None => Ok(Map::new()),
        };
        let has_prompt = self.system.is_some() || withheld.is_some();
        let route = Route {
            connection_id,
            model,
            system: self.system,
            system_mode: if has_prompt { self.system_mode } else { SystemMode::default() },
            system_from: withheld.map(|json| strict_json::parse(json.as_bytes())).transpose()?,
            parameters: parameters.map_err(|refusal| refusal.at("parameters"))?,
            max_output_tokens: self.max_output_tokens,
            fallback: self.fallback.map(|ModelChoice { connection_id, model }| Fallback { connection_id, model }),
        };
        let name = self.route.trim().to_owned();
        route.validate(&name)?;
        Ok((name, route))
    }
}

impl RouteKey {
    pub fn field(&self, name: &str) -> String {
        format!("{name}-{self}")
    }
}

pub fn blank() -> Form {
    Form::default().with("routes", 0).with(RouteKey(0).field("route"), ANY_ROUTE)
}

/// A route that the editor was `opened_on` keeps its key, so that fields are merged with those of the same route.
pub fn saved(draft: &Draft, opened_on: &Configuration) -> Saved {
    let routes = (ADDED_MEANWHILE..).zip(&draft.configuration.routes).map(|(spare, (name, route))| {
        let known = (0..).zip(opened_on.routes.keys()).find(|(_, known)| *known == name);
        (RouteKey(known.map_or(spare, |(key, _)| key)), name, route)
    });
    let routes = routes.collect_vec();
    let fields = routes.iter().flat_map(|&(key, name, route)| {
        let parameters = (!route.parameters.is_empty()).then(|| serde_json::json!(route.parameters).to_string());
        let fallback = route.models().nth(1).map(|(connection, model)| ModelChoice::new(&connection, model));
        [
            (key.field("route"), name.clone()),
            (key.field("model"), ModelChoice::new(&route.connection_id, &route.model).to_string()),
            (key.field("system"), route.system.clone().unwrap_or_default()),
            (key.field("system_mode"), route.system_mode.to_string()),
            (key.field("system_from"), route.system_from.as_ref().map(to_json).unwrap_or_default()),
            (key.field("max_output_tokens"), route.max_output_tokens.iter().join("")),
            (key.field("parameters"), parameters.unwrap_or_default()),
            (key.field("fallback"), fallback.iter().join("")),
        ]
    });
    let mut saved = Saved::new(fields.collect()).checkboxes("routes", routes.iter().map(|(key, ..)| key));
    let opened = (0..).map(RouteKey).zip(opened_on.routes.keys());
    for (key, name) in opened.chain(routes.iter().map(|&(key, name, _)| (key, name))) {
        saved = saved.unseen(format!("routes:{key}"));
        for (field, label) in LABELS {
            saved = saved.labelled(key.field(field), format!("Route {name}: {label}"));
        }
    }
    for (key, _, route) in &routes {
        saved = saved.unseen(key.field("system_from"));
        // For an editor who has lost the content grant, a prompt's source takes the place of its text.
        if route.system_from.is_some() {
            saved = saved.unseen(key.field("system"));
        }
    }
    saved
}

/// A refusal names the field of the route at fault.
pub fn read(form: &Form) -> Result<Configuration, Refusal> {
    let mut configuration = Configuration::default();
    for key in form.parse::<RouteList>()?.keys()? {
        let fields: RouteFields = form.parse_part(|name| key.field(name))?;
        let (name, route) = fields.named_route().map_err(|refusal| {
            let field = key.field(refusal.field.as_deref().unwrap_or("model"));
            refusal.at(&field)
        })?;
        let taken = Refusal::invalid(format!("Two routes are named “{name}”. Rename or remove one."));
        require!(configuration.routes.insert(name, route).is_none(), taken.at(&key.field("route")));
    }
    Ok(configuration)
}
