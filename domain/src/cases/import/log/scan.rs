//! Finds the records of a file of any size, holding one at a time.

use std::{
    io::{self, BufRead},
    ops::ControlFlow,
};

use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::{Map, Value};

use crate::{
    cases::import::{ROW_BYTES, on_line, row_too_long},
    text::to_json,
};

const DEEPEST_ENVELOPE: usize = 32;
const LONGEST_KEY: usize = 64;
/// Every record of a table repeats its columns' names, so a column with a longer one is left out.
pub(super) const LONGEST_NAME: usize = 200;
const MOST_ENVELOPES: usize = 8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Framing {
    /// The records are the objects in the lists under these keys. In JSON Lines, damage ends with its line.
    Json { envelope: Vec<String>, by_line: bool },
    /// Each row is a record of strings.
    Csv,
}

/// Takes a record's line and its JSON, which is `None` for one that is damaged or too long.
pub(super) type Sink<'a> = &'a mut dyn FnMut(usize, Option<&str>) -> ControlFlow<()>;

impl Framing {
    /// Lists the ways in which a file that starts like this may hold records, the plainest first.
    pub fn candidates(head: &[u8]) -> Vec<Self> {
        let head = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head).trim_ascii_start();
        let is_whole = |line: &[u8]| line.starts_with(b"{") && serde_json::from_slice::<IgnoredAny>(line).is_ok();
        // The first line of a log that was cut to size may be the end of a record.
        let by_line = !head.starts_with(b"[") && head.split(|byte| *byte == b'\n').take(2).any(is_whole);
        if !by_line && !head.starts_with(b"{") && !head.starts_with(b"[") {
            return vec![Self::Csv];
        }
        let mut scanner = Scanner::new(None, by_line);
        let _ = scanner.read(head, &mut |_, _| ControlFlow::Continue(()));
        scanner.envelopes.into_iter().map(|envelope| Self::Json { envelope, by_line }).collect()
    }

    pub fn scan(&self, mut file: impl BufRead, sink: Sink<'_>) -> io::Result<()> {
        let Self::Json { envelope, by_line } = self else { return scan_csv(file, sink) };
        let mut scanner = Scanner::new(Some(envelope), *by_line);
        loop {
            let bytes = file.fill_buf()?;
            let count = bytes.len();
            if count == 0 {
                let _ = scanner.abandon(sink);
            }
            if count == 0 || scanner.read(bytes, sink).is_break() {
                return Ok(());
            }
            file.consume(count);
        }
    }
}

fn scan_csv(file: impl BufRead, sink: Sink<'_>) -> io::Result<()> {
    // The reader keeps a whole row in memory, so it is given one row's worth at a time.
    let mut reader = csv::ReaderBuilder::new().flexible(true).from_reader(file.take(ROW_BYTES as u64));
    let (names, mut row) = (reader.headers()?.clone(), csv::ByteRecord::new());
    loop {
        reader.get_mut().set_limit(ROW_BYTES as u64);
        let has_row = reader.read_byte_record(&mut row)?;
        let line = row.position().map_or(0, |position| position.line() as usize);
        if reader.get_ref().limit() == 0 {
            return Err(io::Error::other(on_line(line, row_too_long())));
        }
        let member = |(name, cell): (&str, &[u8])| Some((name.to_owned(), Value::from(str::from_utf8(cell).ok()?)));
        let record: Option<Map<_, _>> =
            names.iter().zip(&row).filter(|(name, _)| name.len() <= LONGEST_NAME).map(member).collect();
        let record = record.filter(|_| row.len() == names.len()).map(|record| to_json(&record));
        if !has_row || sink(line, record.as_deref()).is_break() {
            return Ok(());
        }
    }
}

/// Follows JSON's brackets and quotes, and leaves the rest of its grammar to whoever parses a record.
struct Scanner<'a> {
    /// Without one, it takes no record and only notes the envelopes that it passes.
    envelope: Option<&'a [String]>,
    envelopes: Vec<Vec<String>>,
    by_line: bool,
    line: usize,
    in_string: bool,
    is_escaped: bool,
    last_string: Vec<u8>,
    key: Option<String>,
    /// Each list or object around the records has its key here, unless it is an item of a list.
    open: Vec<Option<String>>,
    record: Vec<u8>,
    record_line: usize,
    record_depth: usize,
    /// The line holds text, and so far no object.
    is_stray: bool,
}

impl<'a> Scanner<'a> {
    fn new(envelope: Option<&'a [String]>, by_line: bool) -> Self {
        Self {
            envelope,
            envelopes: vec![Vec::new()],
            by_line,
            line: 1,
            in_string: false,
            is_escaped: false,
            last_string: Vec::new(),
            key: None,
            open: Vec::new(),
            record: Vec::new(),
            record_line: 1,
            record_depth: 0,
            is_stray: false,
        }
    }

    fn read(&mut self, bytes: &[u8], sink: Sink<'_>) -> ControlFlow<()> {
        for &byte in bytes {
            if byte == b'\n' {
                if self.by_line {
                    self.abandon(sink)?;
                }
                self.line += 1;
            }
            let is_text = self.in_string;
            if is_text {
                self.in_string = self.is_escaped || byte != b'"';
                self.is_escaped = !self.is_escaped && byte == b'\\';
            } else {
                self.in_string = byte == b'"';
            }
            if self.record_depth == 0 {
                self.read_envelope(byte, is_text);
                continue;
            }
            if self.record.len() <= ROW_BYTES {
                self.record.push(byte);
            }
            match byte {
                b'{' | b'[' if !is_text => self.record_depth += 1,
                b'}' | b']' if !is_text => self.record_depth -= 1,
                _ => {}
            }
            if self.record_depth == 0 {
                let record = str::from_utf8(&self.record).ok().filter(|record| record.len() <= ROW_BYTES);
                sink(self.record_line, record)?;
            }
        }
        ControlFlow::Continue(())
    }

    fn read_envelope(&mut self, byte: u8, is_text: bool) {
        match byte {
            _ if is_text => {
                self.last_string.extend((self.in_string && self.last_string.len() < LONGEST_KEY).then_some(byte))
            }
            b'"' => self.last_string.clear(),
            b':' => self.key = Some(String::from_utf8_lossy(&self.last_string).into_owned()),
            b',' => self.key = None,
            b'}' | b']' => (self.key, _) = (None, self.open.pop()),
            b'{' | b'[' => self.enter(byte),
            _ => self.is_stray |= self.by_line && self.open.is_empty() && byte.is_ascii_graphic(),
        }
    }

    fn enter(&mut self, bracket: u8) {
        let key = self.key.take().filter(|_| !self.open.is_empty());
        let keys = || self.open.iter().flatten();
        let is_item = bracket == b'{' && key.is_none();
        self.is_stray &= !is_item;
        match self.envelope {
            Some(envelope) if is_item && keys().eq(envelope) => {
                self.record.clear();
                self.record.push(bracket);
                (self.record_line, self.record_depth) = (self.line, 1);
                return;
            }
            None if is_item
                && self.envelopes.len() < MOST_ENVELOPES
                && !self.envelopes.iter().any(|seen| keys().eq(seen)) =>
            {
                self.envelopes.push(keys().cloned().collect());
            }
            _ => {}
        }
        if self.open.len() < DEEPEST_ENVELOPE {
            self.open.push(key);
        }
    }

    /// Ends a line or the file, and reports what it cuts short.
    fn abandon(&mut self, sink: Sink<'_>) -> ControlFlow<()> {
        let is_cut_short = self.record_depth > 0 || !self.open.is_empty() || self.is_stray;
        self.open.clear();
        (self.record_depth, self.key, self.in_string, self.is_escaped, self.is_stray) = (0, None, false, false, false);
        if is_cut_short { sink(self.line, None) } else { ControlFlow::Continue(()) }
    }
}
