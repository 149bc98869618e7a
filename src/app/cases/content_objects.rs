//! Content that a caller gives: exact bytes that a later request can name, and the notes on what they do.

use serde::{Deserialize, Serialize};
use switchproof_domain::{digest::Digest, id::ContentId, limits, refusal::Refusal, team::permission::Permission};
use utoipa::ToSchema;

use crate::{
    app::{Access, App, Result},
    store::{
        Tx,
        cases::{
            content_objects,
            contents::{self, Content},
        },
    },
    system::new_id,
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ContentObject {
    pub content_id: ContentId,
    pub size_bytes: usize,
    /// This is absent without `content.read`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<Digest>,
}

/// The same bytes get the same id in one environment.
pub async fn create(app: &App, access: &Access, bytes: &[u8]) -> Result<ContentObject> {
    access.require(Permission::TestsRun)?;
    limits::REQUEST.check(bytes.len())?;
    let content = Content::new(bytes);
    let mut tx = app.db.write().await?;
    contents::put(&mut tx, access.scope.gateway, &[&content]).await?;
    let content_id = content_objects::register(&mut tx, access.env(), content.digest, new_id()).await?;
    tx.commit().await?;
    Ok(ContentObject { content_id, size_bytes: bytes.len(), digest: access.content(content.digest) })
}

pub async fn read(app: &App, access: &Access, id: ContentId) -> Result<Vec<u8>> {
    let grant = access.require_content()?;
    let mut tx = app.db.read().await?;
    let digest = content_objects::digests_by_id(&mut tx, access.env(), &[id]).await?.remove(&id);
    let digest = digest.ok_or_else(|| Refusal::not_found("content object"))?;
    Ok(contents::read(&mut tx, grant, &[digest]).await?.bytes(digest)?.to_vec())
}

/// Stores a note, rationale or reason exactly as written, unless it is blank.
pub(crate) async fn store_note(
    tx: &mut Tx,
    access: &Access,
    field: &str,
    note: Option<&str>,
) -> Result<Option<Digest>> {
    limits::NOTE.check(note.map_or(0, str::len)).map_err(|refusal| refusal.at(field))?;
    Ok(contents::put_text(tx, access.scope.gateway, note).await?)
}
