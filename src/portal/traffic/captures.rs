//! Captured requests: the opt-in, and making test cases of them.

use askama::Template;
use serde::Deserialize;
use switchproof_domain::{text::counted, traffic::FROM_TRAFFIC_TAG};

use crate::{
    app::{
        Page, Paging,
        traffic::{
            capture_settings::{self, CaptureRetention, CaptureStatus},
            captures::{self, CapturedRequest, Pick},
        },
    },
    portal::{Form, Frame, Query, Reply, Saved, Visit, done, even_if_blank, filters, render},
};

const SUGGESTED_DAYS: i64 = 7;
const OFF: &str = "off";
const SUGGESTED_DRAW: u32 = 50;

#[derive(Template)]
#[template(path = "traffic/captures.html")]
struct CapturesPage {
    frame: Frame,
    form: Form,
    retention: Form,
    status: CaptureStatus,
    /// The list takes the content grant.
    page: Option<Page<CapturedRequest>>,
}

fn saved(status: &CaptureStatus) -> Saved {
    let days = status.days.map_or(OFF.to_owned(), |days| days.to_string());
    let form = Form::default().with("days", days).with("sample_percent", status.sample_percent);
    let form = form.with("max_megabytes", status.max_megabytes).with("mask_patterns", &status.mask_patterns);
    Saved::new(form).checkbox("mask", status.mask)
}

pub async fn list(visit: Visit, Query(paging): Query<Paging>) -> Reply {
    page(visit, paging, Form::default()).await
}

async fn page(Visit { app, access, frame }: Visit, paging: Paging, form: Form) -> Reply {
    let status = capture_settings::status(&app, &access).await?;
    let page = if frame.can_read_content() { Some(captures::list(&app, &access, paging).await?) } else { None };
    let retention = saved(&status).form_or(&form);
    let retention = if retention.has("days", OFF) { retention.replaced("days", SUGGESTED_DAYS) } else { retention };
    let form = form.or("draw", SUGGESTED_DRAW);
    render(CapturesPage { frame, form, retention, status, page })
}

#[derive(Deserialize)]
struct RetentionForm {
    /// Only the stop button's form has no such field, so a blank one never deletes anything.
    #[serde(default, deserialize_with = "even_if_blank")]
    days: Option<Option<i64>>,
    sample_percent: Option<i64>,
    max_megabytes: Option<i64>,
    #[serde(default)]
    mask: bool,
    #[serde(default)]
    mask_patterns: String,
}

pub async fn set_retention(visit: Visit, mut form: Form) -> Reply {
    let saving = async {
        form.catch_up(&saved(&capture_settings::status(&visit.app, &visit.access).await?))?;
        let RetentionForm { days, sample_percent, max_megabytes, mask, mask_patterns } = form.parse()?;
        let days = days.map(Option::unwrap_or_default);
        // The stop button's form has neither field, and leaves both as they are.
        let (mask, mask_patterns) = days.map(|_| (mask, mask_patterns)).unzip();
        let retention = CaptureRetention { days, sample_percent, max_megabytes, mask, mask_patterns };
        capture_settings::set(&visit.app, &visit.access, retention).await.map(|()| days)
    };
    let back = visit.frame.urls.captures();
    match saving.await {
        Ok(Some(days)) => done(back, format!("Requests are captured, and kept for {}.", counted(days, "day"))),
        Ok(None) => done(back, "Capture is off, and what was captured is deleted."),
        Err(error) => form.refused(error, |form| page(visit, Paging::default(), form)).await,
    }
}

#[derive(Deserialize)]
struct Chosen {
    #[serde(default)]
    request: Vec<String>,
    draw: Option<u32>,
    #[serde(default)]
    served_as_key: bool,
}

pub async fn make_cases(visit: Visit, form: Form) -> Reply {
    let added = async {
        let Chosen { request, draw, served_as_key } = form.parse()?;
        captures::make_cases(&visit.app, &visit.access, Pick { request_ids: request, draw, served_as_key }).await
    };
    match added.await {
        Ok(added) => done(format!("{}?tag={FROM_TRAFFIC_TAG}", visit.frame.urls.cases()), added.sentence()),
        Err(error) => form.refused(error, |form| page(visit, Paging::default(), form)).await,
    }
}
