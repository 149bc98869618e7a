//! One function per operation: it checks permission, runs one transaction and calls the domain.
//! Content and cost are withheld here, so no page, export or error can forget to.

// What every operation is given, and gives back.
pub mod access;
mod error;
mod state;

// Around comparisons. Callers name these folders' modules directly, as in `app::members`.
mod shipping;
mod spending;
mod team;

// What is compared on.
pub mod cases;
pub mod content_objects;
pub mod datasets;
pub mod imports;

// Planning and running a comparison.
pub mod comparisons;
pub mod definitions;
pub mod plans;
pub mod runs;
pub mod samples;
pub mod scorers;
pub mod starts;

// Reading, reviewing and deciding on a run.
pub mod blind;
pub mod decisions;
pub(crate) mod evidence;
pub mod exports;
pub mod results;
pub mod review_queue;
pub mod reviews;
pub mod verdicts;

// Live traffic.
pub mod captures;
pub mod insights;
pub mod metering;
pub mod projection;
pub mod serving;

// An environment or the installation as a whole.
pub mod command_line;
pub mod home;
pub mod installation;

pub use access::Access;
pub use error::{Error, Result};
pub use shipping::*;
pub use spending::*;
pub use state::{App, Settings};
pub use team::*;

pub use crate::store::{Page, Paging, scopes::Scope};
