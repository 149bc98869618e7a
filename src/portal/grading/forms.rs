//! The forms for a new label match and a new judge, and the box in which a match is tried.

use askama::Template;
use serde::Deserialize;
use switchproof_domain::{
    grading::{
        controls::Controls,
        judge::{DEFAULT_RUBRIC, JudgeChoice},
        label::{Compare, MatchSettings},
    },
    providers::connection::Purpose,
    refusal::Refusal,
    team::permission::Permission,
};

use crate::{
    app::{
        Access, Error, Paging,
        grading::scorers::{self, MatchAttempt, MatchResult, NewScorer, OfferedScorer},
        providers::connections::{self, ConnectionView},
    },
    portal::{Form, Frame, Reply, Visit, done, filters, render},
};

/// What the try-it box shows. It is empty until an answer is typed.
pub struct Tried(pub Option<Result<MatchResult, Refusal>>);

impl Tried {
    pub fn of(access: &Access, form: &Form, settings: Option<MatchSettings>) -> Self {
        let (answer, label) = (form.get("try_answer").to_owned(), form.get("try_label").to_owned());
        let attempt = settings.filter(|_| !answer.is_empty()).map(|settings| MatchAttempt { settings, answer, label });
        Self(attempt.map(|attempt| scorers::try_match(access, attempt).map_err(Error::into_refusal)))
    }
}

#[derive(Template)]
#[template(path = "scorers/match.html")]
struct MatchPage {
    frame: Frame,
    form: Form,
    tried: Tried,
}

fn settings(form: &Form) -> MatchSettings {
    let part = |name| form.has("part", name).then(|| form.get(name).to_owned());
    let compare = form.get("compare").parse().unwrap_or(Compare::Text);
    MatchSettings { pattern: part("pattern"), pointer: part("pointer"), tool: form.has("part", "tool"), compare }
}

pub async fn match_page(Visit { access, frame, .. }: Visit, form: Form) -> Reply {
    access.require(Permission::TestsRun)?;
    let form = form.or("part", "pattern");
    render(MatchPage { frame, tried: Tried::of(&access, &form, Some(settings(&form))), form })
}

pub async fn save_match(visit: Visit, form: Form) -> Reply {
    if !form.has("action", "save") {
        return match_page(visit, form).await;
    }
    let name = form.get("name").to_owned();
    let new = NewScorer { name, settings: Some(settings(&form)), judge: None, controls: None };
    match scorers::prepare(&visit.app, &visit.access, new).await {
        Ok(_) => done(visit.frame.urls.scorers(), "Saved. A labeled comparison can now choose it."),
        Err(error) => form.refused(error, |form| match_page(visit, form)).await,
    }
}

#[derive(Template)]
#[template(path = "scorers/judge.html")]
struct JudgePage {
    frame: Frame,
    form: Form,
    /// Those with a confirmed model.
    connections: Vec<ConnectionView>,
}

impl JudgePage {
    fn lacks_a_grant(&self) -> bool {
        self.connections.iter().any(|connection| !connection.grants.contains(&Purpose::Judge))
    }

    fn has_no_grant(&self) -> bool {
        !self.connections.iter().any(|connection| connection.grants.contains(&Purpose::Judge))
    }
}

pub async fn judge_page(Visit { app, access, frame }: Visit, form: Form) -> Reply {
    access.require(Permission::TestsRun)?;
    let mut connections = connections::list(&app, &access, Paging::ALL).await?.items;
    connections.retain(|connection| !connection.bounds.is_empty());
    let Controls { question, reference_notes, right, paraphrase, wrong } = Controls::default();
    let form = form.or("rubric", DEFAULT_RUBRIC).or("question", question).or("reference_notes", reference_notes);
    let form = form.or("right", right).or("paraphrase", paraphrase).or("wrong", wrong);
    render(JudgePage { frame, form, connections })
}

fn new_judge(form: &Form) -> Result<NewScorer, Refusal> {
    #[derive(Deserialize)]
    struct Limits {
        max_output_tokens: Option<u32>,
        max_answer_bytes: Option<u32>,
    }

    let text = |name| form.get(name).to_owned();
    let Limits { max_output_tokens, max_answer_bytes } = form.parse()?;
    let (connection, model) =
        form.get("model").split_once(' ').ok_or_else(|| Refusal::invalid("Choose the judge's model.").at("model"))?;
    let (connection_id, model, rubric) = (connection.parse()?, model.to_owned(), Some(text("rubric")));
    let controls = Controls {
        question: text("question"),
        reference_notes: text("reference_notes"),
        right: text("right"),
        paraphrase: text("paraphrase"),
        wrong: text("wrong"),
    };
    let judge = JudgeChoice { connection_id, model, rubric, max_output_tokens, max_answer_bytes };
    Ok(NewScorer { name: text("name"), settings: None, judge: Some(judge), controls: Some(controls) })
}

async fn prepare_judge(Visit { app, access, .. }: &Visit, form: &Form) -> Result<OfferedScorer, Error> {
    let offer = scorers::prepare(app, access, new_judge(form)?).await?;
    if let Some(judge) = offer.scorer.judge.as_ref().filter(|_| form.has("grant", true)) {
        let grants = connections::get(app, access, judge.connection_id).await?.grants;
        if !grants.contains(&Purpose::Judge) {
            connections::set_grants(app, access, judge.connection_id, [grants, vec![Purpose::Judge]].concat()).await?;
        }
    }
    Ok(offer)
}

pub async fn save_judge(visit: Visit, form: Form) -> Reply {
    match prepare_judge(&visit, &form).await {
        Ok(offer) => {
            let urls = visit.frame.urls;
            done(
                offer.id.map_or(urls.scorers(), |id| urls.scorer(&id)),
                "Saved. A judged comparison can now choose it.",
            )
        }
        Err(error) => form.refused(error, |form| judge_page(visit, form)).await,
    }
}
