//! The page that adds cases to a run, and leads to the plan that buys only those.

use askama::Template;
use axum::{Router, routing::get};
use serde::Deserialize;

use super::builder::plan_form;
use crate::{
    app::{
        App,
        cases::{self, Facets},
        runs::{
            self, Run, RunRef,
            more_cases::{self, MoreCases, Pool},
        },
    },
    portal::{Form, Frame, Path, Reply, Visit, filters, redirect, render},
};

pub fn routes() -> Router<App> {
    Router::new().route("/e/{env}/comparisons/{comparison}/runs/{run}/more-cases", get(open).post(add))
}

#[derive(Template)]
#[template(path = "samples/more_cases.html")]
struct MoreCasesPage {
    frame: Frame,
    form: Form,
    run: Run,
    pool: Pool,
    facets: Facets,
    limit: i64,
}

#[derive(Deserialize)]
struct MoreCasesFields {
    case_count: Option<u32>,
    tag: Option<String>,
    #[serde(default)]
    raise_limit: bool,
}

async fn open(visit: Visit, Path(run): Path<RunRef>) -> Reply {
    page(visit, run, Form::default().with("raise_limit", true)).await
}

async fn page(Visit { app, access, frame }: Visit, run: RunRef, form: Form) -> Reply {
    let pool = more_cases::pool(&app, &access, run, None).await?;
    render(MoreCasesPage {
        frame,
        form: form.or("case_count", pool.proposed_count()),
        run: runs::get(&app, &access, run).await?,
        pool,
        facets: cases::facets(&app, &access).await?,
        limit: access.environment.sample_limit,
    })
}

async fn add(visit: Visit, Path(run): Path<RunRef>, form: Form) -> Reply {
    let added = async {
        let MoreCasesFields { case_count, tag, raise_limit } = form.parse()?;
        more_cases::add(&visit.app, &visit.access, run, MoreCases { case_count, tag, raise_sample_limit: raise_limit })
            .await
    };
    match added.await {
        Ok(plan) => {
            let query = plan_form::query(&plan_form::from_request(&plan), &[]);
            redirect(visit.frame.urls.preflight(&run.comparison, &query))
        }
        Err(error) => form.refused(error, |form| page(visit, run, form)).await,
    }
}
