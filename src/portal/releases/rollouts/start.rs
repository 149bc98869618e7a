//! The form that starts a rollout. It opens with what suits most.

use askama::Template;
use serde::Deserialize;
use switchproof_domain::{
    id::{ReleaseId, ScorerId},
    money::MicroUsd,
    refusal::Refusal,
    releases::{
        gate::EvidenceChange,
        rollouts::{
            quality::{LiveQuality, PROPOSED_CEILING, PROPOSED_SAMPLE_PERCENT},
            terms::{GuardLimits, Stage},
        },
    },
    team::permission::Permission,
};

use crate::{
    app::{
        Paging,
        grading::scorers::{self, OfferedScorer},
        releases::{
            self, Release,
            deployments::{self, Head},
            rollouts::{self, NewRollout},
        },
    },
    portal::{Dollars, Form, Frame, Id, Reply, Visit, done, releases::Cited, render},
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
    judges: Vec<OfferedScorer>,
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
    ceiling_micro_usd: Dollars<MicroUsd>,
    monthly_ceiling_micro_usd: Option<Dollars<MicroUsd>>,
}

pub async fn show(visit: Visit, Id(id): Id<ReleaseId>) -> Reply {
    let limits = GuardLimits::default();
    let mut form = Form::default()
        .with("errors_points", limits.errors_points)
        .with("p95_increase_percent", limits.p95_increase_percent)
        .with("checks_points", limits.checks_points)
        .with("refusals_points", limits.refusals_points)
        .with("feedback_points", limits.feedback_points)
        .with("ceiling_micro_usd", PROPOSED_CEILING.nano().plain());
    for (number, stage) in (1..).zip(Stage::PROPOSED) {
        form = form
            .with(format!("percent_{number}"), stage.percent)
            .with(format!("requests_{number}"), stage.min_requests)
            .with(format!("minutes_{number}"), stage.min_seconds / 60);
    }
    page(visit, id, form).await
}

async fn page(Visit { app, access, frame }: Visit, id: ReleaseId, mut form: Form) -> Reply {
    access.require(Permission::ReleasesDeploy)?;
    let release = releases::get(&app, &access, id).await?;
    let cited = match release.comparison {
        Some(citation) => Some(Cited::load(&app, &access, citation).await?),
        None => None,
    };
    let mut judges = scorers::list(&app, &access, Paging::ALL).await?.items;
    judges.retain(|offered| offered.scorer.scorer().is_pairwise());
    // Answers that took a judge in the comparison will take one in live traffic too.
    let was_judged = cited.as_ref().is_some_and(|cited| cited.results.run.plan.scorer.judge.is_some());
    if let Some(judge) = judges.first().and_then(|judge| judge.id).filter(|_| was_judged) {
        form = form.or("judge_id", judge);
    }
    render(StartPage {
        head: deployments::head(&app, &access).await?,
        evidence_change: cited.and_then(|cited| cited.change()),
        protected: access.environment.protected,
        frame,
        form,
        release,
        judges,
    })
}

pub async fn start(visit: Visit, Id(id): Id<ReleaseId>, form: Form) -> Reply {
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
        sample_percent: PROPOSED_SAMPLE_PERCENT,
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
