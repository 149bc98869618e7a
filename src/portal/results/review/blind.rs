//! The review panel's blind mode. It has no banner, filter or search: each would say something of the verdicts.

use askama::Template;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    refusal::Refusal,
    results::{blind::Side, sent::SentPair},
};

use super::{
    address,
    screen::{Attestation, Screen, Texts},
};
use crate::{
    app::{
        Result,
        results::blind::{self, BlindAnswer, BlindCase, BlindPanel},
        runs::{self, Run, RunRef},
    },
    portal::{Form, Frame, Path, Query, Reply, Visit, filters, redirect, render},
};

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct View {
    case: Option<i64>,
    side: Option<Side>,
    /// Long texts are shown whole.
    full: Option<bool>,
    /// The case that has just been finished, and so revealed.
    left_case: Option<i64>,
    /// The last verdict was the audit's, so the page says when that is done.
    audited: Option<bool>,
}

#[derive(Template)]
#[template(path = "review/blind.html")]
struct BlindPage<'a> {
    frame: Frame,
    form: Form,
    view: View,
    run: Run,
    panel: &'a BlindPanel,
    open: Option<OpenSide<'a>>,
    left: Option<BlindCase>,
    has_finished_audit: bool,
}

struct OpenSide<'a> {
    case: &'a BlindCase,
    answer: &'a BlindAnswer,
    screen: Screen<'a>,
    attestation: Option<Attestation>,
    /// One verdict is asked for on both sides.
    compares: bool,
}

impl<'a> OpenSide<'a> {
    fn new(case: &'a BlindCase, sent: &'a SentPair, view: View) -> Self {
        let texts = Texts {
            sent,
            recipients: ["to one side", "to the other"],
            notes: case.reference_notes.as_deref(),
            expected: case.expected.as_deref(),
            answers: Side::BOTH.map(|side| case.answers[side as usize].output.as_deref()),
        };
        let column = view.side.or(case.unanswered()).unwrap_or_default() as usize;
        let compares = case.takes_preference && !case.is_revealed();
        // A preference rests on all of both answers.
        let screen = Screen::new(&texts, compares || view.full == Some(true));
        let answer = &case.answers[column];
        let attestation = screen.attestation(column, case.case.source_sha256, answer.output_sha256);
        Self { case, answer, screen, attestation, compares }
    }
}

impl BlindPage<'_> {
    /// Returns how many cases the progress bar stands for.
    fn case_count(&self) -> usize {
        self.panel.audit_size.unwrap_or(self.run.cases_counted() as usize)
    }

    fn case_link(&self, ordinal: &i64) -> String {
        address(&self.frame, &View { case: Some(*ordinal), ..View::default() })
    }

    fn step_link(&self, ordinal: &Option<i64>) -> Option<String> {
        ordinal.as_ref().map(|ordinal| self.case_link(ordinal))
    }

    /// Links to one side of the open case.
    fn side_link(&self, side: &Side, in_full: bool) -> String {
        let full = if in_full { Some(true) } else { self.view.full };
        address(&self.frame, &View { case: self.open_ordinal(), side: Some(*side), full, ..View::default() })
    }

    fn open_ordinal(&self) -> Option<i64> {
        self.open.as_ref().map(|open| open.case.case.ordinal)
    }
}

pub async fn show(visit: Visit, Path(run): Path<RunRef>, Query(view): Query<View>) -> Reply {
    blind_page(visit, run, view, Form::default()).await
}

async fn blind_page(Visit { app, access, frame }: Visit, run: RunRef, view: View, form: Form) -> Reply {
    let mut panel = blind::open(&app, &access, run, view.case).await?;
    let has_finished_audit = view.audited.is_some() && panel.audit_size.is_none();
    panel.open.take_if(|_| has_finished_audit);
    let left = match view.left_case {
        Some(ordinal) => Some(blind::case(&app, &access, run, ordinal).await?).filter(BlindCase::is_revealed),
        None => None,
    };
    let run = runs::get(&app, &access, run).await?;
    let sent = panel.open.as_ref().map(BlindCase::sent).unwrap_or_default();
    let open = panel.open.as_ref().map(|case| OpenSide::new(case, &sent, view));
    render(BlindPage { frame, form, view, run, panel: &panel, open, left, has_finished_audit })
}

/// Goes on to the case's other answer, and after that to the next case.
pub async fn record(visit: Visit, Path(run): Path<RunRef>, Query(view): Query<View>, form: Form) -> Reply {
    let Visit { app, access, frame } = &visit;
    let ordinal = view.case.ok_or_else(|| Refusal::not_found("case"))?;
    if !form.get("preference").is_empty() {
        return match prefer(&visit, run, ordinal, &form).await {
            Err(error) => form.refused(error, |form| blind_page(visit, run, view, form)).await,
            Ok(next) => redirect(next),
        };
    }
    match async { blind::record(app, access, run, ordinal, form.parse()?).await }.await {
        Ok(case) if case.is_revealed() => {
            let case = blind::open(app, access, run, Some(ordinal)).await?.page.next;
            redirect(address(frame, &View { case, left_case: Some(ordinal), ..View::default() }))
        }
        Ok(case) => redirect(address(frame, &View { side: case.unanswered(), ..view })),
        Err(error) => form.refused(error, |form| blind_page(visit, run, view, form)).await,
    }
}

/// Returns where to go next. An audit reveals nothing on the way, or its reviewer would learn each model's style.
async fn prefer(Visit { app, access, frame }: &Visit, run: RunRef, ordinal: i64, form: &Form) -> Result<String> {
    let is_audit = blind::case(app, access, run, ordinal).await?.awaits_audit;
    blind::prefer(app, access, run, ordinal, form.parse()?).await?;
    let case = blind::open(app, access, run, Some(ordinal)).await?.page.next;
    Ok(address(
        frame,
        &View { case, left_case: (!is_audit).then_some(ordinal), audited: is_audit.then_some(true), ..View::default() },
    ))
}
