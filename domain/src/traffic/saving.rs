//! What a release has saved on live traffic, against the release that it replaced.

use std::collections::BTreeMap;

use derive_more::{Add, Sum};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{NO_BAND, RequestTotals, projection::LaneTotals};
use crate::{money::NanoUsd, releases::configuration::Configuration};

/// It is an estimate: each answered request is taken to have cost the earlier release its mean for that route.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Add, Sum, Serialize, Deserialize, ToSchema)]
#[schema(as = LiveSaving)]
pub struct Saving {
    /// Counts the priced answers on changed routes for which the earlier release has a price too.
    pub requests: i64,
    /// Shadow calls and charged failures count against it. It is negative when the new release cost more.
    pub saved_nano_usd: NanoUsd,
}

impl Saving {
    /// Each side is a release's configuration with its traffic.
    pub fn between(before: (&Configuration, &[LaneTotals]), after: (&Configuration, &[LaneTotals])) -> Self {
        let on_changed_route = |row: &&LaneTotals| row.lane.is_changed_between(before.0, after.0);
        let answered = |rows: &[LaneTotals]| {
            let mut by_name = BTreeMap::<_, RequestTotals>::new();
            for row in rows.iter().filter(on_changed_route).filter(|row| row.input_band != NO_BAND) {
                *by_name.entry(row.lane.requested.clone()).or_default() += row.totals;
            }
            by_name
        };
        let earlier = answered(before.1);
        let on_one_route = |(name, now): (_, RequestTotals)| {
            let then = earlier.get(&name).filter(|then| then.priced > 0)?;
            let would_have_cost = i128::from(then.cost) * i128::from(now.priced) / i128::from(then.priced);
            Some(Self {
                requests: now.priced,
                saved_nano_usd: NanoUsd::saturating(would_have_cost - i128::from(now.cost)),
            })
        };
        let saving: Self = answered(after.1).into_iter().filter_map(on_one_route).sum();
        let unanswered = after.1.iter().filter(on_changed_route).filter(|row| row.input_band == NO_BAND);
        let wasted = NanoUsd(unanswered.map(|row| row.totals.cost).sum());
        Self { saved_nano_usd: saving.saved_nano_usd - wasted, ..saving }
    }

    pub fn is_loss(&self) -> bool {
        self.saved_nano_usd < NanoUsd::ZERO
    }

    /// Returns the amount without its sign.
    pub fn size(&self) -> NanoUsd {
        NanoUsd(self.saved_nano_usd.0.saturating_abs())
    }

    pub fn is_known(&self) -> bool {
        *self != Self::default()
    }
}
