//! Samples: the exact case versions, answer keys and critical marks that a comparison runs on.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::served::ServedPin;
use crate::{
    digest::Digest,
    id::CaseId,
    limits::{self, HIGHEST_SAMPLE_LIMIT},
    privacy::notice,
    refusal::{Code, Refusal},
    require,
    salt::Salt,
    stored::twin::Storable,
    text::{counted, grouped, to_json},
    timestamp::Timestamp,
};

words! {
    /// Says how a comparison is graded. It is fixed at creation.
    pub enum ComparisonKind { Labeled, Judged }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SampleCase {
    pub case_id: CaseId,
    pub case_version: i64,
    pub route: String,
    pub source_digest: Digest,
    pub key: AnswerKey,
    pub salt: Salt,
    pub critical: bool,
    /// The tags as they stood when the sample was published. They group results, and a bar can name them.
    pub tags: Vec<String>,
    /// This says whether the digest covers the tags. It does so only to tell a sample from one that differs in nothing
    /// else.
    pub tags_pinned: bool,
    pub served: Option<ServedPin>,
    pub erased: bool,
}

impl SampleCase {
    /// Only its label is kept here. The rest of its content is erased where it is stored.
    pub fn erase(&mut self, now: Timestamp) {
        self.erased = true;
        self.key.label = self.key.label.as_ref().map(|_| notice(now));
    }

    /// Lists its request and the parts of its answer key that are kept as content.
    pub fn content(&self) -> impl Iterator<Item = Digest> + use<> {
        [Some(self.source_digest), self.key.notes(), self.key.expected].into_iter().flatten()
    }
}

/// Says what a right answer looks like. The notes and the expected answer are content, named by their digests.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AnswerKey {
    pub label: Option<String>,
    pub notes: Option<Digest>,
    pub expected: Option<Digest>,
}

impl AnswerKey {
    pub fn from_label(label: &str) -> Self {
        Self { label: Some(label.to_owned()), ..Self::default() }
    }

    /// Keeps the parts that a comparison of this kind grades by, and refuses a case that has none of them.
    /// With `notes_optional`, a judged case needs no key: it then takes a judge that needs none.
    pub fn for_kind(self, kind: ComparisonKind, case: CaseId, notes_optional: bool) -> Result<Self, Refusal> {
        let label = self.label.filter(|label| !label.trim().is_empty());
        match kind {
            ComparisonKind::Labeled => {
                let detail = || format!("Case {case} has no expected label. Give it one, or leave it out.");
                require!(
                    label.is_some() || self.expected.is_some(),
                    Refusal::new(Code::ExpectedLabelRequired, detail())
                );
                limits::LABEL.check(label.as_ref().map_or(0, String::len))?;
                Ok(Self { label, notes: None, ..self })
            }
            ComparisonKind::Judged => {
                let detail = || {
                    format!(
                        "Case {case} has no reference notes. Give it some, leave it out, or set its notes_optional."
                    )
                };
                require!(
                    notes_optional || self.notes.is_some() || self.expected.is_some(),
                    Refusal::new(Code::ReferenceNotesRequired, detail())
                );
                // Where there are no notes, the judge grades against the expected answer. Checks beside it read the rest.
                Ok(Self { label, notes: self.notes.or(self.expected), ..self })
            }
        }
    }

    pub fn label(&self) -> Option<&str> {
        self.label.as_deref()
    }

    pub fn notes(&self) -> Option<Digest> {
        self.notes
    }
}

/// Holds cases in the order in which they were chosen. A case's ordinal is its place, from 1.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sample(pub Vec<SampleCase>);

impl Sample {
    pub fn check_selection(cases: &[CaseId], limit: i64) -> Result<(), Refusal> {
        require!(cases.len() >= limits::SMALLEST_SAMPLE, Code::SampleSetEmpty);
        let detail = format!(
            "{} cases are more than this workspace's limit of {}. An admin can raise it, up to {}.",
            grouped(cases.len()),
            grouped(limit),
            grouped(HIGHEST_SAMPLE_LIMIT)
        );
        require!(cases.len() as i64 <= limit, Refusal::new(Code::SampleSetTooLarge, detail));
        let mut seen = HashSet::new();
        match cases.iter().find(|case| !seen.insert(**case)) {
            Some(case) => {
                Err(Refusal::invalid(format!("Case {case} is chosen twice, and would count twice.")).at("cases"))
            }
            None => Ok(()),
        }
    }

    /// The digest is the same for the same selection in any order.
    pub fn digest(&self) -> Digest {
        let covered = self.0.iter().map(|case| {
            let SampleCase {
                case_id,
                case_version,
                route,
                source_digest,
                key,
                salt,
                critical,
                tags: _,
                tags_pinned: _,
                served: _,
                erased: _,
            } = case;
            (case_id, case_version, route, source_digest, key.to_stored(), salt, critical)
        });
        let mut cases: Vec<_> = covered.collect();
        cases.sort_unstable_by_key(|case| case.0);
        let pins_tags = self.0.iter().any(|case| case.tags_pinned);
        let digest = Digest::of(if pins_tags { to_json(&(cases, self.tags_by_case())) } else { to_json(&cases) });
        let served = self.0.iter().filter_map(|case| Some((case.case_id, case.served.as_ref()?.to_stored())));
        let served: BTreeMap<_, _> = served.collect();
        if served.is_empty() { digest } else { Digest::of(to_json(&(digest, served))) }
    }

    pub fn require_none_erased(&self) -> Result<(), Refusal> {
        let erased = self.0.iter().filter(|case| case.erased).count();
        let detail = format!(
            "This sample holds {}. Publish a new version of the sample, which leaves out what was erased.",
            counted(erased, "erased case")
        );
        require!(erased == 0, Refusal::new(Code::ContentErased, detail).at("sample_set_version"));
        Ok(())
    }

    pub fn tags_by_case(&self) -> BTreeMap<CaseId, BTreeSet<&str>> {
        self.0.iter().map(|case| (case.case_id, case.tags.iter().map(String::as_str).collect())).collect()
    }

    pub fn pin_tags(&mut self) {
        self.0.iter_mut().for_each(|case| case.tags_pinned = true);
    }

    pub fn case_count(&self) -> i64 {
        self.0.len() as i64
    }

    pub fn numbered(&self) -> impl Iterator<Item = (i64, &SampleCase)> + Clone {
        (1..).zip(&self.0)
    }

    pub fn case(&self, ordinal: i64) -> Option<&SampleCase> {
        self.0.get(usize::try_from(ordinal).ok()?.checked_sub(1)?)
    }

    pub fn count_tagged(&self, tag: &str) -> i64 {
        self.0.iter().filter(|case| case.tags.iter().any(|own| own == tag)).count() as i64
    }

    pub fn routes(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|case| case.route.as_str())
    }
}
