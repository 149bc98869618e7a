//! Configurations, and what must hold before one serves traffic.

pub mod configuration;
pub mod deploy;
pub mod gate;
pub mod guarded;
pub mod outage;
pub mod prompt;
pub mod rollouts;
pub mod route_diff;
