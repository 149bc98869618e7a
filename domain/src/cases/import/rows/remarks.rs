//! What is worth saying of single rows, gathered so that each thing is said once.

use std::collections::BTreeMap;

use crate::{cases::import::table::Row, text::counted};

const MOST_REMARKS: usize = 30;

/// Holds, for each remark, the first line that it is about and how many it is about.
#[derive(Default)]
pub(super) struct Remarks(BTreeMap<String, (usize, usize)>);

impl Remarks {
    pub fn add(&mut self, row: &Row, remark: &str) {
        // Only remarks on assertions can be this many, since each names its type.
        let has_room = self.0.len() < MOST_REMARKS || self.0.contains_key(remark);
        let remark = if has_room { remark } else { "still other assertions were reworded or left out" };
        self.0.entry(remark.to_owned()).or_insert((row.line, 0)).1 += 1;
    }

    pub fn notices(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(remark, (line, count))| match count - 1 {
            0 => format!("Line {line}: {remark}."),
            more => format!("Line {line} and {}: {remark}.", counted(more, "other")),
        })
    }
}
