//! Comparison definitions: their list and page, their preflight, and the one-click ways to repeat a run.

mod edit;

use askama::Template;
use axum::{
    Router,
    routing::{get, post},
};
use switchproof_domain::{id::DefinitionId, runs::definition::DefinitionState};

use super::preflight::{self, Origin};
use crate::{
    app::{
        App, Page, Paging,
        cases::datasets::{self, DatasetVersion},
        releases::{
            self, Release,
            drafts::{self, Draft},
        },
        runs::{
            Run, RunRef, comparisons,
            definitions::{self, Definition, DefinitionPreflight},
        },
    },
    portal::{
        Form, Frame, Id, Path, Query, Reply, Visit,
        cases::{VersionQuery, at_new_name, filing_change, saved_name},
        done, filters, redirect, render,
    },
};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/definitions", get(list))
        .route("/e/{env}/definitions/{definition}", get(show))
        .route("/e/{env}/definitions/{definition}/change", post(rename_or_archive))
        .route("/e/{env}/definitions/{definition}/preflight", get(plan).post(start))
        .route("/e/{env}/definitions/{definition}/newest-draft", post(use_newest_draft))
        .route("/e/{env}/comparisons/{comparison}/runs/{run}/definition", post(save_run))
        .route("/e/{env}/comparisons/{comparison}/runs/{run}/again", post(run_again))
        .merge(edit::routes())
}

#[derive(Template)]
#[template(path = "definitions/list.html")]
struct ListPage {
    frame: Frame,
    page: Page<Definition>,
}

async fn list(Visit { app, access, frame }: Visit, Query(paging): Query<Paging>) -> Reply {
    render(ListPage { page: definitions::list(&app, &access, paging).await?, frame })
}

#[derive(Template)]
#[template(path = "definitions/show.html")]
struct DefinitionPage {
    frame: Frame,
    form: Form,
    name_form: Form,
    definition: Definition,
    dataset: DatasetVersion,
    baseline: Release,
    candidate: Draft,
    /// It is behind when there is a newer draft, or another live release, to move to.
    is_behind: bool,
    runs: Page<Run>,
}

async fn show(visit: Visit, Id(id): Id<DefinitionId>) -> Reply {
    definition_page(visit, id, Form::default()).await
}

async fn rename_or_archive(visit: Visit, Id(id): Id<DefinitionId>, mut form: Form) -> Reply {
    let Visit { app, access, .. } = &visit;
    let saving = async {
        let current = definitions::get(app, access, id, None, Paging::first(1)).await?.definition;
        let change = filing_change(&mut form, &current.name)?;
        let sentence = change.sentence();
        definitions::rename_or_archive(app, access, id, change).await.map(|_| sentence)
    };
    match saving.await {
        Ok(sentence) => done(visit.frame.urls.definition(&id), sentence),
        Err(error) => form.refused(at_new_name(error), |form| definition_page(visit, id, form)).await,
    }
}

async fn definition_page(Visit { app, access, frame }: Visit, id: DefinitionId, form: Form) -> Reply {
    let VersionQuery { version } = frame.query().parse()?;
    let paging: Paging = frame.query().parse()?;
    let one = Paging::first(1);
    let definition = definitions::get(&app, &access, id, version, one).await?.definition;
    let dataset = datasets::get(&app, &access, definition.dataset.dataset_id, Some(definition.dataset.version), one);
    let (dataset, baseline, candidate, newest, runs) = tokio::try_join!(
        dataset,
        releases::get(&app, &access, definition.baseline_release_id),
        drafts::get(&app, &access, definition.candidate_draft_revision),
        drafts::list(&app, &access, one),
        definitions::runs(&app, &access, id, paging),
    )?;
    let is_behind = definition.state == DefinitionState::Outdated
        || newest.items.iter().any(|draft| draft.revision != candidate.revision);
    let name_form = saved_name(&definition.name).form_or(&form);
    render(DefinitionPage {
        frame,
        form,
        name_form,
        definition,
        dataset: dataset.version,
        baseline,
        candidate,
        is_behind,
        runs,
    })
}

async fn plan(Visit { app, access, frame }: Visit, Id(id): Id<DefinitionId>) -> Reply {
    let DefinitionPreflight { definition_version, comparison_id, preflight, .. } =
        definitions::preflight(&app, &access, id, None).await?;
    let edit = format!("{}/edit", frame.urls.definition(&id));
    let origin = Origin {
        start: frame.urls.definition_preflight(&id),
        fields: vec![
            ("definition_version".to_owned(), definition_version.to_string()),
            ("approved_plan_digest".to_owned(), preflight.plan.plan_digest.to_string()),
        ],
        drop_parameters: None,
        without_ceiling: format!("{edit}?"),
        change: edit,
    };
    preflight::page(frame, comparisons::get(&app, &access, comparison_id).await?, preflight, origin)
}

async fn start(Visit { app, access, frame }: Visit, Id(id): Id<DefinitionId>, form: Form) -> Reply {
    let started = definitions::start(&app, &access, id, form.parse()?).await;
    preflight::answer_start(frame.urls, started, frame.urls.definition_preflight(&id))
}

async fn use_newest_draft(Visit { app, access, frame }: Visit, Id(id): Id<DefinitionId>) -> Reply {
    definitions::use_newest_draft(&app, &access, id).await?;
    redirect(frame.urls.definition_preflight(&id))
}

async fn save_run(Visit { app, access, frame }: Visit, Path(run): Path<RunRef>) -> Reply {
    let saved = definitions::save_run(&app, &access, run).await?.definition;
    done(frame.urls.definition(&saved.definition_id), "This run's set-up is saved, ready to run again.")
}

async fn run_again(Visit { app, access, frame }: Visit, Path(run): Path<RunRef>) -> Reply {
    let saved = definitions::run_again(&app, &access, run).await?.definition;
    redirect(frame.urls.definition_preflight(&saved.definition_id))
}
