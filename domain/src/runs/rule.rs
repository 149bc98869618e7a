//! The bar, declared before a run.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    cases::sample::ComparisonKind,
    refusal::{Code, Refusal},
    require,
    text::{counted, grouped},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub kind: ComparisonKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_pass_count: Option<u32>,
    #[serde(default)]
    pub at_least_baseline_pass_count: bool,
    #[serde(default = "guarded")]
    pub no_failure_on_critical_cases: bool,
    /// Counts cases in which either arm is ungraded.
    #[serde(default)]
    pub max_unknown_cases: u32,
    /// The largest drop in pass rate, in percentage points, that the 95% interval may leave open.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_drop_points: Option<f64>,
}

fn guarded() -> bool {
    true
}

impl Rule {
    /// What the builder offers first: 80% of the cases, and no fewer than the baseline.
    pub fn proposed(kind: ComparisonKind, case_count: i64) -> Self {
        Self {
            kind,
            min_pass_count: Some((case_count as u32 * 4).div_ceil(5)),
            at_least_baseline_pass_count: true,
            no_failure_on_critical_cases: true,
            max_unknown_cases: 0,
            max_drop_points: None,
        }
    }

    /// Every bar includes one pass, so that two broken arms never tie their way through.
    pub fn passes_needed(&self) -> i64 {
        self.min_pass_count.unwrap_or(0).max(1).into()
    }

    pub fn validate(&self, kind: ComparisonKind, case_count: i64) -> Result<(), Refusal> {
        let asks_for_passes = self.min_pass_count.is_some_and(|count| count > 0);
        require!(
            asks_for_passes || self.at_least_baseline_pass_count || self.max_drop_points.is_some(),
            Refusal::from(Code::AcceptanceRuleRequired).at("rule")
        );
        require!(
            self.kind == kind,
            Refusal::new(Code::ComparisonKindMismatch, format!("This comparison is {kind}, so its rule must be too."))
        );
        require!(
            self.passes_needed() <= case_count,
            Refusal::invalid(format!(
                "The sample has {}, so ask for that many passes at most.",
                counted(case_count, "case")
            ))
            .at("min_pass_count")
        );
        require!(
            self.max_drop_points.is_none_or(|points| points > 0.0 && points < 100.0),
            Refusal::invalid("A margin is a number of points above 0 and below 100.").at("max_drop_points")
        );
        Ok(())
    }

    pub fn sentence(&self, case_count: i64) -> String {
        let mut demands =
            vec![format!("pass at least {} of {}", grouped(self.passes_needed()), counted(case_count, "case"))];
        demands.extend(self.at_least_baseline_pass_count.then(|| "pass as many as the baseline".to_owned()));
        demands.extend(self.max_drop_points.map(|points| format!("rule out a drop of {}", counted(points, "point"))));
        demands.extend(self.no_failure_on_critical_cases.then(|| "fail no critical case".to_owned()));
        let last = demands.pop().unwrap_or_default();
        let demands = if demands.is_empty() { last } else { format!("{} and {last}", demands.join(", ")) };
        match self.max_unknown_cases {
            0 => format!("The candidate must {demands}, with every case graded."),
            most => format!("The candidate must {demands}, with at most {} ungraded.", counted(most, "case")),
        }
    }
}
