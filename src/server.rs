//! One node: its routes, its background work and its shutdown.

use std::net::SocketAddr;

use axum::{Router, routing::get, serve::ListenerExt};
use tokio::net::TcpListener;

use crate::app::App;

pub fn router(app: &App) -> Router {
    Router::new().route("/healthz", get("ok\n")).with_state(app.clone())
}

/// Serves until `app.stopping` is cancelled, then lets everything in flight finish.
pub async fn run(app: App, listener: TcpListener) -> anyhow::Result<()> {
    let service = router(&app).into_make_service_with_connect_info::<SocketAddr>();
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    axum::serve(listener, service).with_graceful_shutdown(app.stopping.clone().cancelled_owned()).await?;
    app.close().await;
    Ok(())
}
