//! The traffic pages: the overview, the records of single requests, and captured requests.

mod captures;
mod chart;
mod panels;

use askama::Template;
use axum::{
    Router,
    routing::{get, post},
};
pub use panels::{AdoptionPanel, ProjectionPanel};
use serde::Deserialize;
use switchproof_domain::{
    id::ReleaseId,
    money::NanoUsd,
    results::cost::FigureState,
    text::grouped,
    timestamp::Timestamp,
    traffic::{DAY, HOUR, MINUTE, RequestEnding, Window},
};

use self::chart::{Chart, Series};
use super::{Frame, Query, Reply, Visit, filters, render};
use crate::app::{
    App, Page, Paging,
    traffic::{
        insights::{self, Deploy, Filter, Insights},
        requests::{self, RequestFilter, TrafficRequest},
    },
};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/traffic", get(overview))
        .route("/e/{env}/traffic/requests", get(requests))
        .route("/e/{env}/traffic/captures", get(captures::list))
        .route("/e/{env}/traffic/captures/retention", post(captures::set_retention))
        .route("/e/{env}/traffic/captures/cases", post(captures::make_cases))
}

/// The windows that pages offer.
#[derive(Clone, Copy, Default, PartialEq, Deserialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Range {
    Hour,
    Day,
    #[default]
    Week,
    Month,
    Quarter,
}

impl Range {
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

    fn parts(self) -> (&'static str, i64, i64) {
        match self {
            Self::Hour => ("60 minutes", 60, MINUTE),
            Self::Day => ("24 hours", 24, HOUR),
            Self::Week => ("7 days", 28, 6 * HOUR),
            Self::Month => ("30 days", 30, DAY),
            Self::Quarter => ("90 days", 90, DAY),
        }
    }

    pub fn label(self) -> &'static str {
        self.parts().0
    }

    pub fn window(self, now: Timestamp) -> Window {
        let (_, periods, step) = self.parts();
        Window::latest(periods, step, now)
    }
}

#[derive(Deserialize)]
struct View {
    #[serde(default)]
    range: Range,
    route: Option<String>,
    release: Option<ReleaseId>,
}

#[derive(Template)]
#[template(path = "traffic/overview.html")]
struct Overview {
    frame: Frame,
    range: Range,
    insights: Insights,
    charts: Vec<Chart>,
    has_traffic: bool,
    base_url: String,
}

impl Overview {
    fn release(&self, id: &ReleaseId) -> Option<&Deploy> {
        self.insights.deploys.iter().find(|deploy| deploy.release_id == *id)
    }
}

async fn overview(Visit { app, access, frame }: Visit, Query(view): Query<View>) -> Reply {
    let Window { from, to } = view.range.window(app.now());
    let filter = Filter { from: Some(from), to: Some(to), release_id: view.release, route: view.route };
    let insights = insights::read(&app, &access, filter).await?;
    let has_traffic = insights.total.requests > 0 || insights::has_traffic(&app, &access).await?;
    let base_url = format!("{}/v1", app.settings.public_url);
    render(Overview { frame, range: view.range, charts: charts(&insights), insights, has_traffic, base_url })
}

fn charts(insights: &Insights) -> Vec<Chart> {
    let spend = Series { name: "Spend", class: "candidate", value: |figures| Some(figures.spend_nano_usd?.0) };
    let requests = Series { name: "Requests", class: "baseline", value: |figures| Some(figures.requests) };
    let errors = Series { name: "Errors", class: "fail", value: |figures| Some(figures.errors) };
    let slowest = Series { name: "95% within", class: "candidate faint", value: |figures| figures.latency_p95_ms };
    let typical = Series { name: "Half within", class: "candidate", value: |figures| figures.latency_p50_ms };
    let spend = Chart::new("Spend", insights, vec![spend], |nano| NanoUsd(nano).to_string());
    let others = [
        Chart::new("Requests", insights, vec![requests], grouped),
        Chart::new("Errors", insights, vec![errors], grouped),
        Chart::new("Latency", insights, vec![slowest, typical], |millis| format!("{} ms", grouped(millis))),
    ];
    Some(spend).filter(|_| insights.cost_state == FigureState::Available).into_iter().chain(others).collect()
}

#[derive(Template)]
#[template(path = "traffic/requests.html")]
struct Requests {
    frame: Frame,
    problems: bool,
    requests: Vec<TrafficRequest>,
    /// Pages go by time, since an offset would slip while traffic arrives.
    next: Option<Timestamp>,
}

async fn requests(Visit { app, access, frame }: Visit, Query(filter): Query<RequestFilter>) -> Reply {
    let Page { items, next_cursor } = requests::list(&app, &access, filter, Paging::default()).await?;
    // The last millisecond shown may hold more requests, so the next page starts with it.
    let next = next_cursor.and(items.last()).map(|last| Timestamp(last.ended_at.0 + 1));
    render(Requests { frame, problems: filter.problems, requests: items, next })
}
