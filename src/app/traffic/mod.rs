//! Live traffic: what serves it, what it leaves behind and what that shows.

pub mod capture_settings;
pub mod captures;
pub mod capturing;
pub mod insights;
pub mod metering;
pub mod projection;
pub mod requests;
pub mod serving;
