//! Proposes checks from what a sample holds and a judge from what is on offer, and says where a chosen scorer does not suit it.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    check::{Check, CheckKind},
    grader::Grader,
    judge::Judge,
    match_settings::MatchSettings,
    question::{Expected, Question},
    schema::Contract,
    scorer::Scorer,
};
use crate::{
    money::{Rate, pricing::Price},
    refusal::{Code, Refusal},
    text::{counted, grouped},
};

/// This is $15 for a million tokens of output, which buys every large provider's workhorse.
const DEAREST_PROPOSED_JUDGE: Rate = Rate(15_000_000);

/// Ranks a model as a judge, the best highest. Price stands in for strength, up to what a workhorse costs.
pub fn rank_as_judge(price: &Price) -> (bool, i64) {
    let is_affordable = price.output <= DEAREST_PROPOSED_JUDGE;
    (is_affordable, if is_affordable { price.output.0 } else { -price.output.0 })
}

/// Gathers what a sample's cases hold. It takes them one at a time, so that they are never all in memory.
#[derive(Debug, Default)]
pub struct SampleShape {
    expects_calls: bool,
    expects_json: bool,
    has_schemas: bool,
    lacks_notes: bool,
    /// For each case that has only a label, this holds where in an answer that label would be found.
    label_places: BTreeSet<LabelPlace>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum LabelPlace {
    WholeAnswer,
    ToolName,
    Field(String),
}

impl SampleShape {
    pub fn add(&mut self, question: &Question) {
        let contract = question.request.map(Contract::new).filter(|contract| !contract.is_empty());
        self.has_schemas |= contract.is_some();
        let offers_tools = contract.as_ref().is_some_and(|contract| contract.tool_names().next().is_some());
        let Some(key) = question.expected.or(question.label) else { return };
        match Expected::read(key) {
            Expected::ToolCalls(calls) if question.expected.is_some() && (offers_tools || !calls.is_empty()) => {
                self.expects_calls = true;
            }
            Expected::ToolCalls(_) | Expected::Json => self.expects_json = true,
            // Words that are expected where tools are on offer say that no call should be made.
            Expected::Text if offers_tools && question.label.is_none() => self.expects_calls = true,
            Expected::Text | Expected::BrokenJson => {
                let label = question.label.unwrap_or(key);
                let place = contract.and_then(|contract| label_place(&contract, label));
                self.label_places.insert(place.unwrap_or(LabelPlace::WholeAnswer));
            }
        }
    }

    /// Notes a case that a judge could not grade against reference notes.
    pub fn add_case_without_notes(&mut self) {
        self.lacks_notes = true;
    }

    pub fn suits(&self, judge: &Judge) -> bool {
        !(self.lacks_notes && judge.needs_notes())
    }

    /// Returns the checks that a structured answer calls for, beside a label or a judge.
    fn structure_checks(&self) -> Vec<Check> {
        let calls = self.expects_calls.then(Check::exact_tool_calls);
        let json = self.expects_json.then(Check::exact_json);
        let schema = self.has_schemas.then_some(Check::Schema { schema: None });
        [calls, json, schema].into_iter().flatten().collect()
    }

    fn label_check(&self) -> Option<Check> {
        let settings = match Vec::from_iter(&self.label_places).as_slice() {
            [] => return None,
            [LabelPlace::ToolName] => MatchSettings { tool: true, ..MatchSettings::default() },
            [LabelPlace::Field(pointer)] => {
                MatchSettings { pointer: Some(pointer.clone()), ..MatchSettings::default() }
            }
            _ => MatchSettings::default(),
        };
        Some(Check::label(settings))
    }

    /// Plain labels get the exact scorer, and a judge stands alone unless the answers have a structure to check.
    pub fn proposal(&self, judge: Option<Judge>) -> Scorer {
        let structure = self.structure_checks();
        match judge {
            Some(judge) if structure.is_empty() => Scorer::Judge(judge),
            Some(judge) => Scorer::Checks { checks: structure, judge: Some(judge) },
            None if structure.is_empty() => Scorer::LabelExact,
            None => Scorer::Checks { checks: self.label_check().into_iter().chain(structure).collect(), judge: None },
        }
    }
}

/// Finds the tool that a label names, or the one field of the response schema that could hold it.
fn label_place(contract: &Contract, label: &str) -> Option<LabelPlace> {
    if contract.tool_names().any(|name| name == label.trim()) {
        return Some(LabelPlace::ToolName);
    }
    let properties = contract.response()?["properties"].as_object()?;
    let lists_label =
        |schema: &Value| schema["enum"].as_array().is_some_and(|words| words.iter().any(|word| word == label.trim()));
    let mut fields = properties.iter().filter(|(_, schema)| properties.len() == 1 || lists_label(schema));
    let (name, _) = fields.next().filter(|_| fields.next().is_none())?;
    Some(LabelPlace::Field(format!("/{}", name.replace('~', "~0").replace('/', "~1"))))
}

/// Follows how well a scorer suits a sample while a plan is priced, case by case.
pub struct Suitability {
    grader: Grader,
    has_judge: bool,
    shape: SampleShape,
    case_count: i64,
    /// This counts, for each check, the cases that it applies to.
    applications: Vec<i64>,
}

impl Suitability {
    pub fn new(scorer: &Scorer) -> Result<Self, Refusal> {
        let grader = scorer.grader()?;
        let applications = vec![0; grader.kinds().count()];
        Ok(Self {
            grader,
            has_judge: scorer.judge().is_some(),
            shape: SampleShape::default(),
            case_count: 0,
            applications,
        })
    }

    /// Refuses a case whose answers would all fail, or all pass, for want of a key that the checks can read.
    pub fn add(&mut self, ordinal: i64, question: &Question) -> Result<(), Refusal> {
        self.shape.add(question);
        self.case_count += 1;
        let refuse = |cause: &str| {
            let detail = format!("Case {ordinal} cannot be graded by this scorer: {cause}. Fix one of the two.");
            Refusal::new(Code::ExpectedLabelRequired, detail).at("scorer")
        };
        let applies = self.grader.fit(question).map_err(|cause| refuse(&cause))?;
        for (count, applies) in self.applications.iter_mut().zip(&applies) {
            *count += i64::from(*applies);
        }
        let reads_keys = self.grader.kinds().any(CheckKind::reads_answer_key);
        let mut applying = self.grader.kinds().zip(applies).filter(|(_, applies)| *applies);
        let is_graded = self.has_judge || applying.any(|(kind, _)| kind.reads_answer_key() || !reads_keys);
        if is_graded {
            Ok(())
        } else {
            Err(refuse("it holds no label, expected answer or schema that the checks can read"))
        }
    }

    /// Names what the scorer leaves unchecked, though none of it blocks a start.
    pub fn cautions(&self) -> Vec<String> {
        let mut cautions = Vec::new();
        for (kind, applications) in self.grader.kinds().zip(&self.applications) {
            if *applications < self.case_count {
                let share = format!("{} of {}", grouped(applications), counted(self.case_count, "case"));
                cautions.push(format!("The check “{}” has something to go by in only {share}.", kind.title()));
            }
        }
        for check in self.shape.structure_checks().iter().filter(|check| !self.grader.has(check.kind())) {
            let held = match check.kind() {
                CheckKind::ToolCalls => "expected tool calls",
                CheckKind::Json => "expected JSON",
                _ => "requests with a schema",
            };
            cautions.push(format!("The sample holds {held}, and this scorer has no “{}” check.", check.kind().title()));
        }
        cautions
    }
}
