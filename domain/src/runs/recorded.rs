//! When the answer that a case was served stands for the baseline's, so that it need not be bought again.

use std::{collections::BTreeMap, sync::LazyLock};

use regex::Regex;

use super::{
    cell::{Cell, CellResult, Output},
    slot::{Arm, Slot},
};
use crate::{
    cases::{
        sample::SampleCase,
        served::{ServedPin, question_digest},
    },
    money::{ledger::Charge, pricing::Price},
    providers::chat::{ChatRequest, Finish},
    refusal::Refusal,
    releases::configuration::{Configuration, Route},
    require,
    text::{counted, listed},
    timestamp::Timestamp,
};

/// Providers answer a request for an alias with the dated snapshot behind it.
static SNAPSHOT_DATE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[-@](20\d\d-?\d\d-?\d\d|[01]\d[0-3]\d)$").expect("the pattern is valid"));

/// Says why a case's served answer does not stand for the baseline's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unfit {
    NoneServed,
    NoRoute,
    ModelUnknown,
    OtherModel { served: String, baseline: String },
    RequestChanged,
    RouteChangesRequest,
    OtherOutputLimit,
}

impl Unfit {
    /// Returns a clause that follows “because”.
    fn clause(&self) -> String {
        match self {
            Self::NoneServed => "no served answer was kept".to_owned(),
            Self::NoRoute => "no live route takes the request".to_owned(),
            Self::ModelUnknown => "the model that served the answer is not known".to_owned(),
            Self::OtherModel { served, baseline } => {
                format!("{served} served the answer and the baseline is {baseline}")
            }
            Self::RequestChanged => "the request is no longer the one that was answered".to_owned(),
            Self::RouteChangesRequest => "the baseline's route sends another prompt or other settings".to_owned(),
            Self::OtherOutputLimit => "the baseline's output limit would have ended the answer elsewhere".to_owned(),
        }
    }
}

/// Says whether a model that a reply names is the one that a route asks for. A gateway may put the provider in front.
pub fn is_same_model(served: &str, asked: &str) -> bool {
    let (served, asked) = (served.to_lowercase(), asked.to_lowercase());
    let is_either = |name: &str| {
        let is_behind_provider = |long: &str, short: &str| long.split_once('/').is_some_and(|(_, rest)| rest == short);
        name == asked || is_behind_provider(name, &asked) || is_behind_provider(&asked, name)
    };
    is_either(&served) || is_either(&SNAPSHOT_DATE.replace(&served, ""))
}

/// Returns the served answer if the baseline would ask the same model the same thing.
pub fn standing<'a>(
    baseline: &Configuration,
    case: &'a SampleCase,
    source: &ChatRequest,
) -> Result<&'a ServedPin, Unfit> {
    let served = case.served.as_ref().ok_or(Unfit::NoneServed)?;
    let resolved = baseline.resolve(&case.route, source.clone()).map_err(|_| Unfit::NoRoute)?;
    let model = served.model.as_ref().ok_or(Unfit::ModelUnknown)?;
    if !is_same_model(model, &resolved.route.model) {
        return Err(Unfit::OtherModel { served: model.clone(), baseline: resolved.route.model.clone() });
    }
    let asked = question_digest(&resolved.request);
    if asked != served.question {
        return Err(if asked == question_digest(source) { Unfit::RequestChanged } else { Unfit::RouteChangesRequest });
    }
    let limit = resolved.request.output_limit();
    let written = served.usage.map(|usage| i64::from(usage.output));
    let ends_alike = match (served.finish, written.zip(limit)) {
        (Finish::CutOff, Some((written, limit))) => written == limit,
        (Finish::CutOff, None) => limit == source.output_limit(),
        (_, known) => known.is_none_or(|(written, limit)| written <= limit),
    };
    if ends_alike { Ok(served) } else { Err(Unfit::OtherOutputLimit) }
}

/// Returns the live route for a case that `model` served, if the case's own name leads to no route or only to `*`, and
/// so to another model.
pub fn better_route<'a>(live: &'a Configuration, name: &str, model: &str) -> Option<&'a str> {
    let serves_it = |route: &Route| is_same_model(model, &route.model);
    if live.routes.contains_key(name) || live.route(name).is_some_and(|(_, route)| serves_it(route)) {
        return None;
    }
    live.routes.iter().find(|(_, route)| serves_it(route)).map(|(name, _)| name.as_str())
}

/// Refuses a new route that would take live requests away from another. `is_sent` says whether any had this name.
pub fn require_moves_no_traffic(live: &Configuration, name: &str, is_sent: bool) -> Result<(), Refusal> {
    let Some((found, route)) = live.route(name) else { return Ok(()) };
    let detail = format!(
        "Live requests for “{name}” go to {} today, and adding the logs' model under that name would move them. \
         Compare against what is live, or import the log under another route.",
        route.model
    );
    require!(found != name && !is_sent, Refusal::invalid(detail).at("route"));
    Ok(())
}

impl ServedPin {
    /// Nobody timed the call, so it has no latency.
    pub fn output(&self) -> Output {
        Output { digest: self.answer, has_tool_calls: self.has_tool_calls, finish: self.finish, latency_ms: None }
    }

    /// Makes the baseline's cell. Without usage it has no price, and so no part in a saving.
    pub fn cell(&self, ordinal: i64, price: &Price, now: Timestamp) -> Cell {
        Cell {
            slot: Slot { ordinal, arm: Arm::Baseline },
            ending: CellResult::Answered(self.output()),
            ended_at: now,
            charge: self.usage.map_or(Charge::None, |usage| Charge::priced(usage, price)),
            checks: Vec::new(),
            verdict: None,
            carried_from: None,
            recorded: true,
        }
    }
}

/// Counts which of a sample's served answers stand for the baseline's.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub standing: i64,
    without_usage: i64,
    unfit: BTreeMap<Unfit, i64>,
}

impl Tally {
    pub fn add<'a>(&mut self, standing: Result<&'a ServedPin, Unfit>) -> Option<&'a ServedPin> {
        let served = standing.map_err(|unfit| *self.unfit.entry(unfit).or_default() += 1).ok()?;
        self.standing += 1;
        self.without_usage += i64::from(served.usage.is_none());
        Some(served)
    }

    /// Says why some do not stand, if there are any.
    pub fn reasons(&self) -> Option<String> {
        const MOST_NAMED: usize = 4;
        let mut unfit: Vec<_> = self.unfit.iter().collect();
        unfit.sort_by_key(|(_, count)| -**count);
        let named = unfit.iter().take(MOST_NAMED);
        let named: Vec<_> =
            named.map(|(why, count)| format!("for {} {}", counted(**count, "case"), why.clause())).collect();
        (!named.is_empty()).then(|| listed(&named))
    }

    /// Returns a clause for the reason that most cases share.
    pub fn commonest_reason(&self) -> Option<String> {
        self.unfit.iter().max_by_key(|(_, count)| **count).map(|(why, _)| why.clause())
    }

    pub fn require_any(&self) -> Result<(), Refusal> {
        let Some(reasons) = self.reasons().filter(|_| self.standing == 0) else { return Ok(()) };
        let detail =
            format!("No served answer stands for the baseline's: {reasons}. Buy the baseline's answers instead.");
        Err(Refusal::invalid(detail).at("recorded_baseline"))
    }

    pub fn cautions(&self) -> Vec<String> {
        let bought = self.reasons().filter(|_| self.standing > 0);
        let bought = bought.map(|reasons| format!("Served answers stand for only part of the baseline: {reasons}."));
        let unpriced = (self.without_usage > 0).then(|| {
            let answers = counted(self.without_usage, "served answer");
            format!("No usage is known for {answers}, so the saving will leave those cases out.")
        });
        bought.into_iter().chain(unpriced).collect()
    }
}
