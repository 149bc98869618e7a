//! Work that goes on in the background of a node.

pub mod runs;
