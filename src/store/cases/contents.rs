//! Content: exact bytes under their digest, owned by a gateway and read only with a grant.

use std::collections::HashMap;

use itertools::Itertools;
use switchproof_domain::{
    digest::Digest, id::GatewayId, privacy::notice, providers::chat::ChatRequest, runs::cell::Cell,
    team::access::ContentGrant, text, timestamp::Timestamp,
};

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
pub struct Contents {
    stored: HashMap<Digest, Vec<u8>>,
    erased: HashMap<Digest, Timestamp>,
}

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("it was erased")]
    Erased,
    /// A digest that a row names always has its bytes unless they were erased, so this is damage.
    #[error("stored content is missing")]
    Missing,
}

/// Whatever is sent or graded comes from [`Self::bytes`], which refuses erased content. The methods that return text
/// for people give a notice in its place.
impl Contents {
    pub fn bytes(&self, digest: Digest) -> std::result::Result<&[u8], Unreadable> {
        let why = || if self.is_erased(digest) { Unreadable::Erased } else { Unreadable::Missing };
        self.stored.get(&digest).map(Vec::as_slice).ok_or_else(why)
    }

    pub fn text(&self, digest: Digest) -> std::result::Result<String, Unreadable> {
        Ok(String::from_utf8_lossy(self.bytes(digest)?).into_owned())
    }

    pub fn is_erased(&self, digest: Digest) -> bool {
        self.erased.contains_key(&digest)
    }

    fn notice(&self, digest: Digest) -> Option<String> {
        self.erased.get(&digest).copied().map(notice)
    }

    /// Returns the text, if there is a digest and it was read. `None` is how content is withheld.
    pub fn shown(&self, digest: Option<Digest>) -> Option<String> {
        self.text(digest?).ok().or_else(|| self.notice(digest?))
    }

    pub fn shown_request(&self, digest: Digest) -> anyhow::Result<ChatRequest> {
        match self.notice(digest) {
            Some(notice) => Ok(ChatRequest::from_prompt(&notice)),
            None => Ok(ChatRequest::from_bytes(self.bytes(digest)?)?),
        }
    }

    /// Returns the cell's answer as a person reads it, unless it has none or it was withheld.
    pub fn answer_text(&self, cell: Option<&Cell>) -> Option<String> {
        let output = cell?.output()?;
        let answer = self.bytes(output.digest).ok().map(|bytes| output.answer(bytes).to_text());
        answer.or_else(|| self.notice(output.digest))
    }

    pub fn into_inner(self) -> HashMap<Digest, Vec<u8>> {
        self.stored
    }
}

const OWNED: &str = "digest IN ({list}) AND gateway_id = COALESCE($1, gateway_id)";

pub async fn put(tx: &mut Tx, owner: GatewayId, contents: &[&Content]) -> Result<()> {
    // All writers insert in one order, so that two of them cannot deadlock on each other's new rows.
    let mut contents = contents.to_vec();
    contents.sort_unstable_by_key(|content| content.digest);
    contents.dedup_by_key(|content| content.digest);
    let sql = "INSERT INTO contents (digest, gateway_id, bytes) VALUES {rows} ON CONFLICT DO NOTHING";
    tx.execute_rows(sql, &contents, |content| [&content.digest, &owner, &content.bytes]).await.map(drop)
}

/// Stores a note, rationale or reason, unless it is blank.
pub async fn put_text(tx: &mut Tx, owner: GatewayId, text: Option<&str>) -> Result<Option<Digest>> {
    let Some(content) = text.filter(|text| !text.trim().is_empty()).map(Content::new) else { return Ok(None) };
    put(tx, owner, &[&content]).await?;
    Ok(Some(content.digest))
}

/// Reads nothing without a grant.
pub async fn read(tx: &mut Tx, grant: impl Into<Option<ContentGrant>>, digests: &[Digest]) -> Result<Contents> {
    read_column(tx, grant.into(), "bytes", digests).await
}

/// Returns the start of each content, without reading the rest. It reads nothing without a grant.
pub async fn previews(tx: &mut Tx, grant: Option<ContentGrant>, digests: &[Digest]) -> Result<HashMap<Digest, String>> {
    let starts = read_column(tx, grant, "substr(bytes, 1, 1024)", digests).await?;
    Ok(digests.iter().filter_map(|digest| Some((*digest, text::preview(&starts.shown(Some(*digest))?)))).collect())
}

async fn read_column(tx: &mut Tx, grant: Option<ContentGrant>, column: &str, digests: &[Digest]) -> Result<Contents> {
    let Some(grant) = grant else { return Ok(Contents::default()) };
    let mut digests = digests.iter().copied().unique().collect_vec();
    let sql = format!("SELECT digest, {column} FROM contents WHERE {OWNED}");
    // SQLite gives NULL for a part of empty content.
    let rows: Vec<(Digest, Option<Vec<u8>>)> = tx.all_in(&sql, &[&grant.gateway()], &digests).await?;
    let stored: HashMap<_, _> = rows.into_iter().map(|(digest, bytes)| (digest, bytes.unwrap_or_default())).collect();
    digests.retain(|digest| !stored.contains_key(digest));
    Ok(Contents { stored, erased: erased(tx, grant, &digests).await? })
}

/// Says when each of these was erased, if it was and has not been stored again.
pub async fn erased(tx: &mut Tx, grant: ContentGrant, digests: &[Digest]) -> Result<HashMap<Digest, Timestamp>> {
    let sql = format!(
        "SELECT digest, erased_at FROM erased_contents gone WHERE {OWNED}
         AND NOT EXISTS (SELECT 1 FROM contents c WHERE c.digest = gone.digest AND c.gateway_id = gone.gateway_id)"
    );
    Ok(tx.all_in::<(Digest, Timestamp), _>(&sql, &[&grant.gateway()], digests).await?.into_iter().collect())
}
