//! Applies a scorer's free checks to answers. Runs, reviews, trials and `verify` all grade through here.

use regex::Regex;
use url::Url;

use super::{
    check::{Check, CheckKind, CheckResult, CheckState, MOST_CHECKS},
    finding::Finding,
    formatting::between_brackets,
    http,
    json::{Leniency, is_json},
    label::{LabelCheck, LabelRules},
    match_settings::MatchSettings,
    pattern,
    question::{Expected, Question},
    schema::{Contract, SchemaCheck},
    tool_calls,
    verdict::MachineVerdict,
};
use crate::{
    limits,
    providers::{
        call::Reason,
        chat::{Answer, ChatRequest, Finish, ToolCall},
    },
    refusal::Refusal,
    require,
    text::{counted, grouped, preview},
};

/// Parsed JSON takes many times the memory of its text. This is four times the largest expected answer.
const LARGEST_PARSED_ANSWER: usize = limits::MB;

pub struct Grader {
    checks: Vec<(CheckKind, Compiled)>,
}

enum Compiled {
    Label(LabelCheck),
    Json { leniency: Leniency, ignore_formatting: bool },
    Schema(SchemaCheck),
    ToolCalls(Leniency),
    Pattern { regex: Regex, absent: bool },
    Length { least: usize, most: usize },
    Http(Url),
}

/// Holds what each of the checks that need an answer key would go by, in one case.
struct Keys<'a> {
    label: Option<&'a str>,
    json: Option<&'a str>,
    calls: Option<Vec<ToolCall>>,
}

impl Grader {
    pub fn new(checks: &[Check], label_rules: LabelRules) -> Result<Self, Refusal> {
        let too_many = format!("A scorer holds at most {MOST_CHECKS} checks.");
        require!(checks.len() <= MOST_CHECKS, Refusal::invalid(too_many).at("checks"));
        let compiled = checks.iter().map(|check| Ok((check.kind(), compile(check, label_rules)?)));
        Ok(Self { checks: compiled.collect::<Result<_, Refusal>>()? })
    }

    pub fn is_empty(&self) -> bool {
        self.checks.is_empty()
    }

    pub fn has(&self, kind: CheckKind) -> bool {
        self.checks.iter().any(|(held, _)| *held == kind)
    }

    pub fn reads_request(&self) -> bool {
        self.checks.iter().any(|(_, check)| match check {
            Compiled::Schema(schema) => !schema.is_given(),
            other => matches!(other, Compiled::Http(_)),
        })
    }

    /// Lists the endpoints to ask, each with the place of its check. Their findings are unknown until they are asked.
    pub fn endpoints(&self) -> impl Iterator<Item = (usize, &Url)> {
        self.checks.iter().enumerate().filter_map(|(place, (_, check))| match check {
            Compiled::Http(url) => Some((place, url)),
            _ => None,
        })
    }

    /// Returns one finding for each check, in their order. Its work is bounded, but can take a good part of a second.
    pub fn grade(&self, question: &Question, answer: &Answer, finish: Finish) -> Vec<Finding> {
        let keys = self.keys(question);
        let size = answer.text.len() + answer.tool_calls.iter().map(|call| call.arguments.len()).sum::<usize>();
        let finding = |check: &Compiled| match check {
            Compiled::Json { .. } | Compiled::Schema(_) | Compiled::ToolCalls(_) if size > LARGEST_PARSED_ANSWER => {
                Some(Finding::new(
                    CheckState::Unknown,
                    "The answer is over 1 MB, which is too large to compare as JSON.",
                ))
            }
            Compiled::Label(check) => self.label_for(check, question, &keys).map(|label| check.check(answer, label)),
            Compiled::Json { leniency, ignore_formatting } => {
                keys.json.map(|expected| check_json(expected, answer, leniency, *ignore_formatting))
            }
            Compiled::Schema(schema) => Some(schema.check(question.request, answer)),
            Compiled::ToolCalls(leniency) => {
                keys.calls.as_ref().map(|expected| tool_calls::compare(expected, &answer.tool_calls, leniency))
            }
            Compiled::Pattern { regex, absent } => Some(check_pattern(regex, *absent, &answer.to_text())),
            Compiled::Length { least, most } => Some(check_length(*least, *most, &answer.to_text(), finish)),
            Compiled::Http(_) => Some(Finding::new(CheckState::Unknown, "The endpoint was not asked.")),
        };
        self.checks.iter().map(|(_, check)| finding(check).unwrap_or(Finding::NOT_APPLICABLE)).collect()
    }

    /// A failed check decides, whatever became of the others. `None` leaves the verdict to the judge.
    pub fn verdict(&self, results: &[CheckResult], has_judge: bool) -> Option<MachineVerdict> {
        let with_state = |state| results.iter().position(|result| result.state == state);
        if results.iter().any(|result| result.state.is_failure()) {
            return Some(MachineVerdict::checked(false));
        }
        Some(match with_state(CheckState::Unknown).and_then(|place| self.checks.get(place)) {
            Some((CheckKind::Http, _)) => MachineVerdict::unknown(Reason::CheckEndpointFailed),
            Some(_) => MachineVerdict::unknown(Reason::CheckTooCostly),
            None if has_judge => return None,
            None if with_state(CheckState::Passed).is_some() => MachineVerdict::checked(true),
            None => MachineVerdict::unknown(Reason::NoCheckApplies),
        })
    }

    /// Gives each part of an answer key to the check that suits it, so that one sample can mix labels, JSON and calls.
    fn keys<'a>(&self, question: &Question<'a>) -> Keys<'a> {
        let Some(expected) = question.expected else {
            let is_for_json = |label: &&str| self.has(CheckKind::Json) && self.is_for_json(label);
            return Keys { label: question.label, json: question.label.filter(is_for_json), calls: None };
        };
        let checks_calls = self.has(CheckKind::ToolCalls);
        let form = match checks_calls || self.has(CheckKind::Label) {
            true => Expected::read(expected),
            false => Expected::Json,
        };
        let json = Some(expected).filter(|text| self.has(CheckKind::Json) && self.is_for_json(text));
        match form {
            Expected::ToolCalls(calls) if checks_calls => {
                Keys { label: question.label, json: None, calls: Some(calls) }
            }
            // An answer that is expected in words or as JSON is expected to make no call.
            _ => Keys {
                label: question.label.or(Some(expected).filter(|_| json.is_none() && !checks_calls)),
                json,
                calls: checks_calls.then(Vec::new),
            },
        }
    }

    /// A bare number or word is JSON too, but where there is a label check it is a label.
    fn is_for_json(&self, key: &str) -> bool {
        is_json(key) && (key.trim_start().starts_with(['{', '[']) || !self.has(CheckKind::Label))
    }

    /// A whole answer cannot both equal a short label and be the expected JSON or calls, so those checks take it over.
    fn label_for<'a>(&self, check: &LabelCheck, question: &Question, keys: &Keys<'a>) -> Option<&'a str> {
        let expects_calls = keys.calls.as_ref().is_some_and(|calls| !calls.is_empty());
        let is_taken_over = check.takes_whole_answer() && (keys.json.is_some() || expects_calls);
        let is_label_taken = keys.json.is_some() && question.expected.is_none();
        keys.label.filter(|_| !is_taken_over && !is_label_taken)
    }

    /// Says which of the checks apply to a case, or why the case cannot be graded by them.
    pub fn fit(&self, question: &Question) -> Result<Vec<bool>, String> {
        let keys = self.keys(question);
        let mut applies = Vec::new();
        for (_, check) in &self.checks {
            applies.push(match check {
                Compiled::Label(check) => match self.label_for(check, question, &keys) {
                    Some(label) if !check.can_match(label) => return Err("no answer could match its label".to_owned()),
                    label => label.is_some(),
                },
                Compiled::Json { leniency, .. } => match keys.json {
                    Some(json) if leniency.parse(json).is_none() => {
                        return Err("its JSON is nested too deeply".to_owned());
                    }
                    json => json.is_some(),
                },
                Compiled::ToolCalls(_) => keys.calls.is_some(),
                Compiled::Schema(schema) if !schema.is_given() => {
                    let contract = question.request.map(Contract::new).filter(|contract| !contract.is_empty());
                    if let Some(cause) = contract.as_ref().and_then(|contract| schema.fault(contract)) {
                        return Err(format!("its request's schema is unusable ({cause})"));
                    }
                    contract.is_some()
                }
                _ => true,
            });
        }
        let reads_json = self.has(CheckKind::Json) || self.has(CheckKind::ToolCalls);
        if reads_json && question.expected.map(Expected::read) == Some(Expected::BrokenJson) {
            return Err("its expected answer starts as JSON and is not valid JSON".to_owned());
        }
        Ok(applies)
    }

    pub fn kinds(&self) -> impl Iterator<Item = CheckKind> {
        self.checks.iter().map(|(kind, _)| *kind)
    }
}

/// Says whether a request gives a schema or tools that its answer can be checked against.
pub fn has_schemas(request: &ChatRequest) -> bool {
    !Contract::new(request).is_empty()
}

fn compile(check: &Check, label_rules: LabelRules) -> Result<Compiled, Refusal> {
    Ok(match check.clone() {
        Check::Label { pattern, pointer, tool, compare, ignore_formatting } => {
            let settings = MatchSettings { pattern, pointer, tool, compare };
            Compiled::Label(LabelCheck::new(settings, label_rules, ignore_formatting)?)
        }
        Check::Json { any_order, ignore_case, tolerance, ignore, ignore_formatting } => {
            Compiled::Json { leniency: Leniency::new(any_order, ignore_case, tolerance, &ignore)?, ignore_formatting }
        }
        Check::Schema { schema } => Compiled::Schema(SchemaCheck::new(schema.as_ref())?),
        Check::ToolCalls { any_order, ignore_case, tolerance, ignore } => {
            Compiled::ToolCalls(Leniency::new(any_order, ignore_case, tolerance, &ignore)?)
        }
        Check::Pattern { pattern, absent, ignore_case } => {
            require!(!pattern.is_empty(), Refusal::invalid("Enter the text or pattern to look for.").at("pattern"));
            Compiled::Pattern { regex: pattern::compile(&pattern, ignore_case)?, absent }
        }
        Check::Length { min_chars, max_chars } => {
            let (least, most) = (min_chars.unwrap_or(0) as usize, max_chars.unwrap_or(u32::MAX) as usize);
            require!(least <= most, Refusal::invalid("The least length is above the greatest.").at("min_chars"));
            Compiled::Length { least, most }
        }
        Check::Http { url } => Compiled::Http(http::parse_url(&url)?),
    })
}

fn check_json(expected: &str, answer: &Answer, leniency: &Leniency, ignore_formatting: bool) -> Finding {
    if let Some(call) = answer.tool_calls.first() {
        return Finding::failed(format!("It calls {}, where JSON was expected.", preview(&call.name)));
    }
    if answer.text.trim() == expected.trim() {
        return Finding::PASSED;
    }
    let bare = leniency.parse(&answer.text);
    let is_wrapped = bare.is_none();
    let Some(got) = bare.or_else(|| leniency.parse(between_brackets(&answer.text)?)) else {
        return Finding::failed("The answer is not JSON.");
    };
    let mut differences = Vec::new();
    leniency.differences("", leniency.parse(expected).as_ref(), Some(&got), &mut differences);
    if differences.is_empty() && is_wrapped {
        return Finding::formatting(ignore_formatting);
    }
    let why = format!("It differs from the expected JSON in {}.", counted(differences.len(), "field"));
    Finding::from_differences(differences, &why)
}

fn check_pattern(regex: &Regex, absent: bool, text: &str) -> Finding {
    match (regex.find(text), absent) {
        (Some(found), true) => Finding::failed(format!("It holds “{}”.", preview(found.as_str()))),
        (None, false) => Finding::failed("Nothing in it matches the pattern."),
        (Some(_), false) | (None, true) => Finding::PASSED,
    }
}

fn check_length(least: usize, most: usize, text: &str, finish: Finish) -> Finding {
    let length = text.trim().chars().count();
    let has = counted(length, "character");
    match finish {
        Finish::CutOff => Finding::failed("It was cut off at the output limit."),
        _ if length < least => Finding::failed(format!("It has {has}, and needs {}.", grouped(least))),
        _ if length > most => Finding::failed(format!("It has {has}, and may have {}.", grouped(most))),
        _ => Finding::PASSED,
    }
}
