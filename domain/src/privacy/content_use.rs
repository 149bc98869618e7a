//! One place in which one piece of content is used.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    digest::Digest,
    id::{AllocationId, CaseId, ComparisonId, ContentId, DatasetId, EnvironmentId, ReleaseId, RunId, ScorerId},
    runs::slot::Slot,
    timestamp::Timestamp,
};

/// Says where people meet a piece of content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[schema(as = ContentPlace)]
pub enum Place {
    Case { case_id: CaseId },
    Dataset { dataset_id: DatasetId },
    Sample { comparison_id: ComparisonId },
    Run { comparison_id: ComparisonId, run_id: RunId, ordinal: Option<i64> },
    LedgerEntry { allocation_id: AllocationId },
    Release { release_id: ReleaseId },
    Scorer { scorer_id: ScorerId },
    ContentObject { content_id: ContentId },
    KnownVerdicts,
    Capture,
    WaitingUpload,
}

words! {
    /// Says what a piece of content is in its place.
    pub enum ContentPart {
        Request, Label, ExpectedAnswer, ReferenceNotes, ServedAnswer,
        Answer, ProviderMessage, CheckReason, JudgeReason, ReviewNote,
        WrittenReason, JudgeControls, File,
    }
}

impl ContentPart {
    /// Without any one of these, a case would ask or expect something else, so it goes whole.
    pub fn is_of_a_case(self) -> bool {
        matches!(self, Self::Request | Self::Label | Self::ExpectedAnswer | Self::ReferenceNotes | Self::ServedAnswer)
    }
}

/// Content goes when what it was made from does, since an answer can repeat its question in other words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Case(CaseId),
    /// An example that was typed into a dataset goes by its request's digest.
    Example(Digest),
    /// It came from one of this sample's cases, as a planted fault does.
    Sample(ComparisonId, i64),
    /// It came from a case that was not recorded, as a trial's answer does.
    SomeCase,
    /// It came from a judge's controls or known verdicts, as the judge's reasons about them do.
    SomeJudgeFile,
}

/// A stored JSON document that holds short texts itself, and is written again without them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Document {
    Sample(ComparisonId, i64),
    Dataset(DatasetId, i64),
    Cell(AllocationId, Slot),
}

#[derive(Clone, Copy, Debug)]
pub enum Stored<'a> {
    Apart(Digest),
    /// A case's own label is in its row, and in no document.
    Inline(&'a str, Option<Document>),
}

/// Says what holds some content. The pieces of one case, cell or note share it.
#[derive(Clone, Copy, Debug)]
pub struct Holder {
    pub place: Place,
    /// Test cases have none: every environment of their gateway shares them.
    pub environment: Option<EnvironmentId>,
    pub origin: Option<Origin>,
    /// What has this origin was made from it, and may hold part of a text that it holds.
    pub feeds: Option<Origin>,
    /// This run bought an answer that the place only carries.
    pub carried_from: Option<RunId>,
    /// Retention counts from this time. Content without one is kept until someone erases it.
    pub ended_at: Option<Timestamp>,
    /// It was erased before, so it no longer keeps a text that it shared with others.
    pub is_erased: bool,
}

impl Holder {
    pub fn new(place: Place, environment: Option<EnvironmentId>) -> Self {
        Self { place, environment, origin: None, feeds: None, carried_from: None, ended_at: None, is_erased: false }
    }

    #[must_use]
    pub fn made_from(self, origin: Origin) -> Self {
        Self { origin: Some(origin), ..self }
    }
}
