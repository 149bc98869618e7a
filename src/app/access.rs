//! Turns a credential into what its holder may do in one environment.

use std::{collections::BTreeSet, ops::Deref};

use switchproof_domain::{
    id::{EnvironmentId, UserId},
    refusal::{Code, Refusal},
    salt::Salt,
    team::{
        access::{ContentGrant, Credential, KeyKind, Permissions, Role},
        audit::AuditAction,
        keys::{CallingKey, require_unexpired, require_vouched_for},
        membership::Level,
        permission::Permission,
    },
    timestamp::Timestamp,
};

use super::{App, Error, Result, Scope};
use crate::{
    store::{
        Tx,
        team::{audit, keys, members, scopes, vouching},
    },
    system::new_id,
};

/// A verified caller in one environment. Every operation takes one, and only [`enter`] makes one.
#[derive(Clone, Debug)]
pub struct Access {
    pub scope: Scope,
    pub environment: scopes::Environment,
    pub credential: Credential,
    /// This says how records and the audit log name the caller.
    pub name: String,
    pub key: Option<CallingKey>,
    actor_id: String,
    permissions: Permissions,
}

impl Deref for Access {
    type Target = Permissions;

    fn deref(&self) -> &Permissions {
        &self.permissions
    }
}

/// An environment that the caller has no part in answers like one that does not exist.
pub async fn enter(app: &App, credential: Credential, environment: EnvironmentId) -> Result<Access> {
    let mut tx = app.db.read().await?;
    let access = enter_in(&mut tx, credential, environment).await?;
    admit(app, &mut tx, access).await
}

/// Whether a key has lapsed is checked as a request comes in. So a run that it started and paid for goes on to its end.
pub(super) async fn admit(app: &App, tx: &mut Tx, access: Access) -> Result<Access> {
    if let (Credential::Key(digest), Some(key)) = (access.credential, access.key) {
        require_unexpired(key.expires_at, || app.now())?;
        if app.settings.single_sign_on_only {
            require_vouched_for(vouching::vouched_at(tx, key.made_by).await?, app.now())?;
        }
        app.key_uses.insert(digest, app.now());
    }
    Ok(access)
}

pub(crate) async fn enter_in(tx: &mut Tx, credential: Credential, id: EnvironmentId) -> Result<Access> {
    let unknown = || Refusal::not_found("environment");
    let mut calling_key = None;
    let (actor_id, name, permissions) = match credential {
        Credential::Person(user) => {
            let member = members::find(tx, id, user).await?.ok_or_else(unknown)?;
            (user.to_string(), member.name.clone(), member.permissions())
        }
        Credential::Key(digest) => {
            let key = keys::find_active(tx, KeyKind::Management, digest).await?.ok_or(Code::Unauthenticated)?;
            if key.environment_id != id {
                return Err(unknown().into());
            }
            let maker = members::find(tx, id, key.made_by).await?.ok_or(Code::Unauthenticated)?;
            calling_key = Some(CallingKey { id: key.id, made_by: key.made_by, expires_at: key.expires_at });
            let name = format!("{} (key “{}”)", maker.name, key.name);
            (key.id.to_string(), name, key.permissions.within(&maker.permissions()))
        }
        Credential::Operator => ("operator".into(), "Command line".into(), Permissions::for_member(Role::Owner, true)),
    };
    let environment = scopes::environment(tx, id).await?.ok_or_else(unknown)?;
    Ok(Access { scope: environment.scope, environment, credential, name, key: calling_key, actor_id, permissions })
}

/// Returns the access under which Switchproof acts by itself, and which names it in the audit log.
pub(super) async fn as_system(tx: &mut Tx, environment: EnvironmentId) -> Result<Access> {
    let operator = enter_in(tx, Credential::Operator, environment).await?;
    Ok(Access { actor_id: "system".into(), name: "Switchproof".into(), ..operator })
}

/// Returns whether a credential holds all of these now. One that has been revoked, or has no part there, holds nothing.
pub(crate) async fn holds(
    tx: &mut Tx,
    credential: Credential,
    id: EnvironmentId,
    needs: &[Permission],
) -> Result<bool> {
    match enter_in(tx, credential, id).await {
        Ok(access) => Ok(needs.iter().all(|permission| access.has(*permission))),
        Err(Error::Refused(_)) => Ok(false),
        Err(fault) => Err(fault),
    }
}

impl Access {
    pub fn env(&self) -> EnvironmentId {
        self.scope.environment
    }

    pub fn content_grant(&self) -> Option<ContentGrant> {
        self.content_grant_in(self.scope.gateway)
    }

    pub fn require_content(&self) -> Result<ContentGrant, Refusal> {
        self.content_grant().ok_or_else(|| Code::ContentGrantRequired.into())
    }

    /// Returns the person behind an operation that a key may not carry out.
    pub fn person(&self) -> Result<UserId, Refusal> {
        match self.credential {
            Credential::Person(user) => Ok(user),
            _ => Err(Refusal::new(Code::PermissionDenied, "Only a signed-in person can do this.")),
        }
    }

    /// Returns the person who answers for the caller: themselves, or their key's maker.
    pub(super) fn answerable_person(&self) -> Result<UserId, Refusal> {
        self.key.map_or_else(|| self.person(), |key| Ok(key.made_by))
    }

    /// Refuses a key that would give someone, who holds `before`, more than it may.
    pub(super) fn require_may_give(
        &self,
        before: &Permissions,
        role: Role,
        content_grant: bool,
    ) -> Result<(), Refusal> {
        self.key.map_or(Ok(()), |key| key.require_may_give(&self.permissions, before, role, content_grant))
    }

    /// Begins a transaction that holds the workspace's other writers off, and in which the caller still has the
    /// permission.
    pub(super) async fn lock_workspace(&self, app: &App, needs: Permission) -> Result<Tx> {
        self.require(needs)?;
        let mut tx = app.db.write().await?;
        scopes::lock(&mut tx, self.scope.workspace).await?;
        enter_in(&mut tx, self.credential, self.env()).await?.require(needs)?;
        Ok(tx)
    }

    /// Returns the salt for a subject's content, some of which may have come in this caller's request.
    pub(super) fn salt(&self, subject: impl ToString, given_by_caller: bool) -> Salt {
        let guesser = (given_by_caller && self.content_grant().is_none()).then_some(self.actor_id.as_str());
        Salt::new(&self.environment.gateway_secret, &subject.to_string(), guesser)
    }

    /// Records what the caller did, in the transaction that does it.
    pub(super) async fn audit(
        &self,
        app: &App,
        tx: &mut Tx,
        action: AuditAction,
        subject: impl ToString,
        summary: impl Into<String>,
    ) -> Result<()> {
        self.audit_also_in(app, tx, &[], action, subject, summary).await
    }

    /// Records a change to something that one of the caller's scopes owns, in the log of each environment that shares
    /// it.
    pub(super) async fn audit_across(
        &self,
        app: &App,
        tx: &mut Tx,
        level: Level,
        action: AuditAction,
        subject: impl ToString,
        summary: impl Into<String>,
    ) -> Result<()> {
        let sharing = scopes::environments_sharing(tx, &self.scope, level).await?;
        self.audit_also_in(app, tx, &sharing, action, subject, summary).await
    }

    /// Records a change in the caller's own log, and in the logs of the other environments where it has effect.
    pub(super) async fn audit_also_in(
        &self,
        app: &App,
        tx: &mut Tx,
        affected: &[EnvironmentId],
        action: AuditAction,
        subject: impl ToString,
        summary: impl Into<String>,
    ) -> Result<()> {
        let (subject, summary) = (subject.to_string(), summary.into());
        let logs: BTreeSet<_> = affected.iter().copied().chain([self.env()]).collect();
        for environment in logs {
            self.audit_in(tx, environment, app.now(), action, &subject, &summary).await?;
        }
        Ok(())
    }

    /// Records a change in one environment's log. If that is not the caller's, the event says where it came from.
    pub(super) async fn audit_in(
        &self,
        tx: &mut Tx,
        environment: EnvironmentId,
        now: Timestamp,
        action: AuditAction,
        subject: impl ToString,
        summary: &str,
    ) -> Result<()> {
        let origin =
            if environment == self.env() { String::new() } else { format!(" (from {})", self.environment.name) };
        let event = audit::Event {
            id: new_id(),
            environment_id: environment,
            occurred_at: now,
            actor_id: self.actor_id.clone(),
            actor_name: self.name.clone(),
            action,
            subject: subject.to_string(),
            summary: format!("{summary}{origin}"),
        };
        Ok(audit::append(tx, &event).await?)
    }
}
