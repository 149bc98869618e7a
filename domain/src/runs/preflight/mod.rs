//! Preflight: prices a plan case by case, and collects everything that blocks it.

mod blockers;
mod free_answers;

use std::collections::{BTreeMap, BTreeSet};

use super::{
    cautions::sharing_an_address,
    ceiling::require_within_budget,
    cell::Cell,
    discarded_prompts::DiscardedPrompts,
    plan::{ArmPlan, DEFAULT_CONCURRENCY, DEFAULT_TIMEOUT_SECONDS, ModelLoad, Plan, PlanRequest, Workload},
    prepared_call::{PreparedCall, current_bounds},
    recorded::Tally,
    refused_parameters::{self, RefusedParameters},
    reuse::Reuse,
    rule::Rule,
    slot::{Arm, Slot},
    stop_early::StopEarly,
};
use crate::{
    cases::sample::{ComparisonKind, Sample, SampleCase},
    grading::{
        judge::{
            known_verdicts::KnownTally,
            planted_faults::{planted_slot, source_cases},
        },
        proposal::Suitability,
        question::Question,
        scorer::ScorerName,
    },
    id::ConnectionId,
    money::{NanoUsd, ledger::CallRole},
    providers::{
        catalog::Catalog,
        chat::ChatRequest,
        connection::{Binding, Purpose},
        family,
        wire::LeftOut,
    },
    refusal::{Code, Refusal},
    releases::configuration::Configuration,
    results::review::Review,
    stored::format::Format,
    timestamp::Timestamp,
};

const TYPICAL_LABEL_TOKENS: i64 = 8;
pub(super) const TYPICAL_ANSWER_TOKENS: i64 = 200;
const TYPICAL_RULING_TOKENS: i64 = 60;

/// A subject, resolved to its draft.
pub struct ResolvedSubject {
    pub name: String,
    pub draft_revision: i64,
    pub configuration: Configuration,
}

pub struct Inputs<'a> {
    pub request: &'a PlanRequest,
    pub kind: ComparisonKind,
    pub sample: &'a Sample,
    pub subjects: &'a [ResolvedSubject; 2],
    pub catalog: &'a Catalog,
    pub reuse: Option<Reuse<'a>>,
    pub now: Timestamp,
}

/// Takes the cases one at a time, so that a large sample's content is never all in memory.
pub struct Planner<'a> {
    inputs: Inputs<'a>,
    planned: Planned,
    /// Each blocker that cases met has their numbers here, under its place in the list.
    blocked_cases: BTreeMap<usize, BTreeSet<i64>>,
    /// A scorer that cannot be compiled has none, and is a blocker already.
    suitability: Option<Suitability>,
    discarded_prompts: DiscardedPrompts,
    /// These planted faults need a call. An earlier run may have put some or all of them to this judge.
    faults_to_judge: BTreeSet<Slot>,
}

pub struct Planned {
    pub plan: Plan,
    pub blockers: Vec<Refusal>,
    /// These name what the scorer leaves unchecked.
    pub scorer_cautions: Vec<String>,
    /// These are the candidate's. Each is named by a blocker too.
    pub refused_parameters: RefusedParameters,
    /// These models reason, and some request leaves them too little output for it.
    pub short_of_room: BTreeSet<String>,
    pub left_out: LeftOut,
    /// These need no call: an earlier run bought them, or they were recorded.
    pub carried_cells: Vec<Cell>,
    pub carried_reviews: Vec<Review>,
    /// This is empty unless the plan asks for a recorded baseline.
    pub recorded: Tally,
}

impl<'a> Planner<'a> {
    pub fn new(inputs: Inputs<'a>) -> Self {
        let Inputs { request, kind, sample, subjects, catalog, .. } = inputs;
        let arm = |selector, subject: &ResolvedSubject| ArmPlan {
            subject: selector,
            name: subject.name.clone(),
            draft_revision: subject.draft_revision,
            effective_digest: catalog.effective_digest(&subject.configuration),
            workload: Workload::default(),
            carried: 0,
            recorded: 0,
        };
        let judge = request.scorer.judge.as_ref().map(|judge| judge.connection_id);
        let connections = subjects.iter().flat_map(|subject| subject.configuration.connections()).chain(judge);
        let scorer = request.scorer.scorer().current();
        let mut rule = request.rule.clone().unwrap_or_else(|| Rule::proposed(kind, sample.case_count()));
        // A pairwise judge that sees no difference passes everything, so no bar can waive its planted faults.
        rule.planted_faults |= scorer.is_pairwise();
        let plan = Plan {
            format: Format::CURRENT,
            sample_set_version: request.sample_set_version,
            sample_digest: sample.digest(),
            case_count: sample.case_count(),
            arms: [arm(request.baseline, &subjects[0]), arm(request.candidate, &subjects[1])],
            judging: Workload::default(),
            bindings: connections.filter_map(|id| Some((id, catalog.get(id).ok()?.binding.clone()))).collect(),
            scorer,
            rule,
            stop_early: request.stop_early.then(StopEarly::default),
            ceiling_micro_usd: request.ceiling_micro_usd,
            concurrency: request.concurrency.unwrap_or(DEFAULT_CONCURRENCY),
            timeout_seconds: request.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS),
            second_tries: request.second_tries.unwrap_or(0),
            reuse_run_id: request.reuse_run_id,
            regraded: 0,
            bar_set_after_answers: false,
            planted_fault_calls: 0,
            known_verdicts: None,
            untested_routes: subjects[0].configuration.untested_routes(&subjects[1].configuration, sample.routes()),
        };
        let suitability = Suitability::new(&plan.scorer).ok();
        let carried_faults =
            inputs.reuse.as_ref().map(|reuse| reuse.planted_cells(&plan, inputs.now)).unwrap_or_default();
        let faults_to_judge = faults_to_judge(&plan, &carried_faults);
        let planned = Planned {
            plan,
            blockers: Vec::new(),
            scorer_cautions: Vec::new(),
            refused_parameters: RefusedParameters::default(),
            short_of_room: BTreeSet::new(),
            left_out: LeftOut::default(),
            carried_cells: carried_faults,
            carried_reviews: Vec::new(),
            recorded: Tally::default(),
        };
        let mut planner = Self {
            inputs,
            planned,
            blocked_cases: BTreeMap::new(),
            suitability,
            faults_to_judge,
            discarded_prompts: DiscardedPrompts::default(),
        };
        planner.check_declarations();
        planner
    }

    /// Pins the judge's record on known verdicts, which a bar may ask for.
    pub fn pin_known_verdicts(&mut self, tally: Option<KnownTally>) {
        self.planned.plan.known_verdicts = tally;
        let detail = "The bar asks how many known wrong answers the judge passes, and it has been given none. Give it a \
                      file of known verdicts on its page.";
        let is_asked = self.planned.plan.rule.max_wrong_passed_percent.is_some();
        self.block_unless(tally.is_some() || !is_asked, || Refusal::invalid(detail).at("max_wrong_passed_percent"));
    }

    /// Blocks the plan if the scorer has nothing to grade this case by.
    pub fn check_gradable(&mut self, ordinal: i64, question: &Question) {
        if let Some(added) = self.suitability.as_mut().map(|suitability| suitability.add(ordinal, question)) {
            self.check(added);
        }
    }

    pub fn add_case(&mut self, ordinal: i64, case: &SampleCase, source: &ChatRequest, notes: Option<&str>) {
        let exact = self.inputs.request.scorer.scorer_id == ScorerName::LabelExactV1;
        let answer_tokens = if exact { TYPICAL_LABEL_TOKENS } else { TYPICAL_ANSWER_TOKENS };
        for slot in Arm::BOTH.map(|arm| Slot { ordinal, arm }) {
            let configuration = &self.inputs.subjects[slot.arm.index()].configuration;
            let keeps_prompts = self.discarded_prompts.add(slot, configuration, case, source);
            self.check(keeps_prompts);
            let judging = self.prepare_for_judge(slot, case, source, notes);
            let call = self.prepare_for_arm(slot, case, source);
            let cramped = call.iter().chain(&judging).filter(|call| call.lacks_room_to_reason);
            self.planned.short_of_room.extend(cramped.map(|call| call.bound.model.clone()));
            call.iter().chain(&judging).for_each(|call| self.note_what_is_left_out(call, slot.arm, case, source));
            let carried = call.as_ref().and_then(|call| self.without_a_call(slot, case, source, &call.bound));
            if let Some(call) = &call {
                let estimate = carried.is_none().then(|| call.estimate(0, answer_tokens));
                add_call(&mut self.planned.plan.arms[slot.arm.index()].workload, call, estimate);
            }
            if let Some(call) = &judging {
                self.add_judge_calls(slot, call, answer_tokens, carried.as_ref().is_none_or(Cell::awaits_verdict));
            }
            self.planned.carried_cells.extend(carried);
        }
    }

    fn prepare_for_arm(&mut self, slot: Slot, case: &SampleCase, source: &ChatRequest) -> Option<PreparedCall> {
        let Inputs { subjects, catalog, now, .. } = self.inputs;
        let configuration = &subjects[slot.arm.index()].configuration;
        if let Some((_, route)) = configuration.route(&case.route) {
            self.require_grant(route.connection_id, Purpose::Comparison);
        }
        let bounds = current_bounds(catalog, now);
        let call = PreparedCall::for_arm(configuration, &case.route, source.clone(), catalog, &bounds);
        if call.is_err() && slot.arm == Arm::Candidate {
            self.planned.refused_parameters.add(configuration, &case.route, source, catalog);
        }
        self.check_case(slot.ordinal, call.map_err(|refusal| refused_parameters::attribute(refusal, slot.arm.name())))
    }

    fn note_what_is_left_out(&mut self, call: &PreparedCall, arm: Arm, case: &SampleCase, source: &ChatRequest) {
        let (left_out, model) = (&mut self.planned.left_out, &call.bound.model);
        if let Ok(connection) = self.inputs.catalog.get(call.bound.connection_id) {
            left_out.add_length(model, connection.binding.dialect, &call.request);
        }
        if call.role == CallRole::Arm
            && arm == Arm::Candidate
            && call.request.format != source.format()
            && let Ok(resolved) = self.inputs.subjects[arm.index()].configuration.resolve(&case.route, source.clone())
        {
            left_out.add_translation(model, &resolved.request, call.request.format);
        }
    }

    fn prepare_for_judge(
        &mut self,
        slot: Slot,
        case: &SampleCase,
        source: &ChatRequest,
        notes: Option<&str>,
    ) -> Option<PreparedCall> {
        let Inputs { request, subjects, catalog, now, .. } = self.inputs;
        let judge = request.scorer.judge.as_ref()?;
        if judge.needs_notes() && notes.is_none() {
            let detail = "This judge grades against reference notes, and some cases have none. Choose a pairwise judge \
                          or one that goes by its rubric, or give the cases notes.";
            self.check_case::<()>(slot.ordinal, Err(Refusal::new(Code::ReferenceNotesRequired, detail).at("scorer")));
        }
        self.require_grant(judge.connection_id, Purpose::Judge);
        // A case that does not resolve is blocked with its arm, and the judge's own blockers are still wanted.
        let configuration = &subjects[judge.arm_whose_request_is_shown(slot).index()].configuration;
        let resolved = configuration.resolve(&case.route, source.clone());
        let sent = resolved.as_ref().map_or(source, |resolved| &resolved.request);
        let bounds = current_bounds(catalog, now);
        let call = PreparedCall::for_judge(judge, sent, notes.unwrap_or_default(), &[], catalog, &bounds);
        self.check_case(slot.ordinal, call.map_err(|refusal| refused_parameters::attribute(refusal, "judge")))
    }

    /// Counts the call that grades a cell, and the one on a fault that is planted in its case.
    fn add_judge_calls(&mut self, slot: Slot, call: &PreparedCall, answer_tokens: i64, needs_verdict: bool) {
        let plan = &mut self.planned.plan;
        let answers_shown = plan.scorer.judge().map_or(1, |judge| judge.mode.answers_shown()) as i64;
        let estimate = call.estimate(answer_tokens * answers_shown, TYPICAL_RULING_TOKENS);
        add_call(&mut plan.judging, call, needs_verdict.then_some(estimate));
        // A spoiled answer stands in the candidate's place, and is shown with the baseline's request.
        if self.faults_to_judge.contains(&planted_slot(slot.ordinal, slot.arm.other())) {
            add_call(&mut plan.judging, call, Some(estimate));
            plan.planted_fault_calls += 1;
        }
    }

    fn require_grant(&mut self, connection: ConnectionId, purpose: Purpose) {
        self.check(self.inputs.catalog.get(connection).and_then(|connection| connection.require_grant(purpose)));
    }

    /// `shows_amounts` is false for a caller without `cost.read`.
    pub fn finish(mut self, remaining: NanoUsd, shows_amounts: bool) -> Planned {
        let plan = self.planned.plan.clone();
        if let Some(judge) = plan.judging.0.first() {
            for load in plan.arms.iter().flat_map(|arm| &arm.workload.0) {
                self.check(family::require_different(&judge.bound, &load.bound));
            }
        }
        if let Some([one, other]) = sharing_an_address(&plan, Binding::names_a_deployment) {
            self.check::<()>(Err(Refusal::invalid(format!(
                "{one} and {other} both lead to one Azure deployment's URL, which serves a single model. Give each a \
                 connection to its own deployment, or use the resource's /openai/v1 address."
            ))));
        }
        self.check(self.planned.recorded.require_any());
        self.check(plan.require_funded(shows_amounts));
        self.check(require_within_budget(plan.ceiling_micro_usd.nano(), remaining, shows_amounts));
        if let Some(reuse) = &self.inputs.reuse {
            self.planned.plan.bar_set_after_answers = reuse.moves_the_bar(&plan, self.inputs.sample);
            if let Some(terms) = &mut self.planned.plan.stop_early {
                terms.chosen_among = reuse.chosen_among(&plan);
            }
        }
        self.planned.scorer_cautions.extend(self.suitability.iter().flat_map(Suitability::cautions));
        self.name_blocked_cases();
        self.planned
    }
}

fn faults_to_judge(plan: &Plan, carried: &[Cell]) -> BTreeSet<Slot> {
    if !plan.rule.planted_faults || !carried.is_empty() {
        return carried.iter().filter(|cell| cell.awaits_verdict()).map(|cell| cell.slot).collect();
    }
    let slots = source_cases(plan.case_count).flat_map(|source| Arm::BOTH.map(|arm| planted_slot(source, arm)));
    slots.filter(|slot| slot.arm == Arm::Candidate || plan.scorer.is_pairwise()).collect()
}

/// Pins the call's model, and counts the call if it has an estimate, which is when it will be sent.
fn add_call(workload: &mut Workload, call: &PreparedCall, estimate: Option<NanoUsd>) {
    let index = workload.0.iter().position(|load| load.bound == call.bound).unwrap_or_else(|| {
        let (bound, zero) = (call.bound.clone(), NanoUsd::ZERO);
        workload.0.push(ModelLoad { bound, calls: 0, largest_call: zero, allocation: zero, estimate: zero });
        workload.0.len() - 1
    });
    if let Some(estimate) = estimate {
        let load = &mut workload.0[index];
        load.calls += 1;
        load.largest_call = load.largest_call.max(call.maximum);
        load.allocation += call.maximum;
        load.estimate += estimate;
    }
}
