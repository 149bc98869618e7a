//! What some cases hold, as far as it decides how models are compared on them.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    CheckedCase,
    sample::ComparisonKind,
    served::{ServedPin, model_as_asked},
};
use crate::{
    grading::{judge::JudgeMode, question::Expected},
    providers::chat::ChatRequest,
    runs::shortlists::suggestion::Lengths,
};

const CASES_MEASURED: usize = 64;
/// A prompt that listed more labels than this would be mostly list.
const MOST_LABELS_LISTED: usize = 200;
/// Two models will hardly agree to the letter on a longer answer.
const MOST_WORDS_OF_A_LABEL: usize = 6;
const ASKS_FOR_A_LABEL: &str = "Classify the message. Reply with exactly one of these labels, and nothing else: ";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grading {
    Checks,
    Judge(JudgeMode),
}

impl Grading {
    pub fn kind(self) -> ComparisonKind {
        if self == Self::Checks { ComparisonKind::Labeled } else { ComparisonKind::Judged }
    }
}

pub struct SurveyedCase<'a> {
    pub route: &'a str,
    pub request: ChatRequest,
    pub label: Option<&'a str>,
    pub expected: Option<&'a str>,
    pub has_notes: bool,
    pub served: Option<&'a ServedPin>,
}

/// Takes the cases one at a time, so that they are never all in memory.
#[derive(Default)]
pub struct Survey {
    pub case_count: usize,
    pub routes: BTreeSet<String>,
    /// No request allows itself more output tokens than this.
    pub output_limit: i64,
    /// Some request has a system prompt, tools or a response format of its own.
    pub has_instructions: bool,
    pub lengths: Lengths,
    measures_every: usize,
    keyed: usize,
    /// These keys are sentences, which only a judge can hold an answer against.
    prose: usize,
    noted: usize,
    labeled: usize,
    labels: BTreeSet<String>,
    served_by: BTreeMap<String, usize>,
}

impl Survey {
    /// Knowing how many cases will come, it can measure a few from all over them.
    pub fn expecting(case_count: usize) -> Self {
        Self { measures_every: case_count.div_ceil(CASES_MEASURED), ..Self::default() }
    }

    pub fn of(cases: &[CheckedCase]) -> Self {
        let mut survey = Self::expecting(cases.len());
        for case in cases {
            survey.add(SurveyedCase {
                route: &case.route,
                request: case.request(),
                label: case.expected_label.as_deref(),
                expected: case.expected.as_deref(),
                has_notes: case.reference_notes.is_some(),
                served: case.served.as_ref().map(|served| &served.pin),
            });
        }
        survey
    }

    pub fn add(&mut self, SurveyedCase { route, request, label, expected, has_notes, served }: SurveyedCase) {
        let chat = request.in_chat_shape();
        let offers_tools = chat.get("tools").is_some();
        self.has_instructions |=
            offers_tools || chat.get("response_format").is_some() || !request.system_prompt().trim().is_empty();
        drop(chat);
        if let Some(key) = label.or(expected) {
            let is_long = key.split_whitespace().nth(MOST_WORDS_OF_A_LABEL).is_some();
            self.keyed += 1;
            self.prose += usize::from(is_long && !offers_tools && Expected::read(key) == Expected::Text);
        }
        self.noted += usize::from(has_notes || expected.is_some());
        self.labeled += usize::from(label.is_some());
        if self.labels.len() <= MOST_LABELS_LISTED {
            self.labels.extend(label.map(|label| label.trim().to_owned()));
        }
        if let Some(model) = served.and_then(|served| served.model.as_deref()) {
            *self.served_by.entry(model_as_asked(model, route).to_owned()).or_default() += 1;
        }
        self.routes.insert(route.to_owned());
        self.output_limit = self.output_limit.max(request.output_limit().unwrap_or(0));
        if self.case_count.is_multiple_of(self.measures_every) {
            self.lengths.add(route, request, served, expected.or(label));
        }
        self.case_count += 1;
    }

    /// Checks are free and exact, so they are proposed wherever most cases have a key that they can read.
    pub fn grading(&self) -> Grading {
        let are_classes = self.labels.len() <= MOST_LABELS_LISTED && self.labels.len() * 2 <= self.labeled;
        let are_checkable = self.prose * 2 < self.keyed || (are_classes && self.labeled > 0);
        if self.has_answer_keys() && are_checkable { Grading::Checks } else { Grading::Judge(self.judge_mode()) }
    }

    pub fn has_answer_keys(&self) -> bool {
        self.is_most(self.keyed)
    }

    pub fn judge_mode(&self) -> JudgeMode {
        if self.is_most(self.noted) { JudgeMode::Notes } else { JudgeMode::Pairwise }
    }

    fn is_most(&self, count: usize) -> bool {
        count * 2 >= self.case_count
    }

    /// Returns the model that served the most answers.
    pub fn served_model(&self) -> Option<&str> {
        self.served_by.iter().max_by_key(|(_, count)| **count).map(|(model, _)| model.as_str())
    }

    /// Proposes a prompt for bare inputs with labels, which no model could guess.
    pub fn prompt_for_labels(&self) -> Option<String> {
        let is_listable = (2..=MOST_LABELS_LISTED).contains(&self.labels.len());
        let is_bare = !self.has_instructions && self.served_by.is_empty() && self.grading() == Grading::Checks;
        // Labels that never repeat are each question's own answer, and listing them would give those away.
        (is_listable && is_bare && self.labels.len() * 10 <= self.labeled * 9).then(|| {
            let labels = Vec::from_iter(self.labels.iter().map(String::as_str)).join(", ");
            format!("{ASKS_FOR_A_LABEL}{labels}")
        })
    }

    /// Says whether this prompt was proposed for another file, and lists none of these cases' labels.
    pub fn is_misled_by(&self, prompt: &str) -> bool {
        let listed = prompt.strip_prefix(ASKS_FOR_A_LABEL);
        listed.is_some_and(|listed| !listed.split(", ").any(|label| self.labels.contains(label)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cases::CaseDraft;

    fn survey(key: impl Fn(usize, CaseDraft) -> CaseDraft) -> Survey {
        let case = |number| key(number, CaseDraft::from_prompt(&format!("Question {number}"))).check().unwrap();
        Survey::of(&(0..10).map(case).collect::<Vec<_>>())
    }

    fn labeled(label: impl Fn(usize) -> Option<String>) -> Survey {
        survey(|number, case| CaseDraft { expected_label: label(number), ..case })
    }

    #[test]
    fn keys_that_can_be_checked_are_checked_and_sentences_are_judged() {
        let sentence = |number| Some(format!("You can find answer {number} on the settings page."));
        let expecting = |text: &str| survey(|_, case| CaseDraft { expected: Some(text.to_owned()), ..case }).grading();
        assert_eq!(labeled(|number| (number > 2).then(|| "refund".to_owned())).grading(), Grading::Checks);
        assert_eq!(labeled(|number| sentence(number % 2)).grading(), Grading::Checks);
        assert_eq!(expecting(r#"{"a": "one two three four five six seven"}"#), Grading::Checks);
        assert_eq!(expecting("It is on the settings page, under your name."), Grading::Judge(JudgeMode::Notes));
        assert_eq!(labeled(sentence).grading(), Grading::Judge(JudgeMode::Pairwise));
        assert_eq!(
            labeled(|number| (number < 2).then(|| "refund".to_owned())).grading().kind(),
            ComparisonKind::Judged
        );
    }

    #[test]
    fn a_prompt_lists_classes_and_never_the_answers_to_a_quiz() {
        let classes = labeled(|number| Some(["refund", "card"][number % 2].to_owned()));
        assert!(classes.prompt_for_labels().unwrap().ends_with(": card, refund"));
        assert_eq!(labeled(|number| Some(number.to_string())).prompt_for_labels(), None);
    }
}
