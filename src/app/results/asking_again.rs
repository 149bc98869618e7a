//! Asks one case of a run again on both arms, and grades the answers by the run's scorer.
//! They are kept under an allocation of their own, so the run's evidence and outcome never see them.

use std::{collections::HashMap, time::Duration};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    digest::Digest,
    grading::{
        judge::{Judge, docket::Docket},
        question::CaseMaterial,
        verdict::{MachineVerdict, VerdictOutcome},
    },
    id::{AllocationId, RunId},
    money::{NanoUsd, ledger::Spending},
    providers::{call::Reason, catalog::Catalog, chat::ChatRequest, connection::Purpose},
    refusal::{Code, Refusal},
    require,
    results::asking_again::{self, Reading, TRIES, Tally},
    runs::{
        cell::Cell,
        plan::Plan,
        prepared_call::{PreparedCall, current_bounds},
        slot::{Arm, Slot},
    },
    team::permission::Permission,
    timestamp::Timestamp,
};
use utoipa::ToSchema;

use super::{evidence, verdicts};
use crate::{
    app::{
        Access, App, Error, Result,
        grading::checker::{Checker, Submission},
        money::{
            journal::Journal,
            purchases::{self, Approval, Offer, Order, Quote},
        },
        releases::drafts,
        runs::{RunRef, lookup},
    },
    store::{self, Tx, cases::contents::Content},
};

/// Everything that came of asking a case again, over all the times that it was.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AskedAgain {
    pub baseline: Tally,
    pub candidate: Tally,
    /// This is null until the case has been asked again, as is the sentence.
    pub reading: Option<Reading>,
    pub sentence: Option<String>,
    /// The baseline's answers come first. Those that are alike are listed once.
    pub answers: Vec<RepeatedAnswer>,
    /// This is absent until a call has a known charge, and without `cost.read`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spend_nano_usd: Option<NanoUsd>,
    #[serde(skip)]
    pub offer: Offer,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RepeatedAnswer {
    pub arm_ordinal: Arm,
    pub count: usize,
    pub outcome: VerdictOutcome,
    /// This says why it is ungraded.
    pub reason_code: Option<Reason>,
    /// This is content, so it is absent without `content.read`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_preview: Option<String>,
}

pub async fn get(app: &App, access: &Access, run: RunRef, ordinal: i64) -> Result<AskedAgain> {
    let (mut tx, _, evidence) = evidence::read(app, access, run).await?;
    verdicts::case_at(&evidence, ordinal)?;
    let subject = subject(run.run, ordinal);
    let askings = store::money::allocations::for_subject(&mut tx, access.env(), &subject).await?;
    let ended = askings.iter().filter(|asking| asking.closed_at.is_some()).collect_vec();
    let mut cells = Vec::new();
    for asking in &ended {
        cells.extend(store::runs::cells::all(&mut tx, asking.id).await?);
    }
    let mut tallies = [Tally::default(); 2];
    for cell in &cells {
        tallies[cell.slot.arm.index()].add(cell.passed());
    }
    let [baseline, candidate] = tallies;
    let is_priced = ended.iter().any(|asking| asking.totals.charged_calls > 0);
    let spend = is_priced.then(|| ended.iter().map(|asking| asking.totals.spent).sum());
    Ok(AskedAgain {
        baseline,
        candidate,
        reading: (!ended.is_empty()).then(|| Reading::new(baseline, candidate)),
        sentence: (!ended.is_empty()).then(|| asking_again::sentence(baseline, candidate)),
        answers: distinct_answers(&mut tx, access, &cells).await?,
        spend_nano_usd: access.cost(spend).flatten(),
        offer: purchases::offer(&mut tx, access, &subject).await?,
    })
}

async fn distinct_answers(tx: &mut Tx, access: &Access, cells: &[Cell]) -> Result<Vec<RepeatedAnswer>> {
    let likeness = |cell: &Cell| {
        let failure = cell.failure().map(|(reason, _)| reason);
        let reason = failure.or(cell.verdict.as_ref().and_then(|verdict| verdict.reason));
        (cell.slot.arm, VerdictOutcome::from(cell.passed()), reason, cell.output().map(|output| output.digest))
    };
    let digests = cells.iter().filter_map(Cell::output).map(|output| output.digest).unique().collect_vec();
    let previews = store::cases::contents::previews(tx, access.content_grant(), &digests).await?;
    let mut answers = Vec::new();
    for (count, (arm_ordinal, outcome, reason_code, digest)) in cells.iter().map(likeness).sorted().dedup_with_count() {
        let output_preview = digest.and_then(|digest| previews.get(&digest).cloned());
        answers.push(RepeatedAnswer { arm_ordinal, count, outcome, reason_code, output_preview });
    }
    Ok(answers)
}

/// Says the most that asking again can cost, the judge included. It calls nobody.
pub async fn quote(app: &App, access: &Access, run: RunRef, ordinal: i64) -> Result<Quote> {
    let asking = Asking::prepare(app, access, run, ordinal).await?;
    Ok(Quote {
        model: asking.one_try.iter().map(|call| &call.bound.model).unique().join(", "),
        calls: asking.one_try.len() as i64 * TRIES,
        maximum_nano_usd: access.cost(asking.maximum()),
        authority_epoch: asking.epoch,
    })
}

pub async fn run(app: &App, access: &Access, run: RunRef, ordinal: i64, approval: Approval) -> Result<AskedAgain> {
    let asking = Asking::prepare(app, access, run, ordinal).await?;
    let order = Order {
        spending: Spending::AskAgain,
        subject: subject(run.run, ordinal),
        label: format!("asking case {ordinal} of {} again", asking.run_label),
        approval,
        amount: asking.maximum(),
        // The arms, any endpoint and the judge each take their turn.
        longest: asking.timeout() * 3,
    };
    purchases::buy_with(app, access, order, move |app, tx, allocation| asking.carry_out(app, tx, allocation)).await?;
    get(app, access, run, ordinal).await
}

fn subject(run: RunId, ordinal: i64) -> String {
    format!("{run} case {ordinal}")
}

/// Returns the run and the case that a purchase asked again, if it did.
pub(crate) fn asked_about(subject: &str) -> Option<(RunId, i64)> {
    let (run, ordinal) = subject.split_once(" case ")?;
    run.parse().ok().zip(ordinal.parse().ok())
}

/// Holds all that one asking needs, so that it can go on after its caller has left.
struct Asking {
    plan: Plan,
    run_label: String,
    catalog: Catalog,
    epoch: i64,
    priced_at: Timestamp,
    case: CaseMaterial,
    notes: String,
    /// Each arm's request, as its judge is shown it.
    sent: Vec<ChatRequest>,
    /// The baseline's call and the candidate's come first. In a judged run, the judge's largest for each follow.
    one_try: Vec<PreparedCall>,
}

impl Asking {
    async fn prepare(app: &App, access: &Access, run: RunRef, ordinal: i64) -> Result<Self> {
        access.require(Permission::ComparisonsRun)?;
        access.require(Permission::TestsRun)?;
        let grant = access.require_content()?;
        let (mut tx, row, evidence) = evidence::read(app, access, run).await?;
        require!(row.state.is_terminal(), Code::ComparisonRunNotTerminal);
        let case = verdicts::case_at(&evidence, ordinal)?;
        let digests = CaseMaterial::digests(case, true).chain(case.key.notes()).collect_vec();
        let contents = store::cases::contents::read(&mut tx, grant, &digests).await?;
        let source = ChatRequest::from_bytes(contents.bytes(case.source_digest)?)?;
        if row.plan.scorer.sends_content_away() {
            let saved = store::grading::scorers::current(&mut tx, access.env()).await?;
            row.plan.scorer.require_recipients_among(&saved.into_iter().map(|row| row.scorer).collect_vec())?;
        }
        let mut asking = Self {
            run_label: lookup::run_label(&row),
            catalog: store::providers::connections::catalog(&mut tx, &access.scope).await?,
            epoch: store::team::scopes::epoch(&mut tx, access.scope.workspace).await?,
            priced_at: app.now(),
            case: CaseMaterial::load(case, true, |digest| contents.bytes(digest).map_err(Error::from))?,
            notes: contents.shown(case.key.notes()).unwrap_or_default(),
            sent: Vec::new(),
            one_try: Vec::new(),
            plan: row.plan,
        };
        for configuration in drafts::of_plan(&mut tx, access.env(), &asking.plan).await? {
            let call = {
                let bounds = current_bounds(&asking.catalog, asking.priced_at);
                PreparedCall::for_arm(&configuration, &case.route, source.clone(), &asking.catalog, &bounds)?
            };
            asking.add(call, Purpose::Comparison)?;
            asking.sent.push(configuration.resolve(&case.route, source.clone())?.request);
        }
        for arm in Arm::BOTH {
            if let Some(call) = asking.judge_call(Slot { ordinal, arm }, &[])? {
                asking.add(call, Purpose::Judge)?;
            }
        }
        Ok(asking)
    }

    /// Answers from anywhere but where the run's came from would say nothing about the run.
    fn add(&mut self, call: PreparedCall, purpose: Purpose) -> Result<(), Refusal> {
        let connection = self.catalog.get(call.bound.connection_id)?;
        connection.require_grant(purpose)?;
        let detail = format!("“{}” no longer leads where it did in this run. Start a new run.", connection.name);
        require!(self.plan.is_bound_like(connection), Refusal::new(Code::ComparisonEvidenceStale, detail));
        self.one_try.push(call);
        Ok(())
    }

    fn judge_call(&self, slot: Slot, answers: &[&str]) -> Result<Option<PreparedCall>, Refusal> {
        let bounds = current_bounds(&self.catalog, self.priced_at);
        let prepare = |judge: &Judge| {
            let sent = &self.sent[judge.arm_whose_request_is_shown(slot).index()];
            PreparedCall::for_judge(judge, sent, &self.notes, answers, &self.catalog, &bounds)
        };
        self.plan.scorer.judge().map(prepare).transpose()
    }

    fn maximum(&self) -> NanoUsd {
        (0..TRIES).flat_map(|_| &self.one_try).map(|call| call.maximum).sum()
    }

    fn timeout(&self) -> Duration {
        Duration::from_secs(self.plan.timeout_seconds.into())
    }

    /// A cell's ordinal is the number of its try.
    async fn carry_out(self, app: App, tx: Tx, allocation: AllocationId) -> Result<()> {
        let slots = (1..=TRIES).cartesian_product(Arm::BOTH).map(|(ordinal, arm)| Slot { ordinal, arm });
        let calls = slots.map(|slot| self.one_try[slot.arm.index()].clone().into_paid_call(slot)).collect();
        let (mut journal, finished) =
            purchases::mark_and_send(&app, tx, allocation, &self.catalog, calls, self.timeout()).await?;
        let (mut answered, mut cells) = (Vec::new(), Vec::new());
        for call in finished {
            let (cell, content) = call.to_cell(app.now());
            journal.keep_content(content);
            journal.keep_cell(cell.clone());
            match call.result {
                Ok(completion) => answered.push((cell, completion.answer, completion.finish)),
                Err(_) => cells.push(cell),
            }
        }
        journal.commit(app.db.write().await?).await?;

        let checker = Checker::new(&self.plan.scorer)?;
        let submissions = answered
            .iter()
            .map(|(_, answer, finish)| Submission { case: self.case.clone(), answer: answer.clone(), finish: *finish })
            .collect_vec();
        let findings = checker.check(&app, move || Ok(submissions)).await?;
        let mut texts = HashMap::new();
        for ((mut cell, answer, _), findings) in answered.into_iter().zip(&findings) {
            for note in checker.record(&mut cell, findings) {
                journal.keep_content(note);
            }
            texts.extend(cell.said().map(|digest| (digest, answer.to_text())));
            journal.keep_cell(cell.clone());
            cells.push(cell);
        }
        if let Some(judge) = self.plan.scorer.judge() {
            journal = self.judge(&app, judge, journal, cells, texts).await?;
        }
        purchases::close(&app, journal).await
    }

    /// Returns the journal that holds whatever is not stored yet. `texts` holds each answer as the judge reads it.
    async fn judge(
        &self,
        app: &App,
        judge: &Judge,
        mut earlier: Journal,
        cells: Vec<Cell>,
        texts: HashMap<Digest, String>,
    ) -> Result<Journal> {
        let mut docket = Docket::new(judge.mode);
        earlier.keep_cells(cells.into_iter().flat_map(|cell| docket.add(cell)));
        let mut calls = Vec::new();
        for slot in docket.take_due() {
            let answers = docket.shown(slot).iter().map(|output| texts[&output.digest].as_str()).collect_vec();
            if answers.iter().all(|answer| judge.takes(answer)) {
                calls.extend(self.judge_call(slot, &answers)?.map(|call| call.into_paid_call(slot)));
            } else {
                earlier.keep_cells(docket.add_verdict(slot, MachineVerdict::unknown(Reason::AnswerTooLongToJudge)));
            }
        }
        if calls.is_empty() {
            return Ok(earlier);
        }
        let mut tx = app.db.write().await?;
        earlier.write(&mut tx).await?;
        let (mut journal, rulings) =
            purchases::mark_and_send(app, tx, earlier.allocation(), &self.catalog, calls, self.timeout()).await?;
        for ruling in rulings {
            let slot = ruling.slot();
            let (verdict, note) = judge.mode.verdict(ruling.result, ruling.charge);
            journal.keep_content(Content::new(note));
            journal.keep_cells(docket.add_verdict(slot, verdict));
        }
        Ok(journal)
    }
}
