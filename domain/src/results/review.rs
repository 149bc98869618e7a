//! People's verdicts: appended, never edited, and attested when they name what was read.

use crate::{
    digest::Digest,
    grading::verdict::VerdictOutcome,
    refusal::{Code, Refusal},
    require,
    runs::slot::Slot,
    timestamp::Timestamp,
};

/// The machine's verdict is revision 1, so people's start at 2.
pub const MACHINE_REVISION: i64 = 1;

#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "sqlx", derive(sqlx_macros::FromRow))]
pub struct Review {
    #[cfg_attr(feature = "sqlx", sqlx(flatten))]
    pub slot: Slot,
    pub revision: i64,
    pub outcome: VerdictOutcome,
    pub attested: bool,
    /// It was given before the reviewer saw the arm or the machine's verdict.
    pub blind: bool,
    /// It was given in the audit, on a case that was drawn for it.
    pub audit: bool,
    pub note_digest: Option<Digest>,
    pub reviewed_by: String,
    pub reviewed_at: Timestamp,
}

words! {
    #[derive(Default)]
    pub enum ReviewFilter { #[default] NeedsAttention, NotReviewed, Reviewed, All }
}

impl ReviewFilter {
    pub fn label(self) -> &'static str {
        match self {
            Self::NeedsAttention => "Needs attention",
            Self::NotReviewed => "Not reviewed by a person",
            Self::Reviewed => "Reviewed",
            Self::All => "All",
        }
    }
}

/// The digests of a cell's source and output: as stored, or as a reviewer says that they read them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CellDigests {
    pub source: Option<Digest>,
    pub output: Option<Digest>,
}

impl CellDigests {
    /// Without the content grant any digest is refused, right or wrong: the answer must not confirm a guess.
    pub fn attests(self, stored: Self, holds_content_grant: bool) -> Result<bool, Refusal> {
        if !holds_content_grant {
            let detail =
                "Without the content grant no digest counts as read. Leave them out: the verdict is then not attested.";
            require!(self.source.or(self.output).is_none(), Refusal::new(Code::ReviewReadingMismatch, detail));
            return Ok(false);
        }
        for (read, stored) in [(self.source, stored.source), (self.output, stored.output)] {
            require!(read.is_none() || read == stored, Code::ReviewReadingMismatch);
        }
        Ok(self == stored)
    }
}

pub fn check_outcome(outcome: VerdictOutcome, has_output: bool) -> Result<(), Refusal> {
    require!(outcome != VerdictOutcome::Unknown, Refusal::invalid("A person's verdict is pass or fail.").at("outcome"));
    require!(has_output || outcome == VerdictOutcome::Fail, Code::CellHasNoOutput);
    Ok(())
}
