//! What is said about a run's results. The portal, the report and both command lines lay out these same words.

pub mod checks;
pub mod closing;
pub mod conclusion;
pub mod gaps;
pub mod judge;
pub mod outcome;
pub mod remarks;
pub mod shortlist;
