//! Test cases and imports through the API.

use itertools::Itertools;
use reqwest::Method;
use serde_json::{Value, json};
use switchproof::app::{Paging, cases};
use switchproof_domain::{
    cases::CaseDraft,
    digest::Digest,
    refusal::Code,
    salt::Salt,
    team::{access::Role, permission::Permission},
};

use crate::support::{Caller, Reply, TestApp, asking, with};

const TICKETS: &str = "input,label,critical,tags\n\
                       Where is my card?,00420,yes,cards\n\
                       =1+1 100% wrong,1.10,no,\n\
                       Überweisung fehlt,TRUE,no,\"cards, late\"\n";

async fn import(caller: &Caller, file: &str) -> Reply {
    caller.api(Method::POST, "/test-cases/import").body(file.to_owned()).await
}

async fn listed(caller: &Caller, query: &str, field: &str) -> Value {
    let page = caller.get(&format!("/test-cases?{query}")).await.data();
    page["items"].as_array().unwrap().iter().map(|case| case[field].clone()).collect()
}

#[tokio::test]
async fn the_same_file_twice_makes_no_duplicates_and_repeats_are_named() {
    let t = TestApp::start().await;
    let key = t.full_key().await;
    let file = format!("{TICKETS}Where is my card?,00420,no,\n");
    let (first, second) = tokio::join!(import(&key, &file), import(&key, &file));
    let (first, second) = (first.data(), second.data());
    assert_eq!(first["cases"], second["cases"]);
    assert_eq!([&first, &second].map(|each| each["created"].as_i64().unwrap()).iter().sum::<i64>(), 3);
    assert_eq!((&first["repeated"], &first["cases"][3]["repeat_of"]), (&json!(1), &json!(0)));
    assert_eq!(first["notices"], json!(["Identical rows count as one case: line 5 repeats line 2."]));
    assert_eq!(listed(&key, "", "expected_label").await, json!(["00420", "1.10", "TRUE"]));
}

#[tokio::test]
async fn labels_that_look_like_values_reach_the_page_and_the_export_as_typed() {
    let t = TestApp::start().await;
    let admin = t.person(Role::Admin, true).await;
    import(&admin, TICKETS).await.ok();
    let (page, exported) =
        (admin.page("/e/{env}/cases").await.ok().text, admin.get("/test-cases/export").await.ok().text);
    for label in ["00420", "1.10", "TRUE"] {
        assert!(page.contains(&format!(">{label}<")), "{label} in {page}");
        assert!(exported.replace('"', "").contains(&format!(",{label},")), "{label} in {exported}");
    }
}

#[tokio::test]
async fn one_bad_row_saves_nothing() {
    let t = TestApp::start().await;
    let key = t.full_key().await;
    let detail = import(&key, &format!("{TICKETS},orphan,no,\n")).await.refused(Code::ImportRefused);
    assert!(detail.starts_with("Line 5: “input” is empty"), "{detail}");
    let cases =
        json!([{ "request": asking("fine") }, { "request": asking("long"), "expected_label": "x".repeat(121) }]);
    assert!(
        key.post("/test-cases", json!({ "cases": cases })).await.refused(Code::LimitExceeded).starts_with("Case 2")
    );
    assert_eq!(listed(&key, "", "case_id").await, json!([]));
}

#[tokio::test]
async fn filters_and_search_find_the_right_cases() {
    let t = TestApp::start().await;
    let key = t.full_key().await;
    import(&key, TICKETS).await.ok();
    for (query, labels) in [
        ("search=überWEISUNG", json!(["TRUE"])),
        ("search=%25", json!(["1.10"])),
        ("search=0042", json!(["00420"])),
        ("tag=cards&critical=false", json!(["TRUE"])),
        ("route=*&has_label=true&limit=1&cursor=1", json!(["1.10"])),
        ("has_notes=true", json!([])),
    ] {
        assert_eq!(listed(&key, query, "expected_label").await, labels, "{query}");
    }
}

#[tokio::test]
async fn content_needs_the_grant_even_to_be_searched() {
    let t = TestApp::start().await;
    let key = t.key_without(&[Permission::ContentRead]).await;
    let id = import(&key, TICKETS).await.data()["cases"][0]["case_id"].as_str().unwrap().to_owned();
    for path in ["/test-cases", &format!("/test-cases/{id}")] {
        let text = key.get(path).await.ok().text;
        assert!(text.contains(&id) && !["Where", "\"00420", "sha256"].iter().any(|part| text.contains(part)), "{text}");
    }
    let filter = json!({ "search": "card" });
    for refused in [
        key.get("/test-cases?search=card").await,
        key.get("/test-cases/export").await,
        key.post("/test-cases/draw", json!({ "filter": filter, "draw": { "size": 2 } })).await,
        key.post("/test-cases/change", json!({ "filter": filter, "critical": true })).await,
    ] {
        refused.refused(Code::ContentGrantRequired);
    }
    let stranger = t.other_organization().await.full_key().await;
    stranger.get(&format!("/test-cases/{id}")).await.refused(Code::NotFound);
    stranger.post("/test-cases/change", json!({ "case_ids": [id], "archived": true })).await.refused(Code::NotFound);
}

#[tokio::test]
async fn an_edit_makes_a_new_version_and_keeps_the_old() {
    let t = TestApp::start().await;
    let key = t.full_key().await;
    let id = import(&key, TICKETS).await.data()["cases"][0]["case_id"].as_str().unwrap().to_owned();
    let versions = format!("/test-cases/{id}/versions");
    let edit = |seen| json!({ "expected_version": seen, "case": { "request": asking("Nul\0here"), "tags": ["new"] } });
    let edited = key.post(&versions, edit(1)).await.data();
    assert_eq!(
        [&edited["version"], &edited["request"], &edited["tags"]],
        [&json!(2), &asking("Nul\0here"), &json!(["new"])]
    );
    key.post(&versions, edit(1)).await.refused(Code::VersionConflict);
    assert_eq!(key.post(&versions, edit(2)).await.data()["version"], 2);
    assert_eq!(key.get(&format!("{versions}/1")).await.data()["expected_label"], "00420");
    assert_eq!(listed(&key, "search=here", "version").await, json!([2]));
}

#[tokio::test]
async fn a_bulk_change_reaches_only_the_matching_cases() {
    let t = TestApp::start().await;
    let key = t.full_key().await;
    import(&key, TICKETS).await.ok();
    let change =
        json!({ "filter": { "tag": "cards" }, "critical": true, "add_tags": ["vip"], "remove_tags": ["cards"] });
    assert_eq!(key.post("/test-cases/change", change).await.data()["cases"], 2);
    assert_eq!(listed(&key, "", "critical").await, json!([true, false, true]));
    assert_eq!(listed(&key, "", "tags").await, json!([["vip"], [], ["late", "vip"]]));
    key.post("/test-cases/change", json!({ "filter": { "tag": "vip" }, "archived": true })).await.ok();
    assert_eq!(listed(&key, "", "expected_label").await, json!(["1.10"]));
}

#[tokio::test]
async fn importing_again_keeps_what_was_archived_or_edited_and_says_so() {
    let t = TestApp::start().await;
    let key = t.full_key().await;
    let first = import(&key, TICKETS).await.data()["cases"].take();
    key.post("/test-cases/change", json!({ "case_ids": [first[0]["case_id"]], "archived": true })).await.ok();
    let edit = json!({ "expected_version": 1, "case": { "request": asking("Corrected"), "expected_label": "right" } });
    key.post(&format!("/test-cases/{}/versions", first[1]["case_id"].as_str().unwrap()), edit).await.ok();

    let again = import(&key, TICKETS).await.data();
    assert_eq!(json!([again["created"], again["archived"], again["edited_since"]]), json!([0, 1, 1]));
    assert!(again["notices"][0].as_str().unwrap().starts_with("The file holds an earlier version of 1 case."));
    assert_eq!(listed(&key, "", "expected_label").await, json!(["right", "TRUE"]));
    assert_eq!(listed(&key, "archived=true", "expected_label").await, json!(["00420"]));
}

#[tokio::test]
async fn an_export_is_safe_in_a_spreadsheet_and_imports_to_the_same_cases() {
    let t = TestApp::start().await;
    let key = t.full_key().await;
    import(&key, &format!("{TICKETS}{}", (0..300).map(|row| format!("question {row},a,no,")).join("\n"))).await.ok();
    let exported = key.get("/test-cases/export").await.ok().text;
    assert!(exported.contains("\"'=1+1 100% wrong\",1.10,"), "{exported}");
    let stranger = t.other_organization().await.full_key().await;
    assert_eq!(import(&stranger, &exported).await.data()["created"], 303);
    assert_eq!(stranger.get("/test-cases/export").await.text, exported);
}

#[tokio::test]
async fn a_draw_from_a_sorted_file_covers_every_label() {
    let t = TestApp::start().await;
    let key = t.full_key().await;
    let rows = (0..100).map(|row| format!("question {row},class {}", row / 20)).join("\n");
    let all = import(&key, &format!("input,label\n{rows}")).await.data()["cases"].take();
    let drawn = key.post("/test-cases/draw", json!({ "draw": { "size": 10, "seed": 7 } })).await.data();
    let class =
        |case: &Value| all.as_array().unwrap().iter().position(|row| row["case_id"] == case["case_id"]).unwrap() / 20;
    assert_eq!(drawn["cases"].as_array().unwrap().iter().map(class).collect_vec(), [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]);

    let without_grant = t.key_without(&[Permission::ContentRead]).await;
    let draw = |spread| without_grant.post("/test-cases/draw", json!({ "draw": { "size": 10, "spread": spread } }));
    assert_eq!(draw("by_label").await.data(), draw("random").await.data());
}

#[tokio::test]
async fn a_list_is_counted_whole_from_any_of_its_pages() {
    let t = TestApp::start().await;
    t.cases(7).await;
    for (cursor, shown) in [(0, 3), (3, 3), (6, 1), (7, 0), (50, 0)] {
        let paging = Paging { cursor: Some(cursor), limit: Some(3) };
        let (page, count) = cases::list_and_count(&t.app, &t.owner, &Default::default(), paging).await.unwrap();
        assert_eq!((page.items.len(), count), (shown, 7));
    }
}

#[tokio::test]
async fn a_caller_gets_200_at_most_and_a_whole_list_is_whole() {
    let t = TestApp::start().await;
    t.cases(201).await;
    let page = t.full_key().await.get("/test-cases?limit=999").await.data();
    assert_eq!((page["items"].as_array().unwrap().len(), &page["next_cursor"]), (200, &json!(200)));
    assert_eq!(cases::list(&t.app, &t.owner, &Default::default(), Paging::ALL).await.unwrap().items.len(), 201);
}

#[tokio::test]
async fn a_content_object_keeps_its_exact_bytes() {
    let t = TestApp::start().await;
    let (key, bytes) = (t.full_key().await, &b"a\0b\r\n\xff"[..]);
    let store = async || key.api(Method::POST, "/content-objects").body(bytes).await.data()["content_id"].take();
    let id = store().await;
    assert_eq!(store().await, id);
    let path = format!("/content-objects/{}", id.as_str().unwrap());
    assert_eq!(key.get(&path).await.ok().bytes, bytes);
    t.key_without(&[Permission::ContentRead]).await.get(&path).await.refused(Code::ContentGrantRequired);
    t.other_organization().await.full_key().await.get(&path).await.refused(Code::NotFound);
}

#[tokio::test]
async fn tag_counts_leave_out_archived_cases() {
    let t = TestApp::start().await;
    let (key, saved) = (t.full_key().await, t.cases(3).await);
    for (changed, change) in
        [(&saved[..], json!({"add_tags": ["all"]})), (&saved[..1], json!({"add_tags": ["first"], "archived": true}))]
    {
        let ids: Vec<_> = changed.iter().map(|case| case.case_id).collect();
        key.post("/test-cases/change", with(change, json!({"case_ids": ids}))).await.ok();
        assert!(!cases::facets(&t.app, &t.owner).await.unwrap().tags.is_empty());
    }
    let tags = cases::facets(&t.app, &t.owner).await.unwrap().tags;
    assert_eq!(tags.iter().map(|tag| (tag.name.as_str(), tag.cases)).collect::<Vec<_>>(), [("all", 2)]);
}

#[tokio::test]
async fn an_expected_answer_is_kept_as_written_through_edits_samples_datasets_and_an_export() {
    let t = TestApp::start().await;
    let key = t.full_key().await;
    let invoice = r#"{"total": 1.10, "id": 12345678901234567890123}"#;
    let given = format!(r#"{{"cases": [{{"request": {}, "expected": {invoice}}}]}}"#, asking("Read it"));
    let id = key.post("/test-cases", json!({})).body(given).await.data()["cases"][0]["case_id"].take();
    let path = format!("/test-cases/{}", id.as_str().unwrap());
    assert_eq!(key.get(&path).await.data()["expected"], invoice);
    let withheld = t.key_without(&[Permission::ContentRead]).await.get(&path).await.data();
    assert_eq!((&withheld["has_expected"], withheld.get("expected")), (&json!(true), None));

    let edit = json!({ "expected_version": 1, "case": { "request": asking("Read it"), "expected": "=plain text" } });
    assert_eq!(key.post(&format!("{path}/versions"), edit).await.data()["version"], 2);
    let typed = json!({ "origin": "authored", "item_id": "a", "request": asking("Call it"), "expected": [] });
    let dataset = key.post("/datasets", json!({ "name": "Typed", "examples": [typed] })).await.data();
    let dataset = format!("/datasets/{}", dataset["dataset_id"].as_str().unwrap());
    key.post(&format!("{dataset}/save-as-case"), json!({ "expected_version": 1, "item_id": "a" })).await.ok();
    let ids = listed(&key, "gradable_as=labeled", "case_id").await;
    assert_eq!(listed(&key, "not_gradable_as=judged", "case_id").await, json!([]));

    for kind in ["labeled", "judged"] {
        let comparison = key.post("/comparisons", json!({ "name": kind, "kind": kind })).await.data();
        let samples = format!("/comparisons/{}/samples", comparison["comparison_id"].as_str().unwrap());
        let cases = [&ids[0], &ids[1]].map(|id| json!({ "case_id": id, "case_version": 1 }));
        key.post(&samples, json!({ "cases": cases })).await.ok();
        let sampled = key.get(&format!("{samples}/1")).await.data()["cases"].take();
        let digests = [&sampled[0]["expected_sha256"], &sampled[1]["expected_sha256"]];
        assert_eq!(json!(digests), json!([Digest::of("[]"), Digest::of(invoice)]));
    }

    let exported = key.get("/test-cases/export").await.ok().text;
    assert!(exported.contains("\"'=plain text\""), "{exported}");
    assert_eq!(import(&key, &exported).await.data()["already_saved"], 2);
}

#[tokio::test]
async fn an_expected_answer_holds_up_to_256_kb() {
    let t = TestApp::start().await;
    let key = t.full_key().await;
    let file = |bytes| format!("input,expected\nWhy?,{}", "x".repeat(bytes));
    import(&key, &file(256 * 1024)).await.ok();
    assert!(import(&key, &file(256 * 1024 + 1)).await.refused(Code::LimitExceeded).contains("256 KB"));
}

#[tokio::test]
async fn a_file_that_is_the_only_record_of_its_tags_replaces_them() {
    let t = TestApp::start().await;
    for tags in ["old", "new"] {
        let file = format!("input,label,tags\nWhy?,a,{tags}");
        let read = switchproof_domain::cases::import::read(file.as_bytes(), "a.csv", &Default::default()).unwrap();
        cases::imports::save(&t.app, &t.owner, read, cases::IfSaved::ReplaceTags).await.unwrap();
    }
    assert_eq!(listed(&t.full_key().await, "", "tags").await, json!([["new"]]));
}

/// Fingerprints are stored, so a change to them would make every saved case look new to the next import.
#[test]
fn a_case_without_an_expected_answer_keeps_the_fingerprint_of_the_first_release() {
    let draft = CaseDraft { expected_label: Some("a".into()), ..CaseDraft::from_prompt("Why?") };
    let fingerprint = |draft: CaseDraft| draft.check().unwrap().fingerprint(Salt::new("secret", "gateway", None));
    assert_eq!(
        fingerprint(draft.clone()).to_string(),
        "sha256:475157e8d9dfdb5643fc3e521ced7a96fbdd09267ea5dd04ed791ed612cd1da0"
    );
    assert_ne!(fingerprint(draft.clone()), fingerprint(CaseDraft { expected: Some("a".into()), ..draft }));
}
