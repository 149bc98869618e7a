//! A plan as form fields. They travel in the address, so a preflight can be reloaded, shared and changed.

use serde::Deserialize;
use switchproof_domain::{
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
        grading::{
            proposals::{self, CaseSet},
            scorers::{self, OfferedScorer},
        },
        runs::{self, Run, RunRef, comparisons::Comparison},
    },
    portal::{Dollars, Form, Visit},
};

/// The plan's fields, apart from the bar's.
const FIELDS: [&str; 11] = [
    "recorded",
    "baseline",
    "candidate",
    "sample",
    "scorer",
    "ceiling",
    "concurrency",
    "timeout_seconds",
    "second_tries",
    "reuse",
    "stop_early",
];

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
        ("stop_early", plan.stop_early.then(|| "true".to_owned())),
        ("ceiling", Some(plan.ceiling_micro_usd.nano().plain())),
        ("concurrency", plan.concurrency.map(|calls| calls.to_string())),
        ("timeout_seconds", plan.timeout_seconds.map(|seconds| seconds.to_string())),
        ("second_tries", plan.second_tries.map(|tries| tries.to_string())),
        ("recorded", plan.recorded_baseline.then(|| true.to_string())),
        ("reuse", plan.reuse_run_id.map(|run| run.to_string())),
    ])
    .collect();
    plan.rule.iter().fold(form, bar_form::with_rule)
}

pub fn stops_early(form: &Form) -> bool {
    form.has("stop_early", "true")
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

/// Lists the scorers that suit the comparison: what is proposed for the sample, the saved ones, and the reused run's
/// own.
pub async fn scorers(
    visit: &Visit,
    comparison: &Comparison,
    sample: Option<i64>,
    reused: Option<&Run>,
) -> Result<Vec<OfferedScorer>> {
    let Visit { app, access, .. } = visit;
    let mut offered = match sample {
        Some(version) => proposals::offers(app, access, CaseSet::Sample(comparison.comparison_id, version)).await?,
        None => scorers::list(app, access, Paging::ALL).await?.items,
    };
    offered.retain(|offer| offer.kind == comparison.kind);
    if let Some(Run { number, plan, .. }) = reused {
        offer_too(&mut offered, format!("As in run {number}"), plan.scorer.clone());
        let lenient = plan.scorer.scorer().ignoring_formatting().pinned();
        offer_too(&mut offered, format!("As in run {number}, ignoring formatting"), lenient);
    }
    Ok(offered)
}

/// Adds a scorer that a run or a definition has pinned, unless it is on offer already.
pub fn offer_too(offered: &mut Vec<OfferedScorer>, name: String, scorer: PinnedScorer) {
    if offered.iter().all(|offer| offer.scorer != scorer) {
        let (kind, description) = (scorer.kind(), scorer.description());
        offered.push(OfferedScorer { id: None, name, kind, description, scorer, judge_controls: None });
    }
}

pub async fn chosen_scorer(visit: &Visit, comparison: &Comparison, form: &Form) -> Result<OfferedScorer> {
    let reused = reused(visit, comparison, form).await?;
    let offered = scorers(visit, comparison, form.parse::<Picked>()?.sample, reused.as_ref()).await?;
    Ok(scorer(form, &offered)?.clone())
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
    Ok(PlanRequest {
        sample_set_version: sample,
        baseline: Subject::AppliedRelease { release_id: baseline },
        candidate: candidate.0,
        scorer: chosen_scorer(visit, comparison, form).await?.scorer,
        rule: Some(bar_form::rule(form, comparison.kind)?),
        stop_early: stops_early(form),
        ceiling_micro_usd: ceiling.0,
        concurrency,
        timeout_seconds,
        second_tries,
        reuse_run_id: reuse,
        recorded_baseline: form.has("recorded", true),
    })
}
