//! The workspace's budget and its ledger.

use switchproof_domain::{id::AllocationId, refusal::Code};

use super::framework::{
    input::{Json, Path, Query},
    operation::{Operation, get, post, put},
};
use crate::app::{
    Access, App, Page, Paging, Result,
    money::{
        budget::{self, Budget, BudgetLimits, LedgerDetail, LedgerEntry},
        settlements::{self, Settle, SettleAll},
    },
};

pub fn operations() -> Vec<Operation> {
    vec![
        get("/budget", "budget.get", "budget").about("Read what the budget has left today and this month.").to(read),
        put("/budget", "budget.set", "budget")
            .about(
                "Set the budget's limits. They bound comparisons, trials and judge controls, and never live traffic.",
            )
            .to(set_limits),
        get("/ledger", "ledger.list", "ledger-entry-list")
            .about("List what money was set aside for. Entries with a charge to settle come first, then the newest.")
            .to(entries),
        get("/ledger/{alloc}", "ledger.get", "ledger-entry-detail")
            .about("Read a ledger entry. Its calls come a page at a time.")
            .to(entry),
        post("/ledger/{alloc}/settlements", "ledger.settle", "ledger-entry")
            .about(
                "Settle an uncertain charge against the provider's invoice, or correct a settlement. \
                 The answer itself stays unpriced.",
            )
            .refuses(&[Code::ComparisonRunNotTerminal, Code::VersionConflict])
            .to(settle),
        post("/ledger/{alloc}/bulk-settlements", "ledger.settle_all", "ledger-entry")
            .about("Settle all of an entry's uncertain charges with one total, or correct all of its settled ones.")
            .refuses(&[Code::ComparisonRunNotTerminal, Code::VersionConflict])
            .to(settle_all),
    ]
}

type Id = Path<(AllocationId,)>;

async fn read(app: App, access: Access) -> Result<Budget> {
    budget::get(&app, &access).await
}

async fn set_limits(app: App, access: Access, Json(limits): Json<BudgetLimits>) -> Result<Budget> {
    budget::set_limits(&app, &access, limits).await
}

async fn entries(app: App, access: Access, Query(paging): Query<Paging>) -> Result<Page<LedgerEntry>> {
    budget::entries(&app, &access, paging).await
}

async fn entry(app: App, access: Access, Path((id,)): Id, Query(paging): Query<Paging>) -> Result<LedgerDetail> {
    budget::entry(&app, &access, id, paging).await
}

async fn settle(app: App, access: Access, Path((id,)): Id, Json(settle): Json<Settle>) -> Result<LedgerEntry> {
    settlements::settle(&app, &access, id, settle).await
}

async fn settle_all(app: App, access: Access, Path((id,)): Id, Json(invoice): Json<SettleAll>) -> Result<LedgerEntry> {
    settlements::settle_all(&app, &access, id, invoice).await
}
