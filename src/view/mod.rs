//! How things are shown to people. The portal's pages share it with the report, which the API and commands hand out too.

pub mod assets;
pub mod exports;
pub mod figures;
pub mod filters;
pub mod results;
pub mod tone;
