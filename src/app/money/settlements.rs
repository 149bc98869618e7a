//! Settling uncertain charges against an invoice. It changes the ledger only: a cell stays unpriced, because no usage
//! stands behind the amount.

use serde::{Deserialize, Serialize};
use switchproof_domain::{
    id::AllocationId,
    money::{
        NanoUsd,
        ledger::{CallKey, CallRole},
        settlement::Settlement,
    },
    refusal::{Code, Refusal},
    require,
    runs::slot::{Arm, Slot},
    team::{audit::AuditAction, permission::Permission},
    text::counted,
};
use utoipa::ToSchema;

use super::budget::{self, LedgerEntry};
use crate::{
    app::{Access, App, Result, cases::content_objects::store_note},
    store,
};

/// Says what the invoice says of a call whose charge was uncertain.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Settle {
    pub ordinal: i64,
    pub arm_ordinal: Arm,
    pub role: CallRole,
    /// Set it to settle the cell's second try and not its first call.
    #[serde(default)]
    pub second_try: bool,
    pub charged_nano_usd: NanoUsd,
    pub note: String,
    /// To correct a settlement, give the amount at which the call is settled now.
    pub corrects_nano_usd: Option<NanoUsd>,
    /// An amount above the call's maximum is refused unless this confirms it.
    #[serde(default)]
    pub above_maximum: bool,
}

/// Says what the invoice says of all of an entry's uncertain calls together.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SettleAll {
    /// The calls share this total in proportion to their maxima.
    pub charged_nano_usd: NanoUsd,
    pub note: String,
    /// To correct all of the entry's settled calls instead, give the total at which they are settled now.
    pub corrects_nano_usd: Option<NanoUsd>,
    /// A total above the sum of the calls' maxima is refused unless this confirms it.
    #[serde(default)]
    pub above_maximum: bool,
}

pub async fn settle(app: &App, access: &Access, id: AllocationId, settle: Settle) -> Result<LedgerEntry> {
    let Settle { ordinal, arm_ordinal, role, second_try, charged_nano_usd, note, corrects_nano_usd, above_maximum } =
        settle;
    let first = CallKey::first_attempt(Slot { ordinal, arm: arm_ordinal }, role);
    let call = if second_try { first.second_try() } else { first };
    record(app, access, id, Some(call), SettleAll { charged_nano_usd, note, corrects_nano_usd, above_maximum }).await
}

pub async fn settle_all(app: &App, access: &Access, id: AllocationId, invoice: SettleAll) -> Result<LedgerEntry> {
    record(app, access, id, None, invoice).await
}

async fn record(
    app: &App,
    access: &Access,
    id: AllocationId,
    only: Option<CallKey>,
    invoice: SettleAll,
) -> Result<LedgerEntry> {
    let mut tx = access.lock_workspace(app, Permission::ConfigWrite).await?;
    let allocation = budget::find(&mut tx, access, id).await?;
    require!(allocation.closed_at.is_some(), Code::ComparisonRunNotTerminal);
    let note = store_note(&mut tx, access, "note", Some(&invoice.note)).await?;
    let note =
        note.ok_or_else(|| Refusal::invalid("Write a note that says where the amount comes from.").at("note"))?;
    let mut calls = store::money::calls::all(&mut tx, id).await?;
    calls.retain(|call| only.is_none_or(|only| call.key == only));
    let settlement = Settlement {
        amount: invoice.charged_nano_usd,
        corrects: invoice.corrects_nano_usd,
        may_exceed_maximum: invoice.above_maximum,
    };
    let calls = settlement.apply(calls)?;
    store::money::calls::save_settled(&mut tx, id, &calls, &access.name, note).await?;
    store::money::allocations::close(&mut tx, id, app.now()).await?;

    let verb = if settlement.corrects.is_some() { "Corrected" } else { "Settled" };
    let summary = format!("{verb} {} of {}", counted(calls.len(), "charge"), allocation.label);
    access.audit(app, &mut tx, AuditAction::ChargeSettled, id, summary).await?;
    let settled = budget::find(&mut tx, access, id).await?;
    tx.commit().await?;
    Ok(settled.into())
}
