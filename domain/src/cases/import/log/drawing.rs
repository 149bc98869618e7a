//! Draws from a log's records as they come, from a file or from a sheet.

use std::{io::BufRead, ops::ControlFlow};

use serde_json::{Map, Value};

use super::{
    Layout, Log, LogSummary,
    entry::{self, Reader, Skip},
    layout::SNIFFED_RECORDS,
    reservoir::{Held, Reservoir},
    scan::LONGEST_NAME,
};
use crate::{
    cases::import::{
        Mapping, Table,
        mapping::{plain_name, same_name},
        rows::companions,
        source::unreadable,
        table::Row,
    },
    refusal::Refusal,
    text::to_json,
};

impl Log {
    pub fn draw(file: impl BufRead, layout: Layout, mapping: &Mapping) -> Result<Self, Refusal> {
        let mut drawing = Drawing::new(&layout, mapping);
        let scanned = layout.framing.scan(file, &mut |line, json| {
            drawing.add_json(line, json);
            ControlFlow::Continue(())
        });
        scanned.map_err(unreadable)?;
        let (summary, records) = drawing.finish();
        Ok(Self { layout, summary, records })
    }

    /// Reads a table as a log, if it is one that a spreadsheet has saved with another separator, a title or other
    /// capitals. Its served answers would otherwise be taken for its answer key.
    pub fn in_sheet(sheet: &Table, mapping: &Mapping) -> Option<Self> {
        let name = |column: &String| match mapping.named_columns().find(|named| same_name(named, column)) {
            Some(named) => named.to_owned(),
            // Some tools' names, such as `traceId`, have capitals of their own.
            None if column.starts_with(char::is_lowercase) && !column.contains(' ') => column.clone(),
            None => plain_name(column).collect(),
        };
        let names: Vec<_> = sheet.columns.iter().map(name).collect();
        let record = |row: &Row| {
            let members = names.iter().zip(&row.cells).filter(|(name, _)| name.len() <= LONGEST_NAME);
            to_json(&members.map(|(name, cell)| (name.clone(), cell.into())).collect::<Map<_, _>>())
        };
        let head: Vec<_> = sheet.rows.iter().take(SNIFFED_RECORDS).map(record).collect();
        let layout = Layout::recognize(head.join("\n").as_bytes(), mapping, false)?;
        let mut drawing = Drawing::new(&layout, mapping);
        sheet.rows.iter().for_each(|row| drawing.add_json(row.line, Some(&record(row))));
        let (summary, records) = drawing.finish();
        Some(Self { layout, summary, records })
    }
}

struct Drawing<'a> {
    reader: Reader<'a>,
    mapping: &'a Mapping,
    summary: LogSummary,
    reservoir: Reservoir,
}

impl<'a> Drawing<'a> {
    fn new(layout: &'a Layout, mapping: &'a Mapping) -> Self {
        Self {
            reader: Reader::new(layout, mapping),
            mapping,
            summary: LogSummary { shape: layout.shape().name.to_owned(), ..LogSummary::default() },
            reservoir: Reservoir::new(mapping.seed.unwrap_or_default()),
        }
    }

    fn finish(self) -> (LogSummary, Vec<Held>) {
        (LogSummary { is_whole: self.reservoir.has_all(), ..self.summary }, self.reservoir.into_records())
    }

    fn add_json(&mut self, line: usize, json: Option<&str>) {
        self.add(line, json.zip(json.and_then(entry::parse).as_ref()));
    }

    /// Counts a record, which is `None` if it is damaged, and then each record inside it.
    fn add(&mut self, line: usize, record: Option<(&str, &Value)>) {
        self.summary.entries += 1;
        let Some((json, record)) = record else { return self.summary.skip(Skip::Unreadable) };
        let nested = self.reader.shape.nested.and_then(|member| record[member].as_array());
        match self.offer(line, json, record) {
            Err(Skip::Unreadable) if nested.is_some() => self.summary.skip(Skip::NotACall),
            offered => offered.unwrap_or_else(|why| self.summary.skip(why)),
        }
        nested.into_iter().flatten().for_each(|inner| self.add(line, Some((&to_json(inner), inner))));
    }

    fn offer(&mut self, line: usize, json: &str, record: &Value) -> Result<(), Skip> {
        let Self { reader, mapping, summary, reservoir } = self;
        let held = Held { line, place: summary.entries, json: json.to_owned() };
        if let Some(id) = reader.shape.joined_by {
            reservoir.join(&entry::first_text(record, id).ok_or(Skip::Unreadable)?, held);
            return if entry::has_failed(record) { Err(Skip::Failed) } else { Ok(()) };
        }
        let entry = reader.read(record)?;
        entry.model().inspect(|model| summary.count_model(model));
        if entry.is_wanted(mapping) {
            let request = if reader.is_templated { json } else { &entry.input };
            let companions = companions::names().filter_map(|name| record.get(name));
            let companions: Vec<_> = companions.filter(|_| !reader.layout.is_known()).collect();
            reservoir.offer(&to_json(&(request, &entry.route, companions)), held);
        }
        Ok(())
    }
}
