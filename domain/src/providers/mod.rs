//! Providers: where a call goes, how it is written and how it can end.

pub mod address;
pub mod call;
pub mod catalog;
pub mod chat;
pub mod connection;
pub mod family;
pub mod headers;
pub mod model_rules;
pub mod wire;
