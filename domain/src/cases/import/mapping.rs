//! Which column is what: as a person says, or as the columns' names suggest.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Table, answers, path, promptfoo, quoted_list, refused};
use crate::{cases::expected::is_structured, limits, refusal::Refusal, require, text::template};

/// Says that the file has no column for something, whatever its names suggest.
pub const NO_COLUMN: &str = "-";

pub(super) const INPUTS: &[&str] = &[
    "input",
    "messages",
    "prompt",
    "question",
    "text",
    "query",
    "message",
    "user",
    "utterance",
    "sentence",
    "conversations",
    "user_input",
    "problem",
    "instruction",
    "input_text",
    "user_message",
    "user_prompt",
    "user_question",
    "user_query",
    "customer_message",
    "customer_question",
    "customer_query",
    "ticket_text",
];
/// Data sets keep their variables and their right answers in these two objects.
pub(super) const INPUTS_GROUP: &str = "inputs.";
pub(super) const OUTPUTS_GROUP: &str = "outputs.";
pub(super) const ROUTE: &str = "route";
const SYSTEMS: &[&str] = &["system", "system_prompt"];
const LABELS: &[&str] = &["label", "expected_label"];
const CLASSES: &[&str] = &["category", "class", "intent"];
/// These say that they hold the expected answer.
pub(super) const EXPECTED: &[&str] = &["expected", "expected_output", "expected_answer", "expected_tool_calls"];
/// These may hold a right answer, or just one that some model gave.
const ANSWERS: &[&str] = &["answer", "target", "completion", "output", "response", "ground_truth", "answerKey"];
/// Beside a request or a model's name, these hold what that model said.
pub(super) const SERVED: &[&str] = &["response", "output", "completion"];
/// An export writes these columns, whose cells mean just what they say.
const EXPORTED_KEYS: [&str; 3] = ["label", "expected", "notes"];
const NOTES: &[&str] = &["notes", "reference_notes", "reference", "rubric"];
const TAGS: &[&str] = &["tags", "tag", "__metadata:tags[]", "__metadata:tags"];

/// A column that is not named is guessed from the header; `-` means that there is none. Any column may be a path, such
/// as `response.choices[0].message.content`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams, ToSchema)]
#[into_params(parameter_in = Query)]
pub struct Mapping {
    /// The column with the user's message, or with a whole conversation as JSON.
    pub input: Option<String>,
    /// Builds the message from several columns instead: `Translate to {{language}}: {{body}}`.
    pub template: Option<String>,
    /// The column with a system prompt.
    pub system: Option<String>,
    /// The column with the expected label.
    pub label: Option<String>,
    /// The column with the expected answer: text, JSON or tool calls.
    pub expected: Option<String>,
    /// The column with reference notes for a judge.
    pub notes: Option<String>,
    /// The column with the answer that was served: text, a message or a whole reply. It is no answer key.
    pub answer: Option<String>,
    /// The model that served the answers. A log's entries that name another are left out.
    pub model: Option<String>,
    /// This many requests are drawn from a log that has more: 1,000 unless given, and 10,000 at most.
    pub draw: Option<u32>,
    /// The same seed draws the same requests from the same log.
    pub seed: Option<u32>,
    /// The column that marks critical cases, with `yes` or `no`.
    pub critical: Option<String>,
    /// The column with comma-separated tags.
    pub tags: Option<String>,
    /// The route of every case. Without it, the file's `route` column or a log's model decides, or else `*`.
    pub route: Option<String>,
    /// A tag to give every case.
    pub tag: Option<String>,
    /// The line that holds the columns' names, or 0 if there is none. Without it, the header is looked for.
    pub header_line: Option<usize>,
    /// The encoding of a text file, such as `windows-1252`. It is UTF-8 unless given.
    pub encoding: Option<String>,
    /// Gives labels that differ only in form, such as `billing` and `Billing.`, their commonest spelling.
    pub merge_labels: Option<bool>,
    /// Replaces email addresses, phone, card and bank numbers, secrets and your own patterns with placeholders.
    pub mask: Option<bool>,
}

/// Letter case, and a space or hyphen for an underscore, make no difference to a column's name.
pub(super) fn same_name(left: &str, right: &str) -> bool {
    plain_name(left).eq(plain_name(right))
}

pub(super) fn plain_name(name: &str) -> impl Iterator<Item = char> {
    name.trim().chars().flat_map(char::to_lowercase).map(|char| if matches!(char, ' ' | '-') { '_' } else { char })
}

pub(super) fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.trim().is_empty())
}

/// Returns a choice unless it is left open or says that there is none.
pub(super) fn named(choice: &Option<String>) -> Option<&str> {
    given(choice).filter(|name| *name != NO_COLUMN)
}

/// Lists the members that are put to use in a log too, since nobody would keep a served answer under them.
pub(super) fn says_what_is_right() -> impl Iterator<Item = &'static str> {
    [LABELS, EXPECTED, NOTES, &["ideal", "ground_truth", "critical", "tags"]].into_iter().flatten().copied()
}

impl Mapping {
    /// Says whether one of these names is that of the input column.
    pub(super) fn finds_input<'a>(&self, mut names: impl Iterator<Item = &'a str>) -> bool {
        let mut wanted: Vec<_> = given(&self.template).into_iter().flat_map(template::columns).collect();
        wanted.extend(given(&self.input).filter(|name| *name != NO_COLUMN));
        let wanted = if wanted.is_empty() { INPUTS } else { &wanted };
        names.any(|name| wanted.iter().any(|wanted| same_name(name, wanted) || path::after(wanted, name).is_some()))
    }

    /// Says whether a column of this name would be put to use.
    pub(super) fn knows_column(&self, name: &str) -> bool {
        let guessed = [INPUTS, SYSTEMS, LABELS, CLASSES, EXPECTED, ANSWERS, NOTES, TAGS, &["ideal", "critical"]];
        let is_guessed = guessed.into_iter().flatten().any(|known| same_name(name, known));
        is_guessed || self.named_columns().any(|chosen| same_name(name, chosen))
    }

    fn column_choices(&self) -> [&Option<String>; 8] {
        [&self.input, &self.system, &self.label, &self.expected, &self.notes, &self.answer, &self.critical, &self.tags]
    }

    /// Lists every column that it names, in a field or in its template.
    pub(super) fn named_columns(&self) -> impl Iterator<Item = &str> {
        let chosen = self.column_choices().into_iter().filter_map(named);
        chosen.chain(given(&self.template).into_iter().flat_map(template::columns))
    }
}

#[derive(Default)]
struct KeyColumns {
    label: Option<usize>,
    expected: Option<usize>,
    notes: Option<usize>,
}

impl Table {
    /// An exact spelling wins over a loose one.
    pub(super) fn position(&self, name: &str) -> Option<usize> {
        let exact = self.columns.iter().position(|column| column == name);
        exact.or_else(|| self.columns.iter().position(|column| same_name(column, name)))
    }

    /// Returns the mapping with a guess, or [`NO_COLUMN`], for every column that it leaves open.
    pub fn complete(&self, mapping: &Mapping) -> Mapping {
        let mut mapping = mapping.clone();
        if let Some(log) = &self.log {
            mapping.input.clone_from(&log.input);
            mapping.answer = Some(log.answer.clone().unwrap_or_default());
        }
        let mapping = &mapping;
        let choose = |chosen: &Option<String>, guessed: Option<usize>| {
            let name = match (chosen.as_deref(), guessed) {
                (Some(""), _) | (None, None) => NO_COLUMN,
                (Some(chosen), _) => self.position(chosen).map_or(chosen, |at| self.columns[at].as_str()),
                (None, Some(at)) => self.columns[at].as_str(),
            };
            Some(name.to_owned())
        };
        let input = match given(&mapping.template) {
            Some(_) => Some(NO_COLUMN.to_owned()),
            None => choose(&mapping.input, self.guess_input(mapping)),
        };
        // In promptfoo's tests the answer key comes from the assertions.
        let key = if self.holds_variables { KeyColumns::default() } else { self.guess_answer_key(mapping) };
        let holds_replies = |at: &usize| self.filled_cells(*at).all(|cell| answers::in_cell(cell).is_some());
        Mapping {
            input,
            system: choose(&mapping.system, self.guess_among_inputs(mapping, SYSTEMS)),
            label: choose(&mapping.label, key.label),
            expected: choose(&mapping.expected, key.expected),
            notes: choose(&mapping.notes, key.notes),
            answer: choose(&mapping.answer, self.guess(mapping, &["served"]).filter(holds_replies)),
            critical: choose(&mapping.critical, self.guess(mapping, &["critical"])),
            tags: choose(&mapping.tags, self.guess(mapping, TAGS)),
            ..mapping.clone()
        }
    }

    /// Finds the first of these columns that the mapping has no other use for.
    pub(super) fn guess(&self, mapping: &Mapping, names: &[&str]) -> Option<usize> {
        let taken: Vec<_> = mapping.named_columns().filter_map(|name| self.position(name)).collect();
        names.iter().filter_map(|name| self.position(name)).find(|at| !taken.contains(at))
    }

    /// Works like [`Self::guess`], and looks among the members of `inputs` too.
    pub(super) fn guess_among_inputs(&self, mapping: &Mapping, names: &[&str]) -> Option<usize> {
        self.guess(mapping, names).or_else(|| self.guess_in(INPUTS_GROUP, mapping, names))
    }

    fn guess_in(&self, group: &str, mapping: &Mapping, names: &[&str]) -> Option<usize> {
        names.iter().find_map(|name| self.guess(mapping, &[&format!("{group}{name}")]))
    }

    /// Returns a group's member if it has just one, whatever its name.
    fn only_member(&self, group: &'static str, mapping: &Mapping) -> Option<usize> {
        let mut members = self.group(group);
        let (name, _) = members.next().filter(|_| members.next().is_none())?;
        self.guess_in(group, mapping, &[name])
    }

    /// Returns what a cell of this column says as a part of the answer key.
    pub(super) fn key_in<'a>(&self, column: usize, cell: &'a str) -> Cow<'a, str> {
        if EXPORTED_KEYS.contains(&self.columns[column].as_str()) { Cow::Borrowed(cell) } else { answers::as_key(cell) }
    }

    fn guess_input(&self, mapping: &Mapping) -> Option<usize> {
        if !self.holds_variables {
            return self.guess_among_inputs(mapping, INPUTS).or_else(|| self.only_member(INPUTS_GROUP, mapping));
        }
        // One variable of several is not the prompt, so promptfoo's tests need a template then.
        let mut variables = (0..self.columns.len()).filter(|at| !promptfoo::is_reserved(&self.columns[*at]));
        variables.next().filter(|_| variables.next().is_none())
    }

    /// Short answers are labels, JSON is an expected answer, and a long reply is notes unless it is called expected.
    fn guess_answer_key(&self, mapping: &Mapping) -> KeyColumns {
        let guess = |names| self.guess(mapping, names).or_else(|| self.guess_in(OUTPUTS_GROUP, mapping, names));
        let keys = |at: usize| self.filled_cells(at).map(move |cell| self.key_in(at, cell));
        let fits_labels = |at: &usize| keys(*at).all(|key| key.len() <= limits::LABEL.bytes);
        let holds_json = |at: &usize| keys(*at).any(|key| is_structured(&key));
        let chosen_expected = given(&mapping.expected).and_then(|name| self.position(name));
        let (ideal, named_expected, answers) = (guess(&["ideal"]), guess(EXPECTED), guess(ANSWERS));
        let answers = answers.or_else(|| self.only_member(OUTPUTS_GROUP, mapping));

        let short_answers = ideal.or(chosen_expected).or(named_expected).or(answers).filter(fits_labels);
        let label = guess(LABELS).or(short_answers).or(guess(CLASSES));
        let is_only_labels = |at: &usize| mapping.label.is_none() && label == Some(*at) && !holds_json(at);
        let expected = match named_expected {
            Some(at) => Some(at).filter(|at| !is_only_labels(at)),
            None => answers.filter(holds_json),
        };
        let replies = answers.filter(|at| chosen_expected.or(named_expected).is_none() && !holds_json(at));
        let long_answers = ideal.or(replies).filter(|at| !fits_labels(at));
        KeyColumns { label, expected, notes: guess(NOTES).or(long_answers) }
    }

    /// Refuses a completed mapping that names a column which is missing or ambiguous, or that gives no input.
    pub(super) fn check(&self, mapping: &Mapping) -> Result<(), Refusal> {
        let columns = || {
            quoted_list(
                if self.log.is_some() { self.choices() } else { self.columns.clone() }.iter().map(String::as_str),
            )
        };
        for name in mapping.named_columns() {
            let shown = quoted_list([name]);
            let missing = || refused(format!("The file has no column {shown}. Choose among {}.", columns()));
            let found = &self.columns[self.position(name).ok_or_else(missing)?];
            require!(
                self.columns.iter().filter(|column| *column == found).count() == 1,
                refused(format!("Two columns are named {shown}. Rename one."))
            );
        }
        if let Some(template) = given(&mapping.template) {
            let unused = format!("The template uses no column. Put one of {} in double braces.", columns());
            require!(template::columns(template).next().is_some(), refused(unused).at("template"));
        } else if mapping.input.as_deref() == Some(NO_COLUMN) {
            let names = self.columns.iter().filter(|name| !promptfoo::is_reserved(name)).take(2);
            let example = names.map(|name| format!("{{{{{}}}}}", crate::text::preview(name))).collect::<Vec<_>>();
            let detail = format!(
                "Say which column holds the input: the header has {}. Or write a template, such as “{}”.",
                columns(),
                example.join(": ")
            );
            return Err(refused(detail).at("input"));
        }
        Ok(())
    }
}
