//! How a judge has fared in the audits of its runs.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use switchproof_domain::{
    grading::judge::{Judge, known_verdicts::KnownTally},
    results::audit,
};
use utoipa::ToSchema;

use crate::{
    app::{Access, App, Paging, Result, results::evidence},
    store::{self, Tx, runs::RunFilter},
};

/// Each of these runs has its evidence read.
const AUDITS_READ: usize = 10;

/// Covers the judge's ten newest runs that ask for an audit, among the environment's recent ones.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct AuditRecord {
    /// A case that several runs share counts once.
    pub audited: i64,
    /// On this many, the person and the judge agree about which answer is better, or that neither is.
    pub agreed: i64,
    /// This counts those cases' answers. A wrong one is one that the person failed.
    pub answers: KnownTally,
}

pub(super) async fn read(app: &App, tx: &mut Tx, access: &Access, judge: &Judge) -> Result<AuditRecord> {
    let runs = store::runs::list(tx, access.env(), RunFilter::All, Paging::LONGEST_PAGE).await?.items;
    let audited = runs.iter().filter(|run| {
        run.state.is_terminal() && run.plan.rule.audit_cases.is_some() && run.plan.scorer.judge() == Some(judge)
    });
    let mut cases = HashMap::new();
    for run in audited.take(AUDITS_READ).collect::<Vec<_>>() {
        let drawn = audit::draw(&evidence::load(app, tx, run).await?);
        cases.extend(drawn.into_iter().filter(|case| case.person.is_some()).map(|case| (case.lot, case)));
    }
    let mut record = AuditRecord { audited: cases.len() as i64, ..AuditRecord::default() };
    for case in cases.values() {
        record.agreed += i64::from(case.is_agreed());
        for (is_right, passed) in case.person.into_iter().flatten().zip(case.judge) {
            record.answers.add(is_right, Some(passed));
        }
    }
    Ok(record)
}
