//! The twins of samples and of datasets' examples.

use super::{money::StoredUsage, twin::Storable};
use crate::{
    cases::{
        dataset::{Example, Examples},
        sample::{AnswerKey, Sample, SampleCase},
        served::ServedPin,
    },
    digest::Digest,
    id::{CaseId, ContentId},
    providers::chat::Finish,
    salt::Salt,
};
its_own_twin!(Salt, (CaseId, i64));
stored_as_json!(Sample, Examples, ServedPin);

impl Storable for Sample {
    type Stored = Vec<StoredSampleCase>;

    fn to_stored(&self) -> Self::Stored {
        self.0.to_stored()
    }

    fn from_stored(stored: Self::Stored) -> Self {
        Self(Vec::from_stored(stored))
    }
}

twin! {
    StoredSampleCase for SampleCase {
        case_id: CaseId,
        case_version: i64,
        route: String,
        source_digest: Digest,
        key: StoredAnswerKey,
        salt: Salt,
        critical: bool,
        tags: Vec<String>,
    }
    since V2 {
        tags_pinned: bool,
        served: Option<StoredServedPin>,
        erased: bool,
    }
}

twin! {
    StoredServedPin for ServedPin {
        answer: Digest,
        has_tool_calls: bool,
        finish: Finish,
        model: Option<String>,
        usage: Option<StoredUsage>,
        question: Digest,
    }
}

twin! {
    StoredAnswerKey for AnswerKey {
        #[serde(skip_serializing_if = "Option::is_none")]
        label: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        notes: Option<Digest>,
    }
    since V2 {
        expected: Option<Digest>,
    }
}

impl Storable for Examples {
    type Stored = Vec<StoredExample>;

    fn to_stored(&self) -> Self::Stored {
        self.0.to_stored()
    }

    fn from_stored(stored: Self::Stored) -> Self {
        Self(Vec::from_stored(stored))
    }
}

twin! {
    StoredExample for Example {
        item_id: String,
        case: Option<(CaseId, i64)>,
        route: String,
        source_digest: Digest,
        preview: String,
        expected_label: Option<String>,
        salt: Salt,
        notes_digest: Option<Digest>,
        notes_id: Option<ContentId>,
    }
    since V2 {
        expected_digest: Option<Digest>,
        erased: bool,
    }
}
