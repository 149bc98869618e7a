//! Comparisons and their runs, from the sample and the plan to the end of a run.

pub mod comparisons;
pub mod definitions;
mod ending;
pub(crate) mod lookup;
pub mod more_cases;
pub mod pinned_plan;
pub mod plans;
pub mod refused_parameters;
pub mod regrades;
pub mod repeats;
pub mod samples;
pub mod served_answers;
pub mod shortlists;
pub mod starts;
mod status;
pub mod summaries;
pub mod trials;

pub use ending::cancel;
pub(crate) use ending::finish;
pub use lookup::RunRef;
pub use status::{Candidates, ObservedSpend, Run, RunFilter, candidates, get, list};
pub(crate) use status::{view, views};
