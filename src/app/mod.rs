//! One function per operation: it checks permission, runs one transaction and calls the domain.
//! Content and cost are withheld here, so no page, export or error can forget to.

pub mod access;
pub mod accounts;
pub mod audit;
pub mod blind;
pub mod bounds;
pub mod budget;
pub mod captures;
pub mod cases;
pub mod command_line;
pub mod comparisons;
pub mod connections;
pub mod content_objects;
pub mod controls;
pub mod datasets;
pub mod decisions;
pub mod definitions;
pub mod deployments;
pub mod drafts;
mod error;
pub(crate) mod evidence;
pub mod exports;
pub mod home;
pub mod identity;
pub mod imports;
pub mod insights;
pub mod installation;
pub mod invitations;
pub mod keys;
pub mod members;
pub mod metering;
pub mod oidc;
pub mod passwords;
pub mod plans;
pub mod projection;
pub(crate) mod purchases;
pub mod releases;
pub mod results;
pub mod review_queue;
pub mod reviews;
pub mod runs;
pub mod samples;
pub mod scopes;
pub mod scorers;
pub mod serving;
pub mod sessions;
pub mod setup;
pub mod starts;
mod state;
pub mod trials;
pub mod verdicts;

pub use access::Access;
pub use error::{Error, Result};
pub use state::{App, Settings};

pub use crate::store::{Page, Paging, scopes::Scope};
