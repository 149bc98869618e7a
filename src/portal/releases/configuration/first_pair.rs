//! One page for a first baseline and its candidate: it confirms both prices, applies a release and saves a draft.
//!
//! Where something is live already, it serves only to add the model of an imported log beside that.

use askama::Template;
use serde::Deserialize;
use switchproof_domain::{
    id::ConnectionId,
    providers::connection::Purpose,
    refusal::{Code, Refusal},
    releases::configuration::{ANY_ROUTE, Configuration, Route},
    require,
    runs::recorded::is_same_model,
    team::permission::Permission,
};
use tower_sessions::Session;

use super::{Connections, editor, live_release};
use crate::{
    app::{
        Error, Result,
        cases::served_models::{self, ServedModel, ServedRoute},
        providers::{
            bounds::{self, NewBound},
            connection_tests, connections,
            views::ConnectionView,
        },
        releases::drafts::{self, Draft, NewDraft},
    },
    portal::{
        Form, Frame, Reply, Saved, Visit, done, filters,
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
    /// This model served the cases' answers, and has no live route.
    logged: Option<ServedModel>,
    has_release: bool,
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
    let logged = served_models::lacking_a_route(&visit.app, &visit.access).await?;
    let has_release = live_release(&visit).await?.is_some();
    if connections.is_empty() || (has_release && logged.is_none()) {
        return redirect(visit.frame.urls.configuration());
    }
    if let Some(logged) = &logged {
        form = form.or("baseline_model", &logged.model);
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
    render(PairPage { frame: visit.frame, form, connections, sides, offered: models, unlisted, logged, has_release })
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
    let logged = served_models::lacking_a_route(&visit.app, &visit.access).await?;
    let has_release = live_release(&visit).await?.is_some();
    if !form.asks_to_save()? || !seen || (has_release && logged.is_none()) {
        return pair_page(visit, form).await;
    }
    if let Some(logged) = logged.as_ref().filter(|_| has_release) {
        let adding = async {
            form.catch_up(&saved_prices(&visit, &sides).await?)?;
            add_beside_what_is_live(&visit, &sides, &form, logged).await
        };
        return match adding.await {
            Ok(news) => done(visit.frame.urls.new_comparison(), news),
            Err(error) => form.refused(error, |form| pair_page(visit, form)).await,
        };
    }
    let due = DueStep::read(&visit).await?;
    let saving = async {
        form.catch_up(&saved_prices(&visit, &sides).await?)?;
        save(&visit, &sides, &form, logged.as_ref()).await
    };
    match saving.await {
        Ok((baseline, tests)) => editor::apply_first(&visit, due, baseline, &tests).await,
        Err(error) => form.refused(error, |form| pair_page(visit, form)).await,
    }
}

/// Returns the baseline's draft, and how the models' tests went.
async fn save(visit: &Visit, sides: &[Side; 2], form: &Form, logged: Option<&ServedModel>) -> Result<(Draft, String)> {
    let (baseline, candidate) = routes(sides)?;
    require!(
        candidate != baseline,
        Refusal::invalid("Give the candidate another model or another prompt.").at("candidate_model")
    );
    let tests = confirm_both(visit, sides, form, logged).await?;
    let draft = |route| {
        let configuration = Configuration { routes: [(ANY_ROUTE.to_owned(), route)].into() };
        drafts::save(&visit.app, &visit.access, NewDraft { name: None, configuration })
    };
    let baseline = draft(baseline).await?;
    draft(candidate).await?;
    Ok((baseline, tests))
}

/// Gives the logs' model a route of its own, and saves the candidate, if there is one, as a draft that changes it.
async fn add_beside_what_is_live(
    visit: &Visit,
    sides: &[Side; 2],
    form: &Form,
    logged: &ServedModel,
) -> Result<String> {
    let Visit { app, access, .. } = visit;
    let (baseline, candidate) = routes(sides)?;
    let other =
        Refusal::invalid(format!("Name {}, which served the log's answers.", logged.model)).at("baseline_model");
    require!(is_same_model(&logged.model, &baseline.model), other);
    let tests = confirm_both(visit, sides, form, Some(logged)).await?;
    let (model, route) = (baseline.model.clone(), Some(logged.route.clone()));
    let added =
        served_models::add_route(app, access, ServedRoute { connection_id: baseline.connection_id, model, route });
    let added = added.await?;
    if candidate != baseline {
        let mut configuration = drafts::get(app, access, added.draft_revision).await?.configuration;
        configuration.routes.insert(added.route, candidate);
        drafts::save(app, access, NewDraft { name: None, configuration }).await?;
    }
    Ok(format!("{tests} {} has a live route now, and no traffic has moved.", baseline.model))
}

/// Returns how the models' tests went. The logs' model has shown that it answers, so it is not called.
async fn confirm_both(visit: &Visit, sides: &[Side; 2], form: &Form, logged: Option<&ServedModel>) -> Result<String> {
    let mut tests = Vec::new();
    for side in sides {
        let Some(choice) = &side.own_model else { continue };
        let bound = price_form::read(form, side.prefix)?;
        let is_logged = logged.is_some_and(|logged| is_same_model(&logged.model, &choice.model));
        tests.push(confirm(visit, choice, bound, is_logged).await.map_err(|error| {
            let refusal = error.into_refusal();
            let field = format!("{}{}", side.prefix, refusal.field.as_deref().unwrap_or("model"));
            refusal.at(&field)
        })?);
    }
    Ok(tests.join(" "))
}

/// The candidate is the baseline, but for what its own fields say.
fn routes([today, instead]: &[Side; 2]) -> Result<(Route, Route), Refusal> {
    let unnamed = Refusal::invalid("Name the model that you use today.").at("baseline_model");
    let ModelChoice { connection_id, model } = today.own_model.clone().ok_or(unnamed)?;
    let baseline = Route { system: today.system.clone(), ..Route::as_it_is(connection_id, model) };
    let mut candidate = Route { system: instead.system.clone().or(today.system.clone()), ..baseline.clone() };
    if let Some(ModelChoice { connection_id, model }) = instead.own_model.clone() {
        candidate = Route { connection_id, model, ..candidate };
    }
    Ok((baseline, candidate))
}

/// Confirms a model's prices and tests it, unless it answered before: a corrected form does not pay for that again.
async fn confirm(
    Visit { app, access, .. }: &Visit,
    choice: &ModelChoice,
    bound: NewBound,
    is_logged: bool,
) -> Result<String, Error> {
    let (id, model) = (choice.connection_id, choice.model.as_str());
    let is_new = connections::get(app, access, id).await?.bounds.iter().all(|known| known.model != model);
    let connection = bounds::confirm(app, access, id, bound).await?;
    if is_logged || connection.bounds.iter().any(|bound| bound.model == model && bound.answered_at.is_some()) {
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
