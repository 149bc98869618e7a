//! A file as it arrives: unpacked, and drawn from as it streams past if it is too large to hold.

use std::io::{self, BufReader, Read};

use flate2::read::MultiGzDecoder;
use serde::{Deserialize, Serialize};

use super::{
    Mapping, Table, files,
    log::{self, Log},
    refused,
};
use crate::{
    limits,
    refusal::{Code, Refusal},
    text::to_json,
};

const GZIP: &[u8] = b"\x1f\x8b";

/// What is kept of a file. It is small enough to wait in the database, and to be read again with other columns.
pub enum Source {
    Whole(Vec<u8>),
    Drawn(Box<Drawn>),
}

/// The entries that were kept of a log.
#[derive(Serialize, Deserialize)]
pub struct Drawn(Log);

impl Source {
    /// Reads a file to its end. Whatever it holds beyond the file's first bytes, it first asks `make_room` for.
    pub fn read(
        file: impl Read,
        mapping: &Mapping,
        mut make_room: impl FnMut(usize) -> Result<(), Refusal>,
    ) -> Result<Self, Refusal> {
        let mut file = Limited::new(file);
        let mut start = Vec::new();
        file.by_ref().take(GZIP.len() as u64).read_to_end(&mut start).map_err(unreadable)?;
        let file = start.as_slice().chain(file);
        let mut file: Box<dyn Read> = if start == GZIP {
            make_room(limits::UPLOAD.bytes)?;
            Box::new(Limited::new(MultiGzDecoder::new(file)))
        } else {
            Box::new(file)
        };
        let mut head = Vec::new();
        file.by_ref().take(limits::UPLOAD.bytes as u64 + 1).read_to_end(&mut head).map_err(unreadable)?;
        if head.len() <= limits::UPLOAD.bytes {
            return Ok(Self::Whole(head));
        }
        let layout = log::Layout::recognize(&head, mapping, true).ok_or_else(no_log)?;
        make_room(log::HELD_BYTES)?;
        Ok(Self::Drawn(Box::new(Drawn(Log::draw(BufReader::new(head.as_slice().chain(file)), layout, mapping)?))))
    }

    pub fn table(&self, file_name: &str, mapping: &Mapping) -> Result<Table, Refusal> {
        match self {
            Self::Whole(bytes) => files::table(bytes, file_name, mapping),
            Self::Drawn(drawn) => drawn.0.table(mapping),
        }
    }

    /// Says whether it has an encoding to choose.
    pub fn is_text(&self) -> bool {
        matches!(self, Self::Whole(bytes) if !files::is_workbook(bytes))
    }

    /// Returns its bytes, and whether they are a draw.
    pub fn into_held(self) -> (Vec<u8>, bool) {
        match self {
            Self::Whole(bytes) => (bytes, false),
            Self::Drawn(drawn) => (to_json(&drawn).into_bytes(), true),
        }
    }

    pub fn from_held(bytes: Vec<u8>, is_drawn: bool) -> serde_json::Result<Self> {
        if is_drawn { serde_json::from_slice(&bytes).map(Self::Drawn) } else { Ok(Self::Whole(bytes)) }
    }
}

fn no_log() -> Refusal {
    let detail = format!(
        "{} Only a log may be larger, and this file's first entries do not look like one. If it is a log, name the \
         paths of its `input` and its `answer` to `switchproof cloud case import` or the API.",
        limits::UPLOAD.refusal()
    );
    Refusal::new(Code::LimitExceeded, detail)
}

pub(super) fn unreadable(error: io::Error) -> Refusal {
    error
        .downcast()
        .unwrap_or_else(|error| refused(format!("The file is damaged or cut short: {error}. Save it again.")))
}

/// Fails once more has been read than a log may hold.
struct Limited<R> {
    file: R,
    bytes_read: usize,
}

impl<R> Limited<R> {
    fn new(file: R) -> Self {
        Self { file, bytes_read: 0 }
    }
}

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.bytes_read += count;
        limits::LOG.check(self.bytes_read).map_err(io::Error::other)?;
        Ok(count)
    }
}
