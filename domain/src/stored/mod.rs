//! The formats that are stored or digested.

pub mod bundle;
