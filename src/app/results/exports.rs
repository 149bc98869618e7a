//! A run's evidence, to take away. Each export withholds what its reader may not see, and is audited if it holds content.

use std::collections::{BTreeMap, VecDeque};

use itertools::Itertools;
use switchproof_domain::{
    digest::Digest,
    grading::verdict::VerdictOutcome,
    limits::MB,
    refusal::Code,
    releases::route_diff::FieldChange,
    require,
    results::{cost::Cost, evidence::Evidence, judge_checks::JudgeChecks},
    runs::{
        cell::Cell,
        slot::{Arm, Slot},
    },
    stored::bundle::{Bundle, BundleWriter, BundledContent, BundledDecision, BundledEvidence, named_contents},
    team::{access::ContentGrant, audit::AuditAction, permission::Permission},
    text::{spreadsheet::Sheet, to_json},
};

use super::{
    Results,
    case_evidence::{self, CaseEvidence, CellEvidence, CheckEvidence},
    decisions::{self, RecordedDecision},
    evidence,
};
use crate::{
    app::{
        Access, App, Paging, Result,
        downloads::{DownloadSlot, FileParts},
        releases::drafts,
        results,
        runs::{self, Run, RunFilter, RunRef, lookup},
    },
    store::{
        Tx,
        cases::batches,
        runs::RunRow,
        {self},
    },
};

/// A report is meant to be read and printed, so it holds this many cases of each kind at most.
const MOST_REPORTED_CASES: usize = 50;
const MOST_REPORTED_BYTES: usize = 4 * MB;
const WITHHELD: &str = "(withheld)";

pub struct Report {
    pub results: Results,
    pub changes: Vec<FieldChange>,
    /// Cases that the baseline passed and the candidate failed, critical first.
    pub regressions: Vec<CaseEvidence>,
    /// Cases in which a person changed the machine's verdict.
    pub overridden: Vec<CaseEvidence>,
    pub overridden_count: i64,
    pub decisions: Vec<RecordedDecision>,
    /// Every other run of the same candidate, so that a lucky one cannot stand alone.
    pub other_attempts: Vec<Run>,
}

/// Writes a row for each cell.
pub async fn cells_csv(app: &App, access: &Access, run: RunRef, slot: DownloadSlot) -> Result<FileParts> {
    let (_, _, evidence) = begin(app, access, run, "answers").await?;
    let rows = CellRows { app: app.clone(), access: access.clone(), evidence, next_ordinal: 1 };
    Ok(slot.send(Sheet::new(COLUMNS).into_bytes(), rows, CellRows::next_part))
}

struct CellRows {
    app: App,
    access: Access,
    evidence: Evidence,
    next_ordinal: i64,
}

impl CellRows {
    async fn next_part(self) -> Result<(Vec<u8>, Option<Self>)> {
        let Self { app, access, evidence, next_ordinal } = &self;
        let left = (*next_ordinal..=evidence.sample().case_count()).filter(|ordinal| evidence.was_run(*ordinal));
        let mut tx = app.db.read().await?;
        let count = batches::next_batch_len(&mut tx, left.clone().map(|ordinal| content_of(evidence, ordinal))).await?;
        let (ordinals, next) = (left.clone().take(count).collect_vec(), left.clone().nth(count));
        let mut sheet = Sheet::default();
        for case in case_evidence::read(&mut tx, access, evidence, &ordinals).await? {
            case.cells.iter().for_each(|cell| sheet.row(csv_row(access, evidence, &case, cell)));
        }
        Ok((sheet.into_bytes(), next.map(|next_ordinal| Self { next_ordinal, ..self })))
    }
}

/// Lists the content of a case that can be large.
fn content_of(evidence: &Evidence, ordinal: i64) -> Vec<Digest> {
    let asked = evidence.sample().case(ordinal).into_iter().flat_map(|case| case.content());
    let answered = Arm::BOTH.map(|arm| evidence.cell(Slot { ordinal, arm }).and_then(Cell::said));
    asked.chain(answered.into_iter().flatten()).collect()
}

/// Reads the first of these cases, as many as a report has room for.
async fn reported_cases(
    tx: &mut Tx,
    access: &Access,
    evidence: &Evidence,
    ordinals: &[i64],
) -> Result<Vec<CaseEvidence>> {
    let contents =
        ordinals.iter().take(MOST_REPORTED_CASES).map(|ordinal| content_of(evidence, *ordinal)).collect_vec();
    let count = batches::how_many_fit(tx, MOST_REPORTED_BYTES, contents).await?;
    case_evidence::read(tx, access, evidence, &ordinals[..count]).await
}

const COLUMNS: [&str; 28] = [
    "case",
    "arm",
    "case_id",
    "case_version",
    "critical",
    "tags",
    "verdict",
    "verdict_source",
    "machine_verdict",
    "reason_code",
    "attested",
    "reviewed_by",
    "finish",
    "latency_ms",
    "input_tokens",
    "output_tokens",
    "carried_from",
    "price_usd",
    "input",
    "expected_label",
    "reference_notes",
    "output",
    "note",
    "sent",
    "expected",
    "failed_checks",
    "why_failed",
    "recorded",
];

fn csv_row(access: &Access, evidence: &Evidence, case: &CaseEvidence, cell: &CellEvidence) -> [String; COLUMNS.len()] {
    fn or_blank(value: Option<impl ToString>) -> String {
        value.map(|value| value.to_string()).unwrap_or_default()
    }
    let content = |text: Option<&String>| access.content(text).map_or(WITHHELD.to_owned(), or_blank);
    let verdict = &cell.verdict;
    let current = verdict.history.iter().rfind(|verdict| !verdict.disregarded);
    let failed_checks = cell.checks.iter().filter(|check| check.state.is_failure());
    let input = case.source.as_ref().map(|turns| match turns.as_slice() {
        [only] => only.text.clone(),
        turns => turns.iter().join("\n\n"),
    });
    [
        verdict.slot.ordinal.to_string(),
        verdict.slot.arm.name().to_owned(),
        verdict.case_id.to_string(),
        verdict.case_version.to_string(),
        verdict.critical.to_string(),
        case.case.tags.join(", "),
        verdict.outcome.to_string(),
        or_blank(verdict.source),
        VerdictOutcome::from(evidence.machine_passed(verdict.slot)).to_string(),
        or_blank(verdict.reason_code),
        verdict.attested.to_string(),
        or_blank(current.and_then(|current| current.reviewed_by.as_ref())),
        or_blank(verdict.finish),
        or_blank(verdict.latency_ms),
        or_blank(verdict.usage.map(|usage| usage.prompt_tokens())),
        or_blank(verdict.usage.map(|usage| usage.output)),
        or_blank(verdict.carried_from),
        access.cost(verdict.price_nano_usd.map(|price| price.plain())).map_or(WITHHELD.to_owned(), or_blank),
        content(input.as_ref()),
        content(case.case.expected_label.as_ref()),
        content(case.reference_notes.as_ref()),
        content(cell.output.as_ref()),
        content(current.and_then(|current| current.note.as_ref())),
        content(cell.sent.as_ref().map(to_json).as_ref()),
        content(case.expected.as_ref()),
        failed_checks.clone().map(|check| check.kind).join(", "),
        content(Some(&failed_checks.map(CheckEvidence::explanation).join(" "))),
        verdict.recorded.to_string(),
    ]
}

pub async fn report(app: &App, access: &Access, run: RunRef) -> Result<Report> {
    let (mut tx, row, evidence) = begin(app, access, run, "report").await?;
    let graded = (1..).zip(evidence.graded());
    let regressed = graded.filter(|(_, case)| (case.baseline, case.candidate) == (Some(true), Some(false)));
    let regressed = regressed.sorted_by_key(|(_, case)| !case.critical).map(|(ordinal, _)| ordinal);
    let overridden = evidence.overrides().map(|review| review.slot.ordinal).dedup().collect_vec();
    let regressed = regressed.collect_vec();

    let [baseline, candidate] = &row.plan.arms;
    let same_candidate = RunFilter::Candidate(candidate.effective_digest);
    let mut attempts = store::runs::list(&mut tx, access.env(), same_candidate, Paging::ALL).await?.items;
    attempts.retain(|attempt| attempt.id != row.id);
    let decided = store::results::reviews::decisions(&mut tx, row.id, Paging::ALL).await?.items;
    Ok(Report {
        changes: drafts::changes_in(&mut tx, access, baseline.draft_revision, candidate.draft_revision).await?,
        regressions: reported_cases(&mut tx, access, &evidence, &regressed).await?,
        overridden: reported_cases(&mut tx, access, &evidence, &overridden).await?,
        overridden_count: overridden.len() as i64,
        decisions: decisions::describe(&mut tx, access, row.id, &evidence, decided).await?,
        other_attempts: runs::views(&mut tx, access, attempts).await?,
        results: results::describe(&mut tx, access, row, &evidence).await?,
    })
}

/// Writes the file that `switchproof verify` checks.
pub async fn bundle(app: &App, access: &Access, run: RunRef, slot: DownloadSlot) -> Result<FileParts> {
    let (mut tx, row, evidence) = begin(app, access, run, "bundle").await?;
    let unpriced = store::money::calls::unpriced(&mut tx, row.allocation_id).await?;
    let decisions =
        store::results::reviews::decisions(&mut tx, row.id, Paging::ALL).await?.map(|decision| BundledDecision {
            revision: decision.revision,
            action: decision.action,
            evidence_digest: decision.evidence_digest,
            decided_by: decision.decided_by,
            decided_at: decision.decided_at,
        });
    let mut bundled = None;
    let mut digests = VecDeque::new();
    let grant = access.content_grant().filter(|_| access.has(Permission::CostRead));
    if let Some(grant) = grant {
        let named = named_contents(&evidence).map(|(digest, _)| digest).sorted().dedup().collect_vec();
        let erased = store::cases::contents::erased(&mut tx, grant, &named).await?;
        digests = named.into();
        let configurations = drafts::of_plan(&mut tx, access.env(), &row.plan).await?;
        let salt = store::providers::connections::salt(&mut tx, &access.scope).await?;
        bundled = Some(BundledEvidence {
            plan: row.plan.clone(),
            configurations,
            salt,
            sample: evidence.sample().clone(),
            cells: evidence.stored_cells().chain(evidence.planted_cells()).cloned().collect(),
            reviews: evidence.stored_reviews().cloned().collect(),
            unpriced,
            erased: erased.into_iter().collect(),
            digest_before_erasure: store::privacy::erasing::kept_digest(&mut tx, row.id).await?,
            contents: BTreeMap::new(),
        });
    }
    let bundle = Bundle {
        format: evidence.plan().format,
        run_id: row.id,
        title: lookup::run_label(&row),
        stop_early: row.plan.stop_early,
        rule: row.plan.rule,
        verdicts: evidence.graded(),
        judge_checks: JudgeChecks::from_evidence(&evidence),
        assessment: evidence.assessment().into(),
        machine_outcome: evidence.machine_assessment().outcome,
        cost: access.cost(Cost::from_evidence(&evidence, unpriced)),
        evidence_digest: evidence.digest(),
        decisions: decisions.items,
        evidence: bundled,
    };
    let (writer, start) = BundleWriter::start(&bundle);
    Ok(slot.send(start, BundleContents { app: app.clone(), grant, writer, digests }, BundleContents::next_part))
}

struct BundleContents {
    app: App,
    grant: Option<ContentGrant>,
    writer: BundleWriter,
    /// These are still to be written.
    digests: VecDeque<Digest>,
}

impl BundleContents {
    async fn next_part(mut self) -> Result<(Vec<u8>, Option<Self>)> {
        if self.digests.is_empty() {
            return Ok((self.writer.finish(), None));
        }
        let mut tx = self.app.db.read().await?;
        let count = batches::next_batch_len(&mut tx, self.digests.iter().map(|digest| [*digest])).await?;
        let digests = self.digests.drain(..count).collect_vec();
        let found = store::cases::contents::read(&mut tx, self.grant, &digests).await?;
        let in_order = found.into_inner().into_iter().sorted_by_key(|(digest, _)| *digest);
        let part = self.writer.contents(in_order.map(|(digest, bytes)| (digest, BundledContent::new(bytes))));
        Ok((part, Some(self)))
    }
}

async fn begin(app: &App, access: &Access, run: RunRef, what: &str) -> Result<(Tx, RunRow, Evidence)> {
    let row = lookup::run(&mut app.db.read().await?, access, run).await?;
    require!(row.state.is_terminal(), Code::ComparisonRunNotTerminal);
    if access.has(Permission::ContentRead) {
        let mut tx = app.db.write().await?;
        let summary = format!("Exported the {what} of {}", lookup::run_label(&row));
        access.audit(app, &mut tx, AuditAction::ContentExported, row.id, summary).await?;
        tx.commit().await?;
    }
    let mut tx = app.db.read().await?;
    let evidence = evidence::load(app, &mut tx, &row).await?;
    Ok((tx, row, evidence))
}
