//! Finds the saved scorer that an operation names.

use switchproof_domain::{id::ScorerId, refusal::Refusal, team::permission::Permission};

use crate::{
    app::{Access, Result},
    store::{
        Tx,
        grading::scorers::ScorerRow,
        {self},
    },
};

pub(super) async fn scorer(tx: &mut Tx, access: &Access, id: ScorerId) -> Result<ScorerRow> {
    access.require(Permission::ComparisonsRun)?;
    let row = store::grading::scorers::find(tx, access.env(), id).await?;
    Ok(row.ok_or_else(|| Refusal::not_found("scorer"))?)
}
