//! Keeps a person's fail of a baseline that gave no answer from counting as the candidate's gain.

use super::Evidence;
use crate::{
    refusal::{Code, Refusal},
    require,
    results::{outcome::Outcome, review::Review},
    runs::{
        cell::Cell,
        slot::{Arm, Slot},
    },
    stored::format::Format,
};

impl Evidence {
    /// A baseline that gave no answer might have passed, so failing it would turn lost evidence into the candidate's
    /// gain. The first format did count such a fail, and its runs keep the figures that they were decided on.
    pub fn counts_reviews_of(&self, slot: Slot) -> bool {
        self.plan().format == Format::V1 || !self.is_lost_baseline(slot)
    }

    pub fn is_lost_baseline(&self, slot: Slot) -> bool {
        slot.arm == Arm::Baseline && self.cell(slot).and_then(Cell::output).is_none()
    }

    /// Says whether it meets its bar only because the first format counted fails of a baseline that gave no answer.
    pub fn rests_on_lost_answers(&self) -> bool {
        if !self.reviews.keys().any(|slot| self.is_lost_baseline(*slot)) {
            return false;
        }
        let mut sound = self.clone();
        sound.reviews.retain(|slot, _| !self.is_lost_baseline(*slot));
        self.assessment().outcome == Outcome::MeetsBar && sound.assessment().outcome != Outcome::MeetsBar
    }

    /// Keeps a run of the first format, which counts a fail of a baseline that gave no answer, from gaining by one.
    pub fn require_sound_review(&self, review: &Review) -> Result<(), Refusal> {
        if self.plan().format > Format::V1 {
            return Ok(());
        }
        let mut reviewed = self.clone();
        reviewed.append(review.clone());
        let turns_green = reviewed.rests_on_lost_answers() && !self.rests_on_lost_answers();
        let detail = "An earlier version made this run, and its rules would count the baseline's missing answers for the \
                  candidate. Fill the gaps, and review the run that results.";
        require!(
            !self.is_lost_baseline(review.slot) && !turns_green,
            Refusal::new(Code::ComparisonEvidenceIncomplete, detail)
        );
        Ok(())
    }
}
