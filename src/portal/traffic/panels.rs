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

    /// Says how the actual cost per request compares with the earlier release's.
    fn actual_change(&self) -> Option<String> {
        change(self.adoption.before.nano_usd_per_request?, self.adoption.after.nano_usd_per_request?)
    }

    fn projected_cost(&self) -> Option<NanoUsd> {
        self.adoption.projected_per_request.map(|projected| projected.candidate)
    }

    fn projected_change(&self) -> Option<String> {
        let projected = self.adoption.projected_per_request?;
        change(projected.baseline, projected.candidate)
    }

    /// Returns the earlier release's cost at the run's prices, where that is not what was metered.
    fn repriced_baseline(&self) -> Option<NanoUsd> {
        let repriced = self.adoption.projected_per_request?.baseline;
        Some(repriced).filter(|repriced| Some(*repriced) != self.adoption.before.nano_usd_per_request)
    }
}

fn change(before: NanoUsd, after: NanoUsd) -> Option<String> {
    let reduction = Reduction { numerator_nano_usd: before - after, denominator_nano_usd: before };
    (before > NanoUsd::ZERO).then(|| reduction.phrase())
}
