//! The review panel, in the open and blind.

mod blind;
mod checks;
mod once;
mod panel;
mod sent;

use crate::support::{Answer, SMALL, Sent, right_answer};

const VERDICT: &str = ".verdict-form";

fn candidate_misses_case_2(sent: &Sent) -> Answer {
    if sent.is(SMALL, 2) { Answer::text("answer two.") } else { right_answer(sent) }
}
