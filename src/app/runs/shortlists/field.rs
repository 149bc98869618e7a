//! A shortlist's candidates, each with its runs so far.

use switchproof_domain::{
    id::{EnvironmentId, RunId, ShortlistId},
    money::NanoUsd,
    refusal::{Code, Refusal},
    runs::{
        plan::Plan,
        shortlists::{course::Entrant, funding, standing::Standing},
        slot::Arm,
    },
    team::permission::Permission,
};

use super::ShortlistRef;
use crate::{
    app::{Access, Paging, Result},
    store::{
        self, Tx,
        runs::{
            RunFilter, RunRow,
            shortlists::{CandidateRow, ShortlistRow},
        },
    },
};

pub(super) struct Field {
    pub row: ShortlistRow,
    pub candidates: Vec<CandidateRow>,
    /// These are its own runs, and those by which people took one of them further. The oldest comes first.
    runs: Vec<RunRow>,
}

pub(super) fn no_such_shortlist() -> Refusal {
    Refusal::new(Code::ComparisonNotFound, "This comparison has no such shortlist.")
}

impl Field {
    /// Reads a shortlist that the caller may see.
    pub async fn find(tx: &mut Tx, access: &Access, at: ShortlistRef) -> Result<Self> {
        access.require(Permission::ComparisonsRun)?;
        let field = Self::read(tx, access.env(), at.shortlist).await?;
        Ok(Some(field).filter(|field| field.row.comparison_id == at.comparison).ok_or_else(no_such_shortlist)?)
    }

    pub async fn read(tx: &mut Tx, environment: EnvironmentId, id: ShortlistId) -> Result<Self> {
        let row = store::runs::shortlists::find(tx, environment, id).await?.ok_or_else(no_such_shortlist)?;
        Self::of(tx, row).await
    }

    pub async fn of(tx: &mut Tx, row: ShortlistRow) -> Result<Self> {
        let candidates = store::runs::shortlists::candidates(tx, row.id).await?;
        let plan = &candidates.first().ok_or(Code::InternalError)?.plan;
        let alike = RunFilter::Alike(row.comparison_id, plan.sample_set_version, plan.scorer.rubric_digest());
        let mut alike = store::runs::list(tx, row.environment_id, alike, Paging::ALL).await?.items;
        alike.sort_by_key(|run| run.number);
        let mut runs: Vec<RunRow> = Vec::new();
        for run in alike {
            if run.shortlist_id == Some(row.id) || runs.iter().any(|earlier| takes_further(&run, earlier)) {
                runs.push(run);
            }
        }
        Ok(Self { row, candidates, runs })
    }

    pub fn plans(&self) -> Vec<&Plan> {
        self.candidates.iter().map(|candidate| &candidate.plan).collect()
    }

    /// Lists the runs that the shortlist started and paid for.
    pub fn own_runs(&self) -> impl DoubleEndedIterator<Item = &RunRow> {
        self.runs.iter().filter(|run| run.shortlist_id.is_some())
    }

    pub fn going(&self) -> Option<&RunRow> {
        self.own_runs().find(|run| !run.state.is_terminal())
    }

    /// Returns the run that holds every answer of the baseline that the shortlist has bought.
    pub fn newest_ended(&self) -> Option<&RunRow> {
        self.own_runs().rfind(|run| run.state.is_terminal())
    }

    pub fn is_of_this_round(&self, run: &RunRow) -> bool {
        run.number >= self.row.round.first_run_number
    }

    pub fn runs_of<'a>(&'a self, plan: &'a Plan) -> impl DoubleEndedIterator<Item = &'a RunRow> {
        let digest = plan.arm(Arm::Candidate).effective_digest;
        self.runs.iter().filter(move |run| run.plan.arm(Arm::Candidate).effective_digest == digest)
    }

    pub fn entrants(&self) -> Vec<Entrant> {
        self.candidates.iter().map(|candidate| self.entrant(&candidate.plan)).collect()
    }

    fn entrant(&self, plan: &Plan) -> Entrant {
        let cost = |run: &RunRow| run.summary.as_ref()?.candidate.nano_usd_per_thousand_cases;
        let pilot = self.runs_of(plan).find(|run| run.summary.is_some() && run.canceled_at.is_none());
        let newest = self.runs_of(plan).next_back();
        let standing = newest.map(|run| Standing::of_run(run.summary.as_ref(), run.canceled_at.is_some()));
        Entrant {
            standing: standing.unwrap_or(Standing::NotStarted),
            has_had_pilot: pilot.is_some(),
            ran_this_round: newest.is_some_and(|run| self.is_of_this_round(run)),
            listed_cost: funding::listed_cost(plan),
            pilot_cost: pilot.and_then(cost),
            measured_cost: self.runs_of(plan).rev().find_map(cost),
        }
    }

    /// Adds up what its ended runs have spent, and hold as uncertain.
    pub fn committed(&self) -> NanoUsd {
        self.own_runs().map(|run| run.totals.spent + run.totals.uncertain).sum()
    }

    pub fn label(&self) -> String {
        label_of(&self.row.comparison_name, self.row.number)
    }
}

/// Lists the ended runs that between them hold the baseline's answers, if this run goes back to a shortlist's.
pub(in crate::app::runs) async fn runs_sharing_baseline(
    tx: &mut Tx,
    environment: EnvironmentId,
    id: RunId,
) -> Result<Vec<RunId>> {
    let Some(shortlist) = shortlist_behind(tx, environment, id).await? else { return Ok(Vec::new()) };
    let field = Field::read(tx, environment, shortlist).await?;
    let taken_further = field.runs.iter().filter(|run| run.shortlist_id.is_none() && run.state.is_terminal());
    Ok(field.newest_ended().into_iter().chain(taken_further).map(|run| run.id).collect())
}

/// Finds the shortlist that started this run, or one of the runs whose answers it carried over.
async fn shortlist_behind(tx: &mut Tx, environment: EnvironmentId, id: RunId) -> Result<Option<ShortlistId>> {
    let mut next = Some(id);
    while let Some(id) = next
        && let Some(row) = store::runs::find(tx, environment, id).await?
    {
        if row.shortlist_id.is_some() {
            return Ok(row.shortlist_id);
        }
        next = row.plan.reuse_run_id;
    }
    Ok(None)
}

pub(super) fn label_of(comparison_name: &str, number: i64) -> String {
    format!("{comparison_name}, shortlist {number}")
}

/// Says whether someone filled a run's gaps or continued it from its own page, under the same bar and the same test.
fn takes_further(run: &RunRow, earlier: &RunRow) -> bool {
    let question = |plan: &Plan| {
        let chosen_among = plan.stop_early.map(|stop| stop.chosen_among);
        (Arm::BOTH.map(|arm| plan.arm(arm).effective_digest), plan.rule.clone(), chosen_among)
    };
    run.shortlist_id.is_none()
        && run.plan.reuse_run_id == Some(earlier.id)
        && question(&run.plan) == question(&earlier.plan)
}
