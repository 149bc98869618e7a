//! Amounts rounded for reading: cents from a dollar up, and three significant digits below.
//!
//! The digits are counted from the first that is not zero, so only zero itself ever reads as `$0.00`.

use super::NanoUsd;

const CENT: i64 = 10_000_000;

impl NanoUsd {
    pub fn rounded(self) -> Self {
        self.to_nearest(self.last_shown_digit(3))
    }

    /// A maximum is rounded up, so that it still holds.
    pub fn rounded_up(self) -> Self {
        let unit = self.last_shown_digit(3);
        Self(self.0.saturating_add(unit - 1)).down_to(unit)
    }

    /// What is left to spend is rounded down, so that all of it can be spent.
    pub fn rounded_down(self) -> Self {
        self.down_to(self.last_shown_digit(3))
    }

    /// An estimate keeps a digit fewer.
    pub fn roughly(self) -> Self {
        self.to_nearest(self.last_shown_digit(2))
    }

    fn to_nearest(self, unit: i64) -> Self {
        Self(self.0.saturating_add(self.0.signum() * unit / 2) / unit * unit)
    }

    fn down_to(self, unit: i64) -> Self {
        Self(self.0.div_euclid(unit).saturating_mul(unit))
    }

    fn last_shown_digit(self, significant: u32) -> i64 {
        let digits = self.0.unsigned_abs().checked_ilog10().unwrap_or(0) + 1;
        10_i64.pow(digits.saturating_sub(significant)).min(CENT)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_read_in_cents_or_three_digits() {
        let read = |nano| {
            let amount = NanoUsd(nano);
            [amount.rounded_down(), amount.rounded(), amount.rounded_up()].map(|shown| shown.to_string())
        };
        assert_eq!(read(49_620_647_500), ["$49.62", "$49.62", "$49.63"]);
        assert_eq!(read(412_600), ["$0.000412", "$0.000413", "$0.000413"]);
        assert_eq!(read(999_900_000), ["$0.999", "$1.00", "$1.00"]);
        assert_eq!(read(-1_234_000_000), ["-$1.24", "-$1.23", "-$1.23"]);
    }

    #[test]
    fn bounds_hold_and_nothing_reads_as_free() {
        for nano in (0..39).flat_map(|power| [3_i64.pow(power), 3_i64.pow(power) + 1]) {
            let amount = NanoUsd(nano);
            assert!(amount.rounded_down() <= amount && amount <= amount.rounded_up(), "{amount}");
            assert!(amount.rounded_down().min(amount.rounded()).min(amount.roughly()) > NanoUsd::ZERO, "{amount}");
        }
    }
}
