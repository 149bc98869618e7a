//! Validating an answer against a JSON Schema: a given one, or those that its request carries.

use std::{
    borrow::Cow,
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use jsonschema::{PatternOptions, Validator, error::ValidationErrorKind};
use serde_json::Value;

use super::{
    check::CheckState,
    finding::{FieldDifference, Finding, MOST_DIFFERENCES},
};
use crate::{
    providers::chat::{Answer, ChatRequest},
    refusal::Refusal,
    text::preview,
};

/// A pattern may look ahead, as generated schemas' often do, so its backtracking needs a limit.
const BACKTRACK_LIMIT: usize = 100_000;
/// A sample's cases share a few schemas. One in which each has its own must not keep them all.
const MOST_KEPT_VALIDATORS: usize = 64;
static ANYTHING: Value = Value::Bool(true);

/// Fetches nothing: a reference to another document makes the schema unusable.
fn compile(schema: &Value) -> Result<Validator, String> {
    let patterns = PatternOptions::fancy_regex().backtrack_limit(BACKTRACK_LIMIT);
    let options = jsonschema::options().offline().should_validate_formats(true).with_pattern_options(patterns);
    options.build(schema).map_err(|error| preview(&error.to_string()))
}

/// Holds what a request says that its answer must look like.
pub(super) struct Contract<'a>(Cow<'a, ChatRequest>);

impl<'a> Contract<'a> {
    pub fn new(request: &'a ChatRequest) -> Self {
        Self(request.in_chat_shape())
    }

    pub fn is_empty(&self) -> bool {
        self.response().is_none() && self.tools().next().is_none()
    }

    pub fn response(&self) -> Option<&Value> {
        let format = self.0.get("response_format").filter(|format| format["type"] != "text");
        format.map(|format| format["json_schema"].get("schema").unwrap_or(&ANYTHING))
    }

    /// Lists each tool on offer by name, with the schema of its arguments unless it takes free text.
    fn tools(&self) -> impl Iterator<Item = (&str, Option<&Value>)> {
        let listed = ["tools", "functions"].into_iter().filter_map(|member| self.0.get(member)?.as_array());
        listed.flatten().filter_map(|tool| match tool.get("custom") {
            Some(custom) => Some((custom["name"].as_str()?, None)),
            None => {
                let function = tool.get("function").unwrap_or(tool);
                let parameters = function.get("parameters").filter(|parameters| !parameters.is_null());
                Some((function["name"].as_str()?, Some(parameters.unwrap_or(&ANYTHING))))
            }
        })
    }

    pub fn tool_names(&self) -> impl Iterator<Item = &str> {
        self.tools().map(|(name, _)| name)
    }

    fn demands_a_call(&self) -> bool {
        self.0.get("tool_choice").is_some_and(|choice| choice == "required" || choice["function"].is_object())
    }
}

pub(super) struct SchemaCheck {
    given: Option<Validator>,
    compiled: Mutex<HashMap<Value, Arc<Validator>>>,
}

impl SchemaCheck {
    pub fn new(given: Option<&Value>) -> Result<Self, Refusal> {
        let unusable = |cause| Refusal::invalid(format!("This is not a usable JSON Schema: {cause}.")).at("schema");
        Ok(Self { given: given.map(compile).transpose().map_err(unusable)?, compiled: Mutex::default() })
    }

    pub fn is_given(&self) -> bool {
        self.given.is_some()
    }

    /// Says what is wrong with the first of a request's schemas that cannot be used.
    pub fn fault(&self, contract: &Contract) -> Option<String> {
        let tools = contract.tools().filter_map(|(_, schema)| schema);
        contract.response().into_iter().chain(tools).find_map(|schema| self.validator(schema).err())
    }

    fn validator(&self, schema: &Value) -> Result<Arc<Validator>, String> {
        let mut compiled = self.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(validator) = compiled.get(schema) {
            return Ok(validator.clone());
        }
        if compiled.len() >= MOST_KEPT_VALIDATORS {
            compiled.clear();
        }
        let validator = Arc::new(compile(schema)?);
        compiled.insert(schema.clone(), validator.clone());
        Ok(validator)
    }

    pub fn check(&self, request: Option<&ChatRequest>, answer: &Answer) -> Finding {
        let finding = match (&self.given, request.map(Contract::new)) {
            (Some(validator), _) if answer.tool_calls.is_empty() => Ok(validate(validator, "", &answer.text)),
            (Some(validator), _) => {
                let mut findings =
                    answer.tool_calls.iter().map(|call| validate(validator, &call.name, call.arguments_json()));
                Ok(findings.find(|finding| finding.state != CheckState::Passed).unwrap_or(Finding::PASSED))
            }
            (None, Some(contract)) if !contract.is_empty() => self.check_contract(&contract, answer),
            (None, _) => Ok(Finding::NOT_APPLICABLE),
        };
        finding.unwrap_or_else(|cause| {
            Finding::new(CheckState::Unknown, format!("The request's schema is unusable: {cause}."))
        })
    }

    fn check_contract(&self, contract: &Contract, answer: &Answer) -> Result<Finding, String> {
        for call in &answer.tool_calls {
            let finding = match contract.tools().find(|(name, _)| *name == call.name) {
                Some((_, Some(schema))) => validate(&*self.validator(schema)?, &call.name, call.arguments_json()),
                Some((_, None)) => Finding::PASSED,
                None => Finding::failed(format!("It calls {}, which the request does not offer.", preview(&call.name))),
            };
            if finding.state != CheckState::Passed {
                return Ok(finding);
            }
        }
        Ok(match contract.response() {
            _ if !answer.tool_calls.is_empty() => Finding::PASSED,
            _ if contract.demands_a_call() => Finding::failed("The request demands a tool call, and it makes none."),
            Some(schema) => validate(&*self.validator(schema)?, "", &answer.text),
            None => Finding::PASSED,
        })
    }
}

/// `tool` is empty for an answer's own text.
fn validate(validator: &Validator, tool: &str, json: &str) -> Finding {
    let subject = if tool.is_empty() { "The answer".to_owned() } else { format!("The call to {}", preview(tool)) };
    let Ok(instance) = serde_json::from_str::<Value>(json) else {
        return Finding::failed(format!("{subject} is not JSON."));
    };
    if validator.is_valid(&instance) {
        return Finding::PASSED;
    }
    let mut first_cause = None;
    let mut differences = Vec::new();
    for error in validator.iter_errors(&instance).take(MOST_DIFFERENCES) {
        let path = format!("{tool}{}", error.instance_path());
        let (field, got) = match error.kind() {
            ValidationErrorKind::Required { property } => {
                (format!("{path}/{}", property.as_str().unwrap_or_default()), None)
            }
            _ if path.is_empty() => ("/".to_owned(), Some(preview(json))),
            _ => (path, Some(preview(&error.instance().to_string()))),
        };
        let cause = preview(&error.masked_with("the value").to_string());
        first_cause.get_or_insert_with(|| format!("{} ({cause})", preview(&field)));
        differences.push(FieldDifference { field: preview(&field), expected: Some(format!("Schema: {cause}")), got });
    }
    let why = format!("{subject} breaks its schema at {}.", first_cause.unwrap_or_default());
    Finding { differences, ..Finding::failed(why) }
}
