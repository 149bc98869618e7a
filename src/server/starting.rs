//! Waiting for a database that is away when the node starts.

use std::{convert::Infallible, time::Duration};

use axum::{
    extract::Request,
    http::{
        StatusCode,
        header::{CONNECTION, RETRY_AFTER},
    },
    response::{IntoResponse, Response},
};
use tokio::{net::TcpListener, time::sleep};
use tokio_util::sync::CancellationToken;

use super::connection::{self, Deadlines};
use crate::app::{self, App, Settings};

const TRY_EVERY: Duration = Duration::from_secs(1);
const TRIES_BETWEEN_WARNINGS: u64 = 30;

/// Opens the app. While PostgreSQL is away, the node says that it is alive and not ready.
pub async fn open_app(settings: Settings, listener: &TcpListener) -> anyhow::Result<App> {
    match App::open(settings.clone()).await {
        Err(error) if settings.database_url.is_some() && app::is_outage(&error) => tokio::select! {
            opened = keep_trying(&settings, error) => opened,
            never = answer_meanwhile(listener, &settings) => match never {},
        },
        opened => opened,
    }
}

async fn keep_trying(settings: &Settings, mut last_error: anyhow::Error) -> anyhow::Result<App> {
    let mut tries = 0;
    loop {
        if tries % TRIES_BETWEEN_WARNINGS == 0 {
            tracing::warn!(error = format!("{last_error:#}"), "waiting for the database");
        }
        tries += 1;
        sleep(TRY_EVERY).await;
        match App::open(settings.clone()).await {
            Err(error) if app::is_outage(&error) => last_error = error,
            opened => return opened,
        }
    }
}

async fn answer_meanwhile(listener: &TcpListener, settings: &Settings) -> Infallible {
    let deadlines = Deadlines {
        client_patience: settings.limits.client_patience,
        stopping: CancellationToken::new(),
        cut_short: CancellationToken::new(),
    };
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            sleep(TRY_EVERY).await;
            continue;
        };
        let deadlines = deadlines.clone();
        tokio::spawn(async move { connection::serve(stream, &deadlines, not_ready).await });
    }
}

/// Each answer closes its connection, so that no client stays with this one once the node has started.
async fn not_ready(request: Request) -> Response {
    let close = [(CONNECTION, "close")];
    if request.uri().path() == "/healthz" {
        return (close, "ok\n").into_response();
    }
    let retry = [(RETRY_AFTER, TRY_EVERY.as_secs().to_string())];
    (StatusCode::SERVICE_UNAVAILABLE, close, retry, "This node is waiting for its database.\n").into_response()
}
