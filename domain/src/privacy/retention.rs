//! How long an environment keeps what its runs and its live traffic leave behind.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    refusal::Refusal,
    require,
    text::{counted, grouped},
    timestamp::{Duration, Timestamp},
};

const MOST_DAYS: i64 = 3650;

/// Both members must be given, and null keeps for good.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Retention {
    /// Answers, providers' messages, judges' reasons and review notes are erased this long after their run ended.
    /// The cases that live quality stored go with them, unless someone has put them to another use.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schema(required)]
    pub run_content_days: Option<i64>,
    /// The record of each live request is deleted after this long. The totals stay.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schema(required)]
    pub traffic_record_days: Option<i64>,
}

impl Retention {
    /// Half a year leaves time to look back at a decision, and a quarter covers the invoices that can still be disputed.
    pub const PROPOSED: Self = Self { run_content_days: Some(180), traffic_record_days: Some(90) };

    pub fn check(self) -> Result<(), Refusal> {
        let fields = [("run_content_days", self.run_content_days), ("traffic_record_days", self.traffic_record_days)];
        for (field, days) in fields {
            let detail = format!("Keep it for 1 to {} days, or for good.", grouped(MOST_DAYS));
            require!(days.is_none_or(|days| (1..=MOST_DAYS).contains(&days)), Refusal::invalid(detail).at(field));
        }
        Ok(())
    }

    pub fn sentence(self) -> String {
        let kept = |days: Option<i64>| days.map_or("good".to_owned(), |days| counted(days, "day"));
        let (runs, traffic) = (kept(self.run_content_days), kept(self.traffic_record_days));
        format!("Run content is kept for {runs}, and traffic records for {traffic}")
    }
}

/// Whole days expire at once, so that the work is done once a day.
pub fn kept_since(days: i64, now: Timestamp) -> Timestamp {
    (now - Duration::days(days)).start_of_day()
}
