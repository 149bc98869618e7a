//! What live traffic adds to a run's page and to a release's.

use askama::Template;
use serde::Deserialize;
use switchproof_domain::{id::ReleaseId, money::NanoUsd, results::cost::Reduction, traffic::projection::Projection};

use super::Range;
use crate::{
    app::{
        Result,
        runs::RunRef,
        traffic::{
            insights,
            projection::{self, AdoptionEffect},
        },
    },
    portal::{Frame, Visit, filters},
};

#[derive(Template)]
#[template(path = "traffic/projection.html")]
pub struct ProjectionPanel {
    frame: Frame,
    range: Range,
    projection: Projection,
}

#[derive(Deserialize)]
struct Chosen {
    #[serde(default)]
    range: Range,
}

impl ProjectionPanel {
    /// There is no panel while the run is going, or where the gateway has never served a request.
    pub async fn load(Visit { app, access, frame }: &Visit, run: RunRef) -> Result<Option<Self>> {
        if !insights::has_traffic(app, access).await? {
            return Ok(None);
        }
        let Chosen { range } = frame.query().parse()?;
        let projection = projection::over(app, access, run, range.window(app.now())).await?;
        Ok(projection.map(|projection| Self { frame: frame.clone(), range, projection }))
    }
}

#[derive(Template)]
#[template(path = "traffic/adoption.html")]
pub struct AdoptionPanel {
    frame: Frame,
    release: ReleaseId,
    adoption: AdoptionEffect,
}

impl AdoptionPanel {
    pub async fn load(Visit { app, access, frame }: &Visit, release: ReleaseId) -> Result<Option<Self>> {
        let adoption = projection::after_adoption(app, access, release).await?;
        Ok(adoption.map(|adoption| Self { frame: frame.clone(), release, adoption }))
    }

    fn errors_rose(&self) -> bool {
        let AdoptionEffect { before, after, .. } = &self.adoption;
        i128::from(after.errors) * i128::from(before.requests) > i128::from(before.errors) * i128::from(after.requests)
    }

    /// Says how a cost per request compares with the earlier release's.
    fn change(&self, cost: &Option<NanoUsd>) -> Option<String> {
        let before = self.adoption.before.nano_usd_per_request.filter(|before| *before > NanoUsd::ZERO)?;
        Some(Reduction { numerator_nano_usd: before - (*cost)?, denominator_nano_usd: before }.phrase())
    }
}
