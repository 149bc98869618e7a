//! An ended run's results, in reading order: the outcome, what is missing, the money, and what is withheld.
//!
//! Any page with a `results: Results` field can include `results/banner.html`. Its root is `#verdict`.

mod case_map;
pub mod decisions;
pub mod downloads;
pub mod next_step;
pub mod review;

use askama::Template;
use switchproof_domain::{releases::route_diff::FieldChange, results::decision::DecisionAction};

use self::next_step::NextStep;
use super::{Frame, Reply, Visit, filters, render, traffic::ProjectionPanel};
use crate::{
    app::{
        releases::drafts,
        results::{self, Results, decisions::RecordedDecision},
        runs::RunRef,
    },
    view::{figures, results::outcome},
};

#[derive(Template)]
#[template(path = "results/page.html")]
struct ResultsPage {
    frame: Frame,
    /// The run's address, under which its review, decision and exports hang.
    url: String,
    results: Results,
    changes: Vec<FieldChange>,
    decision: Option<RecordedDecision>,
    next: NextStep,
    projection: Option<ProjectionPanel>,
}

impl ResultsPage {
    /// Adding cases comes before reviewing and deciding, for whoever may start a run.
    fn offers_more_cases(&self) -> bool {
        let is_undecided = matches!(self.next, NextStep::Review(_) | NextStep::Decide);
        is_undecided && self.frame.can_test() && outcome::wants_more_cases(&self.results)
    }

    /// Says how far the candidate has come, for the title. It is empty until someone decides.
    fn stage(&self) -> String {
        match (&self.next, &self.decision) {
            (NextStep::Adopted(release), _) if release.live => format!("Live as release {}", release.number),
            (NextStep::Adopted(release), _) => format!("Adopted as release {}", release.number),
            (_, Some(decision)) if decision.evidence_changed => String::new(),
            (_, Some(decision)) if decision.action == DecisionAction::ChangeRoute => "Decided: switch".to_owned(),
            (_, Some(_)) => "Decided: keep the baseline".to_owned(),
            (_, None) => String::new(),
        }
    }
}

pub(super) async fn page(visit: Visit, run: RunRef) -> Reply {
    let projection = ProjectionPanel::load(&visit, run).await?;
    let results = results::get(&visit.app, &visit.access, run).await?;
    let (next, decision) = NextStep::read(&visit, &results).await?;
    let Visit { app, access, frame } = visit;
    let arms = &results.run.plan.arms;
    let changes = drafts::changes(&app, &access, arms[0].draft_revision, arms[1].draft_revision).await?;
    render(ResultsPage {
        url: frame.urls.run(&run.comparison, &run.run),
        frame,
        results,
        changes,
        decision,
        next,
        projection,
    })
}
