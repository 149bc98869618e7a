//! The pages for connections and their prices.

pub mod bounds;
pub mod connections;
pub mod price_form;
