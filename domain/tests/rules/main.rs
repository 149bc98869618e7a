//! The rules that decide a comparison, tested through the crate's public face.

mod bundles;
mod checks;
mod grading;
mod outcome;
mod pace;
mod proposal;
mod results;
mod spending;
mod statistics;
mod support;
