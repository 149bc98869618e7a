//! What a run shows, and what people make of it.

pub mod asking_again;
pub mod audit;
pub mod betting;
pub mod blind;
pub mod checks;
pub mod cost;
pub mod decision;
pub mod evidence;
pub mod findings;
pub mod judge_checks;
pub mod outcome;
pub mod paired;
pub mod preferences;
pub mod review;
pub mod sent;
pub mod stopping;
pub mod summary;
pub mod undecided;
pub mod verify;
