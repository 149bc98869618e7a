//! One answer to try a scorer on: typed or taken from a run, with the case that it answers.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use switchproof_domain::{
    digest::Digest,
    grading::question::CaseMaterial,
    id::{CaseId, RunId},
    limits,
    providers::chat::{Answer, ChatRequest, Finish},
    refusal::Refusal,
    runs::{cell::Output, slot::Arm},
    team::permission::Permission,
};
use utoipa::ToSchema;

use super::checker::Submission;
use crate::{
    app::{Access, App, Paging, Result, runs},
    store::{
        self, Tx,
        cases::versions::CaseContent,
        runs::{RunFilter, RunRow},
    },
};

/// Each of these runs has its sample read to find one case.
const RUNS_SEARCHED: u32 = 10;
const RUNS_LISTED: u32 = 100;

/// Give a `case_id`, an `expected` answer or both, and either an `answer` or a `stored` one.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Attempt {
    /// This case's current version gives the request and the answer key. Naming one needs `content.read`.
    pub case_id: Option<CaseId>,
    /// This takes the place of the case's answer key: a label, JSON or tool calls, as text.
    pub expected: Option<String>,
    pub answer: Option<Answer>,
    pub stored: Option<StoredAnswer>,
}

/// Names what one arm of a run answered to the case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StoredAnswer {
    pub run_id: RunId,
    pub arm_ordinal: Arm,
}

/// Holds an attempt with its content read.
pub(super) struct Loaded {
    pub submission: Submission,
    /// A judge grades against these.
    pub notes: Option<String>,
    /// A pairwise judge compares the answer with this: the expected answer, or else the served one.
    pub rival: Option<String>,
}

pub(super) async fn load(tx: &mut Tx, access: &Access, attempt: Attempt) -> Result<Loaded> {
    let Attempt { case_id, expected, answer, stored } = attempt;
    let (mut case, mut notes, mut served, mut asked) = (CaseMaterial::default(), None, None, None);
    if let Some(case_id) = case_id {
        let content = case_content(tx, access, case_id).await?;
        let contents = store::cases::contents::read(tx, access.content_grant(), &content.digests()).await?;
        case.request = Some(ChatRequest::from_bytes(contents.bytes(content.source_digest)?)?);
        case.label = content.expected_label;
        case.expected = contents.shown(content.expected_digest);
        notes = contents.shown(content.notes_digest).or(case.expected.clone());
        if let Some(pin) = &content.served {
            served = Some(pin.served(contents.bytes(pin.answer)?).answer.to_text());
        }
        asked = Some((case_id, content.source_digest));
    }
    if let Some(expected) = expected {
        limits::EXPECTED.check(expected.len()).map_err(|refusal| refusal.at("expected"))?;
        notes = Some(expected.clone());
        case = CaseMaterial { label: None, expected: Some(expected), ..case };
    }
    let (answer, finish) = match (answer, stored, asked) {
        (Some(answer), None, _) => (answer, Finish::Complete),
        (None, Some(stored), Some(asked)) => stored_answer(tx, access, stored, asked).await?,
        _ => {
            return Err(Refusal::invalid("Give an answer, or a case and one of its stored answers.")
                .at("answer")
                .into());
        }
    };
    let rival = case.expected.clone().or(served).or(notes.clone());
    Ok(Loaded { submission: Submission { case, answer, finish }, notes, rival })
}

/// Returns the attempt's answer as a reviewer would read it.
pub async fn answer_text(app: &App, access: &Access, attempt: Attempt) -> Result<String> {
    access.require(Permission::ComparisonsRun)?;
    Ok(load(&mut app.db.read().await?, access, attempt).await?.submission.answer.to_text())
}

/// Lists the answers that the newest runs hold to a case, each with words that tell it from the others.
pub async fn stored_answers(app: &App, access: &Access, case_id: CaseId) -> Result<Vec<(StoredAnswer, String)>> {
    access.require(Permission::ComparisonsRun)?;
    let mut tx = app.db.read().await?;
    let asked = (case_id, case_content(&mut tx, access, case_id).await?.source_digest);
    let mut answers = Vec::new();
    // A shortlist makes many runs of one sample, which would otherwise hide every earlier run.
    let (mut samples_without_it, mut searched) = (HashSet::new(), 0);
    for run in store::runs::list(&mut tx, access.env(), RunFilter::All, Paging::first(RUNS_LISTED)).await?.items {
        let sample = (run.comparison_id, run.request.sample_set_version);
        if searched == RUNS_SEARCHED || samples_without_it.contains(&sample) {
            continue;
        }
        searched += 1;
        let found = outputs(&mut tx, &run, asked).await?;
        if found.is_empty() {
            samples_without_it.insert(sample);
        }
        for (arm, _) in found.into_iter().rev() {
            let words = format!("The {}'s in {}", arm.name(), runs::lookup::run_label(&run));
            answers.push((StoredAnswer { run_id: run.id, arm_ordinal: arm }, words));
        }
    }
    Ok(answers)
}

async fn case_content(tx: &mut Tx, access: &Access, case_id: CaseId) -> Result<CaseContent> {
    access.require(Permission::MetadataRead)?;
    let grant = access.require_content()?;
    let case = store::cases::versions::find(tx, access.scope.gateway, case_id, None).await?;
    Ok(case.ok_or_else(|| Refusal::not_found("test case"))?.content(grant).clone())
}

async fn stored_answer(
    tx: &mut Tx,
    access: &Access,
    stored: StoredAnswer,
    asked: (CaseId, Digest),
) -> Result<(Answer, Finish)> {
    let run = store::runs::find(tx, access.env(), stored.run_id).await?.ok_or_else(|| Refusal::not_found("run"))?;
    let found = outputs(tx, &run, asked).await?.into_iter().find(|(arm, _)| *arm == stored.arm_ordinal);
    let missing = || Refusal::invalid("That run holds no such answer to the case as it is now.").at("stored");
    let (_, output) = found.ok_or_else(missing)?;
    let contents = store::cases::contents::read(tx, access.content_grant(), &[output.digest]).await?;
    Ok((output.answer(contents.bytes(output.digest)?), output.finish))
}

/// An answer to an earlier version of the case counts as long as the request is the same.
async fn outputs(tx: &mut Tx, run: &RunRow, asked: (CaseId, Digest)) -> Result<Vec<(Arm, Output)>> {
    let sample = runs::lookup::sample(tx, run.comparison_id, run.request.sample_set_version).await?;
    let Some((ordinal, _)) = sample.numbered().find(|(_, case)| (case.case_id, case.source_digest) == asked) else {
        return Ok(Vec::new());
    };
    let cells = store::runs::cells::for_case(tx, run.allocation_id, ordinal).await?;
    Ok(cells.iter().filter_map(|cell| Some((cell.slot.arm, *cell.output()?))).collect())
}
