//! The demo's team: one account for each role.

use futures_util::future::try_join_all;
use serde::Serialize;
use switchproof_domain::{
    id::UserId,
    money::NanoUsd,
    team::access::{Credential, Role},
};

use crate::{
    app::{
        Access, App, Result, access,
        team::{passwords, setup},
    },
    system::new_token,
};

const MONTHLY_BUDGET: NanoUsd = NanoUsd(100_000_000_000);
const ROLES: [Role; 4] = [Role::Owner, Role::Admin, Role::Reviewer, Role::Viewer];

#[derive(Serialize)]
pub struct Account {
    #[serde(skip)]
    pub id: UserId,
    pub email: String,
    pub password: String,
    pub role: Role,
}

/// Only the viewer lacks it, to show what is withheld.
pub fn has_content_grant(role: Role) -> bool {
    role != Role::Viewer
}

/// Returns the owner's access and every account.
pub async fn create(app: &App) -> Result<(Access, Vec<Account>)> {
    let passwords = ROLES.map(|_| new_token());
    let hashes = try_join_all(passwords.iter().map(|password| passwords::hash(password))).await?;
    let email = |role| format!("{role}@example.com");
    let person = |(role, hash)| setup::NewPerson {
        name: format!("Demo {role}"),
        email: email(role),
        password_hash: Some(hash),
        role,
        content_grant: has_content_grant(role),
    };
    let people = ROLES.into_iter().zip(hashes).map(person).collect();
    let (scope, ids) = setup::create_team(app, "Example bicycle shop", MONTHLY_BUDGET, people).await?;
    let account = |(id, role, password)| Account { id, email: email(role), password, role };
    let accounts: Vec<_> = itertools::izip!(ids, ROLES, passwords).map(account).collect();
    Ok((access::enter(app, Credential::Person(accounts[0].id), scope.environment).await?, accounts))
}
