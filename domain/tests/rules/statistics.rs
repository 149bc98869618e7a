use proptest::prelude::*;
use switchproof_domain::results::paired::{PairCounts, cases_needed_for_margin, pass_rate_interval};

use crate::support::seeded;

fn table([both_pass, baseline_only, candidate_only, both_fail]: [i64; 4]) -> PairCounts {
    PairCounts { both_pass, baseline_only, candidate_only, both_fail }
}

/// The printed limits are as the test suites of the R packages `ratesci` and `contingencytables` give them.
/// The eight-digit ones come from a separate computation in SciPy.
#[test]
fn intervals_match_published_tables() {
    for (source, counts, printed, exact) in [
        (
            "Fagerland, Lydersen and Laake 2014, Stat Med 33:2850, Table V",
            [1, 7, 1, 12],
            [-0.517, -0.026],
            [-0.51723228, -0.02600303],
        ),
        (
            "Fagerland, Lydersen and Laake 2017, Statistical Analysis of Contingency Tables, ch. 8",
            [59, 16, 6, 80],
            [-0.124, -0.0054],
            [-0.12402343, -0.0054334],
        ),
        ("The same, with the baseline winning every case", [0, 3, 0, 0], [-1.0, 0.123], [-1.0, 0.12299406]),
        ("Tango 1998, Stat Med 17:891, Table VII", [4, 3, 9, 16], [-0.027, 0.390], [-0.02709046, 0.38969749]),
        ("Agresti and Min 2005, Stat Med 24:729", [53, 8, 16, 9], [-0.020, 0.207], [-0.01965892, 0.20691077]),
        ("Tang and others 2010", [8, 1, 3, 2], [-0.167, 0.4327], [-0.16697451, 0.43266385]),
    ] {
        let interval: [f64; 2] = table(counts).interval().unwrap();
        for side in 0..2 {
            assert!((interval[side] - printed[side]).abs() <= 5e-4, "{source}: {interval:?}");
            assert!((interval[side] - exact[side]).abs() < 1e-6, "{source}: {interval:?}");
        }
    }
}

#[test]
fn no_graded_pair_gives_no_figures() {
    let paired = table([0; 4]).statistics();
    assert_eq!((paired.difference, paired.interval_95), (None, None));
}

#[test]
fn sentences_never_claim_more_than_the_interval() {
    let sentence = |counts| table(counts).statistics().sentence();
    assert_eq!(sentence([18, 0, 0, 2]), "The candidate could be up to 16.2 points worse.");
    assert_eq!(sentence([212, 20, 9, 9]), "The candidate is worse, by between 0.1 and 9.0 points.");
    assert_eq!(sentence([0, 0, 30, 0]), "The candidate is better, by between 77.2 and 100.0 points.");
}

#[test]
fn settling_takes_more_cases_the_closer_the_truth_is_to_the_margin() {
    assert_eq!([5.0, 0.0001].map(cases_needed_for_margin), [73, 1_000_000]);
    let needed = |counts| table(counts).cases_to_settle(5.0);
    assert!(needed([90, 5, 5, 0]) < needed([90, 7, 3, 0]));
    assert_eq!(needed([95, 5, 0, 0]), None);
}

#[test]
fn with_no_pass_the_wilson_interval_ends_at_z_squared_over_n_plus_z_squared() {
    let [low, high] = pass_rate_interval(0, 20);
    assert!(low < 1e-9 && (high - 3.841459 / 23.841459).abs() < 1e-6);
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn the_interval_holds_the_difference_and_mirrors_with_the_arms(counts in prop::array::uniform4(0..400_i64)) {
        let paired = table(counts).statistics();
        let ([low, high], difference) = (paired.interval_95.unwrap(), paired.difference.unwrap());
        prop_assert!(-1.0 <= low && low <= difference && difference <= high && high <= 1.0);
        prop_assert_eq!(table([counts[0], counts[2], counts[1], counts[3]]).interval(), Some([-high, -low]));
    }
}
