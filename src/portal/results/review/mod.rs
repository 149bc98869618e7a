//! The review panel: a queue of cells beside the open case. Its whole state is in its address.

mod blind;
mod planted_faults;
mod screen;

use askama::Template;
use axum::{
    Router,
    routing::{get, post},
};
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    grading::verdict::VerdictSource,
    refusal::Refusal,
    results::{asking_again::TRIES, review::ReviewFilter, sent::SentPair},
    runs::slot::{Arm, Slot},
};

use self::screen::{Attestation, Screen, Texts};
use crate::{
    app::{
        App, Error,
        money::purchases::Quote,
        results::{
            Results,
            asking_again::{self, AskedAgain},
            case_evidence::CaseEvidence,
            review_queue::{self, Panel, Queue},
            reviews,
            verdicts::CellVerdict,
        },
        runs::RunRef,
    },
    portal::{Form, Frame, Path, Query, Reply, Visit, filters, redirect, render, warned},
};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/comparisons/{comparison}/runs/{run}/review", get(show).post(record))
        .route("/e/{env}/comparisons/{comparison}/runs/{run}/review/blind", get(blind::show).post(blind::record))
        .route("/e/{env}/comparisons/{comparison}/runs/{run}/planted-faults", get(planted_faults::show))
        .route("/e/{env}/comparisons/{comparison}/runs/{run}/review/again", post(ask_again))
}

fn address(frame: &Frame, view: &impl Serialize) -> String {
    with_query(frame.path(), view)
}

fn with_query(path: &str, view: &impl Serialize) -> String {
    let query = serde_html_form::to_string(view).expect("a view is a flat struct");
    format!("{path}?{query}")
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
    asking: Option<Asking>,
}

/// Says what came of asking the open case again.
struct Asking {
    asked: AskedAgain,
    /// Those who may ask again see what that could cost, or what stops it.
    quote: Option<Result<Quote, Refusal>>,
}

struct OpenCell<'a> {
    evidence: &'a CaseEvidence,
    cell: &'a CellVerdict,
    screen: Screen<'a>,
    attestation: Option<Attestation>,
}

impl<'a> OpenCell<'a> {
    fn new(slot: Slot, evidence: &'a CaseEvidence, sent: &'a SentPair, in_full: bool) -> Self {
        let texts = Texts {
            sent,
            recipients: ["to the baseline", "to the candidate"],
            notes: evidence.reference_notes.as_deref(),
            expected: evidence.expected.as_deref(),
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

    fn ask_again_link(&self, slot: &Slot) -> String {
        with_query(&format!("{}/again", self.frame.path()), &self.view.at(Some(*slot)))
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
    let sent = panel.open.as_ref().map(|(_, evidence)| evidence.sent()).unwrap_or_default();
    let open =
        panel.open.as_ref().map(|(slot, evidence)| OpenCell::new(*slot, evidence, &sent, view.full == Some(true)));
    let mut asking = None;
    if let Some((Slot { ordinal, .. }, _)) = panel.open
        && panel.results.run.state.is_terminal()
    {
        let mut quote = None;
        if frame.can_test() && frame.can_read_content() {
            quote = Some(asking_again::quote(&app, &access, run, ordinal).await.map_err(Error::into_refusal));
        }
        asking = Some(Asking { asked: asking_again::get(&app, &access, run, ordinal).await?, quote });
    }
    render(PanelPage { frame, form, view, panel: &panel, results: &panel.results, open, asking })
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

async fn ask_again(
    Visit { app, access, frame }: Visit,
    Path(run): Path<RunRef>,
    Query(view): Query<View>,
    form: Form,
) -> Reply {
    let ordinal = view.case.ok_or_else(|| Refusal::not_found("case"))?;
    let panel = with_query(&frame.urls.review(&run.comparison, &run.run), &view);
    match asking_again::run(&app, &access, run, ordinal, form.parse()?).await {
        Ok(_) => redirect(panel),
        // The panel then shows a fresh quote, or what stands in the way of one.
        Err(Error::Refused(refusal)) if refusal.code.status() == 409 => {
            warned(panel, format!("Nothing was asked. {refusal}"))
        }
        Err(error) => Err(error.into()),
    }
}
