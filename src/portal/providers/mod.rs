//! The pages for connections and their prices.

pub mod bounds;
pub mod connections;
pub mod model_choice;
pub mod price_form;
