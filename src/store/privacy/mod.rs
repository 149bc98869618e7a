//! Finding, erasing and expiring content, across every table that holds or names any.

pub mod erasing;
pub mod retention;
pub mod sqlite_files;
pub mod uses;
