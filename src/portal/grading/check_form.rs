//! A list of checks as form fields. Each check's fields end in its key, so removing one renames none of the others.

use itertools::Itertools;
use serde::Deserialize;
use switchproof_domain::{
    grading::{
        check::{Check, CheckKind, MOST_CHECKS},
        match_settings::Compare,
        scorer::Scorer,
    },
    refusal::Refusal,
    require,
};

use crate::portal::Form;

/// This field is repeated, with each check's key.
const KEYS: &str = "check";

/// These can be added, each with what it is for.
pub const KINDS: [(CheckKind, &str); 7] = [
    (CheckKind::Label, "The answer, or a part of it, matches the case's label."),
    (CheckKind::Json, "The answer equals the case's expected JSON."),
    (CheckKind::ToolCalls, "The answer makes exactly the expected calls, in any order."),
    (CheckKind::Schema, "The answer, or each call's arguments, is valid against a JSON Schema."),
    (CheckKind::Pattern, "Some text is in the answer, or is not."),
    (CheckKind::Length, "The answer was not cut off, and is within these limits."),
    (CheckKind::Http, "A service of yours says that the answer passes."),
];

#[derive(Clone, Copy)]
pub struct CheckRow {
    pub key: u16,
    pub kind: CheckKind,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    part: Part,
    pattern: String,
    pointer: String,
    compare: Compare,
    any_order: bool,
    ignore_case: bool,
    ignore_formatting: bool,
    tolerance: Option<f64>,
    ignore: String,
    schema: String,
    absent: bool,
    min_chars: Option<u32>,
    max_chars: Option<u32>,
    url: String,
}

/// This is the part of an answer that is compared with a label.
#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Part {
    #[default]
    Whole,
    Pattern,
    Pointer,
    Tool,
}

impl CheckRow {
    pub fn field(&self, name: &str) -> String {
        field(self.key, name)
    }

    pub fn purpose(&self) -> &'static str {
        KINDS.iter().find(|(kind, _)| *kind == self.kind).map_or("", |(_, purpose)| purpose)
    }

    fn read(&self, form: &Form) -> Result<Check, Refusal> {
        let in_this_row = |refusal: Refusal| {
            let field = refusal.field.as_deref().map(|name| self.field(name));
            Refusal { field, ..refusal }
        };
        let fields: Fields = form.parse_part(|name| self.field(name))?;
        let check = fields.into_check(self.kind).map_err(in_this_row)?;
        // A check is validated alone, so that its refusal marks this row's field.
        Scorer::from_checks(vec![check.clone()], None).map_err(in_this_row)?;
        Ok(check)
    }
}

impl Fields {
    fn into_check(self, kind: CheckKind) -> Result<Check, Refusal> {
        let Self { part, pattern, pointer, compare, any_order, ignore_case, ignore_formatting, tolerance, .. } = self;
        let ignore = self.ignore.lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned).collect();
        Ok(match kind {
            CheckKind::Label => Check::Label {
                pattern: (part == Part::Pattern).then_some(pattern),
                pointer: (part == Part::Pointer).then(|| pointer.trim().to_owned()),
                tool: part == Part::Tool,
                compare,
                ignore_formatting,
            },
            CheckKind::Json => Check::Json { any_order, ignore_case, tolerance, ignore, ignore_formatting },
            CheckKind::ToolCalls => Check::ToolCalls { any_order, ignore_case, tolerance, ignore },
            CheckKind::Schema if self.schema.trim().is_empty() => Check::Schema { schema: None },
            CheckKind::Schema => {
                let not_json = |error| Refusal::invalid(format!("The schema is not JSON: {error}.")).at("schema");
                Check::Schema { schema: Some(serde_json::from_str(&self.schema).map_err(not_json)?) }
            }
            CheckKind::Pattern => Check::Pattern { pattern, absent: self.absent, ignore_case },
            CheckKind::Length => Check::Length { min_chars: self.min_chars, max_chars: self.max_chars },
            CheckKind::Http => Check::Http { url: self.url.trim().to_owned() },
            CheckKind::Judge => {
                return Err(Refusal::invalid("A judge is added beside the checks, and is not one of them."));
            }
        })
    }
}

fn field(key: u16, name: &str) -> String {
    format!("{name}_{key}")
}

pub fn rows(form: &Form) -> Result<Vec<CheckRow>, Refusal> {
    #[derive(Deserialize)]
    struct Keys {
        #[serde(default)]
        check: Vec<u16>,
    }

    #[derive(Deserialize)]
    struct Kind {
        kind: CheckKind,
    }

    let keys = form.parse::<Keys>()?.check;
    require!(keys.len() <= MOST_CHECKS, Refusal::invalid(format!("A scorer holds at most {MOST_CHECKS} checks.")));
    let row = |key| Ok(CheckRow { key, kind: form.parse_part::<Kind>(|name| field(key, name))?.kind });
    keys.into_iter().map(row).collect()
}

pub fn read(form: &Form) -> Result<Vec<Check>, Refusal> {
    rows(form)?.iter().map(|row| row.read(form)).collect()
}

/// Adds an empty check at the end. A removed check's fields are not sent again, so its key is free.
pub fn add(form: Form, kind: CheckKind) -> (Form, CheckRow) {
    let key = (0..u16::MAX).find(|key| !form.has(KEYS, key)).unwrap_or_default();
    let row = CheckRow { key, kind };
    (form.with(KEYS, key).replaced(&row.field("kind"), kind), row)
}

pub fn remove(form: Form, key: u16) -> Form {
    let kept = form.all(KEYS).filter(|kept| *kept != key.to_string()).map(str::to_owned).collect_vec();
    kept.into_iter().fold(form.without(|name| name == KEYS), |form, kept| form.with(KEYS, kept))
}

pub fn with_check(form: Form, check: Check) -> Form {
    let (form, row) = add(form, check.kind());
    let given = settings(check).into_iter().filter_map(|(name, value)| Some((name, value?)));
    given.fold(form, |form, (name, value)| form.with(row.field(name), value))
}

fn settings(check: Check) -> Vec<(&'static str, Option<String>)> {
    let ticked = |name, is_ticked: bool| (name, is_ticked.then(|| "true".to_owned()));
    let leniencies = |any_order, ignore_case, tolerance: Option<f64>, ignore: Vec<String>| {
        vec![
            ticked("any_order", any_order),
            ticked("ignore_case", ignore_case),
            ("tolerance", tolerance.map(|tolerance| tolerance.to_string())),
            ("ignore", Some(ignore.join("\n"))),
        ]
    };
    match check {
        Check::Label { pattern, pointer, tool, compare, ignore_formatting } => {
            let parts = [("pattern", pattern.is_some()), ("pointer", pointer.is_some()), ("tool", tool)];
            let part = parts.into_iter().find(|(_, is_taken)| *is_taken).map(|(part, _)| part.to_owned());
            vec![
                ("part", part),
                ("pattern", pattern),
                ("pointer", pointer),
                ("compare", Some(compare.to_string())),
                ticked("ignore_formatting", ignore_formatting),
            ]
        }
        Check::Json { any_order, ignore_case, tolerance, ignore, ignore_formatting } => {
            let formatting = vec![ticked("ignore_formatting", ignore_formatting)];
            [leniencies(any_order, ignore_case, tolerance, ignore), formatting].concat()
        }
        Check::ToolCalls { any_order, ignore_case, tolerance, ignore } => {
            leniencies(any_order, ignore_case, tolerance, ignore)
        }
        Check::Schema { schema } => vec![("schema", schema.map(|schema| format!("{schema:#}")))],
        Check::Pattern { pattern, absent, ignore_case } => {
            vec![("pattern", Some(pattern)), ticked("absent", absent), ticked("ignore_case", ignore_case)]
        }
        Check::Length { min_chars, max_chars } => vec![
            ("min_chars", min_chars.map(|least| least.to_string())),
            ("max_chars", max_chars.map(|most| most.to_string())),
        ],
        Check::Http { url } => vec![("url", Some(url))],
    }
}
