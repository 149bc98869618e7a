//! Putting things out of the way. What is archived leaves lists and pickers, and whatever pins it goes on working.

use crate::{
    id::{ComparisonId, ConnectionId},
    refusal::{Code, Refusal},
    releases::configuration::Configuration,
    runs::plan::Plan,
    team::permission::Permission,
};

words! {
    pub enum ArchivedKind { Comparison, Connection, Dataset, Definition, Draft }
}

/// Names something that can be archived only while nothing uses it. Datasets and definitions always can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Archivable {
    Comparison(ComparisonId),
    Connection(ConnectionId),
    Draft(i64),
}

/// A release that takes live traffic, as the live one or in a rollout.
pub struct ServingRelease {
    pub number: i64,
    pub draft_revision: i64,
    pub configuration: Configuration,
}

/// What one environment is using at this moment.
pub struct InUse {
    pub environment: String,
    pub releases: Vec<ServingRelease>,
    /// These are the plans of runs and shortlists that have not ended.
    pub plans: Vec<(ComparisonId, Plan)>,
    /// A rollout measures live quality in this comparison.
    pub live_quality: Option<ComparisonId>,
}

impl Archivable {
    /// It takes what making one does.
    pub fn needs(self) -> Permission {
        match self {
            Self::Comparison(_) => Permission::TestsRun,
            Self::Connection(_) | Self::Draft(_) => Permission::ConfigWrite,
        }
    }

    pub fn require_unused(self, in_use: &InUse) -> Result<(), Refusal> {
        self.use_in(in_use).map_or(Ok(()), |reason| Err(Refusal::new(Code::StillInUse, reason)))
    }

    fn use_in(self, InUse { environment, releases, plans, live_quality }: &InUse) -> Option<String> {
        if let Some((release, how)) = releases.iter().find_map(|release| Some((release.number, self.use_by(release)?)))
        {
            return Some(format!(
                "Release {release} takes live traffic in {environment}, and {how}. Deploy another release first."
            ));
        }
        if plans.iter().any(|(comparison, plan)| self.is_in(*comparison, plan)) {
            return Some(format!("A run in {environment} is still using this. Wait for it to end, or cancel it."));
        }
        let is_measuring = live_quality.is_some_and(|comparison| self == Self::Comparison(comparison));
        is_measuring.then(|| "A rollout measures live quality in this comparison. Stop that first.".to_owned())
    }

    fn use_by(self, release: &ServingRelease) -> Option<&'static str> {
        let configuration = &release.configuration;
        match self {
            Self::Draft(revision) if revision == release.draft_revision => Some("was made from this draft"),
            Self::Connection(id) if configuration.routes.values().any(|route| route.connection_id == id) => {
                Some("sends it to this connection")
            }
            Self::Connection(id) if configuration.connections().any(|used| used == id) => {
                Some("falls back on this connection")
            }
            _ => None,
        }
    }

    fn is_in(self, comparison: ComparisonId, plan: &Plan) -> bool {
        match self {
            Self::Comparison(id) => id == comparison,
            Self::Draft(revision) => plan.arms.iter().any(|arm| arm.draft_revision == revision),
            Self::Connection(id) => {
                plan.workloads().into_iter().flat_map(|workload| &workload.0).any(|load| load.bound.connection_id == id)
            }
        }
    }
}
