//! A reviewer's place in a run: the open cell, the queue around it, and the results as they stand.

use switchproof_domain::{
    grading::verdict::VerdictOutcome,
    results::{evidence::Evidence, review::ReviewFilter},
    runs::slot::Slot,
    text::Search,
};

use super::{
    Results,
    case_evidence::{self, CaseEvidence},
    evidence,
    verdicts::{self, CellVerdict, FilterCounts},
};
use crate::{
    app::{Access, App, Result, results, runs::RunRef},
    store::Tx,
};

pub const PAGE_SIZE: usize = 25;

#[derive(Clone, Copy)]
pub struct Queue<'a> {
    pub filter: ReviewFilter,
    pub search: Option<&'a str>,
}

pub struct Panel {
    pub results: Results,
    pub counts: FilterCounts,
    pub page: QueuePage<CellVerdict, Slot>,
    /// No cell is open when the queue is empty and none was asked for.
    pub open: Option<(Slot, CaseEvidence)>,
    /// The verdict that was given to the cell that the reviewer has just left.
    pub left: Option<(Slot, VerdictOutcome)>,
}

/// The page of a queue that holds a place, and where each step from that place leads.
pub struct QueuePage<Item, Place> {
    pub items: Vec<Item>,
    /// This counts how many items come before this page.
    pub offset: usize,
    pub previous: Option<Place>,
    pub next: Option<Place>,
    pub previous_page: Option<Place>,
    pub next_page: Option<Place>,
}

impl<Place: Copy + PartialEq> QueuePage<Place, Place> {
    /// `at` is where `open` stands in the queue, or would stand: a reviewed cell drops out of most queues.
    pub(super) fn around(queue: &[Place], at: usize, open: Option<Place>) -> Self {
        let offset = at.min(queue.len().saturating_sub(1)) / PAGE_SIZE * PAGE_SIZE;
        let place = |index: Option<usize>| queue.get(index?).copied();
        let still_queued = place(Some(at)) == open;
        Self {
            items: queue[offset..].iter().take(PAGE_SIZE).copied().collect(),
            offset,
            previous: place(at.checked_sub(1)),
            next: place(Some(if still_queued { at + 1 } else { at })),
            previous_page: place(offset.checked_sub(PAGE_SIZE)),
            next_page: place(Some(offset + PAGE_SIZE)),
        }
    }

    pub(super) fn showing<Item>(self, items: Vec<Item>) -> QueuePage<Item, Place> {
        let Self { offset, previous, next, previous_page, next_page, .. } = self;
        QueuePage { items, offset, previous, next, previous_page, next_page }
    }
}

/// Opens the cell asked for, or else the first of the queue.
pub async fn open(
    app: &App,
    access: &Access,
    run: RunRef,
    queue: Queue<'_>,
    asked: Option<Slot>,
    left: Option<Slot>,
) -> Result<Panel> {
    let (mut tx, row, evidence) = evidence::read(app, access, run).await?;
    let (slots, at) = locate(&mut tx, access, &evidence, queue, asked).await?;
    let slot = asked.or(slots.first().copied());
    let page = QueuePage::around(&slots, at, slot);
    let items = verdicts::describe(&mut tx, access, &evidence, &page.items).await?;
    let open = match slot {
        Some(slot) => Some((slot, case_evidence::read_one(&mut tx, access, &evidence, slot.ordinal).await?)),
        None => None,
    };
    Ok(Panel {
        counts: FilterCounts::from_evidence(&evidence),
        page: page.showing(items),
        open,
        left: left.and_then(|slot| evidence.reviews(slot).last()).map(|review| (review.slot, review.outcome)),
        results: results::describe(&mut tx, access, row, &evidence).await?,
    })
}

/// Says where to go after a verdict: the next cell of the queue as that verdict left it. Past its end, a queue that
/// verdicts empty starts over with what was skipped, and the others stay where they are.
pub async fn after(app: &App, access: &Access, run: RunRef, queue: Queue<'_>, slot: Slot) -> Result<Option<Slot>> {
    let (mut tx, _, evidence) = evidence::read(app, access, run).await?;
    let (slots, at) = locate(&mut tx, access, &evidence, queue, Some(slot)).await?;
    let next = QueuePage::around(&slots, at, Some(slot)).next;
    let same_or_first = slots.get(at).or(slots.first()).copied();
    Ok(next.or(same_or_first))
}

/// Returns the queue and a cell's place in it. A search reads no further than the page after that place needs.
async fn locate(
    tx: &mut Tx,
    access: &Access,
    evidence: &Evidence,
    queue: Queue<'_>,
    slot: Option<Slot>,
) -> Result<(Vec<Slot>, usize)> {
    let slots = evidence.queue(queue.filter);
    let at = slot.map_or(0, |slot| evidence.place_in(&slots, slot));
    let Some(search) = Search::new(queue.search)? else { return Ok((slots, at)) };
    let grant = access.require_content()?;
    let before = verdicts::matching(tx, grant, evidence, &slots[..at], &search, usize::MAX).await?;
    let after = verdicts::matching(tx, grant, evidence, &slots[at..], &search, PAGE_SIZE + 1).await?;
    Ok(([before.as_slice(), &after].concat(), before.len()))
}
