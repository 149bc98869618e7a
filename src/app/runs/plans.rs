//! Preflight: what a plan would call and the most that it could cost. It writes nothing and calls nobody.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    cases::sampling::{Draw, Spread},
    grading::{controls::ControlsState, question::Question},
    id::{ComparisonId, RunId},
    money::{MicroUsd, NanoUsd, ledger},
    providers::chat::ChatRequest,
    refusal::{Code, Refusal},
    releases::route_diff::{self, FieldChange},
    require,
    runs::{
        cautions::{cautions, short_of_room},
        plan::{PlanRequest, Subject},
        preflight::{Inputs, Planned, Planner, ResolvedSubject},
        refused_parameters::RefusedParameters,
        reuse::Reuse,
        state::RunState,
    },
    team::{access::ContentGrant, permission::Permission},
};
use utoipa::ToSchema;

use super::{
    lookup,
    pinned_plan::PinnedPlan,
    repeats::{OtherRun, Repeats},
    shortlists,
};
use crate::{
    app::{
        Access, App, Result,
        grading::{controls, known_verdicts},
        releases::{self, drafts},
        results::evidence,
    },
    store::{self, Tx, cases::batches},
};

/// A proposed ceiling is worked out from this many cases of a larger sample.
pub(super) const CASES_PER_PROPOSAL: u32 = 256;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Preflight {
    pub state: RunState,
    /// Send it back as the start's `approved_epoch`.
    pub authority_epoch: i64,
    #[serde(flatten)]
    pub plan: PinnedPlan,
    /// These lead from the baseline to the candidate.
    pub changes: Vec<FieldChange>,
    /// These are worth knowing, though none blocks the start.
    pub cautions: Vec<String>,
    /// This run has the same plan, and a start would buy its answers again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeats: Option<OtherRun>,
    /// This counts how many runs have had this sample, these arms and this scorer.
    #[serde(skip)]
    pub earlier_runs: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judge_controls: Option<ControlsState>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget_remaining_nano_usd: Option<NanoUsd>,
    /// Each of these stops the plan, and says how to fix that.
    #[serde(skip)]
    pub blockers: Vec<Refusal>,
    #[serde(skip)]
    pub refused_parameters: RefusedParameters,
}

impl Preflight {
    /// Returns the plan if it is ready, and otherwise the first blocker, with the others attached.
    pub fn ready(self) -> Result<Self> {
        Refusal::all(self.blockers.clone())?;
        Ok(self)
    }
}

/// A plan that something blocks is still answered, with its `blockers`.
pub async fn preflight(app: &App, access: &Access, id: ComparisonId, request: &PlanRequest) -> Result<Preflight> {
    let grant = require_planner(access, request)?;
    let mut tx = app.db.read().await?;
    let Planning {
        planned: Planned { plan, blockers, refused_parameters, .. },
        epoch,
        remaining,
        changes,
        mut cautions,
    } = plan_in(app, &mut tx, access, grant, id, request, Extent::WHOLE).await?;
    let earlier = Repeats::read(&mut tx, access, id, &plan).await?;
    let repeats = earlier.already_bought(&plan);
    if let Some(OtherRun { number, .. }) = repeats {
        cautions.insert(0, format!("Run {number} has this same plan. Starting it again buys those answers again."));
    }
    Ok(Preflight {
        repeats,
        earlier_runs: earlier.count(),
        state: RunState::Preflight,
        authority_epoch: epoch,
        plan: PinnedPlan::for_reader(&plan, access),
        changes,
        cautions,
        judge_controls: controls::state(&mut tx, access, &plan.scorer).await?,
        budget_remaining_nano_usd: access.cost(remaining),
        blockers,
        refused_parameters,
    })
}

/// Proposes a ceiling that the budget has room for. Only a preflight prices every case of a large sample.
pub async fn proposed_ceiling(
    app: &App,
    access: &Access,
    id: ComparisonId,
    request: &PlanRequest,
) -> Result<Option<MicroUsd>> {
    let grant = require_planner(access, request)?;
    let Planning { planned: Planned { plan, .. }, remaining, .. } =
        plan_in(app, &mut app.db.read().await?, access, grant, id, request, Extent::FOR_A_PROPOSAL).await?;
    let funding = plan.funding().scaled(CASES_PER_PROPOSAL.into(), plan.case_count);
    Ok(access.cost(funding.proposed_ceiling(remaining)).flatten())
}

/// A key that selects a draft is refused before its grants are looked at.
pub(super) fn require_planner(access: &Access, request: &PlanRequest) -> Result<ContentGrant> {
    access.require(Permission::ComparisonsRun)?;
    request.baseline.require_selectable_by(access.credential)?;
    request.candidate.require_selectable_by(access.credential)?;
    access.require(Permission::TestsRun)?;
    Ok(access.require_content()?)
}

pub(super) struct Planning {
    pub planned: Planned,
    pub epoch: i64,
    pub remaining: NanoUsd,
    changes: Vec<FieldChange>,
    pub cautions: Vec<String>,
}

/// Says how much of a sample is priced, and what a shortlist adds to the run that a plan reuses.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    /// These are drawn at random. A plan that leaves any case out must never be shown or started.
    pub most_cases: u32,
    /// This run supplies the baseline's answers that the reused run lacks.
    pub shared_baseline: Option<RunId>,
    /// The failures of runs from this number on are carried too, if they may have been charged.
    pub keeps_failures_from: Option<i64>,
    /// The shortlist has this many candidates, and each needs the more proof for it.
    pub candidates: u32,
}

impl Extent {
    pub const WHOLE: Self =
        Self { most_cases: u32::MAX, shared_baseline: None, keeps_failures_from: None, candidates: 1 };
    pub const FOR_A_PROPOSAL: Self = Self { most_cases: CASES_PER_PROPOSAL, ..Self::WHOLE };
}

pub(super) async fn plan_in(
    app: &App,
    tx: &mut Tx,
    access: &Access,
    grant: ContentGrant,
    id: ComparisonId,
    request: &PlanRequest,
    Extent { most_cases, shared_baseline, keeps_failures_from, candidates }: Extent,
) -> Result<Planning> {
    let (now, workspace) = (app.now(), access.scope.workspace);
    let kind = lookup::comparison(tx, access, id).await?.kind;
    let sample = lookup::sample(tx, id, request.sample_set_version).await?;
    sample.require_none_erased()?;
    require!(
        matches!(request.baseline, Subject::AppliedRelease { .. }),
        Refusal::invalid("The baseline is always the live release: select it as applied_release.").at("baseline")
    );
    let live = store::releases::heads::live_release(tx, access.env()).await?;
    let contenders = [contender(tx, access, request.baseline).await?, contender(tx, access, request.candidate).await?];
    let catalog = store::providers::connections::catalog(tx, &access.scope).await?;
    let mut reused = request.reuse_run_id.into_iter().chain(shared_baseline).collect_vec();
    if let Some(last) = reused.last().copied() {
        reused.extend(shortlists::runs_sharing_baseline(tx, access.env(), last).await?);
    }
    let mut earlier = Vec::new();
    for run in reused.into_iter().unique().collect_vec() {
        let row = store::runs::find(tx, access.env(), run).await?.ok_or(Code::ComparisonNotFound)?;
        require!(row.state.is_terminal(), Refusal::from(Code::ComparisonRunNotTerminal).at("reuse_run_id"));
        let keeps_failures = keeps_failures_from.is_some_and(|first| row.number >= first);
        earlier.push((run, evidence::load(app, tx, &row).await?, keeps_failures));
    }
    let source = |place: usize| {
        earlier.get(place).map(|(run, evidence, keeps)| Reuse::new(*run, evidence).keeping_paid_failures(*keeps))
    };
    let reuse = source(0).map(|first| first.sharing_baseline((1..earlier.len()).filter_map(source).collect()));

    let mut planner =
        Planner::new(Inputs { request, kind, sample: &sample, subjects: &contenders, catalog: &catalog, reuse, now });
    for subject in [request.baseline, request.candidate] {
        planner.check(subject.require_live_if_applied(live));
    }
    let priced = Draw { size: most_cases, seed: 0, spread: Spread::Random }.take(sample.numbered().collect(), |_| None);
    let mut unread = priced.as_slice();
    while !unread.is_empty() {
        let count = batches::next_batch_len(tx, unread.iter().map(|(_, case)| case.content())).await?;
        let cases = &unread[..count];
        unread = &unread[count..];
        let digests = cases.iter().flat_map(|(_, case)| case.content()).collect_vec();
        let contents = store::cases::contents::read(tx, grant, &digests).await?;
        for (ordinal, case) in cases {
            let source = ChatRequest::from_bytes(contents.bytes(case.source_digest)?)?;
            require!(!case.content().any(|digest| contents.is_erased(digest)), Code::ContentErased);
            let expected = contents.shown(case.key.expected);
            let question = Question { request: Some(&source), label: case.key.label(), expected: expected.as_deref() };
            planner.check_gradable(*ordinal, &question);
            planner.add_case(*ordinal, case, &source, contents.shown(case.key.notes()).as_deref());
        }
    }
    let scorer = request.scorer.scorer();
    if scorer.sends_content_away() {
        let saved = store::grading::scorers::current(tx, access.env()).await?;
        planner.check(scorer.require_recipients_among(&saved.into_iter().map(|row| row.scorer).collect_vec()));
    }
    if let Some(judge) = scorer.judge() {
        planner.pin_known_verdicts(known_verdicts::tally(tx, access, judge).await?);
    }
    let remaining = ledger::remaining(&store::money::allocations::windows(tx, workspace, now).await?);
    let mut planned = planner.finish(remaining, access.has(Permission::CostRead));
    if let Some(terms) = &mut planned.plan.stop_early {
        terms.chosen_among = terms.chosen_among.max(candidates);
    }
    let carried = planned.carried_cells.iter().filter_map(|cell| cell.said()).collect_vec();
    let detail =
        "Some answers of the earlier run were erased, so they cannot be used again. Plan the run without them.";
    require!(
        store::cases::contents::erased(tx, grant, &carried).await?.is_empty(),
        Refusal::new(Code::ContentErased, detail).at("reuse_run_id")
    );
    Ok(Planning {
        cautions: [
            cautions(&planned.plan, &sample),
            planned.short_of_room.iter().map(|model| short_of_room(model)).collect(),
            planned.left_out.cautions(),
            planned.scorer_cautions.clone(),
            planned.recorded.cautions(),
        ]
        .concat(),
        planned,
        epoch: store::team::scopes::epoch(tx, workspace).await?,
        remaining,
        changes: route_diff::changes(&contenders[0].configuration, &contenders[1].configuration, &catalog, true),
    })
}

pub(super) async fn contender(tx: &mut Tx, access: &Access, subject: Subject) -> Result<ResolvedSubject> {
    let revision = match subject {
        Subject::SavedDraftRevision { revision } => revision,
        Subject::AppliedRelease { release_id } | Subject::Release { release_id } => {
            releases::find(tx, access, release_id).await?.draft_revision
        }
    };
    let draft = drafts::find(tx, access.env(), revision).await?;
    Ok(ResolvedSubject {
        name: draft.name,
        draft_revision: revision,
        configuration: draft.configuration.into_whole(ContentGrant::UNSEEN),
    })
}
