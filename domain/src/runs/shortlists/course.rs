//! The course of a shortlist: which run comes next, and which candidate has won. Both follow from its runs alone.

use super::standing::Standing;
use crate::{
    limits::HIGHEST_SAMPLE_LIMIT,
    money::NanoUsd,
    refusal::{Code, Refusal},
    require,
    results::outcome::Outcome,
    runs::{plan::Plan, rule::Rule, slot::Arm, stop_early::StopEarly},
};

const SMALLEST_PILOT: i64 = 4;
const LARGEST_PILOT: i64 = 20;

words! {
    /// A shortlist that has ended goes back to `running` only when someone continues it.
    pub enum ShortlistState { Running, Finished, Canceled, CeilingReached, Blocked }
}

words! {
    /// Says when a shortlist stops. One that has a winner is continued to try every candidate.
    pub enum Goal { FirstThatMeets, EveryCandidate }
}

/// Returns how many cases measure each candidate's cost: a tenth of the sample, within bounds.
pub fn pilot_size(case_count: i64) -> i64 {
    (case_count / 10).clamp(SMALLEST_PILOT, LARGEST_PILOT).min(case_count)
}

/// Holds what the course needs to know of one candidate. Its costs are for a thousand cases.
#[derive(Clone, Copy, Debug)]
pub struct Entrant {
    pub standing: Standing,
    /// It has a run that ended without being cancelled.
    pub has_had_pilot: bool,
    /// It has had a run since the shortlist was started or last continued.
    pub ran_this_round: bool,
    /// This is what its prices suggest.
    pub listed_cost: NanoUsd,
    /// Every pilot has the same cases, so these compare fairly.
    pub pilot_cost: Option<NanoUsd>,
    /// This is over all of its answers.
    pub measured_cost: Option<NanoUsd>,
}

/// Each step names a candidate by its place in the list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Pilot(usize),
    Trial(usize),
}

impl Step {
    pub fn place(self) -> usize {
        let (Self::Pilot(place) | Self::Trial(place)) = self;
        place
    }

    /// Says how this step's run stops. Its test is as much stricter as there are candidates that might pass by luck.
    pub fn stopping(self, plan: &Plan, candidates: usize) -> StopEarly {
        let pause_after = matches!(self, Self::Pilot(_)).then(|| pilot_size(plan.case_count) as u32);
        let stop = plan.stop_early.unwrap_or_default();
        StopEarly { chosen_among: stop.chosen_among.max(candidates as u32), pause_after, ..stop }
    }
}

impl Entrant {
    /// A run that fell short is not repeated unasked, since it would most likely fall short again.
    fn is_due(&self) -> bool {
        self.standing == Standing::Piloted || (self.standing.can_go_further() && !self.ran_this_round)
    }
}

/// Lists the candidates' places from the cheapest up.
pub fn order(entrants: &[Entrant]) -> Vec<usize> {
    let cost = |entrant: &Entrant| entrant.pilot_cost.or(entrant.measured_cost).unwrap_or(entrant.listed_cost);
    let mut places: Vec<_> = (0..entrants.len()).collect();
    places.sort_by_key(|place| cost(&entrants[*place]));
    places
}

/// Returns the run to start once none is going, or nothing if the shortlist is finished.
pub fn next_step(entrants: &[Entrant], goal: Goal) -> Option<Step> {
    let order = order(entrants).into_iter();
    if let Some(place) = order.clone().find(|place| !entrants[*place].has_had_pilot && entrants[*place].is_due()) {
        return Some(Step::Pilot(place));
    }
    let is_wanted = |place: &usize| goal == Goal::EveryCandidate || !entrants[*place].standing.ends_the_search();
    order.take_while(is_wanted).find(|place| entrants[*place].is_due()).map(Step::Trial)
}

/// Returns the goal under which an ended shortlist has something left to buy, if it has.
pub fn goal_to_continue(entrants: &[Entrant]) -> Option<Goal> {
    let afresh: Vec<_> = entrants.iter().map(|entrant| Entrant { ran_this_round: false, ..*entrant }).collect();
    let has_found_one = entrants.iter().any(|entrant| entrant.standing.ends_the_search());
    let goal = if has_found_one { Goal::EveryCandidate } else { Goal::FirstThatMeets };
    next_step(&afresh, goal).map(|_| goal)
}

/// Returns the place of the cheapest candidate that meets the bar.
pub fn winner(entrants: &[Entrant]) -> Option<usize> {
    let meeting = order(entrants).into_iter().filter(|place| entrants[*place].standing == Standing::MeetsBar);
    meeting.min_by_key(|place| entrants[*place].measured_cost.unwrap_or(entrants[*place].listed_cost))
}

/// A shortlist meets its bar when it has a winner, and misses it when every candidate does.
pub fn outcome(entrants: &[Entrant]) -> Outcome {
    match winner(entrants) {
        Some(_) => Outcome::MeetsBar,
        None if entrants.iter().all(|entrant| entrant.standing == Standing::DoesNotMeetBar) => Outcome::DoesNotMeetBar,
        None => Outcome::NotEnoughEvidence,
    }
}

/// Refuses a run that would not ask what was approved, or not ask it at the same addresses.
pub fn require_as_approved(plan: &Plan, approved: &Plan) -> Result<(), Refusal> {
    let repointed = "A connection has been pointed elsewhere since this shortlist was approved. Start a new one.";
    let is_repointed = plan.bindings.iter().any(|(id, now)| approved.bindings.get(id).is_some_and(|then| then != now));
    require!(!is_repointed, Refusal::new(Code::ComparisonEvidenceStale, repointed));
    let replaced = "Another configuration has gone live since this shortlist began. Start a new one against that.";
    require!(
        plan.arm(Arm::Baseline).effective_digest == approved.arm(Arm::Baseline).effective_digest,
        Refusal::new(Code::BaselineReleaseChanged, replaced)
    );
    Ok(())
}

/// Returns how many cases it takes to meet a margin among this many candidates, for one that is as good as the
/// baseline and differs from it on one case in twenty. Few real models agree more closely than that.
pub fn cases_to_win(points: f64, candidates: usize) -> i64 {
    let difference = |case: i64| match case % 40 {
        10 => -1.0,
        30 => 1.0,
        _ => 0.0,
    };
    let differences: Vec<_> = (0..HIGHEST_SAMPLE_LIMIT).map(difference).collect();
    let terms = StopEarly { chosen_among: candidates as u32, ..StopEarly::default() };
    terms.test(points).read(&differences).met_after.unwrap_or(differences.len()) as i64
}

/// Only a margin bounds the chance that a worse candidate wins.
pub fn caution(rule: &Rule) -> Option<String> {
    rule.max_drop_points.is_none().then(|| {
        "This bar has no margin, so the more candidates there are, the likelier it is that a worse one passes by luck."
            .to_owned()
    })
}
