//! Watching a run that stops early: which cases it may start next.

use super::plan::Plan;
use crate::results::evidence::Evidence;

/// However high its concurrency, a run starts with this many cases, since a few dozen can settle a clear loss.
const FIRST_CASES: usize = 8;

pub struct Watch {
    /// This many cases of the running order may be worked on.
    released: usize,
    /// Each case's place in the running order, by its ordinal less one.
    places: Vec<usize>,
    /// The outcome was last read after this many cases.
    read_after: Option<usize>,
    may_stop: bool,
}

impl Watch {
    /// The evidence is that of a run which stops early, as far as it has come.
    pub fn new(evidence: &Evidence) -> Self {
        let mut places = vec![0; evidence.running_order().len()];
        for (place, ordinal) in evidence.running_order().iter().enumerate() {
            places[*ordinal as usize - 1] = place;
        }
        Self { released: 0, places, read_after: None, may_stop: false }
    }

    pub fn place(&self, ordinal: i64) -> usize {
        self.places[ordinal as usize - 1]
    }

    pub fn has_released(&self, ordinal: i64) -> bool {
        self.place(ordinal) < self.released
    }

    /// Returns the ordinals that may now be started, each only once. The run is over when this has no more to give
    /// and those that it gave are finished.
    pub fn release(&mut self, evidence: &Evidence) -> Vec<i64> {
        let run = evidence.cases_run();
        // Reading takes a pass over the sample, so a long run reads after each further 2% of its cases.
        let is_due = |last: usize| run > last + last / 50 || (run > last && run >= self.released);
        if self.read_after.is_none_or(is_due) {
            self.may_stop = evidence.stopping().is_some_and(|stopping| stopping.reason.is_some());
            self.read_after = Some(run);
        }
        let before = self.released;
        if !self.may_stop {
            self.released = before.max(furthest_after(evidence.plan(), run));
        }
        evidence.running_order()[before..self.released].to_vec()
    }
}

/// Calls that are ahead of the finished cases are wasted if the run stops. It keeps just enough of them to fill
/// its places in flight, or a twentieth of its length so that one slow call does not hold up the rest.
fn furthest_after(plan: &Plan, run: usize) -> usize {
    let ahead = (plan.concurrency as usize).min(FIRST_CASES + run / 4).max(run / 20);
    let pause = plan.stop_early.and_then(|terms| terms.pause_after).map_or(usize::MAX, |count| count as usize);
    (run + ahead).min(pause).min(plan.case_count as usize)
}
