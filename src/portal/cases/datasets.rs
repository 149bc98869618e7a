//! Datasets and their examples.

use askama::Template;
use axum::{
    Router,
    routing::{get, post},
};
use serde::Deserialize;
use switchproof_domain::{
    cases::{dataset::NewExample, sampling::Draw},
    id::DatasetId,
    limits::DEFAULT_SAMPLE_LIMIT,
    providers::chat::ChatRequest,
    team::permission::Permission,
    text,
};

use super::{ExpectedVersion, VersionQuery, at_new_name, filing_change, likely_route, route_names, saved_name};
use crate::{
    app::{
        self, App, Page, Paging,
        cases::{
            self, Facets,
            datasets::{self, Dataset, DatasetChange, DatasetVersion, NewDataset},
        },
    },
    portal::{Form, Frame, Id, Query, Reply, Visit, done, filters, render},
};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/datasets", get(list))
        .route("/e/{env}/datasets/new", get(new).post(create))
        .route("/e/{env}/datasets/{dataset}", get(show))
        .route("/e/{env}/datasets/{dataset}/change", post(rename_or_archive))
        .route("/e/{env}/datasets/{dataset}/update-cases", post(update_cases))
        .route("/e/{env}/datasets/{dataset}/draw", post(draw))
        .route("/e/{env}/datasets/{dataset}/author", post(author))
        .route("/e/{env}/datasets/{dataset}/remove", post(remove))
        .route("/e/{env}/datasets/{dataset}/save-as-case", post(save_as_case))
}

#[derive(Template)]
#[template(path = "datasets/list.html")]
struct ListPage {
    frame: Frame,
    page: Page<DatasetVersion>,
}

async fn list(Visit { app, access, frame }: Visit, Query(paging): Query<Paging>) -> Reply {
    render(ListPage { page: datasets::list(&app, &access, paging).await?, frame })
}

#[derive(Template)]
#[template(path = "datasets/new.html")]
struct NewPage {
    frame: Frame,
    form: Form,
    facets: Facets,
}

fn with_draw_defaults(form: Form) -> Form {
    form.or("size", DEFAULT_SAMPLE_LIMIT).or("seed", 1)
}

async fn new(Visit { app, access, frame }: Visit, form: Form) -> Reply {
    access.require(Permission::TestsRun)?;
    render(NewPage { facets: cases::facets(&app, &access).await?, form: with_draw_defaults(form), frame })
}

async fn drawn(Visit { app, access, .. }: &Visit, form: &Form) -> app::Result<Vec<NewExample>> {
    let draw: Draw = form.parse()?;
    let drawn = cases::draw(app, access, &form.parse()?, draw).await?;
    Ok(drawn.cases.iter().map(|case| NewExample::from_case(case.case_id, case.version)).collect())
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DatasetForm {
    name: String,
}

async fn create(visit: Visit, form: Form) -> Reply {
    let creating = async {
        let DatasetForm { name } = form.parse()?;
        let new = NewDataset { name, examples: drawn(&visit, &form).await? };
        datasets::create(&visit.app, &visit.access, new).await
    };
    match creating.await {
        Ok(created) => done(visit.frame.urls.dataset(&created.dataset_id), "Created the dataset."),
        Err(error) => form.refused(error, |form| new(visit, form)).await,
    }
}

#[derive(Template)]
#[template(path = "datasets/show.html")]
struct DatasetPage {
    frame: Frame,
    form: Form,
    name_form: Form,
    dataset: Dataset,
    routes: Vec<String>,
    facets: Facets,
}

async fn show(visit: Visit, Id(id): Id<DatasetId>) -> Reply {
    dataset_page(visit, id, Form::default()).await
}

async fn dataset_page(visit: Visit, id: DatasetId, form: Form) -> Reply {
    let routes = route_names(&visit).await?;
    let Visit { app, access, frame } = visit;
    let VersionQuery { version } = frame.query().parse()?;
    let dataset = datasets::get(&app, &access, id, version, frame.query().parse()?).await?;
    // A typed example starts on the route of the others, or else on one that the configuration has.
    let of_others =
        dataset.examples.iter().find(|example| example.case_id.is_some()).map(|example| example.route.as_str());
    let form = with_draw_defaults(form).or("example_route", of_others.unwrap_or_else(|| likely_route(&routes)));
    let name_form = saved_name(&dataset.version.name).form_or(&form);
    render(DatasetPage { facets: cases::facets(&app, &access).await?, form, name_form, dataset, routes, frame })
}

async fn rename_or_archive(visit: Visit, Id(id): Id<DatasetId>, mut form: Form) -> Reply {
    let Visit { app, access, .. } = &visit;
    let saving = async {
        let current = datasets::get(app, access, id, None, Paging::first(1)).await?.version;
        let change = filing_change(&mut form, &current.name)?;
        let sentence = change.sentence();
        datasets::rename_or_archive(app, access, id, change).await.map(|_| sentence)
    };
    match saving.await {
        Ok(sentence) => done(visit.frame.urls.dataset(&id), sentence),
        Err(error) => form.refused(at_new_name(error), |form| dataset_page(visit, id, form)).await,
    }
}

async fn update_cases(visit: Visit, Id(id): Id<DatasetId>, form: Form) -> Reply {
    publish(visit, id, form, Ok(DatasetChange { update_cases: true, ..DatasetChange::default() })).await
}

async fn draw(visit: Visit, Id(id): Id<DatasetId>, form: Form) -> Reply {
    let change = drawn(&visit, &form).await.map(|add| DatasetChange { add, ..DatasetChange::default() });
    publish(visit, id, form, change).await
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ExampleForm {
    name: String,
    question: String,
    #[serde(rename = "example_route")]
    route: Option<String>,
    expected_label: String,
    expected: String,
    reference_notes: String,
}

async fn author(visit: Visit, Id(id): Id<DatasetId>, form: Form) -> Reply {
    let ExampleForm { name, question, route, expected_label, expected, reference_notes } = form.parse()?;
    let route = match route {
        Some(route) => route,
        None => likely_route(&route_names(&visit).await?).to_owned(),
    };
    let example = text::name("name", &name).map(|item_id| NewExample::Authored {
        item_id,
        route: Some(route),
        request: ChatRequest::from_prompt(&question),
        expected_label: Some(expected_label),
        expected: Some(expected),
        reference_notes: Some(reference_notes),
    });
    let change = example.map(|example| DatasetChange { add: vec![example], ..DatasetChange::default() });
    publish(visit, id, form, change.map_err(Into::into)).await
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ChosenExample {
    item_id: String,
}

async fn remove(visit: Visit, Id(id): Id<DatasetId>, form: Form) -> Reply {
    let ChosenExample { item_id } = form.parse()?;
    let change = DatasetChange { remove: vec![item_id], ..DatasetChange::default() };
    publish(visit, id, form, Ok(change)).await
}

async fn publish(visit: Visit, id: DatasetId, form: Form, change: app::Result<DatasetChange>) -> Reply {
    let ExpectedVersion { expected_version } = form.parse()?;
    let publishing =
        async { datasets::publish(&visit.app, &visit.access, id, DatasetChange { expected_version, ..change? }).await };
    let url = visit.frame.urls.dataset(&id);
    match publishing.await {
        Ok(published) if published.version == expected_version => {
            done(url, "That changes nothing, so there is no new version.")
        }
        Ok(published) => done(url, format!("Published version {}.", published.version)),
        Err(error) => form.refused(error, |form| dataset_page(visit, id, form)).await,
    }
}

async fn save_as_case(visit: Visit, Id(id): Id<DatasetId>, form: Form) -> Reply {
    let ExpectedVersion { expected_version } = form.parse()?;
    let ChosenExample { item_id } = form.parse()?;
    match datasets::save_as_case(&visit.app, &visit.access, id, expected_version, &item_id).await {
        Ok(published) => {
            done(visit.frame.urls.dataset(&id), format!("Saved it as a test case, in version {}.", published.version))
        }
        Err(error) => form.refused(error, |form| dataset_page(visit, id, form)).await,
    }
}
