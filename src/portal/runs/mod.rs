//! The pages that lead from a comparison to a run.

pub mod builder;
pub mod comparisons;
pub mod definitions;
pub mod more_cases;
pub mod preflight;
pub mod progress;
pub mod samples;
pub mod shortlists;
