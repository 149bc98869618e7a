//! The preflight page, and the one button that starts a run.

use askama::Template;
use axum::{
    Router,
    routing::{get, post},
};
use switchproof_domain::{
    digest::Digest,
    id::ComparisonId,
    money::NanoUsd,
    refusal::{Code, Refusal},
    runs::{ceiling::Funding, refused_parameters, slot::Arm},
    text::listed,
};

use super::builder::{self, plan_form};
use crate::{
    app::{
        App, Error,
        money::purchases::Approval,
        results,
        runs::{
            Run, RunRef,
            comparisons::{self, Comparison},
            plans::{self, Preflight},
            refused_parameters::drop_in_draft,
            repeats::OtherRun,
            starts::{self, Start},
        },
    },
    portal::{Form, Frame, Id, Path, Reply, Urls, Visit, done, filters, redirect, render, warned},
};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/comparisons/{comparison}/preflight", get(show))
        .route("/e/{env}/comparisons/{comparison}/drop-parameters", post(drop_parameters))
        .route("/e/{env}/comparisons/{comparison}/runs", post(start))
        .route("/e/{env}/comparisons/{comparison}/runs/{run}/gaps", get(fill_gaps))
}

/// Where a plan comes from decides how it is changed and started.
pub struct Origin {
    /// This address starts it, and takes the `fields` beside the approval.
    pub start: String,
    pub fields: Vec<(String, String)>,
    pub change: String,
    /// This address takes the `fields` too, and redrafts the candidate. A saved plan, which pins its candidate, has none.
    pub drop_parameters: Option<String>,
    /// Another ceiling can be added to this address, which has a query.
    pub without_ceiling: String,
}

#[derive(Template)]
#[template(path = "builder/preflight.html")]
struct PreflightPage {
    frame: Frame,
    origin: Origin,
    comparison: Comparison,
    preflight: Preflight,
}

impl PreflightPage {
    /// Every tab that shows this plan gets the same key until a run of it starts, so that between them they start one.
    fn idempotency_key(&self) -> String {
        let Preflight { authority_epoch, earlier_runs, .. } = &self.preflight;
        Digest::of_json(&(&self.origin.start, &self.origin.fields, authority_epoch, earlier_runs)).to_string()
    }

    /// Returns the run that has this plan already, unless the address says that it is to be bought again.
    fn unconfirmed_repeat(&self) -> Option<OtherRun> {
        self.preflight.repeats.filter(|run| !self.frame.has_param(&Self::confirmation(run)))
    }

    /// The parameter names the run, so going back after the repeat has run does not confirm a third.
    fn confirmation(run: &OtherRun) -> String {
        format!("repeat_run_{}", run.number)
    }

    fn what_was_sent(&self) -> String {
        match self.preflight.repeats {
            Some(run) => format!("It was started as run {}.", run.number),
            None => "Nothing has been sent or spent.".to_owned(),
        }
    }

    fn repeat_link(&self, run: &OtherRun) -> String {
        self.frame.with_param(&Self::confirmation(run), true)
    }

    /// Says whether every call has a maximum. A sum over only some of them would understate the cost.
    fn is_priced(&self) -> bool {
        let plan = &self.preflight.plan;
        plan.arms.iter().all(|arm| arm.dispatches + arm.carried_cells + arm.recorded_cells == plan.case_count)
            && plan.scorer.judge.is_none() == plan.judge_models.is_empty()
    }

    fn plan_fields(&self) -> impl Iterator<Item = &(String, String)> {
        self.origin.fields.iter()
    }

    /// Returns the words and address of the button that drops the parameters which a blocker names.
    fn drop_button(&self, blocker: &Refusal) -> Option<(String, &str)> {
        let applies = refused_parameters::sender(blocker) == Some(Arm::Candidate.name()) && self.frame.can_configure();
        let address = self.origin.drop_parameters.as_deref().filter(|_| applies)?;
        Some((format!("Drop {} in the draft", listed(&self.preflight.refused_parameters.names())), address))
    }

    /// Returns the words and address of the link that puts a blocker right.
    fn fix(&self, blocker: &Refusal) -> (String, String) {
        let about_ceiling = matches!(blocker.code, Code::SpendCeilingTooLow | Code::SpendCeilingAboveRemaining);
        if let Some(ceiling) = fitting_ceiling(&self.preflight).filter(|_| about_ceiling) {
            return (
                format!("Set the ceiling to {ceiling}"),
                format!("{}&ceiling={}", self.origin.without_ceiling, ceiling.plain()),
            );
        }
        let elsewhere = match blocker.code {
            _ if about_ceiling => Some(("Open the budget", self.frame.urls.budget())),
            Code::BaselineReleaseChanged => None,
            _ => self.frame.fix(blocker),
        };
        let (words, href) = elsewhere.unwrap_or_else(|| ("Change the plan", self.origin.change.clone()));
        (words.to_owned(), href)
    }
}

/// Returns a ceiling that covers the plan and that the budget has room for.
fn fitting_ceiling(preflight: &Preflight) -> Option<NanoUsd> {
    let amounts = preflight.plan.amounts?;
    let funding =
        Funding { allocation: amounts.total_allocation_nano_usd, lowest_ceiling: amounts.lowest_ceiling_nano_usd };
    Some(funding.proposed_ceiling(preflight.budget_remaining_nano_usd?)?.nano())
}

pub fn page(frame: Frame, comparison: Comparison, preflight: Preflight, origin: Origin) -> Reply {
    render(PreflightPage { frame, origin, comparison, preflight })
}

async fn show(visit: Visit, Id(id): Id<ComparisonId>, form: Form) -> Reply {
    let comparison = comparisons::get(&visit.app, &visit.access, id).await?;
    let planned = async {
        let request = plan_form::request(&visit, &comparison, &form).await?;
        plans::preflight(&visit.app, &visit.access, id, &request).await
    };
    match planned.await {
        Ok(preflight) => {
            let urls = visit.frame.urls;
            let origin = Origin {
                start: format!("{}/runs", urls.comparison(&id)),
                fields: plan_form::fields(&form).collect(),
                change: format!("{}?{}", urls.builder(&id), plan_form::query(&form, &[])),
                drop_parameters: Some(format!("{}/drop-parameters", urls.comparison(&id))),
                without_ceiling: visit.frame.without_param("ceiling"),
            };
            page(visit.frame, comparison, preflight, origin)
        }
        Err(error) => form.refused(error, |form| builder::page(visit, comparison, form)).await,
    }
}

async fn drop_parameters(visit: Visit, Id(id): Id<ComparisonId>, form: Form) -> Reply {
    let comparison = comparisons::get(&visit.app, &visit.access, id).await?;
    let request = plan_form::request(&visit, &comparison, &form).await?;
    let urls = visit.frame.urls;
    let Some(draft) = drop_in_draft(&visit.app, &visit.access, id, &request).await? else {
        return redirect(urls.preflight(&id, &plan_form::query(&form, &[])));
    };
    let plan = format!("{}&candidate={}", plan_form::query(&form, &["candidate"]), draft.revision);
    done(urls.preflight(&id, &plan), format!("Saved draft {}, which is now the candidate.", draft.revision))
}

async fn start(visit: Visit, Id(id): Id<ComparisonId>, form: Form) -> Reply {
    let comparison = comparisons::get(&visit.app, &visit.access, id).await?;
    let urls = visit.frame.urls;
    let Approval { approved_epoch, idempotency_key } = form.parse()?;
    let started = async {
        let plan = plan_form::request(&visit, &comparison, &form).await?;
        starts::start(&visit.app, &visit.access, id, Start { plan, approved_epoch, idempotency_key, definition: None })
            .await
    };
    answer_start(urls, started.await, urls.preflight(&id, &plan_form::query(&form, &[])))
}

/// Goes to the run, or back to its plan with the reason.
pub fn answer_start(urls: Urls, started: Result<Run, Error>, plan: String) -> Reply {
    match started {
        Ok(run) => redirect(urls.run(&run.comparison_id, &run.run_id)),
        Err(Error::Refused(refusal)) => warned(plan, format!("Nothing was started. {refusal}")),
        // After a fault the run may exist, so no fresh key is offered: a reload sends the same one.
        Err(fault) => Err(fault.into()),
    }
}

async fn fill_gaps(Visit { app, access, frame }: Visit, Path(run): Path<RunRef>) -> Reply {
    if let Some(later) = results::get(&app, &access, run).await?.gaps_filled_by {
        let news = format!("Those gaps went on to run {}, which is this one. Nothing more was bought.", later.number);
        return warned(frame.urls.run(&run.comparison, &later.run_id), news);
    }
    let form = plan_form::from_request(&starts::plan_after(&app, &access, run).await?);
    redirect(frame.urls.preflight(&run.comparison, &plan_form::query(&form, &[])))
}
