//! Live traffic from a terminal: the insights read, and a run's projection over a cohort.

use anyhow::Result;
use clap::Args;
use switchproof_domain::{id::ReleaseId, timestamp::Timestamp};

use super::{
    client::Client,
    output::{self, Row, money, row},
};
use crate::{
    app::traffic::{
        insights::{Figures, Filter, Insights},
        projection::CohortQuery,
    },
    cli::terminal,
};

#[derive(Args)]
pub struct InsightsFlags {
    /// The start of a UTC window, such as 2027-01-31T00:00:00Z [default: the last 24 hours]
    #[arg(long, value_name = "TIME", requires = "to")]
    from: Option<Timestamp>,
    /// Its end, which is not included
    #[arg(long, value_name = "TIME", requires = "from")]
    to: Option<Timestamp>,
    /// Only what this release served
    #[arg(long, value_name = "ID")]
    release: Option<ReleaseId>,
    /// Only this route
    #[arg(long, value_name = "NAME")]
    route: Option<String>,
}

pub async fn insights(client: &Client, InsightsFlags { from, to, release, route }: InsightsFlags) -> Result<()> {
    let filter = Filter { from, to, release_id: release, route };
    client.get("insights.get", "/insights").query(&filter).show(readable).await
}

fn readable(insights: &Insights) -> String {
    let window = insights.cohort.window;
    let by_release =
        insights.by_release.iter().map(|part| with_figures(row![("release", part.release_id)], &part.figures));
    let by_route = insights.by_route.iter().map(|part| with_figures(row![("route", part.route)], &part.figures));
    terminal::sections([
        format!("Requests from {} to {}: {}", window.from, window.to, insights.total.requests),
        output::table(by_release),
        output::table(by_route),
    ])
}

fn with_figures(first: Row, figures: &Figures) -> Row {
    let figures = row![
        ("requests", figures.requests),
        ("errors", figures.errors),
        ("fallbacks", figures.fallbacks),
        ("spent", money(figures.spend_nano_usd)),
        ("unpriced", figures.unpriced_requests),
        ("per request", money(figures.nano_usd_per_request)),
        ("p50 ms", figures.latency_p50_ms),
        ("p95 ms", figures.latency_p95_ms),
    ];
    [first, figures].concat()
}

#[derive(Args)]
pub struct CohortFlags {
    /// Project the cost difference over live traffic from this UTC time, such as 2027-01-31T00:00:00Z
    #[arg(long, value_name = "TIME", requires = "cohort_to")]
    cohort_from: Option<Timestamp>,
    /// The end of that window, which is not included
    #[arg(long, value_name = "TIME", requires = "cohort_from")]
    cohort_to: Option<Timestamp>,
    /// Only the traffic that this release served
    #[arg(long, value_name = "ID", requires = "cohort_from")]
    cohort_release: Option<ReleaseId>,
    /// The whole read_context of `cloud insights --json`
    #[arg(long, value_name = "JSON", requires = "cohort_from")]
    cohort_read_context: Option<String>,
}

impl From<CohortFlags> for CohortQuery {
    fn from(CohortFlags { cohort_from, cohort_to, cohort_release, cohort_read_context }: CohortFlags) -> Self {
        Self { cohort_from, cohort_to, cohort_release_id: cohort_release, cohort_read_context }
    }
}
