//! Blind review. Until both answers of a case have a person's verdict, nothing here tells the arms apart: no model,
//! machine verdict, revision, latency, usage, price, provider's message or mark of being carried over.

use hmac::Mac;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    digest::Digest,
    grading::verdict::VerdictOutcome,
    id::RunId,
    providers::chat::{Finish, Turn},
    refusal::{Code, Refusal},
    require,
    results::{
        blind::{BlindView, Preference, Side},
        evidence::Evidence,
        sent::{SentPair, SentRequest},
    },
    runs::{
        cell::Cell,
        slot::{Arm, Slot},
    },
    team::permission::Permission,
};
use utoipa::ToSchema;

use super::{
    case_evidence, evidence,
    review_queue::QueuePage,
    reviews::{self, NewReview},
    verdicts,
};
use crate::{
    app::{
        Access, App, Error, Page, Paging, Result,
        runs::{
            RunRef, lookup,
            samples::{self, SampledCase},
        },
    },
    store::Tx,
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct BlindCase {
    pub case: SampledCase,
    /// The turns that both arms were sent.
    pub source: Vec<Turn>,
    /// This is what only one arm was sent, and what only the other was, in an order that has nothing to do with the
    /// sides. It is empty when both were sent the same.
    pub source_variants: Vec<SentRequest>,
    /// This is what both requests hold beyond the text of their turns, as JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_details: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference_notes: Option<String>,
    /// The answer that the case expects: text, JSON or tool calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    /// It was drawn for the audit, and awaits its verdict.
    pub awaits_audit: bool,
    /// It takes one preference for both sides: it awaits the audit, or its judge is pairwise.
    pub takes_preference: bool,
    /// Side `a` comes first, then side `b`.
    pub answers: Vec<BlindAnswer>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct BlindAnswer {
    pub side: Side,
    /// The answer. It is null when this side has none, as are `output_sha256` and `finish`.
    pub output: Option<String>,
    pub output_sha256: Option<Digest>,
    pub finish: Option<Finish>,
    /// The newest verdict that a person gave it. One that was carried over from an earlier run is hidden with the arm.
    pub outcome: Option<VerdictOutcome>,
    /// This counts how many verdicts people gave it. Send it back as `expected_review_count`.
    pub review_count: usize,
    /// This stays null until both sides have a verdict.
    pub revealed: Option<Revealed>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = BlindReveal)]
pub struct Revealed {
    pub arm_ordinal: Arm,
    pub machine_outcome: VerdictOutcome,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewBlindReview {
    pub side: Side,
    /// A person gives `pass` or `fail`.
    pub outcome: VerdictOutcome,
    pub note: Option<String>,
    /// With the output's digest, where the side has one, this makes the verdict attested.
    pub read_source_sha256: Option<Digest>,
    pub read_output_sha256: Option<Digest>,
    /// If the side has had another verdict since, this one is refused.
    #[serde(default)]
    pub expected_review_count: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPreference {
    pub preference: Preference,
    pub note: Option<String>,
    /// With a side's digest, this makes the verdict on that side attested.
    pub read_source_sha256: Option<Digest>,
    pub read_a_sha256: Option<Digest>,
    pub read_b_sha256: Option<Digest>,
}

/// A blind reviewer's place in a run.
pub struct BlindPanel {
    pub page: QueuePage<SampledCase, i64>,
    /// This counts how many cases are still hidden.
    pub waiting: usize,
    /// While an audit is open, this is its size, and only its cases are waiting.
    pub audit_size: Option<usize>,
    pub open: Option<BlindCase>,
}

impl BlindCase {
    pub fn sent(&self) -> SentPair {
        let own = self.source_variants.clone().try_into().unwrap_or_default();
        SentPair { own, shared: SentRequest { turns: self.source.clone(), details: self.source_details.clone() } }
    }

    pub fn is_revealed(&self) -> bool {
        self.answers.iter().all(|answer| answer.revealed.is_some())
    }

    /// Returns the first side that has no verdict yet.
    pub fn unanswered(&self) -> Option<Side> {
        self.answers.iter().find(|answer| answer.outcome.is_none()).map(|answer| answer.side)
    }
}

/// Lists the cases that await a blind verdict, critical first.
pub async fn list(app: &App, access: &Access, run: RunRef, paging: Paging) -> Result<Page<SampledCase>> {
    let (mut tx, view) = read_ended(app, access, run).await?;
    let Page { items, next_cursor } = paging.slice(view.queue());
    Ok(Page { items: describe(&mut tx, access, &view.evidence, &items).await?, next_cursor })
}

pub async fn case(app: &App, access: &Access, run: RunRef, ordinal: i64) -> Result<BlindCase> {
    let (mut tx, view) = read_ended(app, access, run).await?;
    case_in(app, &mut tx, access, run.run, &view, ordinal).await
}

/// Opens the case asked for, or else the first that is hidden.
pub async fn open(app: &App, access: &Access, run: RunRef, asked: Option<i64>) -> Result<BlindPanel> {
    let (mut tx, view) = read_ended(app, access, run).await?;
    let queue = view.queue();
    let ordinal = asked.or(queue.first().copied());
    let at =
        asked.map_or(0, |asked| queue.partition_point(|other| view.evidence.rank(*other) < view.evidence.rank(asked)));
    let page = QueuePage::around(&queue, at, ordinal);
    let items = describe(&mut tx, access, &view.evidence, &page.items).await?;
    let open = match ordinal {
        Some(ordinal) => Some(case_in(app, &mut tx, access, run.run, &view, ordinal).await?),
        None => None,
    };
    Ok(BlindPanel { page: page.showing(items), waiting: queue.len(), audit_size: view.open_audit_size(), open })
}

/// Answers with the case, which the second side's verdict reveals.
pub async fn record(app: &App, access: &Access, run: RunRef, ordinal: i64, new: NewBlindReview) -> Result<BlindCase> {
    access.require(Permission::ComparisonsReview)?;
    let (_, view) = read_ended(app, access, run).await?;
    let sampled = verdicts::case_at(&view.evidence, ordinal)?;
    let slot = Slot { ordinal, arm: new.side.arm(is_swapped(app, run.run, ordinal)) };
    require_hidden(&view, ordinal)?;
    let drawn = "This case was drawn for the audit, so it takes one preference for both sides.";
    require!(!view.awaits_audit(ordinal), Refusal::invalid(drawn).at("side"));
    require!(view.shown_reviews(slot).len() == new.expected_review_count, Code::VerdictRevisionChanged);
    let review = NewReview {
        case_id: sampled.case_id,
        case_version: sampled.case_version,
        arm_ordinal: slot.arm,
        outcome: new.outcome,
        note: new.note,
        read_source_sha256: new.read_source_sha256,
        read_output_sha256: new.read_output_sha256,
        expected_revision: Some(view.evidence.revision(slot)),
        blind: true,
    };
    reviews::append(app, access, run, vec![review], false).await?;
    case(app, access, run, ordinal).await
}

/// Gives both sides their verdicts at once, which reveals the case. On a drawn case they are the audit's.
pub async fn prefer(app: &App, access: &Access, run: RunRef, ordinal: i64, new: NewPreference) -> Result<BlindCase> {
    access.require(Permission::ComparisonsReview)?;
    let (_, view) = read_ended(app, access, run).await?;
    let sampled = verdicts::case_at(&view.evidence, ordinal)?;
    require_hidden(&view, ordinal)?;
    let by_side =
        "Only an audit's cases, and a pairwise judge's differing answers, take a preference. Grade each side.";
    require!(view.takes_preference(ordinal), Refusal::invalid(by_side).at("preference"));
    let review = |side: Side| {
        let slot = Slot { ordinal, arm: side.arm(is_swapped(app, run.run, ordinal)) };
        // The reviewer was not shown the free checks, so their preference does not lift one.
        let failed_a_check = view.evidence.cell(slot).is_some_and(Cell::failed_a_check);
        NewReview {
            case_id: sampled.case_id,
            case_version: sampled.case_version,
            arm_ordinal: slot.arm,
            outcome: VerdictOutcome::from_passed(new.preference.passes(side) && !failed_a_check),
            note: new.note.clone(),
            read_source_sha256: new.read_source_sha256,
            read_output_sha256: [new.read_a_sha256, new.read_b_sha256][side as usize],
            expected_revision: Some(view.evidence.revision(slot)),
            blind: true,
        }
    };
    let is_audit = view.awaits_audit(ordinal);
    let erased = "This case was erased before its audit, and no other may take its place. Publish the sample without \
                  it, and run that with this run's answers.";
    match reviews::append(app, access, run, Side::BOTH.map(review).into(), is_audit).await {
        Err(Error::Refused(refusal)) if is_audit && refusal.code == Code::ContentErased => {
            return Err(Refusal::new(Code::ContentErased, erased).into());
        }
        appended => appended?,
    };
    case(app, access, run, ordinal).await
}

fn require_hidden(view: &BlindView, ordinal: i64) -> Result<(), Refusal> {
    let revealed = "This case has been revealed, so a verdict on it is no longer blind. Review it in the open.";
    require!(view.is_hidden(ordinal), Refusal::new(Code::VerdictRevisionChanged, revealed));
    Ok(())
}

/// Without the content grant there would be nothing to go by, and in a run that is still going the faster arm shows.
async fn read_ended(app: &App, access: &Access, run: RunRef) -> Result<(Tx, BlindView)> {
    let mut tx = app.db.read().await?;
    let row = lookup::run(&mut tx, access, run).await?;
    access.require_content()?;
    require!(row.state.is_terminal(), Code::ComparisonRunNotTerminal);
    let evidence = evidence::load(app, &mut tx, &row).await?;
    Ok((tx, BlindView::new(evidence, row.created_at)))
}

/// The shuffle is keyed by the installation's secret, so it is the same on every visit and no reviewer can work it out.
fn is_swapped(app: &App, run: RunId, ordinal: i64) -> bool {
    let mac = app.vault.mac("blind review sides").chain_update(format!("{run} {ordinal}"));
    mac.finalize().into_bytes()[0] & 1 == 1
}

async fn describe(tx: &mut Tx, access: &Access, evidence: &Evidence, ordinals: &[i64]) -> Result<Vec<SampledCase>> {
    samples::describe(tx, access, &verdicts::cases_at(evidence, ordinals.iter().copied())?).await
}

async fn case_in(
    app: &App,
    tx: &mut Tx,
    access: &Access,
    run: RunId,
    view: &BlindView,
    ordinal: i64,
) -> Result<BlindCase> {
    let mut open = case_evidence::read_one(tx, access, &view.evidence, ordinal).await?;
    let swapped = is_swapped(app, run, ordinal);
    let hidden = view.is_hidden(ordinal);
    let answers = Side::BOTH.map(|side| {
        let slot = Slot { ordinal, arm: side.arm(swapped) };
        let cell = &mut open.cells[slot.arm.index()];
        let reviews = view.shown_reviews(slot);
        let machine_outcome = VerdictOutcome::from(view.evidence.machine_passed(slot));
        BlindAnswer {
            side,
            output: cell.output.take(),
            output_sha256: cell.verdict.output_sha256,
            finish: cell.verdict.finish,
            outcome: reviews.last().map(|review| review.outcome),
            review_count: reviews.len(),
            revealed: (!hidden).then_some(Revealed { arm_ordinal: slot.arm, machine_outcome }),
        }
    });
    let sent = open.sent().unattributed();
    Ok(BlindCase {
        case: open.case,
        source_variants: if sent.differs() { sent.own.into() } else { Vec::new() },
        source: sent.shared.turns,
        source_details: sent.shared.details,
        reference_notes: open.reference_notes,
        expected: open.expected,
        awaits_audit: view.awaits_audit(ordinal),
        takes_preference: view.takes_preference(ordinal),
        answers: answers.into(),
    })
}
