//! One ledger entry's calls, and the form that settles or corrects their charges.

use askama::Template;
use axum::{Router, routing::get};
use serde::Deserialize;
use switchproof_domain::{
    id::AllocationId,
    money::{
        NanoUsd,
        ledger::{CallRole, CallState, Spending},
    },
    runs::slot::Arm,
    text::counted,
};

use super::budget::segments;
use crate::{
    app::{
        self, App,
        money::{
            budget::{self, LedgerCall, LedgerDetail, LedgerEntry},
            settlements::{self, Settle, SettleAll},
        },
    },
    portal::{Dollars, Form, Frame, Id, Reply, Visit, done, filters, render},
};

pub fn routes() -> Router<App> {
    Router::new().route("/e/{env}/budget/{entry}", get(entry_page).post(settle))
}

#[derive(Template)]
#[template(path = "budget/entry.html")]
struct EntryPage {
    frame: Frame,
    form: Form,
    detail: LedgerDetail,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
struct CallName {
    ordinal: i64,
    arm: Arm,
    role: CallRole,
    #[serde(default)]
    second_try: bool,
}

impl From<&LedgerCall> for CallName {
    fn from(call: &LedgerCall) -> Self {
        Self { ordinal: call.slot.ordinal, arm: call.slot.arm, role: call.role, second_try: call.second_try }
    }
}

/// Says which calls the form is about, and what it shows of them.
#[derive(Deserialize)]
struct Choice {
    ordinal: Option<i64>,
    #[serde(default)]
    all_settled: bool,
}

struct SettlementForm {
    title: String,
    /// It is absent when the form is about all of the entry's uncertain or settled calls.
    call: Option<CallName>,
    maximum: Option<NanoUsd>,
    corrects: Option<NanoUsd>,
}

impl EntryPage {
    /// Offers what was asked for, or else every uncertain charge.
    fn settlement_form(&self) -> Option<SettlementForm> {
        let LedgerDetail { calls, uncertain, settled, .. } = &self.detail;
        let can_be_settled = |call: &&LedgerCall| matches!(call.state, CallState::Uncertain | CallState::Settled);
        if let Ok(asked) = self.form.parse::<CallName>() {
            let call = calls.iter().filter(can_be_settled).find(|call| CallName::from(*call) == asked);
            return call.map(|call| self.form_for(call));
        }
        if self.form.parse::<Choice>().is_ok_and(|choice| choice.all_settled) {
            return settled.map(|settled| SettlementForm {
                title: format!("Correct {}", counted(settled.calls, "settled charge")),
                call: None,
                maximum: settled.maximum_nano_usd,
                corrects: settled.charged_nano_usd,
            });
        }
        let uncertain = uncertain.as_ref()?;
        match calls.first() {
            Some(only) if uncertain.calls == 1 && only.state == CallState::Uncertain => Some(self.form_for(only)),
            _ => Some(SettlementForm {
                title: format!("Settle {}", counted(uncertain.calls, "uncertain charge")),
                call: None,
                maximum: uncertain.maximum_nano_usd,
                corrects: None,
            }),
        }
    }

    fn form_for(&self, call: &LedgerCall) -> SettlementForm {
        let action = if call.state == CallState::Settled { "Correct a settled" } else { "Settle an uncertain" };
        SettlementForm {
            title: format!("{action} charge: {}", self.purpose(call).to_lowercase()),
            call: Some(call.into()),
            maximum: call.maximum_nano_usd,
            corrects: call.charged_nano_usd,
        }
    }

    fn purpose(&self, call: &LedgerCall) -> String {
        let (ordinal, arm) = (call.slot.ordinal, call.slot.arm.name());
        let attempt = if call.second_try { ", second try" } else { "" };
        match (self.detail.entry.spending, call.role) {
            (Spending::Run, CallRole::Arm) => format!("Case {ordinal}, {arm}{attempt}"),
            (Spending::Run, CallRole::Judge) if ordinal < 0 => {
                format!("Judging the fault planted in case {}{attempt}", ordinal.abs())
            }
            (Spending::Run, CallRole::Judge) => format!("Case {ordinal}, judging the {arm}{attempt}"),
            (Spending::AskAgain, CallRole::Arm) => format!("Try {ordinal}, {arm}"),
            (Spending::AskAgain, CallRole::Judge) => format!("Try {ordinal}, judging the {arm}"),
            _ => format!("Call {ordinal}"),
        }
    }

    /// Returns the address of the form for one call. It keeps the page of calls, since the form finds the call there.
    fn link_to_form(&self, call: &LedgerCall) -> String {
        let CallName { ordinal, arm, role, second_try } = call.into();
        let (arm, cursor) = (arm.ordinal(), self.cursor());
        let entry = self.frame.urls.ledger_entry(&self.detail.entry.allocation_id);
        format!("{entry}?ordinal={ordinal}&arm={arm}&role={role}&second_try={second_try}&cursor={cursor}#settle")
    }

    fn cursor(&self) -> u32 {
        self.frame.query().get("cursor").parse().unwrap_or_default()
    }
}

async fn entry_page(Visit { app, access, frame }: Visit, Id(id): Id<AllocationId>, form: Form) -> Reply {
    let detail = budget::entry(&app, &access, id, frame.query().parse()?).await?;
    render(EntryPage { frame, form, detail })
}

async fn settle(visit: Visit, Id(id): Id<AllocationId>, form: Form) -> Reply {
    match record_invoice(&visit, id, &form).await {
        Ok(_) => done(visit.frame.urls.ledger_entry(&id), "The invoiced amount is recorded."),
        Err(error) => form.refused(error, |form| entry_page(visit, Id(id), form)).await,
    }
}

#[derive(Deserialize)]
struct InvoiceForm {
    charged: Dollars<NanoUsd>,
    #[serde(default)]
    note: String,
    corrects: Option<Dollars<NanoUsd>>,
    #[serde(default)]
    above_maximum: bool,
}

async fn record_invoice(Visit { app, access, .. }: &Visit, id: AllocationId, form: &Form) -> app::Result<LedgerEntry> {
    let InvoiceForm { charged: Dollars(charged_nano_usd), note, corrects, above_maximum } = form.parse()?;
    let corrects_nano_usd = corrects.map(|corrects| corrects.0);
    if form.parse::<Choice>()?.ordinal.is_none() {
        let invoice = SettleAll { charged_nano_usd, note, corrects_nano_usd, above_maximum };
        return settlements::settle_all(app, access, id, invoice).await;
    }
    let CallName { ordinal, arm: arm_ordinal, role, second_try } = form.parse()?;
    let settle =
        Settle { ordinal, arm_ordinal, role, second_try, charged_nano_usd, note, corrects_nano_usd, above_maximum };
    settlements::settle(app, access, id, settle).await
}
