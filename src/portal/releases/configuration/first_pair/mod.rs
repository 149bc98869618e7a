//! One page for a first baseline and its candidate: it confirms both prices, applies a release and saves a draft.
//!
//! Where something is live already, it serves only to add the model of an imported log beside that.

mod saving;

use askama::Template;
use serde::Deserialize;
use switchproof_domain::{
    grading::judge::JudgeMode,
    id::ConnectionId,
    providers::connection::Purpose,
    refusal::{Code, Refusal},
    team::permission::Permission,
};
use tower_sessions::Session;

use super::{Connections, editor, live_release};
use crate::{
    app::{
        Paging, Result,
        cases::served_models::{self, ServedModel},
        grading::scorers,
        providers::views::ConnectionView,
    },
    portal::{
        Form, Frame, Reply, Saved, Visit, done, filters,
        first_steps::DueStep,
        providers::{
            bounds::offered,
            model_choice::ModelChoice,
            price_form::{PriceSource, Prices},
        },
        redirect, render, session,
    },
};

/// Each side's fields start with its prefix.
const BASELINE: &str = "baseline_";
const CANDIDATE: &str = "candidate_";
const JUDGE: &str = "judge_";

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

/// Returns the sides' prices as they are confirmed or listed now.
async fn saved_prices(visit: &Visit, sides: &Sides) -> Result<Saved> {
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
    connections.retain(|connection| !connection.archived && connection.grants.contains(&Purpose::Comparison));
    let logged = served_models::lacking_a_route(&visit.app, &visit.access).await?;
    let has_release = live_release(&visit).await?.is_some();
    if connections.is_empty() || (has_release && logged.is_none()) {
        return redirect(visit.frame.urls.configuration());
    }
    if let Some(logged) = &logged {
        form = form.or("baseline_model", &logged.model);
    }
    for side in [BASELINE, CANDIDATE, JUDGE] {
        form = form.or(&format!("{side}connection"), connections[0].connection_id);
    }
    let named = Side::all(&form)?;
    let mut sides = Vec::new();
    let asks_for_judge = logged.is_some() && !has_pairwise_judge(&visit).await?;
    for side in named.iter().filter(|side| side.prefix != JUDGE || asks_for_judge) {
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

async fn has_pairwise_judge(Visit { app, access, .. }: &Visit) -> Result<bool> {
    let saved = scorers::list(app, access, Paging::ALL).await?.items;
    Ok(saved.iter().filter_map(|offer| offer.scorer.judge.as_ref()).any(|judge| judge.mode == JudgeMode::Pairwise))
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

/// The baseline, the candidate, and the judge that a log calls for.
type Sides = [Side; 3];

struct Side {
    prefix: &'static str,
    /// The candidate has none when it only tries another prompt.
    own_model: Option<ModelChoice>,
    system: Option<String>,
    shown_for: Option<ModelChoice>,
}

impl Side {
    fn all(form: &Form) -> Result<Sides, Refusal> {
        let baseline = Self::read(form, BASELINE, None)?;
        let candidate = Self::read(form, CANDIDATE, baseline.own_model.as_ref())?;
        Ok([baseline, candidate, Self::read(form, JUDGE, None)?])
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
    let sides = Side::all(&form)?;
    let seen = sides.iter().all(Side::shows_its_prices);
    let logged = served_models::lacking_a_route(&visit.app, &visit.access).await?;
    let has_release = live_release(&visit).await?.is_some();
    if !form.asks_to_save()? || !seen || (has_release && logged.is_none()) {
        return pair_page(visit, form).await;
    }
    if let Some(logged) = logged.as_ref().filter(|_| has_release) {
        let adding = async {
            form.catch_up(&saved_prices(&visit, &sides).await?)?;
            saving::beside_what_is_live(&visit, &sides, &form, logged).await
        };
        return match adding.await {
            Ok(news) => done(visit.frame.urls.new_comparison(), news),
            Err(error) => form.refused(error, |form| pair_page(visit, form)).await,
        };
    }
    let due = DueStep::read(&visit).await?;
    let saving = async {
        form.catch_up(&saved_prices(&visit, &sides).await?)?;
        saving::as_first_release(&visit, &sides, &form, logged.as_ref()).await
    };
    match saving.await {
        Ok((baseline, tests)) => editor::apply_first(&visit, due, baseline, &tests).await,
        Err(error) => form.refused(error, |form| pair_page(visit, form)).await,
    }
}
