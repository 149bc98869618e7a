//! A seeded draw from a stream of any length, in bounded memory.
//!
//! Each record ranks by a hash of the seed and of what it asks, and the lowest ranks stay. So the file's order makes no
//! difference, a request that was made twice is drawn once, and both halves of a batch entry are drawn together.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    cases::import::{ROW_BYTES, path},
    digest::Digest,
    limits::{HIGHEST_SAMPLE_LIMIT, MB},
    text::to_json,
};

pub(in crate::cases::import) const HELD_BYTES: usize = 40 * MB;

#[derive(Serialize, Deserialize)]
pub(super) struct Held {
    pub line: usize,
    /// This orders records that share a line.
    pub place: usize,
    pub json: String,
}

impl Held {
    pub fn text_at(&self, at: &str) -> Option<String> {
        // Most names that are tried are nowhere in the record, which a search shows faster than a parse.
        let first_step = at.split(['.', '[']).next().unwrap_or_default();
        let may_have_it = !first_step.is_ascii() || self.json.contains(first_step);
        may_have_it.then(|| path::text_at(&self.json, at)).flatten().filter(|text| !text.is_empty())
    }
}

pub(super) struct Reservoir {
    seed: u32,
    held: BTreeMap<Digest, Held>,
    bytes: usize,
    /// Nothing of this rank or above is held any more.
    cut_off: Option<Digest>,
}

impl Reservoir {
    pub fn new(seed: u32) -> Self {
        Self { seed, held: BTreeMap::new(), bytes: 0, cut_off: None }
    }

    /// Keeps the first record that has this identity.
    pub fn offer(&mut self, identity: &str, record: Held) {
        let rank = self.rank(identity);
        if !self.held.contains_key(&rank) {
            self.keep(rank, record);
        }
    }

    /// Adds the record's members to those of an earlier one that has this identity. If they clash, it cannot be read.
    pub fn join(&mut self, identity: &str, record: Held) {
        let rank = self.rank(identity);
        let held = match self.held.remove(&rank) {
            Some(earlier) => {
                self.bytes -= earlier.json.len();
                Held { json: joined(&earlier.json, &record.json).unwrap_or_default(), ..earlier }
            }
            None => record,
        };
        self.keep(rank, held);
    }

    fn rank(&self, identity: &str) -> Digest {
        Digest::of([&self.seed.to_le_bytes(), identity.as_bytes()].concat())
    }

    fn keep(&mut self, rank: Digest, held: Held) {
        if self.cut_off.is_some_and(|cut_off| rank >= cut_off) {
            return;
        }
        self.bytes += held.json.len();
        self.held.insert(rank, held);
        while self.held.len() > HIGHEST_SAMPLE_LIMIT as usize || self.bytes > HELD_BYTES {
            let Some((rank, dropped)) = self.held.pop_last() else { return };
            self.bytes -= dropped.json.len();
            self.cut_off = Some(rank);
        }
    }

    pub fn has_all(&self) -> bool {
        self.cut_off.is_none()
    }

    pub fn into_records(self) -> Vec<Held> {
        self.held.into_values().collect()
    }
}

/// Two batches often use the same ids, and an answer must never be joined to another batch's request.
fn joined(earlier: &str, later: &str) -> Option<String> {
    const HALVES: [&str; 4] = ["body", "params", "response", "result"];
    let [earlier, later] = [earlier, later].map(|json| serde_json::from_str::<Map<String, Value>>(json).ok());
    let (mut members, later) = earlier.zip(later)?;
    if HALVES.iter().any(|half| members.get(*half).zip(later.get(*half)).is_some_and(|(one, other)| one != other)) {
        return None;
    }
    members.extend(later);
    Some(to_json(&members)).filter(|json| json.len() <= 2 * ROW_BYTES)
}
