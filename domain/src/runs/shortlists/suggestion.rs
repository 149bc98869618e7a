//! Which models are worth offering for a shortlist, and what the lengths of the cases suggest that each would cost.

use std::sync::LazyLock;

use regex::Regex;

use crate::{
    cases::served::ServedPin,
    id::ConnectionId,
    money::{
        NanoUsd,
        pricing::{Price, Usage},
    },
    providers::{catalog::Catalog, chat::ChatRequest, wire::TYPICAL_BYTES_PER_TOKEN},
    releases::configuration::{Configuration, Route},
    runs::{preflight::TYPICAL_ANSWER_TOKENS, refused_parameters::RefusedParameters},
};

/// A provider's catalog is thinned to this many, so that one with hundreds does not bury the others.
const MOST_PER_CONNECTION: usize = 10;

static NOT_FOR_CHAT: LazyLock<Regex> = LazyLock::new(|| {
    let uses = "embed|rerank|moderation|guard|whisper|transcribe|tts|audio|realtime|image|dall-e|video|ocr|search";
    let completion_only = "^(text-|ada$|babbage|curie|davinci)|turbo-instruct|^ft:";
    Regex::new(&format!("(?i){uses}|{completion_only}")).expect("the pattern is valid")
});

/// Says whether a model's name leaves room for it to be a chat model.
pub fn may_chat(model: &str) -> bool {
    !NOT_FOR_CHAT.is_match(model)
}

/// Keeps a few of the models, spread evenly from the cheapest to the dearest.
pub fn thinned<T>(mut models: Vec<(NanoUsd, T)>) -> Vec<(NanoUsd, T)> {
    models.sort_by_key(|(cost, _)| *cost);
    let last = models.len().saturating_sub(1);
    let kept: Vec<_> = (0..MOST_PER_CONNECTION).map(|step| step * last / (MOST_PER_CONNECTION - 1)).collect();
    models.into_iter().enumerate().filter(|(place, _)| kept.contains(place)).map(|(_, model)| model).collect()
}

/// Returns the configuration with another model on each route that one of these names reaches.
pub fn with_model<'a>(
    live: &Configuration,
    requested: impl Iterator<Item = &'a str>,
    connection_id: ConnectionId,
    model: &str,
) -> Configuration {
    let mut changed = live.clone();
    for (name, route) in requested.filter_map(|name| live.route(name)) {
        // A model cannot be its own fallback.
        let fallback =
            route.fallback.clone().filter(|other| (other.connection_id, &*other.model) != (connection_id, model));
        let route = Route { connection_id, model: model.to_owned(), fallback, ..route.clone() };
        changed.routes.insert(name.to_owned(), route);
    }
    changed
}

/// Some cases of a sample, with a guess at how long each answer is.
#[derive(Default)]
pub struct Lengths(Vec<(String, ChatRequest, u32)>);

/// The calls that some cases make through a configuration: where each goes, and its likely tokens.
pub struct Calls(Vec<(ConnectionId, String, Usage)>);

fn tokens(bytes: usize) -> u32 {
    bytes.div_ceil(TYPICAL_BYTES_PER_TOKEN as usize) as u32
}

impl Lengths {
    /// An answer is taken to be as long as the one that was served, or else as the answer key.
    pub fn add(&mut self, route: &str, source: ChatRequest, served: Option<&ServedPin>, key: Option<&str>) {
        let served = served.and_then(|served| Some(served.usage?.output));
        let keyed = key.map(|key| tokens(key.len()));
        self.0.push((route.to_owned(), source, served.or(keyed).unwrap_or(TYPICAL_ANSWER_TOKENS as u32)));
    }

    /// Returns the configuration without the parameters that its models would refuse on these cases.
    pub fn fitted(&self, mut configuration: Configuration, catalog: &Catalog) -> Configuration {
        let mut refused = RefusedParameters::default();
        for (route, source, _) in &self.0 {
            refused.add(&configuration, route, source, catalog);
        }
        refused.drop_from(&mut configuration);
        configuration
    }

    /// A case that the configuration cannot take is left out.
    pub fn through(&self, configuration: &Configuration) -> Calls {
        let call = |(route, source, output): &(String, ChatRequest, u32)| {
            let resolved = configuration.resolve(route, source.clone()).ok()?;
            let usage = Usage { input: tokens(resolved.request.to_bytes().len()), output: *output, ..Usage::default() };
            Some((resolved.route.connection_id, resolved.route.model.clone(), usage))
        };
        Calls(self.0.iter().filter_map(call).collect())
    }
}

impl Calls {
    /// Returns the cost of a thousand such calls, if every model has a price.
    pub fn cost<'a>(&self, price: impl Fn(ConnectionId, &str) -> Option<&'a Price>) -> Option<NanoUsd> {
        let charges = self.0.iter().map(|(connection, model, usage)| Some(price(*connection, model)?.charge(usage)));
        let total = charges.sum::<Option<NanoUsd>>()?;
        (i128::from(total.0) * 1000).checked_div(self.0.len() as i128).map(NanoUsd::saturating)
    }
}
