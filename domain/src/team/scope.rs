//! Where things belong: an organization, and the four levels under it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::id::{ApplicationId, EnvironmentId, GatewayId, OrgId, WorkspaceId};

/// An environment and everything above it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(feature = "sqlx", derive(sqlx_macros::FromRow))]
pub struct Scope {
    pub org: OrgId,
    pub workspace: WorkspaceId,
    pub app: ApplicationId,
    pub gateway: GatewayId,
    pub environment: EnvironmentId,
}
