//! Members and invitations.

use askama::Template;
use axum::{
    Router,
    routing::{get, post},
};
use serde::Deserialize;
use switchproof_domain::{
    id::{InvitationId, UserId},
    team::{access::Role, account::INVITATION_LIFETIME, permission::Permission},
    text::counted,
};

use crate::{
    app::{
        App, Page,
        team::{
            invitations::{self, Invitation},
            members::{self, Member},
            organization,
        },
    },
    portal::{Form, Frame, Id, Reply, Saved, Visit, done, filters, render, warned},
};

const ROWS_PER_PAGE: u32 = 50;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/settings/members", get(list))
        .route("/e/{env}/settings/members/invite", get(invite_page).post(invite))
        .route("/e/{env}/settings/members/invitations/{invitation}/revoke", post(revoke))
        .route("/e/{env}/settings/members/{user}", get(show).post(change))
        .route("/e/{env}/settings/members/{user}/remove", post(remove))
}

#[derive(Template)]
#[template(path = "settings/members.html")]
struct MembersPage {
    frame: Frame,
    me: UserId,
    members: Page<Member>,
    invitations: Option<Page<Invitation>>,
}

async fn list(Visit { app, access, frame }: Visit) -> Reply {
    let members = members::list(&app, &access, frame.paging("cursor", ROWS_PER_PAGE)?).await?;
    let invitations = match frame.can_manage() {
        true => Some(invitations::list(&app, &access, frame.paging("invited", ROWS_PER_PAGE)?).await?),
        false => None,
    };
    render(MembersPage { frame, me: access.person()?, members, invitations })
}

#[derive(Template)]
#[template(path = "settings/invite.html")]
struct InvitePage {
    frame: Frame,
    form: Form,
    link: Option<String>,
}

async fn invite_page(Visit { access, frame, .. }: Visit, form: Form) -> Reply {
    access.require(Permission::MembersManage)?;
    render(InvitePage { frame, form: form.or("role", Role::Reviewer), link: None })
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct InviteForm {
    email: String,
}

/// Answers with the link rather than redirecting, so that the link is stored nowhere.
async fn invite(visit: Visit, form: Form) -> Reply {
    let InviteForm { email } = form.parse()?;
    match async { invitations::invite(&visit.app, &visit.access, &email, form.parse()?).await }.await {
        Ok(link) => render(InvitePage { frame: visit.frame, form, link: Some(link) }),
        Err(error) => form.refused(error, |form| invite_page(visit, form)).await,
    }
}

async fn revoke(Visit { app, access, frame }: Visit, Id(id): Id<InvitationId>) -> Reply {
    invitations::revoke(&app, &access, id).await?;
    done(frame.urls.members(), "The invitation's link no longer works.")
}

#[derive(Template)]
#[template(path = "settings/member.html")]
struct MemberPage {
    frame: Frame,
    member: Member,
    form: Form,
    /// Counts the other environments that they belong to.
    elsewhere: usize,
    owns_organization: bool,
}

async fn show(visit: Visit, Id(user): Id<UserId>) -> Reply {
    let member = members::get(&visit.app, &visit.access, user).await?;
    member_page(visit, user, saved(&member).form()).await
}

fn saved(member: &Member) -> Saved {
    Saved::new(Form::default().with("role", member.role)).checkbox("content_grant", member.content_grant)
}

async fn member_page(Visit { app, access, frame }: Visit, user: UserId, form: Form) -> Reply {
    let member = members::get(&app, &access, user).await?;
    let elsewhere = members::count_other_environments(&app, &access, user).await?;
    let owns_organization = organization::is_owner(&app, &access).await?;
    render(MemberPage { frame, member, form, elsewhere, owns_organization })
}

async fn change(visit: Visit, Id(user): Id<UserId>, mut form: Form) -> Reply {
    let saving = async {
        form.catch_up(&saved(&members::get(&visit.app, &visit.access, user).await?))?;
        members::change(&visit.app, &visit.access, user, form.parse()?).await
    };
    match saving.await {
        Ok(()) => done(visit.frame.urls.members(), "Saved. It applies from their next request."),
        Err(error) => form.refused(error, |form| member_page(visit, user, form)).await,
    }
}

async fn remove(visit: Visit, Id(user): Id<UserId>) -> Reply {
    let elsewhere = members::count_other_environments(&visit.app, &visit.access, user).await?;
    match members::remove(&visit.app, &visit.access, user).await {
        Ok(_) if visit.access.person()? == user => done("/", format!("You have left {}.", visit.frame.environment)),
        Ok(member) if elsewhere > 0 => removed_only_here(&visit, &member, elsewhere).await,
        Ok(member) => done(visit.frame.urls.members(), format!("{} is no longer a member.", member.name)),
        Err(error) => {
            let member = members::get(&visit.app, &visit.access, user).await?;
            saved(&member).form().refused(error, |form| member_page(visit, user, form)).await
        }
    }
}

/// Someone who still belongs elsewhere may still reach shared cases, budgets and connections, so this leads on to that.
async fn removed_only_here(Visit { app, access, frame }: &Visit, member: &Member, elsewhere: usize) -> Reply {
    let others = counted(elsewhere, "other environment");
    let news = format!("{} is no longer a member here, but still belongs to {others}.", member.name);
    if organization::is_owner(app, access).await? {
        return warned(format!("{}/people/{}", frame.urls.settings(), member.user_id), news);
    }
    warned(frame.urls.members(), format!("{news} An owner of the organization can remove them everywhere."))
}
