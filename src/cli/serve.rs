//! `switchproof serve`.

use std::{net::SocketAddr, path::PathBuf, process::ExitCode};

use anyhow::Context;
use clap::Args;
use tokio::net::TcpListener;

use crate::{
    app::{App, Settings},
    server,
};

#[derive(Args)]
pub struct ServerFlags {
    /// The address to listen on
    #[arg(long, env = "SWITCHPROOF_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
    /// Where the encryption key and the SQLite database live
    #[arg(long, env = "SWITCHPROOF_DATA_DIR", value_name = "DIR", default_value = "switchproof-data")]
    data_dir: PathBuf,
    /// Keep the data in PostgreSQL instead
    #[arg(long, env = "SWITCHPROOF_DATABASE_URL", value_name = "URL", hide_env_values = true)]
    database_url: Option<String>,
    /// Where people reach this installation, if not at the listening address
    #[arg(long, env = "SWITCHPROOF_PUBLIC_URL", value_name = "URL")]
    public_url: Option<url::Url>,
    /// Let connections point at this loopback or private host, such as localhost:11434 (repeatable)
    #[arg(long, env = "SWITCHPROOF_ALLOW_PRIVATE_HOST", value_name = "HOST[:PORT]", value_delimiter = ',')]
    allow_private_host: Vec<String>,
    /// Serve live traffic only: no portal, API or runner
    #[arg(long, env = "SWITCHPROOF_GATEWAY_ONLY")]
    gateway_only: bool,
}

pub async fn run(flags: ServerFlags) -> anyhow::Result<ExitCode> {
    tracing_subscriber::fmt().with_writer(std::io::stderr).init();
    let listener =
        TcpListener::bind(flags.listen).await.with_context(|| format!("cannot listen on {}", flags.listen))?;
    let public_url = match flags.public_url {
        Some(url) => url.origin().ascii_serialization(),
        None => format!("http://{}", listener.local_addr()?),
    };
    let app = App::open(Settings {
        data_dir: flags.data_dir,
        database_url: flags.database_url,
        public_url,
        private_hosts: flags.allow_private_host,
        gateway_only: flags.gateway_only,
        demo: false,
    })
    .await?;
    eprintln!("Switchproof is at {}", app.settings.public_url);
    server::run(app, listener).await?;
    Ok(ExitCode::SUCCESS)
}
