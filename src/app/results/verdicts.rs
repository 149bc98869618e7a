//! Reading a run's cells and verdicts, with their content where the reader holds the grant.

use std::collections::VecDeque;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    cases::sample::SampleCase,
    digest::Digest,
    grading::{
        judge::pairwise::{self, Winner},
        verdict::{VerdictOutcome, VerdictSource},
    },
    id::{CaseId, RunId},
    money::{NanoUsd, pricing::Usage},
    providers::{call::Reason, chat::Finish},
    refusal::{Code, Refusal},
    require,
    results::{
        evidence::Evidence,
        review::{MACHINE_REVISION, ReviewFilter},
    },
    runs::{cell::Cell, slot::Slot},
    team::access::ContentGrant,
    text::{self, Search},
    timestamp::Timestamp,
};
use utoipa::{IntoParams, ToSchema};

use super::evidence;
use crate::{
    app::{
        Access, App, Page, Paging, Result,
        runs::{
            RunRef,
            samples::{self, SampledCase},
        },
    },
    store::{
        Tx,
        cases::{batches, contents::Contents},
        {self},
    },
};

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct VerdictQuery {
    /// Without a filter, all cells are listed.
    pub filter: Option<ReviewFilter>,
    /// Text to find in a cell's source, label or output. It needs `content.read`.
    pub search: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Verdicts {
    /// Critical cases come first.
    pub items: Vec<CellVerdict>,
    pub next_cursor: Option<u32>,
    /// This counts how many cells each filter keeps, whatever the search.
    pub counts: FilterCounts,
    pub content_withheld: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct FilterCounts {
    pub needs_attention: i64,
    pub not_reviewed: i64,
    pub reviewed: i64,
    pub all: i64,
}

/// One cell, with the verdict that counts and every one before it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CellVerdict {
    #[serde(flatten)]
    pub slot: Slot,
    pub case_id: CaseId,
    pub case_version: i64,
    pub critical: bool,
    /// The verdict that counts, which is `unknown` when the cell is ungraded.
    pub outcome: VerdictOutcome,
    /// Who gave that verdict, or null when nothing graded the cell.
    pub source: Option<VerdictSource>,
    /// The verdict's revision, or 0 when nothing graded the cell. A review can send it back as `expected_revision`.
    pub revision: i64,
    /// This says why it is ungraded, where there is a code for that.
    pub reason_code: Option<Reason>,
    pub attested: bool,
    /// Every verdict that the cell was given, oldest first.
    pub history: Vec<Verdict>,
    /// This says how the answer ended, or null when there is none.
    pub finish: Option<Finish>,
    pub failure: Option<Reason>,
    pub latency_ms: Option<i64>,
    pub usage: Option<Usage>,
    pub carried_from: Option<RunId>,
    /// This says that the answer is the one that its case was served.
    pub recorded: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price_nano_usd: Option<NanoUsd>,
    /// The digests and previews are content, so they are absent without `content.read`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_sha256: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_sha256: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_preview: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_preview: Option<String>,
    /// The preview above shows tool calls as the JSON that they are stored in, and this one as people read them.
    #[serde(skip)]
    pub calls_preview: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Verdict {
    pub revision: i64,
    pub source: VerdictSource,
    pub outcome: VerdictOutcome,
    pub reason_code: Option<Reason>,
    pub attested: bool,
    pub blind: bool,
    /// It was given in the audit.
    pub audit: bool,
    /// A fail of a baseline that gave no answer stays on record, and does not count.
    pub disregarded: bool,
    /// A reviewer's note or the judge's reason. It is content.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// This is what a pairwise judge said when this answer was shown first. The note is about that order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub winner: Option<Winner>,
    pub reviewed_by: Option<String>,
    pub reviewed_at: Option<Timestamp>,
}

impl FilterCounts {
    pub(crate) fn from_evidence(evidence: &Evidence) -> Self {
        let count = |filter| evidence.slots().filter(|(slot, _)| evidence.matches(*slot, filter)).count() as i64;
        let all = evidence.cases_run() as i64 * 2;
        let reviewed = evidence.current_reviews().count() as i64;
        Self { needs_attention: count(ReviewFilter::NeedsAttention), not_reviewed: all - reviewed, reviewed, all }
    }

    pub fn under(&self, filter: ReviewFilter) -> i64 {
        match filter {
            ReviewFilter::NeedsAttention => self.needs_attention,
            ReviewFilter::NotReviewed => self.not_reviewed,
            ReviewFilter::Reviewed => self.reviewed,
            ReviewFilter::All => self.all,
        }
    }
}

pub async fn list(app: &App, access: &Access, run: RunRef, query: &VerdictQuery, paging: Paging) -> Result<Verdicts> {
    let (mut tx, _, evidence) = evidence::read(app, access, run).await?;
    let mut slots = evidence.queue(query.filter.unwrap_or(ReviewFilter::All));
    if let Some(search) = Search::new(query.search.as_deref())? {
        let enough = (paging.offset() + paging.fetch()) as usize;
        slots = matching(&mut tx, access.require_content()?, &evidence, &slots, &search, enough).await?;
    }
    let Page { items, next_cursor } = paging.slice(slots);
    Ok(Verdicts {
        items: describe(&mut tx, access, &evidence, &items).await?,
        next_cursor,
        counts: FilterCounts::from_evidence(&evidence),
        content_withheld: access.content_grant().is_none(),
    })
}

pub(super) fn case_at(evidence: &Evidence, ordinal: i64) -> Result<&SampleCase, Refusal> {
    let detail = "This run stopped before it came to that case.";
    require!(evidence.was_run(ordinal), Refusal::new(Code::SampleCaseNotFound, detail));
    evidence.sample().case(ordinal).ok_or_else(|| Refusal::new(Code::SampleCaseNotFound, "This run has no such case."))
}

pub(super) fn cases_at(
    evidence: &Evidence,
    ordinals: impl Iterator<Item = i64>,
) -> Result<Vec<(i64, &SampleCase)>, Refusal> {
    ordinals.map(|ordinal| Ok((ordinal, case_at(evidence, ordinal)?))).collect()
}

/// Reads content a little at a time, and stops once it has found `enough`.
pub(super) async fn matching(
    tx: &mut Tx,
    grant: ContentGrant,
    evidence: &Evidence,
    slots: &[Slot],
    search: &Search,
    enough: usize,
) -> Result<Vec<Slot>> {
    let mut found = Vec::new();
    let mut unread = VecDeque::new();
    for cells in slots.chunk_by(|one, other| one.ordinal == other.ordinal) {
        let outputs = cells.iter().filter_map(|slot| Some(evidence.cell(*slot)?.output()?.digest));
        let digests = outputs.chain([case_at(evidence, cells[0].ordinal)?.source_digest]).collect_vec();
        unread.push_back((cells, digests));
    }
    while !unread.is_empty() {
        let count = batches::next_batch_len(tx, unread.iter().map(|(_, digests)| digests.clone())).await?;
        let (cases, digests): (Vec<_>, Vec<_>) = unread.drain(..count).unzip();
        let contents = store::cases::contents::read(tx, grant, &digests.concat()).await?;
        for cells in cases {
            let case = case_at(evidence, cells[0].ordinal)?;
            let turns = contents.shown_request(case.source_digest)?.turns();
            let in_case = turns.iter().map(|turn| &*turn.text).chain(case.key.label()).any(|text| search.finds(text));
            let in_output = |slot| contents.answer_text(evidence.cell(slot)).is_some_and(|text| search.finds(&text));
            found.extend(cells.iter().copied().filter(|slot| in_case || in_output(*slot)));
        }
        if found.len() >= enough {
            break;
        }
    }
    Ok(found)
}

pub(super) async fn describe(
    tx: &mut Tx,
    access: &Access,
    evidence: &Evidence,
    slots: &[Slot],
) -> Result<Vec<CellVerdict>> {
    let cases = cases_at(evidence, slots.iter().map(|slot| slot.ordinal))?;
    let cases = samples::describe(tx, access, &cases).await?;
    describe_in(tx, access, evidence, slots, cases).await
}

/// `cases` holds the case of each slot, in the same order.
pub(super) async fn describe_in(
    tx: &mut Tx,
    access: &Access,
    evidence: &Evidence,
    slots: &[Slot],
    cases: Vec<SampledCase>,
) -> Result<Vec<CellVerdict>> {
    let cells = slots.iter().filter_map(|slot| evidence.cell(*slot)).collect_vec();
    let reviews = slots.iter().flat_map(|slot| evidence.reviews(*slot)).filter_map(|review| review.note_digest);
    let notes = reviews.chain(cells.iter().filter_map(|cell| cell.judge_note())).collect_vec();
    let notes = store::cases::contents::read(tx, access.content_grant(), &notes).await?;
    let outputs = cells.iter().filter_map(|cell| Some(cell.output()?.digest)).unique().collect_vec();
    let previews = store::cases::contents::previews(tx, access.content_grant(), &outputs).await?;
    let calls = cells.iter().filter_map(|cell| cell.output()).filter(|output| output.has_tool_calls);
    let calls = calls.map(|output| output.digest).collect_vec();
    let calls = store::cases::contents::read(tx, access.content_grant(), &calls).await?;

    let described = |(&slot, case): (&Slot, SampledCase)| {
        let cell = evidence.cell(slot);
        let output = cell.and_then(Cell::output);
        let failure = cell.and_then(Cell::failure).map(|(reason, _)| reason);
        let history = history(evidence, slot, &notes);
        let current = history.iter().rfind(|verdict| !verdict.disregarded);
        CellVerdict {
            slot,
            case_id: case.case_id,
            case_version: case.case_version,
            critical: case.critical,
            outcome: evidence.outcome(slot),
            source: current.map(|verdict| verdict.source),
            revision: evidence.revision(slot),
            reason_code: current.map_or(failure, |verdict| verdict.reason_code),
            attested: current.is_some_and(|verdict| verdict.attested),
            finish: output.map(|output| output.finish),
            failure,
            latency_ms: output.and_then(|output| output.latency_ms),
            usage: cell.and_then(|cell| cell.charge.usage()),
            carried_from: cell.and_then(|cell| cell.carried_from),
            recorded: cell.is_some_and(|cell| cell.recorded),
            price_nano_usd: access.cost(cell).flatten().and_then(|cell| cell.charge.amount()),
            source_sha256: case.source_sha256,
            output_sha256: access.content(output).flatten().map(|output| output.digest),
            source_preview: case.preview,
            output_preview: output.and_then(|output| previews.get(&output.digest).cloned()),
            calls_preview: calls.answer_text(cell).as_deref().map(text::preview),
            history,
        }
    };
    Ok(slots.iter().zip(cases).map(described).collect())
}

fn history(evidence: &Evidence, slot: Slot, notes: &Contents) -> Vec<Verdict> {
    let failed_a_check = evidence.cell(slot).is_some_and(Cell::failed_a_check);
    let scorer = &evidence.plan().scorer;
    // A pair of identical answers, or one with a failed check, is settled without the judge.
    let passed_unjudged =
        |cell: &Cell| scorer.is_pairwise() && cell.passed().is_some() && pairwise::ruling(cell).is_none();
    let is_judged = scorer.judge().is_some() && !failed_a_check && !evidence.cell(slot).is_some_and(passed_unjudged);
    let machine = evidence.cell(slot).and_then(|cell| cell.verdict.as_ref()).map(|verdict| Verdict {
        revision: MACHINE_REVISION,
        source: if is_judged { VerdictSource::Judge } else { VerdictSource::LabelCheck },
        outcome: verdict.outcome,
        reason_code: verdict.reason,
        attested: false,
        blind: false,
        audit: false,
        disregarded: false,
        note: notes.shown(verdict.note),
        winner: verdict.order.map(|order| order.winner),
        reviewed_by: None,
        reviewed_at: None,
    });
    let people = evidence.reviews(slot).iter().map(|review| Verdict {
        revision: review.revision,
        source: VerdictSource::Human,
        outcome: review.outcome,
        reason_code: None,
        attested: review.attested,
        blind: review.blind,
        audit: review.audit,
        disregarded: !evidence.counts_reviews_of(slot),
        note: notes.shown(review.note_digest),
        winner: None,
        reviewed_by: Some(review.reviewed_by.clone()),
        reviewed_at: Some(review.reviewed_at),
    });
    machine.into_iter().chain(people).collect()
}
