//! A week of live traffic, really sent through the gateway while the clock is set back.

use std::{future::poll_fn, pin::pin};

use axum::{
    Router,
    body::{Body, to_bytes},
    http::{Request, header::AUTHORIZATION},
};
use futures_util::{StreamExt, TryStreamExt, stream};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use switchproof_domain::{
    providers::chat::ChatRequest,
    timestamp::{Duration, Timestamp},
};
use tower::ServiceExt;

use super::ROUTE;
use crate::{
    app::{
        App,
        traffic::{metering, serving},
    },
    gateway,
    system::Clock,
};

pub const SPAN: Duration = Duration::days(7);
const IN_FLIGHT: usize = 96;
const QUOTED_THREAD: &str = "> Thank you for writing in. One of us will look at this today.\n";

pub async fn send(app: &App, runtime_key: &str, questions: &[String]) -> anyhow::Result<()> {
    serving::refresh(app).await?;
    let gateway = gateway::router(app);
    let requests = stream::iter(arrivals(app.now(), questions));
    let sent = requests.map(|(age, request)| backdated(&app.clock, age, post(gateway.clone(), runtime_key, request)));
    sent.buffer_unordered(IN_FLIGHT).try_collect::<()>().await?;
    Ok(metering::flush(app).await?)
}

/// Busy in office hours and quiet at weekends. A few requests are far longer than any case, and a few name no route.
///
/// None is streamed: a stream may end on another task, where the clock is not set back.
fn arrivals(now: Timestamp, questions: &[String]) -> Vec<(Duration, ChatRequest)> {
    let mut rng = StdRng::seed_from_u64(1);
    let mut arrivals = Vec::new();
    for hour in (1..SPAN.whole_hours()).rev().map(Duration::hours) {
        let at = (now - hour).datetime();
        let weekday = at.weekday().number_from_monday() <= 5;
        let usual = match at.hour() {
            9..17 if weekday => 9,
            7..22 => 3,
            _ => 1,
        };
        for question in questions.sample(&mut rng, usual + hour.whole_hours() as usize % 2) {
            let thread = if rng.random_bool(0.04) { QUOTED_THREAD.repeat(40) } else { String::new() };
            let mut request = ChatRequest::from_prompt(&format!("{thread}{question}"));
            request.set("model", if rng.random_bool(0.01) { "support-v0" } else { ROUTE });
            arrivals.push((hour - Duration::seconds(rng.random_range(0..3540)), request));
        }
    }
    arrivals
}

pub(super) async fn post(gateway: Router, runtime_key: &str, request: ChatRequest) -> anyhow::Result<()> {
    let head = Request::post("/v1/chat/completions").header(AUTHORIZATION, format!("Bearer {runtime_key}"));
    let response = gateway.oneshot(head.body(Body::from(request.to_bytes()))?).await?;
    to_bytes(response.into_body(), usize::MAX).await?;
    Ok(())
}

/// Sets the clock back for as long as `work` is being polled, so that requests of different ages can overlap.
async fn backdated<T>(clock: &Clock, age: Duration, work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    poll_fn(|context| {
        clock.shift(-age);
        let progress = work.as_mut().poll(context);
        clock.shift(age);
        progress
    })
    .await
}
