//! How an answer gets its verdict.

pub mod check;
pub mod controls;
pub mod finding;
pub mod formatting;
pub mod grader;
pub mod http;
mod json;
pub mod judge;
pub mod label;
pub mod match_settings;
pub mod pattern;
pub mod proposal;
pub mod question;
mod schema;
pub mod scorer;
mod tool_calls;
pub mod verdict;
