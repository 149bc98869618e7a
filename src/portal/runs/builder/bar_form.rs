//! A bar as form fields. The builder and a definition's editor share them, through `builder/bar.html`.

use serde::Deserialize;
use switchproof_domain::{
    cases::sample::ComparisonKind,
    refusal::Refusal,
    runs::rule::{MOST_TAG_RULES, Rule, TagRule},
};

use crate::portal::Form;

const FIELDS: [&str; 9] = [
    "min_pass_count",
    "match_baseline",
    "guard_critical",
    "max_unknown_cases",
    "max_drop_points",
    "max_p95_ms",
    "planted_faults",
    "audit_cases",
    "max_wrong_passed_percent",
];
const TAG_PREFIX: &str = "bar_tag_";
/// The form has this many empty rows for tags, after those that are filled in.
const SPARE_TAG_ROWS: usize = 2;

#[derive(Deserialize)]
struct BarFields {
    min_pass_count: Option<u32>,
    #[serde(default)]
    match_baseline: bool,
    #[serde(default)]
    guard_critical: bool,
    max_unknown_cases: Option<u32>,
    max_drop_points: Option<f64>,
    max_p95_ms: Option<u32>,
    #[serde(default)]
    planted_faults: bool,
    audit_cases: Option<u32>,
    max_wrong_passed_percent: Option<u32>,
}

#[derive(Deserialize)]
struct TagFields {
    name: Option<String>,
    floor: Option<u32>,
    margin: Option<f64>,
}

/// The names of one tag's fields.
pub struct TagRow {
    pub name: String,
    pub floor: String,
    pub margin: String,
}

fn tag_field(row: usize, field: &str) -> String {
    format!("{TAG_PREFIX}{row}_{field}")
}

impl TagRow {
    fn new(row: usize) -> Self {
        Self { name: tag_field(row, "name"), floor: tag_field(row, "floor"), margin: tag_field(row, "margin") }
    }

    fn is_filled(&self, form: &Form) -> bool {
        [&self.name, &self.floor, &self.margin].iter().any(|field| !form.get(field).is_empty())
    }
}

pub fn is_field(name: &str) -> bool {
    FIELDS.contains(&name) || name.starts_with(TAG_PREFIX)
}

fn rows_in_use(form: &Form) -> usize {
    (0..MOST_TAG_RULES).rfind(|row| TagRow::new(*row).is_filled(form)).map_or(0, |last| last + 1)
}

pub fn tag_rows(form: &Form) -> Vec<TagRow> {
    (0..MOST_TAG_RULES.min(rows_in_use(form) + SPARE_TAG_ROWS)).map(TagRow::new).collect()
}

/// Returns whether the latency limit or a tag is filled in, since those are folded away until they are.
pub fn has_further_clauses(form: &Form) -> bool {
    !form.get("max_p95_ms").is_empty() || rows_in_use(form) > 0
}

/// Fills in the fields that the form does not hold yet.
pub fn with_rule(form: Form, rule: &Rule) -> Form {
    let fields = [
        ("min_pass_count", rule.min_pass_count.map(|count| count.to_string())),
        ("match_baseline", rule.at_least_baseline_pass_count.then(|| true.to_string())),
        ("guard_critical", rule.no_failure_on_critical_cases.then(|| true.to_string())),
        ("max_unknown_cases", Some(rule.max_unknown_cases.to_string())),
        ("max_drop_points", rule.max_drop_points.map(|points| points.to_string())),
        ("max_p95_ms", rule.max_p95_ms.map(|limit| limit.to_string())),
        ("planted_faults", rule.planted_faults.then(|| true.to_string())),
        ("audit_cases", rule.audit_cases.map(|cases| cases.to_string())),
        ("max_wrong_passed_percent", rule.max_wrong_passed_percent.map(|percent| percent.to_string())),
    ];
    let mut fields = fields.map(|(name, value)| (name.to_owned(), value)).to_vec();
    for (row, tag) in rule.tags.iter().enumerate() {
        let TagRow { name, floor, margin } = TagRow::new(row);
        fields.push((name, Some(tag.tag.clone())));
        fields.push((floor, tag.min_pass_percent.map(|percent| percent.to_string())));
        fields.push((margin, tag.max_drop_points.map(|points| points.to_string())));
    }
    let given = fields.into_iter().filter_map(|(name, value)| Some((name, value?)));
    given.fold(form, |form, (name, value)| form.or(&name, value))
}

/// A bar that is still the proposal for one sample's size becomes that for another's. What a person set stays.
pub fn follow_proposal(form: Form, kind: ComparisonKind, from_cases: i64, to_cases: i64) -> Form {
    match rule(&form, kind) {
        Ok(shown) if shown == shown.with_proposal(from_cases) => {
            with_rule(form.without(is_field), &shown.with_proposal(to_cases))
        }
        _ => form,
    }
}

pub fn rule(form: &Form, kind: ComparisonKind) -> Result<Rule, Refusal> {
    let bar: BarFields = form.parse()?;
    let mut tags = Vec::new();
    for row in 0..rows_in_use(form) {
        let TagFields { name, floor, margin } = form.parse_part(|field| tag_field(row, field))?;
        if name.is_some() || floor.is_some() || margin.is_some() {
            let tag = name.unwrap_or_default().trim().to_owned();
            tags.push(TagRule { tag, min_pass_percent: floor, max_drop_points: margin });
        }
    }
    // A definition's form holds the judge's fields whichever scorer is chosen.
    let is_judged = kind == ComparisonKind::Judged;
    Ok(Rule {
        kind,
        min_pass_count: bar.min_pass_count,
        at_least_baseline_pass_count: bar.match_baseline,
        no_failure_on_critical_cases: bar.guard_critical,
        max_unknown_cases: bar.max_unknown_cases.unwrap_or(0),
        max_drop_points: bar.max_drop_points,
        max_p95_ms: bar.max_p95_ms,
        tags,
        planted_faults: is_judged && bar.planted_faults,
        audit_cases: bar.audit_cases.filter(|_| is_judged),
        max_wrong_passed_percent: bar.max_wrong_passed_percent.filter(|_| is_judged),
    })
}

/// Lists the name of every field that a bar can have.
pub fn field_names() -> impl Iterator<Item = String> {
    let tags = (0..MOST_TAG_RULES).map(TagRow::new).flat_map(|row| [row.name, row.floor, row.margin]);
    FIELDS.into_iter().map(str::to_owned).chain(tags)
}
