//! Content: exact bytes under their digest, read only with a grant.

use std::collections::HashMap;

use itertools::Itertools;
use switchproof_domain::{digest::Digest, runs::cell::Cell, team::access::ContentGrant, text};

use crate::store::{Result, Tx};

#[derive(Clone)]
pub struct Content {
    pub digest: Digest,
    pub bytes: Vec<u8>,
}

/// Bounds how many cases have their content in memory at once.
pub const CASES_PER_READ: usize = 128;

impl Content {
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        Self { digest: Digest::of(&bytes), bytes }
    }
}

/// The contents that one read found, by digest.
#[derive(Default)]
pub struct Contents(HashMap<Digest, Vec<u8>>);

impl Contents {
    /// Returns the cell's answer as a person reads it, unless it has none or it was withheld.
    pub fn answer_text(&self, cell: Option<&Cell>) -> Option<String> {
        let output = cell?.output()?;
        Some(output.answer(self.bytes(output.digest).ok()?).to_text())
    }

    pub fn into_inner(self) -> HashMap<Digest, Vec<u8>> {
        self.0
    }

    /// A digest that a row names always has its bytes; one without them is damage, not an empty text.
    pub fn bytes(&self, digest: Digest) -> Result<&[u8]> {
        self.0.get(&digest).map(Vec::as_slice).ok_or(sqlx::Error::RowNotFound)
    }

    pub fn text(&self, digest: Digest) -> Result<String> {
        Ok(String::from_utf8_lossy(self.bytes(digest)?).into_owned())
    }

    /// Returns the text, if there is a digest and it was read. `None` is how content is withheld.
    pub fn shown(&self, digest: Option<Digest>) -> Option<String> {
        self.text(digest?).ok()
    }
}

pub async fn put(tx: &mut Tx, contents: &[&Content]) -> Result<()> {
    // All writers insert in one order, so that two of them cannot deadlock on each other's new rows.
    let mut contents = contents.to_vec();
    contents.sort_unstable_by_key(|content| content.digest);
    contents.dedup_by_key(|content| content.digest);
    let sql = "INSERT INTO contents (digest, bytes) VALUES {rows} ON CONFLICT DO NOTHING";
    tx.execute_rows(sql, &contents, |content| [&content.digest, &content.bytes]).await.map(drop)
}

/// Stores a note, rationale or reason, unless it is blank.
pub async fn put_text(tx: &mut Tx, text: Option<&str>) -> Result<Option<Digest>> {
    let Some(content) = text.filter(|text| !text.trim().is_empty()).map(Content::new) else { return Ok(None) };
    put(tx, &[&content]).await?;
    Ok(Some(content.digest))
}

/// Reads nothing without a grant.
pub async fn read(tx: &mut Tx, grant: impl Into<Option<ContentGrant>>, digests: &[Digest]) -> Result<Contents> {
    let Some(_) = grant.into() else { return Ok(Contents::default()) };
    let digests = digests.iter().copied().unique().collect_vec();
    let sql = "SELECT digest, bytes FROM contents WHERE digest IN ({list})";
    Ok(Contents(tx.all_in::<(Digest, Vec<u8>), _>(sql, &[], &digests).await?.into_iter().collect()))
}

/// Returns the start of each content, without reading the rest. It reads nothing without a grant.
pub async fn previews(tx: &mut Tx, grant: Option<ContentGrant>, digests: &[Digest]) -> Result<HashMap<Digest, String>> {
    let sql = "SELECT digest, substr(bytes, 1, 1024) FROM contents WHERE digest IN ({list})";
    let rows: Vec<(Digest, Option<Vec<u8>>)> = tx.all_in(sql, &[], grant.map_or(&[][..], |_| digests)).await?;
    let preview = |start: Option<Vec<u8>>| text::preview(&String::from_utf8_lossy(&start.unwrap_or_default()));
    Ok(rows.into_iter().map(|(digest, start)| (digest, preview(start))).collect())
}
