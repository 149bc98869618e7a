//! Comparison definitions: a comparison's set-up, saved so that it can be run again.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    plan::{PlanRequest, Subject},
    rule::Rule,
};
use crate::{
    cases::{
        dataset::{Example, Examples},
        sample::ComparisonKind,
    },
    digest::Digest,
    grading::scorer::PinnedScorer,
    id::{CaseId, DatasetId, ReleaseId},
    limits,
    money::MicroUsd,
    refusal::{Code, Refusal},
    require,
    stored::twin::Storable,
    text::{self, counted},
};

const FAULTS_NAMED: usize = 200;
const FAULTS_ON_A_PAGE: usize = 3;

words! {
    pub enum DefinitionState {
        Active,
        /// Its baseline is no longer the live release, so it needs a new version before it can run.
        Outdated,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DatasetPin {
    pub dataset_id: DatasetId,
    pub version: i64,
    pub digest: Digest,
}

/// Says what one version of a definition pins.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DefinitionSelection {
    pub dataset: DatasetPin,
    /// The release that is live now.
    pub baseline_release_id: ReleaseId,
    pub candidate_draft_revision: i64,
    pub scorer: PinnedScorer,
    pub rule: Rule,
    /// The `item_id` of each example that the candidate must not fail.
    #[serde(default)]
    #[schema(value_type = Vec<String>)]
    pub critical: BTreeSet<String>,
    pub ceiling_micro_usd: MicroUsd,
    /// Takes the answers that the cases were served as the baseline's, as in a plan.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub recorded_baseline: bool,
    /// Ends each run once its outcome is settled.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stop_early: bool,
}

impl DefinitionSelection {
    pub fn digest(&self) -> Digest {
        Digest::of_json(&self.to_stored())
    }

    pub fn state(&self, live: Option<ReleaseId>) -> DefinitionState {
        if live == Some(self.baseline_release_id) { DefinitionState::Active } else { DefinitionState::Outdated }
    }

    /// An ordinary plan, so that a definition's run is planned and started like any other.
    pub fn plan(&self, sample_set_version: i64) -> PlanRequest {
        PlanRequest {
            sample_set_version,
            baseline: Subject::AppliedRelease { release_id: self.baseline_release_id },
            candidate: Subject::SavedDraftRevision { revision: self.candidate_draft_revision },
            scorer: self.scorer.clone(),
            rule: Some(self.rule.clone()),
            stop_early: self.stop_early,
            ceiling_micro_usd: self.ceiling_micro_usd,
            concurrency: None,
            timeout_seconds: None,
            second_tries: None,
            reuse_run_id: None,
            recorded_baseline: self.recorded_baseline,
        }
    }

    /// Checks it against the examples of the dataset version that it names.
    pub fn check(&self, kind: ComparisonKind, examples: &Examples) -> Result<(), Refusal> {
        let detail =
            "That version of the dataset holds erased examples. Publish its next version, which leaves them out.";
        require!(examples.all().iter().all(|example| !example.erased), Refusal::new(Code::ContentErased, detail));
        let detail = format!("Version {} of that dataset has the digest {}.", self.dataset.version, examples.digest());
        require!(examples.digest() == self.dataset.digest, Refusal::new(Code::VersionConflict, detail).at("dataset"));
        let needs_key = self.scorer.judge.as_ref().is_none_or(|judge| judge.needs_notes());
        require_eligible(kind, needs_key, examples)?;
        if let Some(unknown) = self.critical.iter().find(|item| examples.find(item).is_none()) {
            let detail = format!("“{}” is marked critical, but no example has that name.", text::preview(unknown));
            return Err(Refusal::invalid(detail).at("critical"));
        }
        require!(examples.all().len() >= limits::SMALLEST_SAMPLE, Code::SampleSetEmpty);
        self.scorer.validate(kind)?;
        self.rule.validate(kind, examples.all().len() as i64)?;
        self.ceiling_micro_usd.require_as_ceiling()?;
        self.ceiling_micro_usd.nano().require_in_range("ceiling_micro_usd")
    }
}

/// Names every example that cannot be compared, as `item.field: reason; fix`.
fn require_eligible(kind: ComparisonKind, needs_key: bool, examples: &Examples) -> Result<(), Refusal> {
    let mut seen = HashSet::new();
    let (mut for_programs, mut for_people) = (Vec::new(), Vec::new());
    for (number, example) in (1..).zip(examples.all()) {
        if let Some(fault) = fault(kind, needs_key, example, &mut seen) {
            for_programs.push(format!("{}.{}", example.item_id, fault.for_programs));
            for_people.push(format!("Example {number} {}", fault.for_people));
        }
    }
    let count = for_programs.len();
    if count > FAULTS_NAMED {
        for_programs.truncate(FAULTS_NAMED);
        for_programs.push(format!("and {}", counted(count - FAULTS_NAMED, "other")));
    }
    if count > FAULTS_ON_A_PAGE {
        for_people.truncate(FAULTS_ON_A_PAGE);
        for_people.push(format!("In all, {} cannot be compared.", counted(count, "example")));
    }
    require!(
        count == 0,
        Refusal::new(Code::ComparisonDefinitionIneligible, for_programs.join(" | ")).on_a_page(for_people.join(" "))
    );
    Ok(())
}

/// Says why an example cannot be compared.
#[derive(Clone, Copy)]
struct Fault {
    /// The API's form is `field: reason; fix`.
    for_programs: &'static str,
    /// A page names an example by its place in the dataset, and this ends that sentence.
    for_people: &'static str,
}

fn fault(kind: ComparisonKind, needs_key: bool, example: &Example, seen: &mut HashSet<CaseId>) -> Option<Fault> {
    let Some((case, _)) = example.case else {
        return Some(Fault {
            for_programs: "origin: authored_example; save it as a test case and add it as saved_case",
            for_people: "was typed into the dataset. Save it as a test case, or remove it.",
        });
    };
    match (kind, &example.expected_label, example.notes_digest) {
        _ if !seen.insert(case) => Some(Fault {
            for_programs: "case_id: duplicate_case; another example is the same test case, so remove one",
            for_people: "is the same test case as an earlier one. Remove one of them.",
        }),
        (ComparisonKind::Labeled, None, _) if example.expected_digest.is_none() => Some(Fault {
            for_programs: "expected_label: missing_expected_label; give it a label",
            for_people: "has no expected label or answer. Give its case one and add it again, or remove it.",
        }),
        (ComparisonKind::Labeled, Some(label), _) if limits::LABEL.check(label.len()).is_err() => Some(Fault {
            for_programs: "expected_label: expected_label_too_long; shorten it to 120 bytes, or use a judge",
            for_people: "has a label of over 120 bytes. Shorten it, or grade with a judge.",
        }),
        (ComparisonKind::Judged, _, None) if needs_key && example.expected_digest.is_none() => Some(Fault {
            for_programs: "reference_notes: missing_reference_notes; give it notes to grade against",
            for_people: "has no reference notes. Give its case some and add it again, or remove it.",
        }),
        _ => None,
    }
}
