//! All SQL, each query written once for SQLite and PostgreSQL.

pub mod audit;
pub mod cases;
pub mod connections;
pub mod contents;
mod db;
pub mod heads;
pub mod keys;
pub mod members;
mod paging;
pub mod scopes;

pub use db::{Db, Result, Tx};
pub use paging::{Page, Paging};
