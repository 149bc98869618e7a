//! `cloud member …`, `cloud key …` and `cloud audit`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgAction, Args, Subcommand};
use serde::Serialize;
use serde_json::json;
use switchproof_domain::{
    id::{InvitationId, KeyId, UserId},
    team::{
        access::{KeyKind, Role},
        audit::AuditAction,
        permission::Permission,
    },
    timestamp::Timestamp,
};

use super::{
    client::Client,
    flags::{PageFlags, one_of},
    output::{Row, row},
};
use crate::api::team::{
    audit::AuditEvent,
    keys::{ApiKey, KeySecret},
    members::{Invitation, InvitationLink, Member},
};

#[derive(Subcommand)]
pub enum MemberCommand {
    /// List the environment's members
    List(PageFlags),
    /// Invite someone, and print the link to pass on
    Invite {
        /// Their address
        #[arg(long, value_name = "ADDRESS")]
        email: String,
        /// Their role
        #[arg(long, value_parser = one_of(Role::ALL))]
        role: Role,
        /// Let them read prompts and answers
        #[arg(long)]
        content_grant: bool,
    },
    /// List open invitations
    Invitations(PageFlags),
    /// Revoke an invitation
    Uninvite {
        /// The invitation
        #[arg(long, value_name = "ID")]
        invitation: InvitationId,
    },
    /// Set a member's role and content grant
    Set {
        /// The member
        #[arg(long, value_name = "ID")]
        user: UserId,
        /// Their role
        #[arg(long, value_parser = one_of(Role::ALL))]
        role: Role,
        /// Whether they may read prompts and answers
        #[arg(long, required = true, action = ArgAction::Set)]
        content_grant: bool,
    },
    /// Remove a member, and revoke their management keys
    Remove {
        /// The member
        #[arg(long, value_name = "ID")]
        user: UserId,
    },
}

#[derive(Subcommand)]
pub enum KeyCommand {
    /// List keys, with their expiry and last use
    List(PageFlags),
    /// Make a key that is no stronger and no longer-lived than this one
    Create(NewKeyFlags),
    /// Revoke a key, and every key and invitation that was made with it
    Revoke {
        /// The key's id
        #[arg(long, value_name = "ID")]
        key: KeyId,
    },
}

#[derive(Args, Serialize)]
pub struct NewKeyFlags {
    /// What will use it
    #[arg(long)]
    name: String,
    /// Whether it is for the API or for live traffic
    #[arg(long, value_parser = one_of(KeyKind::ALL))]
    kind: KeyKind,
    /// What a management key may do, with commas between
    #[arg(long, value_delimiter = ',', value_parser = one_of(Permission::ALL))]
    permissions: Vec<Permission>,
    /// How long it lasts; unless given, 90 days for a management key and for good for a runtime key
    #[arg(long, value_name = "DAYS")]
    expires_in_days: Option<i64>,
    /// Let it work until it is revoked
    #[arg(long, conflicts_with = "expires_in_days")]
    never_expires: bool,
}

#[derive(Args)]
pub struct AuditFlags {
    #[command(flatten)]
    filter: AuditFilter,
    #[command(flatten)]
    page: PageFlags,
    /// Save all that matches as CSV, in place of a page
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
}

#[derive(Args, Serialize)]
struct AuditFilter {
    /// Only events of this kind
    #[arg(long, value_parser = one_of(AuditAction::ALL))]
    action: Option<AuditAction>,
    /// Only events with this text in their actor, summary or subject
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
    /// Only events from this time on, such as 2027-01-31T00:00:00Z
    #[arg(long, value_name = "TIME")]
    from: Option<Timestamp>,
    /// Only events before this time
    #[arg(long, value_name = "TIME")]
    before: Option<Timestamp>,
}

pub async fn member(client: &Client, command: MemberCommand) -> Result<()> {
    match command {
        MemberCommand::List(page) => client.get("members.list", "/members").query(&page).show_page(member_row).await,
        MemberCommand::Invitations(page) => {
            client.get("invitations.list", "/invitations").query(&page).show_page(invitation_row).await
        }
        MemberCommand::Invite { email, role, content_grant } => {
            let new = json!({"email": email, "role": role, "content_grant": content_grant});
            client.post("invitations.create", "/invitations").body(&new).show_fields(link_row).await
        }
        MemberCommand::Uninvite { invitation } => {
            let call = client.delete("invitations.revoke", &format!("/invitations/{invitation}"));
            call.show_fields(|revoked: &Invitation| row![("revoked", revoked.email)]).await
        }
        MemberCommand::Set { user, role, content_grant } => {
            let change = json!({"role": role, "content_grant": content_grant});
            client.put("members.set", &format!("/members/{user}")).body(&change).show_fields(member_row).await
        }
        MemberCommand::Remove { user } => {
            let call = client.delete("members.remove", &format!("/members/{user}"));
            call.show_fields(|removed: &Member| row![("removed", removed.email)]).await
        }
    }
}

pub async fn key(client: &Client, command: KeyCommand) -> Result<()> {
    match command {
        KeyCommand::List(page) => client.get("keys.list", "/keys").query(&page).show_page(key_row).await,
        KeyCommand::Create(new) => client.post("keys.create", "/keys").body(&new).show_fields(secret_row).await,
        KeyCommand::Revoke { key } => {
            let call = client.delete("keys.revoke", &format!("/keys/{key}"));
            call.show_fields(|revoked: &ApiKey| row![("revoked", revoked.name)]).await
        }
    }
}

pub async fn audit(client: &Client, AuditFlags { filter, page, csv }: AuditFlags) -> Result<()> {
    match csv {
        Some(file) => client.get("audit.export", "/audit-events/export").query(&filter).save(&file).await,
        None => client.get("audit.list", "/audit-events").query(&filter).query(&page).show_page(event_row).await,
    }
}

fn member_row(member: &Member) -> Row {
    row![
        ("user", member.user_id),
        ("name", member.name),
        ("email", member.email),
        ("role", member.role),
        ("reads content", member.content_grant),
    ]
}

fn invitation_row(invitation: &Invitation) -> Row {
    row![
        ("invitation", invitation.invitation_id),
        ("email", invitation.email),
        ("role", invitation.role),
        ("reads content", invitation.content_grant),
        ("expires", invitation.expires_at),
    ]
}

fn link_row(made: &InvitationLink) -> Row {
    [invitation_row(&made.invitation), row![("link", made.link)]].concat()
}

fn key_row(key: &ApiKey) -> Row {
    row![
        ("key", key.key_id),
        ("name", key.name),
        ("kind", key.kind),
        ("state", key.state),
        ("expires", key.expires_at),
        ("last used", key.last_used_at),
    ]
}

fn secret_row(made: &KeySecret) -> Row {
    row![("key", made.key_id), ("secret", made.secret), ("expires", made.expires_at)]
}

fn event_row(event: &AuditEvent) -> Row {
    row![("time", event.occurred_at), ("by", event.actor_name), ("action", event.action), ("summary", event.summary)]
}
