//! The traffic pages: the overview, the records of single requests, and captured requests.

mod captures;
mod chart;
mod panels;
mod requests;

use std::collections::BTreeMap;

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
    traffic::{DAY, HOUR, Window},
};
use url::form_urlencoded;

use self::chart::{Chart, Series};
use super::{Frame, Query, Reply, Visit, filters, render};
use crate::app::{
    Access, App, Result, releases,
    traffic::insights::{self, Filter, Insights},
};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/traffic", get(overview))
        .route("/e/{env}/traffic/requests", get(requests::list))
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

    fn label_and_millis(self) -> (&'static str, i64) {
        match self {
            Self::Hour => ("60 minutes", HOUR),
            Self::Day => ("24 hours", DAY),
            Self::Week => ("7 days", 7 * DAY),
            Self::Month => ("30 days", 30 * DAY),
            Self::Quarter => ("90 days", 90 * DAY),
        }
    }

    pub fn label(self) -> &'static str {
        self.label_and_millis().0
    }

    pub fn window(self, now: Timestamp) -> Window {
        Window::latest(self.label_and_millis().1, now)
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
    release_names: BTreeMap<ReleaseId, ReleaseName>,
    charts: Vec<Chart>,
    has_traffic: bool,
    public_url: String,
}

struct ReleaseName {
    number: i64,
    name: String,
}

impl Overview {
    /// Links to those of this page's requests that pass one more filter.
    fn requests_url(&self, filter: &str) -> String {
        let mut query = form_urlencoded::Serializer::new(format!("{filter}=true&range={}", self.range));
        query.extend_pairs(self.insights.cohort.route.iter().map(|route| ("route", route)));
        query.extend_pairs(self.insights.cohort.release_id.map(|release| ("release", release.to_string())));
        format!("{}?{}", self.frame.urls.requests(), query.finish())
    }

    fn release(&self, id: &ReleaseId) -> Option<&ReleaseName> {
        self.release_names.get(id)
    }
}

async fn overview(Visit { app, access, frame }: Visit, Query(view): Query<View>) -> Reply {
    let Window { from, to } = view.range.window(app.now());
    let filter = Filter { from: Some(from), to: Some(to), release_id: view.release, route: view.route };
    let insights = insights::read(&app, &access, filter).await?;
    let has_traffic = insights.total.requests > 0 || insights::has_traffic(&app, &access).await?;
    let public_url = app.settings.public_url.to_string();
    let (release_names, charts) = (release_names(&app, &access, &insights).await?, charts(&insights));
    render(Overview { frame, range: view.range, insights, release_names, charts, has_traffic, public_url })
}

/// A rollout gives a release traffic before it is deployed, so the deploys do not name them all.
async fn release_names(app: &App, access: &Access, insights: &Insights) -> Result<BTreeMap<ReleaseId, ReleaseName>> {
    let mut names = BTreeMap::new();
    for deploy in &insights.deploys {
        names.insert(deploy.release_id, ReleaseName { number: deploy.number, name: deploy.name.clone() });
    }
    for row in &insights.by_release {
        let Some(id) = row.release_id.filter(|id| !names.contains_key(id)) else { continue };
        let release = releases::get(app, access, id).await?;
        names.insert(id, ReleaseName { number: release.number, name: release.name });
    }
    Ok(names)
}

fn charts(insights: &Insights) -> Vec<Chart> {
    let spend = Series { name: "Spend", class: "candidate", value: |figures| Some(figures.spend_nano_usd?.0) };
    let requests = Series { name: "Requests", class: "baseline", value: |figures| Some(figures.requests) };
    let errors = Series { name: "Errors", class: "fail", value: |figures| Some(figures.errors) };
    let fallbacks = Series { name: "Fallbacks", class: "baseline", value: |figures| Some(figures.fallbacks) };
    let slowest = Series { name: "95% within", class: "candidate faint", value: |figures| figures.latency_p95_ms };
    let typical = Series { name: "Half within", class: "candidate", value: |figures| figures.latency_p50_ms };
    let spend = Chart::new("Spend", insights, vec![spend], |nano| NanoUsd(nano).rounded().to_string());
    let others = [
        Chart::new("Requests", insights, vec![requests], grouped),
        Chart::new("Errors", insights, vec![errors], grouped),
        Chart::new("Latency", insights, vec![slowest, typical], |millis| format!("{} ms", grouped(millis))),
    ];
    let spend = Some(spend).filter(|_| insights.cost_state == FigureState::Available);
    let fallbacks = (insights.total.fallbacks > 0).then(|| Chart::new("Fallbacks", insights, vec![fallbacks], grouped));
    spend.into_iter().chain(others).chain(fallbacks).collect()
}
