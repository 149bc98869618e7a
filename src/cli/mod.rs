//! The commands. Results go to standard output; logs and progress to standard error.

mod backup;
mod serve;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Can we switch to this cheaper LLM configuration?
#[derive(Parser)]
#[command(name = "switchproof", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the portal, API, gateway and runner
    Serve(serve::ServerFlags),
    #[command(flatten)]
    Data(backup::Command),
}

/// The exit status of a command that was refused or misused.
const REFUSED: u8 = 2;

pub async fn run() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Serve(flags) => serve::run(flags).await,
        Command::Data(command) => backup::run(command).await,
    };
    result.unwrap_or_else(|error| {
        eprintln!("Error: {error:#}");
        ExitCode::from(REFUSED)
    })
}
