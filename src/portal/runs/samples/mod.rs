//! A comparison's sample versions: publishing one, and reading its cases.

mod picker;

use askama::Template;
use axum::{Router, routing::get};
pub use picker::Picker;
use switchproof_domain::id::{ComparisonId, EnvironmentId};

use crate::{
    app::{
        App, Paging,
        runs::{
            comparisons::{self, Comparison},
            samples::{self, SampleSet},
        },
    },
    portal::{Form, Frame, Id, Path, Query, Reply, Visit, done, filters, render},
};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/comparisons/{comparison}/samples/new", get(new).post(publish))
        .route("/e/{env}/comparisons/{comparison}/samples/{version}", get(show))
}

#[derive(Template)]
#[template(path = "samples/new.html")]
struct NewPage {
    frame: Frame,
    form: Form,
    comparison: Comparison,
    picker: Picker,
}

async fn new(visit: Visit, Id(id): Id<ComparisonId>, form: Form) -> Reply {
    let comparison = comparisons::get(&visit.app, &visit.access, id).await?;
    let current = samples::current_cases(&visit.app, &visit.access, id).await?;
    new_page(visit, comparison, Picker::starting_from(form, &current)).await
}

async fn new_page(visit: Visit, comparison: Comparison, form: Form) -> Reply {
    let current = samples::current_cases(&visit.app, &visit.access, comparison.comparison_id).await?;
    let (picker, form) = Picker::open(&visit, comparison.kind, &current, form).await?;
    render(NewPage { frame: visit.frame, form, comparison, picker })
}

async fn publish(visit: Visit, Id(id): Id<ComparisonId>, form: Form) -> Reply {
    let comparison = comparisons::get(&visit.app, &visit.access, id).await?;
    if !form.asks_to_save()? {
        return new_page(visit, comparison, form).await;
    }
    let published = async {
        let current = samples::current_cases(&visit.app, &visit.access, id).await?;
        let chosen = Picker::chosen(&visit, comparison.kind, current, &form).await?;
        let access = Picker::make_room(&visit, &form, &chosen).await?;
        samples::publish_next(&visit.app, &access, id, &chosen).await
    };
    match published.await {
        Ok(sample) => {
            let message = if sample.version > comparison.current_sample_version {
                format!("Published sample version {}.", sample.version)
            } else {
                format!("Version {} already holds exactly this selection.", sample.version)
            };
            done(format!("{}/samples/{}", visit.frame.urls.comparison(&id), sample.version), message)
        }
        Err(error) => form.refused(error, |form| new_page(visit, comparison, form)).await,
    }
}

#[derive(Template)]
#[template(path = "samples/show.html")]
struct SamplePage {
    frame: Frame,
    comparison: Comparison,
    sample: SampleSet,
}

async fn show(
    Visit { app, access, frame }: Visit,
    Path((_, id, version)): Path<(EnvironmentId, ComparisonId, i64)>,
    Query(paging): Query<Paging>,
) -> Reply {
    let comparison = comparisons::get(&app, &access, id).await?;
    render(SamplePage { frame, comparison, sample: samples::get(&app, &access, id, version, paging).await? })
}
