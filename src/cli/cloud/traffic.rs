//! Live traffic from a terminal: the insights read, and a run's projection over a cohort.

use anyhow::Result;
use clap::Args;
use switchproof_domain::{id::ReleaseId, timestamp::Timestamp};

use super::{
    client::Client,
    output::{self, Column, cell},
};
use crate::{
    app::traffic::{insights::Filter, projection::CohortQuery},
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

const FIGURES: [Column; 8] = [
    ("REQUESTS", "/requests"),
    ("ERRORS", "/errors"),
    ("FALLBACKS", "/fallbacks"),
    ("SPEND", "/spend_nano_usd"),
    ("UNPRICED", "/unpriced_requests"),
    ("PER_REQUEST", "/nano_usd_per_request"),
    ("P50_MS", "/latency_p50_ms"),
    ("P95_MS", "/latency_p95_ms"),
];

pub async fn insights(client: &Client, InsightsFlags { from, to, release, route }: InsightsFlags) -> Result<()> {
    let table = |rows, first: Column| output::table(rows, &[&[first], &FIGURES[..]].concat());
    let call = client.get("insights.get", "/insights").query(&Filter { from, to, release_id: release, route });
    let answer = call.send().await?;
    let read = answer.data();
    let text = terminal::sections([
        format!("Requests from {} to {}: {}", cell(read, "/from"), cell(read, "/to"), cell(read, "/total/requests")),
        table(&read["by_release"], ("RELEASE", "/release_id")),
        table(&read["by_route"], ("ROUTE", "/route")),
    ]);
    answer.show(|_| text)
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
