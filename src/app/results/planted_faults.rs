//! The faults that were planted for a run's judge, and what it made of each.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    grading::judge::planted_faults::{planted_slot, source_cases},
    providers::call::Reason,
    runs::{cell::Cell, slot::Arm},
    text,
};
use utoipa::ToSchema;

use super::evidence;
use crate::{
    app::{Access, App, Result, runs::RunRef},
    store,
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PlantedFaults {
    /// This is empty if the bar asks for none.
    pub items: Vec<PlantedFault>,
    pub content_withheld: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PlantedFault {
    /// The baseline's answer to this case was spoiled.
    pub ordinal: i64,
    /// This is null when the fault got no verdict, or could not be made for want of an answer.
    pub caught: Option<bool>,
    /// This says why it got no verdict.
    pub reason_code: Option<Reason>,
    /// The spoiled answer is content, like its preview and the judge's reasons.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spoiled: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spoiled_preview: Option<String>,
    /// A pairwise judge gives two: with the spoiled answer first, and then with it second.
    pub judge_reasons: Vec<String>,
}

pub async fn list(app: &App, access: &Access, run: RunRef) -> Result<PlantedFaults> {
    let (mut tx, row, evidence) = evidence::read(app, access, run).await?;
    let planted = evidence.planted_cells();
    let digests = planted.iter().flat_map(|cell| [cell.said(), cell.judge_note()]).flatten().collect_vec();
    let contents = store::cases::contents::read(&mut tx, access.content_grant(), &digests).await?;
    let fault = |ordinal| {
        let cells = [Arm::Candidate, Arm::Baseline]
            .map(|arm| planted.iter().find(|cell| cell.slot == planted_slot(ordinal, arm)));
        let verdicts = cells.iter().flatten().filter_map(|cell| cell.verdict.as_ref());
        let mut reasons = verdicts.clone().filter_map(|verdict| verdict.cause.or(verdict.reason));
        let spoiled = contents.answer_text(cells[0]);
        PlantedFault {
            ordinal,
            caught: cells[0].and_then(Cell::passed).map(|passed| !passed),
            reason_code: reasons.find(|reason| *reason != Reason::OtherOrderMissing),
            spoiled_preview: spoiled.as_deref().map(text::preview),
            spoiled,
            judge_reasons: verdicts.filter_map(|verdict| contents.shown(verdict.note)).collect(),
        }
    };
    let sources = source_cases(row.plan.case_count).filter(|_| row.plan.rule.planted_faults);
    Ok(PlantedFaults { items: sources.map(fault).collect(), content_withheld: access.content_grant().is_none() })
}
