//! The addresses of an environment's pages.

use std::fmt::Display;

use switchproof_domain::{
    id::{CaseId, ComparisonId, ConnectionId, DatasetId, EnvironmentId, ReleaseId, RunId},
    refusal::{Code, Refusal},
};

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
    comparisons() "/comparisons",
    comparison(comparison: ComparisonId) "/comparisons/{}",
    run(comparison: ComparisonId, run: RunId) "/comparisons/{}/runs/{}",
    cases() "/cases",
    case(case: CaseId) "/cases/{}",
    datasets() "/datasets",
    dataset(dataset: DatasetId) "/datasets/{}",
    configuration() "/configuration",
    releases() "/releases",
    release(release: ReleaseId) "/releases/{}",
    traffic() "/traffic",
    connections() "/connections",
    connection(connection: ConnectionId) "/connections/{}",
    scorers() "/scorers",
    budget() "/budget",
    settings() "/settings",
    members() "/settings/members",
    keys() "/settings/keys",
    environments() "/settings/environments",
    audit() "/settings/audit",
    account() "/account",
    api_reference() "/api",
}

impl Urls {
    /// Any path under the environment, such as `/cases/new`.
    pub fn to(&self, path: impl Display) -> String {
        format!("/e/{}{path}", self.0)
    }

    /// The words and address of a link to where this refusal is put right.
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
            Code::RouteNotFound => ("Open the configuration", self.configuration()),
            Code::SpendCeilingAboveRemaining => ("Open the budget", self.budget()),
            Code::SampleSetTooLarge => ("Open settings", self.settings()),
            Code::ExpectedLabelRequired | Code::ReferenceNotesRequired => ("Open test cases", self.cases()),
            Code::ScorerNotCurrent | Code::JudgeSameFamilyRefused => ("Open scorers", self.scorers()),
            Code::ComparisonNotFound | Code::ComparisonEvidenceStale | Code::BaselineReleaseChanged => {
                ("Open comparisons", self.comparisons())
            }
            Code::HeadRevisionChanged => ("Open releases", self.releases()),
            _ => return None,
        })
    }
}
