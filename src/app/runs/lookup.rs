//! Finds the comparison, sample or run that an operation names, and checks that the caller may read it.

use serde::Deserialize;
use switchproof_domain::{
    cases::sample::Sample,
    id::{ComparisonId, RunId},
    refusal::{Code, Refusal},
    team::permission::Permission,
};

use crate::{
    app::{Access, Result},
    store::{
        Tx,
        runs::{RunRow, comparisons::ComparisonRow},
        {self},
    },
};

/// Names a run the way that paths name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub struct RunRef {
    pub comparison: ComparisonId,
    pub run: RunId,
}

/// Everything under a comparison needs `comparisons.run`, reads included.
pub(crate) async fn comparison(tx: &mut Tx, access: &Access, id: ComparisonId) -> Result<ComparisonRow> {
    access.require(Permission::ComparisonsRun)?;
    Ok(store::runs::comparisons::find(tx, access.env(), id).await?.ok_or(Code::ComparisonNotFound)?)
}

pub(crate) async fn sample(tx: &mut Tx, id: ComparisonId, version: i64) -> Result<Sample> {
    let missing =
        || Refusal::new(Code::ComparisonNotFound, format!("This comparison has no sample version {version}."));
    Ok(store::runs::comparisons::sample(tx, id, version).await?.ok_or_else(missing)?)
}

pub(crate) async fn run(tx: &mut Tx, access: &Access, run: RunRef) -> Result<RunRow> {
    access.require(Permission::ComparisonsRun)?;
    let row = store::runs::find(tx, access.env(), run.run).await?;
    Ok(row.filter(|row| row.comparison_id == run.comparison).ok_or(Code::ComparisonNotFound)?)
}

pub(crate) async fn lock_run(tx: &mut Tx, access: &Access, run: RunRef) -> Result<RunRow> {
    store::runs::lock(tx, access.env(), run.run).await?;
    self::run(tx, access, run).await
}

pub(crate) fn run_label(row: &RunRow) -> String {
    label_of(&row.comparison_name, row.number)
}

pub(crate) fn label_of(comparison_name: &str, number: i64) -> String {
    format!("{comparison_name}, run {number}")
}
