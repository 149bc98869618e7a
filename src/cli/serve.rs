//! `switchproof serve`.

use std::{net::SocketAddr, process::ExitCode, time::Duration};

use anyhow::Context;
use clap::{Args, value_parser};
use switchproof_domain::limits::MB;
use tokio::net::{TcpListener, TcpSocket};

use super::{
    accounts::SignInFlags,
    addresses,
    data::DataFlags,
    signals::stop_on_signal,
    terminal::{self, LogFormat, note},
};
use crate::{
    app::{NodeLimits, Settings, team::setup},
    server,
};

/// Room for thousands of clients that connect at once; the system may allow less.
const LISTEN_BACKLOG: u32 = 4096;

#[derive(Args)]
pub struct ServerFlags {
    /// The address to listen on
    #[arg(long, env = "SWITCHPROOF_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:8080")]
    #[arg(value_parser = addresses::listening)]
    listen: SocketAddr,
    #[command(flatten)]
    data: DataFlags,
    /// Where people reach this installation, if not at the listening address
    #[arg(long, env = "SWITCHPROOF_PUBLIC_URL", value_name = "URL", value_parser = addresses::origin)]
    public_url: Option<String>,
    /// Let connections point at this loopback or private host, such as localhost:11434 (repeatable)
    #[arg(long, env = "SWITCHPROOF_ALLOW_PRIVATE_HOST", value_name = "HOST[:PORT]", value_delimiter = ',')]
    #[arg(value_parser = addresses::host)]
    allow_private_host: Vec<String>,
    #[command(flatten)]
    sign_in: SignInFlags,
    /// Serve live traffic only: no portal, API or runner
    #[arg(long, env = "SWITCHPROOF_GATEWAY_ONLY")]
    gateway_only: bool,
    /// How many megabytes of live requests to hold at once; past it, large ones get a 503
    #[arg(long, env = "SWITCHPROOF_MAX_IN_FLIGHT_MB", value_name = "MB", value_parser = value_parser!(u32).range(32..))]
    #[arg(default_value_t = (NodeLimits::default().live_bytes / MB) as u32)]
    max_in_flight_mb: u32,
    /// How long a provider may send nothing on a live stream
    #[arg(long, env = "SWITCHPROOF_STREAM_SILENCE_SECONDS", value_name = "SECONDS")]
    #[arg(default_value_t = NodeLimits::default().stream_silence.as_secs() as u32)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    stream_silence_seconds: u32,
    /// How long calls in flight may take to finish after SIGTERM
    #[arg(long, env = "SWITCHPROOF_SHUTDOWN_SECONDS", value_name = "SECONDS")]
    #[arg(default_value_t = NodeLimits::default().shutdown.as_secs() as u32)]
    shutdown_seconds: u32,
    /// How to write the log on standard error
    #[arg(long, env = "SWITCHPROOF_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
    /// How much to log; debug adds every read and live request
    #[arg(long, env = "SWITCHPROOF_LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    log_level: tracing::Level,
}

impl ServerFlags {
    /// Starts the log, takes the port, and gives the settings to open the app with.
    pub fn prepare(self) -> anyhow::Result<(TcpListener, Settings)> {
        terminal::start_log(self.log_format, self.log_level);
        // Each open stream holds two files, and the usual soft limit is 1,024.
        if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
            tracing::warn!(%error, "cannot raise the limit on open files");
        }
        let listener = listen(self.listen)
            .with_context(|| format!("cannot listen on {} (choose another with --listen)", self.listen))?;
        let public_url = match self.public_url {
            Some(origin) => origin,
            None => format!("http://{}", listener.local_addr()?),
        };
        let settings = Settings {
            data_dir: self.data.data_dir,
            database_url: self.data.database_url,
            public_url,
            private_hosts: self.allow_private_host,
            identity_provider: self.sign_in.identity_provider(),
            single_sign_on_only: self.sign_in.sso_only,
            trusted_proxies: self.sign_in.trusted_proxy,
            gateway_only: self.gateway_only,
            demo: false,
            limits: NodeLimits {
                live_bytes: self.max_in_flight_mb as usize * MB,
                stream_silence: Duration::from_secs(self.stream_silence_seconds.into()),
                shutdown: Duration::from_secs(self.shutdown_seconds.into()),
                ..NodeLimits::default()
            },
        };
        Ok((listener, settings))
    }
}

fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(LISTEN_BACKLOG)
}

pub async fn run(flags: ServerFlags) -> anyhow::Result<ExitCode> {
    let (listener, settings) = flags.prepare()?;
    let app = server::open_app(settings, &listener).await?;
    stop_on_signal(&app)?;
    note(format!("Switchproof is at {}", app.settings.public_url));
    if !app.settings.gateway_only
        && let Some(link) = setup::link(&app).await?
    {
        note(format!("Set it up with this one-time link: {link}"));
    }
    server::run(app, listener).await?;
    Ok(ExitCode::SUCCESS)
}
