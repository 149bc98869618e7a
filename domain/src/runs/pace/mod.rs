//! How fast runs may send on one connection, and whose turn it is.
//!
//! Two things hold calls back. A refusal, such as a rate limit, costs nothing, so the throttle slows down and the
//! call is sent again. A failure may have been charged and leaves a gap, so the breaker stops sending and lets
//! single probes through. [`patience`] says when a sender should give up.

mod breaker;
pub mod connection;
pub mod patience;
pub mod signal;
mod throttle;
