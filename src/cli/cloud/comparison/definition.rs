//! `cloud comparison definition …`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::json;
use switchproof_domain::{
    cases::sample::ComparisonKind,
    digest::Digest,
    id::{DatasetId, DefinitionId, ReleaseId},
    money::MicroUsd,
    runs::definition::{DatasetPin, DefinitionSelection},
};

use crate::{
    app::runs::{
        Run,
        definitions::{Definition, DefinitionDetail, DefinitionPreflight, NewDefinition, NewDefinitionVersion},
    },
    cli::{
        cloud::{
            client::{Call, Client},
            flags::{FilingFlags, PageFlags, one_of, read_json},
            output::{self, Row, row},
        },
        plan, terminal,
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
        /// The number that the preflight gave for this flag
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
            call.query(&page).show_page(listed).await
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
        RunCommand::Preflight(target) => preflight(client, &target).show(readable_plan).await,
        RunCommand::Start { target, approved_plan_digest, approved_epoch, idempotency_key } => {
            let (digest, epoch) = match approved_plan_digest.zip(approved_epoch) {
                Some(approved) => approved,
                None => {
                    let planned = preflight(client, &target).read::<DefinitionPreflight>().await?.preflight;
                    (planned.plan.plan_digest, planned.authority_epoch)
                }
            };
            let approval = json!({
                "definition_version": target.definition_version,
                "approved_plan_digest": digest,
                "approved_epoch": epoch,
                "idempotency_key": idempotency_key,
            });
            let call = client.post("comparison_definitions.runs.start", &format!("{PATH}/{}/runs", target.definition));
            call.body(&approval).show_fields(run_row).await
        }
        RunCommand::List { definition, page } => {
            let call = client.get("comparison_definitions.runs.list", &format!("{PATH}/{definition}/runs"));
            call.query(&page).show_page(run_row).await
        }
    }
}

fn preflight(client: &Client, target: &VersionFlags) -> Call {
    let call =
        client.post("comparison_definitions.runs.preflight", &format!("{PATH}/{}/runs/preflight", target.definition));
    call.body(&json!({ "definition_version": target.definition_version }))
}

fn readable_plan(planned: &DefinitionPreflight) -> String {
    let preflight = &planned.preflight;
    let approval = row![("plan_digest", preflight.plan.plan_digest), ("approved_epoch", preflight.authority_epoch)];
    terminal::sections([plan::readable(&preflight.plan, &preflight.cautions), output::fields(approval)])
}

fn listed(definition: &Definition) -> Row {
    row![
        ("definition", definition.definition_id),
        ("name", definition.name),
        ("kind", definition.kind),
        ("state", definition.state),
        ("comparison", definition.comparison_id),
        ("version", definition.version),
    ]
}

fn definition(DefinitionDetail { definition, cases, next_cursor }: &DefinitionDetail) -> String {
    let Definition { dataset, sample_set: sample, scorer, .. } = definition;
    let ceiling = definition.ceiling_micro_usd.map(|MicroUsd(micro)| format!("{micro} micro-USD"));
    let pins = row![
        ("definition_digest", definition.definition_digest),
        ("dataset", format!("{} v{} {}", dataset.dataset_id, dataset.version, dataset.digest)),
        ("sample_set", format!("v{} {} ({} cases)", sample.version, sample.digest, sample.case_count)),
        ("baseline", format!("applied_release {}", definition.baseline_release_id)),
        ("candidate", format!("saved_draft_revision {}", definition.candidate_draft_revision)),
        ("scorer", format!("{} v{}", output::shown(&scorer.scorer_id), scorer.scorer_version)),
        ("rule", definition.rule.kind),
        ("ceiling", ceiling.as_deref().unwrap_or("withheld without cost.read")),
    ];
    let cases = cases.iter().map(|case| {
        row![
            ("ordinal", case.ordinal),
            ("item_id", case.item_id),
            ("case", case.case_id),
            ("case_version", case.case_version),
            ("critical", case.critical.to_string()),
        ]
    });
    let fields = output::fields([listed(definition), pins].concat());
    terminal::sections([fields, output::table(cases), output::more(*next_cursor)])
}

fn run_row(run: &Run) -> Row {
    row![
        ("run", run.run_id),
        ("comparison", run.comparison_id),
        ("version", run.definition_version),
        ("idempotency_key", run.idempotency_key),
        ("started_by", run.started_by),
        ("started_at", run.started_at),
    ]
}
