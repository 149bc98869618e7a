//! A row's answer key: from its columns, from the turn that ends its conversation, and from promptfoo's assertions.

use super::remarks::Remarks;
use crate::{
    cases::{
        CaseDraft, expected,
        import::{
            Mapping, Table,
            mapping::same_name,
            past_limit,
            promptfoo::{self, Assertion},
            quoted_list,
            raw_json::listed,
            table::Row,
        },
    },
    limits,
    providers::chat::Answer,
    refusal::Refusal,
    require,
    text::grouped,
};

const MOST_ASSERTIONS: usize = 500_000;

pub(super) struct KeyReader<'a> {
    table: &'a Table,
    label: Option<usize>,
    expected: Option<usize>,
    notes: Option<usize>,
    pub assertions: Vec<usize>,
    assertions_read: usize,
}

impl<'a> KeyReader<'a> {
    pub fn new(table: &'a Table, mapping: &Mapping) -> Self {
        let [label, expected, notes] = [&mapping.label, &mapping.expected, &mapping.notes].map(|key| table.column(key));
        let assertions =
            (0..table.columns.len()).filter(|at| promptfoo::holds_assertions(&table.columns[*at])).collect();
        Self { table, label, expected, notes, assertions, assertions_read: 0 }
    }

    pub fn read(
        &mut self,
        row: &Row,
        last_turn: Option<Answer>,
        draft: &mut CaseDraft,
        remarks: &mut Remarks,
    ) -> Result<(), Refusal> {
        let key = |column: Option<usize>| Some(self.table.key_in(column?, row.filled(column?)?).into_owned());
        draft.expected_label = key(self.label);
        draft.expected = key(self.expected);
        draft.reference_notes = key(self.notes);
        self.unpack_ideal(row, draft, remarks);
        if let Some(answer) = last_turn {
            take_answer(row, draft, answer, remarks);
        }
        self.take_assertions(row, draft, remarks)
    }

    /// OpenAI evals may list several right answers under `ideal`. Taking just one as the label would fail the others.
    fn unpack_ideal(&self, row: &Row, draft: &mut CaseDraft, remarks: &mut Remarks) {
        let is_ideal = |column: &usize| same_name(&self.table.columns[*column], "ideal");
        let Some(column) = self.label.filter(is_ideal).or(self.notes.filter(is_ideal)) else { return };
        let Some(mut answers) = listed(row.cell(column)) else { return };
        let is_label = self.label == Some(column);
        (if is_label { &mut draft.expected_label } else { &mut draft.reference_notes }).take();
        match answers.len() {
            0 | 1 if is_label => draft.expected_label = answers.pop(),
            0 | 1 => draft.reference_notes = answers.pop(),
            _ => {
                add_notes(draft, &format!("Any one of these answers is right:\n{}", answers.join("\n")));
                remarks.add(row, "several right answers became notes for a judge, since a case has one label");
            }
        }
    }

    fn take_assertions(&mut self, row: &Row, draft: &mut CaseDraft, remarks: &mut Remarks) -> Result<(), Refusal> {
        let cells = self.assertions.iter().filter(|at| !row.cell(**at).trim().is_empty());
        let mut found = Vec::new();
        for at in cells {
            found.extend(promptfoo::assertions(&self.table.columns[*at], row.cell(*at))?);
        }
        self.assertions_read += found.len();
        require!(
            self.assertions_read <= MOST_ASSERTIONS,
            past_limit(&format!("{} assertions", grouped(MOST_ASSERTIONS)))
        );
        for assertion in found {
            match assertion {
                Assertion::Label(label) => {
                    let label = self.table.fill(&label, row);
                    if !take_label(row, draft, &label, remarks) {
                        add_notes(draft, &format!("The answer must be: {label}"));
                    }
                }
                Assertion::Notes(notes) => add_notes(draft, &self.table.fill(&notes, row)),
                Assertion::Reworded { kind, notes } => {
                    add_notes(draft, &self.table.fill(&notes, row));
                    remarks.add(row, &format!("the assertion {} became notes for a judge", quoted_list([&*kind])));
                }
                Assertion::Unsupported { kind } => {
                    let kind = quoted_list([&*kind]);
                    remarks.add(row, &format!("the assertion {kind} has no counterpart here, and was left out"));
                }
            }
        }
        Ok(())
    }
}

/// Lets the last assistant turn stand for each part of the answer key that no column gave.
fn take_answer(row: &Row, draft: &mut CaseDraft, answer: Answer, remarks: &mut Remarks) {
    if draft.expected_label.is_none() && draft.expected.is_none() && draft.reference_notes.is_none() {
        remarks.add(row, "the last assistant turn became the answer key");
    }
    if draft.expected.is_none() {
        draft.expected = expected::from_answer(&draft.request, &answer);
    }
    let said = answer.to_text();
    if said.len() <= limits::NOTE.bytes {
        draft.reference_notes.get_or_insert(said);
    } else {
        draft.expected.get_or_insert(said);
    }
    let label = answer.tool_calls.first().map_or(&answer.text, |call| &call.name);
    let is_label_of_use = label.len() <= limits::LABEL.bytes || draft.expected.is_none();
    if draft.expected_label.is_none() && is_label_of_use {
        take_label(row, draft, label, remarks);
    }
}

/// Returns whether it could be the label.
fn take_label(row: &Row, draft: &mut CaseDraft, label: &str, remarks: &mut Remarks) -> bool {
    let fits = draft.expected_label.is_none() && label.len() <= limits::LABEL.bytes;
    match fits {
        true => draft.expected_label = Some(label.to_owned()),
        false => remarks.add(row, "a second answer, or one too long for a label, became notes for a judge"),
    }
    fits
}

fn add_notes(draft: &mut CaseDraft, more: &str) {
    match &mut draft.reference_notes {
        // Past the limit the case is refused, so there is no need to let it grow further.
        Some(notes) if notes.len() > limits::NOTE.bytes => {}
        Some(notes) => notes.extend(["\n", more]),
        None => draft.reference_notes = Some(more.to_owned()),
    }
}
