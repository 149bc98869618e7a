//! Live quality: sampled requests become test cases, and every thirty of them an ordinary run.
//!
//! Any node may take any of these steps again after a crash. A run's key comes from its sample, so none is bought twice.

use itertools::Itertools;
use switchproof_domain::{
    cases::CaseDraft,
    id::{ComparisonId, EnvironmentId, RolloutId},
    money::{MicroUsd, NanoUsd, ledger},
    providers::connection::Purpose,
    refusal::{Code, Refusal},
    releases::{
        configuration::Configuration,
        rollouts::{
            Rollout, Side,
            quality::{CASES_PER_RUN, LiveQuality, can_agree},
        },
    },
    require,
    runs::{
        ceiling,
        plan::{PlanRequest, Subject},
    },
    team::permission::Permission,
};

use super::steps::Locked;
use crate::{
    app::{
        Access, App, Error, Result, access,
        cases::{self, IfSaved},
        grading::proposals,
        results::evidence,
        runs::{
            comparisons::{self, NewComparison},
            plans,
            samples::{self, ChosenCase},
            starts::{self, Start},
        },
    },
    store::{
        self, Tx,
        releases::{ReleaseRow, rollouts},
        runs::RunRow,
    },
};

const NEEDS: [Permission; 3] = [Permission::ComparisonsRun, Permission::TestsRun, Permission::ContentRead];
const NO_GRANT: &str = "Whoever turned it on can no longer run comparisons or read content.";
const PROSE: &str = "The sampled answers are prose, which only a pairwise judge can compare.";
const NO_VERDICTS: &str = "Its last run compared no pair. Open that run to see why.";

/// Checks what would otherwise hold the first stage for good, and creates the comparison that the runs gather under.
pub(super) async fn prepare(
    app: &App,
    tx: &mut Tx,
    access: &Access,
    release: &ReleaseRow,
    [live, next]: [&Configuration; 2],
    asked: LiveQuality,
) -> Result<(LiveQuality, ComparisonId)> {
    NEEDS.into_iter().try_for_each(|permission| access.require(permission))?;
    if let Some(id) = asked.judge_id {
        let saved = store::grading::scorers::find(tx, access.env(), id).await?;
        let detail = "Live answers have no reference notes, so they need a saved judge that compares pairs.";
        require!(saved.is_some_and(|row| row.scorer.is_pairwise()), Refusal::invalid(detail).at("judge_id"));
    }
    let catalog = store::providers::connections::catalog(tx, &access.scope).await?;
    for name in live.changed_routes(next) {
        for (_, route) in [live, next].into_iter().filter_map(|configuration| configuration.route(&name)) {
            let connection = catalog.get(route.connection_id)?;
            connection.require_grant(Purpose::Comparison)?;
            let detail = format!("Live quality buys answers, so confirm the prices of {} first.", route.model);
            require!(connection.bounds.contains_key(&route.model), Refusal::new(Code::ModelBoundRequired, detail));
        }
    }
    let remaining = budget_left(app, tx, access).await?;
    ceiling::require_within_budget(asked.ceiling_micro_usd.nano(), remaining, access.has(Permission::CostRead))?;
    let mut cited = None;
    if let Some(run) = release.run_id
        && let Some(run) = store::runs::find(tx, access.env(), run).await?
    {
        let detail = "It took a judge to grade this release's answers, so choose a judge that compares pairs.";
        require!(
            asked.judge_id.is_some() || run.plan.scorer.judge().is_none(),
            Refusal::invalid(detail).at("judge_id")
        );
        cited = Some(evidence::load(app, tx, &run).await?.assessment().paired.counts);
    }
    let new = NewComparison { name: format!("Live quality of release {}", release.number), kind: asked.kind() };
    Ok((asked.with_limit(cited), comparisons::create_in(app, tx, access, new).await?.comparison_id))
}

async fn budget_left(app: &App, tx: &mut Tx, access: &Access) -> Result<NanoUsd> {
    Ok(ledger::remaining(&store::money::allocations::windows(tx, access.scope.workspace, app.now()).await?))
}

/// Returns the access of whoever turned it on, as long as they hold what it needs and their key has not lapsed.
async fn sponsor(app: &App, tx: &mut Tx, rollout: &Rollout) -> Result<Option<Access>> {
    let admitted = async {
        let access = access::enter_in(tx, rollout.credential, rollout.environment_id).await?;
        access::admit(app, tx, access).await
    };
    match admitted.await {
        Ok(access) => Ok(NEEDS.iter().all(|permission| access.has(*permission)).then_some(access)),
        Err(Error::Refused(_)) => Ok(None),
        Err(fault) => Err(fault),
    }
}

/// Returns how many more cases the next run needs. A workspace's sample limit may make it a smaller one.
async fn room(tx: &mut Tx, access: &Access, rollout: &Rollout) -> Result<usize> {
    let waiting = rollouts::samples::waiting(tx, rollout.id).await?;
    Ok((CASES_PER_RUN.min(access.environment.sample_limit) as usize).saturating_sub(waiting.len()))
}

/// Stores as many as the next run has room for. They are archived, so that they stay out of lists and draws.
pub(super) async fn keep_samples(
    app: &App,
    environment: EnvironmentId,
    id: RolloutId,
    offered: Vec<(Side, CaseDraft)>,
) -> Result<()> {
    let is_wanted = |rollout: &Rollout| rollout.quality.open_version.is_none() && rollout.wants_samples(app.now());
    if offered.is_empty() {
        return Ok(());
    }
    let as_read = rollouts::find(&mut app.db.read().await?, environment, id).await?;
    if !as_read.is_some_and(|rollout| is_wanted(&rollout)) {
        return Ok(());
    }
    let Some(mut locked) = Locked::open(app, environment, id).await? else { return Ok(()) };
    let Locked { tx, rollout, .. } = &mut locked;
    let Some(access) = sponsor(app, tx, rollout).await? else {
        rollout.skip_run(NO_GRANT.to_owned(), app.now());
        return locked.commit(app).await;
    };
    let room = if is_wanted(rollout) { room(tx, &access, rollout).await? } else { 0 };
    let has_judge = rollout.terms.live_quality.is_some_and(|quality| quality.judge_id.is_some());
    let served_by_head = offered.into_iter().filter(|(side, _)| *side == rollout.head_side()).map(|(_, case)| case);
    let (comparable, prose): (Vec<_>, Vec<_>) = served_by_head.partition(|case| has_judge || can_agree(case));
    if !prose.is_empty() && rollouts::samples::waiting(tx, id).await?.is_empty() {
        rollout.quality.problem = Some(PROSE.to_owned());
    }
    if !comparable.is_empty() {
        rollout.quality.problem.take_if(|problem| problem == PROSE);
    }
    // A judge that took the served answer for its notes would lean towards that answer.
    let for_scorer = |case| match has_judge {
        true => CaseDraft { expected_label: None, expected: None, reference_notes: None, ..case },
        false => CaseDraft { reference_notes: None, ..case },
    };
    let checked = comparable.into_iter().filter_map(|case| for_scorer(case).check().ok()).take(room).collect_vec();
    let (gateway, salt) = (access.scope.gateway, access.salt(id, false));
    let added = cases::add_in(tx, gateway, salt, &checked, IfSaved::LeaveAlone, app.now()).await?.distinct();
    store::cases::marks::set_archived(tx, &added.iter().map(|case| case.case_id).collect_vec(), true).await?;
    rollouts::samples::insert(tx, id, &added.iter().map(|case| (case.case_id, case.version)).collect_vec()).await?;
    locked.commit(app).await
}

/// Says how far the busiest live quality has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tended {
    /// None wants samples or has a run.
    Nothing,
    Sampling,
    Running,
}

/// Takes each active rollout's live quality one step further. One that fails holds no other up.
pub async fn tend_all(app: &App) -> Result<Tended> {
    let active = rollouts::all_active(&mut app.db.read().await?).await?;
    let mut outcomes = Vec::new();
    for rollout in &active {
        let Some((quality, comparison)) = rollout.terms.live_quality.zip(rollout.quality.comparison_id) else {
            continue;
        };
        outcomes.push(match rollout.quality.open_version {
            Some(version) => tend_run(app, rollout, quality, comparison, version).await.map(|()| Tended::Running),
            None if rollout.wants_samples(app.now()) => publish_if_full(app, rollout, comparison).await,
            None => continue,
        });
    }
    outcomes.into_iter().fold_ok(Tended::Nothing, Ord::max)
}

async fn tend_run(
    app: &App,
    rollout: &Rollout,
    quality: LiveQuality,
    comparison: ComparisonId,
    version: i64,
) -> Result<()> {
    let key = format!("{}-{version}", rollout.id);
    let run = store::runs::with_key(&mut app.db.read().await?, comparison, &key).await?;
    match run {
        Some(run) if run.state.is_terminal() => count(app, rollout, &run).await,
        Some(_) => Ok(()),
        None => match start_run(app, rollout, quality, comparison, version, key.clone()).await {
            // The next look plans it anew.
            Err(Error::Refused(Refusal {
                code: Code::AuthorityEpochChanged | Code::BaselineReleaseChanged, ..
            })) => Ok(()),
            Err(Error::Refused(refusal)) => {
                let Some(mut locked) = lock_at(app, rollout, Some(version)).await? else { return Ok(()) };
                // Another node may have started it meanwhile.
                if store::runs::with_key(&mut locked.tx, comparison, &key).await?.is_none() {
                    locked.rollout.skip_run(format!("A run could not start. {}", refusal.code.sentence()), app.now());
                }
                locked.commit(app).await
            }
            started => started,
        },
    }
}

/// Locks the rollout, unless another node has taken its live quality past this sample version.
async fn lock_at(app: &App, rollout: &Rollout, version: Option<i64>) -> Result<Option<Locked>> {
    let locked = Locked::open(app, rollout.environment_id, rollout.id).await?;
    Ok(locked.filter(|locked| locked.rollout.quality.open_version == version))
}

async fn publish_if_full(app: &App, rollout: &Rollout, comparison: ComparisonId) -> Result<Tended> {
    let mut tx = app.db.read().await?;
    let Some(access) = sponsor(app, &mut tx, rollout).await? else { return Ok(Tended::Nothing) };
    if room(&mut tx, &access, rollout).await? > 0 {
        return Ok(Tended::Sampling);
    }
    let waiting = rollouts::samples::waiting(&mut tx, rollout.id).await?;
    drop(tx);
    let chosen = waiting.iter().map(|&(case, version)| ChosenCase::new(case, version, false)).collect_vec();
    let published = samples::publish(app, &access, comparison, &chosen).await;
    let Some(mut locked) = lock_at(app, rollout, None).await? else { return Ok(Tended::Running) };
    if rollouts::samples::waiting(&mut locked.tx, rollout.id).await? != waiting {
        return Ok(Tended::Running);
    }
    rollouts::samples::end_wait(&mut locked.tx, rollout.id).await?;
    match published {
        Err(Error::Refused(refusal)) => locked.rollout.skip_run(refusal.code.sentence().to_owned(), app.now()),
        published => locked.rollout.quality.open_version = Some(published?.version),
    }
    locked.commit(app).await.map(|()| Tended::Running)
}

async fn start_run(
    app: &App,
    rollout: &Rollout,
    quality: LiveQuality,
    comparison: ComparisonId,
    version: i64,
    idempotency_key: String,
) -> Result<()> {
    let mut tx = app.db.read().await?;
    let access = sponsor(app, &mut tx, rollout).await?.ok_or(Code::ContentGrantRequired)?;
    let allowance = rollout.quality_allowance(app.now()).min(budget_left(app, &mut tx, &access).await?);
    let sample = store::runs::comparisons::sample_version(&mut tx, comparison, version).await?;
    let case_count = sample.ok_or(Code::ComparisonNotFound)?.case_count;
    drop(tx);
    let other = if rollout.head_side() == Side::New { Side::Previous } else { Side::New };
    let plan = PlanRequest {
        sample_set_version: version,
        baseline: Subject::AppliedRelease { release_id: rollout.release(rollout.head_side()) },
        candidate: Subject::Release { release_id: rollout.release(other) },
        scorer: proposals::for_sample(app, &access, comparison, version, quality.judge_id).await?.scorer,
        rule: Some(quality.rule(case_count)),
        stop_early: false,
        ceiling_micro_usd: MicroUsd(allowance.0 / 1000),
        concurrency: None,
        timeout_seconds: None,
        second_tries: None,
        reuse_run_id: None,
        recorded_baseline: true,
    };
    let approved_epoch = plans::preflight(app, &access, comparison, &plan).await?.ready()?.authority_epoch;
    starts::start(app, &access, comparison, Start { plan, approved_epoch, idempotency_key, definition: None }).await?;
    Ok(())
}

async fn count(app: &App, rollout: &Rollout, run: &RunRow) -> Result<()> {
    let Some(mut locked) = lock_at(app, rollout, Some(run.plan.sample_set_version)).await? else { return Ok(()) };
    let evidence = evidence::load(app, &mut locked.tx, run).await?;
    let pairs = locked.rollout.count_run(&evidence, run.created_at, run.totals.spent + run.totals.uncertain, app.now());
    locked.rollout.quality.problem = (pairs == 0).then(|| NO_VERDICTS.to_owned());
    locked.commit(app).await
}
