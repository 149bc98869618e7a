//! Rules about a team: its owners, its keys and its scopes.

use super::{
    access::{KeyKind, Permissions, Role},
    permission::Permission,
};
use crate::{
    limits::{DEFAULT_SAMPLE_LIMIT, HIGHEST_SAMPLE_LIMIT},
    refusal::{Code, Refusal},
    require,
    text::grouped,
};

words! {
    /// The scopes under an organization, outermost first.
    pub enum Level { Workspace, Application, Gateway, Environment }
}

impl Level {
    /// Returns what a scope is called until someone names it.
    pub fn default_name(self) -> &'static str {
        match self {
            Self::Workspace => "Main workspace",
            Self::Application => "Main application",
            Self::Gateway => "Main gateway",
            Self::Environment => "Production",
        }
    }
}

impl Role {
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Viewer => "Reads results, releases and spend.",
            Self::Reviewer => "Also records verdicts and decisions.",
            Self::Admin => "Also runs comparisons, changes the configuration and deploys.",
            Self::Owner => "Also manages people and their grants.",
        }
    }
}

/// Refuses a change of role that would leave no owner. `after` is `None` for a removal.
pub fn require_remaining_owner(owners: i64, before: Role, after: Option<Role>) -> Result<(), Refusal> {
    let steps_down = before == Role::Owner && after != Some(Role::Owner);
    require!(!steps_down || owners > 1, Code::LastOwner);
    Ok(())
}

/// A runtime key is the application's, so any admin may revoke it. A management key is its maker's, or an owner's to
/// end.
pub fn require_may_revoke(held: &Permissions, kind: KeyKind, is_maker: bool) -> Result<(), Refusal> {
    match kind {
        KeyKind::Runtime => held.require(Permission::ConfigWrite),
        KeyKind::Management if is_maker => Ok(()),
        KeyKind::Management => held.require(Permission::MembersManage),
    }
}

pub fn check_sample_limit(limit: i64) -> Result<(), Refusal> {
    let sentence = format!("The limit is from {DEFAULT_SAMPLE_LIMIT} to {} cases.", grouped(HIGHEST_SAMPLE_LIMIT));
    require!(
        (DEFAULT_SAMPLE_LIMIT..=HIGHEST_SAMPLE_LIMIT).contains(&limit),
        Refusal::invalid(sentence).at("sample_limit")
    );
    Ok(())
}
