//! Applies a scorer's checks to answers: the free ones away from the async threads, and then the team's endpoints.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering},
};

use anyhow::Context;
use futures_util::{StreamExt, stream};
use switchproof_domain::{
    grading::{
        check::CheckState, finding::Finding, grader::Grader, http, question::CaseMaterial, scorer::Scorer,
        verdict::MachineVerdict,
    },
    providers::chat::{Answer, Finish},
    runs::cell::Cell,
};
use url::Url;

use crate::{
    app::{App, Result},
    store::cases::contents::Content,
};

const ENDPOINT_CALLS_AT_ONCE: usize = 8;
const ENDPOINT_TRIES: usize = 2;
/// Past this, an endpoint is taken to be down. Waiting for it on every answer would hold a run up for hours.
const MOST_FAILURES_IN_A_ROW: u32 = 24;

#[derive(Clone)]
pub(crate) struct Checker {
    grader: Arc<Grader>,
    pub has_judge: bool,
    endpoint_failures_in_a_row: Arc<AtomicU32>,
}

/// Pairs one answer to check with its case.
pub(crate) struct Submission {
    pub case: CaseMaterial,
    pub answer: Answer,
    pub finish: Finish,
}

impl Checker {
    pub fn new(scorer: &Scorer) -> Result<Self> {
        let grader = Arc::new(scorer.grader()?);
        Ok(Self { grader, has_judge: scorer.judge().is_some(), endpoint_failures_in_a_row: Arc::default() })
    }

    pub fn grader(&self) -> &Grader {
        &self.grader
    }

    /// Returns each submission's findings, one for each check. `load` runs away from the async threads too.
    pub async fn check(
        &self,
        app: &App,
        load: impl FnOnce() -> Result<Vec<Submission>> + Send + 'static,
    ) -> Result<Vec<Vec<Finding>>> {
        let grader = self.grader.clone();
        let check_all = move || -> Result<Vec<_>> {
            let check_one = |Submission { case, answer, finish }| {
                let question = case.question();
                let body = grader.endpoints().next().map(|_| http::request_body(&question, &answer, finish));
                (grader.grade(&question, &answer, finish), body)
            };
            Ok(load()?.into_iter().map(check_one).collect())
        };
        let checked = tokio::task::spawn_blocking(check_all).await.context("checking a batch of answers failed")??;
        let asked: Vec<_> =
            checked.into_iter().map(|(findings, body)| self.ask_endpoints(app, findings, body)).collect();
        Ok(stream::iter(asked).buffered(ENDPOINT_CALLS_AT_ONCE).collect().await)
    }

    async fn ask_endpoints(&self, app: &App, mut findings: Vec<Finding>, body: Option<Vec<u8>>) -> Vec<Finding> {
        if let Some(body) = body {
            for (place, url) in self.grader.endpoints().collect::<Vec<_>>() {
                findings[place] = self.ask(app, url, &body).await;
            }
        }
        findings
    }

    async fn ask(&self, app: &App, url: &Url, body: &[u8]) -> Finding {
        let failures = &self.endpoint_failures_in_a_row;
        let mut finding = Finding::new(CheckState::Unknown, "The endpoint kept failing, so it was not asked again.");
        for _ in 0..ENDPOINT_TRIES {
            if failures.load(Ordering::Relaxed) >= MOST_FAILURES_IN_A_ROW {
                break;
            }
            finding = app.providers.ask_endpoint(url, body.to_vec()).await;
            if finding.state != CheckState::Unknown {
                failures.store(0, Ordering::Relaxed);
                break;
            }
            failures.fetch_add(1, Ordering::Relaxed);
        }
        finding
    }

    /// Puts the findings and their verdict in the cell. Returns what the endpoints said, which the cell now names.
    pub fn record(&self, cell: &mut Cell, findings: &[Finding]) -> Vec<Content> {
        cell.checks = findings.iter().map(Finding::result).collect();
        let mut notes = Vec::new();
        for (place, _) in self.grader.endpoints() {
            let note = findings[place].why.clone().map(Content::new);
            cell.checks[place].note = note.as_ref().map(|note| note.digest);
            notes.extend(note);
        }
        let verdict = self.grader.verdict(&cell.checks, self.has_judge);
        // An ungraded cell shows what the endpoint said in place of a verdict.
        let note = cell.checks.iter().find(|result| result.state == CheckState::Unknown).and_then(|result| result.note);
        cell.verdict = verdict.map(|verdict| MachineVerdict { note: verdict.reason.and(note), ..verdict });
        notes
    }
}
