//! How much of an environment's live traffic is captured, and why some of it is not.

use crate::{refusal::Refusal, require};

pub const DEFAULT_SAMPLE_PERCENT: i64 = 100;
pub const DEFAULT_MAX_MEGABYTES: i64 = 1024;
const HIGHEST_MAX_MEGABYTES: i64 = 1_000_000;

words! {
    /// Says why a request that was picked for capture was not stored. It was served all the same.
    pub enum DropReason { DatabaseBehind, SizeCap, TooLarge }
}

pub fn check_limits(sample_percent: i64, max_megabytes: i64) -> Result<(), Refusal> {
    require!(
        (1..=100).contains(&sample_percent),
        Refusal::invalid("Capture 1 to 100 percent of requests.").at("sample_percent")
    );
    require!(
        (1..=HIGHEST_MAX_MEGABYTES).contains(&max_megabytes),
        Refusal::invalid("Let captured requests take 1 to 1,000,000 MB.").at("max_megabytes")
    );
    Ok(())
}
