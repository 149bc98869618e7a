//! `switchproof cloud …`: the API from a terminal. A command builds one call and says how its answer reads.

mod archive;
mod case;
mod client;
mod comparison;
mod dataset;
mod draft;
mod flags;
mod known_verdicts;
mod output;
mod privacy;
mod release;
mod rollout;
mod scorer;
mod team;
mod traffic;
mod webhooks;

use std::process::ExitCode;

use clap::{Args, Subcommand};

use self::{
    client::{Client, Target},
    flags::PageFlags,
    output::{Row, at_most, money, row},
};
use super::terminal;
use crate::app::{money::budget::Budget, providers::views::ConnectionView, team::identity::Identity};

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
    /// Create, run, review and decide on comparisons
    #[command(subcommand)]
    Comparison(Box<comparison::Command>),
    /// Import, list and draw test cases
    #[command(subcommand)]
    Case(Box<case::Command>),
    /// Create datasets and publish their versions
    #[command(subcommand)]
    Dataset(dataset::Command),
    /// Create, deploy and roll back releases
    #[command(subcommand)]
    Release(release::Command),
    /// Deploy a release in stages, under guards
    #[command(subcommand)]
    Rollout(rollout::Command),
    /// Save and read drafts of the configuration
    #[command(subcommand)]
    Draft(draft::Command),
    /// Prepare label matchers and judges
    #[command(subcommand)]
    Scorer(scorer::Command),
    /// Put comparisons, drafts and connections out of the way, or back
    #[command(subcommand)]
    Archive(archive::Command),
    /// Find and erase stored content, and set how long it is kept
    #[command(subcommand)]
    Data(privacy::Command),
    /// Tell Slack or a program what happens
    #[command(subcommand)]
    Webhook(webhooks::Command),
    /// List, invite, change and remove members
    #[command(subcommand)]
    Member(team::MemberCommand),
    /// List, make and revoke keys
    #[command(subcommand)]
    Key(team::KeyCommand),
    /// Read or export the audit log
    Audit(team::AuditFlags),
    /// Show what the gateway served and spent
    Insights(traffic::InsightsFlags),
    /// List the providers' connections, whose ids a draft or a judge names
    Connections(PageFlags),
    /// Show what the workspace's budget has left
    Budget,
    /// Show the key's scope and permissions
    Whoami,
}

pub async fn run(Cloud { command, target }: Cloud) -> anyhow::Result<ExitCode> {
    let client = Client::connect(target).await?;
    match command {
        Command::Comparison(command) => comparison::run(&client, *command).await?,
        Command::Case(command) => case::run(&client, *command).await?,
        Command::Dataset(command) => dataset::run(&client, command).await?,
        Command::Release(command) => release::run(&client, command).await?,
        Command::Rollout(command) => rollout::run(&client, command).await?,
        Command::Draft(command) => draft::run(&client, command).await?,
        Command::Scorer(command) => scorer::run(&client, command).await?,
        Command::Archive(command) => archive::run(&client, command).await?,
        Command::Data(command) => privacy::run(&client, command).await?,
        Command::Webhook(command) => webhooks::run(&client, command).await?,
        Command::Member(command) => team::member(&client, command).await?,
        Command::Key(command) => team::key(&client, command).await?,
        Command::Audit(flags) => team::audit(&client, flags).await?,
        Command::Insights(flags) => traffic::insights(&client, flags).await?,
        Command::Connections(page) => {
            client.get("connections.list", "/connections").query(&page).show_page(connection).await?;
        }
        Command::Budget => client.get("budget.get", "/budget").show(budget).await?,
        Command::Whoami => client.identity().show_fields(identity).await?,
    }
    Ok(ExitCode::SUCCESS)
}

fn connection(connection: &ConnectionView) -> Row {
    row![
        ("connection", connection.connection_id),
        ("name", connection.name),
        ("dialect", connection.dialect),
        ("address", connection.base_url),
        ("used for", connection.grants),
    ]
}

fn budget(budget: &Budget) -> String {
    let windows = budget.windows.iter().map(|window| {
        row![
            ("window", window.period),
            ("limit", money(window.limit_nano_usd)),
            ("spent", money(window.balance.spent_nano_usd)),
            ("uncertain", at_most(window.balance.uncertain_nano_usd)),
            ("set aside", at_most(window.balance.reserved_nano_usd)),
        ]
    });
    terminal::sections([
        output::table(windows),
        output::fields(row![("left", budget.remaining_nano_usd.rounded_down().to_string())]),
    ])
}

fn identity(identity: &Identity) -> Row {
    row![
        ("name", identity.name),
        ("permissions", identity.permissions),
        ("expires", identity.expires_at),
        ("org", identity.scope.org),
        ("workspace", identity.scope.workspace),
        ("app", identity.scope.app),
        ("gateway", identity.scope.gateway),
        ("environment", identity.scope.environment),
    ]
}
