//! What the form of models asks for. Each model's fields start with a prefix of its own.

use serde::Deserialize;
use switchproof_domain::{
    cases::{import::Mapping, sample::ComparisonKind},
    digest::Digest,
    id::ConnectionId,
    money::{Rate, pricing::Price},
    refusal::Refusal,
    runs::{rule::Rule, shortlists::request::MOST_CANDIDATES},
};

use crate::{
    app::preparation::{NamedModel, Preparation},
    portal::{Form, providers::model_choice::ModelChoice, runs::builder::bar_form},
};

pub const BASELINE: &str = "baseline_";
pub const JUDGE: &str = "judge_";
/// The form has this many empty places for a typed model, after those that are filled in.
const SPARE_PLACES: usize = 1;

/// Says where the baseline comes from.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Today {
    Live,
    Named,
}

#[derive(Deserialize)]
pub struct Choices {
    pub today: Option<Today>,
    pub live_route: Option<String>,
    new_route: Option<String>,
    #[serde(default)]
    pub models: Vec<ModelChoice>,
}

#[derive(Deserialize)]
struct Settings {
    name: Option<String>,
    max_cases: Option<u32>,
}

#[derive(Deserialize)]
struct ModelFields {
    model: Option<String>,
    connection: Option<ConnectionId>,
    system: Option<String>,
    input: Option<Rate>,
    output: Option<Rate>,
    family: Option<String>,
}

/// A model's name can hold anything, so the fields beside its box go by a digest of it.
pub fn prefix_of(ticked: &ModelChoice) -> String {
    let digest = Digest::of(ticked.to_string()).to_string();
    format!("m{}_", &digest[digest.len() - 10..])
}

/// Lists the prefixes of the places for typed models.
pub fn typed_places(form: &Form) -> Vec<String> {
    let prefix = |place| format!("typed{place}_");
    let is_used = |place: &usize| !form.get(format!("{}model", prefix(*place))).trim().is_empty();
    let in_use = (0..MOST_CANDIDATES).rfind(is_used).map_or(0, |last| last + 1);
    (0..MOST_CANDIDATES.min(in_use + SPARE_PLACES)).map(prefix).collect()
}

/// The model is blank where the fields name none.
fn read_model(form: &Form, prefix: &str) -> Result<NamedModel, Refusal> {
    let ModelFields { model, connection, system, input, output, family } =
        form.parse_part(|field| format!("{prefix}{field}"))?;
    let half = |missing| Refusal::invalid("Give both prices: 0 if one is free.").at(&format!("{prefix}{missing}"));
    let price = match (input, output) {
        (Some(input), Some(output)) => Some(Price { input, output, ..Price::default() }),
        (Some(_), None) => return Err(half("output")),
        (None, Some(_)) => return Err(half("input")),
        (None, None) => None,
    };
    let model = model.unwrap_or_default().trim().to_owned();
    Ok(NamedModel { model, connection_id: connection, system, price, family, ..NamedModel::default() })
}

pub struct Asked {
    pub mapping: Mapping,
    pub preparation: Preparation,
    /// Each candidate's fields have this prefix.
    pub prefixes: Vec<String>,
}

impl Asked {
    pub fn read(form: &Form) -> Result<Self, Refusal> {
        let Choices { today, live_route, new_route, models } = form.parse()?;
        let Settings { name, max_cases } = form.parse()?;
        let (route, baseline) = match today {
            Some(Today::Live) => (live_route, None),
            _ => (new_route, Some(read_model(form, BASELINE)?)),
        };
        if baseline.as_ref().is_some_and(|named| named.model.is_empty()) {
            return Err(Refusal::invalid("Name the model that you use today.").at("baseline_model"));
        }
        let (mut candidates, mut prefixes) = (Vec::new(), Vec::new());
        for ticked in models {
            let prefix = prefix_of(&ticked);
            let beside = read_model(form, &prefix)?;
            candidates.push(NamedModel { model: ticked.model, connection_id: Some(ticked.connection_id), ..beside });
            prefixes.push(prefix);
        }
        for prefix in typed_places(form) {
            let typed = read_model(form, &prefix)?;
            if !typed.model.is_empty() {
                candidates.push(typed);
                prefixes.push(prefix);
            }
        }
        let judge = Some(read_model(form, JUDGE)?).filter(|judge| !judge.model.is_empty());
        // The page asks only for a latency limit, so the preparation sets the bar's kind and proposes the rest.
        let rule = Some(Rule { no_failure_on_critical_cases: true, ..bar_form::rule(form, ComparisonKind::Labeled)? });
        let preparation = Preparation { name, baseline, candidates, judge, rule, max_cases, ..Preparation::default() };
        Ok(Self { mapping: Mapping { route, ..form.parse()? }, preparation, prefixes })
    }
}

/// Turns the part of a preparation that a refusal names, such as `candidates.2.price`, into the form's field.
pub fn marked(refusal: Refusal, prefixes: &[String]) -> Refusal {
    let Some((whose, part)) = refusal.field.as_deref().and_then(|field| field.rsplit_once('.')) else { return refusal };
    let place = whose.strip_prefix("candidates.").and_then(|place| place.parse::<usize>().ok());
    let prefix = place.and_then(|place| prefixes.get(place).cloned()).unwrap_or_else(|| format!("{whose}_"));
    let field = match part {
        "route" => "new_route".to_owned(),
        "price" => format!("{prefix}input"),
        "connection_id" => format!("{prefix}connection"),
        _ => format!("{prefix}{part}"),
    };
    refusal.at(&field)
}
