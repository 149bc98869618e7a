//! Windows of time, and the periods over which traffic is summed.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{refusal::Refusal, require, timestamp::Timestamp};

pub const SECOND: i64 = 1000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;
/// The periods, in milliseconds, over which sums are kept. Each divides the next.
pub const SPANS: [i64; 5] = [SECOND, MINUTE, HOUR, 6 * HOUR, DAY];

/// A window runs from `from` up to, and not including, `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Window {
    pub from: Timestamp,
    pub to: Timestamp,
}

impl Window {
    pub fn new(from: Timestamp, to: Timestamp) -> Result<Self, Refusal> {
        require!(from < to, Refusal::invalid("A window must end after it begins."));
        Ok(Self { from, to })
    }

    /// Returns the `millis` milliseconds that end with `now`.
    pub fn latest(millis: i64, now: Timestamp) -> Self {
        let to = now.0 + 1;
        Self { from: Timestamp(to - millis), to: Timestamp(to) }
    }

    pub fn millis(&self) -> i64 {
        self.to.0 - self.from.0
    }

    #[must_use]
    pub fn widened_to(self, span: i64) -> Self {
        Self { from: period_start(self.from, span), to: period_start(Timestamp(self.to.0 + span - 1), span) }
    }

    /// Returns the shortest period that draws the window in about a hundred points or fewer.
    pub fn step(&self) -> i64 {
        let fitting = SPANS[1..].iter().copied().find(|span| self.millis() <= 100 * span);
        fitting.unwrap_or((self.millis() / (100 * DAY) + 1) * DAY)
    }

    /// Splits the window exactly into runs of whole periods, none longer than `longest`.
    /// What is left at each end has no span, and is read from the records themselves.
    pub fn slices(self, longest: i64) -> Vec<(Option<i64>, Self)> {
        let (mut slices, mut rest, mut finer) = (Vec::new(), self, None);
        for span in SPANS.into_iter().take_while(|span| *span <= longest) {
            let (from, to) = (period_start(Timestamp(rest.from.0 + span - 1), span), period_start(rest.to, span));
            if from >= to {
                break;
            }
            slices.extend([(finer, Self { to: from, ..rest }), (finer, Self { from: to, ..rest })]);
            (rest, finer) = (Self { from, to }, Some(span));
        }
        slices.push((finer, rest));
        slices.retain(|(_, slice)| slice.from < slice.to);
        slices
    }
}

pub fn period_start(time: Timestamp, span: i64) -> Timestamp {
    Timestamp(time.0 - time.0.rem_euclid(span))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn slices_tile_the_window_with_whole_periods(from in -DAY..9 * DAY, scale in 0..32, length in 1..1000_i64) {
            let window = Window { from: Timestamp(from), to: Timestamp(from + (length << scale)) };
            let mut slices = window.slices(DAY);
            slices.sort_by_key(|(_, slice)| slice.from);
            let mut reached = window.from;
            for (span, slice) in slices {
                prop_assert_eq!(slice.from, reached);
                match span {
                    Some(span) => prop_assert_eq!(slice.widened_to(span), slice),
                    None => prop_assert!(slice.millis() < 2 * SECOND),
                }
                reached = slice.to;
            }
            prop_assert_eq!(reached, window.to);
        }
    }
}
