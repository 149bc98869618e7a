//! From a configuration to a decision, a release and a deploy, and the budget that pays for it.

mod budget;
mod configuration;
mod decisions;
mod deploys;
mod safeguards;
