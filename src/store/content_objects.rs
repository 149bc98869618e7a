//! The names under which an environment refers to content that it uploaded.

use switchproof_domain::{
    digest::Digest,
    id::{ContentId, EnvironmentId},
};

use super::{Result, Tx};

/// The id that this content already has here, or else `fresh`.
pub async fn name(tx: &mut Tx, environment: EnvironmentId, digest: Digest, fresh: ContentId) -> Result<ContentId> {
    let sql = "INSERT INTO content_objects (id, environment_id, digest) VALUES ($1, $2, $3)
               ON CONFLICT (environment_id, digest) DO UPDATE SET digest = excluded.digest RETURNING id";
    tx.value(sql, &[&fresh, &environment, &digest]).await
}
