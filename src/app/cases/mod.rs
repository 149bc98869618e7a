//! Test cases. They belong to the gateway, so all its environments share them.

mod add;
mod find;

pub use add::{Added, AddedCase, add, add_checked};
pub use find::{CaseSummary, Drawn, Facets, PickedCase, count, draw, facets, list};

pub use crate::store::cases::{CaseFilter, Facet};
