//! The addresses of an environment's pages.

use std::fmt::Display;

use switchproof_domain::{
    digest::Digest,
    id::{
        AllocationId, CaseId, ComparisonId, ConnectionId, DatasetId, DefinitionId, EnvironmentId, ReleaseId, RolloutId,
        RunId, ScorerId, ShortlistId,
    },
    refusal::{Code, Refusal},
};

use super::Form;

#[derive(Clone, Copy, Debug)]
pub struct Urls(pub EnvironmentId);

/// Ids are taken by reference, which is how templates pass them.
macro_rules! pages {
    ($($name:ident($($id:ident: $type:ty),*) $path:literal,)*) => {
        impl Urls {$(
            pub fn $name(&self, $($id: &$type),*) -> String {
                self.to(format_args!($path, $($id),*))
            }
        )*}
    };
}

pages! {
    home() "",
    compare() "/compare",
    compare_on(upload: Digest) "/compare/{}",
    comparisons() "/comparisons",
    new_comparison() "/comparisons/new",
    comparison(comparison: ComparisonId) "/comparisons/{}",
    builder(comparison: ComparisonId) "/comparisons/{}/builder",
    preflight(comparison: ComparisonId, plan: str) "/comparisons/{}/preflight?{}",
    new_shortlist(comparison: ComparisonId) "/comparisons/{}/shortlists/new",
    shortlist_preflight(comparison: ComparisonId, fields: str) "/comparisons/{}/shortlists/preflight?{}",
    shortlist(comparison: ComparisonId, shortlist: ShortlistId) "/comparisons/{}/shortlists/{}",
    run(comparison: ComparisonId, run: RunId) "/comparisons/{}/runs/{}",
    review(comparison: ComparisonId, run: RunId) "/comparisons/{}/runs/{}/review",
    decision(comparison: ComparisonId, run: RunId) "/comparisons/{}/runs/{}/decision",
    cases() "/cases",
    new_case() "/cases/new",
    import() "/cases/import",
    case(case: CaseId) "/cases/{}",
    datasets() "/datasets",
    dataset(dataset: DatasetId) "/datasets/{}",
    definitions() "/definitions",
    definition(definition: DefinitionId) "/definitions/{}",
    definition_preflight(definition: DefinitionId) "/definitions/{}/preflight",
    configuration() "/configuration",
    new_draft() "/configuration/new",
    draft(revision: i64) "/configuration/drafts/{}",
    releases() "/releases",
    release(release: ReleaseId) "/releases/{}",
    new_rollout(release: ReleaseId) "/releases/{}/rollout",
    rollout(rollout: RolloutId) "/releases/rollouts/{}",
    traffic() "/traffic",
    requests() "/traffic/requests",
    captures() "/traffic/captures",
    connections() "/connections",
    new_connection() "/connections/new",
    connection(connection: ConnectionId) "/connections/{}",
    models(connection: ConnectionId) "/connections/{}/models",
    scorers() "/scorers",
    new_scorer() "/scorers/new",
    new_judge() "/scorers/new/judge",
    scorer(scorer: ScorerId) "/scorers/{}",
    budget() "/budget",
    ledger_entry(entry: AllocationId) "/budget/{}",
    settings() "/settings",
    members() "/settings/members",
    keys() "/settings/keys",
    webhooks() "/settings/webhooks",
    environments() "/settings/environments",
    data() "/settings/data",
    archive() "/settings/archive",
    audit() "/settings/audit",
    account() "/account",
    api_reference() "/api",
    api_operation(operation: str) "/api/operations/{}",
    api_type(name: str) "/api/types/{}",
}

impl Urls {
    /// Returns any path under the environment, such as `/datasets/new`.
    pub fn to(&self, path: impl Display) -> String {
        format!("/e/{}{path}", self.0)
    }

    pub fn bound(&self, connection: &ConnectionId, model: &str) -> String {
        format!("{}/bound?{}", self.connection(connection), Form::default().with("model", model).encoded())
    }

    /// Returns the words and address of a link to where this refusal is put right.
    pub fn fix(&self, refusal: &Refusal) -> Option<(&'static str, String)> {
        Some(match refusal.code {
            Code::PermissionDenied | Code::ContentGrantRequired | Code::DecisionRequiresReleaseAuthority => {
                ("See who holds what", self.members())
            }
            Code::ConnectionNotGranted
            | Code::JudgeConnectionNotGranted
            | Code::ModelBoundRequired
            | Code::ModelBoundExpired
            | Code::ModelFamilyUnknown
            | Code::ProviderTestRequired => ("Open connections", self.connections()),
            Code::CasePromptsDiscarded | Code::RouteNotFound => ("Open the configuration", self.configuration()),
            Code::SpendCeilingAboveRemaining => ("Open the budget", self.budget()),
            Code::SampleSetTooLarge => ("Open settings", self.settings()),
            Code::ExpectedLabelRequired | Code::ReferenceNotesRequired => ("Open test cases", self.cases()),
            Code::ScorerNotCurrent | Code::JudgeSameFamilyRefused => ("Open scorers", self.scorers()),
            Code::ComparisonNotFound | Code::ComparisonEvidenceStale | Code::BaselineReleaseChanged => {
                ("Open comparisons", self.comparisons())
            }
            Code::HeadRevisionChanged | Code::RolloutInProgress => ("Open releases", self.releases()),
            _ => return None,
        })
    }
}
