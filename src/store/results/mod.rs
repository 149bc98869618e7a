//! What people made of a run.

pub mod reviews;
