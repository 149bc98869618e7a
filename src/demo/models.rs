//! The simulated models. They match words against the system prompt, each as carefully as its skill allows, so
//! changing a prompt or a case changes what they answer. They never see an answer key.

use std::{collections::HashSet, time::Duration};

use itertools::Itertools;
use serde_json::json;
use switchproof_domain::{
    money::{Rate, pricing::Price},
    providers::chat::{Answer, ChatRequest},
};

use super::structured;

pub struct Model {
    pub name: &'static str,
    pub family: &'static str,
    /// US cents per million input tokens. Output costs five times as much.
    input_cents: i64,
    /// About how long it takes to start answering.
    pub delay: Duration,
    /// It is billed for this many tokens of reasoning before each answer.
    pub reasoning_tokens: u32,
    skill: Skill,
}

#[derive(Clone, Copy, PartialEq)]
enum Skill {
    /// Goes by what a ticket ends on, and gives a policy with its conditions.
    Careful,
    /// Weighs every word of a ticket alike, and gives only what was asked.
    Brisk,
    /// Stops reading after this many words.
    Hasty(usize),
}

const fn model(name: &'static str, family: &'static str, input_cents: i64, millis: u64, skill: Skill) -> Model {
    Model { name, family, input_cents, delay: Duration::from_millis(millis), reasoning_tokens: 0, skill }
}

pub const LARGE: Model = model("sim-heron-large", "heron", 500, 70, Skill::Careful);
pub const SMALL: Model = model("sim-heron-small", "heron", 100, 25, Skill::Brisk);
pub const JUDGE: Model = model("sim-owl-judge", "owl", 200, 30, Skill::Careful);
pub const TINY: Model = model("sim-wren-tiny", "wren", 10, 10, Skill::Hasty(5));
pub const MINI: Model = model("sim-wren-mini", "wren", 30, 15, Skill::Hasty(9));
pub const REASONING: Model =
    Model { reasoning_tokens: 220, ..model("sim-finch-reasoning", "finch", 40, 60, Skill::Careful) };
pub const MEDIUM: Model = model("sim-heron-medium", "heron", 280, 45, Skill::Careful);
pub const ALL: [Model; 7] = [LARGE, MEDIUM, SMALL, REASONING, MINI, TINY, JUDGE];

impl Model {
    pub fn price(&self) -> Price {
        let input = self.input_cents * 10_000;
        Price { input: Rate(input), output: Rate(input * 5), ..Price::default() }
    }

    pub fn answer(&self, request: &ChatRequest) -> Answer {
        if let Some(text) = ruling(&request.question()) {
            return Answer { text, tool_calls: Vec::new() };
        }
        let is_careful = self.skill == Skill::Careful;
        let tools = request.get("tools");
        let tool_calls =
            tools.map(|tools| structured::call_tools(tools, &self.read(request), is_careful)).unwrap_or_default();
        let text = match request.get("response_format") {
            _ if !tool_calls.is_empty() => String::new(),
            Some(format) => structured::extract(format, &self.read(request), is_careful).to_string(),
            None => self.answer_in_words(request),
        };
        Answer { text, tool_calls }
    }

    /// Returns as much of the question as this model reads.
    fn read(&self, request: &ChatRequest) -> String {
        let message = request.question();
        if let Skill::Hasty(words) = self.skill { message.split_whitespace().take(words).join(" ") } else { message }
    }

    fn answer_in_words(&self, request: &ChatRequest) -> String {
        let message = self.read(request);
        let system = request.turns().into_iter().filter(|turn| turn.role == "system").map(|turn| turn.text).join("\n");
        let answer = match message.strip_prefix("Reply to:") {
            Some(question) => self.reply(&system, question),
            None => self.triage(&system, &message),
        };
        answer.unwrap_or_else(|| "I am a simulated model, and my instructions do not cover that.".into())
    }

    /// Picks among the prompt's `- name: words` lines. The last one takes whatever matches none.
    fn triage(&self, system: &str, ticket: &str) -> Option<String> {
        let queues = system.lines().filter_map(|line| line.strip_prefix("- ")?.split_once(':')).collect_vec();
        let best_for = |text: &str| best(queues.iter(), |(_, words)| words, &stems(text));
        let ending = sentences(ticket).last().filter(|_| self.skill == Skill::Careful);
        let (name, _) = ending.and_then(best_for).or_else(|| best_for(ticket)).or(queues.last())?;
        Some((*name).to_owned())
    }

    /// Answers from the prompt's `* policy` lines.
    fn reply(&self, system: &str, question: &str) -> Option<String> {
        let asked = stems(question);
        let policy = best(system.lines().filter_map(|line| line.strip_prefix("* ")), |line| line, &asked)?;
        Some(match self.skill {
            Skill::Careful => format!("Thanks for asking. {policy}"),
            _ => sentences(policy).filter(|sentence| !stems(sentence).is_disjoint(&asked)).join(" "),
        })
    }
}

/// Returns a judge's reply, if this is a judge's prompt.
fn ruling(prompt: &str) -> Option<String> {
    // Without notes, it goes by the words of the question.
    let last_turn = fenced(prompt, "CONVERSATION")?.rsplit("user: ").next()?;
    let wanted = fenced(prompt, "REFERENCE NOTES").unwrap_or(last_turn);
    match fenced(prompt, "FIRST ANSWER").zip(fenced(prompt, "SECOND ANSWER")) {
        Some((first, second)) => Some(compare(wanted, [first, second])),
        None => Some(grade(wanted, fenced(prompt, "ANSWER")?)),
    }
}

/// Prefers the answer that has more of the wanted figures, and then the one that has clearly more of the words.
fn compare(wanted: &str, answers: [&str; 2]) -> String {
    let wanted = stems(wanted);
    let [first, second] = answers.map(|answer| {
        let (figures, words): (Vec<_>, Vec<_>) =
            stems(answer).into_iter().filter(|word| wanted.contains(word)).partition(|word| is_figure(word));
        (figures.len(), words.len())
    });
    let side = if first > second { "first" } else { "second" };
    let (winner, reason) = match (first.0 != second.0, first.1.abs_diff(second.1) > 1) {
        (true, _) => (side, format!("The {side} answer has a figure that the other gets wrong or leaves out.")),
        (_, true) => (side, format!("The {side} answer covers more of what was asked.")),
        _ => ("tie", "Both answers give the same facts.".to_owned()),
    };
    json!({ "reason": reason, "winner": winner }).to_string()
}

/// Passes an answer that is the queue which the notes open with, or has all their figures and most of their words.
fn grade(notes: &str, answer: &str) -> String {
    let (wanted, given) = (stems(notes), stems(answer));
    let missing = wanted.difference(&given).sorted().collect_vec();
    let (passed, reason) = match (notes.split_once(": "), missing.iter().find(|word| is_figure(word))) {
        (Some((queue, _)), _) if !answer.trim().contains(' ') => {
            (queue.eq_ignore_ascii_case(answer.trim()), format!("The notes put it under {}.", queue.to_lowercase()))
        }
        (_, Some(figure)) => (false, format!("The notes give the figure {figure}, and the answer leaves it out.")),
        _ if missing.len() * 2 < wanted.len() => (true, "The answer gives the facts in the notes.".into()),
        _ => (false, "Most of what the notes ask for is missing from the answer.".into()),
    };
    json!({ "reason": reason, "verdict": if passed { "pass" } else { "fail" } }).to_string()
}

/// A section of a judge's prompt, which ends only at the mark that opened it.
fn fenced<'a>(prompt: &'a str, section: &str) -> Option<&'a str> {
    let (mark, rest) = prompt.split_once(&format!("BEGIN {section} "))?.1.split_once('\n')?;
    Some(rest.split_once(&format!("\nEND {section} {mark}"))?.0)
}

/// The choice that shares the most words with what was asked, if any shares one.
fn best<T>(choices: impl Iterator<Item = T>, text: impl Fn(&T) -> &str, asked: &HashSet<String>) -> Option<T> {
    let scored = choices.map(|choice| (stems(text(&choice)).intersection(asked).count(), choice));
    scored.filter(|(shared, _)| *shared > 0).max_by_key(|(shared, _)| *shared).map(|(_, choice)| choice)
}

fn sentences(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(['.', '?', '!']).map(str::trim).filter(|sentence| !sentence.is_empty())
}

/// Figures, and the first five letters of each longer word.
fn stems(text: &str) -> HashSet<String> {
    let words = text.split(|char: char| !char.is_alphanumeric()).filter(|word| word.len() > 3 || is_figure(word));
    words.map(|word| word.to_lowercase().trim_end_matches('s').chars().take(5).collect()).collect()
}

fn is_figure(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_digit())
}
