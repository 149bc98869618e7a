//! What the gateway served and spent.

use crate::{
    api::framework::{
        input::Query,
        operation::{Operation, get},
    },
    app::{
        Access, App, Page, Paging, Result,
        traffic::{
            insights::{self, Filter, Insights},
            requests::{self, RequestFilter, TrafficRequest},
        },
    },
};

pub fn operations() -> Vec<Operation> {
    vec![
        get("/insights", "insights.get", "insights")
            .about("Read live traffic over a window. Gives spend, requests, errors and latency by period, route and release.")
            .to(read),
        get("/insights/requests", "insights.requests.list", "traffic-requests")
            .about("List the records of live requests, newest first. They hold no content.")
            .to(requests),
    ]
}

async fn read(app: App, access: Access, Query(filter): Query<Filter>) -> Result<Insights> {
    insights::read(&app, &access, filter).await
}

async fn requests(
    app: App,
    access: Access,
    Query(filter): Query<RequestFilter>,
    Query(paging): Query<Paging>,
) -> Result<Page<TrafficRequest>> {
    requests::list(&app, &access, filter, None, paging).await
}
