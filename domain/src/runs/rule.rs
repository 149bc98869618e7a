//! The bar, declared before a run.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    cases::sample::{ComparisonKind, Sample},
    limits::HIGHEST_SAMPLE_LIMIT,
    refusal::{Code, Refusal},
    require,
    text::{counted, grouped, listed, preview},
};

/// The drop that the proposed bar rules out. A result that leaves a larger one open is shown as such.
pub const USUAL_MARGIN_POINTS: f64 = 5.0;
/// This many cases rule the usual margin out for an equally good candidate about nine times in ten, even if the arms
/// disagree on a third of them.
pub const PROPOSED_SAMPLE_SIZE: i64 = 1_500;
/// A smaller sample can hardly ever rule the usual margin out, so its proposed bar counts passes instead.
const FEWEST_CASES_FOR_A_MARGIN: i64 = 100;
const PROPOSED_PASS_PERCENT: u32 = 80;
const PROPOSED_UNGRADED_PERCENT: u32 = 2;
const PROPOSED_AUDIT_CASES: u32 = 30;
/// A smaller audit could hardly expose a judge.
const FEWEST_AUDIT_CASES: u32 = 10;
pub const MOST_TAG_RULES: usize = 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub kind: ComparisonKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_pass_count: Option<u32>,
    #[serde(default)]
    pub at_least_baseline_pass_count: bool,
    #[serde(default = "guarded_by_default")]
    pub no_failure_on_critical_cases: bool,
    /// Counts cases in which either arm is ungraded.
    #[serde(default)]
    pub max_unknown_cases: u32,
    /// The largest drop in pass rate, in percentage points, that the 95% interval may leave open.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_drop_points: Option<f64>,
    /// The candidate must answer 95% of the cases within this many milliseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_p95_ms: Option<u32>,
    /// Further demands, each on the cases that have one tag.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<TagRule>,
    /// The judge must first catch faults that are planted in the baseline's answers. A pairwise judge always must.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub planted_faults: bool,
    /// A person must give blind verdicts on this many cases drawn at random, and the change that they correct must lie
    /// inside the margin, or inside 5 points if there is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audit_cases: Option<u32>,
    /// Of the wrong answers among its known verdicts, the judge may have passed this share at most, in percent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_wrong_passed_percent: Option<u32>,
}

/// A floor, a margin or both, for the cases that have a tag.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TagRule {
    pub tag: String,
    /// The candidate must pass this share of them, in percent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_pass_percent: Option<u32>,
    /// The largest drop in their pass rate, in percentage points, that the 95% interval may leave open.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_drop_points: Option<f64>,
}

fn guarded_by_default() -> bool {
    true
}

impl Rule {
    /// Returns the bar that is offered to whoever sets none.
    pub fn proposed(kind: ComparisonKind, case_count: i64) -> Self {
        let has_margin = case_count >= FEWEST_CASES_FOR_A_MARGIN;
        let cases = case_count.clamp(0, HIGHEST_SAMPLE_LIMIT) as u32;
        Self {
            kind,
            min_pass_count: (!has_margin).then(|| (cases * PROPOSED_PASS_PERCENT).div_ceil(100)),
            at_least_baseline_pass_count: !has_margin,
            no_failure_on_critical_cases: true,
            max_unknown_cases: if has_margin { cases * PROPOSED_UNGRADED_PERCENT / 100 } else { 0 },
            max_drop_points: has_margin.then_some(USUAL_MARGIN_POINTS),
            max_p95_ms: None,
            tags: Vec::new(),
            planted_faults: kind == ComparisonKind::Judged,
            audit_cases: (kind == ComparisonKind::Judged && has_margin).then_some(PROPOSED_AUDIT_CASES),
            max_wrong_passed_percent: None,
        }
    }

    /// Returns the drop that counts as too large, even where the bar names no margin.
    pub fn margin_points(&self) -> f64 {
        self.max_drop_points.unwrap_or(USUAL_MARGIN_POINTS)
    }

    /// Replaces the counts, the margin and the room for ungraded cases by the proposal's, and keeps the rest.
    #[must_use]
    pub fn with_proposal(&self, case_count: i64) -> Self {
        Self {
            no_failure_on_critical_cases: self.no_failure_on_critical_cases,
            max_p95_ms: self.max_p95_ms,
            tags: self.tags.clone(),
            max_wrong_passed_percent: self.max_wrong_passed_percent,
            ..Self::proposed(self.kind, case_count)
        }
    }

    /// Returns this bar if it asks for a count or a margin, and otherwise the proposal with this one's further clauses.
    #[must_use]
    pub fn or_proposed(&self, case_count: i64) -> Self {
        if self.asks_for_quality() { self.clone() } else { self.with_proposal(case_count) }
    }

    /// Returns the same bar for a sample of another size: a proposal stays the proposal, and counts keep their share.
    #[must_use]
    pub fn resized(&self, from_cases: i64, to_cases: i64) -> Self {
        if *self == self.with_proposal(from_cases) {
            return self.with_proposal(to_cases);
        }
        let (from, to) = (from_cases.max(1) as u64, to_cases as u64);
        Self {
            min_pass_count: self.min_pass_count.map(|count| (u64::from(count) * to).div_ceil(from) as u32),
            max_unknown_cases: (u64::from(self.max_unknown_cases) * to / from) as u32,
            ..self.clone()
        }
    }

    /// Every bar includes one pass, so that two broken arms never tie their way through.
    pub fn passes_needed(&self) -> i64 {
        self.min_pass_count.unwrap_or(0).max(1).into()
    }

    /// Returns whether it asks for one of the two counts or the margin, without which it is no bar.
    fn asks_for_quality(&self) -> bool {
        let asks_for_passes = self.min_pass_count.is_some_and(|count| count > 0);
        asks_for_passes || self.at_least_baseline_pass_count || self.max_drop_points.is_some()
    }

    /// Returns those of a case's tags that the bar names.
    pub fn named_tags(&self, tags: &[String]) -> Vec<String> {
        self.tags.iter().map(|rule| &rule.tag).filter(|tag| tags.contains(tag)).cloned().collect()
    }

    pub fn validate(&self, kind: ComparisonKind, case_count: i64) -> Result<(), Refusal> {
        require!(self.asks_for_quality(), Refusal::from(Code::AcceptanceRuleRequired).at("rule"));
        require!(
            self.kind == kind,
            Refusal::new(Code::ComparisonKindMismatch, format!("This comparison is {kind}, so its rule must be too."))
        );
        let too_many = format!("The sample has {}, so ask for that many passes at most.", counted(case_count, "case"));
        require!(self.passes_needed() <= case_count, Refusal::invalid(too_many).at("min_pass_count"));
        check_margin(self.max_drop_points).map_err(|refusal| refusal.at("max_drop_points"))?;
        require!(
            self.max_p95_ms != Some(0),
            Refusal::invalid("A latency limit is a number of milliseconds above 0.").at("max_p95_ms")
        );
        self.check_demands_on_judge()?;
        self.check_tag_rules().map_err(|refusal| refusal.at("tags"))
    }

    fn check_demands_on_judge(&self) -> Result<(), Refusal> {
        for (field, is_asked) in [
            ("planted_faults", self.planted_faults),
            ("audit_cases", self.audit_cases.is_some()),
            ("max_wrong_passed_percent", self.max_wrong_passed_percent.is_some()),
        ] {
            let detail = format!("`{field}` checks a judge, and this comparison has none. Take it out of the bar.");
            require!(!is_asked || self.kind == ComparisonKind::Judged, Refusal::invalid(detail).at(field));
        }
        require!(
            self.audit_cases.is_none_or(|cases| cases >= FEWEST_AUDIT_CASES),
            Refusal::invalid(format!("An audit takes at least {FEWEST_AUDIT_CASES} cases.")).at("audit_cases")
        );
        require!(
            self.max_wrong_passed_percent.is_none_or(|percent| percent < 100),
            Refusal::invalid("The share of wrong answers is a percentage from 0 to 99.").at("max_wrong_passed_percent")
        );
        Ok(())
    }

    fn check_tag_rules(&self) -> Result<(), Refusal> {
        require!(
            self.tags.len() <= MOST_TAG_RULES,
            Refusal::invalid(format!("A bar can name {MOST_TAG_RULES} tags at most."))
        );
        for (index, rule) in self.tags.iter().enumerate() {
            let tag = preview(&rule.tag);
            require!(!tag.is_empty(), Refusal::invalid("Name the tag that the floor or margin is for."));
            require!(
                self.tags[..index].iter().all(|earlier| earlier.tag != rule.tag),
                Refusal::invalid(format!("The bar names the tag “{tag}” twice. Give its floor and margin together."))
            );
            require!(
                rule.min_pass_percent.is_some() || rule.max_drop_points.is_some(),
                Refusal::invalid(format!("Give the tag “{tag}” a floor or a margin, or take it out of the bar."))
            );
            require!(
                rule.min_pass_percent.is_none_or(|percent| (1..=100).contains(&percent)),
                Refusal::invalid(format!("The floor for the tag “{tag}” is a percentage from 1 to 100."))
            );
            check_margin(rule.max_drop_points)?;
        }
        Ok(())
    }

    /// Refuses a tag that no case has, since its clause could never be met.
    pub fn require_tags_in(&self, sample: &Sample) -> Result<(), Refusal> {
        for TagRule { tag, .. } in self.tags.iter().take(MOST_TAG_RULES) {
            let detail = format!("No case of this sample has the tag “{}”. Take it out of the bar.", preview(tag));
            require!(sample.count_tagged(tag) > 0, Refusal::invalid(detail).at("tags"));
        }
        Ok(())
    }

    pub fn sentence(&self, case_count: i64) -> String {
        let mut demands = Vec::new();
        // The one pass that every bar includes goes without saying beside a margin.
        if self.min_pass_count.is_some() || self.max_drop_points.is_none() {
            demands.push(format!("pass at least {} of {}", grouped(self.passes_needed()), counted(case_count, "case")));
        }
        if self.at_least_baseline_pass_count {
            demands.push("pass as many as the baseline".to_owned());
        }
        let margin = |points: f64| format!("prove less than {} worse", counted(points, "point"));
        demands.extend(self.max_drop_points.map(margin));
        for TagRule { tag, min_pass_percent, max_drop_points } in &self.tags {
            demands.extend(min_pass_percent.map(|percent| format!("pass {percent}% of those tagged “{tag}”")));
            demands.extend(max_drop_points.map(|points| format!("{} on those tagged “{tag}”", margin(points))));
        }
        demands.extend(self.max_p95_ms.map(|limit| format!("answer 95% within {} ms", grouped(limit))));
        if self.no_failure_on_critical_cases {
            demands.push("fail no critical case".to_owned());
        }
        let last = demands.pop().unwrap_or_default();
        let demands = if demands.is_empty() { last } else { format!("{} and {last}", demands.join(", ")) };
        let of_candidate = match self.max_unknown_cases {
            0 => format!("The candidate must {demands}, with every case graded."),
            most => format!("The candidate must {demands}, with at most {} ungraded.", counted(most, "case")),
        };
        let of_judge = [
            self.planted_faults.then(|| "catch planted faults".to_owned()),
            self.max_wrong_passed_percent.map(|percent| format!("pass at most {percent}% of known wrong answers")),
            self.audit_cases.map(|cases| format!("stand a person's blind audit of {}", counted(cases, "case"))),
        ];
        match of_judge.into_iter().flatten().collect::<Vec<_>>().as_slice() {
            [] => of_candidate,
            demands => format!("{of_candidate} The judge must {}.", listed(demands)),
        }
    }
}

fn check_margin(points: Option<f64>) -> Result<(), Refusal> {
    require!(
        points.is_none_or(|points| points > 0.0 && points < 100.0),
        Refusal::invalid("A margin is a number of points above 0 and below 100.")
    );
    Ok(())
}
