//! The one form of a shortlist: tick drafts or models, and it saves what is missing and goes on to the preflight.

use askama::Template;
use itertools::Itertools;
use serde::Deserialize;
use switchproof_domain::{
    id::{ComparisonId, ShortlistId},
    money::NanoUsd,
    refusal::Refusal,
    results::cost::Reduction,
    runs::{
        plan::{DEFAULT_CONCURRENCY, DEFAULT_TIMEOUT_SECONDS},
        rule::Rule,
        shortlists::request::{ShortlistRequest, require_candidate_count},
    },
    team::permission::Permission,
};

use crate::{
    app::{
        Paging, Result,
        grading::scorers::OfferedScorer,
        money::budget,
        preparation::offers::Offer,
        releases::Release,
        runs::{
            comparisons::{self, Comparison},
            samples::{self, SampleVersion},
            served_answers,
            shortlists::{
                self, Shortlist, plans,
                suggestions::{self, Suggestions},
            },
        },
    },
    portal::{
        Form, Frame, Id, Reply, Visit, filters,
        providers::model_choice::ModelChoice,
        redirect,
        releases::configuration::live_release,
        render,
        runs::builder::{
            bar_form,
            plan_form::{self, Candidate, Picked},
        },
    },
};

#[derive(Template)]
#[template(path = "shortlists/form.html")]
struct FormPage {
    frame: Frame,
    form: Form,
    comparison: Comparison,
    live: Release,
    sample: SampleVersion,
    scorers: Vec<OfferedScorer>,
    suggestions: Suggestions,
    /// This is the newest shortlist that has ended, whose answers can be reused.
    earlier: Option<Shortlist>,
    offers_recorded: bool,
    /// This reads the rule back, or says what is wrong with it.
    sentence: Result<String, Refusal>,
    remaining: NanoUsd,
}

impl FormPage {
    fn saving(&self, cost: &NanoUsd) -> Option<String> {
        let live = self.suggestions.live_cost.filter(|live| *live > NanoUsd::ZERO)?;
        Some(Reduction { numerator_nano_usd: live - *cost, denominator_nano_usd: live }.phrase())
    }

    fn choice(model: &Offer) -> ModelChoice {
        ModelChoice::new(&model.connection_id, &model.model)
    }
}

#[derive(Deserialize)]
struct Ticked {
    #[serde(default)]
    candidates: Vec<Candidate>,
    #[serde(default)]
    models: Vec<ModelChoice>,
    reuse_shortlist: Option<ShortlistId>,
}

/// Lists the fields that make a shortlist, without whatever else the form holds.
pub fn fields(form: &Form) -> Form {
    let own = form
        .fields()
        .filter(|(name, value)| matches!(name.as_str(), "candidates" | "reuse_shortlist") && !value.is_empty());
    plan_form::fields(form).chain(own.cloned()).collect()
}

pub fn from_request(request: &ShortlistRequest) -> Form {
    let mut form = Form::default();
    for candidate in &request.candidates {
        let plan = plan_form::from_request(&request.plan_for(*candidate));
        let named = plan.get("candidate").to_owned();
        form = plan.fields().fold(form, |form, (name, value)| form.or(name, value)).with("candidates", named);
    }
    let form = form.without(|name| name == "candidate" || name == "stop_early");
    request.reuse_shortlist_id.into_iter().fold(form, |form, earlier| form.with("reuse_shortlist", earlier))
}

pub async fn request(visit: &Visit, comparison: &Comparison, form: &Form) -> Result<ShortlistRequest> {
    let Ticked { candidates, reuse_shortlist, .. } = form.parse()?;
    require_candidate_count(candidates.len())?;
    let plan =
        plan_form::request(visit, comparison, &form.clone().replaced("candidate", form.get("candidates"))).await?;
    let candidates = candidates.into_iter().map(|candidate| candidate.0).collect();
    Ok(ShortlistRequest { reuse_shortlist_id: reuse_shortlist, ..ShortlistRequest::like(plan, candidates) })
}

pub async fn open(visit: Visit, Id(id): Id<ComparisonId>, form: Form) -> Reply {
    let comparison = comparisons::get(&visit.app, &visit.access, id).await?;
    page(visit, comparison, form).await
}

pub async fn page(visit: Visit, comparison: Comparison, form: Form) -> Reply {
    let (Visit { app, access, frame }, id) = (&visit, comparison.comparison_id);
    access.require(Permission::TestsRun)?;
    let picked: Picked = form.parse()?;
    let samples = samples::list(app, access, id, Paging::LONGEST_PAGE).await?.items;
    let sample = samples.iter().find(|sample| Some(sample.version) == picked.sample).or(samples.first()).cloned();
    let scorers = plan_form::scorers(&visit, &comparison, sample.as_ref().map(|sample| sample.version), None).await?;
    let (Some(live), Some(sample), Some(scorer), true) =
        (live_release(&visit).await?, sample, scorers.first(), frame.can_read_content())
    else {
        // The builder lists what is missing, each with its fix.
        return redirect(frame.urls.builder(&id));
    };

    let shortlists = shortlists::list(app, access, id, Paging::first(1)).await?.items;
    let earlier = shortlists.into_iter().find(|shortlist| !shortlist.is_going());
    let served = served_answers::tally(app, access, id, sample.version, served_answers::CASES_TRIED).await?;
    let offers_recorded = served.is_some_and(|served| served.standing > 0);
    // A form that names its baseline is whole, so a box that it leaves out is a box not ticked.
    let mut form = form;
    if picked.baseline.is_none() {
        form = bar_form::with_rule(form, &Rule::proposed(comparison.kind, sample.case_count));
        if offers_recorded {
            form = form.or("recorded", true);
        }
        form = earlier.iter().fold(form, |form, earlier| form.or("reuse_shortlist", earlier.shortlist_id));
    }
    let form = form
        .or("scorer", scorer.scorer.rubric_digest)
        .or("concurrency", DEFAULT_CONCURRENCY)
        .or("timeout_seconds", DEFAULT_TIMEOUT_SECONDS);
    let sentence = bar_form::rule(&form, comparison.kind)
        .and_then(|rule| rule.validate(comparison.kind, sample.case_count).map(|()| rule.sentence(sample.case_count)));
    // htmx asks only for the bar's sentence, and the suggestions call every provider for its models.
    let suggestions = match frame.partial {
        true => Suggestions::default(),
        false => suggestions::list(app, access, id, sample.version).await?,
    };
    let remaining = budget::get(app, access).await?.remaining_nano_usd;
    let frame = visit.frame;
    render(FormPage {
        frame,
        form,
        comparison,
        live,
        sample,
        scorers,
        suggestions,
        earlier,
        offers_recorded,
        sentence,
        remaining,
    })
}

pub async fn submit(visit: Visit, Id(id): Id<ComparisonId>, mut form: Form) -> Reply {
    let comparison = comparisons::get(&visit.app, &visit.access, id).await?;
    if !form.asks_to_save()? {
        return page(visit, comparison, form).await;
    }
    match complete(&visit, &comparison, &mut form).await {
        Ok(whole) => redirect(visit.frame.urls.shortlist_preflight(&id, &fields(&whole).encoded())),
        Err(error) => form.refused(error, |form| page(visit, comparison, form)).await,
    }
}

/// Turns the form's ticked models into ticked drafts, and returns it with a ceiling proposed if it has none.
async fn complete(visit: &Visit, comparison: &Comparison, form: &mut Form) -> Result<Form> {
    let (Visit { app, access, .. }, id) = (visit, comparison.comparison_id);
    access.require(Permission::TestsRun)?;
    let Ticked { candidates, models, .. } = form.parse()?;
    require_candidate_count(candidates.len() + models.len())?;
    if !models.is_empty() {
        let sample = form.parse::<Picked>()?.sample.unwrap_or(comparison.current_sample_version);
        let models = models.into_iter().map(|choice| (choice.connection_id, choice.model)).collect_vec();
        let drafted = suggestions::draft_models(app, access, id, sample, &models).await?;
        let is_new = |revision: &i64| !form.has("candidates", revision);
        let drafted = drafted.into_iter().filter(is_new).collect_vec();
        let without_models = form.clone().without(|name| name == "models");
        *form = drafted.into_iter().fold(without_models, |form, revision| form.with("candidates", revision));
    }
    if !form.get("ceiling").trim().is_empty() {
        return request(visit, comparison, form).await.map(|_| form.clone());
    }
    let unbounded = request(visit, comparison, &form.clone().replaced("ceiling", 1)).await?;
    let no_room = Refusal::invalid("The budget has too little left for this shortlist. Raise it, or use fewer cases.");
    let ceiling = plans::proposed_ceiling(app, access, id, &unbounded).await?.ok_or(no_room.at("ceiling"))?;
    Ok(form.clone().replaced("ceiling", ceiling.nano().plain()))
}
