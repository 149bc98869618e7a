//! `switchproof cloud …`: the API from a terminal. A command builds one call and says how its answer reads.

pub mod client;
pub mod flags;
pub mod output;

use std::process::ExitCode;

use clap::{Args, Subcommand};

use self::client::{Client, Target};

#[derive(Args)]
#[command(after_help = "The management key is read from SWITCHPROOF_API_KEY.")]
pub struct Cloud {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    target: Target,
}

#[derive(Subcommand)]
enum Command {
    /// Show the key's scope and permissions
    Whoami,
}

pub async fn run(Cloud { command, target }: Cloud) -> anyhow::Result<ExitCode> {
    let client = Client::connect(target).await?;
    match command {
        Command::Whoami => whoami(&client).await?,
    }
    Ok(ExitCode::SUCCESS)
}

async fn whoami(client: &Client) -> anyhow::Result<()> {
    let fields = [
        ("name", "/name"),
        ("permissions", "/permissions"),
        ("org", "/scope/org"),
        ("workspace", "/scope/workspace"),
        ("app", "/scope/app"),
        ("gateway", "/scope/gateway"),
        ("environment", "/scope/environment"),
    ];
    client.identity().show(|identity| output::fields(identity, &fields)).await
}
