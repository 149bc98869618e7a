//! Who may do what, in one environment.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::permission::Permission;
use crate::{
    digest::Digest,
    id::{GatewayId, UserId},
    refusal::{Code, Refusal},
    require,
};

words! {
    /// Each role holds everything that the one before it does.
    pub enum Role { Viewer, Reviewer, Admin, Owner }
}

words! {
    /// A management key drives the API; a runtime key only sends live traffic.
    pub enum KeyKind { Management, Runtime }
}

/// Says how a caller proved who they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Credential {
    Person(UserId),
    /// The digest of a management key's secret.
    Key(Digest),
    /// Whoever runs a command on the data directory itself.
    Operator,
}

impl Credential {
    /// Only a person, signed in or at the command line, may run a saved draft.
    pub fn require_draft_selector(self) -> Result<(), Refusal> {
        require!(!matches!(self, Self::Key(_)), Code::AppKeyCannotSelectSubject);
        Ok(())
    }
}

impl Role {
    /// Returns words for a sentence, such as `admin with the content grant`.
    pub fn with_grant(self, content_grant: bool) -> String {
        format!("{self} {} the content grant", if content_grant { "with" } else { "without" })
    }
}

impl Permission {
    /// No role includes content: it is always a grant of its own.
    pub fn lowest_role(self) -> Option<Role> {
        match self {
            Self::ComparisonsRun | Self::MetadataRead | Self::CostRead => Some(Role::Viewer),
            Self::ComparisonsReview => Some(Role::Reviewer),
            Self::TestsRun | Self::ConfigWrite | Self::ReleasesDeploy => Some(Role::Admin),
            Self::MembersManage => Some(Role::Owner),
            Self::ContentRead => None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Permissions(pub BTreeSet<Permission>);

/// Proof that stored content may be read. The store hands out no content without one.
#[derive(Clone, Copy, Debug)]
pub struct ContentGrant(Option<GatewayId>);

impl ContentGrant {
    /// Reads content that goes to a provider or a rule, and never to the caller.
    pub const UNSEEN: Self = Self(None);

    /// Returns the gateway whose content it reads. An unseen read takes any gateway's copy of the same bytes.
    pub fn gateway(self) -> Option<GatewayId> {
        self.0
    }
}

impl Permissions {
    pub fn for_member(role: Role, content_grant: bool) -> Self {
        let held = |permission: &Permission| permission.lowest_role().map_or(content_grant, |lowest| role >= lowest);
        Self(Permission::ALL.iter().copied().filter(held).collect())
    }

    /// A key never holds more than its maker does now.
    #[must_use]
    pub fn within(&self, maker: &Self) -> Self {
        Self(&self.0 & &maker.0)
    }

    pub fn has(&self, permission: Permission) -> bool {
        self.0.contains(&permission)
    }

    pub fn require(&self, permission: Permission) -> Result<(), Refusal> {
        match permission {
            _ if self.has(permission) => Ok(()),
            Permission::ContentRead => Err(Code::ContentGrantRequired.into()),
            _ => {
                let detail = format!("You need {permission} to {}. Ask an owner for it.", permission.meaning());
                // A key is told which permission it lacks. A person holds a role, and is told which would do.
                let needs =
                    |role| format!("It takes the {role} role to {}. Ask an owner for it.", permission.meaning());
                let page_detail = permission.lowest_role().map(needs);
                Err(Refusal { page_detail, ..Refusal::new(Code::PermissionDenied, detail) })
            }
        }
    }

    pub fn content_grant_in(&self, gateway: GatewayId) -> Option<ContentGrant> {
        self.content(ContentGrant(Some(gateway)))
    }

    /// Withholds content, or a digest of it, from a reader without the grant.
    pub fn content<T>(&self, value: T) -> Option<T> {
        self.has(Permission::ContentRead).then_some(value)
    }

    /// Withholds an amount from a reader without `cost.read`.
    pub fn cost<T>(&self, value: T) -> Option<T> {
        self.has(Permission::CostRead).then_some(value)
    }
}

// Neither is ever read from a request, so each is written in one way only.
its_own_twin!(Permissions, Credential);
stored_as_json!(Permissions, Credential);
