//! The operations on live traffic.

pub mod captures;
pub mod insights;
