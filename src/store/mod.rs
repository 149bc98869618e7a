//! All SQL, each query written once for SQLite and PostgreSQL.

pub mod accounts;
pub mod allocations;
pub mod audit;
pub mod calls;
pub mod captures;
pub mod cases;
pub mod cells;
pub mod command_line;
pub mod comparisons;
pub mod connections;
pub mod content_objects;
pub mod contents;
pub mod datasets;
mod db;
pub mod definitions;
pub mod drafts;
pub mod heads;
pub mod imports;
pub mod insights;
pub mod invitations;
pub mod keys;
pub mod leases;
pub mod members;
mod paging;
pub mod releases;
pub mod reviews;
pub mod runs;
pub mod sampled_cases;
pub mod scopes;
pub mod scorers;
pub mod serving;
pub mod sessions;
pub mod traffic;
pub mod transfer;

pub use db::{Db, Result, Tx};
pub use paging::{Page, Paging};
