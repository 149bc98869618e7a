//! Feeds what this node's gateway has seen to the guards. A batch that cannot be stored is dropped, so none counts twice.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Context;
use itertools::Itertools;
use switchproof_domain::{
    cases::{
        CaseDraft,
        served::{Served, question_digest},
    },
    id::{EnvironmentId, RolloutId},
    privacy::mask::Masker,
    providers::chat::ChatRequest,
    releases::{
        configuration::ANY_ROUTE,
        rollouts::{
            Rollout, Side,
            guard::Guard,
            watch::{Observation, Score},
        },
    },
    timestamp::{Duration, Timestamp},
    traffic::{self, RequestEnding},
};

use super::{inbox::Sighting, live::LiveRollout, quality, steps::Locked};
use crate::{
    app::{App, Result, privacy::masking},
    store::{
        Tx,
        releases::rollouts::{
            readings::{self, ReadingRow},
            unscored,
        },
    },
};

/// A request can take a score for this long.
const SCORE_WINDOW: Duration = Duration::hours(24);
/// A guard's chart gains a point each time its count has grown by this factor.
const READING_EVERY: f64 = 1.15;

#[derive(Default)]
struct Batch {
    observations: Vec<Observation>,
    scores: Vec<Score>,
    /// Each comes with the release that answered it.
    samples: Vec<(Side, CaseDraft)>,
}

type Batches = BTreeMap<(EnvironmentId, RolloutId), Batch>;
type Maskers = BTreeMap<EnvironmentId, Masker>;

/// Stores everything that has come in so far, and takes the steps that it makes due.
pub async fn flush(app: &App) -> Result<()> {
    let _flushing = app.rollouts.flushing.lock().await;
    let (sightings, scores) = (app.rollouts.take_sightings(), app.rollouts.take_scores(app.now()));
    if sightings.is_empty() && scores.is_empty() {
        return Ok(());
    }
    let sampled = sightings.iter().filter(|sighting| sighting.followed.part.is_sample);
    let environments: BTreeSet<_> = sampled.map(|sighting| sighting.followed.rollout.environment).collect();
    let mut maskers = Maskers::new();
    for environment in environments {
        maskers.insert(environment, masking::masker(&mut app.db.read().await?, environment).await?);
    }
    let mut batches =
        tokio::task::spawn_blocking(move || sort(sightings, &maskers)).await.context("checking live answers")?;
    for (rollout, score) in scores {
        batches.entry((rollout.environment, rollout.id)).or_default().scores.push(score);
    }
    // One environment's fault must not blind another's guards.
    let mut outcome = Ok(());
    for ((environment, id), Batch { observations, scores, samples }) in batches {
        outcome = outcome.and(feed(app, environment, id, &observations, scores).await);
        outcome = outcome.and(quality::keep_samples(app, environment, id, samples).await);
    }
    outcome
}

fn sort(sightings: Vec<Sighting>, maskers: &Maskers) -> Batches {
    let mut batches = Batches::new();
    for mut sighting in sightings {
        let (rollout, part) = (sighting.followed.rollout.clone(), sighting.followed.part);
        let batch = batches.entry((rollout.environment, rollout.id)).or_default();
        let request = sighting.followed.body.take().and_then(|(format, body, _)| ChatRequest::read(format, &body).ok());
        if let (Some(request), Some(answer), Some(finish)) = (request, sighting.answer, sighting.observation.finish) {
            if part.is_observed {
                sighting.observation.passed_checks = rollout.checks.passes(&request, &answer, finish);
            }
            if part.is_sample {
                let served = Served { answer, model: None, usage: sighting.usage, finish, question_sha256: None };
                let case = to_case(&rollout, part.side, &maskers[&rollout.environment], request, served);
                batch.samples.extend(case.map(|case| (part.side, case)));
            }
        }
        batch.observations.extend(part.is_observed.then_some(sighting.observation));
    }
    batches
}

fn to_case(
    rollout: &LiveRollout,
    side: Side,
    masker: &Masker,
    request: ChatRequest,
    mut served: Served,
) -> Option<CaseDraft> {
    let mut masking = masker.begin();
    let mut request = masking.request(request).ok()?;
    masking.answer(&mut served.answer);
    let requested = request.model().unwrap_or(ANY_ROUTE).to_owned();
    request.remove_model_and_streaming();
    let sent = rollout.release(side).configuration.resolve(&requested, request.clone()).ok()?;
    let (model, question_sha256) = (Some(sent.route.model.clone()), Some(question_digest(&sent.request)));
    let case = traffic::case_from(requested, request, Some(&served.answer));
    Some(CaseDraft { served: Some(Served { model, question_sha256, ..served }), ..case })
}

async fn feed(
    app: &App,
    environment: EnvironmentId,
    id: RolloutId,
    seen: &[Observation],
    scores: Vec<Score>,
) -> Result<()> {
    if seen.is_empty() && scores.is_empty() {
        return Ok(());
    }
    let Some(mut locked) = Locked::open(app, environment, id).await? else { return Ok(()) };
    let Locked { tx, rollout, .. } = &mut locked;
    for observation in seen {
        rollout.observe(observation);
    }
    if !rollout.current_stage().shadow {
        let answered = seen.iter().filter(|seen| seen.ending == RequestEnding::Served).collect_vec();
        unscored::insert(tx, id, &answered).await?;
    }
    let request_ids = scores.iter().map(|score| score.request_id.clone()).collect_vec();
    let mut sides: HashMap<_, _> = unscored::take(tx, id, &request_ids).await?.into_iter().collect();
    for score in &scores {
        if let Some(side) = sides.remove(&score.request_id) {
            rollout.add_score(side, score);
        }
    }
    locked.commit(app).await
}

pub(super) async fn keep_readings(tx: &mut Tx, before: &Rollout, after: &Rollout, now: Timestamp) -> Result<()> {
    let mark = |rollout: &Rollout, guard| (rollout.watch.guard(guard).compared() as f64).log(READING_EVERY).floor();
    let hundredths = |points: f64| (points * 100.0).round() as i64;
    let reading = |&guard: &Guard| {
        let estimate = (mark(after, guard) > mark(before, guard)).then(|| after.watch.guard(guard).estimate())??;
        let (difference, [low, high]) =
            (hundredths(estimate.difference_points), estimate.interval_95_points.map(hundredths));
        Some(ReadingRow { guard, compared: estimate.compared, read_at: now, difference, low, high })
    };
    Ok(readings::append(tx, after.id, &Guard::ALL.iter().filter_map(reading).collect_vec()).await?)
}

/// Forgets the requests that are too old to take a score.
pub async fn sweep(app: &App) -> Result<()> {
    let oldest = app.now() - SCORE_WINDOW;
    while unscored::has_any_before(&mut app.db.read().await?, oldest).await? {
        let mut tx = app.db.write().await?;
        unscored::delete_before(&mut tx, oldest).await?;
        tx.commit().await?;
    }
    Ok(())
}
