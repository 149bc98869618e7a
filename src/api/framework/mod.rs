//! What turns a declared operation into a route and an entry of the OpenAPI document.

pub mod address;
pub mod bodies;
pub mod caller;
pub mod declaration;
pub mod document;
pub mod incoming;
pub mod input;
pub mod operation;
pub mod reply;
