//! The budget's windows and limits, and the list of its ledger's entries.

use askama::Template;
use axum::{Router, routing::get};
use serde::Deserialize;
use switchproof_domain::money::{
    NanoUsd,
    ledger::{Balance, BudgetWindow, Period},
};

use crate::{
    app::{
        App, Page, Paging,
        money::budget::{self, Budget, BudgetLimits, LedgerEntry},
    },
    portal::{Dollars, Form, Frame, Query, Reply, Saved, Visit, done, filters, render},
};

/// An amount above zero is at least this many percent wide, so that it can be seen.
const THINNEST_SEGMENT: f64 = 0.6;

pub fn routes() -> Router<App> {
    Router::new().route("/e/{env}/budget", get(overview).post(set_limits))
}

/// Places one amount of a balance on its bar in percent.
pub(super) struct Segment {
    pub name: &'static str,
    pub amount: NanoUsd,
    pub start: f64,
    pub width: f64,
}

pub(super) fn segments(balance: &Balance, whole: NanoUsd) -> [Segment; 3] {
    let whole = balance.committed().max(whole);
    let mut end = 0.0;
    let amounts = [
        ("spent", balance.spent_nano_usd),
        ("reserved", balance.reserved_nano_usd),
        ("uncertain", balance.uncertain_nano_usd),
    ];
    amounts.map(|(name, amount)| {
        let width = if amount.0 > 0 { (100.0 * amount.0 as f64 / whole.0 as f64).max(THINNEST_SEGMENT) } else { 0.0 };
        let start = f64::min(end, 100.0 - width);
        end += width;
        Segment { name, amount, start, width }
    })
}

#[derive(Template)]
#[template(path = "budget/overview.html")]
struct OverviewPage {
    frame: Frame,
    form: Form,
    budget: Budget,
    entries: Page<LedgerEntry>,
}

impl OverviewPage {
    /// A day cannot spend more than its month has left.
    fn left_in(&self, window: &BudgetWindow) -> NanoUsd {
        match window.period {
            Period::Day => self.budget.remaining_nano_usd,
            Period::Month => window.remaining().unwrap_or_default(),
        }
    }
}

fn saved_limits(budget: &Budget) -> Saved {
    let limits = budget.windows.iter().map(|window| (window.period, window.limit_nano_usd.map(NanoUsd::plain)));
    Saved::new(limits.map(|(period, limit)| (period, limit.unwrap_or_default())).collect())
}

async fn overview(visit: Visit, Query(paging): Query<Paging>) -> Reply {
    overview_page(visit, paging, Form::default()).await
}

async fn overview_page(Visit { app, access, frame }: Visit, paging: Paging, form: Form) -> Reply {
    let budget = budget::get(&app, &access).await?;
    let form = saved_limits(&budget).form_or(&form);
    render(OverviewPage { frame, form, budget, entries: budget::entries(&app, &access, paging).await? })
}

#[derive(Deserialize)]
struct LimitsForm {
    month: Dollars<NanoUsd>,
    day: Option<Dollars<NanoUsd>>,
}

async fn set_limits(visit: Visit, mut form: Form) -> Reply {
    let saved = async {
        form.catch_up(&saved_limits(&budget::get(&visit.app, &visit.access).await?))?;
        let LimitsForm { month, day } = form.parse()?;
        let limits = BudgetLimits { monthly_nano_usd: month.0, daily_nano_usd: day.map(|day| day.0) };
        budget::set_limits(&visit.app, &visit.access, limits).await
    };
    match saved.await {
        Ok(_) => done(visit.frame.urls.budget(), "Limits saved."),
        Err(error) => form.refused(error, |form| overview_page(visit, Paging::default(), form)).await,
    }
}
