//! A shortlist's preflight: every candidate's plan, and the most that they can cost together.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    digest::Digest,
    id::{ComparisonId, RunId, ShortlistId},
    money::{MicroUsd, NanoUsd},
    refusal::{Code, Refusal},
    require,
    runs::{
        ceiling::{Funding, require_within_budget},
        plan::{Plan, PlanRequest, Workload},
        shortlists::{
            course, funding,
            request::{ShortlistRequest, require_candidate_count, require_distinct_candidates},
        },
        slot::Arm,
    },
    team::permission::Permission,
};
use utoipa::ToSchema;

use super::{ShortlistRef, field::Field};
use crate::{
    app::{
        Access, App, Paging, Result,
        runs::{
            pinned_plan::{PinnedModel, PinnedPlan},
            plans::{self, CASES_PER_PROPOSAL, Extent},
        },
    },
    store::{self, Tx, runs::shortlists::CandidateRow},
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ShortlistPreflight {
    /// Send it back as the start's `approved_epoch`.
    pub authority_epoch: i64,
    /// Each is the plan of one candidate, were it run alone and to the end.
    pub candidates: Vec<PinnedPlan>,
    /// Every candidate first answers this many cases, which measures its cost.
    pub pilot_cases: i64,
    /// It is absent without `cost.read`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amounts: Option<ShortlistAmounts>,
    /// These are worth knowing, though none blocks the start.
    pub cautions: Vec<String>,
    /// This shortlist asks the same question, and a start would buy its answers again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeats: Option<OtherShortlist>,
    /// Each of these stops the shortlist, and says how to fix that.
    #[serde(skip)]
    pub blockers: Vec<Refusal>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct ShortlistAmounts {
    pub ceiling_micro_usd: MicroUsd,
    /// This is the sum of every call's maximum, with the baseline's counted once.
    pub total_allocation_nano_usd: NanoUsd,
    /// This is what a start sets aside, and the most that the shortlist can cost.
    pub reservation_nano_usd: NanoUsd,
    /// The lowest ceiling under which it may start.
    pub lowest_ceiling_nano_usd: NanoUsd,
    /// This is the likely cost of every case on every candidate. Stopping early usually takes a fraction of it.
    pub estimated_cost_of_all_nano_usd: NanoUsd,
    pub budget_remaining_nano_usd: NanoUsd,
}

/// Another shortlist of the same comparison.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct OtherShortlist {
    pub shortlist_id: ShortlistId,
    pub number: i64,
}

impl ShortlistPreflight {
    /// Lists every model that is called, under its candidate's name or the one given for the baseline or the judge.
    pub fn senders<'a>(&'a self, [baseline, judge]: [&'a str; 2]) -> Vec<(&'a str, &'a PinnedModel)> {
        let first = self.candidates.first();
        let candidates = self.candidates.iter().map(|plan| (plan.arms[1].name.as_str(), &plan.arms[1].models));
        let senders = first.map(|plan| (baseline, &plan.arms[0].models)).into_iter().chain(candidates);
        let senders = senders.chain(first.map(|plan| (judge, &plan.judge_models)));
        senders.flat_map(|(name, models)| models.iter().map(move |model| (name, model))).collect()
    }

    /// Returns it if it is ready, and otherwise the first blocker, with the others attached.
    pub fn ready(self) -> Result<Self> {
        Refusal::all(self.blockers.clone())?;
        Ok(self)
    }
}

/// A shortlist that something blocks is still answered, with its `blockers`.
pub async fn preflight(
    app: &App,
    access: &Access,
    id: ComparisonId,
    request: &ShortlistRequest,
) -> Result<ShortlistPreflight> {
    let mut tx = app.db.read().await?;
    let planning = plan_all(app, &mut tx, access, id, request, Extent::WHOLE).await?;
    let (plans, funding) = (planning.plans(), planning.funding());
    let repeats =
        repeated(&mut tx, id, &plans).await?.filter(|same| Some(same.shortlist_id) != request.reuse_shortlist_id);
    let amounts = ShortlistAmounts {
        ceiling_micro_usd: request.ceiling_micro_usd,
        total_allocation_nano_usd: funding.allocation,
        reservation_nano_usd: funding::reservation(funding, request.ceiling_micro_usd, NanoUsd::ZERO),
        lowest_ceiling_nano_usd: funding.lowest_ceiling,
        estimated_cost_of_all_nano_usd: funding::total(&plans, Workload::estimate),
        budget_remaining_nano_usd: planning.remaining,
    };
    Ok(ShortlistPreflight {
        authority_epoch: planning.epoch,
        candidates: plans.iter().map(|plan| PinnedPlan::for_reader(plan, access)).collect(),
        pilot_cases: course::pilot_size(plans[0].case_count),
        amounts: access.cost(amounts),
        cautions: planning.cautions,
        repeats,
        blockers: planning.blockers,
    })
}

/// Proposes a ceiling that the budget has room for, from part of a large sample.
pub async fn proposed_ceiling(
    app: &App,
    access: &Access,
    id: ComparisonId,
    request: &ShortlistRequest,
) -> Result<Option<MicroUsd>> {
    let planning = plan_all(app, &mut app.db.read().await?, access, id, request, Extent::FOR_A_PROPOSAL).await?;
    let funding = planning.funding().scaled(CASES_PER_PROPOSAL.into(), planning.plans()[0].case_count);
    Ok(access.cost(funding.proposed_ceiling(planning.remaining)).flatten())
}

/// Returns the comparison's newest shortlist that has these candidates, sample, scorer and bar.
async fn repeated(tx: &mut Tx, id: ComparisonId, plans: &[&Plan]) -> Result<Option<OtherShortlist>> {
    let question = |plan: &Plan| {
        let arms = plan.arms.each_ref().map(|arm| arm.effective_digest);
        Digest::of_json(&(plan.sample_digest, arms, plan.scorer.rubric_digest(), &plan.rule)).to_string()
    };
    let asked = plans.iter().map(|plan| question(plan)).sorted().collect_vec();
    for row in store::runs::shortlists::list(tx, id, Paging::default()).await?.items {
        let candidates = store::runs::shortlists::candidates(tx, row.id).await?;
        if candidates.iter().map(|candidate| question(&candidate.plan)).sorted().collect_vec() == asked {
            return Ok(Some(OtherShortlist { shortlist_id: row.id, number: row.number }));
        }
    }
    Ok(None)
}

pub(super) struct ShortlistPlanning {
    pub candidates: Vec<CandidateRow>,
    pub blockers: Vec<Refusal>,
    pub epoch: i64,
    cautions: Vec<String>,
    remaining: NanoUsd,
}

impl ShortlistPlanning {
    pub fn plans(&self) -> Vec<&Plan> {
        self.candidates.iter().map(|candidate| &candidate.plan).collect()
    }

    pub fn funding(&self) -> Funding {
        funding::funding(&self.plans())
    }
}

/// A plan's own ceiling says nothing in a shortlist, whose ceiling is checked for all of them together.
pub(super) fn is_about_the_ceiling(blocker: &Refusal) -> bool {
    matches!(blocker.code, Code::SpendCeilingTooLow | Code::SpendCeilingAboveRemaining)
}

/// A key that selects a draft is refused before its grants are looked at.
pub(super) fn require_planner(access: &Access, request: &ShortlistRequest) -> Result<()> {
    access.require(Permission::ComparisonsRun)?;
    for candidate in &request.candidates {
        candidate.require_selectable_by(access.credential)?;
    }
    plans::require_planner(access, &request.plan_for(request.baseline))?;
    Ok(require_candidate_count(request.candidates.len())?)
}

pub(super) async fn plan_all(
    app: &App,
    tx: &mut Tx,
    access: &Access,
    id: ComparisonId,
    request: &ShortlistRequest,
    extent: Extent,
) -> Result<ShortlistPlanning> {
    require_planner(access, request)?;
    let grant = access.require_content()?;
    let reused = reused_shortlist(tx, access, id, request.reuse_shortlist_id).await?;
    let shared_baseline = reused.as_ref().and_then(baseline_run);
    let extent = Extent { shared_baseline, candidates: request.candidates.len() as u32, ..extent };
    let epoch = store::team::scopes::epoch(tx, access.scope.workspace).await?;
    let mut all = ShortlistPlanning {
        candidates: Vec::new(),
        blockers: Vec::new(),
        epoch,
        cautions: Vec::new(),
        remaining: NanoUsd::ZERO,
    };
    let (mut blockers, mut cautions) = (Vec::new(), Vec::new());
    for candidate in &request.candidates {
        let reuse_run_id = match &reused {
            Some(reused) => earlier_run_of(tx, access, reused, &request.plan_for(*candidate)).await?,
            None => None,
        };
        let request = PlanRequest { reuse_run_id, ..request.plan_for(*candidate) };
        let planning = plans::plan_in(app, tx, access, grant, id, &request, extent).await?;
        let name = planning.planned.plan.arm(Arm::Candidate).name.clone();
        let own_blockers = planning.planned.blockers.into_iter().filter(|blocker| !is_about_the_ceiling(blocker));
        blockers.extend(own_blockers.map(|blocker| (name.clone(), blocker)));
        cautions.extend(planning.cautions.into_iter().map(|caution| (name.clone(), caution)));
        all.remaining = planning.remaining;
        all.candidates.push(CandidateRow { request, plan: planning.planned.plan });
    }

    let count = all.candidates.len();
    let shows_amounts = access.has(Permission::CostRead);
    let whole = [
        require_distinct_candidates(&all.plans()),
        all.funding().require_within(request.ceiling_micro_usd, shows_amounts),
        require_within_budget(request.ceiling_micro_usd.nano(), all.remaining, shows_amounts),
    ];
    all.blockers = named_unless_common(blockers, count, |blocker| &mut blocker.detail);
    all.blockers.extend(whole.into_iter().filter_map(Result::err));
    all.cautions = named_unless_common(cautions, count, |caution| caution);
    all.cautions.extend(course::caution(&all.candidates[0].plan.rule));
    Ok(all)
}

/// Keeps one of each remark, and puts the candidates' names before those that do not concern them all.
fn named_unless_common<T: Clone + PartialEq>(
    remarks: Vec<(String, T)>,
    candidates: usize,
    text: fn(&mut T) -> &mut String,
) -> Vec<T> {
    let mut grouped: Vec<(T, Vec<String>)> = Vec::new();
    for (name, remark) in remarks {
        match grouped.iter_mut().find(|(known, _)| *known == remark) {
            Some((_, names)) => names.push(name),
            None => grouped.push((remark, vec![name])),
        }
    }
    let named = |(mut remark, names): (T, Vec<String>)| {
        if names.len() < candidates {
            text(&mut remark).insert_str(0, &format!("{}: ", names.join(", ")));
        }
        remark
    };
    grouped.into_iter().map(named).collect()
}

async fn reused_shortlist(
    tx: &mut Tx,
    access: &Access,
    comparison: ComparisonId,
    shortlist: Option<ShortlistId>,
) -> Result<Option<Field>> {
    let Some(shortlist) = shortlist else { return Ok(None) };
    let field = Field::find(tx, access, ShortlistRef { comparison, shortlist }).await?;
    let going =
        Refusal::new(Code::ComparisonRunNotTerminal, "That shortlist is still going. Wait for it, or cancel it.");
    require!(field.row.finished_at.is_some(), going.at("reuse_shortlist_id"));
    Ok(Some(field))
}

pub(super) fn baseline_run(field: &Field) -> Option<RunId> {
    field.newest_ended().map(|run| run.id)
}

/// Returns the newest ended run that an earlier shortlist has of this plan's candidate.
async fn earlier_run_of(tx: &mut Tx, access: &Access, earlier: &Field, plan: &PlanRequest) -> Result<Option<RunId>> {
    let configuration = plans::contender(tx, access, plan.candidate).await?.configuration;
    let digest = store::providers::connections::catalog(tx, &access.scope).await?.effective_digest(&configuration);
    let same = earlier.plans().into_iter().find(|plan| plan.arm(Arm::Candidate).effective_digest == digest);
    Ok(same.and_then(|plan| earlier.runs_of(plan).rfind(|run| run.state.is_terminal())).map(|run| run.id))
}
