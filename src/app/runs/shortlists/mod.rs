//! Shortlists: finding the cheapest of several candidates that meets a bar.
//!
//! A shortlist stores what was approved and nothing of its progress. That is read from its runs, so a crash between
//! two of them loses nothing, and a review of one changes the result at once.

mod field;
pub mod plans;
pub mod rounds;
mod status;
pub(crate) mod steps;
pub mod suggestions;

pub(super) use field::runs_sharing_baseline;
use serde::Deserialize;
pub use status::{OfRuns, Shortlist, ShortlistCandidate, ShortlistSpend, get, list, results};
use switchproof_domain::id::{ComparisonId, ShortlistId};

/// Names a shortlist the way that paths name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub struct ShortlistRef {
    pub comparison: ComparisonId,
    pub shortlist: ShortlistId,
}
