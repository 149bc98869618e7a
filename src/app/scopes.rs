//! Workspaces, applications, gateways and environments, and their settings.

use switchproof_domain::{
    access::Credential,
    id::{EnvironmentId, UserId},
};

use super::{Access, App, Result, access};
use crate::store::scopes;
pub use crate::store::scopes::Place;

/// The environments that a person belongs to, oldest first.
pub async fn places(app: &App, user: UserId) -> Result<Vec<Place>> {
    Ok(scopes::places(&mut app.db.read().await?, user).await?)
}

/// A person's access to one environment, and all that they could switch to.
pub async fn visit(app: &App, user: UserId, environment: EnvironmentId) -> Result<(Access, Vec<Place>)> {
    let mut tx = app.db.read().await?;
    let access = access::enter_in(&mut tx, Credential::Person(user), environment).await?;
    Ok((access, scopes::places(&mut tx, user).await?))
}
