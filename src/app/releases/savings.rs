//! What switching from one release to another has saved on live traffic.

use switchproof_domain::{
    id::ReleaseId,
    releases::{configuration::Configuration, deploy::DeploymentKind},
    timestamp::{Duration, Timestamp},
    traffic::{
        Window,
        projection::{Cohort, LaneTotals},
        saving::Saving,
    },
};

use super::drafts;
use crate::{
    app::{Access, Paging, Result, releases},
    store::{self, Tx},
};

/// A release's costs are held against those of this much of the earlier one's traffic.
pub const EARLIER_TRAFFIC: Duration = Duration::days(7);
const DEPLOYS_READ: u32 = 12;

pub struct Switch {
    pub release_id: ReleaseId,
    pub release_number: i64,
    pub deployed_at: Timestamp,
    pub saving: Saving,
}

/// Takes the earlier release and then the later one, each with the window of its traffic that counts.
pub(super) async fn between(tx: &mut Tx, access: &Access, [before, after]: [(ReleaseId, Window); 2]) -> Result<Saving> {
    let (before, after) = (traffic(tx, access, before).await?, traffic(tx, access, after).await?);
    Ok(Saving::between((&before.0, &before.1), (&after.0, &after.1)))
}

async fn traffic(
    tx: &mut Tx,
    access: &Access,
    (id, window): (ReleaseId, Window),
) -> Result<(Configuration, Vec<LaneTotals>)> {
    let release = releases::find(tx, access, id).await?;
    let cohort = Cohort { window, release_id: Some(id), route: None };
    let lanes = store::traffic::insights::by_lane(tx, access.env(), &cohort).await?;
    Ok((drafts::configuration_unseen(tx, access.env(), release.draft_revision).await?, lanes))
}

/// Lists the latest deploys whose saving is known, the newest first. Each counts for as long as its release was live.
pub(in crate::app) async fn recent_switches(tx: &mut Tx, access: &Access, now: Timestamp) -> Result<Vec<Switch>> {
    let history = store::releases::deployments(tx, access.env(), Paging::first(DEPLOYS_READ)).await?.items;
    let (mut switches, mut until) = (Vec::new(), now + Duration::MILLISECOND);
    for (deploy, replaced) in history.iter().zip(history.iter().skip(1)) {
        let at = deploy.deployed_at;
        if deploy.kind == DeploymentKind::Deploy {
            let before = (replaced.release_id, Window { from: at - EARLIER_TRAFFIC, to: at });
            let saving = between(tx, access, [before, (deploy.release_id, Window { from: at, to: until })]).await?;
            let (release_id, release_number) = (deploy.release_id, deploy.release_number);
            switches.extend((saving.requests > 0).then_some(Switch {
                release_id,
                release_number,
                deployed_at: at,
                saving,
            }));
        }
        until = at;
    }
    Ok(switches)
}
