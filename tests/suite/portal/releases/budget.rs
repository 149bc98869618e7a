use switchproof_domain::team::access::Role;

use crate::support::{Rig, SMALL, TestApp, right_answer};

const BUDGET: &str = "/e/{env}/budget";
const LIMITS: &str = "form[action$=budget]";

#[tokio::test]
async fn limits_are_saved_and_a_bad_amount_keeps_what_was_typed() {
    let t = TestApp::start().await;
    let admin = t.person(Role::Admin, false).await;
    let page = admin.page(BUDGET).await.ok();
    page.shows("$100.00 left of $100.00").shows("Nothing has been spent in");

    let refused = admin.send_form(&page, LIMITS, &[("month", "250"), ("day", "1,50")]).await;
    assert_eq!(refused.attributes("[aria-invalid]", "name"), ["day"]);
    assert_eq!(refused.attributes("main .field input", "value"), ["250", "1,50"]);
    let page = admin.follow_form(&refused, LIMITS, &[("day", "1.5")]).await;
    page.shows("left of $250.00").shows("left of $1.50");
    admin.follow_form(&page, LIMITS, &[("day", "")]).await.shows("with no limit");
    let page = admin.page(BUDGET).await;
    assert_eq!(t.person(Role::Viewer, false).await.send_form(&page, LIMITS, &[]).await.status, 403);
}

#[tokio::test]
async fn an_uncertain_charge_is_held_until_it_is_settled_with_a_note() {
    let rig =
        Rig::labeled(2, |sent| if sent.is(SMALL, 2) { right_answer(sent).without_usage() } else { right_answer(sent) });
    let rig = rig.await;
    rig.run().await;
    let admin = rig.t.person(Role::Admin, true).await;
    let page = admin.page(BUDGET).await.ok();
    assert_eq!(page.shows("to settle").select("#window-month .spent dd"), ["$0.00063"]);
    assert_ne!(page.select("#window-month .uncertain dd"), ["$0.00"]);

    let entry = admin.follow_link(&page, "#ledger a.title").await;
    assert_eq!(entry.shows("uncertain charge: case 2, candidate").select("tbody tr").len(), 4);
    let refused = admin.send_form(&entry, "#settle", &[("charged", "0.00007")]).await;
    assert_eq!(refused.attributes("[aria-invalid]", "name"), ["note"]);
    let entry = admin.follow_form(&refused, "#settle", &[("note", "Invoice 12, line 3")]).await;
    assert!(entry.shows("Settled by Test admin: Invoice 12, line 3").select("#settle").is_empty());
    assert_eq!(admin.page(BUDGET).await.select("#window-month dd"), ["$0.0007", "$0.00", "$0.00"]);
}

#[tokio::test]
async fn today_never_has_more_left_than_its_month() {
    let t = TestApp::start().await;
    let admin = t.person(Role::Admin, false).await;
    let page = admin.follow_form(&admin.page(BUDGET).await, LIMITS, &[("month", "1"), ("day", "5")]).await;
    page.shows("$1.00 left of $5.00, since that is all that the month has left");
}

#[tokio::test]
async fn charges_settle_in_bulk_after_a_question_if_above_their_maximum_and_can_be_corrected() {
    let rig = Rig::labeled(2, |sent| right_answer(sent).without_usage()).await;
    rig.run().await;
    let admin = rig.t.person(Role::Admin, true).await;
    let entry = admin.follow_link(&admin.page(BUDGET).await, "#ledger a.title").await;
    entry.shows("Settle 4 uncertain charges");
    let asked = admin.send_form(&entry, "#settle", &[("charged", "84"), ("note", "Invoice 12")]).await;
    asked.shows("$84.00 is more than");
    let entry = admin.follow_form(&asked, "#settle", &[("above_maximum", "true")]).await;
    assert_eq!(admin.page(BUDGET).await.select("#window-month .spent dd"), ["$84.00"]);

    let all = admin.follow_link(&entry, "a[href*=all_settled]").await;
    let entry = admin.follow_form(&all, "#settle", &[("charged", "0"), ("note", "It was not billed")]).await;
    let one = admin.follow_link(&entry, "tbody a").await;
    one.shows("Correct a settled charge: case 1, baseline");
    admin.follow_form(&one, "#settle", &[("charged", "0.0007"), ("note", "Invoice 13")]).await;
    assert_eq!(admin.page(BUDGET).await.select("#window-month dd"), ["$0.0007", "$0.00", "$0.00"]);
}
