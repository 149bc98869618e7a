//! Bundles: a run's evidence in one file, with everything needed to work its figures out again.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sha2::{Digest as _, Sha256};

use super::{format::Format, twin};
use crate::{
    cases::sample::Sample,
    digest::Digest,
    id::RunId,
    refusal::Refusal,
    releases::configuration::Configuration,
    results::{
        cost::{Cost, Unpriced},
        decision::DecisionAction,
        evidence::Evidence,
        judge_checks::JudgeChecks,
        outcome::{Assessment, Clause, ClauseId, ClauseState, GradedCase, Outcome},
        paired::Paired,
        review::Review,
        stopping::{self, Stopping},
    },
    runs::{cell::Cell, plan::Plan, rule::Rule, stop_early::StopEarly},
    salt::Salt,
    text::to_json,
    timestamp::Timestamp,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bundle {
    /// The run's format, which the file names outside its checksummed part.
    #[serde(skip)]
    pub format: Format,
    pub run_id: RunId,
    pub title: String,
    #[serde(with = "twin")]
    pub rule: Rule,
    #[serde(with = "twin", default, skip_serializing_if = "Option::is_none")]
    pub stop_early: Option<StopEarly>,
    /// These are the verdicts that count, case by case.
    #[serde(with = "twin")]
    pub verdicts: Vec<GradedCase>,
    #[serde(with = "twin", default, skip_serializing_if = "twin::is_default")]
    pub judge_checks: JudgeChecks,
    pub assessment: BundledAssessment,
    pub machine_outcome: Outcome,
    /// This is null without `cost.read`.
    #[serde(with = "twin")]
    pub cost: Option<Cost>,
    pub evidence_digest: Digest,
    /// The newest comes first.
    pub decisions: Vec<BundledDecision>,
    /// This is null unless the exporter held both `content.read` and `cost.read`: it names content and prices
    /// throughout.
    pub evidence: Option<BundledEvidence>,
}

/// The sentences are there for people who read the file. Nothing is checked by them, so they can be reworded.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BundledAssessment {
    pub outcome: Outcome,
    pub sentence: String,
    pub pass_count: i64,
    pub case_count: i64,
    pub baseline_pass_count: i64,
    pub unknown_count: i64,
    pub clauses: Vec<BundledClause>,
    #[serde(with = "twin")]
    pub paired: Paired,
    #[serde(with = "twin", default, skip_serializing_if = "Option::is_none")]
    pub stopping: Option<Stopping>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BundledClause {
    /// Format 1 has no ids, and tells its clauses apart by their order.
    pub id: Option<ClauseId>,
    pub state: ClauseState,
    pub sentence: String,
}

impl From<Assessment> for BundledAssessment {
    fn from(assessment: Assessment) -> Self {
        let bundled =
            |clause: Clause| BundledClause { id: Some(clause.id), state: clause.state, sentence: clause.sentence };
        Self {
            outcome: assessment.outcome,
            sentence: assessment.sentence,
            pass_count: assessment.pass_count,
            case_count: assessment.case_count,
            baseline_pass_count: assessment.baseline_pass_count,
            unknown_count: assessment.unknown_count,
            clauses: assessment.clauses.into_iter().map(bundled).collect(),
            paired: assessment.paired,
            stopping: assessment.stopping,
        }
    }
}

impl BundledAssessment {
    pub fn agrees_with(&self, computed: &Assessment, format: Format) -> bool {
        let clause_agrees = |(claimed, computed): (&BundledClause, &Clause)| {
            let same_id = claimed.id.map_or(format == Format::V1, |id| id == computed.id);
            same_id && claimed.state == computed.state
        };
        self.outcome == computed.outcome
            && self.pass_count == computed.pass_count
            && self.case_count == computed.case_count
            && self.baseline_pass_count == computed.baseline_pass_count
            && self.unknown_count == computed.unknown_count
            && self.paired == computed.paired
            && self.clauses.len() == computed.clauses.len()
            && self.clauses.iter().zip(&computed.clauses).all(clause_agrees)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BundledDecision {
    pub revision: i64,
    pub action: DecisionAction,
    pub evidence_digest: Digest,
    pub decided_by: String,
    pub decided_at: Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BundledEvidence {
    #[serde(with = "twin")]
    pub plan: Plan,
    /// The baseline's comes first.
    #[serde(with = "twin")]
    pub configurations: [Configuration; 2],
    /// This salts their effective digests.
    pub salt: Salt,
    #[serde(with = "twin")]
    pub sample: Sample,
    #[serde(with = "twin")]
    pub cells: Vec<Cell>,
    #[serde(with = "twin")]
    pub reviews: Vec<Review>,
    #[serde(with = "twin")]
    pub unpriced: Unpriced,
    /// This says when each content that is missing here was erased.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub erased: BTreeMap<Digest, Timestamp>,
    /// The sample and the cells had this digest before a label or a field's name was erased from them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest_before_erasure: Option<Digest>,
    /// This stays the last member of a bundle, so that [`BundleWriter`] can add it piece by piece.
    pub contents: BTreeMap<Digest, BundledContent>,
}

/// Content is text where it can be, so that people can read a bundle too.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum BundledContent {
    Text(String),
    Bytes(Vec<u8>),
}

impl BundledContent {
    pub fn new(bytes: Vec<u8>) -> Self {
        String::from_utf8(bytes).map_or_else(|error| Self::Bytes(error.into_bytes()), Self::Text)
    }

    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Bytes(bytes) => bytes,
        }
    }
}

/// The file's checksum covers the bundle's exact bytes, so it notices even a change that no rule would.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Envelope<B> {
    format: String,
    checksum: Digest,
    bundle: B,
}

fn format_name(format: Format) -> String {
    format!("switchproof-bundle/{}", format.number())
}

impl Bundle {
    /// Works the outcome out again from the verdicts.
    pub fn assess(&self) -> Assessment {
        stopping::assess(&self.rule, self.stop_early, &self.verdicts).with_judge_checks(&self.rule, &self.judge_checks)
    }

    pub fn to_file(&self) -> Vec<u8> {
        let mut without_contents = self.clone();
        let contents = without_contents.evidence.as_mut().map(|evidence| std::mem::take(&mut evidence.contents));
        let (mut writer, start) = BundleWriter::start(&without_contents);
        let middle = writer.contents(contents.unwrap_or_default());
        [start, middle, writer.finish()].concat()
    }

    /// Returns the bundle, and whether its checksum holds.
    pub fn from_file(file: &[u8]) -> Result<(Self, bool), Refusal> {
        let unreadable = |error| Refusal::invalid(format!("This is not a whole Switchproof bundle: {error}."));
        let envelope: Envelope<&RawValue> = serde_json::from_slice(file).map_err(unreadable)?;
        let Some(format) = Format::ALL.into_iter().find(|format| format_name(*format) == envelope.format) else {
            let newest = format_name(Format::CURRENT);
            return Err(Refusal::invalid(format!(
                "This version reads bundles up to {newest}. Use a newer Switchproof."
            )));
        };
        let text = envelope.bundle.get();
        let bundle = serde_json::from_str(text).map_err(unreadable)?;
        Ok((Self { format, ..bundle }, Digest::of(text) == envelope.checksum))
    }
}

/// Writes a bundle's file in parts, so that its contents are never all in memory. The checksum comes last.
pub struct BundleWriter {
    checksum: Sha256,
    /// These braces close what the first part left open.
    closing: &'static str,
    has_written_content: bool,
}

impl BundleWriter {
    /// Returns the first part, of a bundle that holds no contents yet.
    pub fn start(bundle: &Bundle) -> (Self, Vec<u8>) {
        let closing = if bundle.evidence.is_some() { "}}}" } else { "}" };
        let json = to_json(bundle);
        let left_open = json.strip_suffix(closing).expect("a bundle ends with its contents");
        let start = format!(r#"{{"format":"{}","bundle":{left_open}"#, format_name(bundle.format));
        (Self { checksum: Sha256::new_with_prefix(left_open), closing, has_written_content: false }, start.into_bytes())
    }

    pub fn contents(&mut self, contents: impl IntoIterator<Item = (Digest, BundledContent)>) -> Vec<u8> {
        let mut part = String::new();
        for (digest, content) in contents {
            let separator = if self.has_written_content { "," } else { "" };
            part.extend([separator, &to_json(&digest), ":", &to_json(&content)]);
            self.has_written_content = true;
        }
        self.checksum.update(&part);
        part.into_bytes()
    }

    pub fn finish(self) -> Vec<u8> {
        let checksum = Digest::from_hasher(self.checksum.chain_update(self.closing));
        format!(r#"{},"checksum":"{checksum}"}}"#, self.closing).into_bytes()
    }
}

/// Lists every content that the evidence names, with a phrase for what it is.
pub fn named_contents(evidence: &Evidence) -> impl Iterator<Item = (Digest, String)> {
    let keys = evidence.sample().numbered().flat_map(|(ordinal, case)| {
        let named = [
            (Some(case.source_digest), "source"),
            (case.key.notes(), "reference notes"),
            (case.key.expected, "expected answer"),
            (case.served.as_ref().map(|served| served.answer), "served answer"),
        ];
        named.into_iter().filter_map(move |(digest, what)| Some((digest?, format!("the {what} of case {ordinal}"))))
    });
    let cells = evidence.slots().flat_map(|(slot, _)| {
        let cell = evidence.cell(slot);
        let machine = [(cell.and_then(Cell::said), "output"), (cell.and_then(Cell::judge_note), "judge's reason")];
        let notes = evidence.reviews(slot).iter().map(|review| (review.note_digest, "review note"));
        let endpoints = cell.into_iter().flat_map(|cell| &cell.checks).map(|result| (result.note, "endpoint's reason"));
        machine
            .into_iter()
            .chain(endpoints)
            .chain(notes)
            .filter_map(move |(digest, what)| Some((digest?, format!("the {what} of {slot}"))))
    });
    let planted = evidence.planted_cells().iter().flat_map(|cell| {
        let named = [cell.said(), cell.judge_note()].into_iter().flatten();
        named.map(|digest| (digest, format!("the fault planted in case {}", cell.slot.ordinal.abs())))
    });
    keys.chain(cells).chain(planted)
}
