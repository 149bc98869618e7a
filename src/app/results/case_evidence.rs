//! One case of a run in full: what each arm was sent, what it answered, and the key that it was graded against.

use super::verdicts::Verdict;
use anyhow::Context;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::grading::verdict::VerdictSource;
use switchproof_domain::{
    cases::sample::SampleCase,
    grading::{
        check::{CheckKind, CheckResult, CheckState},
        finding::{FieldDifference, Finding},
        grader::Grader,
        question::Question,
    },
    providers::chat::{ChatRequest, Turn},
    releases::configuration::Configuration,
    results::{
        evidence::Evidence,
        sent::{SentPair, SentRequest},
    },
    runs::{
        cell::Cell,
        slot::{Arm, Slot},
    },
};
use utoipa::ToSchema;

use super::{
    evidence,
    verdicts::{self, CellVerdict},
};
use crate::{
    app::{
        Access, App, Result,
        releases::drafts,
        runs::{
            RunRef,
            samples::{self, SampledCase},
        },
    },
    store::{self, Tx, cases::contents::Contents},
};

/// One case in full: its source, its answer key and what both arms made of it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CaseEvidence {
    pub case: SampledCase,
    /// The case's own conversation, before any route shaped it. It is absent without `content.read`, as is all content.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Vec<Turn>>,
    /// This is what the case's request holds beyond the text of its turns, as JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_details: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference_notes: Option<String>,
    /// The answer that the case expects: text, JSON or tool calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    /// The baseline's cell comes first, then the candidate's.
    pub cells: Vec<CellEvidence>,
    pub content_withheld: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CellEvidence {
    #[serde(flatten)]
    pub verdict: CellVerdict,
    /// The request as this arm sent it, with its route's prompt and parameters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sent: Option<SentRequest>,
    /// The whole answer, with any tool calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// This is what the provider said of a failed call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider_message: Option<String>,
    /// This is what each of the scorer's checks made of the answer, in their order. A judge's reason is in the history.
    pub checks: Vec<CheckEvidence>,
    /// Its case or its answer was erased, so it takes no more verdicts.
    #[serde(skip)]
    pub erased: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CheckEvidence {
    pub kind: CheckKind,
    pub state: CheckState,
    /// This says why it did not pass. This is content, as are the differences.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
    /// The first 50 fields in which JSON or a tool call differs from what was expected.
    pub differences: Vec<FieldDifference>,
}

impl CellEvidence {
    /// Names who gave one of its verdicts.
    pub fn author<'a>(&self, verdict: &'a Verdict) -> &'a str {
        match (&verdict.reviewed_by, verdict.source) {
            (Some(person), _) => person,
            (None, VerdictSource::Judge) => "Judge",
            (None, _) if self.checks.iter().all(|check| check.kind == CheckKind::Label) => "Label check",
            (None, _) => "The checks",
        }
    }
}

impl CheckEvidence {
    pub fn needs_a_word(&self) -> bool {
        !matches!(self.state, CheckState::Passed | CheckState::NotApplicable)
    }

    pub fn state_in_words(&self) -> &'static str {
        match self.state {
            CheckState::Passed => "passed",
            CheckState::Failed => "failed",
            CheckState::FormatOnly => "failed on formatting",
            CheckState::NotApplicable => "does not apply",
            CheckState::Unknown => "could not be checked",
        }
    }

    /// Returns the reason, and then each field that differs.
    pub fn explanation(&self) -> String {
        let sentence = |FieldDifference { field, expected, got }: &FieldDifference| {
            let [expected, got] = [expected, got].map(|value| value.as_deref().unwrap_or("nothing"));
            format!("{field}: expected {expected}, got {got}.")
        };
        self.why.iter().cloned().chain(self.differences.iter().map(sentence)).join(" ")
    }
}

impl CaseEvidence {
    /// Returns what the arms were sent, which is empty for a reader without the content grant.
    pub fn sent(&self) -> SentPair {
        SentPair::new(Arm::BOTH.map(|arm| self.cells[arm.index()].sent.clone().unwrap_or_default()))
    }
}

pub async fn get(app: &App, access: &Access, run: RunRef, ordinal: i64) -> Result<CaseEvidence> {
    let (mut tx, _, evidence) = evidence::read(app, access, run).await?;
    read_one(&mut tx, access, &evidence, ordinal).await
}

pub(super) async fn read_one(tx: &mut Tx, access: &Access, evidence: &Evidence, ordinal: i64) -> Result<CaseEvidence> {
    Ok(read(tx, access, evidence, &[ordinal]).await?.remove(0))
}

pub(super) async fn read(
    tx: &mut Tx,
    access: &Access,
    evidence: &Evidence,
    ordinals: &[i64],
) -> Result<Vec<CaseEvidence>> {
    let cases = verdicts::cases_at(evidence, ordinals.iter().copied())?;
    let slots = ordinals.iter().flat_map(|&ordinal| Arm::BOTH.map(|arm| Slot { ordinal, arm })).collect_vec();
    let mut digests = Vec::new();
    for (_, case) in &cases {
        digests.extend([Some(case.source_digest), case.key.notes(), case.key.expected]);
    }
    for cell in slots.iter().filter_map(|slot| evidence.cell(*slot)) {
        digests.push(cell.said());
        digests.extend(cell.checks.iter().map(|check| check.note));
    }
    let digests = digests.into_iter().flatten().collect_vec();
    let reader = CaseReader {
        evidence: Evidence::new(evidence.record(), Vec::new()),
        configurations: drafts::of_plan(tx, access.env(), evidence.plan()).await?,
        grader: evidence.plan().scorer.grader()?,
        contents: store::cases::contents::read(tx, access.content_grant(), &digests).await?,
        content_withheld: access.content_grant().is_none(),
    };

    let described = samples::describe(tx, access, &cases).await?;
    let case_of_each_slot = described.iter().flat_map(|case| Arm::BOTH.map(|_| case.clone())).collect();
    let mut verdicts = verdicts::describe_in(tx, access, evidence, &slots, case_of_each_slot).await?.into_iter();
    // Working a check's reasons out again can take a good part of a second.
    let read_all = move || described.into_iter().map(|case| reader.case(case, verdicts.by_ref().take(2))).collect();
    tokio::task::spawn_blocking(read_all).await.context("reading a run's cases failed")?
}

struct CaseReader {
    evidence: Evidence,
    configurations: [Configuration; 2],
    grader: Grader,
    /// This is empty when content is withheld.
    contents: Contents,
    content_withheld: bool,
}

impl CaseReader {
    fn case(&self, case: SampledCase, verdicts: impl Iterator<Item = CellVerdict>) -> Result<CaseEvidence> {
        let sampled = verdicts::case_at(&self.evidence, case.ordinal)?;
        let source = case.source_sha256.map(|digest| self.contents.shown_request(digest)).transpose()?;
        let expected = self.contents.shown(sampled.key.expected);
        let question = Question { request: source.as_ref(), label: sampled.key.label(), expected: expected.as_deref() };
        Ok(CaseEvidence {
            cells: verdicts.map(|verdict| self.cell(verdict, sampled, &question)).try_collect()?,
            source_details: source.as_ref().and_then(ChatRequest::details),
            source: source.map(|source| source.turns()),
            reference_notes: self.contents.shown(case.reference_notes_sha256),
            expected,
            content_withheld: self.content_withheld,
            case,
        })
    }

    fn cell(&self, verdict: CellVerdict, case: &SampleCase, question: &Question) -> Result<CellEvidence> {
        let cell = self.evidence.cell(verdict.slot);
        let configuration = &self.configurations[verdict.slot.arm.index()];
        let as_sent = |source: &ChatRequest| match self.contents.is_erased(case.source_digest) {
            true => Ok(source.clone()),
            false => configuration.resolve(&case.route, source.clone()).map(|resolved| resolved.request),
        };
        Ok(CellEvidence {
            sent: question.request.map(as_sent).transpose()?.map(SentRequest::new),
            output: self.contents.answer_text(cell),
            provider_message: self.contents.shown(cell.and_then(Cell::failure).and_then(|(_, message)| message)),
            erased: case.erased
                || cell.and_then(Cell::output).is_some_and(|output| self.contents.is_erased(output.digest)),
            checks: cell.map(|cell| self.checks(cell, question)).unwrap_or_default(),
            verdict,
        })
    }

    /// A cell keeps only each check's state, and what an endpoint said. The other reasons are worked out again.
    fn checks(&self, cell: &Cell, question: &Question) -> Vec<CheckEvidence> {
        let needs_reasons = cell.checks.iter().any(|result| result.state != CheckState::Passed);
        let mut findings = if needs_reasons { self.regrade(cell, question) } else { Vec::new() }.into_iter();
        let explain = |(kind, result): (CheckKind, &CheckResult)| {
            let finding = findings.next().filter(|finding| kind != CheckKind::Http && finding.state == result.state);
            let (why, differences) = finding.map(|finding| (finding.why, finding.differences)).unwrap_or_default();
            CheckEvidence { kind, state: result.state, why: why.or(self.contents.shown(result.note)), differences }
        };
        self.grader.kinds().zip(&cell.checks).map(explain).collect()
    }

    /// Finds nothing where content is withheld or erased.
    fn regrade(&self, cell: &Cell, question: &Question) -> Vec<Finding> {
        let is_whole = self.evidence.sample().case(cell.slot.ordinal).is_some_and(|case| !case.erased);
        let Some(output) = cell.output().filter(|_| is_whole) else { return Vec::new() };
        let Ok(bytes) = self.contents.bytes(output.digest) else { return Vec::new() };
        self.grader.grade(question, &output.answer(bytes), output.finish)
    }
}
