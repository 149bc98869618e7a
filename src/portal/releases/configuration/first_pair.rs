//! One page for a first baseline and its candidate: it confirms both prices, applies a release and saves a draft.

use askama::Template;
use serde::Deserialize;
use serde_json::Map;
use switchproof_domain::{
    id::ConnectionId,
    providers::connection::Purpose,
    refusal::{Code, Refusal},
    releases::{
        configuration::{ANY_ROUTE, Configuration, Route},
        prompt::SystemMode,
    },
    require,
    team::permission::Permission,
};
use tower_sessions::Session;

use super::{Connections, editor, live_release};
use crate::{
    app::{
        Error, Result,
        providers::{
            bounds::{self, NewBound},
            connection_tests, connections,
            views::ConnectionView,
        },
        releases::drafts::{self, Draft, NewDraft},
    },
    portal::{
        Form, Frame, Reply, Saved, Visit, filters,
        first_steps::DueStep,
        providers::{
            bounds::{offered, report},
            model_choice::ModelChoice,
            price_form::{self, PriceSource, Prices},
        },
        redirect, render, session,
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

impl PairPage {
    /// While a side's model is blank, the prices that were typed for it wait in hidden fields.
    fn waiting_prices(&self, prefix: &str) -> impl Iterator<Item = &(String, String)> {
        let is_a_price = |field: &str| !["connection", "model", "system"].contains(&field);
        self.form.fields().filter(move |(name, _)| name.strip_prefix(prefix).is_some_and(is_a_price))
    }
}

pub async fn open(visit: Visit, session: Session) -> Reply {
    let parked = session::unpark(&visit.app, &session, visit.frame.path()).await?;
    pair_page(visit, parked.unwrap_or_default()).await
}

async fn load_prices(
    visit: &Visit,
    connections: &[ConnectionView],
    prefix: &'static str,
    choice: &ModelChoice,
) -> Result<Prices> {
    let connection = connections.iter().find(|connection| connection.connection_id == choice.connection_id);
    Prices::load(visit, prefix, connection.ok_or(Code::ConnectionNotGranted)?, &choice.model).await
}

/// Returns both sides' prices as they are confirmed or listed now.
async fn saved_prices(visit: &Visit, sides: &[Side; 2]) -> Result<Saved> {
    let Connections(connections) = Connections::load(visit).await?;
    let mut form = Form::default();
    for side in sides {
        if let Some(choice) = &side.own_model {
            form = load_prices(visit, &connections, side.prefix, choice).await?.fill(form, PriceSource::Confirmed);
        }
    }
    Ok(Saved::new(form))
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
    let named = Side::both(&form)?;
    let mut sides = Vec::new();
    for side in &named {
        let mut prices = None;
        if let Some(choice) = &side.own_model {
            let loaded = load_prices(&visit, &connections, side.prefix, choice).await?;
            if !side.shows_its_prices() {
                let before = match &side.shown_for {
                    Some(shown) => load_prices(&visit, &connections, side.prefix, shown).await?.saved(),
                    None => Saved::new(Form::default()),
                };
                form = form.refilled(&before, &loaded.saved()).replaced(&loaded.field("shown_for"), choice);
            }
            prices = Some(loaded);
        }
        sides.push((side.prefix, prices));
    }
    let form = form.based_on(&saved_prices(&visit, &named).await?);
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
    shown_for: Option<ModelChoice>,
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
        Ok(Self { prefix, own_model, system, shown_for })
    }

    /// Nobody confirms prices that they have not seen, or that were filled in for another model.
    fn shows_its_prices(&self) -> bool {
        self.own_model.is_none() || self.own_model == self.shown_for
    }
}

#[derive(Deserialize)]
struct Errand {
    #[serde(default)]
    connect_another: bool,
}

pub async fn submit(visit: Visit, session: Session, mut form: Form) -> Reply {
    if form.parse::<Errand>()?.connect_another {
        visit.access.require(Permission::ConfigWrite)?;
        session::park(&visit.app, &session, visit.frame.path(), &form).await?;
        return redirect(format!("{}?for_pair=true", visit.frame.urls.new_connection()));
    }
    let sides = Side::both(&form)?;
    let seen = sides.iter().all(Side::shows_its_prices);
    if !form.asks_to_save()? || !seen || live_release(&visit).await?.is_some() {
        return pair_page(visit, form).await;
    }
    let due = DueStep::read(&visit).await?;
    let saving = async {
        form.catch_up(&saved_prices(&visit, &sides).await?)?;
        save(&visit, &sides, &form).await
    };
    match saving.await {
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
        system_mode: SystemMode::Replace,
        system_from: None,
        parameters: Map::new(),
        max_output_tokens: None,
        fallback: None,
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
    let is_new = connections::get(app, access, id).await?.bounds.iter().all(|known| known.model != model);
    let connection = bounds::confirm(app, access, id, bound).await?;
    if connection.bounds.iter().any(|bound| bound.model == model && bound.answered_at.is_some()) {
        return Ok(format!("{model} has answered before."));
    }
    let test = connection_tests::run(app, access, id, model).await?;
    // The likeliest cause is a mistyped name, which should not stay among the connection's models.
    if is_new && !test.answered {
        bounds::remove(app, access, id, model).await?;
    }
    require!(test.answered, Refusal::invalid(report(&test)));
    Ok(report(&test))
}
