//! Format versions. A run keeps the one that it was planned in, and is always worked out by that version's rules.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Format {
    /// Switchproof 0.1.0 wrote this one, and named no version in its plans.
    #[default]
    #[serde(rename = "1")]
    V1,
    #[serde(rename = "2")]
    V2,
}

impl Format {
    pub const CURRENT: Self = Self::V2;
    pub const ALL: [Self; 2] = [Self::V1, Self::V2];

    pub fn number(self) -> u8 {
        self as u8 + 1
    }
}
