use serde_json::json;
use switchproof::app::{
    Paging,
    releases::{self, drafts},
};
use switchproof_domain::{refusal::Code, team::access::Role};

use crate::support::{BIG, MockProvider, SMALL, TestApp, right_answer, with};

const EDITOR: &str = "form.editor";
const NEW: &str = "/e/{env}/configuration/new";

#[tokio::test]
async fn the_first_configuration_goes_live_once_and_the_next_is_a_draft_to_compare() {
    let (t, provider) = (TestApp::start().await, MockProvider::start(right_answer).await);
    let admin = t.person(Role::Admin, true).await;
    admin.page(NEW).await.ok().shows("First, connect a model");
    let connection = t.connection(&provider).await;
    let [big, small] = [BIG, SMALL].map(|model| format!("{connection} {model}"));

    let editor = admin.page(NEW).await.ok();
    let first = [("model-0", big.as_str()), ("system-0", "Answer in one polite sentence.")];
    admin.follow_form(&editor, EDITOR, &first).await.shows("Release 1 is your baseline").shows("New draft");
    admin.follow_form(&editor, EDITOR, &first).await.shows("Saved and applied").shows("big-1 Live");
    assert_eq!(releases::list(&t.app, &t.owner, Paging::default()).await.unwrap().items.len(), 1);

    let next = [("model-0", small.as_str()), ("system-0", "Answer in one <b> sentence.")];
    admin.follow_form(&admin.page(NEW).await, EDITOR, &next).await.shows("Draft saved.");
    let draft = admin.page("/e/{env}/configuration/drafts/2").await.ok();
    assert_eq!(draft.select(".changes del"), [BIG, "polite"]);
    assert_eq!(draft.select(".changes ins"), [SMALL, "<b>"]);
    assert_eq!(draft.select(".button.primary"), ["Compare with live"]);

    let viewer = t.person(Role::Viewer, false).await;
    let overview = viewer.page("/e/{env}/configuration").await.ok();
    assert!(!overview.shows("System prompts: withheld").text.contains("Answer in one"));
    assert_eq!(viewer.page(NEW).await.shows("It takes the admin role to").status, 403);
}

#[tokio::test]
async fn routes_are_added_and_removed_and_a_mistake_marks_its_own_field() {
    let (t, provider) = (TestApp::start().await, MockProvider::start(right_answer).await);
    let (admin, connection) = (t.person(Role::Admin, true).await, t.connection(&provider).await);
    t.go_live(t.draft(connection, BIG).await).await;
    let unpriced =
        json!({"connection_id": connection, "model": "retired 1", "system": "\nBe brief. ", "parameters": {"seed": 7}});
    let unpriced = with(unpriced, json!({"fallback": {"connection_id": connection, "model": "retired 2"}}));
    let start = t.draft_of(json!({"a": {"connection_id": connection, "model": BIG}, "b": unpriced})).await;

    let page = admin.page(&format!("{NEW}?from={start}")).await.ok();
    let page = admin.send_form(&page, EDITOR, &[("add", "true")]).await.ok();
    let model = format!("{connection} {SMALL}");
    let page = admin.send_form(&page, EDITOR, &[("route-2", "c"), ("model-2", &model), ("remove", "0")]).await.ok();
    assert_eq!(page.attributes("[name^=route-]", "value"), ["b", "c"]);

    for (field, typed) in [
        ("route-2", "b"),
        ("parameters-2", "{seed"),
        ("parameters-1", r#"{"model": 1}"#),
        ("max_output_tokens-2", "0"),
        ("fallback-2", &model),
    ] {
        let refused = admin.send_form(&page, EDITOR, &[(field, typed), ("system-2", "Kept.")]).await;
        assert_eq!(refused.attributes("[aria-invalid]", "name"), [field]);
        assert_eq!(refused.select("#f-system-2"), ["Kept."]);
    }
    for (typed, advice) in
        [("temperature: 0", "stops being JSON at character 2"), ("{", "ends before"), ("[]", "not a JSON object")]
    {
        admin
            .send_form(&page, EDITOR, &[("parameters-2", typed)])
            .await
            .shows(advice)
            .shows("with names in double quotes");
    }
    admin
        .follow_form(&page, EDITOR, &[("max_output_tokens-2", "64"), ("fallback-2", &format!("{connection} {BIG}"))])
        .await;
    let saved = drafts::get(&t.app, &t.owner, start + 1).await.unwrap().configuration;
    let added = json!({"connection_id": connection, "model": SMALL, "max_output_tokens": 64});
    let added = with(added, json!({"fallback": {"connection_id": connection, "model": BIG}}));
    admin.page(&format!("/e/{{env}}/configuration/drafts/{}", start + 1)).await.shows(&format!("Falls back to {BIG}"));
    assert_eq!(json!(saved.routes), json!({"b": unpriced, "c": added}));
}

#[tokio::test]
async fn without_the_content_grant_a_system_prompt_is_kept_or_removed_unseen_and_never_guessed() {
    const PROMPT: &str = "Our secret sauce.";
    let (t, provider) = (TestApp::start().await, MockProvider::start(right_answer).await);
    let (admin, connection) = (t.person(Role::Admin, false).await, t.connection(&provider).await);
    let live = t.draft_of(json!({"a": {"connection_id": connection, "model": BIG, "system": PROMPT}})).await;
    t.go_live(live).await;
    let newest = async || {
        let draft = drafts::list(&t.app, &t.owner, Paging::first(1)).await.unwrap().items.remove(0);
        draft.configuration.routes.into_values().next().unwrap().system
    };

    let editor = admin.page(NEW).await.ok();
    for (edit, saved) in [(("route-0", "b"), Some(PROMPT)), (("remove_system-0", "true"), None)] {
        let draft = admin.follow_form(&editor, EDITOR, &[edit]).await;
        assert!(!editor.text.contains(PROMPT) && !draft.text.contains(PROMPT));
        assert_eq!(newest().await.as_deref(), saved);
    }

    let mut read = admin.get(&format!("/drafts/{live}")).await.data();
    read["configuration"]["routes"]["a"]["model"] = json!(SMALL);
    let saved = admin.post("/drafts", json!({"configuration": read["configuration"]})).await.data();
    assert!(saved["prompts_withheld"] == true && !json!([read, saved]).to_string().contains(PROMPT));
    assert_eq!(newest().await.as_deref(), Some(PROMPT));

    assert!(editor.select("#f-system-0").is_empty());
    for guess in [PROMPT, "Another."] {
        read["configuration"]["routes"]["a"]["system"] = json!(guess);
        admin
            .post("/drafts", json!({"configuration": read["configuration"]}))
            .await
            .refused(Code::ContentGrantRequired);
    }
}
