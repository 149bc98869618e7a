//! How a shortlist's result reads: its one sentence, and why each candidate stopped.

use switchproof_domain::{
    money::NanoUsd,
    results::{
        outcome::{ClauseId, ClauseState, Outcome},
        stopping::StopReason,
    },
    runs::{
        rule::USUAL_MARGIN_POINTS,
        shortlists::{course::ShortlistState, standing::Standing},
    },
    text::{counted, grouped, listed},
};

use crate::{
    app::runs::shortlists::{Shortlist, ShortlistCandidate},
    view::{figures::signed, tone::Tone},
};

/// One sentence, in parts. A page sets those that are marked in bold.
#[derive(Default)]
pub struct Answer(Vec<(String, bool)>);

impl Answer {
    fn plain(mut self, words: impl Into<String>) -> Self {
        self.0.push((words.into(), false));
        self
    }

    fn bold(mut self, words: impl Into<String>) -> Self {
        self.0.push((words.into(), true));
        self
    }

    pub fn into_parts(self) -> Vec<(String, bool)> {
        self.0
    }

    pub fn text(&self) -> String {
        self.0.iter().map(|(words, _)| words.as_str()).collect()
    }
}

/// Says which candidate won, how much cheaper it is, how much worse it may be, and what that is a month.
pub fn answer(shortlist: &Shortlist) -> Answer {
    let (start, count) = (Answer::default(), shortlist.candidates.len());
    if shortlist.is_going() {
        return match shortlist.running_candidate() {
            _ if shortlist.canceled_at.is_some() => start.plain("Waiting for the calls in flight."),
            Some(running) if running.summary.is_none() => {
                start.plain("Measuring what ").bold(&running.name).plain(" costs, on a few cases.")
            }
            Some(running) => start.plain("Trying ").bold(&running.name).plain(" until its outcome is settled."),
            None => start.plain("Choosing what to run next."),
        };
    }
    if let Some(winner) = shortlist.winning_candidate() {
        return winning(shortlist, winner);
    }
    match awaiting_audit(shortlist) {
        Some(candidate) => start.bold(&candidate.name).plain(" will meet your bar if an audit bears the judge out."),
        None if shortlist.outcome == Outcome::DoesNotMeetBar => start
            .plain(format!("None of the {count} candidates meets your bar, so keep "))
            .bold(&shortlist.baseline_name)
            .plain("."),
        None => start.plain(format!("None of the {count} candidates has been shown to meet your bar.")),
    }
}

fn winning(shortlist: &Shortlist, winner: &ShortlistCandidate) -> Answer {
    let summary = winner.summary.as_ref();
    let mut answer = Answer::default().bold(&winner.name).plain(" meets your bar");
    if let Some(reduction) = summary.and_then(|summary| summary.reduction) {
        let link = if reduction.numerator_nano_usd == NanoUsd::ZERO { "as" } else { "than" };
        answer =
            answer.plain(" and costs ").bold(reduction.phrase()).plain(format!(" {link} {}", shortlist.baseline_name));
    }
    if let Some(saving) = shortlist.monthly_saving_nano_usd.filter(|saving| *saving != NanoUsd::ZERO) {
        answer = answer
            .plain(if saving > NanoUsd::ZERO { ", which saves about " } else { ", which adds about " })
            .bold(format!("{} a month", NanoUsd(saving.0.abs()).roughly()))
            .plain(" on today’s traffic");
    }
    match summary.and_then(|summary| summary.open_drop_points).unwrap_or(100.0) {
        0.0 => answer.plain(". It is ").bold("no worse").plain("."),
        points if points <= shortlist.rule.max_drop_points.unwrap_or(USUAL_MARGIN_POINTS) => {
            answer.plain(". It is at most ").bold(format!("{points:.1} points")).plain(" worse.")
        }
        points => answer.plain(". It could be ").bold(format!("{points:.1} points")).plain(" worse."),
    }
}

pub fn awaiting_audit(shortlist: &Shortlist) -> Option<&ShortlistCandidate> {
    shortlist.candidates.iter().find(|candidate| candidate.standing == Standing::AwaitsAudit)
}

/// Returns the tone and words of a shortlist's badge.
pub fn badge(shortlist: &Shortlist) -> (Tone, &'static str) {
    match (shortlist.state, shortlist.winning_candidate()) {
        (ShortlistState::Running, _) if shortlist.canceled_at.is_some() => (Tone::Neutral, "Cancelling"),
        (ShortlistState::Running, _) => (Tone::Info, "Running"),
        (_, Some(winner)) => (tone_of_meeting(winner), "Has a winner"),
        _ if awaiting_audit(shortlist).is_some() => (Tone::Info, "Awaits an audit"),
        _ if shortlist.outcome == Outcome::DoesNotMeetBar => (Tone::Bad, "None meets the bar"),
        (ShortlistState::Canceled, _) => (Tone::Neutral, "Cancelled"),
        _ => (Tone::Warn, "Not enough evidence"),
    }
}

/// As for a run, green is kept for a result that also rules out the usual margin.
fn tone_of_meeting(candidate: &ShortlistCandidate) -> Tone {
    let open_drop_points = candidate.summary.as_ref().and_then(|summary| summary.open_drop_points);
    super::outcome::outcome_badge(Outcome::MeetsBar, open_drop_points).0
}

fn has_found_one(shortlist: &Shortlist) -> bool {
    shortlist.candidates.iter().any(|candidate| candidate.standing.ends_the_search())
}

/// Returns the tone and words of a candidate's badge.
pub fn standing(shortlist: &Shortlist, candidate: &ShortlistCandidate) -> (Tone, &'static str) {
    match candidate.standing {
        Standing::MeetsBar if shortlist.is_winner(candidate) => (tone_of_meeting(candidate), "Winner"),
        Standing::MeetsBar => (tone_of_meeting(candidate), "Meets the bar"),
        Standing::AwaitsAudit => (Tone::Info, "Awaits an audit"),
        Standing::DoesNotMeetBar => (Tone::Bad, "Misses the bar"),
        Standing::Unsettled => (Tone::Warn, "Unsettled"),
        Standing::Incomplete => (Tone::Warn, "Has gaps"),
        Standing::Interrupted => (Tone::Neutral, "Unfinished"),
        Standing::Running => (Tone::Info, "Running"),
        Standing::NotStarted | Standing::Piloted if shortlist.is_going() => (Tone::Neutral, "Waiting"),
        Standing::Piloted if has_found_one(shortlist) => (Tone::Neutral, "Not needed"),
        Standing::NotStarted | Standing::Piloted => (Tone::Neutral, "Not tried"),
    }
}

/// Says why a candidate stopped where it did.
pub fn reason(shortlist: &Shortlist, candidate: &ShortlistCandidate) -> String {
    let summary = candidate.summary.as_ref();
    let margin = shortlist.rule.max_drop_points.map(|points| counted(points, "point"));
    let clause = |state| candidate.unmet_clauses.iter().find(|clause| clause.state == state);
    match candidate.standing {
        Standing::MeetsBar => {
            margin.map_or("Met every part of the bar".to_owned(), |margin| format!("Less than {margin} worse"))
        }
        Standing::AwaitsAudit => "Only the audit of the judge is left".to_owned(),
        Standing::DoesNotMeetBar => match clause(ClauseState::Missed) {
            Some(missed) if missed.id == ClauseId::Margin => {
                format!("Worse by more than {}", margin.unwrap_or_default())
            }
            Some(missed) if missed.id == ClauseId::CriticalCases => "Failed a critical case".to_owned(),
            Some(missed) => format!("Missed “{}”", missed.sentence),
            None => "The bar is out of its reach".to_owned(),
        },
        Standing::Unsettled => {
            match (summary.and_then(|summary| summary.stopping?.reason), clause(ClauseState::Open)) {
                (Some(StopReason::TooClose), _) => "The cases that were left could not have settled it".to_owned(),
                (_, Some(open)) if open.id != ClauseId::Margin => format!("Left “{}” open", open.sentence),
                _ => "The cases ran out before it was settled".to_owned(),
            }
        }
        Standing::Incomplete => {
            format!("{} went ungraded", counted(summary.map_or(0, |summary| summary.unknown_count), "case"))
        }
        Standing::Interrupted => "It needs more cases to be settled".to_owned(),
        Standing::Running => match candidate.progress.and_then(|progress| progress.waiting_for) {
            Some(wait) => wait.title(),
            None => "Its answers are coming in".to_owned(),
        },
        Standing::Piloted if shortlist.is_going() => "Its turn comes after the cheaper ones".to_owned(),
        Standing::Piloted if has_found_one(shortlist) => "A cheaper one is good enough".to_owned(),
        Standing::NotStarted if shortlist.is_going() => "Its cost is measured next".to_owned(),
        Standing::Piloted | Standing::NotStarted => "The shortlist stopped before its turn".to_owned(),
    }
}

/// Returns a candidate's change in pass rate and its interval, in points. The interval's ends round outwards.
pub fn change(candidate: &ShortlistCandidate) -> Option<(String, String)> {
    let paired = candidate.summary.as_ref()?.paired?;
    let points = |fraction: f64, round: fn(f64) -> f64| signed(round(fraction * 1000.0) / 10.0);
    let [low, high] = paired.interval_95?;
    Some((
        points(paired.difference?, f64::round),
        format!("{} to {}", points(low, f64::floor), points(high, f64::ceil)),
    ))
}

/// Returns what a reader must know beside the answer.
pub fn remarks(shortlist: &Shortlist) -> Vec<(Tone, String)> {
    let stopped = match shortlist.state {
        ShortlistState::Canceled => Some("It was cancelled. What it bought is kept.".to_owned()),
        ShortlistState::CeilingReached => Some("It stopped at its ceiling. What it bought is kept.".to_owned()),
        ShortlistState::Blocked => shortlist.blocker.as_ref().map(|blocker| format!("It could not go on. {blocker}")),
        ShortlistState::Running | ShortlistState::Finished => None,
    };
    let mut remarks = Vec::from_iter(stopped.map(|sentence| (Tone::Warn, sentence)));
    let Some(winner) = shortlist.winning_candidate().filter(|_| !shortlist.is_going()) else { return remarks };
    let cheaper = shortlist.candidates.iter().take_while(|candidate| !shortlist.is_winner(candidate));
    let open = cheaper.filter(|candidate| candidate.outcome == Outcome::NotEnoughEvidence);
    let open: Vec<_> = open.map(|candidate| candidate.name.clone()).collect();
    if !open.is_empty() {
        remarks.push((Tone::Warn, format!("Cheaper, and neither ruled in nor out: {}.", listed(&open))));
    }
    let chosen = format!("{} was chosen from {} candidates", winner.name, shortlist.candidates.len());
    remarks.push(match shortlist.rule.max_drop_points {
        Some(points) => {
            let points = counted(points, "point");
            (
                Tone::Neutral,
                format!("{chosen}. Over all of them, one that is {points} worse wins at most 5% of the time."),
            )
        }
        None => (Tone::Warn, format!("{chosen} under a bar with no margin, so it may have passed by luck.")),
    });
    remarks
}

/// Says how many calls it took, beside what running everything would.
pub fn calls(shortlist: &Shortlist) -> String {
    let (made, all) = (counted(shortlist.calls, "call"), grouped(shortlist.calls_to_run_all));
    format!("{made}, where every case on every model takes up to {all}")
}
