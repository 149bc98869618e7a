//! What turns a declared operation into a route and an entry of the OpenAPI document.

pub mod caller;
pub mod document;
pub mod input;
pub mod operation;
pub mod reply;
