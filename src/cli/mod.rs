//! The commands. Results go to standard output; logs and progress to standard error.

mod accounts;
mod addresses;
mod cloud;
mod compare;
mod data;
mod demo;
mod plan;
mod results;
mod serve;
mod shortlist;
mod signals;
mod terminal;
mod verify;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use itertools::Itertools;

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
    /// Run a portal filled with an example, on a simulated provider
    Demo(demo::DemoFlags),
    /// Compare models on a log, a spreadsheet or a comparison file, with no server
    Compare(Box<compare::Compare>),
    /// Work an exported run's digests, outcome and cost out again, offline
    Verify(verify::Verify),
    /// Work with a running server through its API
    Cloud(Box<cloud::Cloud>),
    #[command(flatten)]
    Data(data::Command),
    /// Lock an account, and print a one-time link with which its holder chooses a new password
    ResetPassword(accounts::AccountFlags),
    /// Print a one-time link that signs a person in, for when the sign-on provider cannot
    SignInLink(accounts::AccountFlags),
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
}

/// The exit status of a command that was refused or misused.
const REFUSED: u8 = 2;

#[tokio::main]
pub async fn run() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Serve(flags) => serve::run(flags).await,
        Command::Demo(flags) => demo::run(flags).await,
        Command::Compare(compare) => compare.run().await,
        Command::Data(command) => data::run(command).await,
        Command::Verify(flags) => verify::run(flags),
        Command::ResetPassword(flags) => accounts::reset_password(flags).await,
        Command::SignInLink(flags) => accounts::sign_in_link(flags).await,
        Command::Cloud(cloud) => cloud::run(*cloud).await,
        Command::Completions { shell } => completions(shell),
    };
    result.unwrap_or_else(|error| {
        terminal::note(format!("Error: {}", causes(&error)));
        ExitCode::from(REFUSED)
    })
}

/// Some libraries end an error's message with its cause's, which is then not said again.
fn causes(error: &anyhow::Error) -> String {
    error.chain().map(ToString::to_string).dedup_by(|said, cause| said.ends_with(cause.as_str())).join(": ")
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "switchproof", &mut script);
    terminal::print(&String::from_utf8(script)?).map(|()| ExitCode::SUCCESS)
}
