//! The comparison file: its tables, and the line that a refusal is about.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer, de};
use serde_json::{Map, Value};
use switchproof_domain::{
    connection::Dialect, label::MatchSettings, money::MicroUsd, pricing::Price, refusal::Refusal, rule::Rule,
    sample::Kind,
};
use toml::de::DeTable;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tables {
    /// What the portal calls the comparison. Left out, it is the file's name.
    pub name: Option<String>,
    #[serde(deserialize_with = "dollars")]
    pub ceiling_usd: MicroUsd,
    pub concurrency: Option<u32>,
    pub timeout_seconds: Option<u32>,
    pub cases: CasesTable,
    pub baseline: ModelTable,
    pub candidate: ModelTable,
    pub judge: Option<ModelTable>,
    pub scorer: Option<MatchSettings>,
    rule: RuleTable,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CasesTable {
    pub file: PathBuf,
    pub input: Option<String>,
    pub template: Option<String>,
    pub system: Option<String>,
    pub label: Option<String>,
    pub notes: Option<String>,
    pub critical: Option<String>,
    pub tags: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelTable {
    pub dialect: Dialect,
    #[serde(default)]
    pub base_url: String,
    pub api_key_env: Option<String>,
    pub model: String,
    pub family: Option<String>,
    /// A judge's is its rubric.
    pub system: Option<String>,
    pub max_output_tokens: Option<u32>,
    pub context_tokens: Option<u32>,
    pub price: Option<Price>,
    #[serde(default)]
    pub parameters: Map<String, Value>,
    pub max_answer_bytes: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleTable {
    min_pass_count: Option<u32>,
    #[serde(default)]
    at_least_baseline_pass_count: bool,
    no_failure_on_critical_cases: Option<bool>,
    #[serde(default)]
    max_unknown_cases: u32,
    max_drop_points: Option<f64>,
}

fn dollars<'de, D: Deserializer<'de>>(amount: D) -> Result<MicroUsd, D::Error> {
    String::deserialize(amount)?.parse().map_err(de::Error::custom)
}

pub struct File {
    pub tables: Tables,
    pub path: PathBuf,
    text: String,
}

impl File {
    pub fn read(path: &Path) -> Result<Self, Refusal> {
        let text = std::fs::read_to_string(path)
            .map_err(|error| Refusal::invalid(format!("Cannot read {}: {error}.", path.display())))?;
        let tables = toml::from_str(&text).map_err(|error| {
            let fix = match error.message() {
                message if message.ends_with("expected a string") => " Put it in quotes.",
                message if message.starts_with("missing field") => " Add it.",
                _ => "",
            };
            let offset = error.span().map_or(0, |span| span.start);
            on_line(path, &text, offset, Refusal::invalid(format!("{}.{fix}", error.message())))
        })?;
        Ok(Self { tables, path: path.to_owned(), text })
    }

    pub fn kind(&self) -> Kind {
        if self.tables.judge.is_some() { Kind::Judged } else { Kind::Labeled }
    }

    pub fn name(&self) -> String {
        let stem = || self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        self.tables.name.clone().unwrap_or_else(stem)
    }

    pub fn rule(&self) -> Rule {
        let table = &self.tables.rule;
        Rule {
            kind: self.kind(),
            min_pass_count: table.min_pass_count,
            at_least_baseline_pass_count: table.at_least_baseline_pass_count,
            no_failure_on_critical_cases: table.no_failure_on_critical_cases.unwrap_or(true),
            max_unknown_cases: table.max_unknown_cases,
            max_drop_points: table.max_drop_points,
        }
    }

    /// Names the line of the refusal's field in `table`, or else of the table itself. The top level's name is empty.
    pub fn blame(&self, table: &str, refusal: Refusal) -> Refusal {
        match self.offset(table, refusal.field.as_deref().unwrap_or_default()) {
            Some(offset) => on_line(&self.path, &self.text, offset, refusal),
            None => refusal,
        }
    }

    /// As [`Self::blame`], for what blocks a plan, whose fields are spread over the file.
    pub fn blame_for_plan(&self, blocker: Refusal) -> Refusal {
        match blocker.field.as_deref() {
            Some("ceiling_micro_usd") => self.blame("", blocker.at("ceiling_usd")),
            Some("rule" | "min_pass_count" | "max_drop_points") => self.blame("rule", blocker),
            Some("scorer") if self.kind() == Kind::Judged => self.blame("judge", blocker.at("model")),
            _ => self.blame("", blocker),
        }
    }

    fn offset(&self, table: &str, key: &str) -> Option<usize> {
        let root = DeTable::parse(&self.text).ok()?.into_inner();
        let found = match root.get(table) {
            Some(table) => table.get_ref().get(key).unwrap_or(table),
            None => root.get(key)?,
        };
        Some(found.span().start)
    }
}

/// The line itself is not quoted: a mistaken one may hold a key.
fn on_line(path: &Path, text: &str, offset: usize, refusal: Refusal) -> Refusal {
    let line = 1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
    Refusal { detail: format!("{}, line {line}: {refusal}", path.display()), ..refusal }
}
