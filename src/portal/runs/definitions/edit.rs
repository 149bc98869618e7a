//! The form that saves a definition, or its next version.

use askama::Template;
use axum::{Router, routing::get};
use serde::Deserialize;
use switchproof_domain::{
    cases::sample::ComparisonKind,
    id::{DatasetId, DefinitionId, ReleaseId},
    money::MicroUsd,
    runs::{
        definition::{DatasetPin, DefinitionSelection},
        rule::Rule,
        stop_early::StopEarly,
    },
    team::permission::Permission,
};

use crate::{
    app::{
        App, Paging, Result,
        cases::datasets::{self, Dataset, DatasetVersion},
        grading::{
            proposals::{self, CaseSet},
            scorers::OfferedScorer,
        },
        releases::{
            Release,
            drafts::{self, Draft},
        },
        runs::definitions::{self, Definition, DefinitionDetail, NewDefinition, NewDefinitionVersion},
    },
    portal::{
        Dollars, Form, Frame, Id, Query, Reply, Saved, Visit,
        cases::ExpectedVersion,
        done, filters,
        releases::configuration::live_release,
        render,
        runs::builder::{bar_form, plan_form},
    },
    system::new_token,
};

const SUGGESTED_CEILING: &str = "1";

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/definitions/new", get(new).post(create))
        .route("/e/{env}/definitions/{definition}/edit", get(edit).post(revise))
}

#[derive(Template)]
#[template(path = "definitions/edit.html")]
struct EditPage {
    frame: Frame,
    form: Form,
    /// A new definition has no saved version.
    definition: Option<Definition>,
    dataset: Dataset,
    live: Option<Release>,
    drafts: Vec<Draft>,
    scorers: Vec<OfferedScorer>,
}

impl EditPage {
    /// Returns the marks on examples past the page that is shown, which the form must still send.
    fn unlisted_critical(&self) -> impl Iterator<Item = &str> {
        self.form.all("critical").filter(|item| self.dataset.examples.iter().all(|example| example.item_id != *item))
    }
}

#[derive(Deserialize)]
struct ChosenDataset {
    dataset: DatasetId,
    dataset_version: i64,
}

async fn dataset_in(visit: &Visit, form: &Form) -> Result<Dataset> {
    let ChosenDataset { dataset, dataset_version } = form.parse()?;
    datasets::get(&visit.app, &visit.access, dataset, Some(dataset_version), Paging::LONGEST_PAGE).await
}

/// Lists what is proposed for the dataset and every current scorer, or for a saved definition those of its kind and its
/// own.
async fn offered(
    visit: &Visit,
    definition: Option<&Definition>,
    dataset: &DatasetVersion,
) -> Result<Vec<OfferedScorer>> {
    let cases = CaseSet::Dataset(dataset.dataset_id, dataset.version);
    let mut offered = proposals::offers(&visit.app, &visit.access, cases).await?;
    if let Some(saved) = definition {
        offered.retain(|offer| offer.kind == saved.kind);
        plan_form::offer_too(&mut offered, "As it is now".to_owned(), saved.scorer.clone());
    }
    Ok(offered)
}

async fn edit_page(visit: Visit, definition: Option<Definition>, form: Form) -> Reply {
    let Visit { app, access, .. } = &visit;
    access.require(Permission::TestsRun)?;
    let live = live_release(&visit).await?;
    let mut drafts = drafts::list(app, access, Paging::LONGEST_PAGE).await?.items;
    drafts.extend(drafts::chosen_if_archived(app, access, form.get("draft")).await?);
    let dataset = dataset_in(&visit, &form).await?;
    let scorers = offered(&visit, definition.as_ref(), &dataset.version).await?;
    let form = form.or("idempotency_key", new_token());
    render(EditPage { frame: visit.frame, form, definition, dataset, live, drafts, scorers })
}

#[derive(Deserialize)]
struct SelectionFields {
    baseline: ReleaseId,
    draft: i64,
    #[serde(default)]
    critical: Vec<String>,
    ceiling: Dollars<MicroUsd>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SaveFields {
    name: String,
    idempotency_key: String,
}

async fn selection(visit: &Visit, definition: Option<&Definition>, form: &Form) -> Result<DefinitionSelection> {
    let dataset = dataset_in(visit, form).await?.version;
    let offered = offered(visit, definition, &dataset).await?;
    let offer = plan_form::scorer(form, &offered)?;
    let SelectionFields { baseline, draft, critical, ceiling } = form.parse()?;
    Ok(DefinitionSelection {
        dataset: DatasetPin { dataset_id: dataset.dataset_id, version: dataset.version, digest: dataset.digest },
        baseline_release_id: baseline,
        candidate_draft_revision: draft,
        scorer: offer.scorer.clone(),
        rule: bar_form::rule(form, offer.kind)?,
        critical: critical.into_iter().collect(),
        ceiling_micro_usd: ceiling.0,
        recorded_baseline: form.has("recorded", true),
        stop_early: plan_form::stops_early(form),
    })
}

fn with_critical(form: Form, items: Vec<String>) -> Form {
    items.into_iter().fold(form, |form, item| form.with("critical", item))
}

async fn new(visit: Visit, form: Form) -> Reply {
    let dataset = dataset_in(&visit, &form).await?.version;
    let form = with_critical(form, datasets::critical_items(&visit.app, &visit.access, &dataset, None).await?);
    // The scorer is not chosen yet, and one without a judge ignores what the bar asks of a judge.
    let rule = Rule::proposed(ComparisonKind::Judged, dataset.example_count);
    let form =
        bar_form::with_rule(form, &rule).with("stop_early", StopEarly::is_proposed(&rule, dataset.example_count));
    edit_page(visit, None, form.or("name", dataset.name).or("ceiling", SUGGESTED_CEILING)).await
}

async fn create(visit: Visit, form: Form) -> Reply {
    let creating = async {
        let SaveFields { name, idempotency_key } = form.parse()?;
        let selection = selection(&visit, None, &form).await?;
        let new = NewDefinition { name, kind: selection.rule.kind, selection, idempotency_key };
        definitions::create(&visit.app, &visit.access, new).await
    };
    match creating.await {
        Ok(detail) => show_saved(&visit, &detail),
        Err(error) => form.refused(error, |form| edit_page(visit, None, form)).await,
    }
}

async fn current(visit: &Visit, id: DefinitionId) -> Result<Definition> {
    Ok(definitions::get(&visit.app, &visit.access, id, None, Paging::first(1)).await?.definition)
}

/// Returns the current version, moved to its dataset's newest.
async fn saved(Visit { app, access, .. }: &Visit, definition: &Definition) -> Result<Saved> {
    let dataset = datasets::get(app, access, definition.dataset.dataset_id, None, Paging::first(1)).await?.version;
    let marks_now = (definition.dataset.version, definition.critical.as_slice());
    let critical = datasets::critical_items(app, access, &dataset, Some(marks_now)).await?;
    let rule = definition.rule.resized(definition.sample_set.case_count, dataset.example_count);
    let form = bar_form::with_rule(Form::default(), &rule)
        .with("expected_version", definition.version)
        .with("dataset", dataset.dataset_id)
        .with("dataset_version", dataset.version)
        .with("draft", definition.candidate_draft_revision)
        .with("scorer", definition.scorer.rubric_digest)
        .with("ceiling", definition.ceiling_micro_usd.map(|ceiling| ceiling.nano().plain()).unwrap_or_default());
    Ok(Saved::new(form)
        .checkboxes("critical", critical)
        .checkbox("recorded", definition.recorded_baseline)
        .checkbox("stop_early", definition.stop_early)
        .unseen("expected_version"))
}

/// A blocked preflight links here with a ceiling that would do.
async fn edit(visit: Visit, Id(id): Id<DefinitionId>, Query(proposal): Query<Proposal>) -> Reply {
    let definition = current(&visit, id).await?;
    let mut form = saved(&visit, &definition).await?.form();
    if let Some(ceiling) = proposal.ceiling {
        form = form.replaced("ceiling", ceiling);
    }
    edit_page(visit, Some(definition), form).await
}

#[derive(Deserialize)]
struct Proposal {
    ceiling: Option<String>,
}

async fn revise(visit: Visit, Id(id): Id<DefinitionId>, mut form: Form) -> Reply {
    let definition = current(&visit, id).await?;
    let revising = async {
        form.catch_up(&saved(&visit, &definition).await?)?;
        let new = NewDefinitionVersion {
            expected_version: form.parse::<ExpectedVersion>()?.expected_version,
            selection: selection(&visit, Some(&definition), &form).await?,
            idempotency_key: form.parse::<SaveFields>()?.idempotency_key,
        };
        definitions::create_version(&visit.app, &visit.access, id, new).await
    };
    match revising.await {
        Ok(detail) => show_saved(&visit, &detail),
        Err(error) => form.refused(error, |form| edit_page(visit, Some(definition), form)).await,
    }
}

fn show_saved(visit: &Visit, DefinitionDetail { definition, .. }: &DefinitionDetail) -> Reply {
    done(visit.frame.urls.definition(&definition.definition_id), format!("Saved, at version {}.", definition.version))
}
