//! `switchproof cloud …`: the API from a terminal. A command builds one call and says how its answer reads.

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
};
use super::terminal;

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
    /// Find and erase stored content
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
        Command::Data(command) => privacy::run(&client, command).await?,
        Command::Webhook(command) => webhooks::run(&client, command).await?,
        Command::Member(command) => team::member(&client, command).await?,
        Command::Key(command) => team::key(&client, command).await?,
        Command::Audit(flags) => team::audit(&client, flags).await?,
        Command::Insights(flags) => traffic::insights(&client, flags).await?,
        Command::Connections(page) => connections(&client, page).await?,
        Command::Budget => budget(&client).await?,
        Command::Whoami => whoami(&client).await?,
    }
    Ok(ExitCode::SUCCESS)
}

async fn connections(client: &Client, page: PageFlags) -> anyhow::Result<()> {
    let columns = [
        ("CONNECTION", "/connection_id"),
        ("NAME", "/name"),
        ("DIALECT", "/dialect"),
        ("BASE_URL", "/base_url"),
        ("GRANTS", "/grants"),
    ];
    client.get("connections.list", "/connections").query(&page).show_page(&columns).await
}

async fn budget(client: &Client) -> anyhow::Result<()> {
    let columns = [
        ("WINDOW", "/period"),
        ("LIMIT", "/limit_nano_usd"),
        ("SPENT", "/spent_nano_usd"),
        ("UNCERTAIN", "/uncertain_nano_usd"),
        ("RESERVED", "/reserved_nano_usd"),
    ];
    let left = [("left", "/remaining_nano_usd")];
    let call = client.get("budget.get", "/budget");
    call.show(|budget| terminal::sections([output::table(&budget["windows"], &columns), output::fields(budget, &left)]))
        .await
}

async fn whoami(client: &Client) -> anyhow::Result<()> {
    let fields = [
        ("name", "/name"),
        ("permissions", "/permissions"),
        ("expires_at", "/expires_at"),
        ("org", "/scope/org"),
        ("workspace", "/scope/workspace"),
        ("app", "/scope/app"),
        ("gateway", "/scope/gateway"),
        ("environment", "/scope/environment"),
    ];
    client.identity().show(|identity| output::fields(identity, &fields)).await
}
