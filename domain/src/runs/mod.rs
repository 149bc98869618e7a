//! Planning a run, and what its calls leave behind.

pub mod cautions;
pub mod ceiling;
pub mod cell;
pub mod definition;
mod discarded_prompts;
pub mod first_calls;
pub mod pace;
pub mod plan;
pub mod preflight;
pub mod prepared_call;
pub mod question;
pub mod recorded;
pub mod refused_parameters;
pub mod reuse;
pub mod rule;
pub mod shortlists;
pub mod slot;
pub mod state;
pub mod stop_early;
pub mod watch;
