//! A judge and its controls as form fields.

use serde::Deserialize;
use serde_json::json;
use switchproof_domain::{
    grading::{
        controls::Controls,
        judge::{Judge, JudgeChoice, JudgeMode},
    },
    refusal::Refusal,
};

use crate::portal::{Form, providers::model_choice::ModelChoice};

/// The form holds this field while its scorer has a judge.
pub const JUDGED: &str = "judged";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    model: Option<ModelChoice>,
    mode: JudgeMode,
    rubric: String,
    parameters: String,
    max_output_tokens: Option<u32>,
    max_answer_bytes: Option<u32>,
}

pub fn is_present(form: &Form) -> bool {
    form.has(JUDGED, true)
}

pub fn mode(form: &Form) -> Result<JudgeMode, Refusal> {
    #[derive(Deserialize)]
    struct Chosen {
        mode: JudgeMode,
    }

    Ok(form.parse::<Chosen>()?.mode)
}

/// One mode's default rubric must not follow a change to another mode.
fn is_a_default(rubric: &str) -> bool {
    JudgeMode::ALL.iter().any(|mode| mode.default_rubric() == Some(rubric.trim()))
}

/// Takes out a rubric that nobody wrote, so that the chosen mode's default is shown in its place.
pub fn with_rubric_for_mode(form: Form) -> Form {
    let rubric = form.get("rubric");
    if rubric.is_empty() || is_a_default(rubric) { form.without(|name| name == "rubric") } else { form }
}

pub fn read(form: &Form) -> Result<Option<JudgeChoice>, Refusal> {
    if !is_present(form) {
        return Ok(None);
    }
    let Fields { model, mode, rubric, parameters, max_output_tokens, max_answer_bytes } = form.parse()?;
    let unchosen = || Refusal::invalid("Choose the judge's model.").at("model");
    let ModelChoice { connection_id, model } = model.ok_or_else(unchosen)?;
    let rubric = (!is_a_default(&rubric)).then_some(rubric);
    let not_an_object =
        |_| Refusal::invalid(r#"Write them as a JSON object, like {"temperature": 0}."#).at("parameters");
    let parameters = Some(parameters.trim()).filter(|text| !text.is_empty()).unwrap_or("{}");
    let parameters = serde_json::from_str(parameters).map_err(not_an_object)?;
    Ok(Some(JudgeChoice { connection_id, model, mode, rubric, max_output_tokens, max_answer_bytes, parameters }))
}

pub fn with_judge(form: Form, judge: &Judge) -> Form {
    form.with(JUDGED, true)
        .with("model", ModelChoice::new(&judge.connection_id, &judge.model))
        .with("mode", judge.mode)
        .with("rubric", &judge.rubric)
        .with(
            "parameters",
            if judge.parameters.is_empty() { String::new() } else { json!(judge.parameters).to_string() },
        )
        .with("max_output_tokens", judge.max_output_tokens)
        .with("max_answer_bytes", judge.max_answer_bytes)
}

/// Fills in each part of the controls that the form does not hold yet.
pub fn with_controls(form: Form, controls: &Controls) -> Form {
    let Controls { question, reference_notes, right, paraphrase, wrong } = controls;
    let form = form.or("question", question).or("reference_notes", reference_notes);
    form.or("right", right).or("paraphrase", paraphrase).or("wrong", wrong)
}
