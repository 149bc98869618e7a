use reqwest::Method;
use serde_json::json;
use switchproof_domain::refusal::Code;

use super::traces::files_holding;
use crate::support::{Answer, Rig, TestApp, asking, eventually, with};

#[tokio::test]
async fn a_new_capture_is_masked_before_it_is_stored_and_live_traffic_is_not() {
    let rig = Rig::labeled(2, |_| Answer::text("Sent to zoe@example.com")).await;
    let (key, application) = (rig.t.full_key().await, rig.t.runtime_key().await);
    key.put("/captures/retention", json!({"days": 7, "mask_patterns": "("})).await.refused(Code::InvalidRequest);
    key.put("/captures/retention", json!({"days": 7, "mask_patterns": "CUST-\\d+"})).await.ok();
    let request = with(asking("CUST-77 is ada@example.com or zoe@example.com"), json!({"model": "any"}));
    let captured = eventually(async || {
        assert!(application.chat(request.clone()).await.text.contains("zoe@example.com"));
        key.get("/captures").await.data()["items"].get(0).cloned()
    })
    .await;
    assert_eq!(captured["question_preview"], "[CUSTOM_1] is [EMAIL_1] or [EMAIL_2]");
    assert_eq!(captured["answer_preview"], "Sent to [EMAIL_2]");
    assert!(rig.provider.sent()[0].prompt().contains("ada@example.com"));
    assert_eq!(files_holding(&rig.t.app.settings.data_dir, "zoe@example.com"), [""; 0]);

    key.put("/captures/retention", json!({"days": 7, "mask": false})).await.ok();
    key.put("/captures/retention", json!({"days": 8})).await.ok();
    assert_eq!(key.get("/captures/retention").await.data()["mask"], false);
}

#[tokio::test]
async fn an_import_says_what_it_found_and_masks_it_when_asked() {
    let t = TestApp::start().await;
    let key = t.full_key().await;
    let import = async |query: &str| {
        let file = "input,label\nMail zoe@example.com about 4111 1111 1111 1111,zoe@example.com\nHello,greeting\n";
        key.api(Method::POST, &format!("/test-cases/import{query}")).body(file).await.data()
    };
    let notice = import("?mask=true").await["notices"][0].take();
    assert!(notice.as_str().unwrap().starts_with("Placeholders replace 1 email address and 1 card number in 1 case."));
    let listed = key.get("/test-cases").await.data()["items"][0].take();
    assert_eq!(
        (&listed["preview"], &listed["expected_label"]),
        (&json!("Mail [EMAIL_1] about [CARD_1]"), &json!("[EMAIL_1]"))
    );
    assert!(import("").await["notices"][0].as_str().unwrap().starts_with("The file holds 1 email address"));
}
