//! Reading a run's evidence, reviewing it and deciding on it.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::{Args, Subcommand};
use switchproof_domain::{
    digest::Digest,
    id::{CaseId, DecisionId},
    results::{decision::DecisionAction, outcome::Outcome, review::ReviewFilter},
    runs::slot::Arm,
};

use super::runs::follow;
use crate::{
    api::results::DecisionAnswer,
    app::{
        results::{
            Results,
            case_evidence::{CaseEvidence, CellEvidence},
            decisions::{NewDecision, RecordedDecision},
            reviews::NewReview,
            verdicts::{CellVerdict, VerdictQuery, Verdicts},
        },
        traffic::projection::CohortQuery,
    },
    cli::{
        cloud::{
            client::Client,
            flags::{PageFlags, RunFlags, VerdictFlags, one_of, read_text},
            output::{self, Row, row},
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
    /// List a run's answers with their verdicts
    Verdicts {
        #[command(flatten)]
        run: RunFlags,
        /// Which answers to list [default: all]
        #[arg(long, value_parser = one_of(ReviewFilter::ALL))]
        filter: Option<ReviewFilter>,
        /// Text to find in a question, label or answer
        #[arg(long, value_name = "TEXT")]
        search: Option<String>,
        #[command(flatten)]
        page: PageFlags,
    },
    /// Show one case in full, with the digests by which a review proves what you read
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
    /// Record your verdict on one answer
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
    /// Whose answer it is: baseline (or 1), or candidate (or 2)
    #[arg(long, value_parser = arm)]
    arm: Arm,
    #[command(flatten)]
    verdict: VerdictFlags,
    /// Refuse if the answer's verdict is no longer at this revision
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
    /// What to change to, which is candidate (or 2)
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

fn arm(typed: &str) -> Result<Arm> {
    match typed {
        "1" | "baseline" => Ok(Arm::Baseline),
        "2" | "candidate" => Ok(Arm::Candidate),
        _ => bail!("give baseline or candidate"),
    }
}

pub async fn run(client: &Client, command: Command) -> Result<()> {
    match command {
        Command::Results { run, wait, cohort } => {
            if wait {
                follow(client, run).await?;
            }
            let call = client.get("comparisons.results.get", &run.path("/results"));
            call.query(&CohortQuery::from(cohort)).show(readable_results).await
        }
        Command::Export { run, format, output } => {
            client.get("comparisons.exports.get", &run.path(&format!("/export/{format}"))).save(&output).await
        }
        Command::Verdicts { run, filter, search, page } => {
            let call = client.get("comparisons.verdicts.list", &run.path("/verdicts"));
            call.query(&VerdictQuery { filter, search }).query(&page).show(verdicts).await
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
            client
                .get("comparisons.decisions.list", &run.path("/decisions"))
                .query(&page)
                .show_page(listed_decision)
                .await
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
    call.body(&review).show_fields(verdict).await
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

fn readable_results(results: &Results) -> String {
    let mut text = results::readable(results, results::cases_by_ordinal(results));
    if results.run.summary.as_ref().is_some_and(|summary| summary.awaits_audit) {
        text += "\n\nTo do the audit, `cloud comparison blind list` names its cases. `blind get` shows one, \
                 and `blind prefer` takes your verdict.";
    } else if results.run.state.is_terminal() && results.assessment.unknown_count > 0 {
        text += "\n\nTo fill the gaps, `cloud comparison run next-plan` prints a plan that buys only what is missing.";
    } else if results.run.state.is_terminal() && outcome::wants_more_cases(results) {
        text += "\n\nTo rule out a smaller drop, `cloud comparison run add-cases` plans a run on more cases.";
    }
    text
}

fn listed_decision(decision: &RecordedDecision) -> Row {
    row![
        ("decision", decision.decision_id),
        ("revision", decision.revision),
        ("outcome", decision.outcome),
        ("action", decision.action),
        ("evidence changed", decision.evidence_changed),
        ("decided by", decision.decided_by),
        ("decided", decision.decided_at),
    ]
}

fn decision(DecisionAnswer { decision }: &DecisionAnswer) -> String {
    let more = row![
        ("outcome before reviews", decision.machine_outcome),
        ("bar set after the answers", decision.bar_set_after_answers),
        ("superseded", decision.superseded),
        ("evidence digest", decision.evidence_digest),
    ];
    terminal::sections([
        output::fields([listed_decision(decision), more].concat()),
        output::quoted("rationale", decision.rationale.as_deref()),
    ])
}

fn verdicts(verdicts: &Verdicts) -> String {
    let rows = verdicts.items.iter().map(|cell| {
        row![
            ("ordinal", cell.slot.ordinal),
            ("from", cell.slot.arm.name()),
            ("case", cell.case_id),
            ("case version", cell.case_version),
            ("outcome", cell.outcome),
            ("graded by", cell.source),
            ("reason", cell.reason_code),
            ("answer", cell.output_preview),
        ]
    });
    let (more, withheld) = (output::more(verdicts.next_cursor), output::withheld(verdicts.content_withheld));
    terminal::sections([output::list(rows), more, withheld])
}

fn verdict(cell: &CellVerdict) -> Row {
    row![
        ("from", cell.slot.arm.name()),
        ("outcome", cell.outcome),
        ("graded by", cell.source),
        ("reason", cell.reason_code.map(|reason| reason.sentence())),
        ("revision", cell.revision),
        ("attested", cell.attested),
        ("output digest", cell.output_sha256),
    ]
}

fn whole_case(evidence: &CaseEvidence) -> String {
    let case = &evidence.case;
    let mut blocks = vec![
        output::fields(row![
            ("case", case.case_id),
            ("case version", case.case_version),
            ("critical", case.critical),
            ("expected label", case.expected_label),
            ("source digest", case.source_sha256),
        ]),
        output::quoted("reference notes", evidence.reference_notes.as_deref()),
        output::quoted("expected", evidence.expected.as_deref()),
    ];
    blocks.extend(evidence.cells.iter().map(whole_answer));
    blocks.push(output::withheld(evidence.content_withheld));
    terminal::sections(blocks)
}

fn whole_answer(cell: &CellEvidence) -> String {
    let checks =
        cell.checks.iter().map(|check| row![("check", check.kind), ("state", check.state), ("why", check.why)]);
    let history = cell.verdict.history.iter().map(|past| {
        row![
            ("revision", past.revision),
            ("outcome", past.outcome),
            ("graded by", past.source),
            ("reviewer", past.reviewed_by),
            ("note", past.note),
        ]
    });
    output::lines([
        output::fields(verdict(&cell.verdict)),
        cell.sent.as_ref().map(|sent| output::request(&sent.turns, sent.details.as_deref())).unwrap_or_default(),
        output::quoted("output", cell.output.as_deref()),
        output::quoted("provider", cell.provider_message.as_deref()),
        output::table(checks),
        output::lines(cell.checks.iter().map(|check| output::differences(&check.differences))),
        output::table(history),
    ])
}
