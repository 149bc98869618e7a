//! All SQL, each query written once for SQLite and PostgreSQL.

// These serve every topic.
pub mod archive;
mod db;
mod deadline;
pub mod demo;
pub mod errors;
mod postgres;
pub mod transfer;

// The domain and `app` have the same topics.
pub mod cases;
pub mod grading;
pub mod money;
pub mod privacy;
pub mod providers;
pub mod releases;
pub mod results;
pub mod runs;
pub mod team;
pub mod traffic;

pub use db::{Db, Result, Tx};
pub use deadline::within;
pub use switchproof_domain::paging::{Page, Paging};
