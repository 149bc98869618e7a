//! Bundles: a run's evidence in one file, with everything needed to work its figures out again.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{
    cases::sample::Sample,
    digest::Digest,
    id::RunId,
    refusal::Refusal,
    releases::configuration::Configuration,
    require,
    results::{
        cost::{Cost, Unpriced},
        decision::DecisionAction,
        evidence::Evidence,
        outcome::{Assessment, GradedCase, Outcome},
        review::Review,
    },
    runs::{cell::Cell, plan::Plan, rule::Rule},
    salt::Salt,
    text::to_json,
    timestamp::Timestamp,
};

const FORMAT: &str = "switchproof-bundle/1";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bundle {
    pub run_id: RunId,
    pub title: String,
    pub rule: Rule,
    /// The verdicts that count, case by case.
    pub verdicts: Vec<GradedCase>,
    pub assessment: Assessment,
    pub machine_outcome: Outcome,
    /// Null without `cost.read`.
    pub cost: Option<Cost>,
    pub evidence_digest: Digest,
    /// Newest first.
    pub decisions: Vec<BundledDecision>,
    /// Null unless the exporter held both `content.read` and `cost.read`: it names content and prices throughout.
    pub evidence: Option<BundledEvidence>,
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
    pub plan: Plan,
    /// The baseline's, then the candidate's.
    pub configurations: [Configuration; 2],
    /// Of their effective digests.
    pub salt: Salt,
    pub sample: Sample,
    pub cells: Vec<Cell>,
    pub reviews: Vec<Review>,
    pub unpriced: Unpriced,
    pub contents: BTreeMap<Digest, BundledContent>,
}

/// Text where it can be, so that people can read a bundle too.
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

/// The file. Its checksum covers the bundle's exact bytes, so it notices even a change that no rule would.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Envelope<B> {
    format: String,
    checksum: Digest,
    bundle: B,
}

impl Bundle {
    pub fn to_file(&self) -> Vec<u8> {
        let bundle = serde_json::value::to_raw_value(self).expect("a bundle has only string keys");
        to_json(&Envelope { format: FORMAT.to_owned(), checksum: Digest::of(bundle.get()), bundle }).into_bytes()
    }

    /// The bundle, and whether its checksum holds.
    pub fn from_file(file: &[u8]) -> Result<(Self, bool), Refusal> {
        let unreadable = |error| Refusal::invalid(format!("This is not a whole Switchproof bundle: {error}."));
        let envelope: Envelope<&RawValue> = serde_json::from_slice(file).map_err(unreadable)?;
        require!(envelope.format == FORMAT, Refusal::invalid(format!("This version reads only {FORMAT} files.")));
        let text = envelope.bundle.get();
        Ok((serde_json::from_str(text).map_err(unreadable)?, Digest::of(text) == envelope.checksum))
    }
}

/// Every content that the evidence names, with a phrase for what it is.
pub fn named_contents(evidence: &Evidence) -> impl Iterator<Item = (Digest, String)> {
    let keys = evidence.sample().numbered().flat_map(|(ordinal, case)| {
        let named = [(Some(case.source_digest), "source"), (case.key.notes(), "reference notes")];
        named.into_iter().filter_map(move |(digest, what)| Some((digest?, format!("the {what} of case {ordinal}"))))
    });
    let cells = evidence.slots().flat_map(|(slot, _)| {
        let cell = evidence.cell(slot);
        let machine = [(cell.and_then(Cell::said), "output"), (cell.and_then(Cell::judge_note), "judge's reason")];
        let notes = evidence.reviews(slot).iter().map(|review| (review.note_digest, "review note"));
        machine
            .into_iter()
            .chain(notes)
            .filter_map(move |(digest, what)| Some((digest?, format!("the {what} of {slot}"))))
    });
    keys.chain(cells)
}
