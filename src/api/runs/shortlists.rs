//! Planning, starting and following shortlists.

use switchproof_domain::{refusal::Code, runs::shortlists::request::ShortlistRequest};

use super::{PLAN_REFUSALS, comparisons::InComparison};
use crate::{
    api::framework::{
        input::{Approved, Json, Path, Query, Selecting},
        operation::{Operation, get, post},
    },
    app::{
        Access, App, Page, Paging, Result,
        runs::shortlists::{
            self, Shortlist, ShortlistRef,
            plans::{self, ShortlistPreflight},
            rounds::{self, ContinueShortlist},
        },
    },
};

pub fn operations() -> Vec<Operation> {
    vec![
        post("/comparisons/{cmp}/shortlists/preflight", "comparisons.shortlists.preflight", "shortlist-preflight")
            .about(
                "Check a shortlist. It gives each candidate's plan and the most that they can cost together, writes \
                 nothing and calls nobody.",
            )
            .refuses(PLAN_REFUSALS)
            .to(preflight),
        post("/comparisons/{cmp}/shortlists", "comparisons.shortlists.start", "shortlist")
            .created()
            .about(
                "Start a shortlist. This spends money. A pilot measures each candidate's cost, and they are then \
                 tried from the cheapest up until one meets the bar. The same key with the same request answers \
                 with the same shortlist.",
            )
            .refuses(PLAN_REFUSALS)
            .refuses(&[Code::DuplicateComparisonRun, Code::AcceptanceRuleImmutable])
            .to(start),
        get("/comparisons/{cmp}/shortlists", "comparisons.shortlists.list", "shortlist-list")
            .about("List a comparison's shortlists. The newest comes first.")
            .to(list),
        get("/comparisons/{cmp}/shortlists/{csl}", "comparisons.shortlists.get", "shortlist")
            .about("Read a shortlist. It gives the winner, where each candidate stands, and the spend so far.")
            .to(read),
        get("/comparisons/{cmp}/shortlists/{csl}/results", "comparisons.shortlists.results", "shortlist-results")
            .about("Read a shortlist with each candidate's results.")
            .to(results),
        post("/comparisons/{cmp}/shortlists/{csl}/resume", "comparisons.shortlists.resume", "shortlist")
            .about(
                "Continue a shortlist that has ended. This spends money, under the same ceiling unless you give \
                 another. With a winner it tries the rest of the candidates, and otherwise it goes on to one.",
            )
            .refuses(&[
                Code::ContentGrantRequired,
                Code::AppKeyCannotSelectSubject,
                Code::SpendCeilingTooLow,
                Code::SpendCeilingAboveRemaining,
            ])
            .to(resume),
        post("/comparisons/{cmp}/shortlists/{csl}/cancel", "comparisons.shortlists.cancel", "shortlist")
            .about("Cancel a shortlist. Calls in flight finish and are kept with their cost.")
            .to(cancel),
    ]
}

async fn preflight(
    app: App,
    access: Access,
    Path((id,)): InComparison,
    Selecting(Json(request)): Selecting<Json<ShortlistRequest>>,
) -> Result<ShortlistPreflight> {
    plans::preflight(&app, &access, id, &request).await?.ready()
}

async fn start(
    app: App,
    access: Access,
    Path((id,)): InComparison,
    Selecting(Approved(request, approval)): Selecting<Approved<ShortlistRequest>>,
) -> Result<Shortlist> {
    rounds::start(&app, &access, id, request, approval).await
}

async fn list(
    app: App,
    access: Access,
    Path((id,)): InComparison,
    Query(paging): Query<Paging>,
) -> Result<Page<Shortlist>> {
    shortlists::list(&app, &access, id, paging).await
}

async fn read(app: App, access: Access, at: ShortlistRef) -> Result<Shortlist> {
    shortlists::get(&app, &access, at).await
}

async fn results(app: App, access: Access, at: ShortlistRef) -> Result<Shortlist> {
    shortlists::results(&app, &access, at).await
}

async fn resume(
    app: App,
    access: Access,
    at: ShortlistRef,
    Json(consent): Json<ContinueShortlist>,
) -> Result<Shortlist> {
    rounds::resume(&app, &access, at, consent).await
}

async fn cancel(app: App, access: Access, at: ShortlistRef) -> Result<Shortlist> {
    rounds::cancel(&app, &access, at).await
}
