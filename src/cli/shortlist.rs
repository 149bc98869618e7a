//! A shortlist as text for a terminal: what it can cost, how far it is, and its answer.

use indicatif::ProgressBar;
use itertools::Itertools;
use switchproof_domain::text::{counted, grouped};

use super::{
    plan,
    terminal::{self, inert},
};
use crate::{
    app::runs::shortlists::{Shortlist, ShortlistCandidate, plans::ShortlistPreflight},
    view::results::shortlist as words,
};

pub fn preflight(preflight: &ShortlistPreflight) -> String {
    let Some(first) = preflight.candidates.first() else { return String::new() };
    let course = format!(
        "Each candidate first answers {}. They are then tried from the cheapest up, until one meets the bar.",
        counted(preflight.pilot_cases, "case")
    );
    let cost = preflight.amounts.map(|amounts| {
        let (all, ceiling) = (amounts.estimated_cost_of_all_nano_usd.roughly(), amounts.ceiling_micro_usd.nano());
        let most = amounts.reservation_nano_usd.rounded_up();
        format!("It will likely cost well under {all}, and {most} at most, under a ceiling of {ceiling}.")
    });
    let sentences = [format!("Scorer: {}.", first.scorer.description()), first.rule.sentence(first.case_count), course];
    let sentences = sentences.into_iter().chain(cost).chain(preflight.cautions.iter().cloned());
    terminal::sections([
        plan::models(preflight.senders(["baseline", "judge, for each"])),
        sentences.map(|line| inert(&line)).join("\n"),
    ])
}

/// A shortlist's length is not known beforehand, so the bar fills towards running everything.
pub fn show_progress(bar: &ProgressBar, shortlist: &Shortlist) {
    let wait = shortlist.running_candidate().and_then(|running| running.progress?.waiting_for);
    bar.set_length(shortlist.calls_to_run_all as u64);
    bar.set_position(shortlist.calls as u64);
    bar.set_message(wait.map_or_else(|| inert(&words::answer(shortlist).text()), |wait| wait.title()));
}

pub fn readable(shortlist: &Shortlist) -> String {
    let row = |candidate: &ShortlistCandidate| {
        let cost = candidate.summary.as_ref().and_then(|summary| summary.candidate.nano_usd_per_thousand_cases);
        vec![
            inert(&candidate.name),
            words::standing(shortlist, candidate).1.to_owned(),
            grouped(candidate.cases_run()),
            words::change(candidate).map_or("-".to_owned(), |(change, interval)| format!("{change} ({interval})")),
            cost.map_or("-".to_owned(), |cost| cost.roughly().to_string()),
            inert(&words::reason(shortlist, candidate)),
        ]
    };
    let headings = ["CANDIDATE", "OUTCOME", "CASES", "CHANGE IN POINTS", "PER 1,000", "WHY"];
    let spent = shortlist.spend.map(|spend| {
        let (priced, uncertain) = (spend.priced_nano_usd.rounded(), spend.uncertain_nano_usd.rounded_up());
        match uncertain.0 {
            0 => format!("It spent {priced}."),
            _ => format!("It spent {priced}, and up to {uncertain} more is uncertain."),
        }
    });
    let remarks = words::remarks(shortlist).into_iter().map(|(_, remark)| inert(&remark));
    terminal::sections([
        inert(&words::answer(shortlist).text()),
        terminal::table(&headings, shortlist.candidates.iter().map(row).collect()),
        remarks.chain([format!("It made {}.", words::calls(shortlist))]).chain(spent).join("\n"),
    ])
}
