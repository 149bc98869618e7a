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
        providers::{connections, views::ConnectionView},
    },
    portal::{Form, Frame, Reply, Visit, done, filters, providers::model_choice::ModelChoice, render},
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct TrialFields {
    try_answer: String,
    try_label: String,
}

/// Holds what the try-it box shows. It is empty until an answer is typed.
pub struct Tried(pub Option<Result<MatchResult, Refusal>>);

impl Tried {
    pub fn read(access: &Access, form: &Form, settings: Option<MatchSettings>) -> Result<Self, Refusal> {
        let TrialFields { try_answer: answer, try_label: label } = form.parse()?;
        let attempt = settings.filter(|_| !answer.is_empty()).map(|settings| MatchAttempt { settings, answer, label });
        Ok(Self(attempt.map(|attempt| scorers::try_match(access, attempt).map_err(Error::into_refusal))))
    }
}

#[derive(Template)]
#[template(path = "scorers/match.html")]
struct MatchPage {
    frame: Frame,
    form: Form,
    tried: Tried,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct MatchForm {
    name: String,
    part: Part,
    pattern: String,
    pointer: String,
    compare: Compare,
}

/// This is the part of an answer that is compared.
#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Part {
    #[default]
    Whole,
    Pattern,
    Pointer,
    Tool,
}

impl MatchForm {
    fn settings(&self) -> MatchSettings {
        MatchSettings {
            pattern: (self.part == Part::Pattern).then(|| self.pattern.clone()),
            pointer: (self.part == Part::Pointer).then(|| self.pointer.clone()),
            tool: self.part == Part::Tool,
            compare: self.compare,
        }
    }
}

pub async fn match_page(Visit { access, frame, .. }: Visit, form: Form) -> Reply {
    access.require(Permission::TestsRun)?;
    let form = form.or("part", "pattern");
    let settings = form.parse::<MatchForm>()?.settings();
    render(MatchPage { frame, tried: Tried::read(&access, &form, Some(settings))?, form })
}

pub async fn save_match(visit: Visit, form: Form) -> Reply {
    if !form.asks_to_save()? {
        return match_page(visit, form).await;
    }
    let typed: MatchForm = form.parse()?;
    let new = NewScorer {
        settings: Some(typed.settings()),
        name: typed.name,
        judge: None,
        checks: Vec::new(),
        controls: None,
    };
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
    /// Each of these has a confirmed model.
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

#[derive(Default, Deserialize)]
#[serde(default)]
struct JudgeForm {
    name: String,
    model: Option<ModelChoice>,
    rubric: String,
    max_output_tokens: Option<u32>,
    max_answer_bytes: Option<u32>,
    grant: bool,
}

async fn prepare_judge(Visit { app, access, .. }: &Visit, form: &Form) -> Result<OfferedScorer, Error> {
    let JudgeForm { name, model, rubric, max_output_tokens, max_answer_bytes, grant } = form.parse()?;
    let unchosen = Refusal::invalid("Choose the judge's model.").at("model");
    let ModelChoice { connection_id, model } = model.ok_or(unchosen)?;
    let judge = JudgeChoice { connection_id, model, rubric: Some(rubric), max_output_tokens, max_answer_bytes };
    let new = NewScorer {
        name,
        settings: None,
        judge: Some(judge),
        checks: Vec::new(),
        controls: Some(form.parse::<Controls>()?),
    };
    let offer = scorers::prepare(app, access, new).await?;
    if let Some(judge) = offer.scorer.judge.as_ref().filter(|_| grant) {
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
