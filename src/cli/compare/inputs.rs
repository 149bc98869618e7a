//! What the file points at: its cases, providers and keys. All of it is checked before the data directory is touched.

use std::path::Path;

use itertools::Itertools;
use switchproof_domain::{
    cases::{
        import::{Import, Mapping, NO_COLUMN, Source},
        sample::ComparisonKind,
    },
    grading::{judge::JudgeMode, scorer::Scorer},
    limits,
    privacy::mask::Masker,
    providers::{
        connection::{self, Binding},
        family,
        headers::{self, Headers},
    },
    refusal::{Code, Refusal},
    require,
    runs::recorded::is_same_model,
    text,
};
use url::Url;

use super::file::{File, ModelTable, candidate_table};
use crate::cli::terminal::{inert, note};

/// The baseline, a candidate or the judge.
pub struct Model<'a> {
    pub role: &'static str,
    /// This names its table, as [`File::blame`] takes it.
    pub place: String,
    pub table: &'a ModelTable,
    pub binding: Binding,
    /// The key, which is empty when the provider needs none.
    pub secret: String,
    pub headers: Headers,
}

impl Model<'_> {
    pub fn host(&self) -> Result<String, Refusal> {
        Ok(host_and_port(&self.binding.chat_url()?))
    }
}

/// Writes an address as the list of private hosts has it.
fn host_and_port(url: &Url) -> String {
    format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default())
}

/// Refuses grading that cannot be used, and returns the hosts that its `http` checks ask.
pub fn endpoint_hosts(file: &File) -> Result<Vec<String>, Refusal> {
    let tables = &file.tables;
    let beside = Refusal::invalid(
        "A [scorer] stands alone. Beside a [judge] or [[checks]], write it as a check of kind \"label\".",
    );
    require!(
        tables.scorer.is_none() || (tables.judge.is_none() && tables.checks.is_empty()),
        file.blame("scorer", beside)
    );
    let mut hosts = Vec::new();
    for (place, check) in tables.checks.iter().enumerate() {
        let grader = Scorer::from_checks(vec![check.clone()], None).and_then(|alone| alone.grader());
        let grader = grader.map_err(|refusal| file.blame_check(place, refusal))?;
        hosts.extend(grader.endpoints().map(|(_, url)| host_and_port(url)));
    }
    Ok(hosts)
}

/// Returns the baseline, the candidates, and then the judge if there is one.
pub fn models(file: &File) -> Result<Vec<Model<'_>>, Refusal> {
    let tables = &file.tables;
    let single = |role: &'static str, table| (role, role.to_owned(), table);
    let listed =
        tables.candidates.iter().enumerate().map(|(place, table)| ("candidate", candidate_table(place), table));
    let roles = [single("baseline", &tables.baseline)].into_iter();
    let roles = roles.chain(tables.candidate.iter().map(|table| single("candidate", table))).chain(listed);
    let roles = roles.chain(tables.judge.iter().map(|table| single("judge", table)));
    roles
        .map(|(role, place, table)| model(role, &place, table, file.kind()).map_err(|why| file.blame(&place, why)))
        .collect()
}

fn model<'a>(
    role: &'static str,
    place: &str,
    table: &'a ModelTable,
    kind: ComparisonKind,
) -> Result<Model<'a>, Refusal> {
    let misplaced = |key| Refusal::invalid(format!("[{role}] takes no `{key}`. Remove it.")).at(key);
    require!(role == "judge" || table.mode.is_none(), misplaced("mode"));
    require!(role == "judge" || table.known_verdicts.is_none(), misplaced("known_verdicts"));
    require!(role != "judge" || table.system_mode.is_default(), misplaced("system_mode"));
    require!(role == "baseline" || table.recorded.is_none(), misplaced("recorded"));
    require!(role != "judge" || table.name.is_none(), misplaced("name"));
    require!(role == "judge" || table.max_answer_bytes.is_none(), misplaced("max_answer_bytes"));
    let unknown = format!("No judge may grade its own family, so say which {} is in: family = \"…\".", table.model);
    require!(
        kind == ComparisonKind::Labeled || family::declared_or_known(&table.model, table.family.as_deref())?.is_some(),
        Refusal::new(Code::ModelFamilyUnknown, unknown).at("model")
    );
    let binding = Binding::new(table.dialect, &table.base_url)?;
    let secret = secret(table.api_key_env.as_deref(), &binding).map_err(|refusal| refusal.at("api_key_env"))?;
    let headers = extra_headers(table).map_err(|refusal| refusal.at("headers_env"))?;
    Ok(Model { role, place: place.to_owned(), table, binding, secret, headers })
}

fn secret(variable: Option<&str>, binding: &Binding) -> Result<String, Refusal> {
    let Some(variable) = variable else {
        let detail = "This provider needs a key. Name the variable that holds it: api_key_env = \"…\".";
        return connection::secret(binding, "").map(|_| String::new()).map_err(|_| Refusal::invalid(detail));
    };
    let secret = read_variable(variable, "api_key_env", "the key")?;
    let unusable = || Refusal::invalid(format!("Set {variable} to the key alone, with no spaces or line breaks."));
    connection::secret(binding, &secret).map_err(|_| unusable())?;
    Ok(secret)
}

fn extra_headers(table: &ModelTable) -> Result<Headers, Refusal> {
    let mut given = Headers::new();
    for (name, variable) in &table.headers_env {
        given.insert(name.clone(), read_variable(variable, "headers_env", "the header's value")?);
    }
    headers::checked(table.dialect, &given)
}

/// `key` is what names the variable in the file, and `holding` says what it is for.
fn read_variable(variable: &str, key: &str, holding: &str) -> Result<String, Refusal> {
    std::env::var(variable).ok().filter(|value| !value.trim().is_empty()).ok_or_else(|| {
        // What does not look like a variable's name may be the secret itself.
        let is_name = variable.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
        let named = if is_name { variable.to_owned() } else { format!("that {key} names") };
        Refusal::invalid(format!("The environment variable {named} is not set. Set it to {holding}."))
    })
}

/// A person confirms the catalog's prices in the portal. Here nobody has, so they are pointed out before any spending.
pub fn print_unconfirmed_prices(models: &[Model<'_>]) {
    let unpriced = models.iter().filter(|model| model.table.price.is_none());
    let names = unpriced.map(|model| model.table.model.clone()).unique().collect_vec();
    if !names.is_empty() {
        note(inert(&format!(
            "The built-in catalog prices {}, and it can lag behind. Check the rates below against the provider's, \
             and correct any with `price`.",
            text::listed(&names)
        )));
    }
}

pub fn cases(file: &File) -> Result<Import, Refusal> {
    let name = file.tables.cases.file.display();
    let in_cases_file = |refusal: Refusal| {
        let field = refusal.field.clone().or(Some("file".to_owned()));
        file.blame("cases", Refusal { detail: format!("{name}: {refusal}"), field, ..refusal })
    };
    read_cases(file).map_err(in_cases_file)
}

pub fn print_notices(file: &File, notices: &[String]) {
    for notice in notices {
        note(inert(&format!("{}: {notice}", file.tables.cases.file.display())));
    }
}

fn read_cases(file: &File) -> Result<Import, Refusal> {
    let (table, kind) = (&file.tables.cases, file.kind());
    let mut mapping = table.mapping.clone();
    match kind {
        ComparisonKind::Labeled => mapping.notes = None,
        ComparisonKind::Judged if file.tables.checks.iter().any(|check| check.kind().reads_answer_key()) => (),
        ComparisonKind::Judged => mapping.label = Some(NO_COLUMN.to_owned()),
    }
    // Under its usual name the column is found unasked, and may be absent.
    mapping.critical.take_if(|column| column == "critical");
    let mut import = read_as_the_baseline_served(file, mapping)?;
    // The notices come first, since a column or an assertion that was left out is often why an answer key is missing.
    print_notices(file, &std::mem::take(&mut import.notices));
    if kind == ComparisonKind::Labeled || file.judge_mode(&import) == JudgeMode::Notes {
        require_answer_keys(&import, kind)?;
    }
    Ok(import)
}

/// Takes only the baseline's entries from a log that has others too, unless its answers are to be bought.
fn read_as_the_baseline_served(file: &File, mut mapping: Mapping) -> Result<Import, Refusal> {
    let baseline = &file.tables.baseline;
    if baseline.recorded == Some(true) {
        mapping.model.get_or_insert_with(|| baseline.model.clone());
    }
    let import = read_file(file, &mapping)?;
    let models = import.log.iter().flat_map(|log| log.models.keys());
    let is_mixed = !models.map(|model| is_same_model(model, &baseline.model)).all_equal();
    if !is_mixed || mapping.model.is_some() || baseline.recorded.is_some() {
        return Ok(import);
    }
    read_file(file, &Mapping { model: Some(baseline.model.clone()), ..mapping })
}

fn read_file(file: &File, mapping: &Mapping) -> Result<Import, Refusal> {
    let path = file.path.with_file_name("").join(&file.tables.cases.file);
    let absent = Refusal::invalid("There is no such file. Give its path relative to the comparison file.");
    require!(path.exists(), absent);
    read_cases_at(&path, mapping)
}

pub fn read_cases_at(path: &Path, mapping: &Mapping) -> Result<Import, Refusal> {
    let unreadable = |error: std::io::Error| Refusal::invalid(format!("{error}."));
    let opened = std::fs::File::open(path).map_err(unreadable)?;
    limits::LOG.check(opened.metadata().map_err(unreadable)?.len() as usize)?;
    let table = Source::read(opened, mapping, |_| Ok(()))?.table(&path.to_string_lossy(), mapping)?;
    table.into_cases(mapping)?.with_masking(&Masker::default(), mapping)
}

/// Publishing would refuse the same case, but by its id and not by its line.
fn require_answer_keys(import: &Import, kind: ComparisonKind) -> Result<(), Refusal> {
    let (code, key) = match kind {
        ComparisonKind::Labeled => (Code::ExpectedLabelRequired, "label"),
        ComparisonKind::Judged => (Code::ReferenceNotesRequired, "notes"),
    };
    let Some((_, line)) = import.cases.iter().zip(&import.lines).find(|(case, _)| !case.is_gradable_as(kind)) else {
        return Ok(());
    };
    if kind == ComparisonKind::Labeled
        && import.cases.iter().all(|case| case.served.is_some() && !case.is_gradable_as(kind))
    {
        let detail = "It holds served answers, which are no answer key. Add a [judge] to compare the candidate's with \
                      them, or name the column of right answers: label = \"…\".";
        return Err(Refusal::new(code, detail).at(key));
    }
    let detail =
        format!("Line {line} has no {key}. Fill it in, or name the right column: {key} = \"…\" or expected = \"…\".");
    Err(Refusal::new(code, detail).at(key))
}
