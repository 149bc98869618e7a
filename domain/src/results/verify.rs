//! Works a bundle's digests, free checks, outcome and cost out again, and names whatever does not agree.
//! This shows that a bundle is consistent. That it is the one decided on is shown by its evidence digest.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    cost::Cost,
    evidence::{Evidence, RunRecord},
    judge_checks::JudgeChecks,
};
use crate::{
    cases::{sample::SampleCase, served::ServedPin},
    digest::Digest,
    grading::{
        check::{CheckResult, CheckState},
        finding::Finding,
        grader::Grader,
        judge::pairwise,
        question::CaseMaterial,
    },
    money::{ledger::Charge, pricing::Price},
    refusal::Refusal,
    runs::{cell::Cell, slot::Arm},
    stored::bundle::{Bundle, BundledEvidence, named_contents},
};

pub struct Verification {
    pub bundle: Bundle,
    pub checks: Vec<Verified>,
    /// This names what could not be worked out again, because its content was erased.
    pub unchecked: Vec<String>,
}

pub struct Verified {
    pub name: &'static str,
    /// This lists what does not agree, and is empty when the check holds.
    pub altered: Vec<String>,
}

impl Verification {
    pub fn holds(&self) -> bool {
        self.checks.iter().all(|check| check.altered.is_empty())
    }
}

fn check(name: &'static str, claims: impl IntoIterator<Item = (bool, impl Into<String>)>) -> Verified {
    Verified { name, altered: claims.into_iter().filter(|claim| !claim.0).map(|claim| claim.1.into()).collect() }
}

pub fn verify(file: &[u8]) -> Result<Verification, Refusal> {
    let (bundle, checksum_holds) = Bundle::from_file(file)?;
    let assessment = bundle.assess();
    let mut checks = vec![
        check("File checksum", [(checksum_holds, "the file's bytes")]),
        check(
            "Outcome and counts",
            [(
                bundle.assessment.agrees_with(&assessment, bundle.format),
                "the outcome, its counts, its rule or a verdict",
            )],
        ),
    ];
    if bundle.stop_early.is_some() || bundle.assessment.stopping.is_some() {
        let agrees = bundle.assessment.stopping == assessment.stopping;
        checks.push(check("Where it stopped", [(agrees, "the order, the cases that were run or why it stopped")]));
    }
    let mut unchecked = Vec::new();
    checks.extend(bundle.evidence.iter().flat_map(|bundled| check_evidence(&bundle, bundled, &mut unchecked)));
    Ok(Verification { bundle, checks, unchecked })
}

/// Takes the digest from before an erasure only if what is left no longer gives it, and then says so.
fn record(bundled: &BundledEvidence, unchecked: &mut Vec<String>) -> RunRecord {
    let mut sample = bundled.sample.clone();
    sample.0.iter_mut().for_each(|case| case.erased = false);
    let record = RunRecord::new(bundled.plan.clone(), sample, bundled.cells.clone(), BTreeSet::new());
    let lost = bundled.digest_before_erasure.filter(|before| *before != record.digest());
    unchecked.extend(lost.map(|_| "the digest of the sample and the answers, which covered erased text".to_owned()));
    record.with_digest(lost)
}

fn check_evidence(bundle: &Bundle, bundled: &BundledEvidence, unchecked: &mut Vec<String>) -> [Verified; 6] {
    let BundledEvidence { plan, configurations, salt, sample, cells, reviews, unpriced, contents, erased, .. } =
        bundled;
    let evidence = Evidence::new(Arc::new(record(bundled, unchecked)), reviews.clone());
    let has_lost_a_label = !unchecked.is_empty() && sample.0.iter().any(|case| case.erased);
    let ended = evidence.slots().filter_map(|(slot, _)| Some((sample.case(slot.ordinal)?, evidence.cell(slot)?)));
    let (unreadable, readable): (Vec<_>, Vec<_>) =
        ended.partition(|(case, cell)| case.erased || cell.said().is_some_and(|digest| erased.contains_key(&digest)));
    let (gone, named): (Vec<_>, Vec<_>) =
        named_contents(&evidence).partition(|(digest, _)| erased.contains_key(digest));
    unchecked.extend(unreadable.iter().map(|(_, cell)| format!("the verdict of {}", cell.slot)));
    unchecked.extend(gone.into_iter().map(|(_, what)| format!("the digest of {what}")));

    let intact: BTreeSet<_> = contents
        .iter()
        .filter(|(digest, content)| Digest::of(content.bytes()) == **digest)
        .map(|found| found.0)
        .collect();
    let is_pinned = |arm: Arm| {
        configurations[arm.index()].effective_digest(*salt, |id| plan.bindings.get(&id))
            == plan.arm(arm).effective_digest
    };
    let by_slot: BTreeMap<_, _> = cells.iter().map(|cell| (cell.slot, cell)).collect();
    let grader = plan.scorer.grader().ok();
    let pins = [
        (
            has_lost_a_label || sample.digest() == plan.sample_digest,
            "the sample: a case, an answer key or a critical mark",
        ),
        (plan.format == bundle.format, "the format"),
        (plan.scorer.kind() == plan.rule.kind && grader.is_some(), "the scorer"),
        (plan.rule == bundle.rule, "the rule"),
        (plan.stop_early == bundle.stop_early, "the terms for stopping early"),
        (is_pinned(Arm::Baseline), "the baseline's configuration"),
        (is_pinned(Arm::Candidate), "the candidate's configuration"),
    ];
    let verdicts = readable.into_iter().map(|(case, cell)| {
        let holds = grader.as_ref().is_none_or(|grader| free_checks_hold(grader, case, cell, bundled));
        (holds, format!("the label verdict of {}", cell.slot))
    });
    let orders = cells.iter().filter(|cell| plan.scorer.is_pairwise() && cell.passed().is_some()).map(|cell| {
        let other = by_slot.get(&cell.slot.other_arm());
        (pairwise::verdict_holds(cell, other.copied()), format!("the pairwise verdict of {}", cell.slot))
    });
    let summary = [
        (evidence.graded() == bundle.verdicts, "the verdicts that count".to_owned()),
        (JudgeChecks::from_evidence(&evidence) == bundle.judge_checks, "the checks of the judge".to_owned()),
        (evidence.machine_assessment().outcome == bundle.machine_outcome, "the machine's outcome".to_owned()),
    ];
    let paid = cells.iter().filter_map(|cell| Some((sample.case(cell.slot.ordinal.abs())?, cell)));
    let charges = paid.map(|(case, cell)| (charges_hold(case, cell, bundled), format!("a charge of {}", cell.slot)));
    let total = (bundle.cost == Some(Cost::from_evidence(&evidence, *unpriced)), "the cost's totals".to_owned());
    [
        check("Content digests", named.into_iter().map(|(digest, what)| (intact.contains(&digest), what))),
        check("Pins", pins),
        check("Verdicts", verdicts.chain(orders).chain(summary)),
        check("Charges", charges),
        check("Cost", [total]),
        check("Evidence digest", [(evidence.digest() == bundle.evidence_digest, "the plan, an answer or a review")]),
    ]
}

/// What a judge or an endpoint said cannot be asked again, so it is taken as it was recorded.
fn free_checks_hold(grader: &Grader, case: &SampleCase, cell: &Cell, bundled: &BundledEvidence) -> bool {
    if grader.is_empty() || cell.passed().is_none() {
        return true;
    }
    let content = |digest| Ok(bundled.contents.get(&digest).ok_or_else(|| Refusal::not_found("content"))?.bytes());
    let Some(output) = cell.output() else { return false };
    let material = CaseMaterial::load::<Refusal>(case, grader.reads_request(), content);
    let (Ok(material), Ok(answer)) = (material, content(output.digest)) else { return false };
    let findings = grader.grade(&material.question(), &output.answer(answer), output.finish);
    let mut results: Vec<_> = findings.iter().map(Finding::result).collect();
    for (result, recorded) in results.iter_mut().zip(&cell.checks) {
        if result.state == CheckState::Unknown {
            result.state = recorded.state;
        }
    }
    let states = |results: &[CheckResult]| results.iter().map(|result| result.state).collect::<Vec<_>>();
    // Format 1 kept only the verdict, and put no bound on a pattern's work.
    let is_unbounded = cell.checks.is_empty() && states(&results) == [CheckState::Unknown];
    let verdict = grader.verdict(&results, bundled.plan.scorer.judge().is_some());
    let verdict_holds = verdict.is_none_or(|verdict| verdict.outcome.passed() == cell.passed());
    (verdict_holds || is_unbounded) && (cell.checks.is_empty() || states(&cell.checks) == states(&results))
}

fn charges_hold(case: &SampleCase, cell: &Cell, bundled: &BundledEvidence) -> bool {
    let plan = &bundled.plan;
    let route = bundled.configurations[cell.slot.arm.index()].route(&case.route);
    let arm_bound = route.and_then(|(_, route)| plan.bound(route.connection_id, &route.model).ok());
    let judge_price = plan.judging.0.first().map(|load| &load.bound.price);
    let holds = |charge: Charge, price: Option<&Price>| {
        charge.usage().is_none_or(|usage| price.is_some_and(|price| Charge::priced(usage, price) == charge))
    };
    let is_as_served = |served: &ServedPin| {
        cell.slot.arm == Arm::Baseline && cell.output() == Some(&served.output()) && cell.charge.usage() == served.usage
    };
    (!cell.recorded || case.served.as_ref().is_some_and(is_as_served))
        && holds(cell.charge, arm_bound.as_ref().map(|bound| &bound.price))
        && cell.verdict.as_ref().is_none_or(|verdict| holds(verdict.charge, judge_price))
}
