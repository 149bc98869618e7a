use switchproof::app::team::{accounts, scopes};
use switchproof_domain::{team::access::Role, timestamp::Duration};

use super::logged;
use crate::support::TestApp;

const AUDIT: &str = "/e/{env}/settings/audit";

#[tokio::test]
async fn the_log_is_filtered_and_paged_for_owners_only() {
    let t = TestApp::start().await;
    let owner = t.person(Role::Owner, false).await;
    t.runtime_key().await;
    t.other_organization().await.runtime_key().await;
    let first_day = t.app.now().datetime().date();
    t.app.clock.shift(Duration::days(2));
    for limit in 100..155 {
        scopes::set_sample_limit(&t.app, &t.owner, limit).await.unwrap();
    }
    let rows = async |query: &str| owner.page(&format!("{AUDIT}?{query}")).await.ok().select("tbody tr").len();
    assert_eq!(rows("action=&search=&from=&to=").await, 50);
    assert_eq!(rows("action=key_created").await, 1);
    assert_eq!(rows(&format!("to={first_day}")).await, 1);
    assert_eq!(rows(&format!("from={}&action=key_created", first_day.next_day().unwrap())).await, 0);
    assert_eq!(rows("search=LIMIT+TO+12").await, 10);
    assert_eq!(rows("search=%25").await, 0);

    let next = owner.page(&format!("{AUDIT}?action=settings_changed")).await.attributes("[rel=next]", "href").remove(0);
    assert_eq!(owner.page(&next).await.select("tbody tr").len(), 5);
    assert_eq!(owner.page(&format!("{AUDIT}?from=yesterday")).await.shows("like 2027-01-31").status, 422);
    let admin = t.person(Role::Admin, true).await;
    assert_eq!((admin.page(AUDIT).await.status, admin.page(&format!("{AUDIT}/export")).await.status), (403, 403));
}

#[tokio::test]
async fn an_export_keeps_formulas_as_text_and_is_itself_logged() {
    let t = TestApp::start().await;
    accounts::rename(&t.app, t.owner.person().unwrap(), "=1+1").await.unwrap();
    t.runtime_key().await;
    let file = t.person(Role::Owner, false).await.page(&format!("{AUDIT}/export?action=member_changed")).await.ok();
    assert_eq!(file.text.lines().count(), 2);
    assert!(file.text.contains(r#","'=1+1","#), "{}", file.text);
    assert_eq!(logged(&t, "audit_exported").await, ["Exported 1 event of the audit log"]);
}

#[tokio::test]
async fn the_database_refuses_to_change_or_delete_an_event() {
    let t = TestApp::start().await;
    t.runtime_key().await;
    for sql in ["UPDATE audit_events SET summary = 'Nothing happened'", "DELETE FROM audit_events"] {
        assert!(t.sql(sql).await.unwrap_err().to_string().contains("append-only"), "{sql}");
    }
    assert_eq!(logged(&t, "key_created").await, ["Made the runtime key “Test key”"]);
}

#[tokio::test]
async fn search_ignores_surrounding_spaces_and_the_case_of_any_letter() {
    let t = TestApp::start().await;
    accounts::rename(&t.app, t.owner.person().unwrap(), "Öwner Ёлка").await.unwrap();
    let owner = t.person(Role::Owner, false).await;
    for (search, found) in [("öwner", 1), ("ÖWNER+", 1), ("+ёЛКА", 1), ("äwner", 0), ("+", 1)] {
        let page = owner.page(&format!("{AUDIT}?search={search}")).await.ok();
        assert_eq!(page.select("tbody tr").len(), found, "{search}");
    }
    assert_eq!(owner.page(&format!("{AUDIT}?search={}", "ö".repeat(101))).await.status, 422);
}
