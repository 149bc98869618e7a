//! The comparison file: its tables, and what they ask for.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use itertools::Itertools;
use serde::{Deserialize, Deserializer, de};
use serde_json::{Map, Value, json};
use switchproof_domain::{
    cases::{
        import::{Import, Mapping},
        sample::ComparisonKind,
    },
    grading::{check::Check, judge::JudgeMode, match_settings::MatchSettings},
    money::{MicroUsd, pricing::Price},
    providers::connection::Dialect,
    refusal::Refusal,
    releases::prompt::SystemMode,
    require,
    runs::{rule::Rule, shortlists::request::require_candidate_count, stop_early::StopEarly},
};
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use super::blame::on_line;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tables {
    /// What the portal calls the comparison. Left out, it is the file's name.
    pub name: Option<String>,
    #[serde(deserialize_with = "dollars")]
    pub ceiling_usd: MicroUsd,
    stop_early: Option<bool>,
    pub concurrency: Option<u32>,
    pub timeout_seconds: Option<u32>,
    pub second_tries: Option<u32>,
    pub cases: CasesTable,
    pub baseline: ModelTable,
    pub candidate: Option<ModelTable>,
    /// These make the comparison a shortlist.
    #[serde(default)]
    pub candidates: Vec<ModelTable>,
    pub judge: Option<ModelTable>,
    pub scorer: Option<MatchSettings>,
    #[serde(default)]
    pub checks: Vec<Check>,
    rule: Option<Rule>,
}

#[derive(Deserialize)]
pub struct CasesTable {
    pub file: PathBuf,
    #[serde(flatten)]
    pub mapping: Mapping,
    /// An unknown key is kept so that it can be refused by its line, which serde loses in a flattened table.
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelTable {
    /// Results call it this. Left out, it is the model's name.
    pub name: Option<String>,
    pub dialect: Dialect,
    #[serde(default)]
    pub base_url: String,
    pub api_key_env: Option<String>,
    /// Maps each extra header to the variable that holds its value.
    #[serde(default)]
    pub headers_env: BTreeMap<String, String>,
    pub model: String,
    pub family: Option<String>,
    /// The system prompt, or for a judge the rubric.
    pub system: Option<String>,
    #[serde(default)]
    pub system_mode: SystemMode,
    pub max_output_tokens: Option<u32>,
    pub context_tokens: Option<u32>,
    pub price: Option<Price>,
    #[serde(default)]
    parameters: Map<String, Value>,
    #[serde(default)]
    drop_parameters: Vec<String>,
    pub max_answer_bytes: Option<u32>,
    pub mode: Option<JudgeMode>,
    pub known_verdicts: Option<PathBuf>,
    /// Takes the cases' served answers as the baseline's, and buys none. Left out, it takes those that stand.
    pub recorded: Option<bool>,
}

impl ModelTable {
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.model).trim()
    }

    /// TOML has no `null`, with which a route drops a parameter.
    pub fn parameters(&self) -> Map<String, Value> {
        let dropped = self.drop_parameters.iter().map(|name| (name.clone(), Value::Null));
        self.parameters.clone().into_iter().chain(dropped).collect()
    }
}

fn dollars<'de, D: Deserializer<'de>>(amount: D) -> Result<MicroUsd, D::Error> {
    String::deserialize(amount)?.parse().map_err(de::Error::custom)
}

pub struct File {
    pub tables: Tables,
    pub path: PathBuf,
    pub text: String,
}

impl File {
    pub fn read(path: &Path) -> Result<Self, Refusal> {
        let text = std::fs::read_to_string(path)
            .map_err(|error| Refusal::invalid(format!("Cannot read {}: {error}.", path.display())))?;
        let tables = parse(&text).map_err(|error| {
            let fix = match error.message() {
                message if message.ends_with("expected a string") => " Put it in quotes.",
                message if message.ends_with("expected u32") => " Write a whole number, with no quotes or unit.",
                message if message.starts_with("missing field") => " Add it.",
                _ => "",
            };
            let offset = error.span().map_or(0, |span| span.start);
            on_line(path, &text, offset, Refusal::invalid(format!("{}.{fix}", error.message())))
        })?;
        let file = Self { tables, path: path.to_owned(), text };
        if let Some(key) = file.tables.cases.unknown.keys().next() {
            let keys = json!(Mapping::default()).as_object().into_iter().flat_map(Map::keys).join("`, `");
            let detail = format!("unknown field `{key}`, expected one of `file`, `{keys}`.");
            return Err(file.blame("cases", Refusal::invalid(detail).at(key)));
        }
        file.check_candidates()?;
        Ok(file)
    }

    /// Takes a file that was written for the user, whose lines would mean nothing to them.
    pub fn proposed(text: &str) -> Result<Self, Refusal> {
        let tables = parse(text).map_err(|error| Refusal::invalid(error.message().to_owned()))?;
        let file = Self { tables, path: PathBuf::new(), text: String::new() };
        file.check_candidates()?;
        Ok(file)
    }

    fn check_candidates(&self) -> Result<(), Refusal> {
        let Tables { candidate, candidates, stop_early, .. } = &self.tables;
        if candidates.is_empty() {
            let missing = Refusal::invalid("missing field `candidate`. Add it, or [[candidates]] for a shortlist.");
            require!(candidate.is_some(), on_line(&self.path, &self.text, 0, missing));
            return Ok(());
        }
        let both = Refusal::invalid("Give one [candidate] or several [[candidates]], and not both.");
        require!(candidate.is_none(), self.blame("candidate", both));
        require_candidate_count(candidates.len()).map_err(|refusal| self.blame("", refusal))?;
        let always = Refusal::invalid("A shortlist always stops early. Remove `stop_early`.").at("stop_early");
        require!(*stop_early != Some(false), self.blame("", always));
        for (place, table) in candidates.iter().enumerate() {
            let twice = format!("Two candidates are called “{}”. Give each a `name` of its own.", table.name());
            let is_new = candidates[..place].iter().all(|earlier| earlier.name() != table.name());
            require!(is_new, self.blame(&candidate_table(place), Refusal::invalid(twice).at("name")));
        }
        Ok(())
    }

    pub fn kind(&self) -> ComparisonKind {
        if self.tables.judge.is_some() { ComparisonKind::Judged } else { ComparisonKind::Labeled }
    }

    /// Returns the judge's mode. Where the file names none, cases that have no notes at all are judged pairwise.
    pub fn judge_mode(&self, cases: &Import) -> JudgeMode {
        let has_notes = cases.cases.iter().any(|case| case.is_gradable_as(ComparisonKind::Judged));
        let named = self.tables.judge.as_ref().and_then(|judge| judge.mode);
        named.unwrap_or(if has_notes { JudgeMode::Notes } else { JudgeMode::Pairwise })
    }

    /// Returns the file's bar. Where that names neither a count nor a margin, the proposal fills in what it leaves out.
    pub fn rule(&self, case_count: i64) -> Rule {
        let rule = match &self.tables.rule {
            None => Rule::proposed(self.kind(), case_count),
            Some(given) if self.has_key("rule", "max_unknown_cases") => {
                Rule { max_unknown_cases: given.max_unknown_cases, ..given.or_proposed(case_count) }
            }
            Some(given) => given.or_proposed(case_count),
        };
        // Nobody is there to audit, so only a file that asks for an audit gets one.
        let audit_cases = self.tables.rule.as_ref().and_then(|given| given.audit_cases);
        let given = self.tables.rule.as_ref().filter(|_| self.has_key("rule", "planted_faults"));
        Rule { audit_cases, planted_faults: given.unwrap_or(&rule).planted_faults, ..rule }
    }

    /// A file that leaves its margin to the proposal leaves this to it too.
    pub fn stops_early(&self, case_count: i64) -> bool {
        let names_a_margin = self.tables.rule.as_ref().is_some_and(|given| given.max_drop_points.is_some());
        self.tables.stop_early.unwrap_or(!names_a_margin && StopEarly::is_proposed(&self.rule(case_count), case_count))
    }

    fn has_key(&self, table: &str, key: &str) -> bool {
        DeTable::parse(&self.text)
            .is_ok_and(|root| root.get_ref().get(table).is_some_and(|table| table.get_ref().get(key).is_some()))
    }

    pub fn name(&self) -> String {
        let stem = || self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        self.tables.name.clone().unwrap_or_else(stem)
    }
}

/// Names one of the `[[candidates]]`, counted from zero, as [`File::blame`] takes it.
pub fn candidate_table(place: usize) -> String {
    format!("candidates.{place}")
}

/// Reads the file into the API's own types, which want a rule to name its kind and an amount to be a string.
fn parse(text: &str) -> Result<Tables, toml::de::Error> {
    let mut root = DeTable::parse(text)?;
    let kind = if root.get_ref().contains_key("judge") { ComparisonKind::Judged } else { ComparisonKind::Labeled };
    if let Some(rule) = root.get_mut().get_mut("rule") {
        let span = rule.span();
        if let DeValue::Table(rule) = rule.get_mut() {
            let kind = Spanned::new(span.clone(), DeValue::String(kind.as_str().into()));
            rule.insert(Spanned::new(span, "kind".into()), kind);
        }
    }
    quote_amounts(root.get_mut(), false);
    Tables::deserialize(toml::de::Deserializer::from(root))
}

/// Takes an amount that is written as a number digit for digit, so that it never passes through a float.
fn quote_amounts(table: &mut DeTable<'_>, in_price: bool) {
    for (key, value) in table.iter_mut() {
        let key: &str = key.get_ref();
        let is_amount = key == "ceiling_usd" || (in_price && key != "above_tokens");
        let digits = match value.get_mut() {
            DeValue::Integer(number) if is_amount => number.to_string(),
            DeValue::Float(number) if is_amount => number.to_string(),
            DeValue::Table(inner) if key != "parameters" => {
                quote_amounts(inner, in_price || key == "price");
                continue;
            }
            DeValue::Array(tables) if key == "candidates" => {
                for table in tables.iter_mut() {
                    if let DeValue::Table(inner) = table.get_mut() {
                        quote_amounts(inner, false);
                    }
                }
                continue;
            }
            _ => continue,
        };
        *value.get_mut() = DeValue::String(digits.into());
    }
}
