//! Shortlists: several candidates against one baseline, on one sample, under one bar and one ceiling.
//!
//! A shortlist is a chain of ordinary runs, one at a time. Each carries over every answer of the baseline so far.

pub mod course;
pub mod funding;
pub mod request;
pub mod standing;
pub mod suggestion;
