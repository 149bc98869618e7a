//! One page for a first baseline and its candidate: it confirms both prices, applies a release and saves a draft.

use askama::Template;
use serde::Deserialize;
use serde_json::Map;
use switchproof_domain::{
    id::ConnectionId,
    providers::connection::Purpose,
    refusal::{Code, Refusal},
    releases::configuration::{ANY_ROUTE, Configuration, Route},
    require,
    team::permission::Permission,
};

use super::{Connections, editor, live_release};
use crate::{
    app::{
        Error, Result,
        providers::{
            bounds::{self, NewBound},
            connection_tests,
            views::ConnectionView,
        },
        releases::drafts::{self, Draft, NewDraft},
    },
    portal::{
        Form, Frame, Reply, Visit,
        first_steps::DueStep,
        providers::{
            bounds::{offered, report},
            model_choice::ModelChoice,
            price_form::{self, PriceSource, Prices},
        },
        redirect, render,
    },
};

/// Each side's fields start with its prefix.
const BASELINE: &str = "baseline_";
const CANDIDATE: &str = "candidate_";

#[derive(Template)]
#[template(path = "configuration/first_pair.html")]
struct PairPage {
    frame: Frame,
    form: Form,
    connections: Vec<ConnectionView>,
    /// Each side has its prefix, and its prices once it names a model of its own.
    sides: Vec<(&'static str, Option<Prices>)>,
    offered: Vec<String>,
    /// These connections' providers gave no list of models, for the reason beside each.
    unlisted: Vec<(ConnectionId, String)>,
}

pub async fn open(visit: Visit) -> Reply {
    pair_page(visit, Form::default()).await
}

async fn pair_page(visit: Visit, mut form: Form) -> Reply {
    visit.access.require(Permission::ConfigWrite)?;
    let Connections(mut connections) = Connections::load(&visit).await?;
    connections.retain(|connection| connection.grants.contains(&Purpose::Comparison));
    if connections.is_empty() || live_release(&visit).await?.is_some() {
        return redirect(visit.frame.urls.configuration());
    }
    for side in [BASELINE, CANDIDATE] {
        form = form.or(&format!("{side}connection"), connections[0].connection_id);
    }
    let mut sides = Vec::new();
    for side in Side::both(&form)? {
        let mut prices = None;
        if let Some(choice) = &side.own_model {
            let connection = connections.iter().find(|connection| connection.connection_id == choice.connection_id);
            let connection = connection.ok_or(Code::ConnectionNotGranted)?;
            let loaded = Prices::load(&visit, side.prefix, connection, &choice.model).await?;
            if !side.shows_its_prices {
                form = loaded.fill(form, PriceSource::Confirmed).replaced(&loaded.field("shown_for"), choice);
            }
            prices = Some(loaded);
        }
        sides.push((side.prefix, prices));
    }
    let (mut models, mut unlisted) = (Vec::new(), Vec::new());
    for id in connections.iter().map(|connection| connection.connection_id).filter(|_| !visit.frame.partial) {
        match offered(&visit, id).await? {
            Ok(listed) => models.extend(listed.into_iter().map(|offer| offer.model)),
            Err(why) => unlisted.push((id, why)),
        }
    }
    render(PairPage { frame: visit.frame, form, connections, sides, offered: models, unlisted })
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SideFields {
    connection: Option<ConnectionId>,
    model: Option<String>,
    system: Option<String>,
    /// The prices on the page were filled in for this model.
    shown_for: Option<ModelChoice>,
}

struct Side {
    prefix: &'static str,
    /// The candidate has none when it only tries another prompt.
    own_model: Option<ModelChoice>,
    system: Option<String>,
    /// Nobody confirms prices that they have not seen, or that were filled in for another model.
    shows_its_prices: bool,
}

impl Side {
    fn both(form: &Form) -> Result<[Self; 2], Refusal> {
        let baseline = Self::read(form, BASELINE, None)?;
        let candidate = Self::read(form, CANDIDATE, baseline.own_model.as_ref())?;
        Ok([baseline, candidate])
    }

    fn read(form: &Form, prefix: &'static str, baseline: Option<&ModelChoice>) -> Result<Self, Refusal> {
        let SideFields { connection, model, system, shown_for } =
            form.parse_part(|field| format!("{prefix}{field}"))?;
        let named = connection.zip(model).map(|(connection, model)| ModelChoice::new(&connection, model.trim()));
        let own_model = named.filter(|named| Some(named) != baseline);
        let shows_its_prices = own_model.is_none() || own_model == shown_for;
        Ok(Self { prefix, own_model, system, shows_its_prices })
    }
}

pub async fn submit(visit: Visit, form: Form) -> Reply {
    let sides = Side::both(&form)?;
    let seen = sides.iter().all(|side| side.shows_its_prices);
    if !form.asks_to_save()? || !seen || live_release(&visit).await?.is_some() {
        return pair_page(visit, form).await;
    }
    let due = DueStep::read(&visit).await?;
    match save(&visit, &sides, &form).await {
        Ok((baseline, tests)) => editor::apply_first(&visit, due, baseline, &tests).await,
        Err(error) => form.refused(error, |form| pair_page(visit, form)).await,
    }
}

/// Returns the baseline's draft, and how the models' tests went.
async fn save(visit: &Visit, sides: &[Side; 2], form: &Form) -> Result<(Draft, String)> {
    let (baseline, candidate) = routes(sides)?;
    let mut tests = Vec::new();
    for side in sides {
        let Some(choice) = &side.own_model else { continue };
        let bound = price_form::read(form, side.prefix)?;
        tests.push(confirm(visit, choice, bound).await.map_err(|error| {
            let refusal = error.into_refusal();
            let field = format!("{}{}", side.prefix, refusal.field.as_deref().unwrap_or("model"));
            refusal.at(&field)
        })?);
    }
    let draft = |route| {
        let configuration = Configuration { routes: [(ANY_ROUTE.to_owned(), route)].into() };
        drafts::save(&visit.app, &visit.access, NewDraft { name: None, configuration })
    };
    let baseline = draft(baseline).await?;
    draft(candidate).await?;
    Ok((baseline, tests.join(" ")))
}

/// The candidate is the baseline, but for what its own fields say.
fn routes([today, instead]: &[Side; 2]) -> Result<(Route, Route), Refusal> {
    let unnamed = Refusal::invalid("Name the model that you use today.").at("baseline_model");
    let ModelChoice { connection_id, model } = today.own_model.clone().ok_or(unnamed)?;
    let baseline = Route {
        connection_id,
        model,
        system: today.system.clone(),
        system_from: None,
        parameters: Map::new(),
        max_output_tokens: None,
    };
    let mut candidate = Route { system: instead.system.clone().or(today.system.clone()), ..baseline.clone() };
    if let Some(ModelChoice { connection_id, model }) = instead.own_model.clone() {
        candidate = Route { connection_id, model, ..candidate };
    }
    require!(
        candidate != baseline,
        Refusal::invalid("Give the candidate another model or another prompt.").at("candidate_model")
    );
    Ok((baseline, candidate))
}

/// Confirms a model's prices and tests it, unless it answered before: a corrected form does not pay for that again.
async fn confirm(Visit { app, access, .. }: &Visit, choice: &ModelChoice, bound: NewBound) -> Result<String, Error> {
    let (id, model) = (choice.connection_id, choice.model.as_str());
    let connection = bounds::confirm(app, access, id, bound).await?;
    if connection.bounds.iter().any(|bound| bound.model == model && bound.answered_at.is_some()) {
        return Ok(format!("{model} has answered before."));
    }
    let test = connection_tests::run(app, access, id, model).await?;
    require!(test.answered, Refusal::invalid(report(&test)));
    Ok(report(&test))
}
