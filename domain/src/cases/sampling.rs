//! Drawing a sample from many cases. Real files come sorted, so their first rows are no sample.

use std::collections::{HashMap, HashSet};

use rand::{RngExt, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::id::CaseId;

/// A case as a sample takes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PickedCase {
    pub case_id: CaseId,
    pub version: i64,
    pub critical: bool,
}

words! {
    #[derive(Default)]
    pub enum Spread {
        /// Each label gets its share of the sample, to within one case. It takes `content.read`.
        #[default]
        ByLabel,
        Random,
    }
}

/// The same draw from the same cases gives the same sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Draw {
    pub size: u32,
    #[serde(default)]
    pub seed: u32,
    #[serde(default)]
    pub spread: Spread,
}

impl Draw {
    /// Returns the drawn items in their own order, or all of them when there are no more than were asked for.
    ///
    /// The items are lined up label by label and taken at even steps from a random start. So every item has the same
    /// chance, and a pass rate over the sample estimates the rate over them all.
    pub fn take<T>(self, items: Vec<T>, label: impl Fn(&T) -> Option<&str>) -> Vec<T> {
        let (size, total) = (u64::from(self.size), items.len() as u64);
        if size >= total {
            return items;
        }
        let mut by_label = HashMap::<_, Vec<usize>>::new();
        for (index, item) in items.iter().enumerate() {
            let label = label(item).filter(|_| self.spread == Spread::ByLabel);
            by_label.entry(label).or_default().push(index);
        }
        let mut rng = ChaCha8Rng::seed_from_u64(self.seed.into());
        let mut groups: Vec<_> = by_label.into_values().collect();
        // A hash map's order differs from one process to the next.
        groups.sort_unstable_by_key(|group| group[0]);
        groups.shuffle(&mut rng);
        for group in &mut groups {
            group.shuffle(&mut rng);
        }
        let lined_up = groups.concat();
        let start = rng.random_range(0..total);
        let mut drawn = vec![false; items.len()];
        for step in 0..size {
            let place = (start + step * total) / size;
            drawn[lined_up[place as usize]] = true;
        }
        items.into_iter().zip(drawn).filter_map(|(item, drawn)| drawn.then_some(item)).collect()
    }

    /// Returns the cases that must stay, and as many others from this draw as bring them up to its size.
    pub fn fill_up(self, mut kept: Vec<PickedCase>, mut drawn: Vec<PickedCase>) -> Vec<PickedCase> {
        let kept_ids: HashSet<_> = kept.iter().map(|case| case.case_id).collect();
        drawn.retain(|case| !kept_ids.contains(&case.case_id));
        let room = Self { size: self.size.saturating_sub(kept.len() as u32), spread: Spread::Random, ..self };
        kept.extend(room.take(drawn, |_| None));
        kept
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn drawn(labels: &[String], size: u32, seed: u32) -> Vec<(usize, String)> {
        let items = labels.iter().cloned().enumerate().collect();
        Draw { size, seed, spread: Spread::ByLabel }.take(items, |item| Some(&item.1))
    }

    #[test]
    fn the_seed_decides_the_sample() {
        let labels: Vec<_> = (0..200).map(|index| (index / 50).to_string()).collect();
        assert_eq!(drawn(&labels, 20, 1), drawn(&labels, 20, 1));
        assert_ne!(drawn(&labels, 20, 1), drawn(&labels, 20, 2));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn each_label_gets_its_share(labels in prop::collection::vec("[a-e]", 1..120), size in 0..140u32, seed: u32) {
            let sample = drawn(&labels, size, seed);
            prop_assert_eq!(sample.len(), labels.len().min(size as usize));
            for label in &labels {
                let share = labels.iter().filter(|other| *other == label).count() * sample.len();
                let got = sample.iter().filter(|item| item.1 == *label).count();
                prop_assert!((share / labels.len()..=share.div_ceil(labels.len())).contains(&got));
            }
        }
    }
}
