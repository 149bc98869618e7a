//! One function per operation: it checks permission, runs one transaction and calls the domain.
//! Content and cost are withheld here, so no page, export or error can forget to.

// Every operation is given these, or gives them back.
pub mod access;
mod error;
mod node_limits;
mod state;

// The domain and the store have the same topics.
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

// These span every topic.
pub mod archive;
pub mod downloads;
pub mod health;
pub mod home;
pub mod installation;
pub mod preparation;

pub use access::Access;
pub use error::{Error, Result, is_outage};
pub use node_limits::NodeLimits;
pub use state::{App, Settings};
pub use switchproof_domain::{
    paging::{Page, Paging},
    team::scope::Scope,
};
