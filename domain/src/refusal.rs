//! Every way in which Switchproof says no: a code, its HTTP status and a sentence to act on.

/// Pairs a code with the sentence that fits the occasion.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{detail}")]
pub struct Refusal {
    pub code: Code,
    pub detail: String,
    /// This names the input at fault, when there is one.
    pub field: Option<String>,
    /// A page says this in place of a `detail` that speaks to programs.
    pub page_detail: Option<String>,
    /// These also stand in the way, and are listed so that all of it can be fixed at once.
    pub others: Vec<Refusal>,
}

impl Refusal {
    pub fn new(code: Code, detail: impl Into<String>) -> Self {
        Self { code, detail: detail.into(), field: None, page_detail: None, others: Vec::new() }
    }

    /// Refuses with the first of these, carrying the rest, unless there are none.
    pub fn all(refusals: Vec<Self>) -> Result<(), Self> {
        let mut refusals = refusals.into_iter();
        refusals.next().map_or(Ok(()), |first| Err(Self { others: refusals.collect(), ..first }))
    }

    pub fn invalid(detail: impl Into<String>) -> Self {
        Self::new(Code::InvalidRequest, detail)
    }

    pub fn not_found(thing: &str) -> Self {
        Self::new(Code::NotFound, format!("There is no such {thing} here."))
    }

    #[must_use]
    pub fn on_a_page(self, detail: impl Into<String>) -> Self {
        Self { page_detail: Some(detail.into()), ..self }
    }

    #[must_use]
    pub fn at(self, field: &str) -> Self {
        Self { field: Some(field.to_owned()), ..self }
    }
}

impl From<Code> for Refusal {
    fn from(code: Code) -> Self {
        Self::new(code, code.sentence())
    }
}

/// Returns early with a refusal unless the condition holds.
#[macro_export]
macro_rules! require {
    ($condition:expr, $refusal:expr $(,)?) => {
        if !$condition {
            return Err($crate::refusal::Refusal::from($refusal).into());
        }
    };
}

macro_rules! codes {
    ($($name:ident $status:literal $sentence:literal,)*) => {
        words! {
            /// Says why a request was refused.
            #[schema(as = RefusalCode)]
            pub enum Code { $($name,)* }
        }

        impl Code {
            pub fn status(self) -> u16 {
                match self { $(Self::$name => $status,)* }
            }

            pub fn sentence(self) -> &'static str {
                match self { $(Self::$name => $sentence,)* }
            }
        }
    };
}

codes! {
    // Any request
    MalformedRequest 400 "The request could not be read.",
    InvalidRequest 422 "Something in the request is not valid.",
    LimitExceeded 413 "The request is past a size limit.",
    NotFound 404 "There is no such thing here.",
    MethodNotAllowed 405 "This address does not take that method.",
    AlreadyExists 409 "That name is taken. Choose another.",
    StillInUse 409 "Something that is running or live uses this, so it cannot be archived yet.",
    VersionConflict 409 "Someone saved a newer version first. Read it, then try again.",
    IdempotencyKeyRequired 400 "Send an Idempotency-Key, so that a retry cannot pay twice.",
    IdempotencyPayloadMismatch 409 "That idempotency key was already used for something else. Choose a new one.",
    RequestTimeout 408 "The request's body stopped arriving, so nothing was done. Send it again.",
    ServerBusy 503 "This server is handling as much data as it can. Nothing was done; try again in a moment.",
    StorageUnavailable 503 "The database cannot be reached or is full. Try again shortly.",
    InternalError 500 "The fault is on our side. The server's log has its cause, under the request's id.",

    // People and keys
    Unauthenticated 401 "Sign in, or send a valid management key.",
    PermissionDenied 403 "You lack a permission that this needs. Ask an owner for it.",
    ContentGrantRequired 403 "This needs the content grant, which no role includes. An owner can give it to anyone, and to themselves.",
    CrossOriginRequest 403 "This request came from another site, so it was not carried out.",
    SignInFailed 401 "That email and password do not match an account.",
    LinkExpired 410 "This link has been used or has expired. Ask for a new one.",
    TooManyAttempts 429 "Too many failed sign-ins. Wait a minute, then try again.",
    LastOwner 409 "An environment keeps at least one owner. Make someone else an owner first.",
    AppKeyCannotSelectSubject 403 "A management key cannot select a saved draft. Sign in, or compare a release made from it.",

    // Connections
    ConnectionNotGranted 403 "The connection is not granted for this use. Grant it on its page.",
    ConnectionInUse 409 "Live traffic depends on what this would take from the connection. Move it first, or accept the outage.",
    AddressNotAllowed 403 "Connections cannot point at that address.",
    ModelBoundRequired 422 "Confirm this model's prices and limits on its connection first.",
    ModelBoundExpired 422 "This model's confirmed prices have expired. Confirm them again.",
    RouteNotFound 422 "The configuration has no route for this request.",
    RequestNotSupported 422 "The target cannot carry something in this request.",

    // Cases and samples
    ImportRefused 422 "The file could not be imported, and nothing was saved.",
    ComparisonsNotEnabled 501 "This node only serves live traffic. Use a node that runs the portal.",
    ComparisonNotFound 404 "This environment has no such comparison, run, sample version or decision.",
    ComparisonKindMismatch 409 "Labels belong to a labeled comparison and reference notes to a judged one.",
    SampleSetEmpty 422 "Choose at least two cases.",
    SampleSetTooLarge 422 "The sample is past this workspace's limit. An admin can raise it up to 10,000.",
    SampleCaseNotFound 404 "A chosen case does not belong to this gateway.",
    SampleCaseVersionMismatch 409 "A chosen case has no such version.",
    ExpectedLabelRequired 422 "Every case of a labeled comparison needs an expected label.",
    ReferenceNotesRequired 422 "Every case of a judged comparison needs reference notes.",

    // Plans and runs
    AcceptanceRuleRequired 422 "Declare the bar: a pass count, matching the baseline, or a margin.",
    AcceptanceRuleImmutable 409 "That key started a run under another bar, and a bar cannot change once declared.",
    CasePromptsDiscarded 422 "A route's prompt would throw away system prompts that differ from case to case.",
    ScorerNotCurrent 409 "This scorer is not one that the environment offers now. Pick it again from the list.",
    SpendCeilingAboveRemaining 409 "The ceiling is above what the workspace's budget has left.",
    SpendCeilingTooLow 422 "The plan could cost more than its ceiling. Raise the ceiling or trim the plan.",
    JudgeConnectionNotGranted 403 "The judge's connection has no judge grant here. Grant it on its page.",
    JudgeSameFamilyRefused 422 "A judge cannot grade a model of its own family. Choose a judge from another.",
    ModelFamilyUnknown 422 "Declare this model's family on its connection before it judges or is judged.",
    AuthorityEpochChanged 409 "A permission, grant, price, budget or release changed since the preflight. Review the plan again.",
    DuplicateComparisonRun 409 "That key already started a run with another plan. A new key buys a new attempt.",
    ComparisonDefinitionIneligible 422 "Some examples of that dataset version cannot be compared.",
    ComparisonDefinitionPlanStale 409 "The plan has moved since it was approved. Run the preflight again.",

    // Reviews, decisions and releases
    ComparisonRunNotTerminal 409 "The run has not finished yet. Wait for it, or cancel it.",
    ReviewReadingMismatch 409 "The digests sent do not name this case's question and answer. Read them again.",
    VerdictRevisionChanged 409 "Someone reviewed this answer while you were reading it. Look at their verdict first.",
    CellHasNoOutput 422 "There is no answer here, so it can be failed but not passed.",
    ComparisonCanceled 409 "The run was cancelled. Its answers and cost are kept, but it cannot support a change.",
    ComparisonEvidenceIncomplete 409 "Missing answers leave too little evidence for a change. Fill the gaps first.",
    ComparisonEvidenceStale 409 "What would ship is not what was tested. Run the comparison on the current set-up.",
    BaselineReleaseChanged 409 "The baseline is no longer the live release. Compare against what is live now.",
    ComparisonOutcomeDoesNotSupportChange 409 "Only evidence that meets the bar supports a change of route.",
    DecisionOutcomeMismatch 409 "The verdicts give another outcome than the one claimed.",
    DecisionRequiresReleaseAuthority 403 "Deciding to change the route needs permission to deploy.",
    DecisionSuperseded 409 "This run has a newer decision. Use that one.",
    DecisionEvidenceChanged 409 "Verdicts changed since this decision. Record a new one on the current evidence.",
    HeadRevisionChanged 409 "Someone deployed or rolled back first. See what is live now, then try again.",
    RolloutInProgress 409 "A rollout is in progress here. Let it finish or roll it back first.",
    RolloutChanged 409 "The rollout has moved on since you read it. See where it stands now, then try again.",
    ReleaseNeverApplied 409 "A rollback returns to a release that has been live before. Deploy this one instead.",
    ReleaseEvidenceRequired 409 "A protected environment needs a decision or a written reason for each changed route.",
    ProviderTestRequired 409 "A protected environment needs each changed model to have answered in the last 24 hours.",

    // Stored content
    ContentErased 410 "That content was erased, so it cannot be read or run again.",

    // Live traffic
    ProviderUnavailable 502 "The provider gave no usable answer.",
}
