//! Finds the line of the comparison file that a refusal is about.

use std::path::Path;

use switchproof_domain::{
    cases::sample::ComparisonKind,
    refusal::{Code, Refusal},
    runs::refused_parameters,
};
use toml::de::DeTable;

use super::file::File;

impl File {
    /// Names the line of the refusal's field in `table`, or else of the table itself. The top level's name is empty.
    pub fn blame(&self, table: &str, refusal: Refusal) -> Refusal {
        match self.offset(table, refusal.field.as_deref().unwrap_or_default()) {
            Some(offset) => on_line(&self.path, &self.text, offset, refusal),
            None => refusal,
        }
    }

    /// Works like [`Self::blame`], for what blocks a plan, whose fields are spread over the file.
    pub fn blame_for_plan(&self, blocker: Refusal) -> Refusal {
        if let Some(table) = refused_parameters::sender(&blocker).map(str::to_owned) {
            let detail =
                format!("{blocker} To drop a parameter, list it under [{table}]: drop_parameters = [\"NAME\"].");
            return self.blame(&table, Refusal { detail, ..blocker }.at("parameters"));
        }
        match blocker.field.as_deref() {
            Some("ceiling_micro_usd") => self.blame("", blocker.at("ceiling_usd")),
            Some(
                "rule"
                | "min_pass_count"
                | "max_drop_points"
                | "max_p95_ms"
                | "tags"
                | "planted_faults"
                | "audit_cases"
                | "max_wrong_passed_percent",
            ) => self.blame("rule", blocker),
            Some("scorer") if self.kind() == ComparisonKind::Judged && blocker.code != Code::ExpectedLabelRequired => {
                self.blame("judge", blocker.at("model"))
            }
            Some("scorer") if !self.tables.checks.is_empty() => self.blame_check(0, blocker),
            _ => self.blame("", blocker),
        }
    }

    /// Names the line of the refusal's field in one of the `[[checks]]`, counted from zero.
    pub fn blame_check(&self, place: usize, refusal: Refusal) -> Refusal {
        let offset = || {
            let root = DeTable::parse(&self.text).ok()?.into_inner();
            let check = root.get("checks")?.get_ref().get(place)?;
            Some(check.get_ref().get(refusal.field.as_deref().unwrap_or_default()).unwrap_or(check).span().start)
        };
        on_line(&self.path, &self.text, offset().unwrap_or_default(), refusal)
    }

    fn offset(&self, table: &str, key: &str) -> Option<usize> {
        let root = DeTable::parse(&self.text).ok()?.into_inner();
        let found_table = match table.split_once('.') {
            Some((list, place)) => root.get(list)?.get_ref().get(place.parse::<usize>().ok()?),
            None => root.get(table),
        };
        let found = match found_table {
            Some(table) => table.get_ref().get(key).unwrap_or(table),
            None => root.get(key)?,
        };
        Some(found.span().start)
    }
}

/// The line itself is not quoted: a mistaken one may hold a key.
pub fn on_line(path: &Path, text: &str, offset: usize, refusal: Refusal) -> Refusal {
    let line = 1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
    Refusal { detail: format!("{}, line {line}: {refusal}", path.display()), ..refusal }
}
