//! The checks that a live answer can be put to, having no answer key.

use super::{quality::can_agree, terms::Terms};
use crate::{
    cases::CaseDraft,
    grading::{
        check::{Check, CheckKind, CheckState},
        grader::{self, Grader},
        question::Question,
        scorer::Scorer,
    },
    providers::chat::{Answer, ChatRequest, Finish},
    refusal::Refusal,
};

const REQUEST_SCHEMA: Check = Check::Schema { schema: None };

pub struct LiveChecks {
    grader: Grader,
    reads_every_answer: bool,
    /// Live quality without a judge skips prose, so a release that turns to prose has to be caught here.
    fails_prose: bool,
}

impl LiveChecks {
    /// Takes the cited run's schema, pattern and length checks. Without any, an answer must fit its request's schemas.
    pub fn new(terms: &Terms, cited: Option<&Scorer>) -> Result<Self, Refusal> {
        let needs_no_key = |check: &Check| !check.kind().reads_answer_key() && check.kind() != CheckKind::Http;
        let mut checks: Vec<_> = cited.iter().flat_map(|scorer| scorer.checks()).filter(needs_no_key).collect();
        if checks.is_empty() {
            checks.push(REQUEST_SCHEMA);
        }
        let fails_prose = terms.live_quality.is_some_and(|quality| quality.judge_id.is_none());
        let reads_every_answer = fails_prose || checks.iter().any(|check| *check != REQUEST_SCHEMA);
        Ok(Self { grader: Scorer::Checks { checks, judge: None }.grader()?, reads_every_answer, fails_prose })
    }

    pub fn apply_to(&self, request: &ChatRequest) -> bool {
        self.reads_every_answer || grader::has_schemas(&request.in_chat_shape())
    }

    /// Returns `None` if no check could tell.
    pub fn passes(&self, request: &ChatRequest, answer: &Answer, finish: Finish) -> Option<bool> {
        if self.fails_prose && !can_agree(&CaseDraft::from_exchange(request.clone(), answer)) {
            return Some(false);
        }
        let request = request.in_chat_shape();
        let findings = self.grader.grade(&Question { request: Some(&request), ..Question::default() }, answer, finish);
        let has_failed = findings.iter().any(|finding| finding.state.is_failure());
        let has_passed = self.fails_prose || findings.iter().any(|finding| finding.state == CheckState::Passed);
        (has_failed || has_passed).then_some(!has_failed)
    }
}
