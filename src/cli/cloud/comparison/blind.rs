//! `cloud comparison blind …`: grading a case's two answers before learning which arm gave which.

use anyhow::Result;
use clap::Subcommand;
use serde_json::Value;
use switchproof_domain::{
    digest::Digest,
    results::blind::{Preference, Side},
};

use crate::{
    app::results::blind::{NewBlindReview, NewPreference},
    cli::{
        cloud::{
            client::Client,
            flags::{PageFlags, RunCaseFlags, RunFlags, VerdictFlags, one_of},
            output::{self, Column},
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

const WAITING: &[Column] = &[("ORDINAL", "/ordinal"), ("CRITICAL", "/critical"), ("SOURCE", "/preview")];
const FAULTS: &[Column] =
    &[("CASE", "/ordinal"), ("CAUGHT", "/caught"), ("NO_VERDICT", "/reason_code"), ("SPOILED", "/spoiled_preview")];
const CASE: &[Column] = &[
    ("ordinal", "/case/ordinal"),
    ("awaits_audit", "/awaits_audit"),
    ("expected_label", "/case/expected_label"),
    ("source_sha256", "/case/source_sha256"),
];
const ANSWER: &[Column] = &[
    ("side", "/side"),
    ("outcome", "/outcome"),
    ("review_count", "/review_count"),
    ("arm", "/revealed/arm_ordinal"),
    ("machine_outcome", "/revealed/machine_outcome"),
    ("output_sha256", "/output_sha256"),
];

pub async fn run(client: &Client, command: Command) -> Result<()> {
    match command {
        Command::List { run, page } => {
            client.get("comparisons.blind.list", &run.path("/blind-cases")).query(&page).show_page(WAITING).await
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
            call.show(|faults| output::table(&faults["items"], FAULTS)).await
        }
    }
}

fn path(case: &RunCaseFlags) -> String {
    case.run.path(&format!("/blind-cases/{}", case.ordinal))
}

fn readable(case: &Value) -> String {
    let variant =
        |sent: &Value| format!("sent to only one side\n{}", output::request(&sent["turns"], &sent["details"]));
    let answer =
        |answer: &Value| [output::fields(answer, ANSWER), output::quoted("output", &answer["output"])].join("\n");
    let mut blocks = vec![output::fields(case, CASE)];
    blocks.extend(output::items(&case["source_variants"]).iter().map(variant));
    blocks.push(output::request(&case["source"], &case["source_details"]));
    blocks.push(output::quoted("reference notes", &case["reference_notes"]));
    blocks.push(output::quoted("expected", &case["expected"]));
    blocks.extend(output::items(&case["answers"]).iter().map(answer));
    terminal::sections(blocks)
}
