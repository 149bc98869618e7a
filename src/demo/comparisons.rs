//! The demo's finished comparisons. They are really run, so their results are whatever the simulated models earn.

use std::time::Duration;

use anyhow::{Context, ensure};
use switchproof_domain::{
    cases::sample::ComparisonKind,
    grading::judge::{JudgeChoice, JudgeMode},
    id::{ConnectionId, ScorerId},
    money::MicroUsd,
    runs::{
        plan::{PlanRequest, Subject},
        rule::Rule,
    },
};

use super::models::JUDGE;
use crate::app::{
    Access, App,
    grading::{
        controls, proposals,
        scorers::{self, NewScorer},
    },
    money::purchases::Approval,
    runs::{
        self, RunRef,
        comparisons::{self, NewComparison},
        plans,
        samples::{self, ChosenCase},
        served_answers,
        starts::{self, Start},
    },
};

pub const CEILING: MicroUsd = MicroUsd(5_000_000);
pub const CONCURRENCY: u32 = 48;

/// A judge whose four controls have been run.
pub async fn judge(
    app: &App,
    owner: &Access,
    connection_id: ConnectionId,
    mode: JudgeMode,
) -> anyhow::Result<ScorerId> {
    let judge = JudgeChoice::new(connection_id, JUDGE.name, mode);
    let new = NewScorer {
        name: if mode == JudgeMode::Pairwise { "Side-by-side judge" } else { "Policy judge" }.into(),
        settings: None,
        judge: Some(judge),
        checks: Vec::new(),
        controls: None,
    };
    let id = scorers::prepare(app, owner, new).await?.id.context("a saved judge has no id")?;
    let approved_epoch = controls::quote(app, owner, id).await?.authority_epoch;
    controls::run(app, owner, id, Approval { approved_epoch, idempotency_key: format!("demo-controls-{mode}") })
        .await?;
    Ok(id)
}

pub struct Example {
    pub name: &'static str,
    pub cases: Vec<ChosenCase>,
    /// The checks are whatever is proposed for the cases.
    pub judge: Option<ScorerId>,
    /// This says whether the bar asks the candidate to match the baseline, besides passing four cases in five.
    pub matches_baseline: bool,
}

pub async fn start(app: &App, owner: &Access, arms: [Subject; 2], example: Example) -> anyhow::Result<RunRef> {
    let Example { name, cases, judge, matches_baseline } = example;
    let kind = if judge.is_some() { ComparisonKind::Judged } else { ComparisonKind::Labeled };
    let comparison = comparisons::create(app, owner, NewComparison { name: name.into(), kind }).await?.comparison_id;
    let [baseline, candidate] = arms;
    let sample_set_version = samples::publish(app, owner, comparison, &cases).await?.version;
    let served = served_answers::tally(app, owner, comparison, sample_set_version, u32::MAX).await?;
    let plan = PlanRequest {
        sample_set_version,
        baseline,
        candidate,
        scorer: proposals::for_sample(app, owner, comparison, sample_set_version, judge).await?.scorer,
        rule: Some(Rule { at_least_baseline_pass_count: matches_baseline, ..Rule::proposed(kind, cases.len() as i64) }),
        stop_early: false,
        ceiling_micro_usd: CEILING,
        concurrency: Some(CONCURRENCY),
        timeout_seconds: None,
        second_tries: None,
        reuse_run_id: None,
        recorded_baseline: served.is_some_and(|served| served.standing > 0),
    };
    let approved_epoch = plans::preflight(app, owner, comparison, &plan).await?.authority_epoch;
    let start = Start { plan, approved_epoch, idempotency_key: format!("demo-{kind}"), definition: None };
    Ok(RunRef { comparison, run: starts::start(app, owner, comparison, start).await?.run_id })
}

pub async fn wait_for(app: &App, owner: &Access, run: RunRef) -> anyhow::Result<()> {
    while !runs::get(app, owner, run).await?.state.is_terminal() {
        ensure!(!app.stopping.is_cancelled(), "stopped before the demo was ready");
        tokio::time::sleep(Duration::from_millis(15)).await;
    }
    Ok(())
}
