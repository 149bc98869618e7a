//! One node: its start, its connections and its shutdown.

mod connection;
mod request_log;
mod routes;
mod starting;
mod threads;

use std::{sync::Arc, time::Duration};

pub use routes::router;
pub use starting::open_app;
use tokio::{net::TcpListener, time::timeout};

use self::{connection::Deadlines, routes::ThreadRoutes, threads::Threads};
use crate::{
    app::{App, privacy::traces},
    workers::Workers,
};

/// Requests that are cut short need this long to notice, and to leave their records.
const TIME_TO_HANG_UP: Duration = Duration::from_secs(4);

/// Serves until `app.stopping` is cancelled, then gives what is in flight the time that its settings allow.
pub async fn run(app: App, listener: TcpListener) -> anyhow::Result<()> {
    traces::clear_at_start(&app).await;
    let workers = Workers::start(&app).await?;
    let other_routes = router(&app);
    let deadlines = Deadlines {
        client_patience: app.settings.limits.client_patience,
        stopping: app.stopping.clone(),
        cut_short: app.cut_short.clone(),
    };
    let new_server = || {
        let shared = Arc::new((ThreadRoutes::new(&app, other_routes.clone()), deadlines.clone()));
        move |stream, peer| {
            let shared = shared.clone();
            async move {
                let (routes, deadlines) = &*shared;
                connection::serve(stream, deadlines, |request| routes.answer(request, peer)).await;
            }
        }
    };
    // The threads are kept to the end, since a stream whose client has left may still be waiting for its usage.
    let threads = Threads::start()?;
    threads.accept(listener, new_server, &app.stopping).await?;

    if timeout(app.settings.limits.shutdown, work_in_flight(&app, &threads)).await.is_err() {
        tracing::warn!("the time allowed for stopping is over, so what is still in flight is cut short");
        app.cut_short.cancel();
        timeout(TIME_TO_HANG_UP, work_in_flight(&app, &threads)).await.ok();
    }
    let finished = workers.finish().await;
    traces::clear_at_stop(&app).await;
    app.close_database().await;
    finished
}

async fn work_in_flight(app: &App, threads: &Threads) {
    threads.connections.wait().await;
    app.tasks.close();
    app.tasks.wait().await;
}
