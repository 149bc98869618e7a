//! One row as a case.

use serde_json::{Map, Value, json};

use super::{answer_key::KeyReader, companions::Companions, remarks::Remarks};
use crate::{
    cases::{
        CaseDraft,
        import::{
            Mapping, Table, answers, assembly,
            conversation::{self, Conversation},
            mapping::{ROUTE, given, named, same_name},
            quoted_list,
            raw_json::listed,
            refused,
            table::Row,
        },
        served::Served,
        split_tags,
    },
    limits,
    refusal::Refusal,
    require,
};

const SPREADSHEET_ERRORS: [&str; 7] = ["#N/A", "#VALUE!", "#REF!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"];

/// A completed mapping as positions, and what the rows so far gave cause to say.
pub(super) struct RowReader<'a> {
    table: &'a Table,
    mapping: &'a Mapping,
    input: Option<usize>,
    system: Option<usize>,
    key: KeyReader<'a>,
    answer: Option<usize>,
    model: Option<usize>,
    critical: Option<usize>,
    tags: Option<usize>,
    route: Option<usize>,
    request_members: Vec<(&'static str, usize)>,
    companions: Companions,
    /// Every column that is read.
    used: Vec<usize>,
    remarks: Remarks,
}

impl<'a> RowReader<'a> {
    pub fn new(
        table: &'a Table,
        mapping: &'a Mapping,
        request_members: Vec<(&'static str, usize)>,
        companions: Companions,
    ) -> Self {
        let at = |name: &Option<String>| table.column(name);
        let route = table.guess(mapping, &[ROUTE]).filter(|_| given(&mapping.route).is_none() || table.log.is_some());
        let model = at(&mapping.answer).and(table.guess(mapping, &["model"]));
        let key = KeyReader::new(table, mapping);
        let mut used: Vec<_> = mapping.named_columns().filter_map(|name| table.position(name)).collect();
        used.extend(route.iter().chain(&key.assertions).chain(request_members.iter().map(|(_, at)| at)));
        used.extend(companions.columns().chain(model));
        Self {
            table,
            mapping,
            input: at(&mapping.input),
            system: at(&mapping.system),
            key,
            answer: at(&mapping.answer),
            model,
            companions,
            critical: at(&mapping.critical),
            tags: at(&mapping.tags),
            route,
            used,
            request_members,
            remarks: Remarks::default(),
        }
    }

    pub fn draft(&mut self, row: &Row) -> Result<CaseDraft, Refusal> {
        let cell = |column: Option<usize>| row.filled(column?);
        for column in self.used.iter().filter(|column| self.answer != Some(**column)) {
            limits::CASE.check(row.cell(*column).len())?;
        }
        if self.used.iter().any(|column| SPREADSHEET_ERRORS.contains(&row.cell(*column))) {
            self.remarks.add(row, "a value is a spreadsheet's error, such as #N/A, which was imported as text");
        }
        let member = |(name, column): &(&str, usize)| {
            let written = cell(Some(*column))?;
            Some(((*name).to_owned(), serde_json::from_str(written).unwrap_or_else(|_| Value::from(written))))
        };
        let beside = self.request_members.iter().filter_map(member).collect();
        let Conversation { mut request, answer } = self.conversation(row, beside)?;
        if let Some(system) = cell(self.system) {
            request.prepend_system_prompt(text_of_blocks(system).as_deref().unwrap_or(system));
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
        self.key.read(row, answer, &mut draft, &mut self.remarks)?;
        let has_key = draft.expected_label.is_some() || draft.expected.is_some() || draft.reference_notes.is_some();
        if !has_key && draft.served.is_none() {
            self.remarks.add(row, "no label, expected answer or notes, so only a judge can grade it");
        }
        Ok(draft)
    }

    fn served(&self, cell: &str, model: Option<&str>) -> Served {
        let served = answers::in_cell(cell).unwrap_or_else(|| answers::from_text(cell.to_owned()));
        Served { model: served.model.or(model.or(named(&self.mapping.model)).map(str::to_owned)), ..served }
    }

    fn conversation(&self, row: &Row, beside: Map<String, Value>) -> Result<Conversation, Refusal> {
        let prompt = |text: &str| {
            let request = assembly::request(vec![json!({ "role": "user", "content": text })], beside.clone(), None);
            let request = request.ok_or_else(|| refused("its tools and settings do not make a request."))?;
            Ok(Conversation { request, answer: None })
        };
        let Some(input) = self.input else {
            return prompt(&self.table.fill(given(&self.mapping.template).unwrap_or_default(), row));
        };
        let (cell, column) = (row.cell(input), self.table.columns[input].as_str());
        let empty = || refused(format!("{} is empty. Fill it in, or remove the row.", quoted_list([column])));
        let message = self.companions.message(row, cell);
        require!(!message.trim().is_empty() && (!cell.trim().is_empty() || self.companions.instructs()), empty());
        let joined = self.companions.in_request(row, cell);
        match conversation::read(joined.as_deref().unwrap_or(cell), &beside) {
            Some(conversation) => conversation,
            None if same_name(column, "messages") && cell.starts_with('[') => {
                Err(refused("give “messages” a list of turns, each with a `role`, and at least one before the answer."))
            }
            None => prompt(&message),
        }
    }

    pub fn notices(&self, filled_columns: &[usize]) -> Vec<String> {
        let unused = filled_columns.iter().filter(|at| !self.used.contains(at));
        let unused = quoted_list(unused.map(|at| self.table.columns[*at].as_str()));
        self.remarks.notices().chain((!unused.is_empty()).then(|| format!("Columns left out: {unused}."))).collect()
    }
}

/// Anthropic's system prompt may be a list of text blocks.
fn text_of_blocks(cell: &str) -> Option<String> {
    let blocks: Vec<Value> = serde_json::from_str(cell).ok()?;
    let texts: Option<Vec<&str>> =
        blocks.iter().map(|block| block["text"].as_str().filter(|_| block["type"] == "text")).collect();
    texts.filter(|texts| !texts.is_empty()).map(|texts| texts.join("\n"))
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
