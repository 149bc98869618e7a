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
    output::{self, Column},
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

const MEMBERS: &[Column] =
    &[("USER", "/user_id"), ("NAME", "/name"), ("EMAIL", "/email"), ("ROLE", "/role"), ("CONTENT", "/content_grant")];
const MEMBER: &[Column] =
    &[("user", "/user_id"), ("email", "/email"), ("role", "/role"), ("content_grant", "/content_grant")];
const INVITATIONS: &[Column] = &[
    ("INVITATION", "/invitation_id"),
    ("EMAIL", "/email"),
    ("ROLE", "/role"),
    ("CONTENT", "/content_grant"),
    ("EXPIRES", "/expires_at"),
];
const LINK: &[Column] =
    &[("invitation", "/invitation/invitation_id"), ("link", "/link"), ("expires_at", "/invitation/expires_at")];
const UNINVITED: &[Column] = &[("revoked", "/email")];
const REMOVED: &[Column] = &[("removed", "/email")];
const KEYS: &[Column] = &[
    ("KEY", "/key_id"),
    ("NAME", "/name"),
    ("KIND", "/kind"),
    ("STATE", "/state"),
    ("EXPIRES", "/expires_at"),
    ("LAST_USED", "/last_used_at"),
];
const SECRET: &[Column] = &[("key", "/key_id"), ("secret", "/secret"), ("expires_at", "/expires_at")];
const EVENTS: &[Column] =
    &[("TIME", "/occurred_at"), ("ACTOR", "/actor_name"), ("ACTION", "/action"), ("SUMMARY", "/summary")];

pub async fn member(client: &Client, command: MemberCommand) -> Result<()> {
    let (call, fields) = match command {
        MemberCommand::List(page) => {
            return client.get("members.list", "/members").query(&page).show_page(MEMBERS).await;
        }
        MemberCommand::Invitations(page) => {
            return client.get("invitations.list", "/invitations").query(&page).show_page(INVITATIONS).await;
        }
        MemberCommand::Invite { email, role, content_grant } => {
            let new = json!({"email": email, "role": role, "content_grant": content_grant});
            (client.post("invitations.create", "/invitations").body(&new), LINK)
        }
        MemberCommand::Uninvite { invitation } => {
            (client.delete("invitations.revoke", &format!("/invitations/{invitation}")), UNINVITED)
        }
        MemberCommand::Set { user, role, content_grant } => {
            let change = json!({"role": role, "content_grant": content_grant});
            (client.put("members.set", &format!("/members/{user}")).body(&change), MEMBER)
        }
        MemberCommand::Remove { user } => (client.delete("members.remove", &format!("/members/{user}")), REMOVED),
    };
    call.show(|data| output::fields(data, fields)).await
}

pub async fn key(client: &Client, command: KeyCommand) -> Result<()> {
    match command {
        KeyCommand::List(page) => client.get("keys.list", "/keys").query(&page).show_page(KEYS).await,
        KeyCommand::Create(new) => {
            client.post("keys.create", "/keys").body(&new).show(|made| output::fields(made, SECRET)).await
        }
        KeyCommand::Revoke { key } => {
            let call = client.delete("keys.revoke", &format!("/keys/{key}"));
            call.show(|ended| output::fields(ended, &[("revoked", "/name")])).await
        }
    }
}

pub async fn audit(client: &Client, AuditFlags { filter, page, csv }: AuditFlags) -> Result<()> {
    match csv {
        Some(file) => client.get("audit.export", "/audit-events/export").query(&filter).save(&file).await,
        None => client.get("audit.list", "/audit-events").query(&filter).query(&page).show_page(EVENTS).await,
    }
}
