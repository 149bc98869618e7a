//! `switchproof demo`.

use std::{fs::File, io::Write, process::ExitCode};

use anyhow::Context;
use clap::Args;
use tempfile::NamedTempFile;

use super::{serve::ServerFlags, signals::stop_on_signal, terminal::note};
use crate::{
    app::{App, installation::Location, team::accounts},
    demo, server,
};

/// The demo has a directory of its own by default, so that trying the demo leaves `serve` a clean start.
#[derive(Args)]
#[command(mut_arg("data_dir", |flag| flag.default_value("switchproof-demo")), mut_arg("gateway_only", |flag| flag.hide(true)))]
pub struct DemoFlags {
    #[command(flatten)]
    server: ServerFlags,
}

pub async fn run(flags: DemoFlags) -> anyhow::Result<ExitCode> {
    let (listener, mut settings) = flags.server.prepare()?;
    anyhow::ensure!(!settings.gateway_only, "the demo is a portal, so it cannot run with --gateway-only");
    let location = Location { data_dir: &settings.data_dir, database_url: settings.database_url.as_deref() };
    let _lock: File = location.clear_for_demo().await?;
    let manifest = location.demo_manifest();
    let provider = demo::provider::start().await.context("cannot start the simulated provider")?;
    settings.private_hosts.push(provider.to_string());
    settings.demo = true;

    let filler = App::open(settings.clone()).await?;
    let demo = demo::fill(&filler, provider).await.context("cannot fill the demo")?;
    filler.close().await;

    let app = App::open(settings).await?;
    stop_on_signal(&app)?;
    note(format!("The Switchproof demo is at {}, on a simulated provider.", app.settings.public_url));
    note("Sign in with a one-time link:");
    for user in &demo.users {
        note(format!("  {:<9} {}", user.role, accounts::sign_in_link(&app, user.id).await?));
    }
    note(format!("Passwords and keys are in {}. The next start replaces everything here.", manifest.display()));
    // The file is readable by its owner alone, and gets its name only once it is whole.
    let mut file = NamedTempFile::new_in(&app.settings.data_dir)?;
    writeln!(file, "{}", serde_json::to_string_pretty(&demo)?)?;
    file.persist(manifest)?;
    server::run(app, listener).await?;
    Ok(ExitCode::SUCCESS)
}
