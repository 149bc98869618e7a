//! The names under which an environment refers to content that it uploaded.

use std::collections::HashMap;

use switchproof_domain::{
    digest::Digest,
    id::{ContentId, EnvironmentId},
};

use crate::store::{Result, Tx};

/// Returns the id that this content already has here, or else gives it `fresh`.
pub async fn register(tx: &mut Tx, environment: EnvironmentId, digest: Digest, fresh: ContentId) -> Result<ContentId> {
    let sql = "INSERT INTO content_objects (id, environment_id, digest) VALUES ($1, $2, $3)
               ON CONFLICT (environment_id, digest) DO UPDATE SET digest = excluded.digest RETURNING id";
    tx.value(sql, &[&fresh, &environment, &digest]).await
}

/// Finds the ids of those contents that were uploaded here.
pub async fn ids_by_digest(
    tx: &mut Tx,
    environment: EnvironmentId,
    digests: &[Digest],
) -> Result<HashMap<Digest, ContentId>> {
    let sql = "SELECT digest, id FROM content_objects WHERE environment_id = $1 AND digest IN ({list})";
    Ok(tx.all_in::<(Digest, ContentId), _>(sql, &[&environment], digests).await?.into_iter().collect())
}

pub async fn digests_by_id(
    tx: &mut Tx,
    environment: EnvironmentId,
    ids: &[ContentId],
) -> Result<HashMap<ContentId, Digest>> {
    let sql = "SELECT id, digest FROM content_objects WHERE environment_id = $1 AND id IN ({list})";
    Ok(tx.all_in::<(ContentId, Digest), _>(sql, &[&environment], ids).await?.into_iter().collect())
}
