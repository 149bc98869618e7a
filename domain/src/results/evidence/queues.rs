//! Which cells a reviewer is shown, and in what order.

use super::Evidence;
use crate::{results::review::ReviewFilter, runs::slot::Slot};

impl Evidence {
    pub fn matches(&self, slot: Slot, filter: ReviewFilter) -> bool {
        let reviewed = self.reviews.contains_key(&slot);
        match filter {
            ReviewFilter::All => true,
            ReviewFilter::Reviewed => reviewed,
            ReviewFilter::NotReviewed => !reviewed,
            ReviewFilter::NeedsAttention => {
                !reviewed && (self.passed(slot) != Some(true) || self.passed(slot.other_arm()) == Some(false))
            }
        }
    }

    /// Orders cases as queues do.
    pub fn rank(&self, ordinal: i64) -> impl Ord + use<> {
        (!self.sample().case(ordinal).is_some_and(|case| case.critical), ordinal)
    }

    /// Says where a cell stands in a queue, or would stand.
    pub fn place_in(&self, queue: &[Slot], slot: Slot) -> usize {
        queue.partition_point(|other| (self.rank(other.ordinal), other.arm) < (self.rank(slot.ordinal), slot.arm))
    }

    /// Returns the cells that a filter keeps, critical first.
    pub fn queue(&self, filter: ReviewFilter) -> Vec<Slot> {
        let kept = self.slots().filter(|(slot, _)| self.matches(*slot, filter));
        let (critical, others): (Vec<_>, Vec<_>) = kept.partition(|(_, case)| case.critical);
        critical.into_iter().chain(others).map(|(slot, _)| slot).collect()
    }
}
