//! What is stored and for how long, and finding and erasing it.

use askama::Template;
use axum::{
    Router,
    routing::{get, post},
};
use serde::Deserialize;
use switchproof_domain::{
    limits::MB,
    privacy::{content_use::Place, retention::Retention},
    text::{grouped, listed},
};

use crate::{
    app::{
        App,
        privacy::{
            erasures::{self, ContentMatch, ErasureReport, ErasureRequest},
            retention::{self, Storage},
        },
    },
    portal::{Form, Frame, Reply, Saved, Urls, Visit, done, filters, redirect, render},
};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/settings/data", get(show).post(find))
        .route("/e/{env}/settings/data/retention", post(set_retention))
        .route("/e/{env}/settings/data/erase", get(confirm).post(erase))
}

#[derive(Template)]
#[template(path = "settings/data.html")]
struct DataPage {
    frame: Frame,
    form: Form,
    retention_form: Form,
    storage: Storage,
}

impl DataPage {
    fn size(&self, bytes: &i64) -> String {
        match *bytes as f64 / MB as f64 {
            _ if *bytes == 0 => String::new(),
            megabytes if megabytes < 1.0 => "Under 1 MB".to_owned(),
            megabytes => format!("{} MB", grouped(megabytes.round() as i64)),
        }
    }
}

fn saved(retention: Retention) -> Saved {
    let days = |days: Option<i64>| days.map(|days| days.to_string()).unwrap_or_default();
    let form = Form::default().with("run_content_days", days(retention.run_content_days));
    Saved::new(form.with("traffic_record_days", days(retention.traffic_record_days)))
}

async fn show(visit: Visit) -> Reply {
    data_page(visit, Form::default()).await
}

async fn data_page(Visit { app, access, frame }: Visit, form: Form) -> Reply {
    let storage = retention::storage(&app, &access).await?;
    render(DataPage { frame, retention_form: saved(storage.retention).form_or(&form), form, storage })
}

#[derive(Deserialize)]
struct RetentionForm {
    run_content_days: Option<i64>,
    traffic_record_days: Option<i64>,
}

async fn set_retention(visit: Visit, mut form: Form) -> Reply {
    let saving = async {
        form.catch_up(&saved(retention::storage(&visit.app, &visit.access).await?.retention))?;
        let RetentionForm { run_content_days, traffic_record_days } = form.parse()?;
        retention::set(&visit.app, &visit.access, Retention { run_content_days, traffic_record_days }).await
    };
    match saving.await {
        Ok(saved) => done(visit.frame.urls.data(), format!("{}.", saved.sentence())),
        Err(error) => form.refused(error, |form| data_page(visit, form)).await,
    }
}

#[derive(Template)]
#[template(path = "settings/erasure.html")]
struct ErasurePage {
    frame: Frame,
    form: Form,
    request: ErasureRequest,
    report: ErasureReport,
}

impl ErasurePage {
    fn title(&self) -> &'static str {
        match (self.request.case_id, self.request.run_id) {
            (Some(_), _) => "Erase a test case",
            (_, Some(_)) => "Erase a run’s content",
            _ => "Find a text",
        }
    }

    fn used_in(&self) -> String {
        listed(&self.report.used_in)
    }

    fn link(&self, found: &ContentMatch) -> Option<String> {
        let urls = Urls(found.environment_id);
        Some(match &found.place {
            Place::Case { case_id } => urls.case(case_id),
            Place::Dataset { dataset_id } => urls.dataset(dataset_id),
            Place::Sample { comparison_id } => urls.comparison(comparison_id),
            Place::Run { comparison_id, run_id, ordinal: None } => urls.run(comparison_id, run_id),
            Place::Run { comparison_id, run_id, ordinal: Some(ordinal) } => {
                format!("{}?filter=all&case={ordinal}", urls.review(comparison_id, run_id))
            }
            Place::LedgerEntry { allocation_id } => urls.ledger_entry(allocation_id),
            Place::Release { release_id } => urls.release(release_id),
            Place::Scorer { scorer_id } => urls.scorer(scorer_id),
            Place::KnownVerdicts => urls.scorers(),
            Place::Capture => urls.captures(),
            Place::ContentObject { .. } | Place::WaitingUpload => return None,
        })
    }
}

async fn erasure_page(Visit { app, access, frame }: Visit, form: Form) -> Reply {
    let request = form.parse()?;
    let report = erasures::preview(&app, &access, &request).await?;
    render(ErasurePage { frame, form, request, report })
}

/// The text comes in a form's body, so that it stays out of browsers' histories and proxies' logs.
async fn find(visit: Visit, form: Form) -> Reply {
    let request = ErasureRequest { text: Some(form.get("text").to_owned()), ..ErasureRequest::default() };
    match erasures::preview(&visit.app, &visit.access, &request).await {
        Ok(report) => render(ErasurePage { frame: visit.frame, form, request, report }),
        Err(error) => form.refused(error, |form| data_page(visit, form)).await,
    }
}

async fn confirm(visit: Visit, query: Form) -> Reply {
    let query = query.without(|name| name == "text");
    if query.fields().next().is_none() {
        return redirect(visit.frame.urls.data());
    }
    erasure_page(visit, query).await
}

async fn erase(visit: Visit, form: Form) -> Reply {
    match erasures::erase(&visit.app, &visit.access, &form.parse()?).await {
        Ok(report) if report.is_empty() => done(visit.frame.urls.data(), "Nothing was left to erase."),
        Ok(report) => done(visit.frame.urls.data(), format!("Erased {}.", report.in_words())),
        Err(error) => form.refused(error, |form| erasure_page(visit, form)).await,
    }
}
