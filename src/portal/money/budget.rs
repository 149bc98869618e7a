//! The budget's windows and limits, and its ledger down to the call.

use askama::Template;
use axum::{Router, routing::get};
use serde::Deserialize;
use switchproof_domain::{
    id::AllocationId,
    money::{
        NanoUsd,
        ledger::{Balance, CallRole, CallState, Period, Spending},
    },
    runs::slot::Arm,
};

use crate::{
    app::{
        self, App, Page, Paging,
        money::budget::{self, Budget, BudgetLimits, LedgerCall, LedgerDetail, LedgerEntry, Settle},
    },
    portal::{Dollars, Form, Frame, Id, Query, Reply, Saved, Visit, done, filters, render},
};

/// An amount above zero is at least this many percent wide, so that it can be seen.
const THINNEST_SEGMENT: f64 = 0.6;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/budget", get(overview).post(set_limits))
        .route("/e/{env}/budget/{entry}", get(entry).post(settle))
}

/// Places one amount of a balance on its bar in percent.
struct Segment {
    name: &'static str,
    amount: NanoUsd,
    start: f64,
    width: f64,
}

fn segments(balance: &Balance, whole: NanoUsd) -> [Segment; 3] {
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

#[derive(Template)]
#[template(path = "budget/entry.html")]
struct EntryPage {
    frame: Frame,
    form: Form,
    detail: LedgerDetail,
}

impl EntryPage {
    /// Returns the call whose charge the form settles: the one asked for, or else the first that is uncertain.
    fn to_settle(&self) -> Option<&LedgerCall> {
        let asked = self.form.parse::<CallName>().ok();
        let calls = self.detail.calls.iter();
        let mut uncertain = calls.filter(|call| call.state == CallState::Uncertain);
        uncertain.find(|call| asked.as_ref().is_none_or(|asked| *asked == CallName::from(*call)))
    }

    fn purpose(&self, call: &LedgerCall) -> String {
        let (ordinal, arm) = (call.slot.ordinal, call.slot.arm.name());
        match (self.detail.entry.spending, call.role) {
            (Spending::Run, CallRole::Arm) => format!("Case {ordinal}, {arm}"),
            (Spending::Run, CallRole::Judge) => format!("Case {ordinal}, judging the {arm}"),
            _ => format!("Call {ordinal}"),
        }
    }
}

#[derive(PartialEq, Deserialize)]
struct CallName {
    ordinal: i64,
    arm: Arm,
    role: CallRole,
}

impl From<&LedgerCall> for CallName {
    fn from(call: &LedgerCall) -> Self {
        Self { ordinal: call.slot.ordinal, arm: call.slot.arm, role: call.role }
    }
}

async fn entry(visit: Visit, Id(id): Id<AllocationId>, form: Form) -> Reply {
    entry_page(visit, id, form).await
}

async fn entry_page(Visit { app, access, frame }: Visit, id: AllocationId, form: Form) -> Reply {
    let detail = budget::entry(&app, &access, id, frame.query().parse()?).await?;
    render(EntryPage { frame, form, detail })
}

async fn settle(visit: Visit, Id(id): Id<AllocationId>, form: Form) -> Reply {
    match record_invoice(&visit, id, &form).await {
        Ok(_) => done(visit.frame.urls.ledger_entry(&id), "Charge settled."),
        Err(error) => form.refused(error, |form| entry_page(visit, id, form)).await,
    }
}

#[derive(Deserialize)]
struct InvoiceForm {
    charged: Dollars<NanoUsd>,
    #[serde(default)]
    note: String,
}

async fn record_invoice(Visit { app, access, .. }: &Visit, id: AllocationId, form: &Form) -> app::Result<LedgerEntry> {
    let CallName { ordinal, arm, role } = form.parse()?;
    let InvoiceForm { charged: Dollars(charged_nano_usd), note } = form.parse()?;
    budget::settle(app, access, id, Settle { ordinal, arm_ordinal: arm, role, charged_nano_usd, note }).await
}
