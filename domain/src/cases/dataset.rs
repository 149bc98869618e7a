//! Datasets: named lists of examples, in versions that never change.

use serde_json::json;
use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::expected;
use crate::{
    digest::Digest,
    id::{CaseId, ContentId},
    limits::{self, HIGHEST_SAMPLE_LIMIT},
    privacy::{content_use::Origin, notice},
    providers::chat::ChatRequest,
    refusal::{Code, Refusal},
    require,
    salt::Salt,
    text::{self, grouped},
    timestamp::Timestamp,
};

/// An example as it is given.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "origin", rename_all = "snake_case", deny_unknown_fields)]
pub enum NewExample {
    /// One version of a saved test case. Only these can be compared.
    SavedCase {
        /// Names the example within the dataset.
        item_id: String,
        case_id: CaseId,
        case_version: i64,
        /// Left out, it is the case's own.
        expected_label: Option<String>,
        /// A content object. Left out, they are the case's own.
        reference_notes_id: Option<ContentId>,
    },
    /// Typed into the dataset, and not a test case yet.
    Authored {
        item_id: String,
        /// This is `*` unless given.
        route: Option<String>,
        request: ChatRequest,
        expected_label: Option<String>,
        /// The whole right answer: text, any JSON value, or a list of `{"name", "arguments"}` tool calls.
        #[serde(default, deserialize_with = "expected::deserialize_parsed")]
        #[schema(value_type = Option<Value>)]
        expected: Option<String>,
        reference_notes: Option<String>,
    },
}

impl NewExample {
    /// Refers to a case version with its own answer key, and is named after the case.
    pub fn from_case(case_id: CaseId, case_version: i64) -> Self {
        Self::named(case_id.to_string(), case_id, case_version)
    }

    fn named(item_id: String, case_id: CaseId, case_version: i64) -> Self {
        Self::SavedCase { item_id, case_id, case_version, expected_label: None, reference_notes_id: None }
    }
}

words! {
    pub enum ExampleOrigin { SavedCase, Authored }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Example {
    pub item_id: String,
    /// The test case and version of a `saved_case` example.
    pub case: Option<(CaseId, i64)>,
    pub route: String,
    pub source_digest: Digest,
    pub preview: String,
    pub expected_label: Option<String>,
    pub salt: Salt,
    pub notes_digest: Option<Digest>,
    /// Names the notes, when they are not the case's own.
    pub notes_id: Option<ContentId>,
    pub expected_digest: Option<Digest>,
    pub erased: bool,
}

impl Example {
    pub fn made_from(&self) -> Origin {
        self.case_id().map_or(Origin::Example(self.source_digest), Origin::Case)
    }

    pub fn case_id(&self) -> Option<CaseId> {
        self.case.map(|(case, _)| case)
    }

    pub fn origin(&self) -> ExampleOrigin {
        if self.case.is_some() { ExampleOrigin::SavedCase } else { ExampleOrigin::Authored }
    }
}

/// Applies a change. Each added example replaces any with its name or its test case, and erased ones drop out.
pub fn edited(mut examples: Vec<Example>, added: Vec<Example>, removed: &[String]) -> Vec<Example> {
    let items: HashSet<_> = added.iter().map(|example| &example.item_id).chain(removed).collect();
    let cases: HashSet<_> = added.iter().filter_map(Example::case_id).collect();
    examples.retain(|old| !items.contains(&old.item_id) && !old.case_id().is_some_and(|case| cases.contains(&case)));
    examples.retain(|old| !old.erased);
    examples.extend(added);
    examples
}

/// A version's examples, in `item_id` order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Examples(pub(crate) Vec<Example>);

impl Examples {
    /// A label may be longer here than a comparison allows: a definition says so when it matters.
    pub fn new(mut examples: Vec<Example>) -> Result<Self, Refusal> {
        Self::check_count(examples.len())?;
        for example in &mut examples {
            example.item_id = text::name("item_id", &example.item_id)?;
            example.expected_label.take_if(|label| label.trim().is_empty());
            let label_bytes = example.expected_label.as_ref().map_or(0, String::len);
            limits::NOTE.check(label_bytes).map_err(|_| limits::LABEL.refusal().at("expected_label"))?;
        }
        examples.sort_by(|left, right| left.item_id.cmp(&right.item_id));
        if let Some(pair) = examples.windows(2).find(|pair| pair[0].item_id == pair[1].item_id) {
            let detail = format!("Two examples are named “{}”. Give each a name of its own.", pair[0].item_id);
            return Err(Refusal::invalid(detail).at("item_id"));
        }
        Ok(Self(examples))
    }

    pub fn check_count(count: usize) -> Result<(), Refusal> {
        let detail = || format!("A dataset can hold at most {} examples.", grouped(HIGHEST_SAMPLE_LIMIT));
        require!(count as i64 <= HIGHEST_SAMPLE_LIMIT, Refusal::new(Code::LimitExceeded, detail()));
        Ok(())
    }

    pub fn erase(&mut self, origins: &HashSet<Origin>, now: Timestamp) {
        for example in self.0.iter_mut().filter(|example| origins.contains(&example.made_from())) {
            example.erased = true;
            example.preview = notice(now);
            example.expected_label = None;
        }
    }

    pub fn all(&self) -> &[Example] {
        &self.0
    }

    /// Settles what adding these examples means where the dataset has their cases already.
    ///
    /// A case that is added again, with no name or answer key of its own, keeps the name that it has. If its version is
    /// the same too, the example stays as it is, with any answer key that someone gave it.
    pub fn keeping_edits(&self, added: Vec<NewExample>) -> Vec<NewExample> {
        let by_case: HashMap<_, _> = self.0.iter().filter_map(|example| Some((example.case_id()?, example))).collect();
        let settle = |example: NewExample| {
            let NewExample::SavedCase { case_id, case_version, .. } = example else { return Some(example) };
            let is_bare = example == NewExample::from_case(case_id, case_version);
            match by_case.get(&case_id).filter(|_| is_bare) {
                Some(held) if held.case == Some((case_id, case_version)) => None,
                Some(held) => Some(NewExample::named(held.item_id.clone(), case_id, case_version)),
                None => Some(example),
            }
        };
        added.into_iter().filter_map(settle).collect()
    }

    /// Returns the examples whose cases have a later version, each moved to that version.
    pub fn moved_to(&self, current_versions: &HashMap<CaseId, i64>) -> Vec<NewExample> {
        let moved = |example: &Example| {
            let (case, version) = example.case?;
            let current = *current_versions.get(&case).filter(|current| **current > version)?;
            Some(NewExample::named(example.item_id.clone(), case, current))
        };
        self.0.iter().filter_map(moved).collect()
    }

    /// Returns the names that are critical here, given those of an earlier version. A mark follows its test case, even
    /// under another name, and a case that is new here brings its own.
    pub fn critical_after(&self, earlier: &Self, marked: &[String], critical_cases: &HashSet<CaseId>) -> Vec<String> {
        let marked: HashSet<_> = marked.iter().collect();
        let mut earlier_marks = HashMap::<_, bool>::new();
        for example in &earlier.0 {
            *earlier_marks.entry(example.case_id()).or_default() |= marked.contains(&example.item_id);
        }
        let is_critical = |example: &&Example| {
            let its_own = || example.case_id().is_some_and(|case| critical_cases.contains(&case));
            marked.contains(&example.item_id) || earlier_marks.get(&example.case_id()).copied().unwrap_or_else(its_own)
        };
        self.0.iter().filter(is_critical).map(|example| example.item_id.clone()).collect()
    }

    pub fn find(&self, item_id: &str) -> Option<&Example> {
        self.0.binary_search_by(|example| example.item_id.as_str().cmp(item_id)).ok().map(|index| &self.0[index])
    }

    /// Covers each example's name, origin, request and answer key. Digests are stored, so this must never change.
    pub fn digest(&self) -> Digest {
        let covered = self.0.iter().map(|example| {
            let Example { item_id, case, route, source_digest, expected_label, salt, notes_digest, .. } = example;
            let parts = json!([item_id, case, route, source_digest, expected_label, salt, notes_digest]);
            match example.expected_digest {
                None => parts,
                Some(expected) => json!([parts, expected]),
            }
        });
        Digest::of_json(&covered.collect::<Vec<_>>())
    }
}
