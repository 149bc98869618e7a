//! The cases of a preparation: what they hold, and which of them make the sample.

use itertools::Itertools;
use switchproof_domain::{
    cases::{
        sampling::{Draw, PickedCase, Spread},
        survey::{Grading, Survey, SurveyedCase},
    },
    grading::judge::JudgeMode,
    id::CaseId,
    providers::chat::ChatRequest,
    refusal::{Code, Refusal},
    team::access::ContentGrant,
    text::{counted, grouped},
};

use crate::{
    app::{Access, App, Result, runs::samples::ChosenCase},
    store::cases::{
        batches, contents,
        versions::{self, CaseRow},
    },
};

/// Returns each case once, at its current version and in the order given. Archived and erased ones are left out.
pub(super) async fn current(app: &App, access: &Access, ids: &[CaseId]) -> Result<Vec<CaseRow>> {
    let ids = ids.iter().copied().unique().collect_vec();
    let rows = versions::all(&mut app.db.read().await?, access.scope.gateway, &ids).await?;
    let mut rows =
        rows.into_iter().filter(|row| row.version == row.current_version).into_group_map_by(|row| row.case_id);
    let mut cases = Vec::new();
    for id in ids {
        let unknown = || Refusal::new(Code::SampleCaseNotFound, format!("Case {id} is not a case of this gateway."));
        let found = rows.remove(&id).ok_or_else(unknown)?;
        cases.extend(found.into_iter().filter(|row| !row.archived && row.erased_at.is_none()));
    }
    Ok(cases)
}

pub(super) async fn survey(app: &App, grant: ContentGrant, cases: &[CaseRow]) -> Result<Survey> {
    let digests = |case: &CaseRow| {
        let content = case.content(grant);
        [Some(content.source_digest), content.expected_digest].into_iter().flatten().collect_vec()
    };
    let mut tx = app.db.read().await?;
    let (mut survey, mut unread) = (Survey::expecting(cases.len()), cases);
    while !unread.is_empty() {
        let count = batches::next_batch_len(&mut tx, unread.iter().map(digests)).await?;
        let batch = &unread[..count];
        unread = &unread[count..];
        let wanted = batch.iter().flat_map(digests).collect_vec();
        let read = contents::read(&mut tx, grant, &wanted).await?;
        for case in batch {
            let content = case.content(grant);
            survey.add(SurveyedCase {
                route: &case.route,
                request: ChatRequest::from_bytes(read.bytes(content.source_digest)?)?,
                label: content.expected_label.as_deref(),
                expected: read.shown(content.expected_digest).as_deref(),
                has_notes: case.has_notes(),
                served: content.served.as_ref(),
            });
        }
    }
    Ok(survey)
}

/// Takes the cases that can be graded. Of more than `most` it draws that many, and keeps every critical one.
pub(super) fn choose(
    grant: ContentGrant,
    cases: &[CaseRow],
    grading: Grading,
    most: u32,
    notices: &mut Vec<String>,
) -> Vec<ChosenCase> {
    let needs_no_key = grading == Grading::Judge(JudgeMode::Pairwise);
    let gradable = cases.iter().filter(|case| needs_no_key || case.is_gradable_as(grading.kind())).collect_vec();
    let on_hand = gradable.len();
    if on_hand < cases.len() {
        notices.push(format!("Left out {} with nothing to grade against.", counted(cases.len() - on_hand, "case")));
    }
    let pick = |case: &&CaseRow| PickedCase { case_id: case.case_id, version: case.version, critical: case.critical };
    let mut picked = gradable.iter().map(pick).collect_vec();
    if on_hand > most as usize {
        let draw = Draw { size: most, seed: 0, spread: Spread::ByLabel };
        let drawn = draw.take(gradable, |case| case.content(grant).expected_label.as_deref());
        picked.retain(|case| case.critical);
        picked = draw.fill_up(picked, drawn.iter().map(pick).collect());
        notices.push(format!("Drew {} of the {} cases at random.", grouped(picked.len()), grouped(on_hand)));
    }
    picked.into_iter().map(|case| ChosenCase::new(case.case_id, case.version, case.critical)).collect()
}
