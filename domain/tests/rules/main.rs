//! The rules that decide a comparison, tested through the crate's public face.

mod audits;
mod bundles;
mod checks;
mod formats;
mod grading;
mod judges;
mod logs;
mod masking;
mod outcome;
mod pace;
mod privacy;
mod prompts;
mod proposal;
mod providers;
mod recorded;
mod replayed_judges;
mod results;
mod reviews;
mod rollouts;
mod shortlists;
mod spending;
mod statistics;
mod stopping;
mod support;
