//! An environment's members and invitations.

use serde::{Deserialize, Serialize};
use switchproof_domain::{
    id::{InvitationId, UserId},
    refusal::Code,
    team::access::Role,
    timestamp::Timestamp,
};
use utoipa::ToSchema;

use crate::{
    api::framework::{
        input::{Json, Path, Query},
        operation::{Operation, delete, get, post, put},
    },
    app::{
        Access, App, Page, Paging, Result,
        team::{
            invitations,
            members::{self, Membership},
        },
    },
};

pub fn operations() -> Vec<Operation> {
    vec![
        get("/members", "members.list", "member-list").about("List the environment's members, by name.").to(list),
        put("/members/{user}", "members.set", "member")
            .about(
                "Set a member's role and content grant. A key gives only permissions that it holds, and never makes \
                 an owner. One that expires can only take permissions away.",
            )
            .refuses(&[Code::LastOwner])
            .to(set),
        delete("/members/{user}", "members.remove", "member")
            .about("Remove a member from this environment. Their management keys end, and their runtime keys stay.")
            .refuses(&[Code::LastOwner])
            .to(remove),
        get("/invitations", "invitations.list", "invitation-list").about("List open invitations.").to(list_invitations),
        post("/invitations", "invitations.create", "invitation-link")
            .created()
            .about(
                "Invite someone. The link is shown once, and you pass it on. A key must never expire and must hold \
                 every permission that it offers, and it cannot invite an owner.",
            )
            .refuses(&[Code::AlreadyExists])
            .to(invite),
        delete("/invitations/{invitation}", "invitations.revoke", "invitation")
            .about("Revoke an invitation.")
            .to(revoke),
    ]
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Member {
    pub user_id: UserId,
    pub name: String,
    pub email: String,
    pub role: Role,
    pub content_grant: bool,
}

impl From<members::Member> for Member {
    fn from(members::Member { user_id, name, email, role, content_grant }: members::Member) -> Self {
        Self { user_id, name, email, role, content_grant }
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct MemberChange {
    role: Role,
    content_grant: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Invitation {
    pub invitation_id: InvitationId,
    pub email: String,
    pub role: Role,
    pub content_grant: bool,
    pub expires_at: Timestamp,
}

impl From<invitations::Invitation> for Invitation {
    fn from(invitation: invitations::Invitation) -> Self {
        let invitations::Invitation { id, email, role, content_grant, expires_at, .. } = invitation;
        Self { invitation_id: id, email, role, content_grant, expires_at }
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewInvitation {
    email: String,
    role: Role,
    #[serde(default)]
    content_grant: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct InvitationLink {
    pub invitation: Invitation,
    pub link: String,
}

async fn list(app: App, access: Access, Query(paging): Query<Paging>) -> Result<Page<Member>> {
    Ok(members::list(&app, &access, paging).await?.map(Member::from))
}

async fn set(
    app: App,
    access: Access,
    Path((user,)): Path<(UserId,)>,
    Json(new): Json<MemberChange>,
) -> Result<Member> {
    let MemberChange { role, content_grant } = new;
    members::change(&app, &access, user, Membership { role, content_grant }).await?;
    members::get(&app, &access, user).await.map(Member::from)
}

async fn remove(app: App, access: Access, Path((user,)): Path<(UserId,)>) -> Result<Member> {
    members::remove(&app, &access, user).await.map(Member::from)
}

async fn list_invitations(app: App, access: Access, Query(paging): Query<Paging>) -> Result<Page<Invitation>> {
    Ok(invitations::list(&app, &access, paging).await?.map(Invitation::from))
}

async fn invite(app: App, access: Access, Json(new): Json<NewInvitation>) -> Result<InvitationLink> {
    let NewInvitation { email, role, content_grant } = new;
    let (invitation, link) = invitations::create(&app, &access, &email, Membership { role, content_grant }).await?;
    Ok(InvitationLink { invitation: invitation.into(), link })
}

async fn revoke(app: App, access: Access, Path((id,)): Path<(InvitationId,)>) -> Result<Invitation> {
    invitations::revoke(&app, &access, id).await.map(Invitation::from)
}
