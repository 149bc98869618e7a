//! The page that builds a scorer, from nothing, from a saved one, or from the one in a run's plan.

use askama::Template;
use serde::Deserialize;
use switchproof_domain::{
    cases::sample::ComparisonKind,
    grading::{
        check::{CheckKind, MOST_CHECKS},
        controls::Controls,
        judge::JudgeMode,
    },
    id::{ComparisonId, ScorerId},
    providers::connection::Purpose,
    refusal::{Code, Refusal},
    require,
    team::permission::Permission,
};

use super::{
    check_form::{self, CheckRow, KINDS},
    judge_form::{self, JUDGED},
    trial::{Grading, JudgeStep, TrialBox},
};
use crate::{
    app::{
        Paging, Result,
        cases::{self, CaseFilter},
        grading::scorers::{self, NewScorer, OfferedScorer},
        preparation,
        providers::{connections, views::ConnectionView},
        runs::comparisons,
    },
    portal::{
        Form, Frame, Id, Reply, Saved, Visit, done, filters, providers::model_choice::ModelChoice, render,
        runs::builder::plan_form,
    },
};

#[derive(Template)]
#[template(path = "scorers/editor.html")]
struct EditorPage {
    frame: Frame,
    form: Form,
    title: &'static str,
    rows: Vec<CheckRow>,
    has_judge: bool,
    /// Each of these has a confirmed model.
    connections: Vec<ConnectionView>,
    origin: Origin,
    trial: TrialBox,
}

/// Says where the scorer came from, which decides what saving it does.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
struct Origin {
    /// This is the saved scorer that is being edited.
    replaces: Option<ScorerId>,
    /// The form carries a plan for this comparison, and leads back to its builder.
    comparison: Option<ComparisonId>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Buttons {
    add: Option<CheckKind>,
    remove: Option<u16>,
    remove_judge: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SaveFields {
    name: String,
    grant: bool,
    keep_earlier: bool,
}

impl EditorPage {
    fn lacks_a_grant(&self) -> bool {
        self.connections.iter().any(|connection| !connection.grants.contains(&Purpose::Judge))
    }

    fn has_no_grant(&self) -> bool {
        !self.connections.iter().any(|connection| connection.grants.contains(&Purpose::Judge))
    }

    fn has_room(&self) -> bool {
        self.rows.len() < MOST_CHECKS
    }

    /// An edited judge keeps its controls, and its own page changes them.
    fn asks_for_controls(&self) -> bool {
        self.origin.replaces.is_none() && self.origin.comparison.is_none()
    }

    fn plan_fields(&self) -> Vec<(String, String)> {
        plan_form::fields(&self.form).collect()
    }

    fn builder_url(&self) -> Option<String> {
        let builder = self.frame.urls.builder(&self.origin.comparison?);
        Some(format!("{builder}?{}", plan_form::query(&self.form, &[])))
    }
}

pub async fn new(visit: Visit, form: Form) -> Reply {
    visit.access.require(Permission::TestsRun)?;
    let Some(id) = form.parse::<Origin>()?.comparison else { return page(visit, form).await };
    let comparison = comparisons::get(&visit.app, &visit.access, id).await?;
    let offer = plan_form::chosen_scorer(&visit, &comparison, &form).await?;
    page(visit, with_scorer(form, &offer).or("name", format!("Checks for {}", comparison.name))).await
}

pub async fn new_judge(visit: Visit, form: Form) -> Reply {
    let with_notes = CaseFilter { gradable_as: Some(ComparisonKind::Judged), ..CaseFilter::default() };
    let has_notes = cases::count(&visit.app, &visit.access, &with_notes).await? > 0;
    let mode = if has_notes { JudgeMode::Notes } else { JudgeMode::Pairwise };
    page(visit, form.with(JUDGED, true).or("mode", mode)).await
}

pub async fn edit(visit: Visit, Id(id): Id<ScorerId>) -> Reply {
    let offer = scorers::get(&visit.app, &visit.access, id).await?;
    let form = with_scorer(saved_name(&offer).form(), &offer).with("replaces", id);
    // A definition that pins a judge or an endpoint can run only while a saved scorer has it.
    let form = if offer.scorer.scorer().sends_content_away() { form.with("keep_earlier", true) } else { form };
    page(visit, form).await
}

/// Only its name can change: other settings make another scorer.
fn saved_name(offer: &OfferedScorer) -> Saved {
    Saved::new(Form::default().with("name", &offer.name))
}

/// Refuses once if the edited scorer was renamed, replaced or retired meanwhile.
async fn catch_up(Visit { app, access, .. }: &Visit, form: &mut Form) -> Result<()> {
    let Some(id) = form.parse::<Origin>()?.replaces else { return Ok(()) };
    let on_offer = scorers::list(app, access, Paging::ALL).await?.items;
    if let Some(earlier) = on_offer.iter().find(|offer| offer.id == Some(id)) {
        return Ok(form.catch_up(&saved_name(earlier))?);
    }
    *form = form.clone().without(|field| field == "replaces");
    let detail = "Someone replaced or retired this scorer while you had it open, so nothing is saved yet. \
                  Saving again adds yours as a new one.";
    Err(Refusal::new(Code::VersionConflict, detail).into())
}

fn with_scorer(form: Form, offer: &OfferedScorer) -> Form {
    let scorer = offer.scorer.scorer();
    let form = scorer.checks().into_iter().fold(form, check_form::with_check);
    scorer.judge().into_iter().fold(form, judge_form::with_judge)
}

fn grading(form: &Form) -> Result<Grading, Refusal> {
    Ok(Grading { checks: check_form::read(form)?, judge: judge_form::read(form)? })
}

async fn page(visit: Visit, form: Form) -> Reply {
    visit.access.require(Permission::TestsRun)?;
    let origin: Origin = form.parse()?;
    let rows = check_form::rows(&form)?;
    let has_judge = judge_form::is_present(&form);
    let title = match origin.replaces {
        Some(_) => "Edit a scorer",
        None if has_judge && rows.is_empty() => "New judge",
        None => "New scorer",
    };
    let mut connections = connections::list_with_archived(&visit.app, &visit.access, Paging::ALL).await?.items;
    connections.retain(|connection| connection.is_offered(form.get("model")));
    let trial = TrialBox::read(&visit, &form, grading(&form)).await?;
    let form = form.or("mode", JudgeMode::Notes);
    let proposed_rubric = judge_form::mode(&form)?.default_rubric().unwrap_or_default();
    let form = judge_form::with_controls(form.or("rubric", proposed_rubric), &Controls::default());
    render(EditorPage { frame: visit.frame, form, title, rows, has_judge, connections, origin, trial })
}

pub async fn submit(visit: Visit, mut form: Form) -> Reply {
    if !form.asks_to_save()? {
        let form = rearranged(form)?;
        return page(visit, form).await;
    }
    let offer = match save(&visit, &mut form).await {
        Ok(offer) => offer,
        Err(error) => return form.refused(error, |form| page(visit, form)).await,
    };
    let urls = visit.frame.urls;
    match form.parse::<Origin>()?.comparison {
        Some(comparison) => {
            let plan = plan_form::query(&form.replaced("scorer", offer.scorer.rubric_digest), &[]);
            done(format!("{}?{plan}", urls.builder(&comparison)), format!("This run is graded by “{}”.", offer.name))
        }
        None => {
            let message = format!("Saved. A {} comparison can now choose it.", offer.kind);
            done(offer.id.map_or(urls.scorers(), |id| urls.scorer(&id)), message)
        }
    }
}

fn rearranged(form: Form) -> Result<Form, Refusal> {
    let form = judge_form::with_rubric_for_mode(form);
    Ok(match form.parse()? {
        Buttons { add: Some(CheckKind::Judge), .. } => form.replaced(JUDGED, true),
        Buttons { add: Some(kind), .. } => check_form::add(form, kind).0,
        Buttons { remove: Some(key), .. } => check_form::remove(form, key),
        Buttons { remove_judge: true, .. } => form.without(|name| name == JUDGED),
        _ => form,
    })
}

async fn save(visit: &Visit, form: &mut Form) -> Result<OfferedScorer> {
    catch_up(visit, form).await?;
    let Visit { app, access, .. } = visit;
    let SaveFields { name, grant, keep_earlier } = form.parse()?;
    let Grading { checks, judge } = grading(form)?;
    let typed_controls = judge.is_some() && form.all("question").next().is_some();
    let controls = typed_controls.then(|| form.parse::<Controls>()).transpose()?;
    let controls = controls.filter(|controls| *controls != Controls::default());
    let new = NewScorer { name: name.clone(), settings: None, checks, judge, controls };
    let origin: Origin = form.parse()?;
    let offer = match origin.replaces {
        Some(earlier) => scorers::revise(app, access, earlier, new, keep_earlier).await?,
        None => scorers::prepare(app, access, new).await?,
    };
    if let Some(judge) = offer.scorer.judge.as_ref().filter(|_| grant) {
        preparation::grant_judging(&visit.app, &visit.access, judge.connection_id).await?;
    }
    // A plan only needs the settings, under whichever name they were saved first.
    let taken = format!("“{}” already has these settings, so there is nothing new to save.", offer.name);
    require!(offer.name == name.trim() || origin.comparison.is_some(), Refusal::new(Code::AlreadyExists, taken));
    Ok(offer)
}
