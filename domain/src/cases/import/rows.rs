//! From a table's rows to cases.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::{
    Import, Mapping, Table, UNPACKED_BYTES, answers,
    companions::Companions,
    conversation::{self, Conversation, JSON_MEMBERS, REQUEST_MEMBERS},
    labels::SimilarLabels,
    mapping::{ROUTE, SERVED, given, named, same_name},
    on_line, past_limit,
    promptfoo::{self, Assertion},
    quoted_list, refused,
    table::Row,
    too_many_rows, too_much_unpacked,
};
use crate::{
    cases::{
        CaseDraft,
        expected::{self, is_structured},
        served::Served,
        split_tags,
    },
    limits,
    providers::chat::Answer,
    refusal::Refusal,
    require,
    text::{counted, grouped, template},
};

const MOST_REMARKS: usize = 30;
const MOST_ASSERTIONS: usize = 500_000;
const SPREADSHEET_ERRORS: [&str; 7] = ["#N/A", "#VALUE!", "#REF!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"];

impl Table {
    pub fn into_cases(mut self, mapping: &Mapping) -> Result<Import, Refusal> {
        self.fault.take().map_or(Ok(()), Err)?;
        require!(
            !self.rows.is_empty(),
            refused("The file holds no cases. Give it a header, then a row for each case.")
        );
        require!(self.rows.len() <= limits::UPLOAD_ROWS, too_many_rows());
        let (asked, mapping) = (mapping, self.complete(mapping));
        self.check(&mapping)?;
        if self.log.is_none() && named(&asked.answer).is_some() {
            self.drop_unanswered(&mapping)?;
        }
        let request_members = self.request_members(&mapping);
        let companions = match self.holds_chats(&mapping) || self.holds_variables || named(&mapping.input).is_none() {
            true => Companions::default(),
            false => Companions::find(&self, &mapping, self.column(&mapping.label)),
        };
        self.notices.extend(companions.notice(&self).into_iter().chain(self.served_key_notice(&mapping)));
        let filled_columns: Vec<_> = (0..self.columns.len())
            .filter(|at| !self.entered.contains(at) && self.filled_cells(*at).next().is_some())
            .collect();
        // Each row is dropped as its case is made, so the file is never held in both forms at once.
        let rows = std::mem::take(&mut self.rows);
        let mut reader = RowReader::new(&self, &mapping, request_members, companions);
        let lines = rows.iter().map(|row| row.line).collect();
        let (mut cases, mut bytes) = (Vec::with_capacity(rows.len()), 0);
        for row in rows {
            let case = reader.draft(&row).and_then(CaseDraft::check).map_err(|cause| on_line(row.line, cause))?;
            bytes += case.size();
            require!(bytes <= UNPACKED_BYTES, too_much_unpacked());
            cases.push(case);
        }
        let mut notices = [self.notices.clone(), reader.notices(&filled_columns)].concat();
        let similar_labels = SimilarLabels::find(&cases);
        let merges_labels = mapping.merge_labels.unwrap_or(false);
        if merges_labels {
            similar_labels.merge(&mut cases);
        }
        notices.extend(similar_labels.notice(merges_labels));
        Ok(Import {
            cases,
            lines,
            notices,
            has_similar_labels: !similar_labels.is_empty(),
            has_personal_data: false,
            log: self.log().cloned(),
        })
    }

    fn column(&self, choice: &Option<String>) -> Option<usize> {
        self.position(named(choice)?)
    }

    fn holds_chats(&self, mapping: &Mapping) -> bool {
        self.column(&mapping.input).is_some_and(|at| self.filled_cells(at).any(conversation::is_conversation))
    }

    /// A file whose answers are named is a log of sorts, in which a call that gave none is no case.
    fn drop_unanswered(&mut self, mapping: &Mapping) -> Result<(), Refusal> {
        let Some(answer) = self.column(&mapping.answer).filter(|at| self.columns[*at] != "served") else {
            return Ok(());
        };
        let unanswered = self.rows.extract_if(.., |row| answers::as_key(row.cell(answer)).trim().is_empty());
        let lines: Vec<_> = unanswered.map(|row| row.line).collect();
        let name = quoted_list([self.columns[answer].as_str()]);
        require!(!self.rows.is_empty(), refused(format!("{name} is empty in every row.")).at("answer"));
        if let Some(first) = lines.first() {
            let rows = counted(lines.len(), "row");
            self.notices.push(format!("Skipped {rows} with nothing in {name}, from line {first} on."));
        }
        Ok(())
    }

    /// Says so when the answer key looks like what some model said.
    fn served_key_notice(&self, mapping: &Mapping) -> Option<String> {
        let looks_served = |at: &usize| {
            let has_its_name = SERVED.iter().any(|name| same_name(&self.columns[*at], name));
            let is_beside_a_call = self.position("model").is_some() || self.holds_chats(mapping);
            (has_its_name && is_beside_a_call) || self.column(&mapping.answer) == Some(*at)
        };
        let keys = [&mapping.label, &mapping.expected, &mapping.notes];
        let name = &self.columns[keys.into_iter().filter_map(|key| self.column(key)).find(looks_served)?];
        Some(format!(
            "{} is the answer key, so a candidate passes by agreeing with it. If a model gave those answers and nobody \
             checked them, name it as the served answer alone.",
            quoted_list([name.as_str()])
        ))
    }

    /// Finds the columns that are members of the request. Beside a plain prompt, `temperature` may be the weather's.
    fn request_members(&self, mapping: &Mapping) -> Vec<(&'static str, usize)> {
        let column = |name: &str| self.guess(mapping, &[name]);
        let holds_json = |name| column(name).is_some_and(|at| self.filled_cells(at).any(is_structured));
        if !self.holds_chats(mapping) && !JSON_MEMBERS.into_iter().any(holds_json) {
            return Vec::new();
        }
        REQUEST_MEMBERS.into_iter().filter_map(|member| Some((member, column(member)?))).collect()
    }
}

/// A completed mapping as positions, and what the rows so far gave cause to say.
struct RowReader<'a> {
    table: &'a Table,
    mapping: &'a Mapping,
    input: Option<usize>,
    system: Option<usize>,
    label: Option<usize>,
    expected: Option<usize>,
    notes: Option<usize>,
    answer: Option<usize>,
    model: Option<usize>,
    critical: Option<usize>,
    tags: Option<usize>,
    route: Option<usize>,
    assertions: Vec<usize>,
    request_members: Vec<(&'static str, usize)>,
    companions: Companions,
    /// Every column that is read.
    used: Vec<usize>,
    assertions_read: usize,
    /// For each remark, the first line that it is about and how many it is about.
    remarks: BTreeMap<String, (usize, usize)>,
}

impl<'a> RowReader<'a> {
    fn new(
        table: &'a Table,
        mapping: &'a Mapping,
        request_members: Vec<(&'static str, usize)>,
        companions: Companions,
    ) -> Self {
        let at = |name: &Option<String>| table.column(name);
        let route = table.guess(mapping, &[ROUTE]).filter(|_| given(&mapping.route).is_none() || table.log.is_some());
        let model = at(&mapping.answer).and(table.guess(mapping, &["model"]));
        let assertions: Vec<_> =
            (0..table.columns.len()).filter(|at| promptfoo::holds_assertions(&table.columns[*at])).collect();
        let mut used: Vec<_> = mapping.named_columns().filter_map(|name| table.position(name)).collect();
        used.extend(route.iter().chain(&assertions).chain(request_members.iter().map(|(_, at)| at)));
        used.extend(companions.columns().chain(model));
        Self {
            table,
            mapping,
            input: at(&mapping.input),
            system: at(&mapping.system),
            label: at(&mapping.label),
            expected: at(&mapping.expected),
            notes: at(&mapping.notes),
            answer: at(&mapping.answer),
            model,
            companions,
            critical: at(&mapping.critical),
            tags: at(&mapping.tags),
            route,
            assertions,
            used,
            assertions_read: 0,
            request_members,
            remarks: BTreeMap::new(),
        }
    }

    fn draft(&mut self, row: &Row) -> Result<CaseDraft, Refusal> {
        let cell = |column: Option<usize>| column.map(|at| row.cell(at)).filter(|cell| !cell.trim().is_empty());
        for column in self.used.iter().filter(|column| self.answer != Some(**column)) {
            limits::CASE.check(row.cell(*column).len())?;
        }
        if self.used.iter().any(|column| SPREADSHEET_ERRORS.contains(&row.cell(*column))) {
            self.remark(row, "a value is a spreadsheet's error, such as #N/A, which was imported as text");
        }
        let member = |(name, column): &(&str, usize)| {
            let written = cell(Some(*column))?;
            Some(((*name).to_owned(), serde_json::from_str(written).unwrap_or_else(|_| Value::from(written))))
        };
        let beside = self.request_members.iter().filter_map(member).collect();
        let Conversation { mut request, answer } = self.conversation(row, beside)?;
        if let Some(system) = cell(self.system) {
            request.prepend_system_prompt(system);
        }
        let mut draft = CaseDraft::from_request(request);
        draft.served = cell(self.answer).map(|said| self.served(said, cell(self.model)));
        let served_by = draft.served.as_ref().and_then(|served| served.model.clone());
        if let Some(route) = given(&self.mapping.route).or(cell(self.route)).map(str::to_owned).or(served_by) {
            draft.route = route;
        }
        draft.critical = cell(self.critical).map_or(Ok(false), is_marked)?;
        draft.tags = cell(self.tags).map(|tags| listed(tags).unwrap_or_else(|| split_tags(tags))).unwrap_or_default();
        draft.tags.extend(given(&self.mapping.tag).map(str::to_owned));
        let key = |column: Option<usize>| Some(self.table.key_in(column?, cell(column)?).into_owned());
        draft.expected_label = key(self.label);
        draft.expected = key(self.expected);
        draft.reference_notes = key(self.notes);
        self.unpack_ideal(row, &mut draft);
        if let Some(answer) = answer {
            self.take_answer(row, &mut draft, answer);
        }
        self.take_assertions(row, &mut draft)?;
        let has_key = draft.expected_label.is_some() || draft.expected.is_some() || draft.reference_notes.is_some();
        if !has_key && draft.served.is_none() {
            self.remark(row, "no label, expected answer or notes, so only a judge can grade it");
        }
        Ok(draft)
    }

    fn served(&self, cell: &str, model: Option<&str>) -> Served {
        let served = answers::in_cell(cell).unwrap_or_else(|| answers::from_text(cell.to_owned()));
        Served { model: served.model.or(model.or(named(&self.mapping.model)).map(str::to_owned)), ..served }
    }

    fn fill(&self, template: &str, row: &Row) -> String {
        template::fill(template, |name| self.table.position(name).map(|at| row.cell(at)))
    }

    fn conversation(&self, row: &Row, beside: Map<String, Value>) -> Result<Conversation, Refusal> {
        let prompt = |text: &str| {
            let request = conversation::from_turns(vec![json!({ "role": "user", "content": text })], beside.clone());
            let request = request.ok_or_else(|| refused("its tools and settings do not make a request."))?;
            Ok(Conversation { request, answer: None })
        };
        let Some(input) = self.input else {
            return prompt(&self.fill(given(&self.mapping.template).unwrap_or_default(), row));
        };
        let (cell, column) = (row.cell(input), self.table.columns[input].as_str());
        let empty = || refused(format!("{} is empty. Fill it in, or remove the row.", quoted_list([column])));
        let message = self.companions.message(row, cell);
        require!(!message.trim().is_empty() && (!cell.trim().is_empty() || self.companions.instructs()), empty());
        match conversation::read(cell, &beside) {
            Some(conversation) => conversation,
            None if same_name(column, "messages") && cell.starts_with('[') => {
                Err(refused("give “messages” a list of turns, each with a `role`, and at least one before the answer."))
            }
            None => prompt(&message),
        }
    }

    /// OpenAI evals may list several right answers under `ideal`. Taking just one as the label would fail the others.
    fn unpack_ideal(&mut self, row: &Row, draft: &mut CaseDraft) {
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
                self.remark(row, "several right answers became notes for a judge, since a case has one label");
            }
        }
    }

    /// Lets the last assistant turn stand for each part of the answer key that no column gave.
    fn take_answer(&mut self, row: &Row, draft: &mut CaseDraft, answer: Answer) {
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
            self.take_label(row, draft, label);
        }
    }

    /// Returns whether it could be the label.
    fn take_label(&mut self, row: &Row, draft: &mut CaseDraft, label: &str) -> bool {
        let fits = draft.expected_label.is_none() && label.len() <= limits::LABEL.bytes;
        match fits {
            true => draft.expected_label = Some(label.to_owned()),
            false => self.remark(row, "a second answer, or one too long for a label, became notes for a judge"),
        }
        fits
    }

    fn take_assertions(&mut self, row: &Row, draft: &mut CaseDraft) -> Result<(), Refusal> {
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
                    let label = self.fill(&label, row);
                    if !self.take_label(row, draft, &label) {
                        add_notes(draft, &format!("The answer must be: {label}"));
                    }
                }
                Assertion::Notes(notes) => add_notes(draft, &self.fill(&notes, row)),
                Assertion::Reworded { kind, notes } => {
                    add_notes(draft, &self.fill(&notes, row));
                    self.remark(row, &format!("the assertion {} became notes for a judge", quoted_list([&*kind])));
                }
                Assertion::Unsupported { kind } => {
                    let kind = quoted_list([&*kind]);
                    self.remark(row, &format!("the assertion {kind} has no counterpart here, and was left out"));
                }
            }
        }
        Ok(())
    }

    fn remark(&mut self, row: &Row, remark: &str) {
        let has_room = self.remarks.len() < MOST_REMARKS || self.remarks.contains_key(remark);
        let remark = if has_room { remark } else { "still other assertions were reworded or left out" };
        self.remarks.entry(remark.to_owned()).or_insert((row.line, 0)).1 += 1;
    }

    fn notices(&self, filled_columns: &[usize]) -> Vec<String> {
        let unused = filled_columns.iter().filter(|at| !self.used.contains(at));
        let unused = quoted_list(unused.map(|at| self.table.columns[*at].as_str()));
        let remarks = self.remarks.iter().map(|(remark, (line, count))| match count - 1 {
            0 => format!("Line {line}: {remark}."),
            more => format!("Line {line} and {}: {remark}.", counted(more, "other")),
        });
        remarks.chain((!unused.is_empty()).then(|| format!("Columns left out: {unused}."))).collect()
    }
}

fn add_notes(draft: &mut CaseDraft, more: &str) {
    match &mut draft.reference_notes {
        // Past the limit the case is refused, so there is no need to let it grow further.
        Some(notes) if notes.len() > limits::NOTE.bytes => {}
        Some(notes) => notes.extend(["\n", more]),
        None => draft.reference_notes = Some(more.to_owned()),
    }
}

/// Returns the items of a cell that is a JSON list.
fn listed(cell: &str) -> Option<Vec<String>> {
    let items: Vec<&serde_json::value::RawValue> = serde_json::from_str(cell).ok()?;
    Some(items.iter().map(|item| serde_json::from_str(item.get()).unwrap_or_else(|_| item.to_string())).collect())
}

fn is_marked(cell: &str) -> Result<bool, Refusal> {
    match cell.trim().to_lowercase().as_str() {
        "yes" | "y" | "true" | "1" | "x" | "critical" => Ok(true),
        "no" | "n" | "false" | "0" => Ok(false),
        _ => {
            Err(refused(format!("{} does not say whether the case is critical. Write yes or no.", quoted_list([cell]))))
        }
    }
}
