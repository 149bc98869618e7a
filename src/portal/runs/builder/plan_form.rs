//! A plan as form fields. They travel in the address, so a preflight can be reloaded, shared and changed.

use serde::Deserialize;
use switchproof_domain::{
    cases::sample::ComparisonKind,
    digest::Digest,
    grading::scorer::PinnedScorer,
    id::{ReleaseId, RunId},
    money::MicroUsd,
    refusal::{Code, Refusal},
    runs::plan::{PlanRequest, Subject},
};

use super::bar_form;
use crate::{
    app::{
        Paging, Result,
        grading::scorers::{self, OfferedScorer},
        runs::{self, Run, RunRef, comparisons::Comparison},
    },
    portal::{Dollars, Form, Visit},
};

/// The plan's fields, apart from the bar's.
const FIELDS: [&str; 9] =
    ["baseline", "candidate", "sample", "scorer", "ceiling", "concurrency", "timeout_seconds", "second_tries", "reuse"];

/// Returns the plan's fields, without whatever else the form holds.
pub fn fields(form: &Form) -> impl Iterator<Item = (String, String)> {
    let names = FIELDS.into_iter().map(str::to_owned).chain(bar_form::field_names());
    names.filter(|name| !form.get(name).is_empty()).map(|name| (name.clone(), form.get(name).to_owned()))
}

/// Writes the plan as a query string, less the fields named.
pub fn query(form: &Form, without: &[&str]) -> String {
    fields(form).filter(|(name, _)| !without.contains(&name.as_str())).collect::<Form>().encoded()
}

pub fn from_request(plan: &PlanRequest) -> Form {
    let candidate = match plan.candidate {
        Subject::SavedDraftRevision { revision } => revision.to_string(),
        Subject::AppliedRelease { release_id } | Subject::Release { release_id } => release_id.to_string(),
    };
    let form: Form = given([
        ("baseline", plan.baseline.release().map(|release| release.to_string())),
        ("candidate", Some(candidate)),
        ("sample", Some(plan.sample_set_version.to_string())),
        ("scorer", Some(plan.scorer.rubric_digest.to_string())),
        ("ceiling", Some(plan.ceiling_micro_usd.nano().plain())),
        ("concurrency", plan.concurrency.map(|calls| calls.to_string())),
        ("timeout_seconds", plan.timeout_seconds.map(|seconds| seconds.to_string())),
        ("second_tries", plan.second_tries.map(|tries| tries.to_string())),
        ("reuse", plan.reuse_run_id.map(|run| run.to_string())),
    ])
    .collect();
    plan.rule.iter().fold(form, bar_form::with_rule)
}

fn given<const N: usize>(fields: [(&str, Option<String>); N]) -> impl Iterator<Item = (&str, String)> {
    fields.into_iter().filter_map(|(name, value)| Some((name, value?)))
}

/// A draft is named by its revision, and a release by its id.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct Candidate(pub Subject);

impl TryFrom<String> for Candidate {
    type Error = Refusal;

    fn try_from(name: String) -> Result<Self, Refusal> {
        match name.parse() {
            Ok(revision) => Ok(Self(Subject::SavedDraftRevision { revision })),
            Err(_) => Ok(Self(Subject::Release { release_id: name.parse()? })),
        }
    }
}

/// Holds what has been picked from the lists so far.
#[derive(Deserialize)]
pub struct Picked {
    pub baseline: Option<ReleaseId>,
    pub candidate: Option<Candidate>,
    pub sample: Option<i64>,
    pub scorer: Option<Digest>,
    pub reuse: Option<RunId>,
}

pub async fn reused(visit: &Visit, comparison: &Comparison, form: &Form) -> Result<Option<Run>> {
    let Some(run) = form.parse::<Picked>()?.reuse else { return Ok(None) };
    let run = RunRef { comparison: comparison.comparison_id, run };
    runs::get(&visit.app, &visit.access, run).await.map(Some)
}

/// Lists the scorers of this kind, and the reused run's own.
pub async fn scorers(visit: &Visit, kind: ComparisonKind, reused: Option<&Run>) -> Result<Vec<OfferedScorer>> {
    scorers_with(visit, kind, reused.map(|run| (format!("As in run {}", run.number), &run.plan.scorer))).await
}

/// Lists the scorers of this kind, and under the name given a pinned one, which need not be among the saved ones.
pub async fn scorers_with(
    visit: &Visit,
    kind: ComparisonKind,
    pinned: Option<(String, &PinnedScorer)>,
) -> Result<Vec<OfferedScorer>> {
    let mut offered = scorers::list(&visit.app, &visit.access, Paging::ALL).await?.items;
    offered.retain(|scorer| scorer.kind == kind);
    if let Some((name, scorer)) = pinned.filter(|(_, scorer)| offered.iter().all(|offer| offer.scorer != **scorer)) {
        let (description, scorer) = (scorer.description(), scorer.clone());
        offered.push(OfferedScorer { id: None, name, kind, description, scorer, judge_controls: None });
    }
    Ok(offered)
}

pub fn scorer<'a>(form: &Form, offered: &'a [OfferedScorer]) -> Result<&'a OfferedScorer, Refusal> {
    let picked = form.parse::<Picked>()?.scorer;
    let offer = offered.iter().find(|offer| Some(offer.scorer.rubric_digest) == picked);
    offer.ok_or_else(|| Refusal::from(Code::ScorerNotCurrent).at("scorer"))
}

pub async fn request(visit: &Visit, comparison: &Comparison, form: &Form) -> Result<PlanRequest> {
    #[derive(Deserialize)]
    struct PlanFields {
        baseline: ReleaseId,
        candidate: Candidate,
        ceiling: Dollars<MicroUsd>,
        sample: i64,
        concurrency: Option<u32>,
        timeout_seconds: Option<u32>,
        second_tries: Option<u32>,
        reuse: Option<RunId>,
    }

    let PlanFields { baseline, candidate, ceiling, sample, concurrency, timeout_seconds, second_tries, reuse } =
        form.clone().or("ceiling", "").parse()?;
    let offered = scorers(visit, comparison.kind, reused(visit, comparison, form).await?.as_ref()).await?;
    let scorer = scorer(form, &offered)?;
    Ok(PlanRequest {
        sample_set_version: sample,
        baseline: Subject::AppliedRelease { release_id: baseline },
        candidate: candidate.0,
        scorer: scorer.scorer.clone(),
        rule: Some(bar_form::rule(form, comparison.kind)?),
        ceiling_micro_usd: ceiling.0,
        concurrency,
        timeout_seconds,
        second_tries,
        reuse_run_id: reuse,
    })
}
