//! The result as Markdown, for a pull request. It holds no prompt or answer, since a pull request has more readers.

use itertools::Itertools;
use switchproof_domain::{
    refusal::Refusal,
    results::summary::RunSummary,
    runs::slot::Arm,
    text::{counted, grouped},
};

use crate::{
    app::{results::Results, runs::shortlists::Shortlist},
    view::{
        results::{checks, gaps, judge, outcome, remarks, shortlist as words},
        tone::Tone,
    },
};

pub fn from_results(results: &Results) -> String {
    let assessment = &results.assessment;
    let clauses = outcome::clauses(results)
        .map(|clause| vec![outcome::clause_badge(&clause.state).1.to_owned(), text(&clause.sentence)]);
    let checks = checks::lines(results).into_iter().map(|line| vec![text(line.title), line.baseline, line.candidate]);
    let saving = results.cost.as_ref().and_then(|cost| {
        let (compared, cases) =
            (grouped(cost.comparable_population.count), grouped(cost.comparable_population.total_cases));
        let reduction = cost.sample_serving_cost_reduction?;
        Some(format!("The candidate costs {}, over {compared} of {cases} cases.", reduction.phrase()))
    });

    let mut notes = vec![results.paired_sentence.clone()];
    notes.extend(saving);
    notes.extend(outcome::open_question(results));
    notes.extend(judge::lines(results).iter().map(ToString::to_string));
    for gap in gaps::missing(results).into_iter().filter(|gap| !gap.unpriced) {
        let cases = counted(gap.count, if gap.critical { "critical case" } else { "case" });
        notes.push(format!("The {} is ungraded on {cases}: {}", gap.arm.name(), gap.explanation()));
    }
    let remarks = [remarks::on_outcome(results), remarks::on_answers(results), remarks::on_judge(results)];
    notes.extend(remarks.iter().flatten().map(ToString::to_string));

    blocks([
        heading(outcome::badge(&results.run)),
        text(&format!(
            "{}. {}.",
            assessment.sentence.trim_end_matches('.'),
            outcome::open_drop(assessment.open_drop_points)
        )),
        arms(results),
        table(&["State", "The bar"], clauses.collect()),
        table(&["Passes by check", "Baseline", "Candidate"], checks.collect()),
        bullets(&notes),
        format!("Evidence: `{}`", results.evidence_digest),
    ])
}

fn arms(results: &Results) -> String {
    let assessment = &results.assessment;
    let row = |arm: Arm| {
        let models = results.run.plan.arms[arm.index()].models.iter().map(|model| &model.model).join(", ");
        let passes = [assessment.baseline_pass_count, assessment.pass_count][arm.index()];
        let p95 = results.answers.get(arm.index()).and_then(|answers| answers.latency_p95_ms);
        vec![
            format!("{} ({})", text(&models), arm.name()),
            format!("{} of {}", grouped(passes), grouped(assessment.case_count)),
            per_thousand(results.run.summary.as_ref(), arm),
            p95.map_or_else(String::new, |millis| format!("{} ms", grouped(millis))),
        ]
    };
    table(&["Model", "Passed", "Per 1,000 cases", "p95 latency"], Arm::BOTH.map(row).to_vec())
}

fn per_thousand(summary: Option<&RunSummary>, arm: Arm) -> String {
    let cost =
        summary.and_then(|summary| [summary.baseline, summary.candidate][arm.index()].nano_usd_per_thousand_cases);
    cost.map_or_else(String::new, |cost| text(&cost.roughly().to_string()))
}

pub fn from_shortlist(shortlist: &Shortlist) -> String {
    let rows = shortlist.candidates.iter().map(|candidate| {
        vec![
            text(&candidate.name),
            words::standing(shortlist, candidate).1.to_owned(),
            grouped(candidate.cases_run()),
            words::change(candidate).map_or_else(String::new, |(change, interval)| format!("{change} ({interval})")),
            per_thousand(candidate.summary.as_ref(), Arm::Candidate),
            text(&words::reason(shortlist, candidate)),
        ]
    });
    let mut notes = words::remarks(shortlist).into_iter().map(|(_, remark)| remark).collect_vec();
    notes.push(format!("It took {}.", words::calls(shortlist)));
    blocks([
        heading(words::badge(shortlist)),
        text(&words::answer(shortlist).text()),
        table(&["Candidate", "Outcome", "Cases", "Change in points", "Per 1,000 cases", "Why"], rows.collect()),
        bullets(&notes),
    ])
}

/// A refusal's own words can quote a case or a file's path, so they stay in the job's log.
pub fn from_refusal(refusal: &Refusal) -> String {
    blocks([
        heading((Tone::Warn, "No result")),
        format!("The comparison did not finish (`{}`). The command's output says why.", refusal.code),
    ])
}

fn heading((tone, outcome): (Tone, &str)) -> String {
    let mark = match tone {
        Tone::Good => "✅",
        Tone::Bad => "❌",
        Tone::Warn => "⚠️",
        _ => "ℹ️",
    };
    format!("### {mark} Switchproof: {outcome}")
}

/// Its cells are Markdown already.
fn table(headings: &[&str], rows: Vec<Vec<String>>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let rows = rows.iter().map(|cells| format!("| {} |", cells.join(" | "))).join("\n");
    format!("| {} |\n|{}\n{rows}", headings.join(" | "), "---|".repeat(headings.len()))
}

fn bullets(sentences: &[String]) -> String {
    sentences.iter().map(|sentence| format!("- {}", text(sentence))).join("\n")
}

fn blocks(blocks: impl IntoIterator<Item = String>) -> String {
    blocks.into_iter().filter(|block| !block.is_empty()).join("\n\n") + "\n"
}

/// Writes words so that they show as they are, on one line.
///
/// GitHub finds mentions, issue numbers, emoji and bare addresses after it has undone the escapes. So each of those is
/// broken up with a character that has no width.
fn text(words: &str) -> String {
    let words = words.trim();
    let list_number = words.find(|letter: char| !letter.is_ascii_digit());
    let mut written = String::new();
    for (at, letter) in words.char_indices() {
        let (before, after) = (&words[..at], &words[at + letter.len_utf8()..]);
        let breaks_up = match letter {
            '@' | '#' => true,
            ':' => !after.starts_with(' '),
            '.' => before.ends_with("www"),
            _ => false,
        };
        let is_markup = match letter {
            '-' | '+' | '=' => at == 0,
            '.' | ')' => list_number == Some(at),
            _ => "\\`*_~[]<>|&#$".contains(letter),
        };
        if is_markup {
            written.push('\\');
        }
        written.push(if letter.is_control() { ' ' } else { letter });
        if breaks_up {
            written.push('\u{200b}');
        }
    }
    written
}
