//! What the page saves: prices, the baseline's route, the candidate's draft and any judge.

use switchproof_domain::{
    grading::judge::{JudgeChoice, JudgeMode},
    refusal::Refusal,
    releases::configuration::{ANY_ROUTE, Configuration, Route},
    require,
    runs::recorded::is_same_model,
};

use super::{Side, Sides};
use crate::{
    app::{
        Error, Result,
        cases::served_models::{self, ServedModel, ServedRoute},
        grading::scorers::{self, NewScorer},
        providers::{
            bounds::{self, NewBound},
            connection_tests, connections,
        },
        releases::drafts::{self, Draft, NewDraft},
    },
    portal::{
        Form, Visit,
        grading::grant_judging,
        providers::{bounds::report, model_choice::ModelChoice, price_form},
    },
};

/// Returns the baseline's draft, and how the models' tests went.
pub(super) async fn as_first_release(
    visit: &Visit,
    sides: &Sides,
    form: &Form,
    logged: Option<&ServedModel>,
) -> Result<(Draft, String)> {
    let (baseline, candidate) = routes(sides)?;
    require!(
        candidate != baseline,
        Refusal::invalid("Give the candidate another model or another prompt.").at("candidate_model")
    );
    let tests = confirm_models(visit, sides, form, logged).await?;
    let draft = |route| {
        let configuration = Configuration { routes: [(ANY_ROUTE.to_owned(), route)].into() };
        drafts::save(&visit.app, &visit.access, NewDraft { name: None, configuration })
    };
    let baseline = draft(baseline).await?;
    draft(candidate).await?;
    Ok((baseline, tests))
}

/// Gives the logs' model a route of its own, and saves the candidate, if there is one, as a draft that changes it.
pub(super) async fn beside_what_is_live(
    visit: &Visit,
    sides: &Sides,
    form: &Form,
    logged: &ServedModel,
) -> Result<String> {
    let Visit { app, access, .. } = visit;
    let (baseline, candidate) = routes(sides)?;
    let other =
        Refusal::invalid(format!("Name {}, which served the log's answers.", logged.model)).at("baseline_model");
    require!(is_same_model(&logged.model, &baseline.model), other);
    let tests = confirm_models(visit, sides, form, Some(logged)).await?;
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
async fn confirm_models(visit: &Visit, sides: &Sides, form: &Form, logged: Option<&ServedModel>) -> Result<String> {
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
    if let [.., Side { own_model: Some(judge), .. }] = sides {
        add_judge(visit, judge).await?;
    }
    Ok(tests.join(" "))
}

/// A log has no answer key, so its judge compares the two answers.
async fn add_judge(visit: &Visit, ModelChoice { connection_id, model }: &ModelChoice) -> Result<()> {
    let judge = Some(JudgeChoice::new(*connection_id, model, JudgeMode::Pairwise));
    let new = NewScorer {
        name: format!("{model}, comparing answers"),
        settings: None,
        checks: Vec::new(),
        judge,
        controls: None,
    };
    scorers::prepare(&visit.app, &visit.access, new).await?;
    grant_judging(visit, *connection_id).await
}

/// The candidate is the baseline, but for what its own fields say.
fn routes([today, instead, _]: &Sides) -> Result<(Route, Route), Refusal> {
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
