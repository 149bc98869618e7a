//! From a table's rows to cases.

mod answer_key;
pub(super) mod companions;
mod labels;
mod reader;
mod remarks;

use self::{companions::Companions, labels::SimilarLabels, reader::RowReader};
use super::{
    Import, Mapping, Table, UNPACKED_BYTES, answers,
    conversation::{self, JSON_MEMBERS, REQUEST_MEMBERS},
    mapping::{SERVED, named, same_name},
    on_line, quoted_list, refused,
    table::Row,
    too_many_rows, too_much_unpacked,
};
use crate::{
    cases::{CaseDraft, expected::is_structured},
    limits,
    refusal::Refusal,
    require,
    text::{counted, template},
};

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
        let is_whole = self.holds_chats(&mapping) && !self.log.as_ref().is_some_and(|log| log.has_bare_prompts);
        let companions = match is_whole || self.holds_variables || named(&mapping.input).is_none() {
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

    fn fill(&self, template: &str, row: &Row) -> String {
        template::fill(template, |name| self.position(name).map(|at| row.cell(at)))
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
