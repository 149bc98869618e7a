//! A prepared plan's last touches: its bar, the earlier answers that it need not buy again, and its ceiling.

use switchproof_domain::{
    cases::sample::ComparisonKind,
    id::ComparisonId,
    money::MicroUsd,
    runs::{
        plan::PlanRequest,
        rule::Rule,
        shortlists::{course, funding, request::ShortlistRequest},
        slot::Arm,
    },
    text::{counted, grouped},
};

use crate::app::{
    Access, App, Paging, Result,
    money::budget,
    runs::{self, RunFilter, plans, shortlists},
};

const RUNS_SEARCHED: u32 = 50;

/// A shortlist asks more proof of each candidate, so on few cases it is proposed a margin twice as wide.
pub(super) fn rule(
    asked: Option<Rule>,
    kind: ComparisonKind,
    case_count: i64,
    candidates: usize,
    notices: &mut Vec<String>,
) -> Rule {
    let may_widen = candidates > 1 && asked.as_ref().is_none_or(|rule| rule.max_drop_points.is_none());
    let mut rule = asked.map_or(Rule::proposed(kind, case_count), |rule| Rule { kind, ..rule }.or_proposed(case_count));
    let usual =
        rule.max_drop_points.filter(|_| may_widen).map(|points| (points, course::cases_to_win(points, candidates)));
    if let Some((points, needed)) = usual.filter(|(_, needed)| *needed > case_count) {
        rule.max_drop_points = Some(points * 2.0);
        notices.push(format!(
            "The bar's margin is {}, since a margin of {points} takes {} cases or more among {candidates} candidates.",
            counted(points * 2.0, "point"),
            grouped(needed)
        ));
    }
    rule
}

/// A question that was asked before carries nothing over, so that its preflight points to the earlier answer.
pub(super) async fn for_run(
    app: &App,
    access: &Access,
    id: ComparisonId,
    mut plan: PlanRequest,
    ceiling: Option<MicroUsd>,
) -> Result<PlanRequest> {
    let recent = runs::list(app, access, RunFilter::Comparison(id), Paging::first(RUNS_SEARCHED)).await?.items;
    // A run of the same candidate holds both sides' answers, and any other only the baseline's.
    let of_same_candidate = recent.iter().find(|run| run.plan.arms[Arm::Candidate.index()].subject == plan.candidate);
    if let Some(earlier) = of_same_candidate.or(recent.first()).filter(|run| run.state.is_terminal())
        && plans::preflight(app, access, id, &plan).await?.repeats.is_none()
    {
        plan.reuse_run_id = Some(earlier.run_id);
    }
    plan.ceiling_micro_usd = match ceiling {
        Some(ceiling) => ceiling,
        None => or_all_that_is_left(app, access, plans::proposed_ceiling(app, access, id, &plan).await?).await?,
    };
    Ok(plan)
}

/// Works like [`for_run`].
pub(super) async fn for_shortlist(
    app: &App,
    access: &Access,
    id: ComparisonId,
    mut request: ShortlistRequest,
    ceiling: Option<MicroUsd>,
) -> Result<ShortlistRequest> {
    let earlier = shortlists::list(app, access, id, Paging::first(1)).await?.items.pop();
    if let Some(earlier) = earlier.filter(|shortlist| !shortlist.is_going())
        && shortlists::plans::preflight(app, access, id, &request).await?.repeats.is_none()
    {
        request.reuse_shortlist_id = Some(earlier.shortlist_id);
    }
    request.ceiling_micro_usd = match ceiling {
        Some(ceiling) => ceiling,
        None => {
            let proposed = shortlists::plans::proposed_ceiling(app, access, id, &request).await?;
            or_all_that_is_left(app, access, proposed).await?
        }
    };
    Ok(request)
}

/// Where the budget has too little for any proposal, preflight then says how much the plan needs.
async fn or_all_that_is_left(app: &App, access: &Access, proposed: Option<MicroUsd>) -> Result<MicroUsd> {
    let left = budget::get(app, access).await?.remaining_nano_usd;
    Ok(proposed.unwrap_or(funding::ceiling_of_run(left).max(MicroUsd(1))))
}
