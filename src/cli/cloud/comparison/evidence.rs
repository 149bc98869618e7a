//! Reading a run's evidence, reviewing it and deciding on it.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};
use itertools::Itertools;
use serde_json::Value;
use switchproof_domain::{
    digest::Digest,
    id::{CaseId, DecisionId},
    results::{decision::DecisionAction, outcome::Outcome, review::ReviewFilter},
    runs::slot::Arm,
};

use super::runs::follow;
use crate::{
    app::{
        results::{Results, decisions::NewDecision, reviews::NewReview, verdicts::VerdictQuery},
        traffic::projection::CohortQuery,
    },
    cli::{
        cloud::{
            client::Client,
            flags::{PageFlags, RunFlags, VerdictFlags, one_of, read_text},
            output::{self, Column},
            traffic::CohortFlags,
        },
        results, terminal,
    },
    view::{exports::ExportFile, results::outcome},
};

#[derive(Subcommand)]
pub enum Command {
    /// Show a run's outcome, what is missing, and its cost
    Results {
        #[command(flatten)]
        run: RunFlags,
        /// Follow the run until it ends first
        #[arg(long)]
        wait: bool,
        #[command(flatten)]
        cohort: CohortFlags,
    },
    /// List a run's cells with their verdicts
    Verdicts {
        #[command(flatten)]
        run: RunFlags,
        /// Which cells to list [default: all]
        #[arg(long, value_parser = one_of(ReviewFilter::ALL))]
        filter: Option<ReviewFilter>,
        /// Text to find in a cell's source, label or output
        #[arg(long, value_name = "TEXT")]
        search: Option<String>,
        #[command(flatten)]
        page: PageFlags,
    },
    /// Show one case in full, with the digests that attest a review of it
    Case {
        #[command(flatten)]
        run: RunFlags,
        /// The case's place in the sample, from 1
        #[arg(long, value_name = "N")]
        ordinal: i64,
    },
    /// Save an ended run as CSV, a report, or a bundle for `switchproof verify`
    Export {
        #[command(flatten)]
        run: RunFlags,
        /// What to export
        #[arg(long)]
        format: ExportFile,
        /// Where to save it
        #[arg(long, value_name = "FILE")]
        output: PathBuf,
    },
    /// Record your verdict on one cell
    Review(Review),
    /// Record what you decided; this deploys nothing
    Decide(Decide),
    /// List a run's decisions, newest first, or show one
    Decisions {
        #[command(flatten)]
        run: RunFlags,
        /// Show this one
        #[arg(long, value_name = "ID", conflicts_with = "PageFlags")]
        decision: Option<DecisionId>,
        #[command(flatten)]
        page: PageFlags,
    },
}

#[derive(Args)]
pub struct Review {
    #[command(flatten)]
    run: RunFlags,
    /// The test case
    #[arg(long, value_name = "ID")]
    case: CaseId,
    /// Its version in the run's sample
    #[arg(long, value_name = "N")]
    case_version: i64,
    /// 1 for the baseline, 2 for the candidate
    #[arg(long, value_parser = arm)]
    arm: Arm,
    #[command(flatten)]
    verdict: VerdictFlags,
    /// Refuse if the cell's verdict is no longer at this revision
    #[arg(long, value_name = "N")]
    expected_revision: Option<i64>,
}

#[derive(Args)]
pub struct Decide {
    #[command(flatten)]
    run: RunFlags,
    /// The outcome as you read it; it is checked against the verdicts
    #[arg(long, value_parser = one_of(Outcome::ALL))]
    claimed_outcome: Outcome,
    /// What should serve traffic
    #[arg(long, value_parser = one_of(DecisionAction::ALL))]
    action: DecisionAction,
    /// The arm to change to, which is 2
    #[arg(long, value_parser = arm)]
    arm: Option<Arm>,
    /// Your reasons, stored unchanged
    #[arg(long, value_name = "FILE")]
    rationale_file: Option<PathBuf>,
    /// Refuse if the evidence no longer has this digest
    #[arg(long, value_name = "DIGEST")]
    expected_evidence_digest: Option<Digest>,
    /// Refuse if the newest decision is no longer this revision (0 for none)
    #[arg(long, value_name = "N")]
    expected_revision: Option<i64>,
}

fn arm(text: &str) -> Result<Arm> {
    Ok(text.parse::<i64>()?.try_into()?)
}

const VERDICTS: &[Column] = &[
    ("ORDINAL", "/ordinal"),
    ("ARM", "/arm_ordinal"),
    ("CASE", "/case_id"),
    ("CASE_VERSION", "/case_version"),
    ("OUTCOME", "/outcome"),
    ("SOURCE", "/source"),
    ("REASON", "/reason_code"),
    ("OUTPUT", "/output_preview"),
];
const VERDICT: &[Column] = &[
    ("arm", "/arm_ordinal"),
    ("outcome", "/outcome"),
    ("source", "/source"),
    ("reason", "/reason_code"),
    ("revision", "/revision"),
    ("attested", "/attested"),
    ("output_sha256", "/output_sha256"),
];
const HISTORY: &[Column] = &[
    ("REVISION", "/revision"),
    ("OUTCOME", "/outcome"),
    ("SOURCE", "/source"),
    ("BY", "/reviewed_by"),
    ("NOTE", "/note"),
];
const CHECKS: &[Column] = &[("CHECK", "/kind"), ("STATE", "/state"), ("WHY", "/why")];
const DIFFERENCES: &[Column] = &[("FIELD", "/field"), ("EXPECTED", "/expected"), ("GOT", "/got")];
const CASE: &[Column] = &[
    ("case", "/case/case_id"),
    ("case_version", "/case/case_version"),
    ("critical", "/case/critical"),
    ("expected_label", "/case/expected_label"),
    ("source_sha256", "/case/source_sha256"),
];
const DECISION: &[Column] = &[
    ("decision", "/decision_id"),
    ("revision", "/revision"),
    ("outcome", "/outcome"),
    ("machine_outcome", "/machine_outcome"),
    ("bar_set_after_answers", "/bar_set_after_answers"),
    ("action", "/action"),
    ("evidence_digest", "/evidence_digest"),
    ("evidence_changed", "/evidence_changed"),
    ("superseded", "/superseded"),
    ("decided_by", "/decided_by"),
    ("decided_at", "/decided_at"),
];
const DECISIONS: &[Column] = &[
    ("DECISION", "/decision_id"),
    ("REVISION", "/revision"),
    ("OUTCOME", "/outcome"),
    ("ACTION", "/action"),
    ("EVIDENCE_CHANGED", "/evidence_changed"),
    ("DECIDED_BY", "/decided_by"),
    ("DECIDED_AT", "/decided_at"),
];

pub async fn run(client: &Client, command: Command) -> Result<()> {
    match command {
        Command::Results { run, wait, cohort } => {
            if wait {
                follow(client, run).await?;
            }
            let call = client.get("comparisons.results.get", &run.path("/results"));
            let answer = call.query(&CohortQuery::from(cohort)).send().await?;
            let read: Results = answer.typed()?;
            answer.show(|_| {
                let mut text = results::readable(&read, results::cases_by_ordinal(&read));
                if read.run.state.is_terminal() && outcome::wants_more_cases(&read) {
                    text +=
                        "\n\nTo rule out a smaller drop, `cloud comparison run add-cases` plans a run on more cases.";
                }
                text
            })
        }
        Command::Export { run, format, output } => {
            client.get("comparisons.exports.get", &run.path(&format!("/export/{format}"))).save(&output).await
        }
        Command::Verdicts { run, filter, search, page } => {
            let call = client.get("comparisons.verdicts.list", &run.path("/verdicts"));
            call.query(&VerdictQuery { filter, search }).query(&page).show_page(VERDICTS).await
        }
        Command::Case { run, ordinal } => {
            client.get("comparisons.cases.get", &run.path(&format!("/cases/{ordinal}"))).show(whole_case).await
        }
        Command::Review(flags) => review(client, flags).await,
        Command::Decide(flags) => decide(client, flags).await,
        Command::Decisions { run, decision: Some(id), .. } => {
            client.get("comparisons.decisions.get", &run.path(&format!("/decisions/{id}"))).show(decision).await
        }
        Command::Decisions { run, decision: None, page } => {
            client.get("comparisons.decisions.list", &run.path("/decisions")).query(&page).show_page(DECISIONS).await
        }
    }
}

async fn review(client: &Client, flags: Review) -> Result<()> {
    let review = NewReview {
        case_id: flags.case,
        case_version: flags.case_version,
        arm_ordinal: flags.arm,
        outcome: flags.verdict.outcome,
        note: flags.verdict.note()?,
        read_source_sha256: flags.verdict.read_source_sha256,
        read_output_sha256: flags.verdict.read_output_sha256,
        expected_revision: flags.expected_revision,
        blind: false,
    };
    let call = client.post("comparisons.verdicts.review", &flags.run.path("/verdicts"));
    call.body(&review).show(|verdict| output::fields(verdict, VERDICT)).await
}

async fn decide(client: &Client, flags: Decide) -> Result<()> {
    let new = NewDecision {
        claimed_outcome: flags.claimed_outcome,
        action: flags.action,
        arm_ordinal: flags.arm,
        rationale: flags.rationale_file.as_deref().map(read_text).transpose()?,
        expected_evidence_digest: flags.expected_evidence_digest,
        expected_revision: flags.expected_revision,
    };
    client.post("comparisons.decisions.create", &flags.run.path("/decisions")).body(&new).show(decision).await
}

fn decision(data: &Value) -> String {
    let decision = &data["decision"];
    terminal::sections([output::fields(decision, DECISION), output::quoted("rationale", &decision["rationale"])])
}

fn whole_case(case: &Value) -> String {
    let mut blocks = vec![
        output::fields(case, CASE),
        output::quoted("reference notes", &case["reference_notes"]),
        output::quoted("expected", &case["expected"]),
    ];
    for cell in output::items(&case["cells"]) {
        let parts = [
            output::fields(cell, VERDICT),
            output::request(&cell["sent"]["turns"], &cell["sent"]["details"]),
            output::quoted("output", &cell["output"]),
            output::quoted("provider", &cell["provider_message"]),
            output::table(&cell["checks"], CHECKS),
            output::items(&cell["checks"])
                .iter()
                .map(|check| output::table(&check["differences"], DIFFERENCES))
                .filter(|table| !table.is_empty())
                .join("\n"),
            output::table(&cell["history"], HISTORY),
        ];
        blocks.push(parts.iter().filter(|part| !part.is_empty()).join("\n"));
    }
    blocks.push(output::withheld(case));
    terminal::sections(blocks)
}
