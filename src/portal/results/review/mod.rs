//! The review panel: a queue of cells beside the open case. Its whole state is in its address.

mod blind;
mod screen;

use askama::Template;
use axum::{Router, routing::get};
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    grading::verdict::VerdictSource,
    results::review::ReviewFilter,
    runs::slot::{Arm, Slot},
};

use self::screen::{Attestation, Screen, Texts};
use crate::{
    app::{
        App,
        results::{
            Results,
            review_queue::{self, Panel, Queue},
            reviews,
            verdicts::{CaseEvidence, CellVerdict},
        },
        runs::RunRef,
    },
    portal::{Form, Frame, Path, Query, Reply, Visit, filters, redirect, render},
};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/comparisons/{comparison}/runs/{run}/review", get(show).post(record))
        .route("/e/{env}/comparisons/{comparison}/runs/{run}/review/blind", get(blind::show).post(blind::record))
}

fn address(frame: &Frame, view: &impl Serialize) -> String {
    let query = serde_html_form::to_string(view).expect("a view is a flat struct");
    format!("{}?{query}", frame.path())
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct View {
    filter: Option<ReviewFilter>,
    search: Option<String>,
    case: Option<i64>,
    arm: Option<Arm>,
    /// Long texts are shown whole.
    full: Option<bool>,
    /// The cell that has just been given a verdict.
    left_case: Option<i64>,
    left_arm: Option<Arm>,
}

impl View {
    fn queue(&self) -> Queue<'_> {
        Queue { filter: self.filter.unwrap_or_default(), search: self.search.as_deref() }
    }

    fn slot(&self) -> Option<Slot> {
        Some(Slot { ordinal: self.case?, arm: self.arm.unwrap_or(Arm::Candidate) })
    }

    /// Returns the same queue, at another cell or at its start.
    fn at(&self, slot: Option<Slot>) -> Self {
        let (case, arm) = slot.map(|slot| (slot.ordinal, slot.arm)).unzip();
        Self { filter: self.filter, search: self.search.clone(), case, arm, ..Self::default() }
    }
}

#[derive(Template)]
#[template(path = "review/panel.html")]
struct PanelPage<'a> {
    frame: Frame,
    form: Form,
    view: View,
    panel: &'a Panel,
    results: &'a Results,
    open: Option<OpenCell<'a>>,
}

struct OpenCell<'a> {
    evidence: &'a CaseEvidence,
    cell: &'a CellVerdict,
    screen: Screen<'a>,
    attestation: Option<Attestation>,
}

impl<'a> OpenCell<'a> {
    fn new(slot: Slot, evidence: &'a CaseEvidence, in_full: bool) -> Self {
        let texts = Texts {
            turns: evidence.source.as_deref().unwrap_or_default(),
            details: evidence.source_details.as_deref(),
            notes: evidence.reference_notes.as_deref(),
            answers: Arm::BOTH.map(|arm| evidence.cells[arm.index()].output.as_deref()),
        };
        let screen = Screen::new(&texts, in_full);
        let cell = &evidence.cells[slot.arm.index()].verdict;
        let attestation = screen.attestation(slot.arm.index(), cell.source_sha256, cell.output_sha256);
        Self { evidence, cell, screen, attestation }
    }
}

impl PanelPage<'_> {
    fn cell_link(&self, slot: &Slot) -> String {
        let same_case = self.view.case == Some(slot.ordinal);
        address(&self.frame, &View { full: self.view.full.filter(|_| same_case), ..self.view.at(Some(*slot)) })
    }

    fn step_link(&self, slot: &Option<Slot>) -> Option<String> {
        slot.as_ref().map(|slot| self.cell_link(slot))
    }

    fn filter_link(&self, filter: &ReviewFilter) -> String {
        address(&self.frame, &View { filter: Some(*filter), ..self.view.at(None) })
    }

    fn full_text_link(&self, slot: &Slot) -> String {
        address(&self.frame, &View { full: Some(true), ..self.view.at(Some(*slot)) })
    }

    fn is_open(&self, slot: &Slot) -> bool {
        self.open.as_ref().is_some_and(|open| open.cell.slot == *slot)
    }
}

async fn show(visit: Visit, Path(run): Path<RunRef>, Query(view): Query<View>) -> Reply {
    panel_page(visit, run, view, Form::default()).await
}

async fn panel_page(Visit { app, access, frame }: Visit, run: RunRef, view: View, form: Form) -> Reply {
    let left = view.left_case.zip(view.left_arm).map(|(ordinal, arm)| Slot { ordinal, arm });
    let panel = review_queue::open(&app, &access, run, view.queue(), view.slot(), left).await?;
    let open = panel.open.as_ref().map(|(slot, evidence)| OpenCell::new(*slot, evidence, view.full == Some(true)));
    render(PanelPage { frame, form, view, panel: &panel, results: &panel.results, open })
}

async fn record(visit: Visit, Path(run): Path<RunRef>, Query(view): Query<View>, form: Form) -> Reply {
    let Visit { app, access, frame } = &visit;
    match async { reviews::record(app, access, run, form.parse()?).await }.await {
        Ok(CellVerdict { slot, .. }) => {
            let next = review_queue::after(app, access, run, view.queue(), slot).await?;
            redirect(address(frame, &View { left_case: Some(slot.ordinal), left_arm: Some(slot.arm), ..view.at(next) }))
        }
        Err(error) => form.refused(error, |form| panel_page(visit, run, view, form)).await,
    }
}
