//! Starting a rollout. A release's page starts one with what suits most, and this form lets people change that.

use askama::Template;
use serde::Deserialize;
use switchproof_domain::{
    id::{ReleaseId, ScorerId},
    money::{MicroUsd, NanoUsd},
    refusal::Refusal,
    releases::{
        gate::EvidenceChange,
        rollouts::{
            pace::Pace,
            quality::{LiveQuality, PROPOSED_CEILING},
            terms::{GuardLimits, Stage},
        },
    },
    team::permission::Permission,
};

use crate::{
    app::{
        self, Access, App, Paging,
        grading::scorers::{self, OfferedScorer},
        releases::{
            self, Release,
            deployments::{self, Head},
            rollouts::{self, NewRollout},
        },
    },
    portal::{Dollars, Form, Frame, Id, Reply, Visit, done, redirect, releases::Cited, render},
};

#[derive(Template)]
#[template(path = "rollouts/start.html")]
struct StartPage {
    frame: Frame,
    form: Form,
    release: Release,
    head: Head,
    evidence_change: Option<EvidenceChange>,
    protected: bool,
    offer: QualityOffer,
}

/// Says how live quality could compare a release's answers.
pub struct QualityOffer {
    /// These compare pairs. The cited run's own comes first.
    judges: Vec<OfferedScorer>,
    /// Answers that took a judge in the comparison will take one in live traffic too.
    needs_judge: bool,
    has_grant: bool,
}

impl QualityOffer {
    pub(in crate::portal::releases) async fn load(
        app: &App,
        access: &Access,
        cited: Option<&Cited>,
    ) -> app::Result<Self> {
        let has_grant = access.has(Permission::ContentRead) && access.has(Permission::TestsRun);
        let scorer = cited.map(|cited| &cited.results.run.plan.scorer);
        let mut judges = scorers::list(app, access, Paging::ALL).await?.items;
        judges.retain(|offered| offered.id.is_some() && offered.scorer.scorer().is_pairwise());
        judges.sort_by_key(|offered| scorer.is_none_or(|cited| cited.rubric_digest != offered.scorer.rubric_digest));
        Ok(Self { judges, needs_judge: scorer.is_some_and(|scorer| scorer.judge.is_some()), has_grant })
    }

    pub fn has_grant(&self) -> bool {
        self.has_grant
    }

    pub fn is_possible(&self) -> bool {
        self.has_grant && (!self.needs_judge || self.judge().is_some())
    }

    pub fn judge(&self) -> Option<&OfferedScorer> {
        self.judges.first().filter(|_| self.needs_judge)
    }

    pub fn ceiling(&self) -> NanoUsd {
        PROPOSED_CEILING.nano()
    }
}

#[derive(Deserialize)]
struct StartForm {
    expected_revision: i64,
    #[serde(default)]
    shadow: bool,
    #[serde(default)]
    live_quality: bool,
    #[serde(default)]
    accept_changed_evidence: bool,
    reason: Option<String>,
}

#[derive(Deserialize)]
struct StageRow {
    /// A blank one leaves the stage out.
    percent: Option<u32>,
    requests: u32,
    minutes: u32,
}

#[derive(Deserialize)]
struct QualityFields {
    judge_id: Option<ScorerId>,
    sample_percent: u32,
    ceiling_micro_usd: Dollars<MicroUsd>,
    monthly_ceiling_micro_usd: Option<Dollars<MicroUsd>>,
}

/// Fills in each field that was not sent.
async fn with_proposal(Visit { app, access, .. }: &Visit, id: ReleaseId, form: Form) -> app::Result<Form> {
    let pace = Pace::for_weekly_requests(rollouts::affected_requests(app, access, id).await?);
    let limits = GuardLimits::default();
    let mut form = form
        .or("errors_points", limits.errors_points)
        .or("p95_increase_percent", limits.p95_increase_percent)
        .or("checks_points", limits.checks_points)
        .or("refusals_points", limits.refusals_points)
        .or("feedback_points", limits.feedback_points)
        .or("sample_percent", pace.sample_percent)
        .or("ceiling_micro_usd", PROPOSED_CEILING.nano().plain());
    for (number, stage) in (1..).zip(pace.stages) {
        form = form
            .or(&format!("percent_{number}"), stage.percent)
            .or(&format!("requests_{number}"), stage.min_requests)
            .or(&format!("minutes_{number}"), stage.min_seconds / 60);
    }
    Ok(form)
}

pub async fn show(visit: Visit, Id(id): Id<ReleaseId>) -> Reply {
    let Visit { app, access, frame } = &visit;
    access.require(Permission::ReleasesDeploy)?;
    let newest = rollouts::list(app, access, Some(id), Paging::first(1)).await?.items.pop();
    if let Some(rollout) = newest.filter(|rollout| rollout.state.is_open()) {
        return redirect(frame.urls.rollout(&rollout.rollout_id));
    }
    let form = with_proposal(&visit, id, Form::default()).await?;
    page(visit, id, form).await
}

async fn page(Visit { app, access, frame }: Visit, id: ReleaseId, mut form: Form) -> Reply {
    access.require(Permission::ReleasesDeploy)?;
    let release = releases::get(&app, &access, id).await?;
    let cited = Cited::load(&app, &access, &release).await?;
    let offer = QualityOffer::load(&app, &access, cited.as_ref()).await?;
    if let Some(judge) = offer.judge().and_then(|judge| judge.id) {
        form = form.or("judge_id", judge);
    }
    render(StartPage {
        head: deployments::head(&app, &access).await?,
        evidence_change: cited.and_then(|cited| cited.change()),
        protected: access.environment.protected,
        frame,
        form,
        release,
        offer,
    })
}

pub async fn start(visit: Visit, Id(id): Id<ReleaseId>, form: Form) -> Reply {
    visit.access.require(Permission::ReleasesDeploy)?;
    let form = with_proposal(&visit, id, form).await?;
    match async { rollouts::start(&visit.app, &visit.access, read(&form, id)?).await }.await {
        Ok(started) => done(visit.frame.urls.rollout(&started.summary.rollout_id), "The rollout has started."),
        Err(error) => form.refused(error, |form| page(visit, id, form)).await,
    }
}

fn read(form: &Form, release_id: ReleaseId) -> Result<NewRollout, Refusal> {
    let StartForm { expected_revision, shadow, live_quality, accept_changed_evidence, reason } = form.parse()?;
    let mut stages = Vec::new();
    for number in 1..=Stage::PROPOSED.len() {
        let StageRow { percent, requests, minutes } = form.parse_part(|field| format!("{field}_{number}"))?;
        let min_seconds = minutes.saturating_mul(60);
        stages.extend(percent.map(|percent| Stage { percent, shadow: false, min_requests: requests, min_seconds }));
    }
    let live_quality = live_quality.then(|| form.parse::<QualityFields>()).transpose()?.map(|fields| LiveQuality {
        judge_id: fields.judge_id,
        ceiling_micro_usd: fields.ceiling_micro_usd.0,
        monthly_ceiling_micro_usd: fields.monthly_ceiling_micro_usd.map(|ceiling| ceiling.0),
        sample_percent: fields.sample_percent,
        max_points: None,
    });
    Ok(NewRollout {
        release_id,
        expected_revision,
        stages: Some(stages),
        shadow,
        guards: form.parse()?,
        live_quality,
        accept_changed_evidence,
        reason,
    })
}
