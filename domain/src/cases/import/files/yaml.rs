//! promptfoo's YAML tests. They are read from the parser's events, since YAML's own typing would turn `1.10` into `1.1`.
//!
//! Each test is written out as JSON text, which is then read like a record of a JSON file.

use std::collections::HashSet;

use granit_parser::{Event, Parser, ScalarStyle, ScanError, Span};
use serde_json::value::RawValue;

use super::records;
use crate::{
    cases::import::{
        ROW_BYTES, Table, conversation::REQUEST_MEMBERS, mapping::EXPECTED, on_line, quoted_list, refused, row_too_long,
    },
    refusal::Refusal,
    require,
    text::to_json,
};

const DEEPEST_NESTING: usize = 100;

/// Takes a list of tests, alone or under `tests` in a configuration.
pub(super) fn read(text: &str) -> Result<Table, Refusal> {
    let mut reader = Reader { events: Parser::new_from_str(text), line: 1, json: String::new() };
    let (mut table, mut skipped) = (Table::default(), Vec::new());
    while let Some(event) = reader.next()? {
        match event {
            Event::SequenceStart { .. } => reader.read_tests(&mut table)?,
            Event::MappingStart { .. } => {
                while let Some(key) = reader.next_key()? {
                    let first = reader.next()?;
                    if key != "tests" {
                        reader.write_value(first, Place::TOP)?;
                        skipped.push(key);
                    } else if let Some(Event::SequenceStart { .. }) = first {
                        reader.read_tests(&mut table)?;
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
    /// The current test, as far as it has been read.
    json: String,
}

/// Says where a value stands in its test.
#[derive(Clone, Copy)]
struct Place {
    depth: usize,
    /// In a tool's schema or an expected answer, `true` and `3` are not text. Everywhere else they are.
    is_typed: bool,
}

impl Place {
    const TOP: Self = Self { depth: 0, is_typed: false };

    fn inside(self, key: &str) -> Self {
        let starts_json = self.depth == 0 && (EXPECTED.contains(&key) || REQUEST_MEMBERS.contains(&key));
        Self { depth: self.depth + 1, is_typed: self.is_typed || starts_json }
    }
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

    /// Returns `None` at the end of the mapping.
    fn next_key(&mut self) -> Result<Option<String>, Refusal> {
        match self.next()? {
            Some(Event::Scalar { value, .. }) => Ok(Some(value.into())),
            Some(Event::SequenceStart { .. } | Event::MappingStart { .. } | Event::Alias { .. }) => {
                Err(self.refuse("use plain text as a key."))
            }
            _ => Ok(None),
        }
    }

    fn read_tests(&mut self, table: &mut Table) -> Result<(), Refusal> {
        loop {
            self.json.clear();
            let first = self.next()?;
            let line = self.line;
            if !self.write_value(first, Place::TOP)? {
                return Ok(());
            }
            require!(
                self.json.starts_with('{'),
                self.refuse("write the test out here, or import the file that holds it.")
            );
            let record: &RawValue = serde_json::from_str(&self.json).expect("the test was written as JSON");
            records::push(table, line, record).map_err(|cause| on_line(line, cause))?;
        }
    }

    /// Writes the value that starts with this event. Returns false if the event ends a list instead.
    fn write_value(&mut self, first: Option<Event<'a>>, place: Place) -> Result<bool, Refusal> {
        require!(self.json.len() <= ROW_BYTES, on_line(self.line, row_too_long()));
        require!(place.depth <= DEEPEST_NESTING, self.refuse("this is nested too deeply."));
        match first {
            Some(Event::Scalar { value, style, .. }) => {
                let is_plain = matches!(style, ScalarStyle::Plain { .. });
                if is_plain && value == "~" {
                    self.json.push_str("null");
                } else if is_plain && place.is_typed && serde_json::from_str::<&RawValue>(&value).is_ok() {
                    self.json.push_str(&value);
                } else {
                    require!(value.len() <= ROW_BYTES, on_line(self.line, row_too_long()));
                    self.json.push_str(&to_json(&value));
                }
            }
            Some(Event::SequenceStart { .. }) => self.write_list(place)?,
            Some(Event::MappingStart { .. }) => self.write_object(place)?,
            Some(Event::Alias { .. }) => return Err(self.refuse("write out what this *alias stands for.")),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn write_list(&mut self, place: Place) -> Result<(), Refusal> {
        self.json.push('[');
        loop {
            let first = self.next()?;
            if !self.write_value(first, place.inside(""))? {
                self.close(']');
                return Ok(());
            }
            self.json.push(',');
        }
    }

    fn write_object(&mut self, place: Place) -> Result<(), Refusal> {
        self.json.push('{');
        let mut keys = HashSet::new();
        while let Some(key) = self.next_key()? {
            require!(!keys.contains(&key), self.refuse(&format!("{} appears twice. Keep one.", quoted_list([&*key]))));
            self.json.push_str(&to_json(&key));
            self.json.push(':');
            let first = self.next()?;
            require!(self.write_value(first, place.inside(&key))?, self.refuse("give this key a value."));
            self.json.push(',');
            keys.insert(key);
        }
        self.close('}');
        Ok(())
    }

    fn close(&mut self, bracket: char) {
        if self.json.ends_with(',') {
            self.json.pop();
        }
        self.json.push(bracket);
    }
}
