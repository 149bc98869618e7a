//! The environment in which `switchproof compare` works. It has a workspace to itself, so what a comparison file does
//! to connections, budget and head reaches no other environment.

use switchproof_domain::{
    id::EnvironmentId,
    limits::HIGHEST_SAMPLE_LIMIT,
    money::{NanoUsd, ledger::Period},
    refusal::{Code, Refusal},
    require,
    team::access::{Credential, Role},
    text::grouped,
};

use crate::{
    app::{Access, App, Result, Scope, access},
    store::{
        Tx,
        money::allocations,
        team::{members, scopes},
    },
    system::new_id,
};

/// Returns the environment's id, which is the same in every installation.
pub fn environment() -> EnvironmentId {
    "env_commandline0".parse().expect("this is a well-formed id")
}

/// Enters as the operator, with room for this many cases and with exactly `ceiling` left in the budget.
pub async fn enter(app: &App, case_count: usize, ceiling: NanoUsd) -> Result<Access> {
    let (count, most) = (grouped(case_count), grouped(HIGHEST_SAMPLE_LIMIT));
    let detail = format!("The file has {count} cases, and a comparison takes {most} at most. Remove some.");
    require!(case_count as i64 <= HIGHEST_SAMPLE_LIMIT, Refusal::new(Code::SampleSetTooLarge, detail));
    let mut tx = app.db.write().await?;
    let workspace = match scopes::environment(&mut tx, environment()).await? {
        Some(known) => known.scope.workspace,
        None => create(app, &mut tx).await?.workspace,
    };
    let windows = allocations::windows(&mut tx, workspace, app.now()).await?;
    let month = windows.iter().filter(|window| window.period == Period::Month);
    let committed: NanoUsd = month.map(|window| window.balance.committed()).sum();
    allocations::set_limits(&mut tx, workspace, committed + ceiling, None).await?;
    scopes::set_sample_limit(&mut tx, workspace, case_count as i64).await?;
    scopes::move_epoch(&mut tx, workspace).await?;
    let access = access::enter_in(&mut tx, Credential::Operator, environment()).await?;
    tx.commit().await?;
    Ok(access)
}

/// The organization's owners own it too. The content grant stays a step that one of them takes, and is audited for.
async fn create(app: &App, tx: &mut Tx) -> Result<Scope> {
    let known_org = scopes::environments(tx).await?.first().map(|oldest| oldest.scope.org);
    let org = known_org.unwrap_or_else(new_id);
    if known_org.is_none() {
        scopes::insert_organization(tx, org, "Organization").await?;
    }
    let scope = Scope { org, workspace: new_id(), app: new_id(), gateway: new_id(), environment: environment() };
    scopes::insert_workspace(tx, &scope, "Command line", NanoUsd::ZERO).await?;
    scopes::insert_application(tx, &scope, "Comparison files").await?;
    scopes::insert_gateway(tx, &scope, "No live traffic").await?;
    scopes::insert_environment(tx, &scope, "Command line", app.now()).await?;
    for owner in members::owners(tx, org).await? {
        members::set(tx, scope.environment, owner, Role::Owner, false).await?;
    }
    Ok(scope)
}
