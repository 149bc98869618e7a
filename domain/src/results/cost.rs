//! What a run cost, and how the arms' serving costs compare. Kept apart from quality.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::evidence::Evidence;
use crate::{
    money::{NanoUsd, ledger::Charge},
    providers::call::Reason,
    runs::{
        cell::Cell,
        slot::{Arm, Slot},
    },
};

words! {
    pub enum FigureState { Available, Unavailable }
}

words! {
    /// Says why a figure is absent or partial. No state means zero.
    pub enum FigureReason { DenominatorZero, UnpricedPopulation, NoComparableCases, ScopeNotAuthorized }
}

words! {
    pub enum Coverage { Complete, Partial }
}

impl FigureState {
    pub fn for_figure<T>(figure: Option<&T>) -> Self {
        if figure.is_some() { Self::Available } else { Self::Unavailable }
    }
}

impl FigureReason {
    pub fn sentence(self) -> &'static str {
        match self {
            Self::DenominatorZero => "The baseline cost nothing on these cases, so there is no ratio.",
            Self::UnpricedPopulation => "Some cases have no answer or no price on one side, and are left out.",
            Self::NoComparableCases => "No case was answered and priced on both sides.",
            Self::ScopeNotAuthorized => "Costs are withheld because you do not hold cost.read.",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Cost {
    pub per_arm: Vec<ArmCost>,
    /// This is what the judge cost. It is absent when none of the judge's calls has a known charge.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judge_spend_nano_usd: Option<NanoUsd>,
    /// Both arms, the judge and whatever was settled against an invoice. Uncertain charges are not in it, and
    /// it is absent when there are no others.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_run_spend_nano_usd: Option<NanoUsd>,
    /// This says why either of those two is absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spend_reason: Option<FigureReason>,
    #[serde(flatten)]
    pub unpriced: Unpriced,
    /// Cases that both arms answered at a known price.
    pub comparable_population: Population,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sample_serving_cost_reduction: Option<Reduction>,
    pub reduction_state: FigureState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reduction_reason: Option<FigureReason>,
    pub coverage: Coverage,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage_reason: Option<FigureReason>,
}

/// The ledger's account of calls that reported no usage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(feature = "sqlx", derive(sqlx_macros::FromRow))]
pub struct Unpriced {
    pub uncertain_calls: i64,
    /// The most that those calls can have cost.
    pub uncertain_nano_usd: NanoUsd,
    pub settled_nano_usd: NanoUsd,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ArmCost {
    pub arm_ordinal: Arm,
    /// This is what this run paid. It is absent when no cell has a price, and zero when none was bought.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priced_nano_usd: Option<NanoUsd>,
    pub priced_cases: i64,
    pub pending_cases: i64,
    pub unpriced_reasons: Vec<Reason>,
    /// Answers that an earlier run paid for. They count in the reduction and not in the spend.
    pub carried_cases: i64,
    /// Answers that their cases were served. They count like carried ones, where their usage is known.
    pub recorded_cases: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Population {
    pub count: i64,
    pub total_cases: i64,
}

/// The baseline's cost less the candidate's, over the baseline's. It is negative when the candidate costs more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Reduction {
    pub numerator_nano_usd: NanoUsd,
    pub denominator_nano_usd: NanoUsd,
}

impl Reduction {
    /// Returns the candidate's cost over the same cases.
    pub fn candidate_nano_usd(&self) -> NanoUsd {
        self.denominator_nano_usd - self.numerator_nano_usd
    }

    /// Writes `69.4% less`. It never rounds to "100% less" or "the same" unless that is exactly so.
    pub fn phrase(&self) -> String {
        let (saved, whole) = (i128::from(self.numerator_nano_usd.0), i128::from(self.denominator_nano_usd.0));
        let direction = if saved > 0 { "less" } else { "more" };
        match (saved.abs() * 2000 + whole) / (2 * whole) {
            _ if saved == 0 => "the same".to_owned(),
            0 => format!("under 0.1% {direction}"),
            1000 if saved > 0 && saved < whole => "over 99.9% less".to_owned(),
            tenths => format!("{}.{}% {direction}", crate::text::grouped(tenths / 10), tenths % 10),
        }
    }
}

/// Returns what serving the cell costs. A failed call has no such cost: it is not cheap, it is not comparable.
pub fn serving_cost(cell: &Cell) -> Option<NanoUsd> {
    cell.output().and(cell.charge.amount())
}

/// Returns the cases that both arms answered at a known price, with those prices.
pub fn comparable(evidence: &Evidence) -> impl Iterator<Item = (i64, [NanoUsd; 2])> {
    evidence.cases().filter_map(|(ordinal, _)| {
        let [baseline, candidate] = Arm::BOTH.map(|arm| evidence.cell(Slot { ordinal, arm }).and_then(serving_cost));
        Some((ordinal, [baseline?, candidate?]))
    })
}

impl Cost {
    pub fn from_evidence(evidence: &Evidence, unpriced: Unpriced) -> Self {
        let per_arm = Arm::BOTH.map(|arm| ArmCost::from_evidence(evidence, arm)).to_vec();
        let arm_spend: NanoUsd = per_arm.iter().filter_map(|arm| arm.priced_nano_usd).sum();
        let mut judge_charges = evidence
            .stored_cells()
            .chain(evidence.planted_cells())
            .filter_map(|cell| Some(cell.verdict.as_ref()?.charge));
        let judge_spend: NanoUsd = judge_charges.clone().filter_map(Charge::amount).sum();
        let judge = judge_spend.unless_all_unknown(judge_charges.any(|charge| charge.unknown_reason().is_some()));
        let total =
            (arm_spend + judge_spend + unpriced.settled_nano_usd).unless_all_unknown(unpriced.uncertain_calls > 0);

        let (mut count, mut baseline, mut candidate) = (0, NanoUsd::ZERO, NanoUsd::ZERO);
        for (_, [baseline_price, candidate_price]) in comparable(evidence) {
            count += 1;
            baseline += baseline_price;
            candidate += candidate_price;
        }
        let reduction = match (count, baseline) {
            (0, _) => Err(FigureReason::NoComparableCases),
            (_, NanoUsd::ZERO) => Err(FigureReason::DenominatorZero),
            _ => Ok(Reduction { numerator_nano_usd: baseline - candidate, denominator_nano_usd: baseline }),
        };
        let total_cases = evidence.cases_run() as i64;
        Self {
            per_arm,
            judge_spend_nano_usd: judge,
            total_run_spend_nano_usd: total,
            spend_reason: judge.and(total).is_none().then_some(FigureReason::UnpricedPopulation),
            unpriced,
            comparable_population: Population { count, total_cases },
            sample_serving_cost_reduction: reduction.ok(),
            reduction_state: FigureState::for_figure(reduction.ok().as_ref()),
            reduction_reason: reduction.err(),
            coverage: if count == total_cases { Coverage::Complete } else { Coverage::Partial },
            coverage_reason: (count < total_cases).then_some(FigureReason::UnpricedPopulation),
        }
    }
}

impl ArmCost {
    fn from_evidence(evidence: &Evidence, arm: Arm) -> Self {
        let cells = evidence.cells().filter(|cell| cell.slot.arm == arm);
        let recorded_cases = cells.clone().filter(|cell| cell.recorded).count() as i64;
        let cells = cells.filter(|cell| !cell.recorded);
        // A call that was in flight when its run stopped is paid for, though its case does not count.
        let bought = evidence
            .stored_cells()
            .filter(|cell| cell.slot.arm == arm && !cell.recorded && cell.carried_from.is_none());
        let prices = bought.clone().filter_map(|cell| cell.charge.amount());
        let pending = bought.filter_map(|cell| cell.charge.unknown_reason());
        let carried_cases = cells.filter(|cell| cell.carried_from.is_some()).count() as i64;
        let none_bought = carried_cases + recorded_cases == evidence.cases_run().max(1) as i64;
        Self {
            arm_ordinal: arm,
            priced_cases: prices.clone().count() as i64,
            priced_nano_usd: prices.reduce(|sum, price| sum + price).or(none_bought.then_some(NanoUsd::ZERO)),
            pending_cases: pending.clone().count() as i64,
            unpriced_reasons: pending.collect::<BTreeSet<_>>().into_iter().collect(),
            carried_cases,
            recorded_cases,
        }
    }
}
