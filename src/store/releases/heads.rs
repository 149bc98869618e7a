//! Which release each environment serves.

use sqlx_macros::FromRow;
use switchproof_domain::{
    id::{EnvironmentId, ReleaseId},
    releases::{configuration::Configuration, guarded::GuardedConfiguration},
    team::access::ContentGrant,
    timestamp::Timestamp,
};

use crate::store::{Result, Tx};

#[derive(Clone, Debug, FromRow)]
pub struct HeadRow {
    pub revision: i64,
    pub release_id: ReleaseId,
    pub draft_revision: i64,
    pub deployed_at: Timestamp,
    pub configuration: GuardedConfiguration,
}

pub async fn find(tx: &mut Tx, environment: EnvironmentId) -> Result<Option<HeadRow>> {
    let sql = "SELECT h.revision, h.release_id, r.draft_revision, h.deployed_at, d.configuration
               FROM deployments h JOIN releases r ON r.id = h.release_id
               JOIN drafts d ON d.environment_id = r.environment_id AND d.revision = r.draft_revision
               WHERE h.environment_id = $1 ORDER BY h.revision DESC LIMIT 1";
    tx.optional(sql, &[&environment]).await
}

pub async fn live_release(tx: &mut Tx, environment: EnvironmentId) -> Result<Option<ReleaseId>> {
    Ok(find(tx, environment).await?.map(|head| head.release_id))
}

/// Returns an empty configuration before the first deploy.
pub async fn live_configuration(tx: &mut Tx, grant: ContentGrant, environment: EnvironmentId) -> Result<Configuration> {
    Ok(find(tx, environment).await?.map(|head| head.configuration.into_whole(grant)).unwrap_or_default())
}
