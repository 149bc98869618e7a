//! From some cases and a few model names to a plan that is ready for preflight, with everything else proposed.
//!
//! Each step takes up what an earlier call left, so the same request gives the same plan and saves nothing twice.

pub mod baseline;
mod cases;
pub mod launch;
mod lineup;
pub(crate) mod models;
pub mod offers;
mod plan;
pub mod unattended;

use itertools::Itertools;
pub use models::NamedModel;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    cases::{import::Import, sample::Sample, survey::Survey},
    grading::{check::Check, judge::JudgeChoice, scorer::PinnedScorer},
    id::{CaseId, ConnectionId},
    limits::{HIGHEST_SAMPLE_LIMIT, SMALLEST_SAMPLE},
    money::MicroUsd,
    providers::connection::Purpose,
    refusal::Refusal,
    releases::configuration::Configuration,
    require,
    runs::{
        plan::{PlanRequest, Subject},
        rule::Rule,
        shortlists::request::ShortlistRequest,
        stop_early::{PROPOSED_CASES_ON_HAND, StopEarly},
    },
    team::permission::Permission,
    text::{self, counted, grouped, listed},
};
use utoipa::ToSchema;

use self::lineup::Lineup;
use super::{
    Access, App, Paging, Result,
    cases::{IfSaved, imports},
    grading::{
        proposals,
        scorers::{self, NewScorer},
    },
    providers::connections::{self, ConnectionGrants},
    releases::{
        self, NewRelease,
        drafts::{self, NewDraft},
    },
    runs::{
        comparisons::{self, Comparison, NewComparison},
        samples, served_answers,
    },
};
use crate::store;

/// Whatever is left out is proposed.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Preparation {
    /// A comparison that already has this name is added to. Left out, it is named after the baseline's model.
    pub name: Option<String>,
    pub cases: Vec<CaseId>,
    /// The model that is used today. Left out, it is what is live, or else the one that served the cases' answers. A
    /// model that is not live is made so, and refused if that could move any traffic.
    pub baseline: Option<NamedModel>,
    /// One makes a run, and 2 to 12 make a shortlist.
    pub candidates: Vec<NamedModel>,
    /// Left out, cases that no check can grade get a judge from another family.
    pub judge: Option<NamedModel>,
    #[serde(default)]
    #[schema(required = false)]
    pub checks: Vec<Check>,
    /// Its `kind` is set to the comparison's. If it asks for no count and no margin, the proposal fills those in.
    pub rule: Option<Rule>,
    /// This many are drawn from more cases: 3,000 unless given. The workspace's sample limit is raised to fit.
    pub max_cases: Option<u32>,
    pub ceiling_micro_usd: Option<MicroUsd>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Prepared {
    pub comparison: Comparison,
    pub case_count: i64,
    /// With one candidate, send this to the run's preflight and start.
    pub plan: Option<PlanRequest>,
    /// With several, send this to the shortlist's.
    pub shortlist: Option<ShortlistRequest>,
    /// This is what was changed or left out on the way. Show every one.
    pub notices: Vec<String>,
}

impl Preparation {
    fn most_cases(&self) -> u32 {
        self.max_cases.unwrap_or(PROPOSED_CASES_ON_HAND as u32)
    }

    fn check(&self, access: &Access) -> Result<()> {
        require_preparer(access)?;
        self.name.as_deref().map(|name| text::name("name", name)).transpose()?;
        self.ceiling_micro_usd.map(MicroUsd::require_as_ceiling).transpose()?;
        let sizes = format!("Use {SMALLEST_SAMPLE} to {} cases.", grouped(HIGHEST_SAMPLE_LIMIT));
        let is_in_range = (SMALLEST_SAMPLE as i64..=HIGHEST_SAMPLE_LIMIT).contains(&i64::from(self.most_cases()));
        require!(is_in_range, Refusal::invalid(sizes).at("max_cases"));
        Ok(())
    }
}

pub fn require_preparer(access: &Access) -> Result<()> {
    use Permission::{ComparisonsRun, ConfigWrite, CostRead, MetadataRead, ReleasesDeploy, TestsRun};
    for permission in [MetadataRead, ComparisonsRun, TestsRun, ConfigWrite, CostRead, ReleasesDeploy] {
        access.require(permission)?;
    }
    access.require_content()?;
    Ok(())
}

pub async fn prepare(app: &App, access: &Access, asked: Preparation) -> Result<Prepared> {
    asked.check(access)?;
    let saved = cases::current(app, access, &asked.cases).await?;
    let survey = cases::survey(app, access.require_content()?, &saved).await?;
    let lineup = Lineup::settle(app, access, &survey, &asked).await?;
    carry_out(app, access, asked, lineup).await
}

/// Takes a file's cases in place of `asked.cases`. They are saved only once the models are found to be in order, so
/// that a person who is refused can still mask them or change their columns.
pub async fn prepare_import(app: &App, access: &Access, import: Import, asked: Preparation) -> Result<Prepared> {
    asked.check(access)?;
    let surveying = tokio::task::spawn_blocking(move || (Survey::of(&import.cases), import));
    let (survey, import) = surveying.await.map_err(anyhow::Error::from)?;
    let lineup = Lineup::settle(app, access, &survey, &asked).await?;
    let added = imports::save(app, access, import, IfSaved::AddMarks).await?.added;
    let cases = added.cases.iter().map(|case| case.case_id).collect();
    let mut prepared = carry_out(app, access, Preparation { cases, ..asked }, lineup).await?;
    prepared.notices.insert(0, added.sentence());
    Ok(prepared)
}

async fn carry_out(app: &App, access: &Access, asked: Preparation, lineup: Lineup) -> Result<Prepared> {
    let Lineup { grading, baseline, candidates, judge, models, mut notices } = lineup;
    let saved = cases::current(app, access, &asked.cases).await?;
    let chosen = cases::choose(access.require_content()?, &saved, grading, asked.most_cases(), &mut notices);
    let case_count = chosen.len() as i64;
    Sample::check_selection(&chosen.iter().map(|case| case.case_id).collect_vec(), HIGHEST_SAMPLE_LIMIT)?;

    let mut confirmed = Vec::new();
    for model in &models {
        if model.confirm(app, access).await? {
            confirmed.push(model.model.clone());
        }
    }
    if !confirmed.is_empty() {
        notices.push(format!("Confirmed the prices of {}.", listed(&confirmed)));
    }
    let live = baseline.apply(app, access, &mut notices).await?;
    if case_count > access.environment.sample_limit {
        notices.push(format!("Raised the workspace's sample limit to {}.", counted(case_count, "case")));
    }
    let access = &samples::with_room_for(app, access, case_count, true).await?;
    let name = asked.name.unwrap_or_else(|| text::preview(&format!("Alternatives to {}", models[0].model)));
    let comparison = comparison_named(app, access, NewComparison { name, kind: grading.kind() }).await?;
    let id = comparison.comparison_id;
    let sample_set_version = samples::publish(app, access, id, &chosen).await?.version;
    if let Some(judge) = &judge {
        notices.extend(grant_judging(app, access, judge.connection_id).await?);
    }
    let scorer = scorer(app, access, &comparison, sample_set_version, judge, asked.checks).await?;
    let mut subjects = Vec::new();
    for (name, configuration) in candidates {
        subjects.push(selectable(app, access, draft_of(app, access, &name, configuration).await?).await?);
    }

    let rule = plan::rule(asked.rule, comparison.kind, case_count, subjects.len(), &mut notices);
    let served = served_answers::tally(app, access, id, sample_set_version, served_answers::CASES_TRIED).await?;
    let first = PlanRequest {
        sample_set_version,
        baseline: Subject::AppliedRelease { release_id: live },
        candidate: subjects[0],
        scorer,
        stop_early: StopEarly::is_proposed(&rule, case_count),
        rule: Some(rule),
        ceiling_micro_usd: MicroUsd(1),
        concurrency: None,
        timeout_seconds: None,
        second_tries: None,
        reuse_run_id: None,
        recorded_baseline: served.is_some_and(|served| served.standing > 0),
    };
    let ceiling = asked.ceiling_micro_usd;
    let (plan, shortlist) = match subjects.len() {
        1 => (Some(plan::for_run(app, access, id, first, ceiling).await?), None),
        _ => {
            (None, Some(plan::for_shortlist(app, access, id, ShortlistRequest::like(first, subjects), ceiling).await?))
        }
    };
    Ok(Prepared { comparison: comparisons::get(app, access, id).await?, case_count, plan, shortlist, notices })
}

/// Returns the comparison of this name and kind, creating it if there is none.
pub async fn comparison_named(app: &App, access: &Access, new: NewComparison) -> Result<Comparison> {
    access.require(Permission::ComparisonsRun)?;
    let mut tx = access.lock_workspace(app, Permission::TestsRun).await?;
    let all = store::runs::comparisons::list_with_archived(&mut tx, access.env(), Paging::ALL).await?.items;
    let known = all.into_iter().find(|known| known.name == new.name.trim() && known.kind == new.kind);
    let comparison = match known {
        Some(known) => known,
        None => comparisons::create_in(app, &mut tx, access, new).await?,
    };
    tx.commit().await?;
    Ok(comparison.into())
}

/// Returns the revision of a recent draft with this name and configuration, saving one if there is none.
pub async fn draft_of(app: &App, access: &Access, name: &str, configuration: Configuration) -> Result<i64> {
    let recent = drafts::list(app, access, Paging::default()).await?.items;
    Ok(match recent.iter().find(|draft| draft.configuration == configuration && draft.name == name) {
        Some(same) => same.revision,
        None => drafts::save(app, access, NewDraft { name: Some(name.to_owned()), configuration }).await?.revision,
    })
}

/// A key may not select a draft, so it gets a release of it, which changes no traffic.
async fn selectable(app: &App, access: &Access, draft_revision: i64) -> Result<Subject> {
    if access.key.is_none() {
        return Ok(Subject::SavedDraftRevision { revision: draft_revision });
    }
    let recent = store::releases::list(&mut app.db.read().await?, access.env(), Paging::default()).await?.items;
    let known = recent.into_iter().rfind(|release| release.draft_revision == draft_revision);
    let new = NewRelease { draft_revision, comparison: None, reason: None };
    let release_id = match known {
        Some(known) => known.id,
        None => releases::create_once(app, access, new).await?.release_id,
    };
    Ok(Subject::Release { release_id })
}

/// Lets a connection judge here. If it could not before, this returns a sentence that says so.
pub async fn grant_judging(app: &App, access: &Access, id: ConnectionId) -> Result<Option<String>> {
    let connection = connections::get(app, access, id).await?;
    if connection.grants.contains(&Purpose::Judge) {
        return Ok(None);
    }
    let grants = [connection.grants, vec![Purpose::Judge]].concat();
    connections::set_grants(app, access, id, ConnectionGrants { grants, accept_outage: false }).await?;
    Ok(Some(format!("“{}” may now be used for judging.", connection.name)))
}

/// Without checks of the caller's own, those that the sample calls for stand beside the judge.
async fn scorer(
    app: &App,
    access: &Access,
    comparison: &Comparison,
    sample_version: i64,
    judge: Option<JudgeChoice>,
    checks: Vec<Check>,
) -> Result<PinnedScorer> {
    let id = comparison.comparison_id;
    let has_checks = !checks.is_empty();
    let mut saved = None;
    if judge.is_some() || has_checks {
        let name = judge.as_ref().filter(|_| !has_checks).map_or(&comparison.name, |judge| &judge.model).clone();
        saved = Some(
            scorers::prepare(app, access, NewScorer { name, settings: None, checks, judge, controls: None }).await?,
        );
    }
    Ok(match saved {
        Some(saved) if has_checks => saved.scorer,
        judge => proposals::for_sample(app, access, id, sample_version, judge.and_then(|judge| judge.id)).await?.scorer,
    })
}
