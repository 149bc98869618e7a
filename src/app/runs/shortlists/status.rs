//! Following a shortlist, and reading its result.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    digest::Digest,
    id::{ComparisonId, RunId, ShortlistId},
    money::{MicroUsd, NanoUsd},
    results::{
        outcome::{Clause, ClauseState, Outcome},
        summary::RunSummary,
    },
    runs::{
        plan::{Subject, Workload},
        rule::Rule,
        shortlists::{
            course::{self, Goal, ShortlistState},
            funding,
            standing::Standing,
        },
        slot::Arm,
        state::Progress,
    },
    timestamp::Timestamp,
};
use utoipa::ToSchema;

use super::{ShortlistRef, field::Field};
use crate::{
    app::{
        Access, App, Page, Paging, Result,
        results::{self, Results, evidence},
        runs::{self, Run, RunRef, lookup},
        traffic::projection,
    },
    store::{self, Tx, runs::RunRow},
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Shortlist {
    pub shortlist_id: ShortlistId,
    pub comparison_id: ComparisonId,
    pub comparison_name: String,
    /// Counts from 1 within the comparison.
    pub number: i64,
    /// Counts from 1, and goes up each time that the shortlist is continued.
    pub round: i64,
    pub state: ShortlistState,
    /// This says why a `blocked` shortlist cannot go on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocker: Option<String>,
    /// It is `meets_bar` with a winner, and `does_not_meet_bar` if every candidate misses the bar.
    pub outcome: Outcome,
    /// This names the cheapest candidate that meets the bar.
    pub winner: Option<String>,
    /// Review, decide on and adopt this run as any other.
    pub winner_run_id: Option<RunId>,
    /// The winner would save this much in 30 days of the last week's live traffic. It is absent without such traffic,
    /// without `cost.read`, and in a list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub monthly_saving_nano_usd: Option<NanoUsd>,
    /// They go from the cheapest up.
    pub candidates: Vec<ShortlistCandidate>,
    pub baseline_name: String,
    /// It is absent without `cost.read`, or before any answer has a price.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline_nano_usd_per_thousand_cases: Option<NanoUsd>,
    pub sample_set_version: i64,
    pub case_count: i64,
    pub rule: Rule,
    /// This says what continuing would aim at. It is null while it is going, and when nothing is left to try.
    pub goal_if_continued: Option<Goal>,
    /// This counts its calls that have a known charge, the judge's included.
    pub calls: i64,
    /// Running every case on every candidate would take this many.
    pub calls_to_run_all: i64,
    /// It is absent without `cost.read`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spend: Option<ShortlistSpend>,
    pub started_by: String,
    pub started_at: Timestamp,
    pub canceled_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct ShortlistSpend {
    pub priced_nano_usd: NanoUsd,
    /// Calls with no known charge can have cost this much at most.
    pub uncertain_nano_usd: NanoUsd,
    pub ceiling_micro_usd: MicroUsd,
    /// Going on under this ceiling can cost this much more at most.
    pub most_to_come_nano_usd: NanoUsd,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ShortlistCandidate {
    pub name: String,
    pub subject: Subject,
    pub effective_digest: Digest,
    pub models: Vec<String>,
    pub standing: Standing,
    /// It is `not_enough_evidence` until its runs have settled it.
    pub outcome: Outcome,
    /// This is its newest run, which holds the answers of its earlier ones.
    pub run_id: Option<RunId>,
    /// This is present while that run is going.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<Progress>,
    /// This is of its newest run that has ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<RunSummary>,
    /// These are the clauses that it has missed or left open. They are given once the shortlist has ended.
    pub unmet_clauses: Vec<Clause>,
    /// Only a read of the shortlist's results gives its newest run's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub results: Option<Results>,
}

impl Shortlist {
    pub fn reference(&self) -> ShortlistRef {
        ShortlistRef { comparison: self.comparison_id, shortlist: self.shortlist_id }
    }

    pub fn is_going(&self) -> bool {
        self.state == ShortlistState::Running
    }

    pub fn winning_candidate(&self) -> Option<&ShortlistCandidate> {
        self.candidates.iter().find(|candidate| self.is_winner(candidate))
    }

    pub fn is_winner(&self, candidate: &ShortlistCandidate) -> bool {
        candidate.run_id.is_some() && candidate.run_id == self.winner_run_id
    }

    pub fn running_candidate(&self) -> Option<&ShortlistCandidate> {
        self.candidates.iter().find(|candidate| candidate.standing == Standing::Running)
    }
}

impl ShortlistCandidate {
    pub fn cases_run(&self) -> i64 {
        self.summary.as_ref().and_then(|summary| summary.stopping).map_or(0, |stopping| stopping.cases_run)
    }
}

/// The shortlists that started some runs, so that a list can show each in its run's place.
pub struct OfRuns(Vec<Shortlist>);

impl OfRuns {
    pub(crate) async fn read(tx: &mut Tx, access: &Access, runs: &[Run]) -> Result<Self> {
        let mut shortlists = Vec::new();
        for id in runs.iter().filter_map(|run| run.shortlist_id).collect_vec() {
            let field = Field::read(tx, access.env(), id).await?;
            shortlists.push(describe(tx, access, &field).await?);
        }
        Ok(Self(shortlists))
    }

    pub fn of(&self, run: &Run) -> Option<&Shortlist> {
        self.0.iter().find(|shortlist| Some(shortlist.shortlist_id) == run.shortlist_id)
    }
}

pub async fn get(app: &App, access: &Access, at: ShortlistRef) -> Result<Shortlist> {
    read(app, &mut app.db.read().await?, access, at).await
}

/// Works like [`get`], and adds each candidate's full results.
pub async fn results(app: &App, access: &Access, at: ShortlistRef) -> Result<Shortlist> {
    let mut tx = app.db.read().await?;
    let mut shortlist = read(app, &mut tx, access, at).await?;
    for candidate in &mut shortlist.candidates {
        let Some(run) = candidate.run_id else { continue };
        let row = lookup::run(&mut tx, access, RunRef { comparison: at.comparison, run }).await?;
        let evidence = evidence::load(app, &mut tx, &row).await?;
        candidate.results = Some(results::describe(&mut tx, access, row, &evidence).await?);
    }
    Ok(shortlist)
}

/// Lists a comparison's shortlists, the newest first.
pub async fn list(app: &App, access: &Access, id: ComparisonId, paging: Paging) -> Result<Page<Shortlist>> {
    let mut tx = app.db.read().await?;
    lookup::comparison(&mut tx, access, id).await?;
    let Page { items: rows, next_cursor } = store::runs::shortlists::list(&mut tx, id, paging).await?;
    let mut items = Vec::new();
    for row in rows {
        let field = Field::of(&mut tx, row).await?;
        items.push(describe(&mut tx, access, &field).await?);
    }
    Ok(Page { items, next_cursor })
}

async fn read(app: &App, tx: &mut Tx, access: &Access, at: ShortlistRef) -> Result<Shortlist> {
    let field = Field::find(tx, access, at).await?;
    let mut shortlist = describe(tx, access, &field).await?;
    if shortlist.is_going() {
        return Ok(shortlist);
    }
    let run_ref = |run| RunRef { comparison: at.comparison, run };
    for candidate in &mut shortlist.candidates {
        let needs_explaining =
            !matches!(candidate.standing, Standing::MeetsBar | Standing::Piloted | Standing::Running);
        let Some(run) = candidate.run_id.filter(|_| needs_explaining) else { continue };
        let row = lookup::run(tx, access, run_ref(run)).await?;
        candidate.unmet_clauses = evidence::load(app, tx, &row).await?.assessment().clauses;
        candidate.unmet_clauses.retain(|clause| clause.state != ClauseState::Met);
    }
    if let Some(run) = shortlist.winner_run_id {
        shortlist.monthly_saving_nano_usd = projection::per_month(app, tx, access, run_ref(run)).await?;
    }
    Ok(shortlist)
}

pub(super) async fn describe(tx: &mut Tx, access: &Access, field: &Field) -> Result<Shortlist> {
    let (row, entrants, plans) = (&field.row, field.entrants(), field.plans());
    let visible = |run: &RunRow| {
        run.summary.clone().map(|summary| if access.cost(()).is_some() { summary } else { summary.without_cost() })
    };
    let mut candidates = Vec::new();
    for place in course::order(&entrants) {
        let (plan, standing) = (plans[place], entrants[place].standing);
        let (arm, newest) = (plan.arm(Arm::Candidate), field.runs_of(plan).next_back());
        let progress = match newest.filter(|run| !run.state.is_terminal()) {
            Some(going) => runs::view(tx, access, going.clone()).await?.progress,
            None => None,
        };
        candidates.push(ShortlistCandidate {
            name: arm.name.clone(),
            subject: arm.subject,
            effective_digest: arm.effective_digest,
            models: arm.workload.0.iter().map(|load| load.bound.model.clone()).unique().collect(),
            standing,
            outcome: standing.outcome(),
            run_id: newest.map(|run| run.id),
            progress,
            summary: field.runs_of(plan).rev().find_map(visible),
            unmet_clauses: Vec::new(),
            results: None,
        });
    }

    let going = field.going().map(|run| run.allocation_id);
    let so_far = store::money::calls::totals(tx, going.as_slice()).await?;
    let totals =
        field.own_runs().map(|run| so_far.get(&run.allocation_id).copied().unwrap_or(run.totals)).collect_vec();
    let priced_nano_usd = totals.iter().map(|totals| totals.spent).sum();
    let uncertain_nano_usd = totals.iter().map(|totals| totals.uncertain).sum();
    let ceiling_micro_usd = row.round.ceiling_micro_usd;
    let most_to_come_nano_usd =
        funding::reservation(funding::funding(&plans), ceiling_micro_usd, priced_nano_usd + uncertain_nano_usd);
    let winner = course::winner(&entrants).map(|place| plans[place]);
    let fullest =
        candidates.iter().max_by_key(|candidate| candidate.cases_run()).and_then(|most| most.summary.as_ref());
    Ok(Shortlist {
        shortlist_id: row.id,
        comparison_id: row.comparison_id,
        comparison_name: row.comparison_name.clone(),
        number: row.number,
        round: row.round.number,
        state: row.state,
        blocker: row.blocker.clone(),
        outcome: course::outcome(&entrants),
        winner: winner.map(|plan| plan.arm(Arm::Candidate).name.clone()),
        winner_run_id: winner.and_then(|plan| field.runs_of(plan).next_back()).map(|run| run.id),
        monthly_saving_nano_usd: None,
        baseline_name: plans[0].arm(Arm::Baseline).name.clone(),
        baseline_nano_usd_per_thousand_cases: fullest.and_then(|summary| summary.baseline.nano_usd_per_thousand_cases),
        candidates,
        sample_set_version: plans[0].sample_set_version,
        case_count: plans[0].case_count,
        rule: plans[0].rule.clone(),
        goal_if_continued: row.finished_at.and_then(|_| course::goal_to_continue(&entrants)),
        calls: totals.iter().map(|totals| totals.charged_calls).sum(),
        calls_to_run_all: funding::total(&plans, Workload::calls),
        spend: access.cost(ShortlistSpend {
            priced_nano_usd,
            uncertain_nano_usd,
            ceiling_micro_usd,
            most_to_come_nano_usd,
        }),
        started_by: row.started_by.clone(),
        started_at: row.created_at,
        canceled_at: row.canceled_at,
        finished_at: row.finished_at,
    })
}
