//! Keeps an erasure from taking what a run or a trial is using. Work that uses none of it goes on undisturbed.

use switchproof_domain::{
    money::ledger::Spending,
    privacy::{
        content_use::{Document, Origin},
        erasure::{Erasure, Selection},
    },
    refusal::{Code, Refusal},
    require,
    runs::cell::Cell,
};

use crate::{
    app::{Result, Scope},
    store::{
        self, Tx,
        privacy::uses::{self, WorkUnderWay},
    },
};

/// Such work would fail for want of the content, or store it again.
pub(super) async fn require_unused(tx: &mut Tx, scope: Scope, selection: &Selection, erasure: &Erasure) -> Result<()> {
    for work in uses::work_under_way(tx, scope.gateway).await? {
        let cells = store::runs::cells::all(tx, work.id).await?;
        let is_selected = matches!(selection, Selection::Run(run) if work.run_id == Some(*run));
        let loses_content = |cell: &Cell| {
            let notes = cell.checks.iter().map(|check| check.note);
            let mut digests = notes.chain([cell.said(), cell.judge_note()]).flatten();
            digests.any(|digest| erasure.digests.contains(&digest))
                || erasure.documents.contains(&Document::Cell(work.id, cell.slot))
        };
        let is_affected = is_selected || loses_its_source(&work, erasure) || cells.iter().any(loses_content);
        require!(!is_affected, refusal(&work, scope));
    }
    Ok(())
}

fn loses_its_source(work: &WorkUnderWay, erasure: &Erasure) -> bool {
    let sample = work.comparison_id.zip(work.sample_version).map(|(id, version)| Document::Sample(id, version));
    match work.spending {
        Spending::Run => sample.is_some_and(|sample| erasure.documents.contains(&sample)),
        Spending::Trial | Spending::AskAgain => erasure.origins.contains(&Origin::SomeCase),
        Spending::JudgeControls => erasure.origins.contains(&Origin::SomeJudgeFile),
        // A shortlist plans each of its runs anew, and that refuses erased cases.
        Spending::Shortlist | Spending::ConnectionTest => false,
    }
}

fn refusal(work: &WorkUnderWay, scope: Scope) -> Refusal {
    let user = match work.environment_id == scope.environment {
        true => work.label.clone(),
        false => format!("work in {}", work.environment_name),
    };
    let step = if work.run_id.is_some() { "Let it end or cancel it, then erase." } else { "Try again in a minute." };
    Refusal::new(Code::ComparisonRunNotTerminal, format!("Nothing was erased, because {user} is using it. {step}"))
}
