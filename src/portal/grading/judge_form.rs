//! A judge and its controls as form fields.

use serde::Deserialize;
use switchproof_domain::{
    grading::{
        controls::Controls,
        judge::{Judge, JudgeChoice},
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
    rubric: String,
    max_output_tokens: Option<u32>,
    max_answer_bytes: Option<u32>,
}

pub fn is_present(form: &Form) -> bool {
    form.has(JUDGED, true)
}

pub fn read(form: &Form) -> Result<Option<JudgeChoice>, Refusal> {
    if !is_present(form) {
        return Ok(None);
    }
    let Fields { model, rubric, max_output_tokens, max_answer_bytes } = form.parse()?;
    let unchosen = || Refusal::invalid("Choose the judge's model.").at("model");
    let ModelChoice { connection_id, model } = model.ok_or_else(unchosen)?;
    Ok(Some(JudgeChoice { connection_id, model, rubric: Some(rubric), max_output_tokens, max_answer_bytes }))
}

pub fn with_judge(form: Form, judge: &Judge) -> Form {
    form.with(JUDGED, true)
        .with("model", ModelChoice::new(&judge.connection_id, &judge.model))
        .with("rubric", &judge.rubric)
        .with("max_output_tokens", judge.max_output_tokens)
        .with("max_answer_bytes", judge.max_answer_bytes)
}

/// Fills in each part of the controls that the form does not hold yet.
pub fn with_controls(form: Form, controls: &Controls) -> Form {
    let Controls { question, reference_notes, right, paraphrase, wrong } = controls;
    let form = form.or("question", question).or("reference_notes", reference_notes);
    form.or("right", right).or("paraphrase", paraphrase).or("wrong", wrong)
}
