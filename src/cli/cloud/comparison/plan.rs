//! A run's plan, from one file or from flags.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use switchproof_domain::{
    cases::sample::ComparisonKind,
    grading::scorer::PinnedScorer,
    id::{ReleaseId, RunId},
    money::MicroUsd,
    runs::{
        plan::{PlanRequest, Subject},
        rule::{Rule, TagRule},
        stop_early::StopEarly,
    },
};

use crate::{
    app::runs::samples::SampleVersion,
    cli::cloud::{
        client::Client,
        flags::{ComparisonFlag, read_json},
        release, scorer,
    },
};

#[derive(Args)]
#[command(next_help_heading = "Plan (one file, or flags)")]
pub struct PlanFlags {
    /// The complete plan, as the API takes it
    #[arg(long, value_name = "FILE", conflicts_with_all = ["PlanParts", "PlanTerms", "RuleFlags"])]
    plan_file: Option<PathBuf>,
    #[command(flatten)]
    parts: PlanParts,
    #[command(flatten)]
    terms: PlanTerms,
    #[command(flatten)]
    rule: RuleFlags,
}

#[derive(Args)]
struct PlanParts {
    /// The release to try
    #[arg(long, value_name = "ID", required_unless_present_any = ["plan_file", "candidate_draft_revision"])]
    candidate_release: Option<ReleaseId>,
    /// The saved draft to try; the server refuses this to a management key
    #[arg(long, value_name = "N", conflicts_with = "candidate_release")]
    candidate_draft_revision: Option<i64>,
    /// End the run once its outcome is settled, and buy no further case
    #[arg(long)]
    stop_early: bool,
    /// Carry over this earlier run's answers where they still apply
    #[arg(long, value_name = "ID")]
    reuse_run: Option<RunId>,
}

/// A run and a shortlist both take these.
#[derive(Args)]
pub struct PlanTerms {
    /// The published sample to run on
    #[arg(long, visible_alias = "sample-set-version", value_name = "N", required_unless_present = "plan_file")]
    sample_version: Option<i64>,
    /// The release that is live [default: looked up]
    #[arg(long, value_name = "ID")]
    baseline_release: Option<ReleaseId>,
    /// A complete scorer, as `cloud scorer get` prints it [default: the one proposed for the sample]
    #[arg(long, value_name = "FILE")]
    scorer_file: Option<PathBuf>,
    /// The complete rule, in place of the rule flags
    #[arg(long, value_name = "FILE", conflicts_with = "RuleFlags")]
    rule_file: Option<PathBuf>,
    /// The most that it may spend, in millionths of a dollar
    #[arg(long, value_name = "N", required_unless_present_any = ["plan_file", "ceiling_usd"])]
    ceiling_micro_usd: Option<i64>,
    /// The same in dollars, like 2.50
    #[arg(long, value_name = "USD", conflicts_with = "ceiling_micro_usd")]
    ceiling_usd: Option<MicroUsd>,
    /// Calls in flight at once [default: 8]
    #[arg(long, value_name = "N")]
    concurrency: Option<u32>,
    /// How long one call may take [default: 120]
    #[arg(long, value_name = "N")]
    timeout_seconds: Option<u32>,
    /// How many calls may be bought once more after a failure that may have been charged [default: 0]
    #[arg(long, value_name = "N")]
    second_tries: Option<u32>,
    /// Take the answers that the cases were served as the baseline's, where they stand
    #[arg(long)]
    recorded_baseline: bool,
}

#[derive(Args)]
pub struct RuleFlags {
    /// Use the bar that is proposed for the sample's size, in place of the counts and the margin
    #[arg(long, conflicts_with_all = ["min_pass_count", "at_least_baseline_pass_count", "max_drop_points", "max_unknown_cases"])]
    proposed_bar: bool,
    /// The candidate must pass this many cases
    #[arg(long, value_name = "N")]
    min_pass_count: Option<u32>,
    /// The candidate must pass as many cases as the baseline
    #[arg(long, visible_alias = "at-least-baseline")]
    at_least_baseline_pass_count: bool,
    /// The cases must rule out a drop of this many percentage points
    #[arg(long, value_name = "POINTS", value_parser = finite)]
    max_drop_points: Option<f64>,
    /// Tolerate this many ungraded cases [default: 0]
    #[arg(long, value_name = "N")]
    max_unknown_cases: Option<u32>,
    /// The candidate must answer 95% of the cases within this many milliseconds
    #[arg(long, value_name = "MS")]
    max_p95_ms: Option<u32>,
    /// The judge must first catch faults planted in the baseline's answers. A pairwise judge always must
    #[arg(long, conflicts_with = "proposed_bar")]
    planted_faults: bool,
    /// A person must give blind verdicts on this many cases, drawn at random, that bear the judge out
    #[arg(long, value_name = "N", conflicts_with = "proposed_bar")]
    audit_cases: Option<u32>,
    /// The judge may have passed this share at most of the wrong answers among its known verdicts
    #[arg(long, value_name = "PERCENT")]
    max_wrong_passed_percent: Option<u32>,
    /// The candidate must pass this percentage of the cases with a tag; may be repeated
    #[arg(long, value_name = "TAG=PERCENT", value_parser = tag_floor)]
    tag_floor: Vec<(String, u32)>,
    /// The cases with a tag must rule out a drop of this many points; may be repeated
    #[arg(long, value_name = "TAG=POINTS", value_parser = tag_margin)]
    tag_margin: Vec<(String, f64)>,
    /// Let the candidate fail a critical case
    #[arg(long)]
    allow_critical_failures: bool,
}

/// JSON would send `inf` or `NaN` as null, which drops the margin from the bar without a word.
fn finite(text: &str) -> Result<f64> {
    text.parse().ok().filter(|points: &f64| points.is_finite()).context("give a number of points, like 5")
}

fn tag_floor(text: &str) -> Result<(String, u32)> {
    let advice = "give a tag and a whole percentage, like refunds=90";
    let (tag, percent) = text.rsplit_once('=').context(advice)?;
    Ok((tag.to_owned(), percent.parse().ok().context(advice)?))
}

fn tag_margin(text: &str) -> Result<(String, f64)> {
    let (tag, points) = text.rsplit_once('=').context("give a tag and a number of points, like refunds=10")?;
    Ok((tag.to_owned(), finite(points)?))
}

impl PlanFlags {
    pub async fn read(self, client: &Client, comparison: ComparisonFlag) -> Result<PlanRequest> {
        let Self { plan_file, parts, terms, rule } = self;
        if let Some(file) = plan_file {
            return read_json(&file);
        }
        let draft = parts.candidate_draft_revision.map(|revision| Subject::SavedDraftRevision { revision });
        let candidate = parts.candidate_release.map(|release_id| Subject::Release { release_id }).or(draft);
        let plan = terms.read(client, comparison, rule, candidate.context("give --candidate-release")?).await?;
        Ok(PlanRequest { stop_early: plan.stop_early || parts.stop_early, reuse_run_id: parts.reuse_run, ..plan })
    }
}

impl PlanTerms {
    pub async fn read(
        self,
        client: &Client,
        comparison: ComparisonFlag,
        rule_flags: RuleFlags,
        candidate: Subject,
    ) -> Result<PlanRequest> {
        let sample_set_version = self.sample_version.context("give --sample-version")?;
        let scorer: PinnedScorer = match &self.scorer_file {
            Some(file) => read_json(file)?,
            None => scorer::proposal(client, &comparison, sample_set_version, None).read().await?,
        };
        let mut rule = self.rule_file.as_deref().map_or_else(|| Ok(rule_flags.to_rule(scorer.kind())), read_json)?;
        let mut stop_early = false;
        if rule_flags.proposed_bar {
            let sample =
                client.get("comparisons.samples.get", &comparison.path(&format!("/samples/{sample_set_version}")));
            let case_count = sample.read::<SampleVersion>().await?.case_count;
            rule = rule.with_proposal(case_count);
            stop_early = StopEarly::is_proposed(&rule, case_count);
        }
        let release_id = match self.baseline_release {
            Some(release) => release,
            None => release::live(client).await?,
        };
        Ok(PlanRequest {
            sample_set_version,
            baseline: Subject::AppliedRelease { release_id },
            candidate,
            scorer,
            rule: Some(rule),
            stop_early,
            ceiling_micro_usd: self
                .ceiling_micro_usd
                .map(MicroUsd)
                .or(self.ceiling_usd)
                .context("give --ceiling-usd")?,
            concurrency: self.concurrency,
            timeout_seconds: self.timeout_seconds,
            second_tries: self.second_tries,
            recorded_baseline: self.recorded_baseline,
            reuse_run_id: None,
        })
    }
}

impl RuleFlags {
    fn to_rule(&self, kind: ComparisonKind) -> Rule {
        Rule {
            kind,
            min_pass_count: self.min_pass_count,
            at_least_baseline_pass_count: self.at_least_baseline_pass_count,
            no_failure_on_critical_cases: !self.allow_critical_failures,
            max_unknown_cases: self.max_unknown_cases.unwrap_or(0),
            max_drop_points: self.max_drop_points,
            max_p95_ms: self.max_p95_ms,
            tags: self.tag_rules(),
            planted_faults: self.planted_faults,
            audit_cases: self.audit_cases,
            max_wrong_passed_percent: self.max_wrong_passed_percent,
        }
    }

    /// Joins a tag's floor and margin into one rule. A tag that is given either twice stays twice, to be refused.
    fn tag_rules(&self) -> Vec<TagRule> {
        let mut rules = Vec::new();
        for (tag, percent) in &self.tag_floor {
            rules.push(TagRule { tag: tag.clone(), min_pass_percent: Some(*percent), max_drop_points: None });
        }
        for (tag, points) in &self.tag_margin {
            match rules.iter_mut().find(|rule| rule.tag == *tag && rule.max_drop_points.is_none()) {
                Some(rule) => rule.max_drop_points = Some(*points),
                None => {
                    rules.push(TagRule { tag: tag.clone(), min_pass_percent: None, max_drop_points: Some(*points) })
                }
            }
        }
        rules
    }
}
