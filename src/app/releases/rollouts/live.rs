//! An active rollout as a gateway holds it, and the part that each request plays in it.

use switchproof_domain::{
    id::{EnvironmentId, ReleaseId, RolloutId, RunId},
    providers::{catalog::Catalog, chat::ChatRequest},
    refusal::Refusal,
    releases::rollouts::{
        RolloutState, Side,
        checks::LiveChecks,
        conversation::{self, Conversation, Ticket},
        terms::Stage,
    },
    timestamp::Timestamp,
};

use crate::{
    app::{
        App, Result,
        releases::drafts,
        traffic::serving::{LiveRelease, Target},
    },
    store::{self, Tx},
};

/// The guards see this many of the previous release's requests for each of the new one's. More would find no partner.
const PREVIOUS_PER_NEW: u32 = 4;
/// Once a rollout is complete, live quality samples this many times fewer requests.
const FEWER_ONCE_COMPLETE: f64 = 10.0;

pub struct LiveRollout {
    pub id: RolloutId,
    pub environment: EnvironmentId,
    pub stage_number: i64,
    pub state: RolloutState,
    pub head_side: Side,
    pub previous: LiveRelease,
    pub new: LiveRelease,
    pub checks: LiveChecks,
    stage: Stage,
    guarded_until: Option<Timestamp>,
    /// This fraction of the head's answers is offered to live quality.
    sample_rate: f64,
}

#[derive(Clone, Copy)]
pub struct Part {
    pub side: Side,
    /// The guards count it.
    pub is_observed: bool,
    /// Live quality may keep it.
    pub is_sample: bool,
    /// The new release is to get a copy.
    pub is_shadowed: bool,
}

impl LiveRollout {
    pub(in crate::app) async fn load(
        tx: &mut Tx,
        environment: EnvironmentId,
        catalog: &Catalog,
    ) -> Result<Option<Self>> {
        let Some(rollout) = store::releases::rollouts::active(tx, environment).await? else { return Ok(None) };
        let (previous, _) = load_release(tx, environment, catalog, rollout.previous_release_id).await?;
        let (new, cited) = load_release(tx, environment, catalog, rollout.release_id).await?;
        let cited = match cited {
            Some(run) => store::runs::find(tx, environment, run).await?,
            None => None,
        };
        let quality = rollout.terms.live_quality.filter(|_| rollout.compares_answers());
        let sample_rate = quality.map_or(0.0, |quality| f64::from(quality.sample_percent) / 100.0);
        Ok(Some(Self {
            id: rollout.id,
            environment,
            stage_number: rollout.stage,
            state: rollout.state,
            head_side: rollout.head_side(),
            previous,
            new,
            checks: LiveChecks::new(&rollout.terms, cited.as_ref().map(|run| &run.plan.scorer))?,
            stage: rollout.current_stage(),
            guarded_until: rollout.guarded_until(),
            sample_rate: if rollout.state.is_open() { sample_rate } else { sample_rate / FEWER_ONCE_COMPLETE },
        }))
    }

    pub fn release(&self, side: Side) -> &LiveRelease {
        match side {
            Side::Previous => &self.previous,
            Side::New => &self.new,
        }
    }

    pub fn is_guarded(&self, app: &App) -> bool {
        self.guarded_until.is_none_or(|until| app.now() < until)
    }

    /// Lists where the previous release's share goes. A request may go on from an answer that only the new release's
    /// provider holds, so that one is tried next.
    pub fn previous_targets(&self, requested: &str, request: &ChatRequest) -> Result<Vec<Target<'_>>, Refusal> {
        let mut targets = self.previous.targets(requested)?;
        if !self.stage.shadow && conversation::goes_on_from_an_answer(request) {
            let is_elsewhere = |new: &Target| new.connection_id != targets[0].connection_id;
            let holder = self.new.targets(requested).into_iter().flatten().next().filter(is_elsewhere);
            targets.splice(1..1, holder);
        }
        Ok(targets)
    }

    /// A request on a route that has not changed plays none. `conversation` is the name that a header gave it.
    pub fn part(&self, app: &App, requested: &str, request: &ChatRequest, conversation: Option<&[u8]>) -> Option<Part> {
        let [previous, new] = [&self.previous, &self.new].map(|release| release.configuration.route(requested));
        if previous.map(|(_, route)| route) == new.map(|(_, route)| route) {
            return None;
        }
        let Stage { percent, shadow, .. } = self.stage;
        let (side, is_observed) = match self.head_side {
            Side::New => (Side::New, self.is_guarded(app)),
            _ if shadow => (Side::Previous, false),
            // Only the new release can answer on a route that it adds.
            _ if previous.is_none() => (Side::New, true),
            _ => match self.is_within_share(app, request, conversation) {
                Some(true) => (Side::New, true),
                Some(false) => (Side::Previous, rand::random_range(0..100 - percent) < PREVIOUS_PER_NEW * percent),
                None => (Side::Previous, false),
            },
        };
        let is_on_both = previous.is_some() && new.is_some();
        let is_sample = is_on_both && side == self.head_side && rand::random_bool(self.sample_rate);
        let is_shadowed = shadow && self.state == RolloutState::Running && rand::random_ratio(percent, 100);
        Some(Part { side, is_observed, is_sample, is_shadowed })
    }

    /// Returns `None` for a request that cannot be traced to its conversation.
    fn is_within_share(&self, app: &App, request: &ChatRequest, named: Option<&[u8]>) -> Option<bool> {
        let percent = self.stage.percent;
        let named = named.map(|name| Conversation::Named(Ticket::named(self.id, name)));
        match named.unwrap_or_else(|| Conversation::of(self.id, request)) {
            Conversation::Named(ticket) => Some(ticket.is_within(percent)),
            Conversation::Opening { tickets, turns } => {
                let own = tickets.into_iter().find(|ticket| !app.rollouts.is_template(*ticket, turns));
                Some(own.map_or_else(|| rand::random_ratio(percent, 100), |ticket| ticket.is_within(percent)))
            }
            Conversation::Untraceable => None,
        }
    }
}

/// Returns it with the run that it cites.
async fn load_release(
    tx: &mut Tx,
    environment: EnvironmentId,
    catalog: &Catalog,
    id: ReleaseId,
) -> Result<(LiveRelease, Option<RunId>)> {
    let release = store::releases::find(tx, environment, id).await?.ok_or_else(|| Refusal::not_found("release"))?;
    let configuration = drafts::configuration_unseen(tx, environment, release.draft_revision).await?;
    Ok((LiveRelease::new(id, configuration, catalog), release.run_id))
}
