//! Adding cases to a run that left too large a drop open. Its answers are kept, so only the new cases are bought.

use std::collections::HashSet;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    cases::{
        filter::CaseFilter,
        sample::{ComparisonKind, Sample},
        sampling::{Draw, PickedCase, Spread},
    },
    limits::HIGHEST_SAMPLE_LIMIT,
    refusal::{Code, Refusal},
    require,
    runs::{plan::PlanRequest, rule::PROPOSED_SAMPLE_SIZE},
    team::permission::Permission,
    text::{counted, grouped},
};
use utoipa::ToSchema;

use super::{
    RunRef, lookup, plans,
    samples::{self, ChosenCase},
    starts,
};
use crate::app::{Access, App, Error, Result, cases};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MoreCases {
    /// This counts how many cases the larger sample has in all. Left out, it is 1,500 or twice the run's, as far as
    /// there are cases.
    pub case_count: Option<u32>,
    /// Adds only cases that have this tag.
    pub tag: Option<String>,
    /// Raises the workspace's sample limit if the larger sample needs it. That takes `config.write`.
    #[serde(default)]
    pub raise_sample_limit: bool,
}

/// A run's sample, and the saved cases that could join it.
pub struct Pool {
    sample: Sample,
    others: Vec<PickedCase>,
}

impl Pool {
    pub fn kept_count(&self) -> i64 {
        self.sample.case_count()
    }

    pub fn other_count(&self) -> i64 {
        self.others.len() as i64
    }

    pub fn proposed_count(&self) -> i64 {
        let wanted = PROPOSED_SAMPLE_SIZE.max(self.kept_count() * 2);
        wanted.min(self.kept_count() + self.other_count()).min(HIGHEST_SAMPLE_LIMIT)
    }
}

pub async fn pool(app: &App, access: &Access, run: RunRef, tag: Option<String>) -> Result<Pool> {
    access.require(Permission::TestsRun)?;
    let mut tx = app.db.read().await?;
    let row = lookup::run(&mut tx, access, run).await?;
    require!(row.state.is_terminal(), Code::ComparisonRunNotTerminal);
    let sample = lookup::sample(&mut tx, run.comparison, row.plan.sample_set_version).await?;
    drop(tx);
    let everything = Draw { size: u32::MAX, seed: 0, spread: Spread::Random };
    let filter = CaseFilter { tag, ..filter_like(&sample, row.plan.rule.kind) };
    let mut others = cases::draw(app, access, &filter, everything).await?.cases;
    let kept: HashSet<_> = sample.0.iter().map(|case| case.case_id).collect();
    others.retain(|case| !kept.contains(&case.case_id));
    Ok(Pool { sample, others })
}

/// Matches the cases that can be graded like the sample's, on its route if it has only one.
fn filter_like(sample: &Sample, kind: ComparisonKind) -> CaseFilter {
    let keys = || sample.0.iter().map(|case| &case.key);
    CaseFilter {
        route: sample.routes().all_equal_value().ok().map(str::to_owned),
        gradable_as: Some(kind).filter(|_| kind == ComparisonKind::Labeled || keys().all(|key| key.notes.is_some())),
        has_label: keys().all(|key| key.label.is_some()).then_some(true),
        has_notes: keys().all(|key| key.notes.is_some()).then_some(true),
        has_expected: keys().all(|key| key.expected.is_some()).then_some(true),
        ..CaseFilter::default()
    }
}

/// Publishes the run's sample with further cases drawn at random, and returns the plan that buys only those.
pub async fn add(app: &App, access: &Access, run: RunRef, more: MoreCases) -> Result<PlanRequest> {
    let earlier = starts::plan_after(app, access, run).await?;
    let pool = pool(app, access, run, more.tag).await?;
    let (kept, others) = (pool.kept_count(), pool.other_count());
    require!(others > 0, Refusal::invalid("There is no further case like this run's. Import some, and try again."));
    let total = more.case_count.map_or(pool.proposed_count(), i64::from);
    let detail = format!(
        "The run has {}, and there are {} more to draw. Choose a total from {} to {}.",
        counted(kept, "case"),
        grouped(others),
        grouped(kept + 1),
        grouped(kept + others)
    );
    require!((kept + 1..=kept + others).contains(&total), Refusal::invalid(detail).at("case_count"));

    let draw = Draw { size: (total - kept) as u32, seed: 0, spread: Spread::Random };
    let drawn = draw.take(pool.others, |_| None);
    let chosen = drawn.iter().map(|case| ChosenCase::new(case.case_id, case.version, case.critical)).collect_vec();
    let access = &samples::with_room_for(app, access, total, more.raise_sample_limit).await?;
    let published = samples::extend(app, access, run.comparison, pool.sample, &chosen).await?;
    let rule = earlier.rule.as_ref().map(|rule| rule.resized(kept, total));
    let mut plan = PlanRequest { sample_set_version: published.version, rule, ..earlier };
    match plans::proposed_ceiling(app, access, run.comparison, &plan).await {
        Ok(Some(ceiling)) => plan.ceiling_micro_usd = ceiling,
        // The plan keeps its old ceiling, and its preflight says what is in the way.
        Ok(None) | Err(Error::Refused(_)) => {}
        Err(fault) => return Err(fault),
    }
    Ok(plan)
}
