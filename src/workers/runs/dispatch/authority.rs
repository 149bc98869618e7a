//! What a run may still send, and to whom. It is read again whenever the authority epoch moves.

use std::collections::HashMap;

use switchproof_domain::{
    id::ConnectionId,
    providers::{
        call::{CallError, Reason},
        catalog::Catalog,
    },
    runs::slot::Arm,
    team::permission::Permission,
};

use crate::{
    app::{App, Result, access},
    provider::Endpoint,
    store::{self, Tx},
    workers::runs::job::Job,
};

pub struct Authority {
    pub epoch: i64,
    pub catalog: Catalog,
    pub endpoints: HashMap<ConnectionId, Result<Endpoint, CallError>>,
    starter_is_granted: bool,
}

impl Authority {
    pub async fn read(app: &App, tx: &mut Tx, job: &Job) -> Result<Self> {
        // The epoch is read first, so that a change that lands in between shows as one more move.
        let epoch = store::team::scopes::epoch(tx, job.scope.workspace).await?;
        let catalog = store::providers::connections::catalog(tx, &job.scope).await?;
        let needs = [Permission::TestsRun, Permission::ContentRead];
        let starter_is_granted = access::holds(tx, job.run.credential, job.scope.environment, &needs).await?;
        let used = job.run.plan.workloads().into_iter().flat_map(|workload| &workload.0);
        let used = used.filter_map(|load| catalog.get(load.bound.connection_id).ok());
        let endpoints = used.map(|connection| (connection.id, app.providers.endpoint(connection))).collect();
        Ok(Self { epoch, catalog, endpoints, starter_is_granted })
    }

    /// Says why an arm, or with `None` the judge, must stop.
    pub fn interruption(&self, job: &Job, arm: Option<Arm>) -> Option<Reason> {
        if self.starter_is_granted { job.run.plan.interruption(arm, &self.catalog) } else { Some(Reason::GrantRevoked) }
    }
}
