//! Columns without which a question cannot be answered: its instruction, its context and its choices.

use serde_json::Value;

use crate::cases::import::{Mapping, Table, mapping::INPUTS_GROUP, quoted_list, table::Row, turns::as_text};

const INSTRUCTIONS: &[&str] = &["instruction", "instructions"];
const CONTEXTS: &[&str] = &["context", "contexts", "retrieved_contexts", "passage"];
const CHOICES: &[&str] = &["choices", "options", "endings"];
const LETTERS: [&str; 5] = ["A", "B", "C", "D", "E"];

pub(in crate::cases::import) fn names() -> impl Iterator<Item = &'static str> {
    [INSTRUCTIONS, CONTEXTS, CHOICES].into_iter().flatten().copied()
}

/// Says how the labels name a choice, and so how the choices must be marked.
#[derive(Clone, Copy, Default)]
enum Marks {
    Letters,
    NumbersFrom(usize),
    #[default]
    None,
}

#[derive(Default)]
pub(super) struct Companions {
    instruction: Option<usize>,
    /// These stand before the question, each under its name.
    contexts: Vec<(String, usize)>,
    choices: Option<usize>,
    /// A spreadsheet has a column for each choice.
    lettered: Vec<usize>,
    marks: Marks,
}

impl Companions {
    /// `mapping` is complete, and `label` is the column of labels.
    pub fn find(table: &Table, mapping: &Mapping, label: Option<usize>) -> Self {
        let guess = |names| table.guess_among_inputs(mapping, names);
        let (instruction, context, choices) = (guess(INSTRUCTIONS), guess(CONTEXTS), guess(CHOICES));
        let mut contexts = Vec::from_iter(context.map(|at| ("Context".to_owned(), at)));
        if mapping.input.as_ref().is_some_and(|input| input.starts_with(INPUTS_GROUP)) {
            let is_free = |at: usize| {
                ![instruction, context, choices].contains(&Some(at))
                    && !mapping.named_columns().any(|name| name == table.columns[at])
            };
            let others = table.group(INPUTS_GROUP).filter(|(_, at)| is_free(*at));
            contexts.extend(others.map(|(name, at)| (name.to_owned(), at)));
        }
        let labels = || label.into_iter().flat_map(|at| table.filled_cells(at)).map(str::trim);
        let numbers: Option<Vec<usize>> = labels().map(|label| label.parse().ok()).collect();
        let mut companions = Self { instruction, contexts, choices, ..Self::default() };
        if labels().next().is_some() && labels().all(|label| matches!(label.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z'])) {
            companions.marks = Marks::Letters;
            let lettered: Vec<_> = LETTERS.iter().map_while(|letter| table.guess(mapping, &[letter])).collect();
            companions.lettered = if lettered.len() > 1 && choices.is_none() { lettered } else { Vec::new() };
        } else if let Some((numbers, at)) = numbers.filter(|numbers| !numbers.is_empty()).zip(choices) {
            companions.marks = numbering(&numbers, table.filled_cells(at).map(listed));
        }
        companions
    }

    pub fn columns(&self) -> impl Iterator<Item = usize> {
        let contexts = self.contexts.iter().map(|(_, at)| *at);
        self.instruction.into_iter().chain(contexts).chain(self.choices).chain(self.lettered.iter().copied())
    }

    /// An instruction may stand alone, with no input to work on.
    pub fn instructs(&self) -> bool {
        self.instruction.is_some()
    }

    pub fn notice(&self, table: &Table) -> Option<String> {
        let names = quoted_list(self.columns().map(|at| table.columns[at].as_str()));
        let notice = format!("Each message holds {names} too. Write a template to put it together another way.");
        self.columns().next().map(|_| notice)
    }

    pub fn message(&self, row: &Row, question: &str) -> String {
        if self.columns().next().is_none() {
            return question.to_owned();
        }
        let filled = |at: usize| row.filled(at);
        let mut parts = Vec::from_iter(self.instruction.and_then(filled).map(str::to_owned));
        for (name, at) in &self.contexts {
            let passages = filled(*at).map(|cell| serde_json::from_str(cell).unwrap_or_else(|_| vec![cell.to_owned()]));
            parts.extend(passages.map(|passages: Vec<String>| format!("{name}:\n{}", passages.join("\n\n"))));
        }
        parts.extend(Some(question.to_owned()).filter(|question| !question.trim().is_empty()));
        let lettered = self.lettered.iter().map(|at| (None, row.cell(*at).to_owned()));
        let choices = self.choices.and_then(filled).map_or_else(|| lettered.collect(), listed);
        parts.extend(self.write_choices(choices));
        parts.join("\n\n")
    }

    /// Does what [`Self::message`] does for a request as JSON, whose last turn is the question.
    pub fn in_request(&self, row: &Row, json: &str) -> Option<String> {
        self.columns().next()?;
        let mut request: Value = serde_json::from_str(json).ok()?;
        let turns = ["messages", "input"].into_iter().find(|member| request[*member].is_array())?;
        let question = request[turns].as_array_mut()?.last_mut()?.get_mut("content")?;
        let message = self.message(row, question.as_str()?);
        *question = Value::String(message);
        Some(request.to_string())
    }

    fn write_choices(&self, choices: Vec<Choice>) -> Option<String> {
        // Choices that are one text are marked already.
        if let [(None, text)] = &choices[..] {
            return Some(text.clone());
        }
        let line = |(index, (own, text)): (usize, &Choice)| match (own, self.marks) {
            (Some(mark), _) => format!("{mark}. {text}"),
            (None, Marks::Letters) => format!("{}. {text}", ('A'..).nth(index).unwrap_or_default()),
            (None, Marks::NumbersFrom(first)) => format!("{}. {text}", first + index),
            (None, Marks::None) => format!("- {text}"),
        };
        let filled = choices.iter().enumerate().filter(|(_, (_, text))| !text.trim().is_empty());
        let lines: Vec<_> = filled.map(line).collect();
        let what = match self.marks {
            Marks::Letters => "the letter of the right choice",
            Marks::NumbersFrom(_) => "the number of the right choice",
            Marks::None => "the right choice",
        };
        (!lines.is_empty()).then(|| format!("{}\n\nAnswer with {what} alone.", lines.join("\n")))
    }
}

/// A choice's own mark, if it has one, and its text.
type Choice = (Option<String>, String);

/// Reads a list, marks with their texts, or a list of marks beside a list of texts.
fn listed(cell: &str) -> Vec<Choice> {
    match serde_json::from_str(cell).unwrap_or_default() {
        Value::Array(texts) => texts.iter().map(|text| (None, as_text(text))).collect(),
        Value::Object(members) => match (members.get("label"), members.get("text")) {
            (Some(Value::Array(marks)), Some(Value::Array(texts))) => {
                marks.iter().zip(texts).map(|(mark, text)| (Some(as_text(mark)), as_text(text))).collect()
            }
            _ => members.iter().map(|(mark, text)| (Some(mark.clone()), as_text(text))).collect(),
        },
        _ => vec![(None, cell.to_owned())],
    }
}

/// Labels are places in the list, from 0 unless one is past its end, or else the choices are numbers themselves.
fn numbering(labels: &[usize], choices: impl Iterator<Item = Vec<Choice>>) -> Marks {
    let longest = choices.map(|choices| choices.len()).max().unwrap_or_default();
    match labels.iter().max() {
        Some(&highest) if highest < longest => Marks::NumbersFrom(0),
        Some(&highest) if highest == longest && !labels.contains(&0) => Marks::NumbersFrom(1),
        _ => Marks::None,
    }
}
