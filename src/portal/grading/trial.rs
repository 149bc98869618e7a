//! The box in which a scorer is tried on one answer, whether or not it has been saved.

use serde::Deserialize;
use switchproof_domain::{
    cases::filter::CaseFilter,
    grading::{
        check::Check,
        judge::{JudgeChoice, JudgeMode},
        question::Expected,
    },
    id::{CaseId, ComparisonId},
    providers::chat::Answer,
    refusal::Refusal,
    require,
};

use crate::{
    app::{
        Error, Paging, Result, cases,
        grading::{
            attempts::{self, Attempt, StoredAnswer},
            trials::{self, ChecksTrial, ChecksTrialResult, JudgeTrial, JudgeTrialResult},
        },
        money::purchases::{Approval, Quote},
        runs::samples,
    },
    portal::{Form, Visit, even_if_blank},
    system::new_token,
};

const CASES_OFFERED: u32 = 50;
const TYPED: &str = "typed";

/// Holds what is to be tried, as it stands in a form or in a saved scorer.
pub struct Grading {
    pub checks: Vec<Check>,
    pub judge: Option<JudgeChoice>,
}

pub struct TrialBox {
    /// Each comes with the start of its question.
    pub cases: Vec<(CaseId, String)>,
    pub case: Option<CaseId>,
    /// Each stored answer to the chosen case has its field's value and its words here.
    pub stored: Vec<(String, String)>,
    /// This is the value of the stored answer that is chosen, or else of the typed one.
    pub source: String,
    /// A pairwise judge needs a second answer to compare the tried one with.
    pub asks_for_rival: bool,
    pub tried: Option<Result<Tried, Refusal>>,
    pub idempotency_key: String,
}

pub struct Tried {
    /// A typed answer is in its field already.
    pub stored_answer: Option<String>,
    pub checks: Option<ChecksTrialResult>,
    pub judge: Option<JudgeStep>,
}

pub enum JudgeStep {
    Quoted(Quote),
    Answered(JudgeTrialResult),
    Refused(Refusal),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    #[serde(rename = "try")]
    pressed: Option<Pressed>,
    /// The cases of this sample are offered first.
    comparison: Option<ComparisonId>,
    sample: Option<i64>,
    try_search: Option<String>,
    /// Blank chooses no case. Until the field has been sent, the first case is chosen.
    #[serde(deserialize_with = "even_if_blank")]
    try_case: Option<Option<CaseId>>,
    try_source: String,
    try_expected: Option<String>,
    try_rival: Option<String>,
    try_answer: String,
    try_calls: String,
    /// This is the most that the page said the judge could cost.
    quoted_nano_usd: Option<i64>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Pressed {
    Checks,
    Judge,
}

impl TrialBox {
    pub async fn read(visit: &Visit, form: &Form, grading: Result<Grading, Refusal>) -> Result<Self> {
        let fields: Fields = form.parse()?;
        let cases = offered_cases(visit, &fields).await?;
        let first = cases.first().map(|(id, _)| *id);
        let case = match fields.try_case {
            Some(Some(chosen)) if cases.iter().any(|(id, _)| *id == chosen) => Some(chosen),
            Some(None) if fields.try_search.is_none() => None,
            _ => first,
        };
        let stored = match case {
            Some(case) => attempts::stored_answers(&visit.app, &visit.access, case).await?,
            None => Vec::new(),
        };
        let answers = stored.iter().map(|(answer, _)| *answer);
        let chosen = answers.clone().find(|answer| value(answer) == fields.try_source);
        let source = chosen.or(answers.clone().next()).filter(|_| fields.try_source != TYPED);

        let judge = grading.as_ref().ok().and_then(|grading| grading.judge.as_ref());
        let asks_for_rival = case.is_some() && judge.is_some_and(|judge| judge.mode == JudgeMode::Pairwise);
        let mut tried = None;
        if fields.pressed.is_some() {
            let trying = async { run(visit, form, &fields, grading?, fields.attempt(case, source)?).await };
            tried = Some(trying.await.map_err(Error::into_refusal));
        }
        Ok(Self {
            cases,
            case,
            stored: stored.iter().map(|(answer, words)| (value(answer), words.clone())).collect(),
            source: source.as_ref().map_or_else(|| TYPED.to_owned(), value),
            asks_for_rival,
            tried,
            idempotency_key: new_token(),
        })
    }

    pub fn is_case(&self, case: &CaseId) -> bool {
        self.case == Some(*case)
    }
}

fn value(answer: &StoredAnswer) -> String {
    format!("{} {}", answer.run_id, answer.arm_ordinal.name())
}

async fn offered_cases(Visit { app, access, frame }: &Visit, fields: &Fields) -> Result<Vec<(CaseId, String)>> {
    if !frame.can_read_content() {
        return Ok(Vec::new());
    }
    let paging = Paging::first(CASES_OFFERED);
    if let (Some(comparison), Some(version), None) = (fields.comparison, fields.sample, &fields.try_search) {
        let cases = samples::get(app, access, comparison, version, paging).await?.cases;
        return Ok(cases.into_iter().map(|case| (case.case_id, case.preview.unwrap_or_default())).collect());
    }
    let filter = CaseFilter { search: fields.try_search.clone(), ..CaseFilter::default() };
    let cases = cases::list(app, access, &filter, paging).await?.items;
    Ok(cases.into_iter().map(|case| (case.case_id, case.preview.unwrap_or_default())).collect())
}

impl Fields {
    fn attempt(&self, case_id: Option<CaseId>, stored: Option<StoredAnswer>) -> Result<Attempt, Refusal> {
        let expected = if case_id.is_some() { self.try_rival.clone() } else { self.try_expected.clone() };
        let answer = stored.is_none().then(|| self.typed_answer()).transpose()?;
        Ok(Attempt { case_id, expected, answer, stored })
    }

    fn typed_answer(&self) -> Result<Answer, Refusal> {
        let tool_calls = match Expected::read(&self.try_calls) {
            Expected::ToolCalls(calls) => calls,
            _ => {
                let how = r#"Write the tool calls like [{"name": "refund", "arguments": {"order": 7}}]."#;
                require!(self.try_calls.trim().is_empty(), Refusal::invalid(how));
                Vec::new()
            }
        };
        Ok(Answer { text: self.try_answer.clone(), tool_calls })
    }
}

async fn run(visit: &Visit, form: &Form, fields: &Fields, grading: Grading, attempt: Attempt) -> Result<Tried> {
    let Grading { checks, judge } = grading;
    let mut tried = Tried { stored_answer: None, checks: None, judge: None };
    if attempt.stored.is_some() {
        tried.stored_answer = Some(attempts::answer_text(&visit.app, &visit.access, attempt.clone()).await?);
    }
    if !checks.is_empty() || judge.is_none() {
        let trial = ChecksTrial { checks, attempt: attempt.clone() };
        tried.checks = Some(trials::try_checks(&visit.app, &visit.access, trial).await?);
    }
    if let Some(judge) = judge.filter(|_| visit.frame.can_test()) {
        let step = judge_step(visit, form, fields, JudgeTrial { judge, attempt }).await;
        tried.judge = Some(step.unwrap_or_else(|error| JudgeStep::Refused(error.into_refusal())));
    }
    Ok(tried)
}

/// The form may have changed since its button named a cost. If that raised the cost, the new one is shown first.
async fn judge_step(
    Visit { app, access, .. }: &Visit,
    form: &Form,
    fields: &Fields,
    trial: JudgeTrial,
) -> Result<JudgeStep> {
    let quote = trials::quote_judge(app, access, trial.clone()).await?;
    let is_as_quoted = quote.maximum_nano_usd.map(|most| most.0) <= fields.quoted_nano_usd;
    if fields.pressed != Some(Pressed::Judge) || !is_as_quoted {
        return Ok(JudgeStep::Quoted(quote));
    }
    Ok(JudgeStep::Answered(trials::try_judge(app, access, trial, form.parse::<Approval>()?).await?))
}
