//! A rollout: a deploy in stages, which backs out by itself when the new release does worse than the previous one.
//!
//! The head stays on the previous release until the last stage, in which the new one takes every request. The guards
//! and the fallback stay for a day after that stage, since a fault may show only at another hour's load.

mod alarm;
pub mod checks;
pub mod conversation;
pub mod feedback;
pub mod guard;
pub mod pace;
pub mod quality;
pub mod shadow;
pub mod terms;
pub mod watch;

pub use self::alarm::Alarm;
use self::{
    guard::Guard,
    quality::{PAIRS_PER_STAGE, QualityProgress},
    terms::{Stage, Terms},
    watch::{Observation, Score, Watch},
};
use crate::{
    digest::Digest,
    id::{EnvironmentId, ReleaseId, RolloutId},
    refusal::{Code, Refusal},
    require,
    team::access::Credential,
    text::counted,
    timestamp::{Duration, Timestamp},
};

const GUARDED_AFTERWARDS: Duration = Duration::days(1);

words! {
    pub enum RolloutState { Running, Paused, Complete, RolledBack }
}

words! {
    /// `watch_ended` ends the guards and live quality that went on after a rollout was complete.
    #[schema(as = RolloutStepKind)]
    pub enum StepKind { Started, Advanced, Paused, Resumed, Completed, RolledBack, WatchEnded }
}

words! {
    /// Names one of a rollout's two releases.
    pub enum Side { Previous, New }
}

#[derive(Clone, Debug)]
#[cfg_attr(feature = "sqlx", derive(sqlx_macros::FromRow))]
pub struct Rollout {
    pub id: RolloutId,
    pub environment_id: EnvironmentId,
    pub release_id: ReleaseId,
    pub previous_release_id: ReleaseId,
    pub terms: Terms,
    pub state: RolloutState,
    /// Gateways follow it: it is running or paused, or it is complete and still watched.
    pub is_active: bool,
    /// Stages count from 1.
    pub stage: i64,
    pub stage_started_at: Timestamp,
    pub watch: Watch,
    pub quality: QualityProgress,
    pub accepts_changed_evidence: bool,
    pub reason_digest: Option<Digest>,
    /// Live quality runs under this, and stops when it loses a permission.
    pub credential: Credential,
    pub started_by: String,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
}

impl RolloutState {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Running | Self::Paused)
    }
}

impl Rollout {
    pub fn current_stage(&self) -> Stage {
        self.terms.stages[self.stage as usize - 1]
    }

    fn is_in_last_stage(&self) -> bool {
        self.stage as usize == self.terms.stages.len()
    }

    /// Says which release the head names, as far as this rollout decides that.
    pub fn head_side(&self) -> Side {
        match self.state {
            RolloutState::RolledBack => Side::Previous,
            RolloutState::Complete => Side::New,
            _ if self.is_in_last_stage() => Side::New,
            _ => Side::Previous,
        }
    }

    /// Returns when the guards stop, once the rollout is complete.
    pub fn guarded_until(&self) -> Option<Timestamp> {
        self.ended_at.filter(|_| self.is_active).map(|ended_at| ended_at + GUARDED_AFTERWARDS)
    }

    fn is_guarded(&self, now: Timestamp) -> bool {
        self.is_active && self.guarded_until().is_none_or(|until| now < until)
    }

    pub fn release(&self, side: Side) -> ReleaseId {
        match side {
            Side::Previous => self.previous_release_id,
            Side::New => self.release_id,
        }
    }

    /// Returns the step that leads on from the present stage.
    pub fn step_forward(&self) -> StepKind {
        if self.is_in_last_stage() { StepKind::Completed } else { StepKind::Advanced }
    }

    /// Returns the next step that follows from someone's moving the head to a release, until none is left.
    pub fn step_after_move_to(&self, release: ReleaseId) -> Option<StepKind> {
        match (self.state.is_open(), release) {
            _ if !self.is_active => None,
            (true, release) if release == self.release_id => Some(StepKind::Completed),
            (false, release) if release != self.previous_release_id => Some(StepKind::WatchEnded),
            _ => Some(StepKind::RolledBack),
        }
    }

    pub fn take(&mut self, step: StepKind, now: Timestamp) -> Result<(), Refusal> {
        use RolloutState::{Complete, Paused, RolledBack, Running};
        let is_open = self.state.is_open();
        let (is_possible, next) = match step {
            StepKind::Started => (self.state == Running, Running),
            StepKind::Advanced => (is_open && !self.is_in_last_stage(), Running),
            StepKind::Paused => (self.state == Running, Paused),
            StepKind::Resumed => (self.state == Paused, Running),
            StepKind::Completed => (is_open, Complete),
            StepKind::RolledBack => (self.is_active, RolledBack),
            StepKind::WatchEnded => (self.is_active && !is_open, Complete),
        };
        require!(is_possible, Code::RolloutChanged);
        if step == StepKind::Advanced {
            (self.stage, self.stage_started_at) = (self.stage + 1, now);
            (self.watch.stage_requests, self.quality.stage_pairs, self.quality.next_run_at) = (0, 0, now);
        }
        self.is_active = next.is_open() || step == StepKind::Completed;
        if next != self.state && !next.is_open() {
            self.ended_at = Some(now);
        }
        self.state = next;
        Ok(())
    }

    pub fn observe(&mut self, observation: &Observation) {
        let is_alone = self.head_side() == Side::New;
        if self.is_guarded(observation.at) {
            self.watch.observe(&self.terms, observation, is_alone);
        }
        if self.state.is_open() && observation.stage == self.stage && observation.is_new_answer() {
            self.watch.stage_requests += 1;
        }
    }

    pub fn add_score(&mut self, side: Side, score: &Score) {
        let is_alone = self.head_side() == Side::New;
        if self.is_guarded(score.at) {
            self.watch.add_score(&self.terms, side, score, is_alone);
        }
    }

    /// Says what the present stage still waits for, in phrases that follow "Waiting for".
    pub fn holds(&self, now: Timestamp) -> Vec<String> {
        let stage = self.current_stage();
        let requests = i64::from(stage.min_requests) - self.watch.stage_requests;
        let time = self.stage_started_at + Duration::seconds(stage.min_seconds.into()) - now;
        let minutes = (time - Duration::MILLISECOND).whole_minutes() + 1;
        let pairs = self.terms.live_quality.map_or(0, |_| PAIRS_PER_STAGE - self.quality.stage_pairs);
        let amounts = [
            (requests > 0).then(|| counted(requests, "more answer")),
            time.is_positive().then(|| counted(minutes, "more minute")),
            (pairs > 0).then(|| counted(pairs, "more compared pair")),
        ];
        let is_over = |guard: &&Guard| self.watch.guard(**guard).is_over(self.terms.margin(**guard));
        let over =
            Guard::ALL.iter().filter(is_over).map(|guard| format!("“{}” to come within its limit", guard.title()));
        amounts.into_iter().flatten().chain(over).chain(self.watch.failing_routes()).collect()
    }

    /// Says which guard tripped, and on what figures.
    pub fn verdict(&self) -> Option<String> {
        let is_judged = self.terms.live_quality.is_some_and(|quality| quality.judge_id.is_some());
        self.watch.tripped.map(|guard| match guard {
            Guard::Quality if !is_judged => self.watch.guard(guard).disagreement(),
            _ => self.watch.guard(guard).verdict(guard),
        })
    }

    /// Returns what a tripped rollout does instead of returning to a release that cannot serve.
    pub fn step_without_a_way_back(&self) -> Option<StepKind> {
        match self.state {
            RolloutState::Running => Some(StepKind::Paused),
            RolloutState::Complete => Some(StepKind::WatchEnded),
            RolloutState::Paused | RolloutState::RolledBack => None,
        }
    }

    /// Returns the step that the rollout should now take by itself.
    pub fn due(&self, now: Timestamp) -> Option<StepKind> {
        if self.is_active && self.watch.tripped.is_some() {
            return Some(StepKind::RolledBack);
        }
        if self.is_active && !self.is_guarded(now) && !self.compares_answers() {
            return Some(StepKind::WatchEnded);
        }
        (self.state == RolloutState::Running && self.holds(now).is_empty()).then(|| self.step_forward())
    }
}
