//! What an environment stores, for how long, and removing what is past that.

use serde::{Deserialize, Serialize};
use switchproof_domain::{
    privacy::{
        erasure::Selection,
        retention::{Retention, kept_since},
    },
    team::{audit::AuditAction, permission::Permission},
    timestamp::Timestamp,
};
use utoipa::ToSchema;

use super::{removal::Removal, traces};
use crate::{
    app::{Access, App, Error, Result, Scope},
    store::{self, privacy::retention},
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Storage {
    pub retention: Retention,
    /// Cases and texts belong to the gateway, and are counted over all of its environments.
    pub cases: i64,
    /// Counts requests, answers, notes and reasons. Equal ones are stored once.
    pub texts: i64,
    pub text_bytes: i64,
    pub runs: i64,
    pub captures: i64,
    pub capture_bytes: i64,
    /// It is null while capture is off.
    pub capture_days: Option<i64>,
    pub traffic_records: i64,
    pub oldest_traffic_record: Option<Timestamp>,
}

pub async fn storage(app: &App, access: &Access) -> Result<Storage> {
    access.require(Permission::MetadataRead)?;
    let mut tx = app.db.read().await?;
    let amounts = retention::amounts(&mut tx, &access.scope).await?;
    Ok(Storage {
        retention: retention::find(&mut tx, access.env()).await?,
        cases: amounts.cases,
        texts: amounts.texts,
        text_bytes: amounts.text_bytes,
        runs: amounts.runs,
        captures: amounts.captures,
        capture_bytes: store::traffic::capture_limits::find(&mut tx, access.env()).await?.stored_bytes,
        capture_days: access.environment.capture_days,
        traffic_records: amounts.traffic_records,
        oldest_traffic_record: amounts.oldest_traffic_record,
    })
}

/// A shorter retention erases, so only those who may erase can set it.
pub async fn set(app: &App, access: &Access, new: Retention) -> Result<Retention> {
    let mut tx = access.lock_workspace(app, Permission::MembersManage).await?;
    new.check()?;
    retention::set(&mut tx, access.env(), new).await?;
    access.audit(app, &mut tx, AuditAction::SettingsChanged, access.env(), new.sentence()).await?;
    tx.commit().await?;
    Ok(new)
}

/// Removes what is past its environment's retention, and whatever traces deleting has left.
pub async fn sweep(app: &App) -> Result<()> {
    let mut tx = app.db.write().await?;
    // An upload waits as it came, before any masking.
    store::cases::imports::delete_expired(&mut tx, app.now()).await?;
    tx.commit().await?;
    let environments = store::team::scopes::environments(&mut app.db.read().await?).await?;
    // One environment's fault must not keep the others' content past its time.
    let mut swept = Ok(());
    for environment in environments {
        swept = swept.and(sweep_environment(app, environment.scope).await);
    }
    swept.and(traces::try_to_clear(app).await.map(drop))
}

async fn sweep_environment(app: &App, scope: Scope) -> Result<()> {
    let limits = retention::find(&mut app.db.read().await?, scope.environment).await?;
    if let Some(days) = limits.traffic_record_days {
        delete_records(app, scope, kept_since(days, app.now())).await?;
    }
    let Some(days) = limits.run_content_days else { return Ok(()) };
    match erase_run_content(app, scope, kept_since(days, app.now())).await {
        // Some of it is in use, and the next sweep tries again.
        Err(Error::Refused(_)) => Ok(()),
        erased => erased,
    }
}

async fn delete_records(app: &App, scope: Scope, before: Timestamp) -> Result<()> {
    let mut more = true;
    while more && !app.stopping.is_cancelled() {
        let mut tx = app.db.write().await?;
        more = retention::delete_records_before(&mut tx, scope.environment, before).await?;
        tx.commit().await?;
    }
    Ok(())
}

async fn erase_run_content(app: &App, scope: Scope, before: Timestamp) -> Result<()> {
    let mut tx = app.db.read().await?;
    if !retention::has_content_before(&mut tx, scope.environment, before).await? {
        return Ok(());
    }
    let mut removal = Removal::plan(&mut tx, scope, &[scope.environment], Selection::EndedBefore(before)).await?;
    removal.prepare(app, &mut tx).await?;
    drop(tx);
    let mut tx = app.db.write().await?;
    store::team::scopes::lock(&mut tx, scope.workspace).await?;
    removal.write(app, &mut tx, app.now()).await?;
    retention::set_erased_before(&mut tx, scope.environment, before).await?;
    Ok(tx.commit().await?)
}
