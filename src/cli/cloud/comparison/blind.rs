//! `cloud comparison blind …`: grading a case's two answers before learning which arm gave which.

use anyhow::Result;
use clap::Subcommand;
use switchproof_domain::{
    digest::Digest,
    results::blind::{Preference, Side},
};

use crate::{
    app::{
        results::{
            blind::{BlindAnswer, BlindCase, NewBlindReview, NewPreference},
            planted_faults::PlantedFaults,
        },
        runs::samples::SampledCase,
    },
    cli::{
        cloud::{
            client::Client,
            flags::{PageFlags, RunCaseFlags, RunFlags, VerdictFlags, one_of},
            output::{self, Row, row},
        },
        terminal,
    },
};

#[derive(Subcommand)]
pub enum Command {
    /// List the cases that await a blind verdict, critical first
    List {
        #[command(flatten)]
        run: RunFlags,
        #[command(flatten)]
        page: PageFlags,
    },
    /// Show a case with its answers on shuffled sides
    Get(RunCaseFlags),
    /// Record your verdict on one side; the second side's verdict reveals the case
    Review {
        #[command(flatten)]
        case: RunCaseFlags,
        /// The answer that you grade
        #[arg(long, value_parser = one_of(Side::ALL))]
        side: Side,
        #[command(flatten)]
        verdict: VerdictFlags,
        /// How many verdicts the side had when you read it
        #[arg(long, value_name = "N", default_value_t)]
        expected_review_count: usize,
    },
    /// Say which side is better; this is how an audit is done, and a pairwise run reviewed
    Prefer {
        #[command(flatten)]
        case: RunCaseFlags,
        /// The better side; `same` passes both, and `neither` fails both
        #[arg(long, value_parser = one_of(Preference::ALL))]
        preference: Preference,
        /// Why
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
        /// The digest of the source that you read; with each side's, it makes the verdicts attested
        #[arg(long, value_name = "DIGEST")]
        read_source_sha256: Option<Digest>,
        /// The digest of side a's output
        #[arg(long, value_name = "DIGEST")]
        read_a_sha256: Option<Digest>,
        /// The digest of side b's output
        #[arg(long, value_name = "DIGEST")]
        read_b_sha256: Option<Digest>,
    },
    /// List the faults that were planted for the judge, and what it made of each
    PlantedFaults(RunFlags),
}

pub async fn run(client: &Client, command: Command) -> Result<()> {
    match command {
        Command::List { run, page } => {
            client.get("comparisons.blind.list", &run.path("/blind-cases")).query(&page).show_page(waiting).await
        }
        Command::Get(case) => client.get("comparisons.blind.get", &path(&case)).show(readable).await,
        Command::Review { case, side, verdict, expected_review_count } => {
            let note = verdict.note()?;
            let VerdictFlags { outcome, read_source_sha256, read_output_sha256, .. } = verdict;
            let new =
                NewBlindReview { side, outcome, note, read_source_sha256, read_output_sha256, expected_review_count };
            client.post("comparisons.blind.review", &path(&case)).body(&new).show(readable).await
        }
        Command::Prefer { case, preference, note, read_source_sha256, read_a_sha256, read_b_sha256 } => {
            let new = NewPreference { preference, note, read_source_sha256, read_a_sha256, read_b_sha256 };
            let call = client.post("comparisons.blind.prefer", &format!("{}/preference", path(&case)));
            call.body(&new).show(readable).await
        }
        Command::PlantedFaults(run) => {
            let call = client.get("comparisons.planted_faults.list", &run.path("/planted-faults"));
            call.show(planted_faults).await
        }
    }
}

fn path(case: &RunCaseFlags) -> String {
    case.run.path(&format!("/blind-cases/{}", case.ordinal))
}

fn waiting(case: &SampledCase) -> Row {
    row![("ordinal", case.ordinal), ("critical", case.critical), ("question", case.preview)]
}

fn planted_faults(faults: &PlantedFaults) -> String {
    output::list(faults.items.iter().map(|fault| {
        row![
            ("case", fault.ordinal),
            ("caught", fault.caught),
            ("no verdict because", fault.reason_code.map(|reason| reason.sentence())),
            ("spoiled answer", fault.spoiled_preview),
        ]
    }))
}

fn readable(blind: &BlindCase) -> String {
    let mut blocks = vec![output::fields(row![
        ("ordinal", blind.case.ordinal),
        ("awaits audit", blind.awaits_audit),
        ("expected label", blind.case.expected_label),
        ("source digest", blind.case.source_sha256),
    ])];
    for sent in &blind.source_variants {
        blocks.push(format!("sent to only one side\n{}", output::request(&sent.turns, sent.details.as_deref())));
    }
    blocks.push(output::request(&blind.source, blind.source_details.as_deref()));
    blocks.push(output::quoted("reference notes", blind.reference_notes.as_deref()));
    blocks.push(output::quoted("expected", blind.expected.as_deref()));
    blocks.extend(blind.answers.iter().map(readable_answer));
    terminal::sections(blocks)
}

fn readable_answer(answer: &BlindAnswer) -> String {
    let revealed = answer.revealed.as_ref();
    let fields = row![
        ("side", answer.side),
        ("outcome", answer.outcome),
        ("review count", answer.review_count),
        ("from", revealed.map(|revealed| revealed.arm_ordinal.name())),
        ("machine's verdict", revealed.map(|revealed| revealed.machine_outcome)),
        ("output digest", answer.output_sha256),
    ];
    output::lines([output::fields(fields), output::quoted("output", answer.output.as_deref())])
}
