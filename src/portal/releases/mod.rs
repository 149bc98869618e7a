//! The head, its history, and each release with its deploy or rollback.

pub mod configuration;
pub mod rollouts;

use askama::Template;
use axum::{
    Router,
    routing::{get, post},
};
use switchproof_domain::{
    id::ReleaseId,
    releases::{
        deploy::DeploymentKind,
        gate::EvidenceChange,
        outage::Outage,
        rollouts::{RolloutState, pace::Pace},
        route_diff::FieldChange,
    },
    results::decision::DecisionAction,
};

use self::{configuration::Connections, rollouts::QualityOffer};
use super::{Form, Frame, Id, Reply, Visit, done, filters, render, traffic::AdoptionPanel};
use crate::app::{
    self, Access, App, Page, Paging,
    releases::{
        self, NewRelease, Release,
        deployments::{self, Deployment, Head, HeadState},
        drafts::{self, Draft},
        rollouts::RolloutSummary,
    },
    results::{
        self, Results,
        decisions::{self, RecordedDecision},
    },
};

const ROWS_PER_PAGE: u32 = 20;
const ROLLOUTS_PER_PAGE: u32 = 5;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/releases", get(list).post(release_draft))
        .route("/e/{env}/releases/head", get(head))
        .route("/e/{env}/releases/{release}", get(show))
        .route("/e/{env}/releases/{release}/deploy", post(deploy))
        .route("/e/{env}/releases/{release}/rollback", post(rollback))
}

/// Holds the head, with the releases that it names.
struct Serving {
    head: Head,
    live: Option<Release>,
    /// The releases that a rollback leads back to, the nearest first.
    way_back: Vec<ReleaseId>,
    /// The nearest of them, with what would keep it from serving.
    fallback: Option<(Release, Vec<Outage>)>,
    /// This is in progress, or has just backed out.
    rollout: Option<RolloutSummary>,
}

impl Serving {
    async fn load(Visit { app, access, .. }: &Visit) -> app::Result<Self> {
        let head = deployments::head(app, access).await?;
        let live = match head.release_id {
            Some(id) => Some(releases::get(app, access, id).await?),
            None => None,
        };
        let way_back = deployments::way_back(app, access).await?;
        let fallback = match way_back.first() {
            Some(&id) => Some((releases::get(app, access, id).await?, deployments::outages(app, access, id).await?)),
            None => None,
        };
        Ok(Self { head, live, way_back, fallback, rollout: releases::rollouts::noteworthy(app, access).await? })
    }

    fn open_rollout(&self) -> Option<&RolloutSummary> {
        self.rollout.as_ref().filter(|rollout| rollout.state.is_open())
    }

    /// Returns the tone and words of a release's badge.
    fn badge_of(&self, release: &Release) -> (&'static str, &'static str) {
        match self.rollout.as_ref().filter(|rollout| rollout.release_id == release.release_id) {
            Some(rollout) if rollout.state.is_open() => ("accent", "Rolling out"),
            _ if release.live => ("good", "Live"),
            Some(_) => ("bad", "Rolled back"),
            None if release.last_deployed_at.is_some() => ("neutral", "Was live"),
            None => ("accent", "Not deployed"),
        }
    }

    fn leads_back_to(&self, release: &Release) -> bool {
        self.way_back.contains(&release.release_id)
    }
}

#[derive(Template)]
#[template(path = "releases/list.html")]
struct ListPage {
    frame: Frame,
    serving: Serving,
    releases: Page<Release>,
    history: Page<Deployment>,
    recent_rollouts: Page<RolloutSummary>,
}

async fn list(visit: Visit) -> Reply {
    let paging = |param| visit.frame.paging(param, ROWS_PER_PAGE);
    render(ListPage {
        serving: Serving::load(&visit).await?,
        releases: releases::list(&visit.app, &visit.access, paging("cursor")?).await?,
        history: deployments::list(&visit.app, &visit.access, paging("history")?).await?,
        recent_rollouts: recent_rollouts(&visit, None).await?,
        frame: visit.frame,
    })
}

async fn recent_rollouts(
    Visit { app, access, frame }: &Visit,
    release: Option<ReleaseId>,
) -> app::Result<Page<RolloutSummary>> {
    releases::rollouts::list(app, access, release, frame.paging("rollouts", ROLLOUTS_PER_PAGE)?).await
}

#[derive(Template)]
#[template(path = "releases/head_state.html")]
struct HeadStatePart {
    frame: Frame,
    head: Head,
}

/// Says what a page polls while a release is being applied.
async fn head(Visit { app, access, frame }: Visit) -> Reply {
    render(HeadStatePart { frame, head: deployments::head(&app, &access).await? })
}

async fn release_draft(Visit { app, access, frame }: Visit, form: Form) -> Reply {
    let release = releases::create_once(&app, &access, form.parse::<NewRelease>()?).await?;
    done(frame.urls.release(&release.release_id), "Release created. Traffic changes only once you deploy it.")
}

#[derive(Template)]
#[template(path = "releases/release.html")]
struct ReleasePage {
    frame: Frame,
    form: Form,
    release: Release,
    draft: Draft,
    /// The changes are from what is live, or for the live release, from the one that it replaced.
    changes: Vec<FieldChange>,
    /// For the live release, the one that it took over from.
    replaced: Option<Release>,
    /// This is what would keep this release from serving, or does.
    outages: Vec<Outage>,
    cited: Option<Cited>,
    serving: Serving,
    connections: Connections,
    protected: bool,
    traffic: Option<AdoptionPanel>,
    recent_rollouts: Page<RolloutSummary>,
    /// Counts the last week's requests that it would treat differently.
    affected_requests: i64,
    offer: QualityOffer,
}

struct Cited {
    decision: RecordedDecision,
    results: Results,
    /// The action of the run's newest decision, which may not be the cited one.
    newest_action: DecisionAction,
}

impl Cited {
    async fn load(app: &App, access: &Access, release: &Release) -> app::Result<Option<Self>> {
        let Some(citation) = release.comparison else { return Ok(None) };
        let decision = decisions::get(app, access, citation.run(), citation.decision_id).await?;
        let newest = decisions::list(app, access, citation.run(), Paging::first(1)).await?.items.pop();
        let newest_action = newest.map_or(decision.action, |newest| newest.action);
        Ok(Some(Self { decision, newest_action, results: results::get(app, access, citation.run()).await? }))
    }

    fn change(&self) -> Option<EvidenceChange> {
        EvidenceChange::find(self.results.assessment.outcome, self.newest_action)
    }

    fn is_withdrawn(&self) -> bool {
        self.change() == Some(EvidenceChange::Withdrawn)
    }
}

impl ReleasePage {
    fn proposes_rollout(&self) -> bool {
        self.affected_requests > 0 && self.serving.open_rollout().is_none()
    }

    fn rollout_takes(&self) -> String {
        Pace::for_weekly_requests(self.affected_requests).duration_in_words()
    }

    /// Says whether a guard tripped in its last rollout.
    fn has_backed_out(&self) -> bool {
        self.recent_rollouts.items.first().is_some_and(|rollout| rollout.tripped_guard.is_some())
    }

    fn evidence_change(&self) -> Option<EvidenceChange> {
        self.cited.as_ref()?.change()
    }

    fn has_late_bar(&self) -> bool {
        self.cited.as_ref().is_some_and(|cited| cited.results.run.plan.bar_set_after_answers)
    }

    fn was_compared_with_another_release(&self) -> bool {
        let baseline = |cited: &Cited| cited.results.run.plan.arms[0].subject.release();
        self.cited.as_ref().is_some_and(|cited| baseline(cited) != self.serving.head.release_id)
    }
}

async fn show(visit: Visit, Id(id): Id<ReleaseId>) -> Reply {
    release_page(visit, id, Form::default()).await
}

async fn release_page(visit: Visit, id: ReleaseId, form: Form) -> Reply {
    let Visit { app, access, .. } = &visit;
    let (release, serving) = (releases::get(app, access, id).await?, Serving::load(&visit).await?);
    let draft = drafts::get(app, access, release.draft_revision).await?;
    let replaced = match serving.head.previous_release_id.filter(|_| release.live) {
        Some(previous) => Some(releases::get(app, access, previous).await?),
        None => None,
    };
    let changes = match &replaced {
        Some(replaced) => drafts::changes(app, access, replaced.draft_revision, draft.revision).await?,
        None => draft.changes.clone(),
    };
    let cited = Cited::load(app, access, &release).await?;
    render(ReleasePage {
        outages: deployments::outages(app, access, id).await?,
        connections: Connections::load(&visit).await?,
        traffic: AdoptionPanel::load(&visit, id).await?,
        recent_rollouts: recent_rollouts(&visit, Some(id)).await?,
        affected_requests: releases::rollouts::affected_requests(app, access, id).await?,
        offer: QualityOffer::load(app, access, cited.as_ref()).await?,
        protected: access.environment.protected,
        frame: visit.frame,
        form,
        release,
        draft,
        changes,
        replaced,
        cited,
        serving,
    })
}

async fn deploy(visit: Visit, Id(id): Id<ReleaseId>, form: Form) -> Reply {
    let asked = form.clone().with("release_id", id);
    let moved = async { deployments::deploy(&visit.app, &visit.access, asked.parse()?).await }.await;
    answer_move(visit, id, form, moved, "Deployed.").await
}

async fn rollback(visit: Visit, Id(id): Id<ReleaseId>, form: Form) -> Reply {
    let asked = form.clone().with("release_id", id);
    let moved = async { deployments::rollback(&visit.app, &visit.access, asked.parse()?).await }.await;
    answer_move(visit, id, form, moved, "Rolled back.").await
}

async fn answer_move(visit: Visit, id: ReleaseId, form: Form, moved: app::Result<Head>, news: &str) -> Reply {
    match moved {
        Ok(_) => done(visit.frame.urls.release(&id), news),
        Err(error) => form.refused(error, |form| release_page(visit, id, form)).await,
    }
}
