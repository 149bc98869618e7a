//! Test cases. They belong to the gateway, so all its environments share them.

mod add;
pub mod content_objects;
pub mod datasets;
mod edit;
mod export;
mod find;
pub mod imports;
pub mod served_models;
pub mod uploads;

pub use add::{Added, AddedCase, IfSaved, add, add_checked};
pub(super) use add::{add_in, salt, save};
pub use edit::{CaseChange, CaseDetail, CaseRevision, CasesChanged, change, get, revise};
pub use export::export;
pub use find::{CaseSummary, Drawn, Facets, count, draw, facets, list, list_and_count, pick};
pub use switchproof_domain::cases::{filter::CaseFilter, sampling::PickedCase};

pub use crate::store::cases::listing::Facet;
