//! `cloud comparison definition …`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::{Value, json};
use switchproof_domain::{
    cases::sample::ComparisonKind,
    digest::Digest,
    id::{DatasetId, DefinitionId, ReleaseId},
    money::MicroUsd,
    runs::definition::{DatasetPin, DefinitionSelection},
};

use crate::{
    app::runs::definitions::{NewDefinition, NewDefinitionVersion},
    cli::{
        cloud::{
            client::{Call, Client},
            flags::{FilingFlags, PageFlags, one_of, read_json},
            output::{self, Column, cell},
        },
        terminal,
    },
};

#[derive(Subcommand)]
pub enum Command {
    /// Save a dataset version, a baseline, a draft, a scorer, a rule and a ceiling
    Create {
        /// What the team will call it
        #[arg(long)]
        name: String,
        /// Whether answers are checked against labels, or graded by a judge
        #[arg(long, value_parser = one_of(ComparisonKind::ALL))]
        kind: ComparisonKind,
        #[command(flatten)]
        selection: SelectionFlags,
    },
    /// Show a definition and its cases
    Get {
        #[command(flatten)]
        target: VersionFlags,
        #[command(flatten)]
        page: PageFlags,
    },
    /// List definitions
    List(PageFlags),
    /// Rename a definition, archive it, or put it back
    Change {
        /// The definition
        #[arg(long, value_name = "ID")]
        definition: DefinitionId,
        #[command(flatten)]
        change: FilingFlags,
    },
    /// Publish a later version
    #[command(subcommand)]
    Version(VersionCommand),
    /// Plan, start and list a definition's runs
    #[command(subcommand)]
    Run(RunCommand),
}

#[derive(Subcommand)]
pub enum VersionCommand {
    /// Publish the next version, when the candidate or the dataset has moved on
    Create {
        /// The definition
        #[arg(long, value_name = "ID")]
        definition: DefinitionId,
        /// The current version, as you read it
        #[arg(long, value_name = "N")]
        expected_version: i64,
        #[command(flatten)]
        selection: SelectionFlags,
    },
}

#[derive(Subcommand)]
pub enum RunCommand {
    /// Plan a run. A server refuses this to a management key: sign in to the portal
    Preflight(VersionFlags),
    /// Start an approved plan. A server refuses this to a management key: sign in to the portal
    Start {
        #[command(flatten)]
        target: VersionFlags,
        /// The preflight's plan_digest. Without it, the plan as it stands now is approved
        #[arg(long, value_name = "DIGEST", requires = "approved_epoch")]
        approved_plan_digest: Option<Digest>,
        /// The preflight's authority_epoch
        #[arg(long, value_name = "N", requires = "approved_plan_digest")]
        approved_epoch: Option<i64>,
        /// A new one for each plan that you approve
        #[arg(long, value_name = "KEY")]
        idempotency_key: String,
    },
    /// List the runs that a definition started, newest first
    List {
        /// The definition
        #[arg(long, value_name = "ID")]
        definition: DefinitionId,
        #[command(flatten)]
        page: PageFlags,
    },
}

#[derive(Args)]
pub struct VersionFlags {
    /// The definition
    #[arg(long, value_name = "ID")]
    definition: DefinitionId,
    /// The current version, unless given
    #[arg(long, value_name = "N")]
    definition_version: Option<i64>,
}

#[derive(Args)]
pub struct SelectionFlags {
    /// The dataset
    #[arg(long, value_name = "ID")]
    dataset: DatasetId,
    /// Its version, whose examples must all be saved test cases
    #[arg(long, value_name = "N")]
    dataset_version: i64,
    /// That version's digest
    #[arg(long, value_name = "DIGEST")]
    dataset_digest: Digest,
    /// The release that is live now
    #[arg(long, value_name = "ID")]
    baseline_release: ReleaseId,
    /// The saved draft to try
    #[arg(long, value_name = "N")]
    candidate_draft_revision: i64,
    /// The whole scorer, as JSON
    #[arg(long, value_name = "FILE")]
    scorer_file: PathBuf,
    /// The acceptance rule, as JSON
    #[arg(long, value_name = "FILE")]
    rule_file: PathBuf,
    /// An example that the candidate must not fail; may be repeated
    #[arg(long, value_name = "ITEM_ID")]
    critical: Vec<String>,
    /// The most that one run may spend, in millionths of a dollar
    #[arg(long, value_name = "N")]
    ceiling_micro_usd: i64,
    /// Take the answers that the cases were served as the baseline's, where they stand
    #[arg(long)]
    recorded_baseline: bool,
    /// End each run once its outcome is settled
    #[arg(long)]
    stop_early: bool,
    /// Sending the same command with the same key saves nothing twice
    #[arg(long, value_name = "KEY")]
    idempotency_key: String,
}

impl SelectionFlags {
    fn read(self) -> Result<(DefinitionSelection, String)> {
        let selection = DefinitionSelection {
            dataset: DatasetPin {
                dataset_id: self.dataset,
                version: self.dataset_version,
                digest: self.dataset_digest,
            },
            baseline_release_id: self.baseline_release,
            candidate_draft_revision: self.candidate_draft_revision,
            scorer: read_json(&self.scorer_file)?,
            rule: read_json(&self.rule_file)?,
            critical: self.critical.into_iter().collect(),
            ceiling_micro_usd: MicroUsd(self.ceiling_micro_usd),
            recorded_baseline: self.recorded_baseline,
            stop_early: self.stop_early,
        };
        Ok((selection, self.idempotency_key))
    }
}

const PATH: &str = "/comparison-definitions";
const DEFINITIONS: &[Column] = &[
    ("DEFINITION", "/definition_id"),
    ("NAME", "/name"),
    ("KIND", "/kind"),
    ("STATE", "/state"),
    ("VERSION", "/version"),
    ("COMPARISON", "/comparison_id"),
];
const CASES: &[Column] = &[
    ("ORDINAL", "/ordinal"),
    ("ITEM_ID", "/item_id"),
    ("CASE", "/case_id"),
    ("CASE_VERSION", "/case_version"),
    ("CRITICAL", "/critical"),
];
const PLAN: &[Column] = &[
    ("definition", "/definition_id"),
    ("version", "/definition_version"),
    ("plan_digest", "/plan_digest"),
    ("authority_epoch", "/authority_epoch"),
    ("arm_dispatches", "/arm_dispatches"),
    ("judge_calls", "/judge_calls"),
    ("arm_ceiling", "/arm_ceiling_nano_usd"),
    ("judge_ceiling", "/judge_ceiling_nano_usd"),
];
const RUNS: &[Column] = &[
    ("RUN", "/run_id"),
    ("COMPARISON", "/comparison_id"),
    ("VERSION", "/definition_version"),
    ("IDEMPOTENCY_KEY", "/idempotency_key"),
    ("STARTED_BY", "/started_by"),
    ("STARTED_AT", "/started_at"),
];

pub async fn run(client: &Client, command: Command) -> Result<()> {
    match command {
        Command::Create { name, kind, selection } => {
            let (selection, idempotency_key) = selection.read()?;
            let new = NewDefinition { name, kind, selection, idempotency_key };
            client.post("comparison_definitions.create", PATH).body(&new).show(definition).await
        }
        Command::Get { target: VersionFlags { definition: id, definition_version }, page } => {
            let call = match definition_version {
                Some(version) => {
                    client.get("comparison_definitions.versions.get", &format!("{PATH}/{id}/versions/{version}"))
                }
                None => client.get("comparison_definitions.get", &format!("{PATH}/{id}")),
            };
            call.query(&page).show(definition).await
        }
        Command::Change { definition: id, change } => {
            let call = client.post("comparison_definitions.change", &format!("{PATH}/{id}/change"));
            call.body(&change).show(definition).await
        }
        Command::List(page) => {
            let call = client.get("comparison_definitions.list", PATH);
            call.query(&page).show_page(DEFINITIONS).await
        }
        Command::Version(VersionCommand::Create { definition: id, expected_version, selection }) => {
            let (selection, idempotency_key) = selection.read()?;
            let call = client.post("comparison_definitions.versions.create", &format!("{PATH}/{id}/versions"));
            call.body(&NewDefinitionVersion { expected_version, selection, idempotency_key }).show(definition).await
        }
        Command::Run(command) => run_command(client, command).await,
    }
}

async fn run_command(client: &Client, command: RunCommand) -> Result<()> {
    match command {
        RunCommand::Preflight(target) => preflight(client, &target).show(|plan| output::fields(plan, PLAN)).await,
        RunCommand::Start { target, approved_plan_digest, approved_epoch, idempotency_key } => {
            let plan = match approved_plan_digest {
                Some(digest) => json!({ "plan_digest": digest, "authority_epoch": approved_epoch }),
                None => preflight(client, &target).send().await?.data().clone(),
            };
            let approval = json!({
                "definition_version": target.definition_version,
                "approved_plan_digest": plan["plan_digest"],
                "approved_epoch": plan["authority_epoch"],
                "idempotency_key": idempotency_key,
            });
            let call = client.post("comparison_definitions.runs.start", &format!("{PATH}/{}/runs", target.definition));
            call.body(&approval).show(|run| output::table(&json!([run]), RUNS)).await
        }
        RunCommand::List { definition, page } => {
            let call = client.get("comparison_definitions.runs.list", &format!("{PATH}/{definition}/runs"));
            call.query(&page).show_page(RUNS).await
        }
    }
}

fn preflight(client: &Client, target: &VersionFlags) -> Call {
    let call =
        client.post("comparison_definitions.runs.preflight", &format!("{PATH}/{}/runs/preflight", target.definition));
    call.body(&json!({ "definition_version": target.definition_version }))
}

fn definition(data: &Value) -> String {
    let at = |pointer| cell(data, pointer);
    let sample =
        format!("v{} {} ({} cases)", at("/sample_set/version"), at("/sample_set/digest"), at("/sample_set/case_count"));
    let ceiling = data["ceiling_micro_usd"].as_i64().map(|micro| format!("{micro} micro-USD"));
    let lines = [
        ("definition", at("/definition_id")),
        ("name", at("/name")),
        ("kind", at("/kind")),
        ("state", at("/state")),
        ("comparison", at("/comparison_id")),
        ("version", at("/version")),
        ("definition_digest", at("/definition_digest")),
        ("dataset", format!("{} v{} {}", at("/dataset/dataset_id"), at("/dataset/version"), at("/dataset/digest"))),
        ("sample_set", sample),
        ("baseline", format!("applied_release {}", at("/baseline_release_id"))),
        ("candidate", format!("saved_draft_revision {}", at("/candidate_draft_revision"))),
        ("scorer", format!("{} v{}", at("/scorer/scorer_id"), at("/scorer/scorer_version"))),
        ("rule", at("/rule/kind")),
        ("ceiling", ceiling.unwrap_or_else(|| "withheld without cost.read".to_owned())),
    ];

    terminal::sections([
        terminal::aligned(lines.map(|(name, value)| vec![name.to_owned(), value])),
        output::table(&data["cases"], CASES),
        output::more(data),
    ])
}
