//! Logs. The records are found, then the request and the answer inside each, by path, and a draw of them makes a table.

mod drawing;
mod entry;
mod layout;
mod request;
mod reservoir;
mod scan;
mod shapes;
mod spans;
mod summary;
mod usage;

pub(super) use layout::Layout;
pub(super) use reservoir::HELD_BYTES;
use serde::{Deserialize, Serialize};
pub use summary::LogSummary;

use self::{
    entry::{Entry, Reader, Skip},
    reservoir::Held,
};
use super::{
    Mapping, Table,
    mapping::{ROUTE, named, says_what_is_right},
    path, quoted_list, refused,
    rows::companions,
};
use crate::{
    limits::HIGHEST_SAMPLE_LIMIT,
    refusal::Refusal,
    require,
    runs::recorded::is_same_model,
    text::{counted, grouped, to_json},
};

/// This many cases can show that a candidate is within a few points of the baseline.
pub const DEFAULT_DRAW: u32 = 1000;
const JOIN_BATCH: &str =
    "Put one batch's input and its results in one file, as with `cat input.jsonl output.jsonl > batch.jsonl`.";

#[derive(Serialize, Deserialize)]
pub(super) struct Log {
    layout: Layout,
    summary: LogSummary,
    /// They are in the order of the draw, so the first few are a smaller draw.
    records: Vec<Held>,
}

/// Says which columns of a table hold a log's requests and answers.
#[derive(Debug)]
pub(super) struct LogColumns {
    pub summary: LogSummary,
    pub input: Option<String>,
    pub answer: Option<String>,
    /// Its records hold just a question, which becomes a conversation only by the settings beside it.
    pub has_bare_prompts: bool,
    /// These lead into its first record.
    pub paths: Vec<String>,
}

impl Entry {
    fn model(&self) -> Option<&str> {
        self.served.as_ref()?.model.as_deref()
    }

    fn is_wanted(&self, mapping: &Mapping) -> bool {
        named(&mapping.model).zip(self.model()).is_none_or(|(wanted, model)| is_same_model(model, wanted))
    }
}

/// Each drawn record, beside what was read from it.
type ReadEntries<'a> = Vec<(&'a Held, Entry)>;

impl Log {
    pub fn table(&self, mapping: &Mapping) -> Result<Table, Refusal> {
        let reader = Reader::new(&self.layout, mapping);
        let (summary, drawn) = self.entries(&reader, mapping)?;
        let input = reader.named_input.unwrap_or(&self.layout.request[0]).to_owned();
        let input = Some(input).filter(|_| !reader.is_templated);
        let answer = reader.named_answer.or(self.layout.answer.first().map(String::as_str)).map(str::to_owned);
        let answer = answer.filter(|_| drawn.iter().any(|(_, entry)| entry.served.is_some()));

        let mut table = Table::default();
        table.columns = input.iter().chain(&answer).cloned().chain([ROUTE.to_owned()]).collect();
        let own_columns = table.columns.len();
        for name in self.other_columns(mapping) {
            let is_used = || drawn.iter().any(|(held, _)| held.text_at(&name).is_some());
            if !table.columns.contains(&name) && is_used() {
                table.columns.push(name);
            }
        }
        for (held, entry) in &drawn {
            let mut cells = Vec::from_iter(input.as_ref().map(|_| entry.input.clone()));
            cells.extend(answer.as_ref().map(|_| entry.served.as_ref().map(to_json).unwrap_or_default()));
            cells.push(entry.route.clone().unwrap_or_default());
            cells.extend(table.columns[own_columns..].iter().map(|name| held.text_at(name).unwrap_or_default()));
            table.push(held.line, &cells)?;
        }
        let first = drawn.first().map(|(held, _)| *held).or(self.records.first());
        let paths = first.and_then(|held| entry::parse(&held.json)).map(|record| path::offered("", &record));
        table.notices.extend(summary.continued_notice());
        let unanswered = drawn.iter().filter(|(_, entry)| entry.served.is_none()).count();
        if reader.shape.joined_by.is_some() && reader.takes_answers && unanswered > 0 {
            let requests = counted(unanswered, "request");
            table
                .notices
                .push(format!("The file has no result for {requests}, so a run must buy those answers. {JOIN_BATCH}"));
        }
        table.fault = drawn.is_empty().then(|| self.nothing_usable(&summary, &reader));
        let is_bare = |prompt: String| !prompt.trim_start().starts_with(['[', '{']);
        let has_bare_prompts = !self.layout.is_known()
            && input.as_deref().is_some_and(|at| drawn.iter().all(|(held, _)| held.text_at(at).is_some_and(is_bare)));
        table.log = Some(LogColumns { summary, input, answer, has_bare_prompts, paths: paths.unwrap_or_default() });
        Ok(table)
    }

    /// Returns the draw in the file's order.
    fn entries(&self, reader: &Reader, mapping: &Mapping) -> Result<(LogSummary, ReadEntries<'_>), Refusal> {
        let size = mapping.draw.unwrap_or(DEFAULT_DRAW) as usize;
        let range = format!("Draw between 1 and {} entries.", grouped(HIGHEST_SAMPLE_LIMIT));
        require!((1..=HIGHEST_SAMPLE_LIMIT as usize).contains(&size), refused(range).at("draw"));
        let is_joined = self.layout.shape().joined_by.is_some();
        let (mut summary, mut drawn) = (self.summary.clone(), Vec::new());
        for held in &self.records {
            match entry::parse(&held.json).ok_or(Skip::Unreadable).and_then(|record| reader.read(&record)) {
                // It was counted as the file streamed past.
                Err(Skip::Failed) if is_joined => {}
                Err(why) => summary.skip(why),
                Ok(entry) => {
                    entry.model().filter(|_| is_joined).inspect(|model| summary.count_model(model));
                    if entry.is_wanted(mapping) && drawn.len() < size {
                        drawn.push((held, entry));
                    } else if entry.is_wanted(mapping) {
                        summary.is_whole = false;
                        if !is_joined {
                            break;
                        }
                    }
                }
            }
        }
        let is_other = |model: &str| named(&mapping.model).is_some_and(|wanted| !is_same_model(model, wanted));
        summary.other_models = summary.models.iter().filter(|(model, _)| is_other(model)).map(|(_, count)| count).sum();
        summary.drawn = drawn.len();
        drawn.sort_by_key(|(held, _)| held.place);
        Ok((summary, drawn))
    }

    /// Lists what a person named, and the members that say what is right. A served answer is never among those.
    fn other_columns(&self, mapping: &Mapping) -> Vec<String> {
        let companions = companions::names().filter(|_| !self.layout.is_known());
        let guessed = says_what_is_right().chain(companions);
        mapping.named_columns().map(str::to_owned).chain(guessed.map(str::to_owned)).collect()
    }

    fn nothing_usable(&self, summary: &LogSummary, reader: &Reader) -> Refusal {
        let fix = match self.layout.shape().joined_by {
            _ if summary.other_models > 0 => {
                format!("Its answers are from {}.", quoted_list(summary.models.keys().map(String::as_str)))
            }
            Some(_) => format!("Results alone hold no requests, and two batches may not share an id. {JOIN_BATCH}"),
            None => {
                let request = reader.named_input.unwrap_or(&self.layout.request[0]);
                let answer = reader.named_answer.or(self.layout.answer.first().map(String::as_str));
                let paths = quoted_list([request].into_iter().chain(answer));
                format!("Check that it was exported with its messages, or name other paths than {paths}.")
            }
        };
        let skips = summary.skips().unwrap_or_default();
        refused(format!("The file reads as {}, but no entry gives a case. {skips} {fix}", summary.shape))
    }
}
