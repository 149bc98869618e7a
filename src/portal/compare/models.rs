//! The third screen: what the file holds, today's model, and the models to try.

use askama::Template;
use itertools::Itertools;
use switchproof_domain::{
    cases::survey::{Grading, Survey},
    digest::Digest,
    grading::judge::JudgeMode,
    money::{NanoUsd, pricing::Price},
    providers::{chat::ChatRequest, family},
    releases::configuration::Configuration,
    results::cost::Reduction,
    runs::recorded::is_same_model,
    text::{self, counted},
};
use time::Date;
use tower_sessions::Session;

use super::{
    RETURN,
    choices::{self, BASELINE, Choices, JUDGE},
    today::{PROPOSED, can_be_live, names_no_route, todays_routes, with_proposals},
};
use crate::{
    app::preparation::{
        self,
        baseline::Baseline,
        offers::{CostedOffer, Offer, Offers},
    },
    portal::{
        Form, Frame, Id, Reply, Visit, cases::reading::Reading, filters, providers::model_choice::ModelChoice,
        redirect, render, session,
    },
};

#[derive(Template)]
#[template(path = "compare/models.html")]
struct ModelsPage {
    frame: Frame,
    form: Form,
    upload: Digest,
    reading: Reading,
    offers: Offers,
    live: Baseline,
    is_protected: bool,
    /// This is today's routes, as the form stands.
    today: Configuration,
    today_cost: Option<NanoUsd>,
    likeliest: Vec<Row>,
    others: Vec<Row>,
}

/// A model that can be ticked.
struct Row {
    choice: ModelChoice,
    prefix: String,
    provider: String,
    price: Option<Price>,
    has_family: bool,
    shuts_down_on: Option<Date>,
    cost: Option<NanoUsd>,
}

impl Row {
    fn new((offer, cost): CostedOffer) -> Self {
        let choice = ModelChoice::new(&offer.connection_id, &offer.model);
        let Offer { connection_name: provider, price, family, shuts_down_on, .. } = offer;
        Self { provider, price, has_family: family.is_some(), shuts_down_on, cost, ..Self::unlisted(choice) }
    }

    fn unlisted(choice: ModelChoice) -> Self {
        let prefix = choices::prefix_of(&choice);
        Self {
            choice,
            prefix,
            provider: String::new(),
            price: None,
            has_family: false,
            shuts_down_on: None,
            cost: None,
        }
    }
}

impl ModelsPage {
    /// Lists the fields that only carry what the page was shown with.
    fn hidden_fields(&self) -> Vec<String> {
        let last_proposals = PROPOSED.iter().map(|field| format!("proposed_{field}"));
        ["header_line", "encoding", "live_release"].map(str::to_owned).into_iter().chain(last_proposals).collect()
    }

    fn survey(&self) -> &Survey {
        &self.reading.preview.survey
    }

    fn offers_live(&self) -> bool {
        can_be_live(&self.live.configuration, self.survey())
    }

    /// Lists the live routes that may take the cases, each with its model.
    fn live_routes(&self) -> Vec<(&str, &str)> {
        let (live, survey) = (&self.live.configuration, self.survey());
        let names =
            if names_no_route(survey) { live.routes.keys().collect_vec() } else { survey.routes.iter().collect() };
        let routes = names.into_iter().filter_map(|name| live.route(name));
        routes.map(|(name, route)| (name, route.model.as_str())).unique().collect()
    }

    fn live_models(&self) -> String {
        self.live_routes().into_iter().map(|(_, model)| model).unique().join(", ")
    }

    fn chooses_live_route(&self) -> bool {
        names_no_route(self.survey())
    }

    fn first_request(&self) -> Option<ChatRequest> {
        let first = self.reading.preview.outcome.as_ref().ok()?.cases.first()?;
        let resolved = self.today.resolve(&first.route, first.request());
        let mut request = resolved.map_or_else(|_| first.request(), |resolved| resolved.request);
        request.remove_model_and_streaming();
        Some(request)
    }

    fn is_judged(&self) -> bool {
        self.survey().grading() != Grading::Checks
    }

    fn summary(&self) -> String {
        let cases = counted(self.survey().case_count, "case");
        let grading = match self.survey().grading() {
            Grading::Checks => "Each answer is checked against the file’s own, which is free",
            Grading::Judge(JudgeMode::Pairwise) => "With no answer key to check, a judge compares the two answers",
            Grading::Judge(_) => "A judge grades each answer against the file’s own",
        };
        format!("{cases}. {grading}.")
    }

    fn offer_of(&self, model: &str) -> Option<&Offer> {
        offer_of(&self.offers, model)
    }

    fn todays_price(&self) -> Option<&Price> {
        self.offer_of(self.form.get("baseline_model"))?.price.as_ref()
    }

    fn proposed_judge(&self) -> Option<&Offer> {
        let ticked = self.likeliest.iter().chain(&self.others).filter(|row| self.form.has("models", &row.choice));
        let todays = self.today.routes.values().map(|route| route.model.as_str());
        let family_of = |model: &str| {
            let mut on_any_connection = self.offers.models.iter().filter(|offer| is_same_model(model, &offer.model));
            let declared = on_any_connection.find_map(|offer| offer.family.as_deref());
            family::declared_or_known(model, declared).unwrap_or_default()
        };
        let compared = todays.chain(ticked.map(|row| row.choice.model.as_str()));
        self.offers.judge(&compared.filter_map(family_of).collect_vec())
    }

    fn saving(&self, cost: &NanoUsd) -> Option<String> {
        let today = self.today_cost.filter(|today| *today > NanoUsd::ZERO)?;
        Some(Reduction { numerator_nano_usd: today - *cost, denominator_nano_usd: today }.phrase())
    }

    fn typed_places(&self) -> Vec<String> {
        choices::typed_places(&self.form)
    }

    /// Says whether any field with this prefix is filled in or at fault.
    fn is_in_use(&self, prefix: &str) -> bool {
        let at_fault = self.form.refusal().and_then(|refusal| refusal.field.as_deref());
        at_fault.is_some_and(|field| field.starts_with(prefix))
            || self.form.fields().any(|(name, value)| name.starts_with(prefix) && !value.is_empty())
    }

    /// Says whether a typed model's price and family must be given, or have been.
    fn opens_details(&self, prefix: &str) -> bool {
        let field = |name: &str| format!("{prefix}{name}");
        let is_used = |name: &&str| self.is_in_use(&field(name));
        let lacks = |offer: &Offer| offer.price.is_none() || (self.is_judged() && offer.family.is_none());
        let is_lacking = match self.form.get(field("model")) {
            "" => self.offers.models.iter().all(lacks),
            model => self.offer_of(model).is_none_or(lacks),
        };
        is_lacking || ["input", "output", "family", "connection"].iter().any(is_used)
    }

    fn ticks_another(&self) -> bool {
        self.others.iter().any(|row| self.form.has("models", &row.choice))
    }

    /// Where a refusal marks a field of this page, that is where it is put right.
    fn is_fixed_elsewhere(&self) -> bool {
        let field = self.form.refusal().and_then(|refusal| refusal.field.as_deref());
        field.is_none_or(|field| field.starts_with(BASELINE) && self.form.has("today", "live"))
    }
}

fn offer_of<'a>(offers: &'a Offers, model: &str) -> Option<&'a Offer> {
    let mut all = offers.models.iter();
    all.clone().find(|offer| offer.model == model).or_else(|| all.find(|offer| is_same_model(model, &offer.model)))
}

pub async fn open(visit: Visit, Id(upload): Id<Digest>, session: Session, form: Form) -> Reply {
    let parked = session::unpark(&visit.app, &session, visit.frame.path()).await?;
    // The import's page brings its columns along, and a route that today's model decides here.
    page(visit, upload, parked.unwrap_or(form.without(|field| field == "route"))).await
}

pub async fn page(visit: Visit, upload: Digest, form: Form) -> Reply {
    let Visit { app, access, .. } = &visit;
    preparation::require_preparer(access)?;
    let reading = Reading::new(&visit, upload, form).await?;
    let (offers, live) = (Offers::read(app, access).await?, Baseline::read(app, access).await?);
    let Some(connection) = offers.connections.first().map(|connection| connection.id) else {
        return redirect(format!("{}?{RETURN}={upload}", visit.frame.urls.new_connection()));
    };
    let mut form = reading.form.clone();
    if reading.preview.outcome.is_ok() {
        form = with_proposals(&visit, form, &reading, &live).await?;
    }
    let form = form.replaced("live_release", live.release().map(|id| id.to_string()).unwrap_or_default());

    let choices: Choices = form.parse()?;
    let today = todays_routes(&form, &choices, &live.configuration, connection);
    let calls = reading.preview.survey.lengths.through(&today);
    let today_cost = calls.cost(|_, model| offer_of(&offers, model)?.price.as_ref());
    let (likeliest, others) = offers.candidates(&calls, today_cost);
    let is_offered = |row: &Row| {
        let is_todays = today.routes.values().all(|route| route.model == row.choice.model);
        choices.models.contains(&row.choice) || !is_todays
    };
    let rows = |offers: Vec<CostedOffer>| offers.into_iter().map(Row::new).filter(is_offered).collect_vec();
    let (mut likeliest, others) = (rows(likeliest), rows(others));
    // A provider that has stopped listing its models takes no tick away.
    let is_shown = |ticked: &ModelChoice| likeliest.iter().chain(&others).any(|row| row.choice == *ticked);
    let unlisted = choices.models.iter().filter(|ticked| !is_shown(ticked)).cloned().map(Row::unlisted).collect_vec();
    likeliest.extend(unlisted);
    let is_protected = access.environment.protected;
    let frame = visit.frame;
    render(ModelsPage {
        frame,
        form,
        upload,
        reading,
        offers,
        live,
        is_protected,
        today,
        today_cost,
        likeliest,
        others,
    })
}
