//! Requests made ready to send, each with the most that it can cost. Preflight sums them, and the runner sends them.

use super::slot::{Arm, Slot};
use crate::{
    grading::judge::Judge,
    id::ConnectionId,
    money::{
        NanoUsd,
        ledger::{CallKey, CallRole},
        paid_call::PaidCall,
        pricing::Usage,
    },
    providers::{
        catalog::Catalog,
        chat::ChatRequest,
        connection::{Connection, Dialect, ModelBound},
        model_rules,
        wire::{self, Use, WireRequest},
    },
    refusal::{Code, Refusal},
    releases::configuration::Configuration,
    require,
    text::grouped,
    timestamp::Timestamp,
};

/// A token is never shorter than a byte, but chat templates add tokens of their own, and more around tools and schemas.
const TEMPLATE_TOKENS: i64 = 256;
const TOOL_TEMPLATE_TOKENS: i64 = 1024;
const TEST_PROMPT: &str = "Reply with the word OK.";
/// This is the lowest output limit that every provider accepts.
const TEST_OUTPUT_LIMIT: i64 = 16;
const REASONING_TEST_OUTPUT_LIMIT: i64 = 1024;
/// The ledger names every call by a cell. A call that stands alone takes this one.
pub const ONLY_SLOT: Slot = Slot { ordinal: 1, arm: Arm::Candidate };

#[derive(Clone)]
pub struct PreparedCall {
    pub role: CallRole,
    pub bound: ModelBound,
    pub request: WireRequest,
    pub maximum: NanoUsd,
    pub lacks_room_to_reason: bool,
    output_limit: i64,
}

/// Finds the bound that a model is priced at: the current one for a plan, the pinned one for a run.
pub type Bounds<'a> = &'a dyn Fn(ConnectionId, &str) -> Result<ModelBound, Refusal>;

pub fn current_bounds(catalog: &Catalog, now: Timestamp) -> impl Fn(ConnectionId, &str) -> Result<ModelBound, Refusal> {
    move |connection, model| catalog.get(connection)?.current_bound(model, now).cloned()
}

impl PreparedCall {
    pub fn for_arm(
        configuration: &Configuration,
        route: &str,
        source: ChatRequest,
        catalog: &Catalog,
        bounds: Bounds<'_>,
    ) -> Result<Self, Refusal> {
        let resolved = configuration.resolve(route, source)?;
        let bound = bounds(resolved.route.connection_id, &resolved.route.model)?;
        Self::new(CallRole::Arm, resolved.request, bound, catalog, 0)
    }

    /// The maximum covers the longest answers that the judge takes, so it is known before any exists.
    pub fn for_judge(
        judge: &Judge,
        sent: &ChatRequest,
        notes: &str,
        answers: &[&str],
        catalog: &Catalog,
        bounds: Bounds<'_>,
    ) -> Result<Self, Refusal> {
        let bound = bounds(judge.connection_id, &judge.model)?;
        let binding = &catalog.get(judge.connection_id)?.binding;
        let request = |answers| judge.request(binding.dialect, sent, notes, answers);
        let longest = i64::from(judge.max_answer_bytes) * judge.mode.answers_shown() as i64;
        let mut prepared = Self::new(CallRole::Judge, request(&[]), bound, catalog, longest)?;
        if !answers.is_empty() {
            prepared.request = wire::prepare(binding, request(answers), Use::Comparison)?;
        }
        Ok(prepared)
    }

    fn new(
        role: CallRole,
        mut request: ChatRequest,
        bound: ModelBound,
        catalog: &Catalog,
        bytes_to_come: i64,
    ) -> Result<Self, Refusal> {
        let model = &bound.model;
        let output_limit = request.output_limit().filter(|limit| *limit > 0).unwrap_or(bound.max_output_tokens);
        require!(
            output_limit <= bound.max_output_tokens,
            Refusal::new(
                Code::ModelBoundRequired,
                format!(
                    "A request allows {model} {} output tokens, above its confirmed limit of {}. Lower it, or confirm a higher one.",
                    grouped(output_limit),
                    grouped(bound.max_output_tokens)
                )
            )
        );
        request.set_output_limit(output_limit);
        let chat = request.in_chat_shape();
        let has_tools = ["tools", "functions", "response_format"].iter().any(|member| chat.get(member).is_some());
        let overhead = TEMPLATE_TOKENS + if has_tools { TOOL_TEMPLATE_TOKENS } else { 0 };
        let holds_media = request.holds_media();
        let binding = &catalog.get(bound.connection_id)?.binding;
        let lacks_room_to_reason =
            model_rules::lacks_room_to_reason(binding.dialect, model, request.members(), output_limit);
        let request = wire::prepare(binding, request, Use::Comparison)?;
        let input_tokens = if holds_media {
            let detail =
                || format!("A case holds media, so only {model}'s context limit caps its cost. Confirm that limit.");
            bound.context_tokens.ok_or_else(|| Refusal::new(Code::ModelBoundRequired, detail()))?
        } else {
            request.body.len() as i64 + bytes_to_come + overhead
        };
        let maximum = bound.price.maximum(input_tokens, output_limit);
        Ok(Self { role, bound, request, maximum, lacks_room_to_reason, output_limit })
    }

    /// Guesses the cost, for people to plan by. Nothing is reserved or refused on it.
    pub fn estimate(&self, extra_input_tokens: i64, output_tokens: i64) -> NanoUsd {
        let input = (self.request.typical_tokens() + extra_input_tokens) as u32;
        let usage = Usage { input, output: output_tokens.min(self.output_limit) as u32, ..Usage::default() };
        self.bound.price.charge(&usage).min(self.maximum)
    }

    pub fn into_paid_call(self, slot: Slot) -> PaidCall {
        PaidCall {
            key: CallKey::first_attempt(slot, self.role),
            connection_id: self.bound.connection_id,
            model: self.bound.model,
            request: self.request,
            price: Some(self.bound.price),
            maximum: Some(self.maximum),
        }
    }
}

/// Prepares the tiny call that shows whether a model answers. People try a model before they price it, so it needs no
/// bound.
pub fn connection_test(connection: &Connection, model: &str) -> Result<PaidCall, Refusal> {
    let mut request = ChatRequest::from_prompt(TEST_PROMPT);
    request.set("model", model);
    let dialect = connection.binding.dialect;
    // The name of an Azure deployment need not tell its model.
    let may_reason = dialect == Dialect::Azure || model_rules::reasons_by_default(dialect, model);
    let output_limit = if may_reason { REASONING_TEST_OUTPUT_LIMIT } else { TEST_OUTPUT_LIMIT };
    request.set_output_limit(output_limit);
    let request = wire::prepare(&connection.binding, request, Use::Comparison)?;
    let input_tokens = request.body.len() as i64 + TEMPLATE_TOKENS;
    let price = connection.bounds.get(model).map(|bound| bound.price.clone());
    Ok(PaidCall {
        key: CallKey::first_attempt(ONLY_SLOT, CallRole::Arm),
        connection_id: connection.id,
        model: model.to_owned(),
        request,
        maximum: price.as_ref().map(|price| price.maximum(input_tokens, output_limit)),
        price,
    })
}
