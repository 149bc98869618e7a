//! The results as a JUnit report. It holds a failure or an error exactly when the exit status is not 0.

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use switchproof_domain::{
    grading::verdict::VerdictOutcome,
    refusal::Refusal,
    results::outcome::{Clause, ClauseState, Outcome},
};

use super::findings::Finding;
use crate::{
    app::{results::Results, runs::shortlists::Shortlist},
    view::results::shortlist as words,
};

const REPORT: &str = "switchproof";

/// Makes one suite for the bar's clauses, and one for the cases.
pub fn from_results(results: &Results, findings: &[Finding]) -> Report {
    let name = &results.run.comparison_name;
    let meets_bar = results.assessment.outcome == Outcome::MeetsBar;
    let mut bar = suite(format!("{name}: bar"), results.assessment.clauses.iter().map(clause));
    bar.add_properties([
        ("outcome", results.assessment.outcome.as_str()),
        ("run_id", &results.run.run_id.to_string()),
        ("evidence_digest", &results.evidence_digest.to_string()),
    ]);
    let mut report = Report::new(REPORT);
    report.add_test_suites([bar, suite(format!("{name}: cases"), findings.iter().map(|found| case(found, meets_bar)))]);
    report
}

/// Makes one suite, with a test for each candidate. Beside a winner, the others are skipped and not failed.
pub fn from_shortlist(shortlist: &Shortlist) -> Report {
    let candidates = shortlist.candidates.iter().map(|candidate| {
        let mut status = match candidate.outcome {
            Outcome::MeetsBar => TestCaseStatus::success(),
            _ if shortlist.winner.is_some() => TestCaseStatus::skipped(),
            Outcome::DoesNotMeetBar => TestCaseStatus::non_success(NonSuccessKind::Failure),
            Outcome::NotEnoughEvidence => TestCaseStatus::non_success(NonSuccessKind::Error),
        };
        status.set_message(words::reason(shortlist, candidate));
        TestCase::new(candidate.name.as_str(), status)
    });
    let mut suite = suite(format!("{}: candidates", shortlist.comparison_name), candidates);
    suite.add_properties([
        ("outcome", shortlist.outcome.as_str()),
        ("winner", shortlist.winner.as_deref().unwrap_or("")),
    ]);
    let mut report = Report::new(REPORT);
    report.add_test_suite(suite);
    report
}

/// Reports a refusal, so that a job which never got results does not publish an empty report, or yesterday's.
pub fn from_refusal(refusal: &Refusal) -> Report {
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
    status.set_type(refusal.code.as_str()).set_message(refusal.detail.as_str());
    let mut report = Report::new(REPORT);
    report.add_test_suite(suite("compare".to_owned(), [TestCase::new("Runs to its end", status)].into_iter()));
    report
}

fn suite(name: String, cases: impl Iterator<Item = TestCase>) -> TestSuite {
    let mut suite = TestSuite::new(name.as_str());
    for mut case in cases {
        case.set_classname(name.as_str());
        suite.add_test_case(case);
    }
    suite
}

fn clause(clause: &Clause) -> TestCase {
    let (mut status, message) = match clause.state {
        ClauseState::Met => (TestCaseStatus::success(), ""),
        ClauseState::Open => (TestCaseStatus::non_success(NonSuccessKind::Error), "Not enough evidence"),
        ClauseState::Missed => (TestCaseStatus::non_success(NonSuccessKind::Failure), "Missed"),
    };
    status.set_message(message);
    TestCase::new(clause.sentence.as_str(), status)
}

fn case(finding: &Finding, meets_bar: bool) -> TestCase {
    let mut status = match (finding.baseline.outcome, finding.candidate.outcome) {
        (VerdictOutcome::Pass | VerdictOutcome::Fail, VerdictOutcome::Pass) => TestCaseStatus::success(),
        _ if meets_bar => TestCaseStatus::skipped(),
        (_, VerdictOutcome::Fail) => TestCaseStatus::non_success(NonSuccessKind::Failure),
        _ => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    let tolerated = if meets_bar { ", which the bar tolerates" } else { "" };
    status.set_message(format!("{}{tolerated}", finding.sentence())).set_description(finding.details().join("\n"));
    TestCase::new(finding.title(), status)
}
