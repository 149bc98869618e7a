//! `cloud comparison …`: comparisons and their samples.

mod asking_again;
mod blind;
mod definition;
mod evidence;
mod plan;
mod runs;
mod shortlists;

use anyhow::{Context, Result, bail};
use clap::Subcommand;
use serde_json::json;
use switchproof_domain::cases::sample::ComparisonKind;

use super::{
    case::{self, FilterFlags},
    client::Client,
    flags::{ComparisonFlag, PageFlags, one_of},
    output::{self, Row, row},
};
use crate::{
    app::{
        cases::Drawn,
        runs::{
            comparisons::{Comparison, ListedComparison, NewComparison},
            samples::{ChosenCase, SampleSet, SampleVersion},
        },
    },
    cli::terminal,
    view::results::{outcome, shortlist},
};

#[derive(Subcommand)]
pub enum Command {
    /// Create a comparison; this costs nothing
    Create {
        /// What the team will call it
        #[arg(long)]
        name: String,
        /// Whether answers are checked against labels, or graded by a judge
        #[arg(long, value_parser = one_of(ComparisonKind::ALL))]
        kind: ComparisonKind,
    },
    /// List comparisons, newest first
    List(PageFlags),
    /// Show a comparison
    Get(ComparisonFlag),
    /// Publish and read the cases that a comparison runs on
    #[command(subcommand)]
    Samples(Samples),
    /// Plan, start, follow and cancel runs
    #[command(subcommand)]
    Run(Box<runs::Command>),
    /// Try several candidates, for the cheapest that meets a bar
    #[command(subcommand)]
    Shortlist(Box<shortlists::Command>),
    /// Save a comparison's set-up, to run it again
    #[command(subcommand)]
    Definition(Box<definition::Command>),
    /// Grade answers without knowing whose they are or the machine's verdict
    #[command(subcommand)]
    Blind(blind::Command),
    /// Repeat one case on the baseline and the candidate, to tell a regression from noise
    #[command(subcommand)]
    AskAgain(asking_again::Command),
    #[command(flatten)]
    Evidence(evidence::Command),
}

#[derive(Subcommand)]
pub enum Samples {
    /// Publish a sample; the same selection again answers with the same version
    Publish {
        #[command(flatten)]
        comparison: ComparisonFlag,
        /// ID:VERSION[:critical][:label=TEXT][:notes=CONTENT_ID], once for each case; the label or notes default to the case's own
        #[arg(long = "case", value_name = "CASE", value_parser = chosen_case)]
        #[arg(required_unless_present = "draw", conflicts_with_all = ["draw", "seed", "FilterFlags"])]
        cases: Vec<ChosenCase>,
        /// Draw this many cases instead, as `cloud case draw` does; they keep their critical marks
        #[arg(long, value_name = "N")]
        draw: Option<u32>,
        /// The same seed draws the same cases
        #[arg(long, value_name = "N", default_value_t = 0)]
        seed: u32,
        /// Raise the workspace's sample limit if these cases need it
        #[arg(long)]
        raise_sample_limit: bool,
        /// Let a judged sample take cases that have no reference notes, for a pairwise or rubric judge
        #[arg(long)]
        notes_optional: bool,
        #[command(flatten)]
        filter: FilterFlags,
    },
    /// List sample versions, newest first
    List {
        #[command(flatten)]
        comparison: ComparisonFlag,
        #[command(flatten)]
        page: PageFlags,
    },
    /// Show a sample version with its cases
    Get {
        #[command(flatten)]
        comparison: ComparisonFlag,
        /// The sample's version
        #[arg(long, visible_alias = "sample-version", value_name = "N")]
        version: i64,
        #[command(flatten)]
        page: PageFlags,
    },
}

pub async fn run(client: &Client, command: Command) -> Result<()> {
    match command {
        Command::Create { name, kind } => {
            client
                .post("comparisons.create", "/comparisons")
                .body(&NewComparison { name, kind })
                .show_fields(comparison_row)
                .await
        }
        Command::Definition(command) => definition::run(client, *command).await,
        Command::List(page) => client.get("comparisons.list", "/comparisons").query(&page).show_page(listed).await,
        Command::Get(flag) => client.get("comparisons.get", &flag.path("")).show_fields(comparison_row).await,
        Command::Samples(command) => samples(client, command).await,
        Command::Shortlist(command) => shortlists::run(client, *command).await,
        Command::Run(command) => runs::run(client, *command).await,
        Command::Blind(command) => blind::run(client, command).await,
        Command::AskAgain(command) => asking_again::run(client, command).await,
        Command::Evidence(command) => evidence::run(client, command).await,
    }
}

async fn samples(client: &Client, command: Samples) -> Result<()> {
    match command {
        Samples::Publish { comparison, mut cases, draw, seed, raise_sample_limit, notes_optional, filter } => {
            if let Some(size) = draw {
                let drawn = case::draw(client, size, seed, &filter).read::<Drawn>().await?.cases;
                cases.extend(drawn.iter().map(|case| ChosenCase::new(case.case_id, case.version, case.critical)));
            }
            cases.iter_mut().for_each(|case| case.notes_optional = notes_optional);
            let call = client.post("comparisons.samples.publish", &comparison.path("/samples"));
            call.body(&json!({"cases": cases, "raise_sample_limit": raise_sample_limit})).show_fields(sample_row).await
        }
        Samples::List { comparison, page } => {
            client
                .get("comparisons.samples.list", &comparison.path("/samples"))
                .query(&page)
                .show_page(sample_row)
                .await
        }
        Samples::Get { comparison, version, page } => {
            let call = client.get("comparisons.samples.get", &comparison.path(&format!("/samples/{version}")));
            call.query(&page).show(readable_sample).await
        }
    }
}

fn comparison_row(comparison: &Comparison) -> Row {
    row![
        ("comparison", comparison.comparison_id),
        ("name", comparison.name),
        ("kind", comparison.kind),
        ("sample version", comparison.current_sample_version),
        ("created by", comparison.created_by),
        ("created", comparison.created_at),
    ]
}

fn listed(listed: &ListedComparison) -> Row {
    let (comparison, run) = (&listed.comparison, listed.newest_run.as_ref());
    // A shortlist's newest run is only one of its candidates, so the shortlist speaks for it.
    let (result, caution) = match &listed.shortlist {
        Some(whole) => (Some(shortlist::badge(whole).1), None),
        None => (run.map(|run| outcome::badge(run).1), run.and_then(outcome::open_drop_in_list)),
    };
    row![
        ("comparison", comparison.comparison_id),
        ("name", comparison.name),
        ("kind", comparison.kind),
        ("newest run", run.map(|run| run.run_id)),
        ("result", result),
        ("caution", caution),
    ]
}

fn sample_row(sample: &SampleVersion) -> Row {
    row![
        ("version", sample.version),
        ("cases", sample.case_count),
        ("critical", sample.critical_count),
        ("published by", sample.created_by),
        ("published", sample.created_at),
        ("digest", sample.digest),
    ]
}

fn readable_sample(sample: &SampleSet) -> String {
    let cases = sample.cases.iter().map(|case| {
        row![
            ("ordinal", case.ordinal),
            ("case", case.case_id),
            ("case version", case.case_version),
            ("critical", case.critical),
            ("label", case.expected_label),
            ("question", case.preview),
        ]
    });
    terminal::sections([
        output::fields(sample_row(&sample.version)),
        output::table(cases),
        output::more(sample.next_cursor),
        output::withheld(sample.content_withheld),
    ])
}

fn chosen_case(text: &str) -> Result<ChosenCase> {
    let mut parts = text.split(':');
    let id = parts.next().unwrap_or_default().parse()?;
    let version = parts.next().and_then(|version| version.parse().ok());
    let mut case = ChosenCase::new(id, version.context("follow the id with its version, like tcase_…:1")?, false);
    for part in parts {
        match (part.split_once('='), &mut case.expected_label) {
            (None, _) if part == "critical" => case.critical = true,
            (Some(("notes", id)), _) => case.reference_notes_id = Some(id.parse()?),
            (Some(("label", text)), label @ None) => *label = Some(text.to_owned()),
            // A label may hold colons of its own.
            (_, Some(label)) => label.extend([":", part]),
            (_, None) => bail!("`{part}` is not one of critical, label=TEXT and notes=CONTENT_ID"),
        }
    }
    Ok(case)
}
