//! promptfoo's YAML tests. Read from the parser's events, since YAML's own typing would turn `1.10` into `1.1`.

use granit_parser::{Event, Parser, ScalarStyle, ScanError, Span};
use serde_json::{Map, Value};

use super::{Table, on_line, quoted_list, records, refused};
use crate::{limits, refusal::Refusal, require};

/// Takes a list of tests, alone or under `tests` in a configuration.
pub(super) fn read(text: &str) -> Result<Table, Refusal> {
    let mut reader = Reader { events: Parser::new_from_str(text), line: 1, nodes: 0 };
    let (mut table, mut skipped) = (Table::default(), Vec::new());
    while let Some(event) = reader.next()? {
        match event {
            Event::SequenceStart { .. } => reader.tests(&mut table)?,
            Event::MappingStart { .. } => {
                while let Some(Value::String(key)) = reader.value()? {
                    if key != "tests" {
                        reader.value()?;
                        skipped.push(key);
                    } else if let Some(Event::SequenceStart { .. }) = reader.next()? {
                        reader.tests(&mut table)?;
                    } else {
                        return Err(reader.refuse("list the tests under `tests`, or import the file that holds them."));
                    }
                }
            }
            _ => {}
        }
    }
    if !skipped.is_empty() {
        table.notices.push(format!("Only “tests” was read, not {}.", quoted_list(skipped.iter().map(String::as_str))));
    }
    Ok(table)
}

struct Reader<Events> {
    events: Events,
    line: usize,
    /// How many values the current test has had, which bounds its size in memory.
    nodes: usize,
}

impl<'a, Events: Iterator<Item = Result<(Event<'a>, Span), ScanError>>> Reader<Events> {
    fn refuse(&self, cause: &str) -> Refusal {
        on_line(self.line, refused(cause))
    }

    fn next(&mut self) -> Result<Option<Event<'a>>, Refusal> {
        let invalid = |error: ScanError| {
            let cause = format!("this is not valid YAML ({}). Correct it there.", error.info());
            on_line(error.marker().line(), refused(cause))
        };
        let Some((event, span)) = self.events.next().transpose().map_err(invalid)? else { return Ok(None) };
        self.line = span.start.line();
        Ok(Some(event))
    }

    fn tests(&mut self, table: &mut Table) -> Result<(), Refusal> {
        loop {
            self.nodes = 0;
            let (first, line) = (self.next()?, self.line);
            let Some(test) = self.value_from(first)? else { return Ok(()) };
            require!(test.is_object(), self.refuse("write the test out here, or import the file that holds it."));
            let record = serde_json::value::to_raw_value(&test).expect("a JSON value can be written as JSON");
            records::push(table, line, &record).map_err(|cause| on_line(line, cause))?;
        }
    }

    /// `None` at the end of the list or mapping that is being read.
    fn value(&mut self) -> Result<Option<Value>, Refusal> {
        let first = self.next()?;
        self.value_from(first)
    }

    fn value_from(&mut self, first: Option<Event<'a>>) -> Result<Option<Value>, Refusal> {
        self.nodes += 1;
        require!(self.nodes <= limits::UPLOAD_ROWS, on_line(self.line, limits::CASE.refusal()));
        Ok(Some(match first {
            Some(Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. }) if value == "~" => Value::Null,
            Some(Event::Scalar { value, .. }) => value.into(),
            Some(Event::SequenceStart { .. }) => {
                std::iter::from_fn(|| self.value().transpose()).collect::<Result<Value, _>>()?
            }
            Some(Event::MappingStart { .. }) => {
                let mut members = Map::new();
                while let Some(key) = self.value()? {
                    let key = key.as_str().ok_or_else(|| self.refuse("use plain text as a key."))?;
                    let repeated = members.insert(key.to_owned(), self.value()?.unwrap_or_default()).is_some();
                    require!(!repeated, self.refuse(&format!("{} appears twice. Keep one.", quoted_list([key]))));
                }
                members.into()
            }
            Some(Event::Alias { .. }) => return Err(self.refuse("write out what this *alias stands for.")),
            _ => return Ok(None),
        }))
    }
}
