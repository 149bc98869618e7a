//! The builder: choosing what a run compares, how it is graded, its bar and its ceiling.

pub mod bar_form;
pub mod plan_form;

use askama::Template;
use axum::{Router, routing::get};
use serde::Deserialize;
use switchproof_domain::{
    id::ComparisonId,
    money::NanoUsd,
    refusal::Refusal,
    releases::route_diff::FieldChange,
    runs::{
        plan::{DEFAULT_CONCURRENCY, DEFAULT_TIMEOUT_SECONDS, Subject},
        recorded::Tally,
        rule::Rule,
        stop_early::StopEarly,
    },
    team::permission::Permission,
};

use self::plan_form::Picked;
use crate::{
    app::{
        App, Paging, Result,
        grading::scorers::OfferedScorer,
        money::budget,
        releases::{
            self, Release,
            drafts::{self, Draft},
        },
        runs::{
            self, Run, RunFilter, RunRef,
            comparisons::{self, Comparison},
            plans,
            samples::{self, SampleVersion},
            served_answers, starts,
        },
    },
    portal::{
        Form, Frame, Id, Path, Reply, Visit, even_if_blank, filters, redirect, releases::configuration::live_release,
        render,
    },
};

const EARLIER_RUNS: u32 = 20;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/comparisons/{comparison}/builder", get(open).post(submit))
        .route("/e/{env}/comparisons/{comparison}/runs/{run}/another", get(try_another))
}

/// Holds what there is to choose from.
struct Choices {
    live: Option<Release>,
    drafts: Vec<Draft>,
    /// These releases are not live.
    releases: Vec<Release>,
    samples: Vec<SampleVersion>,
    scorers: Vec<OfferedScorer>,
    /// These runs have ended, so their answers can be reused.
    earlier: Vec<Run>,
}

impl Choices {
    async fn read(visit: &Visit, comparison: &Comparison, sample: Option<i64>, reused: Option<&Run>) -> Result<Self> {
        let Visit { app, access, .. } = visit;
        let (id, all) = (comparison.comparison_id, Paging::LONGEST_PAGE);
        let mut releases = releases::list(app, access, all).await?.items;
        releases.retain(|release| !release.live);
        let mut earlier = runs::list(app, access, RunFilter::Comparison(id), Paging::first(EARLIER_RUNS)).await?.items;
        earlier.retain(|run| run.state.is_terminal());
        earlier.extend(reused.filter(|reused| earlier.iter().all(|run| run.run_id != reused.run_id)).cloned());
        let samples = samples::list(app, access, id, all).await?.items;
        let sample = samples.iter().find(|known| Some(known.version) == sample).or(samples.first());
        Ok(Self {
            live: live_release(visit).await?,
            drafts: drafts::list(app, access, all).await?.items,
            releases,
            scorers: plan_form::scorers(visit, comparison, sample.map(|sample| sample.version), reused).await?,
            samples,
            earlier,
        })
    }

    /// Returns the newest draft that differs from what is live, and if possible one other than the reused run's.
    fn likely_candidate(&self, reused: Option<&Run>) -> Option<&Draft> {
        let tried = reused.map(|run| run.plan.arms[1].draft_revision);
        let mut drafts = self.drafts.iter().filter(|draft| !draft.changes.is_empty());
        drafts.clone().find(|draft| Some(draft.revision) != tried).or_else(|| drafts.next())
    }

    fn revision_of(&self, subject: Subject) -> Option<i64> {
        if let Subject::SavedDraftRevision { revision } = subject {
            return Some(revision);
        }
        let mut releases = self.releases.iter();
        releases.find(|release| Some(release.release_id) == subject.release()).map(|release| release.draft_revision)
    }
}

#[derive(Template)]
#[template(path = "builder/unready.html")]
struct UnreadyPage {
    frame: Frame,
    comparison: Comparison,
    choices: Choices,
    has_candidate: bool,
}

#[derive(Template)]
#[template(path = "builder/page.html")]
struct BuilderPage {
    frame: Frame,
    form: Form,
    comparison: Comparison,
    live: Release,
    choices: Choices,
    changes: Vec<FieldChange>,
    /// This reads the rule back, or says what is wrong with it.
    sentence: Result<String, Refusal>,
    scorer: Option<OfferedScorer>,
    remaining: NanoUsd,
    served: Option<Tally>,
}

impl BuilderPage {
    fn offers_recorded(&self) -> bool {
        self.served.as_ref().is_some_and(|served| served.standing > 0)
    }

    fn why_bought(&self) -> Option<String> {
        self.served.as_ref()?.commonest_reason()
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct BuilderFields {
    action: Option<Action>,
    /// Until a ceiling has been proposed, the form has no such field.
    #[serde(deserialize_with = "even_if_blank")]
    proposed_ceiling: Option<String>,
    /// The size of the sample for which the bar was last shown.
    bar_case_count: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    /// Proposes a bar and a ceiling for what is chosen now.
    Propose,
    /// Goes straight on to the preflight, if the plan can be proposed whole.
    Accept,
    /// Opens the chosen scorer in the editor, which leads back to this plan.
    EditChecks,
    Plan,
}

async fn open(visit: Visit, Id(id): Id<ComparisonId>, form: Form) -> Reply {
    let comparison = comparisons::get(&visit.app, &visit.access, id).await?;
    page(visit, comparison, form).await
}

pub async fn page(visit: Visit, comparison: Comparison, form: Form) -> Reply {
    let Visit { app, access, frame } = &visit;
    access.require(Permission::TestsRun)?;
    let reused = plan_form::reused(&visit, &comparison, &form).await?;
    let mut choices = Choices::read(&visit, &comparison, form.parse::<Picked>()?.sample, reused.as_ref()).await?;
    choices.drafts.extend(drafts::chosen_if_archived(app, access, form.get("candidate")).await?);
    let candidate = choices.likely_candidate(reused.as_ref()).map(|draft| draft.revision);
    let (Some(live), Some(candidate), Some(newest), Some(scorer), true) =
        (choices.live.clone(), candidate, choices.samples.first(), choices.scorers.first(), frame.can_read_content())
    else {
        return render(UnreadyPage { frame: visit.frame, comparison, choices, has_candidate: candidate.is_some() });
    };

    let picked: Picked = form.parse()?;
    let BuilderFields { action, proposed_ceiling: last_proposal, bar_case_count } = form.parse()?;
    let sample = choices.samples.iter().find(|sample| Some(sample.version) == picked.sample).unwrap_or(newest);
    let proposed = Rule::proposed(comparison.kind, sample.case_count);
    // A form that names its baseline is a whole plan, in which a box left out is a box not ticked.
    let form = match picked.baseline {
        None => {
            with_stop_early(bar_form::with_rule(form, &proposed), StopEarly::is_proposed(&proposed, sample.case_count))
        }
        Some(_) => form,
    };
    let mut form = form
        .or("baseline", live.release_id)
        .or("candidate", candidate)
        .or("sample", sample.version)
        .or("scorer", scorer.scorer.rubric_digest)
        .or("concurrency", DEFAULT_CONCURRENCY)
        .or("timeout_seconds", DEFAULT_TIMEOUT_SECONDS);
    let id = comparison.comparison_id;
    let served = served_answers::tally(app, access, id, sample.version, served_answers::CASES_TRIED).await?;
    // The box is ticked when it first appears, and from then on it is the person's.
    let is_new_offer = picked.baseline.is_none() || form.has("offers_recorded", false);
    if served.as_ref().is_none_or(|served| served.standing == 0) {
        form = form.without(|field| field == "recorded");
    } else if is_new_offer {
        form = form.replaced("recorded", true);
    }
    // Another sample or another reused run takes the scorers that came with it off the list.
    if action == Some(Action::Propose) && plan_form::scorer(&form, &choices.scorers).is_err() {
        form = form.replaced("scorer", scorer.scorer.rubric_digest);
    }
    if action == Some(Action::Propose) || last_proposal.is_none() {
        form = propose(form, "scorer", scorer.scorer.rubric_digest.to_string());
        if let Some(shown_for) = bar_case_count {
            let is_proposed = |form: &Form, case_count| {
                bar_form::rule(form, comparison.kind).is_ok_and(|rule| StopEarly::is_proposed(&rule, case_count))
            };
            let follows_proposal = plan_form::stops_early(&form) == is_proposed(&form, shown_for.into());
            form = bar_form::follow_proposal(form, comparison.kind, shown_for.into(), sample.case_count);
            if follows_proposal {
                let stops_early = is_proposed(&form, sample.case_count);
                form = with_stop_early(form, stops_early);
            }
        }
        form = form.replaced("bar_case_count", sample.case_count);
        let ceiling = proposed_ceiling(&visit, &comparison, &form).await.map(NanoUsd::plain).unwrap_or_default();
        form = propose(form.or("ceiling", &ceiling), "ceiling", ceiling);
    }

    if action == Some(Action::Accept) && !form.get("ceiling").is_empty() {
        return redirect(frame.urls.preflight(&comparison.comparison_id, &plan_form::query(&form, &[])));
    }

    let revision = picked.candidate.map_or(Some(candidate), |picked| choices.revision_of(picked.0));
    let changes = match revision {
        Some(revision) => drafts::changes(app, access, live.draft_revision, revision).await?,
        None => Vec::new(),
    };
    let sentence = bar_form::rule(&form, comparison.kind)
        .and_then(|rule| rule.validate(comparison.kind, sample.case_count).map(|()| rule.sentence(sample.case_count)));
    let scorer = plan_form::scorer(&form, &choices.scorers).ok().cloned();
    let remaining = budget::get(app, access).await?.remaining_nano_usd;
    let frame = visit.frame;
    render(BuilderPage { frame, form, comparison, live, choices, changes, sentence, scorer, remaining, served })
}

fn with_stop_early(form: Form, is_ticked: bool) -> Form {
    if is_ticked { form.replaced("stop_early", true) } else { form.without(|name| name == "stop_early") }
}

/// A field that still holds the last proposal follows the new one. What a person typed stays.
pub fn propose(form: Form, field: &str, value: String) -> Form {
    let last = format!("proposed_{field}");
    let form = if form.has(&last, form.get(field)) { form.replaced(field, &value) } else { form };
    form.replaced(&last, value)
}

/// Returns what the plan as it stands could need. A plan that cannot be priced gets no proposal, and says why when it
/// is sent.
async fn proposed_ceiling(visit: &Visit, comparison: &Comparison, form: &Form) -> Option<NanoUsd> {
    let request = plan_form::request(visit, comparison, &form.clone().replaced("ceiling", 1)).await.ok()?;
    let ceiling = plans::proposed_ceiling(&visit.app, &visit.access, comparison.comparison_id, &request).await;
    Some(ceiling.ok()??.nano())
}

async fn submit(visit: Visit, Id(id): Id<ComparisonId>, form: Form) -> Reply {
    let comparison = comparisons::get(&visit.app, &visit.access, id).await?;
    let action = form.parse::<BuilderFields>()?.action;
    if action == Some(Action::EditChecks) {
        return redirect(format!("{}?comparison={id}&{}", visit.frame.urls.new_scorer(), plan_form::query(&form, &[])));
    }
    if action != Some(Action::Plan) {
        return page(visit, comparison, form).await;
    }
    match plan_form::request(&visit, &comparison, &form).await {
        Ok(_) => redirect(visit.frame.urls.preflight(&id, &plan_form::query(&form, &[]))),
        Err(error) => form.refused(error, |form| page(visit, comparison, form)).await,
    }
}

async fn try_another(Visit { app, access, frame }: Visit, Path(run): Path<RunRef>) -> Reply {
    let form = plan_form::from_request(&starts::plan_after(&app, &access, run).await?);
    redirect(format!("{}?{}", frame.urls.builder(&run.comparison), plan_form::query(&form, &["candidate", "ceiling"])))
}
