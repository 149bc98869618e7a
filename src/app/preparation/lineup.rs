//! Who is compared with whom, and who judges. All of it is settled before anything is written, so that a mistake in
//! one model's name leaves nothing behind.

use itertools::Itertools;
use switchproof_domain::{
    cases::survey::{Grading, Survey},
    grading::judge::JudgeChoice,
    limits::SMALLEST_SAMPLE,
    providers::connection::Purpose,
    refusal::{Code, Refusal},
    releases::configuration::Configuration,
    require,
    runs::shortlists::{request::MOST_CANDIDATES, suggestion},
    text::{self, folded, listed},
};

use super::{NamedModel, Preparation, baseline::Baseline, models::PricedModel, offers::Offers};
use crate::{
    app::{Access, App, Error, Result},
    store,
};

pub(super) struct Lineup {
    pub grading: Grading,
    pub baseline: Baseline,
    /// Each has its name.
    pub candidates: Vec<(String, Configuration)>,
    pub judge: Option<JudgeChoice>,
    /// This holds every model that will be called, each once.
    pub models: Vec<PricedModel>,
    pub notices: Vec<String>,
}

struct Finder<'a> {
    app: &'a App,
    access: &'a Access,
    survey: &'a Survey,
    offers: Offers,
    is_judged: bool,
    found: Vec<PricedModel>,
}

/// Says which of the request's models a refusal is about, as in `candidates.2.price`.
fn about(place: &str) -> impl Fn(Error) -> Error {
    move |error| match error {
        Error::Refused(refusal) => {
            let field = format!("{place}.{}", refusal.field.as_deref().unwrap_or("model"));
            refusal.at(&field).into()
        }
        fault => fault,
    }
}

impl Lineup {
    pub async fn settle(app: &App, access: &Access, survey: &Survey, asked: &Preparation) -> Result<Self> {
        require!(survey.case_count >= SMALLEST_SAMPLE, Code::SampleSetEmpty);
        let count = format!("Choose 1 to {MOST_CANDIDATES} models to try.");
        require!((1..=MOST_CANDIDATES).contains(&asked.candidates.len()), Refusal::invalid(count).at("candidates"));
        let grading = match (&asked.judge, survey.grading()) {
            (Some(_), _) => Grading::Judge(survey.judge_mode()),
            (None, _) if !asked.checks.is_empty() && survey.has_answer_keys() => Grading::Checks,
            (None, proposed) => proposed,
        };
        let offers = Offers::read(app, access).await?;
        let is_judged = grading != Grading::Checks;
        let mut finder = Finder { app, access, survey, offers, is_judged, found: Vec::new() };
        let baseline = finder.baseline(asked.baseline.as_ref()).await.map_err(about("baseline"))?;

        let catalog = store::providers::connections::catalog(&mut app.db.read().await?, &access.scope).await?;
        let (mut candidates, mut notices) = (Vec::<(String, Configuration)>::new(), Vec::new());
        for (place, named) in asked.candidates.iter().enumerate() {
            let trying = async {
                let asked_for = finder.candidate(&baseline.configuration, named).await?;
                let fitted = survey.lengths.fitted(asked_for.clone(), &catalog);
                let name = name_of(named, &baseline.configuration)?;
                let is_new = candidates.iter().all(|(_, earlier)| *earlier != fitted);
                require!(is_new, Refusal::invalid(format!("{name} is chosen twice. Leave one out.")));
                if fitted != asked_for {
                    notices.push(format!("{name} goes without the settings that it would refuse."));
                }
                candidates.push((name, fitted));
                Ok::<_, Error>(())
            };
            trying.await.map_err(about(&format!("candidates.{place}")))?;
        }

        let mut judge = None;
        if let Grading::Judge(mode) = grading {
            let (named, found) = finder.judge(asked.judge.as_ref()).await.map_err(about("judge"))?;
            let NamedModel { system: rubric, max_output_tokens, parameters, .. } = named;
            let choice = JudgeChoice::new(found.connection_id, &found.model, mode);
            judge = Some(JudgeChoice { rubric, max_output_tokens, parameters, ..choice });
            finder.found.push(found);
        }
        Ok(Self { grading, baseline, candidates, judge, models: finder.found, notices })
    }
}

fn name_of(named: &NamedModel, baseline: &Configuration) -> Result<String, Refusal> {
    let model = named.model.trim();
    let is_todays = baseline.routes.values().any(|route| route.model == model);
    let own =
        if is_todays && named.system.is_some() { format!("{model} with another prompt") } else { model.to_owned() };
    text::name("name", named.name.as_ref().unwrap_or(&own))
}

impl Finder<'_> {
    /// Prices a model that answers the cases. `route_limit` is the output limit that its route sets.
    async fn add(&mut self, named: &NamedModel, route_limit: Option<i64>) -> Result<&PricedModel> {
        let connection = named.connection(&self.offers)?;
        connection.require_grant(Purpose::Comparison)?;
        let is_same = |found: &PricedModel| found.connection_id == connection.id && found.model == named.model.trim();
        if let Some(place) = self.found.iter().position(is_same) {
            return Ok(&self.found[place]);
        }
        let limit = route_limit.unwrap_or(self.survey.output_limit);
        let found = PricedModel::find(self.app, connection, named, limit).await?;
        if self.is_judged {
            found.require_family()?;
        }
        self.found.push(found);
        Ok(&self.found[self.found.len() - 1])
    }

    async fn baseline(&mut self, asked: Option<&NamedModel>) -> Result<Baseline> {
        let mut baseline = Baseline::read(self.app, self.access).await?;
        let (survey, mut unserved) = (self.survey, Vec::new());
        for name in &survey.routes {
            match baseline.configuration.route(name).map(|(_, route)| route) {
                Some(route) if asked.is_none_or(|asked| asked.is_served_by(route)) => {
                    let (price, family) =
                        asked.map(|asked| (asked.price.clone(), asked.family.clone())).unwrap_or_default();
                    let live = NamedModel { price, family, ..NamedModel::on(route.connection_id, &route.model) };
                    self.add(&live, route.max_output_tokens).await?;
                }
                _ => unserved.push(name.clone()),
            }
        }
        if !unserved.is_empty() {
            let logged =
                survey.served_model().map(|model| NamedModel { model: model.to_owned(), ..NamedModel::default() });
            let named =
                asked.cloned().or(logged).ok_or_else(|| Refusal::invalid("Name the model that you use today."))?;
            let connection = self.add(&named, None).await?.connection_id;
            baseline.route(self.app, self.access, unserved, connection, &named).await?;
        }
        Ok(baseline)
    }

    /// Returns the baseline with this model on every route that the cases reach.
    async fn candidate(&mut self, baseline: &Configuration, named: &NamedModel) -> Result<Configuration> {
        let survey = self.survey;
        let reached = survey.routes.iter().filter_map(|name| baseline.route(name)).collect_vec();
        let route_limit = reached.iter().filter_map(|(_, route)| route.max_output_tokens).max();
        let found = self.add(named, route_limit).await?;
        let requested = survey.routes.iter().map(String::as_str);
        let mut changed = suggestion::with_model(baseline, requested, found.connection_id, &found.model);
        for (name, _) in reached {
            changed.routes.entry(name.to_owned()).and_modify(|route| named.shape(route));
        }
        changed.validate()?;
        let same = format!("{} is what you use today. Choose another model, or give it another prompt.", found.model);
        require!(changed != *baseline, Refusal::invalid(same));
        Ok(changed)
    }

    async fn judge(&self, asked: Option<&NamedModel>) -> Result<(NamedModel, PricedModel)> {
        let families = self.found.iter().filter_map(|found| found.family.clone()).unique().collect_vec();
        let none_other = format!(
            "These cases need a judge from another family than {}, and no connection offers one with a known price. \
             Name a judge, or connect another provider.",
            listed(&families)
        );
        let proposed = || self.offers.judge(&families).map(|offer| NamedModel::on(offer.connection_id, &offer.model));
        let named = asked.cloned().or_else(proposed).ok_or_else(|| Refusal::invalid(none_other))?;
        let found = PricedModel::find(self.app, named.connection(&self.offers)?, &named, 0).await?;
        let family = found.require_family()?;
        let is_other = |other: &PricedModel| {
            other.model != found.model && other.family.as_deref().map(folded) != Some(folded(&family))
        };
        let own =
            format!("{} is of the family {family}, as is a model that it would judge. Choose another.", found.model);
        require!(self.found.iter().all(is_other), Refusal::new(Code::JudgeSameFamilyRefused, own));
        Ok((named, found))
    }
}
