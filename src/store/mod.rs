//! All SQL, each query written once for SQLite and PostgreSQL.

pub mod accounts;
pub mod audit;
pub mod captures;
pub mod cases;
pub mod connections;
pub mod content_objects;
pub mod contents;
mod db;
pub mod heads;
pub mod imports;
pub mod insights;
pub mod keys;
pub mod members;
mod paging;
pub mod scopes;
pub mod serving;
pub mod sessions;
pub mod traffic;
pub mod transfer;

pub use db::{Db, Result, Tx};
pub use paging::{Page, Paging};
