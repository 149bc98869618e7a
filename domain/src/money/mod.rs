//! Money as integers. Rates are finer than amounts, so that a call is rounded only once.

pub mod ledger;
pub mod paid_call;
pub mod pricing;
mod rounding;
pub mod settlement;

use std::{fmt, str::FromStr};

use derive_more::Display;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{refusal::Refusal, require, text::grouped};

/// An amount in billionths of a US dollar. Sums saturate, so an absurd charge can never wrap into a small one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
pub struct NanoUsd(pub i64);

/// An amount in millionths of a US dollar: the unit of a spend ceiling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct MicroUsd(pub i64);

/// A price in pico-USD per token, written as a decimal string of USD per million tokens.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Display)]
#[display("{}", format_decimal(*_0, 6))]
pub struct Rate(pub i64);

impl NanoUsd {
    pub const ZERO: Self = Self(0);

    pub fn saturating(nano: i128) -> Self {
        Self(nano.clamp(i64::MIN.into(), i64::MAX.into()) as i64)
    }

    /// Returns the amount as a person would type it, with no currency sign and no grouping.
    pub fn plain(self) -> String {
        format_decimal(self.0, 9)
    }

    /// Checks an amount that arrived as a number, and so was not checked by the parser.
    pub fn require_in_range(self, field: &str) -> Result<(), Refusal> {
        let detail = || format!("This amount is from $0 to ${}.", grouped(MOST_DOLLARS));
        require!((0..=MOST_DOLLARS * 1_000_000_000).contains(&self.0), Refusal::invalid(detail()).at(field));
        Ok(())
    }

    /// Withholds a sum of zero while some charge is unknown, because it would read as "free".
    pub fn unless_all_unknown(self, some_unknown: bool) -> Option<Self> {
        (self != Self::ZERO || !some_unknown).then_some(self)
    }

    pub fn round_up_to_micro(self) -> MicroUsd {
        MicroUsd(self.0.saturating_add(999) / 1000)
    }
}

impl MicroUsd {
    pub fn nano(self) -> NanoUsd {
        NanoUsd(self.0.saturating_mul(1000))
    }

    pub fn require_as_ceiling(self) -> Result<(), Refusal> {
        require!(self.0 > 0, Refusal::invalid("Set a spend ceiling above zero.").at("ceiling_micro_usd"));
        Ok(())
    }
}

impl std::ops::Add for NanoUsd {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl std::ops::Sub for NanoUsd {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl std::ops::AddAssign for NanoUsd {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl std::iter::Sum for NanoUsd {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, |sum, amount| sum + amount)
    }
}

/// Shows every digit that the amount has, and at least cents: `$1,200.50`, `$0.000412`.
impl fmt::Display for NanoUsd {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = self.plain();
        let (dollars, fraction) = plain.trim_start_matches('-').split_once('.').unwrap_or_default();
        write!(formatter, "{}${}.{fraction}", if self.0 < 0 { "-" } else { "" }, grouped(dollars))
    }
}

impl FromStr for NanoUsd {
    type Err = Refusal;

    fn from_str(dollars: &str) -> Result<Self, Refusal> {
        parse_decimal(dollars, 9, MOST_DOLLARS).map(Self)
    }
}

impl FromStr for MicroUsd {
    type Err = Refusal;

    fn from_str(dollars: &str) -> Result<Self, Refusal> {
        parse_decimal(dollars, 6, MOST_DOLLARS).map(Self)
    }
}

impl FromStr for Rate {
    type Err = Refusal;

    fn from_str(dollars_per_million: &str) -> Result<Self, Refusal> {
        parse_decimal(dollars_per_million, 6, HIGHEST_RATE_DOLLARS).map(Self)
    }
}

/// Keeps every amount below 2^53 nano-USD, which is what JavaScript reads exactly.
const MOST_DOLLARS: i64 = 9_000_000;
const HIGHEST_RATE_DOLLARS: i64 = 10_000;

/// Parses dollars into a whole number of units, each worth 10 to the power of minus `places`.
fn parse_decimal(typed: &str, places: u32, most: i64) -> Result<i64, Refusal> {
    let text = typed.trim().trim_start_matches('$');
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    if !whole.chars().chain(fraction.chars()).all(|char| char.is_ascii_digit()) || whole.len() + fraction.len() == 0 {
        return Err(Refusal::invalid("Write the amount in dollars with a point and no commas, like 2.50."));
    }
    let (fraction, width) = (fraction.trim_end_matches('0'), places as usize);
    if fraction.len() > width {
        return Err(Refusal::invalid(format!("This amount can have at most {places} decimal places.")));
    }
    let amount = format!("{whole}{fraction:0<width$}").parse().ok();
    amount
        .filter(|amount| *amount <= most * 10_i64.pow(places))
        .ok_or_else(|| Refusal::invalid(format!("This amount can be at most ${}.", grouped(most))))
}

fn format_decimal(scaled: i64, places: u32) -> String {
    let (unit, size, width) = (10_u64.pow(places), scaled.unsigned_abs(), places as usize);
    let fraction = format!("{:0width$}", size % unit);
    format!("{}{}.{:0<2}", if scaled < 0 { "-" } else { "" }, size / unit, fraction.trim_end_matches('0'))
}

written_as_string!(Rate, r"^\d{1,5}(\.\d{1,6})?$");
stored_as!(MicroUsd, i64, |amount| amount.0, |micro| Ok(MicroUsd(micro)));
stored_as!(NanoUsd, i64, |amount| amount.0, |nano| Ok(NanoUsd(nano)));

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_amounts_show_their_digits() {
        assert_eq!(NanoUsd(412_000).to_string(), "$0.000412");
        assert_eq!(NanoUsd(-1).to_string(), "-$0.000000001");
        assert_eq!(NanoUsd(1_200_500_000_000).to_string(), "$1,200.50");
        assert_eq!(NanoUsd::ZERO.to_string(), "$0.00");
    }

    #[test]
    fn rates_are_finer_than_a_nano_dollar() {
        assert_eq!("0.0375".parse(), Ok(Rate(37_500)));
        assert_eq!(Rate(3_625).to_string(), "0.003625");
    }

    #[test]
    fn unclear_amounts_are_refused() {
        for typed in ["", ".", "1,50", "-2", "1e3", "0.0000001", "99999999999999999999"] {
            assert!(typed.parse::<MicroUsd>().is_err(), "{typed}");
        }
        assert_eq!(" $2.5 ".parse(), Ok(MicroUsd(2_500_000)));
    }
}
