//! The reference pages.

use std::collections::BTreeSet;

use switchproof::api::reference::OPERATIONS;
use switchproof_domain::team::access::Role;

use crate::support::TestApp;

#[tokio::test]
async fn the_reference_leads_to_every_operation_and_its_types() {
    let t = TestApp::start().await;
    let viewer = t.person(Role::Viewer, false).await;
    let overview = viewer.page("/e/{env}/api").await.ok();
    overview.shows(&format!("/environments/{}", t.scope.environment)).shows("judge_same_family_refused");
    let operations = overview.attributes("a[href*='/api/operations/']", "href");
    assert_eq!(operations.len(), OPERATIONS.len());
    let mut types = BTreeSet::new();
    for operation in operations {
        types.extend(viewer.page(&operation).await.ok().attributes("a[href*='/api/types/']", "href"));
    }
    for named in types {
        viewer.page(&named).await.ok();
    }

    let start = viewer.page("/e/{env}/api/operations/customer.comparisons.runs.start").await;
    start.shows("Idempotency-Key").shows("approved_epoch").shows("duplicate_comparison_run").shows("observed_spend");
    viewer.page("/e/{env}/api/types/RunState").await.shows("arms_running");
    viewer.page("/e/{env}/api/types/Subject").await.shows("saved_draft_revision");
    assert_eq!(viewer.page("/e/{env}/api/types/Nothing").await.status, 404);
}
