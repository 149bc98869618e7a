//! Prepares a comparison and starts it, in one step that may be repeated without paying twice.

use serde::{Deserialize, Serialize};
use switchproof_domain::{
    digest::Digest,
    id::{ComparisonId, RunId, ShortlistId},
    money::MicroUsd,
    refusal::Refusal,
    require,
    results::outcome::Outcome,
    runs::{
        plan::PlanRequest,
        shortlists::{request::ShortlistRequest, standing::Standing},
        state::RunState,
    },
};
use utoipa::ToSchema;

use super::{Preparation, Prepared, unattended::prepare};
use crate::app::{
    Access, App, Paging, Result,
    money::purchases::Approval,
    runs::{
        self, Run, RunFilter,
        pinned_plan::PinnedPlan,
        plans,
        shortlists::{self, ShortlistRef, rounds},
        starts::{self, Start},
    },
};

const FILL_GAPS: &str = "To buy only what it lacks, ask again with fill_gaps.";

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Launched {
    pub comparison_id: ComparisonId,
    /// One candidate makes a run.
    #[schema(required)]
    pub run_id: Option<RunId>,
    /// Several make a shortlist.
    #[schema(required)]
    pub shortlist_id: Option<ShortlistId>,
    /// This is false if the same comparison had been started before, in which case nothing was bought.
    pub is_new: bool,
    /// This is what was changed or left out on the way, and what to know about the plan. Show every one.
    pub notices: Vec<String>,
}

/// With `fill_gaps`, an earlier attempt that ended short is carried on, and only what it lacks is bought.
pub async fn launch(app: &App, access: &Access, asked: Preparation, fill_gaps: bool) -> Result<Launched> {
    super::require_preparer(access)?;
    // Nobody sees a preflight here, so a proposed ceiling would be one that nobody agreed to.
    let no_ceiling = Refusal::invalid("Give the most that this may spend.").at("ceiling_micro_usd");
    require!(asked.ceiling_micro_usd.is_some(), no_ceiling);
    let Prepared { comparison, plan, shortlist, notices, .. } = prepare(app, access, asked).await?;
    let mut launched =
        Launched { comparison_id: comparison.comparison_id, run_id: None, shortlist_id: None, is_new: false, notices };
    if let Some(plan) = plan {
        launched.run_id = Some(launched.run(app, access, plan, fill_gaps).await?);
    }
    if let Some(request) = shortlist {
        launched.shortlist_id = Some(launched.shortlist(app, access, request, fill_gaps).await?);
    }
    Ok(launched)
}

impl Launched {
    async fn run(&mut self, app: &App, access: &Access, mut plan: PlanRequest, fill_gaps: bool) -> Result<RunId> {
        let id = self.comparison_id;
        let mut preflight = plans::preflight(app, access, id, &plan).await?;
        let all = runs::list(app, access, RunFilter::Comparison(id), Paging::ALL).await?.items;
        if let Some(earlier) = all.iter().find(|run| asks_the_same(run, &preflight.plan)) {
            let has_gaps = matches!(earlier.state, RunState::Partial | RunState::Abandoned);
            if !(has_gaps && fill_gaps) {
                self.note_repeat(format!("Run {}", earlier.number), has_gaps);
                return Ok(earlier.run_id);
            }
            plan.reuse_run_id = Some(earlier.run_id);
            preflight = plans::preflight(app, access, id, &plan).await?;
        }
        let preflight = preflight.ready()?;
        self.is_new = true;
        self.notices.extend(preflight.cautions);
        let idempotency_key = key_of(&PlanRequest { ceiling_micro_usd: MicroUsd(0), ..plan.clone() });
        let start = Start { plan, approved_epoch: preflight.authority_epoch, idempotency_key, definition: None };
        Ok(starts::start(app, access, id, start).await?.run_id)
    }

    async fn shortlist(
        &mut self,
        app: &App,
        access: &Access,
        mut request: ShortlistRequest,
        fill_gaps: bool,
    ) -> Result<ShortlistId> {
        let comparison = self.comparison_id;
        let mut preflight = shortlists::plans::preflight(app, access, comparison, &request).await?;
        if let Some(same) = preflight.repeats {
            let earlier =
                shortlists::get(app, access, ShortlistRef { comparison, shortlist: same.shortlist_id }).await?;
            let awaits_audit = earlier.candidates.iter().any(|candidate| candidate.standing == Standing::AwaitsAudit);
            let has_gaps = !earlier.is_going() && earlier.outcome == Outcome::NotEnoughEvidence && !awaits_audit;
            if !(has_gaps && fill_gaps) {
                self.note_repeat(format!("Shortlist {}", same.number), has_gaps);
                return Ok(same.shortlist_id);
            }
            request.reuse_shortlist_id = Some(same.shortlist_id);
            preflight = shortlists::plans::preflight(app, access, comparison, &request).await?;
        }
        let preflight = preflight.ready()?;
        self.is_new = true;
        self.notices.extend(preflight.cautions);
        let idempotency_key = key_of(&ShortlistRequest { ceiling_micro_usd: MicroUsd(0), ..request.clone() });
        let approval = Approval { approved_epoch: preflight.authority_epoch, idempotency_key };
        Ok(rounds::start(app, access, comparison, request, approval).await?.shortlist_id)
    }

    fn note_repeat(&mut self, earlier: String, has_gaps: bool) {
        self.notices.push(format!("{earlier} is this same comparison, so nothing is bought again."));
        self.notices.extend(has_gaps.then(|| FILL_GAPS.to_owned()));
    }
}

/// Prices and ceilings are left out, since a change in them is no reason to buy the same answers again.
fn asks_the_same(run: &Run, plan: &PinnedPlan) -> bool {
    let sides = |plan: &PinnedPlan| Vec::from_iter(plan.arms.iter().map(|arm| arm.effective_digest));
    run.shortlist_id.is_none()
        && run.plan.sample_set_version == plan.sample_set_version
        && sides(&run.plan) == sides(plan)
        && run.plan.scorer.rubric_digest == plan.scorer.rubric_digest
        && run.plan.rule == plan.rule
}

/// Two callers that both find nothing started then send the same key, and so start one thing between them.
fn key_of(request: &impl Serialize) -> String {
    Digest::of_json(request).to_string()
}
