//! What is missing from a run and what failed in it, with a line for each arm and cause.

use switchproof_domain::{
    providers::call::Reason,
    results::{
        evidence::{Gap, GapReason},
        findings::{self, GapGroup},
    },
    runs::{plan::longer_timeout, slot::Arm},
    text::{counted, grouped},
};

use crate::{
    app::{results::Results, runs::Run},
    view::filters::date_and_time,
};

pub struct GapLine {
    pub arm: Arm,
    pub critical: bool,
    /// This says whether it is the price that is missing, and not the answer or its verdict.
    pub unpriced: bool,
    /// The cause, as a clause that follows a colon.
    pub why: String,
    /// A step that can work, in whole sentences, where filling the gaps as they stand would not.
    pub advice: Option<String>,
    pub count: usize,
    /// The first few cases. There is at least one.
    pub ordinals: Vec<i64>,
    /// This counts how many cases `ordinals` leaves out.
    pub unnamed: usize,
}

impl GapLine {
    fn new(GapGroup { first, count, ordinals }: &GapGroup, run: &Run) -> Self {
        let unpriced = first.reason == GapReason::CellUnpriced;
        let cause = first.sentence();
        Self {
            arm: first.slot.arm,
            critical: first.critical,
            unpriced,
            why: if unpriced { format!("no price, because {cause}") } else { cause.to_owned() },
            advice: advice(first, run),
            count: *count,
            ordinals: ordinals.clone(),
            unnamed: count.saturating_sub(ordinals.len()),
        }
    }

    /// Returns `Case 3, candidate` or `15 cases, candidate`.
    pub fn title(&self) -> String {
        match self.ordinals[..] {
            [only] => format!("Case {only}, {}", self.arm.name()),
            _ => format!("{}, {}", counted(self.count, "case"), self.arm.name()),
        }
    }

    /// Returns the cause and any advice, to follow a colon.
    pub fn explanation(&self) -> String {
        match &self.advice {
            Some(advice) => format!("{}. {advice}", self.why),
            None => format!("{}.", self.why),
        }
    }

    /// Returns `case 3`, `cases 3, 7` or `cases 3, 7 and 20 more`.
    pub fn cases(&self) -> String {
        let named = itertools::join(&self.ordinals, ", ");
        match (self.count, self.unnamed) {
            (1, _) => format!("case {named}"),
            (_, 0) => format!("cases {named}"),
            (_, unnamed) => format!("cases {named} and {} more", grouped(unnamed)),
        }
    }
}

fn advice(gap: &Gap, run: &Run) -> Option<String> {
    let advice = match gap.cause.or(gap.detail)? {
        Reason::TimedOut => {
            let allowed = counted(run.plan.timeout_seconds, "second");
            format!(
                "It allowed {allowed}. Fill the gaps with a longer timeout, such as {}.",
                grouped(longer_timeout(run.plan.timeout_seconds))
            )
        }
        Reason::RateLimited => format!("Fill the gaps once it lifts, on {}.", date_and_time(run.limit_lifts_at?).ok()?),
        Reason::AnswerTooLongToJudge => {
            "Grade it yourself, or run again with a judge that takes longer answers. The answers are carried over."
                .to_owned()
        }
        Reason::JudgeCutOff => "Run again with a judge that has more tokens for a verdict. The answers are carried over.".to_owned(),
        Reason::JudgeNotChecked => {
            "The planted faults say why: the baseline gave no answer, or the judge no verdict. Mend that, then fill the gaps.".to_owned()
        }
        Reason::ProviderKeptFailing => {
            "Test the model on its connection, and fill the gaps once it answers.".to_owned()
        }
        Reason::KeyRejected | Reason::SecretUnreadable => {
            "Enter the connection's key again, then fill the gaps.".to_owned()
        }
        Reason::QuotaExhausted => "Add credit with the provider, then fill the gaps.".to_owned(),
        Reason::FirstCallsRejected => "Put right what the provider's message names, then run again.".to_owned(),
        Reason::FirstVerdictsMissing => {
            "Read what the judge replied, put it right, and grade again. The answers are carried over.".to_owned()
        }
        Reason::RequestRejected => {
            "The review shows the provider's message. The same request would be rejected again.".to_owned()
        }
        _ => return None,
    };
    Some(advice)
}

/// Returns every answer, verdict and price that the run lacks.
pub fn missing(results: &Results) -> Vec<GapLine> {
    results.missing.iter().map(|group| GapLine::new(group, &results.run)).collect()
}

/// Returns the failed answers among the gaps that the results list, those on critical cases first.
pub fn failed(results: &Results) -> Vec<GapLine> {
    let failures = results.gaps.iter().filter(|gap| gap.reason == GapReason::VerdictFailed);
    findings::by_cause(failures).iter().map(|group| GapLine::new(group, &results.run)).collect()
}
