//! The list of comparisons, a new one, and one comparison's runs and samples.

mod plot;

use askama::Template;
use axum::{Router, routing::get};
use serde::Deserialize;
use switchproof_domain::{cases::sample::ComparisonKind, id::ComparisonId};

use self::plot::Plot;
use super::samples::Picker;
use crate::{
    app::{
        App, Page, Paging,
        runs::{
            self, Run, RunFilter,
            comparisons::{self, Comparison, ListedComparison, NewComparison},
            samples::{self, SampleVersion},
            shortlists::{self, Shortlist},
        },
    },
    portal::{Form, Frame, Id, Query, Reply, Visit, done, filters, render},
};

const SAMPLES_SHOWN: u32 = 10;
const SHORTLISTS_SHOWN: u32 = 5;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/comparisons", get(list))
        .route("/e/{env}/comparisons/new", get(new_page).post(create))
        .route("/e/{env}/comparisons/{comparison}", get(show))
}

#[derive(Template)]
#[template(path = "comparisons/list.html")]
struct ListPage {
    frame: Frame,
    page: Page<ListedComparison>,
}

async fn list(Visit { app, access, frame }: Visit, Query(paging): Query<Paging>) -> Reply {
    render(ListPage { frame, page: comparisons::list(&app, &access, paging).await? })
}

#[derive(Template)]
#[template(path = "comparisons/new.html")]
struct NewPage {
    frame: Frame,
    form: Form,
    picker: Picker,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ComparisonForm {
    name: String,
    kind: Option<ComparisonKind>,
}

async fn new_page(visit: Visit, form: Form) -> Reply {
    let ComparisonForm { kind, .. } = form.parse()?;
    let (mut picker, mut shown) =
        Picker::open(&visit, kind.unwrap_or(ComparisonKind::Labeled), &[], form.clone()).await?;
    // Cases that have no labels can only be judged.
    if kind.is_none() && picker.usable == 0 && picker.keyless > 0 {
        (picker, shown) = Picker::open(&visit, ComparisonKind::Judged, &[], form).await?;
    }
    let form = shown.or("kind", picker.kind);
    render(NewPage { frame: visit.frame, form, picker })
}

async fn create(visit: Visit, form: Form) -> Reply {
    if !form.asks_to_save()? {
        return new_page(visit, form).await;
    }
    let ComparisonForm { name, kind } = form.parse()?;
    let new = NewComparison { name, kind: kind.unwrap_or(ComparisonKind::Labeled) };
    let created = async {
        let chosen = Picker::chosen(&visit, new.kind, Vec::new(), &form).await?;
        let access = Picker::make_room(&visit, &form, &chosen).await?;
        comparisons::create_with_sample(&visit.app, &access, new, &chosen).await
    };
    match created.await {
        Ok(comparison) => done(visit.frame.urls.builder(&comparison.comparison_id), "Created. Now plan its first run."),
        Err(error) => form.refused(error, |form| new_page(visit, form)).await,
    }
}

#[derive(Template)]
#[template(path = "comparisons/show.html")]
struct ComparisonPage {
    frame: Frame,
    url: String,
    comparison: Comparison,
    shortlists: Page<Shortlist>,
    /// A shortlist's runs are reached from its own page.
    runs: Page<Run>,
    samples: Page<SampleVersion>,
    plot: Option<Plot>,
}

async fn show(Visit { app, access, frame }: Visit, Id(id): Id<ComparisonId>, Query(paging): Query<Paging>) -> Reply {
    let comparison = comparisons::get(&app, &access, id).await?;
    let shortlists = shortlists::list(&app, &access, id, frame.paging("shortlists", SHORTLISTS_SHOWN)?).await?;
    let runs = runs::list(&app, &access, RunFilter::Standalone(id), paging).await?;
    let samples = samples::list(&app, &access, id, frame.paging("samples", SAMPLES_SHOWN)?).await?;
    let plot = match runs.items.iter().find(|run| Plot::includes(run)) {
        Some(newest) => Plot::new(runs::candidates(&app, &access, newest.reference()).await?),
        None => None,
    };
    render(ComparisonPage { url: frame.urls.comparison(&id), frame, comparison, shortlists, runs, samples, plot })
}
