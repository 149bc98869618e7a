//! `switchproof verify`.

use std::{fmt::Write, path::PathBuf, process::ExitCode};

use anyhow::Context;
use clap::Args;
use switchproof_domain::{
    results::verify::{Verification, verify},
    text::preview,
};

use super::terminal;
use crate::view::results::outcome::open_drop;

/// One fault in an answer key can touch every cell; the first few say where to look.
const MOST_NAMED: usize = 20;

#[derive(Args)]
pub struct Verify {
    /// A bundle exported from a run's results
    bundle: PathBuf,
}

/// Exits with 0 if the bundle is consistent and 1 if anything was altered.
pub fn run(Verify { bundle }: Verify) -> anyhow::Result<ExitCode> {
    let file = std::fs::read(&bundle).with_context(|| format!("cannot read {}", bundle.display()))?;
    let verification = verify(&file)?;
    terminal::print(&describe(&verification)?)?;
    Ok(if verification.holds() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn list(text: &mut String, items: &[String]) -> std::fmt::Result {
    for item in items.iter().take(MOST_NAMED) {
        writeln!(text, "           - {item}")?;
    }
    if items.len() > MOST_NAMED {
        writeln!(text, "           - and {} more", items.len() - MOST_NAMED)?;
    }
    Ok(())
}

fn describe(verification: &Verification) -> Result<String, std::fmt::Error> {
    let Verification { bundle, checks, unchecked } = verification;
    let mut text = format!("{} ({})\n\n", preview(&bundle.title), bundle.run_id);
    for check in checks {
        writeln!(text, "  {:<9}{}", if check.altered.is_empty() { "ok" } else { "ALTERED" }, check.name)?;
        list(&mut text, &check.altered)?;
    }
    if !unchecked.is_empty() {
        writeln!(
            text,
            "  {:<9}These could not be worked out again, and are taken as the bundle gives them:",
            "ERASED"
        )?;
        list(&mut text, unchecked)?;
    }
    if !verification.holds() {
        return Ok(text + "\nThis bundle was altered. Do not rely on its figures.\n");
    }
    let assessment = &bundle.assessment;
    let (candidate, baseline, cases) = (assessment.pass_count, assessment.baseline_pass_count, assessment.case_count);
    writeln!(
        text,
        "\n{}: candidate {candidate} of {cases}, baseline {baseline} of {cases}.",
        assessment.outcome.sentence()
    )?;
    writeln!(text, "{}.", open_drop(bundle.assess().open_drop_points))?;
    if let Some(stopping) = assessment.stopping {
        writeln!(text, "{}", stopping.sentence())?;
    }
    if bundle.evidence.as_ref().is_some_and(|evidence| evidence.plan.bar_set_after_answers) {
        writeln!(text, "The bar was set after the answers were seen.")?;
    }
    if bundle.evidence.is_none() {
        return Ok(text
            + "Only the outcome was worked out again. Checking verdicts, cost and the evidence digest takes a bundle\n\
               exported with both content.read and cost.read.\n");
    }
    writeln!(text, "Evidence digest: {}", bundle.evidence_digest)?;
    for decision in &bundle.decisions {
        let basis = if decision.evidence_digest == bundle.evidence_digest { "this" } else { "earlier" };
        let (revision, by) = (decision.revision, preview(&decision.decided_by));
        writeln!(text, "Decision {revision} ({}, by {by}) was made on {basis} evidence.", decision.action)?;
    }
    Ok(
        text + "The bundle is consistent. To know that it is genuine, hold its digest against the decision's in the portal.\n"
    )
}
