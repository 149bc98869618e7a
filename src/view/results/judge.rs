//! What a pairwise judge preferred, and how far any judge has been checked. These are a judged result's first lines.

use switchproof_domain::{
    grading::{
        controls::ControlsState,
        judge::{known_verdicts::KnownTally, planted_faults::FaultTally},
    },
    results::{
        audit::Audit, findings::Agreement, judge_checks::JudgeChecks, outcome::ClauseId, preferences::Preferences,
    },
    runs::rule::Rule,
    text::{counted, grouped},
};

use super::remarks::Remark;
use crate::{app::results::Results, view::tone::Tone};

/// Returns no line for a run without a judge.
pub fn lines(results: &Results) -> Vec<Remark> {
    let Some(checks) = results.judge_checks else { return Vec::new() };
    let fails_known_verdicts = results.assessment.is_open(ClauseId::KnownVerdicts);
    let mut lines = Vec::new();
    if !is_distrusted(results) {
        lines.extend(results.pairwise.filter(|found| found.better + found.same + found.worse > 0).map(preferences));
    }
    lines.extend(checks.planted_faults.filter(|_| !fails_known_verdicts).map(|tally| planted_faults(tally, results)));
    lines.extend(checks.known_verdicts.map(|tally| match fails_known_verdicts {
        true => Remark::new(
            Tone::Bad,
            "The judge passes too many wrong answers, so the run stopped.",
            known_verdicts(tally),
        ),
        false => Remark::plain(known_verdicts(tally)),
    }));
    lines.extend(checks.audit.filter(|audit| audit.drawn > 0).map(|found| audit(found, &results.run.plan.rule)));
    if checks == JudgeChecks::default() {
        let detail = "If it cannot see a difference, every candidate looks as good as the baseline.";
        lines.push(match results.judge_controls {
            Some(ControlsState::Passed) => Remark::plain("The judge has been checked on its four controls only."),
            _ => Remark::warning("Nothing shows that this judge can be trusted.", detail),
        });
    }
    let audited_answers = checks.audit.map_or(0, |audit| audit.audited * 2);
    lines.extend(results.judge_agreement.filter(|found| found.compared > audited_answers).map(agreement));
    lines
}

/// Says whether the judge's own verdicts stopped the run, so that only another judge can help.
pub fn is_distrusted(results: &Results) -> bool {
    let missed_faults =
        results.judge_checks.and_then(|checks| checks.planted_faults).is_some_and(|tally| tally.is_failed());
    missed_faults || results.assessment.is_open(ClauseId::KnownVerdicts)
}

fn preferences(found: Preferences) -> Remark {
    let headline = format!(
        "The candidate is better in {}, the same in {} and worse in {}.",
        counted(found.better, "case"),
        grouped(found.same),
        grouped(found.worse)
    );
    let mut details = Vec::new();
    if found.judged_in_both_orders > 0 {
        let pairs = counted(found.judged_in_both_orders, "judged pair");
        details.push(match found.order_decided {
            0 => format!("The order of the answers decided none of {pairs}."),
            swayed => {
                format!("The order of the answers decided {} of {pairs}, which count as the same.", grouped(swayed))
            }
        });
    }
    if found.wins_of_unequal_length > 0 {
        let reading =
            if found.favours_longer { "so the judge may favour length" } else { "no more than chance explains" };
        let (won, of) = (grouped(found.longer_won), grouped(found.wins_of_unequal_length));
        details.push(format!("The longer answer won {won} of {of}, {reading}."));
    }
    let is_swayed = found.favours_longer || found.order_decided * 4 > found.judged_in_both_orders;
    Remark::new(if is_swayed { Tone::Warn } else { Tone::Neutral }, headline, details.join(" "))
}

fn planted_faults(tally: FaultTally, results: &Results) -> Remark {
    let caught = format!("caught {} of {}", tally.caught, counted(tally.planted, "planted fault"));
    if tally.is_passed() {
        return Remark::plain(format!("The judge {caught}."));
    }
    if tally.is_failed() {
        let detail =
            format!("It {caught} and needed {}. Such a judge makes every candidate look equal.", tally.needed());
        return Remark::new(
            Tone::Bad,
            "The judge cannot tell a spoiled answer from a sound one, so the run stopped.",
            detail,
        );
    }
    if !results.run.state.is_terminal() {
        return Remark::plain(format!("So far the judge has {caught}."));
    }
    let detail = format!("It {caught} and needed {}, but {} got no verdict.", tally.needed(), tally.unjudged());
    Remark::warning("The judge could not be checked, so the run stopped.", detail)
}

/// Says how the judge fared on answers whose verdicts are known.
pub fn known_verdicts(tally: KnownTally) -> String {
    let mut sentence = match tally.wrong_passed_interval() {
        Some(interval) => {
            let wrong = counted(tally.wrong, "known wrong answer");
            format!("The judge passed {} of {wrong} ({})", grouped(tally.wrong_passed), percent_range(interval))
        }
        None => "The judge has given no verdict on a known wrong answer".to_owned(),
    };
    if tally.right > 0 {
        sentence += &format!(", and failed {} of {}", grouped(tally.right_failed), counted(tally.right, "right one"));
    }
    match tally.unjudged {
        0 => format!("{sentence}."),
        unjudged => format!("{sentence}. {} got no verdict.", counted(unjudged, "answer")),
    }
}

/// Rounds outwards, so that the range is never narrower than the interval.
pub fn percent_range([low, high]: [f64; 2]) -> String {
    format!("95% interval {:.0}% to {:.0}%", (low * 100.0).floor().max(0.0), (high * 100.0).ceil().min(100.0))
}

fn audit(audit: Audit, rule: &Rule) -> Remark {
    let Some(change) = audit.corrected_change else {
        let mut detail = format!("So far that covers {} of {}.", grouped(audit.audited), counted(audit.drawn, "case"));
        if rule.audit_cases.is_some_and(|round| audit.audited >= i64::from(round)) && audit.agreed < audit.audited {
            detail += " The more often a person disagrees with the judge, the more cases it takes to correct it.";
        }
        return Remark::new(Tone::Info, "This cannot meet the bar until a person has audited the judge.", detail);
    };
    let agreed =
        format!("A person agreed with it on {} of {}.", grouped(audit.agreed), counted(audit.drawn, "random case"));
    let corrected = match (change * 1000.0).round() / 10.0 {
        0.0 => "Corrected for that, the candidate is as good as the baseline".to_owned(),
        points if points < 0.0 => format!("Corrected for that, the candidate is {:.1} points worse", -points),
        points => format!("Corrected for that, the candidate is {points:.1} points better"),
    };
    if audit.rules_out(rule.margin_points()) {
        return Remark::new(Tone::Neutral, "The audit bears the judge out.", format!("{agreed} {corrected}."));
    }
    let margin = counted(rule.margin_points(), "point");
    Remark::new(
        Tone::Bad,
        "The audit does not bear the judge out.",
        format!("{agreed} {corrected}, and the margin is {margin}."),
    )
}

fn agreement(Agreement { agreed, compared }: Agreement) -> Remark {
    let share = |count: i64| format!("{} of {}", grouped(count), counted(compared, "reviewed answer"));
    if (compared - agreed) * 4 <= compared {
        return Remark::plain(format!("People agreed with the judge on {}.", share(agreed)));
    }
    let headline = format!("People disagreed with the judge on {}.", share(compared - agreed));
    Remark::warning(headline, "Its other verdicts may be wrong as often.")
}
