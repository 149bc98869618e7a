//! Dropping the parameters that preflight finds a candidate's models will refuse.

use switchproof_domain::{
    id::ComparisonId,
    runs::plan::PlanRequest,
    team::permission::Permission,
    text::{self, listed},
};

use super::plans;
use crate::app::{
    Access, App, Result,
    releases::drafts::{self, Draft, NewDraft},
};

/// Saves the candidate as a new draft without them. It saves none if there is nothing to drop.
pub async fn drop_in_draft(
    app: &App,
    access: &Access,
    comparison: ComparisonId,
    request: &PlanRequest,
) -> Result<Option<Draft>> {
    access.require(Permission::ConfigWrite)?;
    let refused = plans::preflight(app, access, comparison, request).await?.refused_parameters;
    if refused.names().is_empty() {
        return Ok(None);
    }
    let mut candidate = plans::contender(&mut app.db.read().await?, access, request.candidate).await?;
    refused.drop_from(&mut candidate.configuration);
    let name = format!("{} without {}", candidate.name, listed(&refused.names()));
    // A name that would grow too long stays as it was.
    let name = text::name("name", &name).unwrap_or(candidate.name);
    drafts::save(app, access, NewDraft { name: Some(name), configuration: candidate.configuration }).await.map(Some)
}
