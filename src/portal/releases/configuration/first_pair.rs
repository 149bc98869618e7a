//! One page for a first baseline and its candidate: it confirms both prices, applies a release and saves a draft.

use askama::Template;
use serde_json::Map;
use switchproof_domain::{
    id::ConnectionId,
    providers::connection::Purpose,
    refusal::{Code, Refusal},
    releases::configuration::{ANY_ROUTE, Configuration, Route},
    require,
    team::permission::Permission,
};

use super::{Connections, editor, live_release, route_form::choice};
use crate::{
    app::{
        Error, Result,
        providers::{bounds, connection_tests, connections::ConnectionView},
        releases::drafts::{self, Draft, NewDraft},
    },
    portal::{
        Form, Frame, Reply, Visit,
        first_steps::Due,
        providers::{
            bounds::{offered, report},
            price_form::{self, Prices},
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
    /// Each side's prefix, and its prices once it names a model of its own.
    sides: Vec<(&'static str, Option<Prices>)>,
    offered: Vec<String>,
    /// Connections whose provider gave no list of models, and why.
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
    let mut sides = Vec::new();
    for side in [BASELINE, CANDIDATE] {
        form = form.or(&format!("{side}connection"), connections[0].connection_id);
        let mut prices = None;
        if let Some((id, model)) = own_model(&form, side) {
            let connection = connections.iter().find(|connection| connection.connection_id == id);
            let loaded = Prices::load(&visit, side, connection.ok_or(Code::ConnectionNotGranted)?, &model).await?;
            if !shows_its_prices(&form, side) {
                form = loaded.fill(form, false).replaced(&loaded.field("shown_for"), choice(&id, &model));
            }
            prices = Some(loaded);
        }
        sides.push((side, prices));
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

/// The candidate has none when it only tries another prompt.
fn own_model(form: &Form, side: &str) -> Option<(ConnectionId, String)> {
    let named = |side| {
        let fields = form.part(side);
        let model = Some(fields.get("model").trim().to_owned()).filter(|model| !model.is_empty());
        fields.value("connection").ok().zip(model)
    };
    named(side).filter(|model| side == BASELINE || named(BASELINE).as_ref() != Some(model))
}

/// Nobody confirms prices that they have not seen, or that were filled in for another model.
fn shows_its_prices(form: &Form, side: &str) -> bool {
    own_model(form, side).is_none_or(|(id, model)| form.has(format!("{side}shown_for"), choice(&id, &model)))
}

pub async fn submit(visit: Visit, form: Form) -> Reply {
    let seen = shows_its_prices(&form, BASELINE) && shows_its_prices(&form, CANDIDATE);
    if !form.has("action", "save") || !seen || live_release(&visit).await?.is_some() {
        return pair_page(visit, form).await;
    }
    let due = Due::read(&visit).await?;
    match save(&visit, &form).await {
        Ok((baseline, tests)) => editor::apply_first(&visit, due, baseline, &tests).await,
        Err(error) => form.refused(error, |form| pair_page(visit, form)).await,
    }
}

/// Returns the baseline's draft, and how the models' tests went.
async fn save(visit: &Visit, form: &Form) -> Result<(Draft, String)> {
    let (baseline, candidate) = routes(form)?;
    let mut tests = Vec::new();
    for side in [BASELINE, CANDIDATE] {
        let Some((id, model)) = own_model(form, side) else { continue };
        tests.push(confirm(visit, id, &model, &form.part(side)).await.map_err(|error| {
            let refusal = error.into_refusal();
            let field = format!("{side}{}", refusal.field.as_deref().unwrap_or("model"));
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
fn routes(form: &Form) -> Result<(Route, Route), Refusal> {
    let prompt = |side| Some(form.part(side).get("system").to_owned()).filter(|prompt| !prompt.trim().is_empty());
    let unnamed = Refusal::invalid("Name the model that you use today.").at("baseline_model");
    let (connection_id, model) = own_model(form, BASELINE).ok_or(unnamed)?;
    let baseline = Route {
        connection_id,
        model,
        system: prompt(BASELINE),
        system_from: None,
        parameters: Map::new(),
        max_output_tokens: None,
    };
    let (connection_id, model) = own_model(form, CANDIDATE).unwrap_or((connection_id, baseline.model.clone()));
    let candidate = Route { connection_id, model, system: prompt(CANDIDATE).or(prompt(BASELINE)), ..baseline.clone() };
    require!(
        candidate != baseline,
        Refusal::invalid("Give the candidate another model or another prompt.").at("candidate_model")
    );
    Ok((baseline, candidate))
}

/// Confirms a model's prices and tests it, unless it answered before: a corrected form does not pay for that again.
async fn confirm(
    Visit { app, access, .. }: &Visit,
    id: ConnectionId,
    model: &str,
    fields: &Form,
) -> Result<String, Error> {
    let connection = bounds::confirm(app, access, id, price_form::read(fields)?).await?;
    if connection.bounds.iter().any(|bound| bound.model == model && bound.answered_at.is_some()) {
        return Ok(format!("{model} has answered before."));
    }
    let test = connection_tests::run(app, access, id, model).await?;
    require!(test.answered, Refusal::invalid(report(&test)));
    Ok(report(&test))
}
