//! Arms, and the place of a cell in its run.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::refusal::Refusal;

/// An arm is written as 1 for the baseline and 2 for the candidate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "i64", try_from = "i64")]
pub enum Arm {
    Baseline,
    Candidate,
}

impl Arm {
    pub const BOTH: [Self; 2] = [Self::Baseline, Self::Candidate];

    pub fn index(self) -> usize {
        self as usize
    }

    pub fn ordinal(self) -> i64 {
        self as i64 + 1
    }

    #[must_use]
    pub fn other(self) -> Self {
        Self::BOTH[1 - self.index()]
    }

    pub fn name(self) -> &'static str {
        ["baseline", "candidate"][self.index()]
    }
}

impl From<Arm> for i64 {
    fn from(arm: Arm) -> Self {
        arm.ordinal()
    }
}

impl TryFrom<i64> for Arm {
    type Error = Refusal;

    fn try_from(ordinal: i64) -> Result<Self, Refusal> {
        let arm = Self::BOTH.into_iter().find(|arm| arm.ordinal() == ordinal);
        arm.ok_or_else(|| Refusal::invalid("Arm 1 is the baseline and arm 2 the candidate."))
    }
}

impl utoipa::PartialSchema for Arm {
    fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
        let integer = utoipa::openapi::ObjectBuilder::new().schema_type(utoipa::openapi::Type::Integer);
        integer.enum_values(Some([1, 2])).description(Some("1 is the baseline and 2 the candidate.")).into()
    }
}

impl ToSchema for Arm {}

/// Gives a cell's place in its run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[cfg_attr(feature = "sqlx", derive(sqlx_macros::FromRow))]
pub struct Slot {
    pub ordinal: i64,
    #[serde(rename = "arm_ordinal")]
    pub arm: Arm,
}

impl std::fmt::Display for Slot {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "case {}, {}", self.ordinal, self.arm.name())
    }
}

impl Slot {
    #[must_use]
    pub fn other_arm(self) -> Self {
        Self { arm: self.arm.other(), ..self }
    }
}

stored_as!(Arm, i64, |arm| arm.ordinal(), |ordinal| Ok(ordinal.try_into()?));
