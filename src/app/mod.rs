//! One function per operation: it checks permission, runs one transaction and calls the domain.
//! Content and cost are withheld here, so no page, export or error can forget to.

pub mod access;
pub mod accounts;
pub mod bounds;
pub mod captures;
pub mod cases;
pub mod connections;
pub mod content_objects;
mod error;
pub mod identity;
pub mod imports;
pub mod installation;
pub mod keys;
pub mod metering;
pub mod passwords;
pub mod scopes;
pub mod serving;
pub mod sessions;
pub mod setup;
mod state;

pub use access::Access;
pub use error::{Error, Result};
pub use state::{App, Settings};

pub use crate::store::{Page, Paging, scopes::Scope};
