//! Archiving comparisons, drafts and connections.

use serde_json::{Value, json};
use switchproof_domain::{refusal::Code, team::access::Role};

use crate::support::{BIG, Caller, Reply, Rig, SMALL, path_of, right_answer};

async fn archive(key: &Caller, thing: &str, archived: bool) -> Reply {
    key.put(&format!("{thing}/archive"), json!({"archived": archived})).await
}

async fn listed(key: &Caller, list: &str) -> Vec<Value> {
    key.get(list).await.data()["items"].as_array().unwrap().clone()
}

#[tokio::test]
async fn archived_things_leave_their_lists_keep_working_and_come_back() {
    let rig = Rig::labeled(3, right_answer).await;
    let (run, key, spare) = (rig.run().await, rig.t.full_key().await, rig.t.connection(&rig.provider).await);
    let things = [
        ("/comparisons", rig.comparison.to_string()),
        ("/connections", spare.to_string()),
        ("/drafts", rig.draft.to_string()),
    ];
    for (list, id) in &things {
        let (thing, before) = (format!("{list}/{id}"), listed(&key, list).await.len());
        for (archived, count) in [(true, before - 1), (true, before - 1), (false, before), (true, before - 1)] {
            archive(&key, &thing, archived).await.ok();
            assert_eq!(listed(&key, list).await.len(), count, "{thing}");
            assert_eq!(key.get(&thing).await.data()["archived"], archived);
        }
    }
    key.get(&path_of(run, "/results")).await.ok();
    assert_eq!(rig.t.draft(rig.connection, BIG).await, 1, "the newest listed draft is saved again");
    assert_eq!(rig.t.draft(spare, SMALL).await, rig.draft + 1);

    let owner = rig.t.person(Role::Owner, true).await;
    let links = owner.page("/e/{env}/settings/archive").await.attributes("tbody a", "href");
    assert_eq!(links.len(), 3);
    for link in links {
        owner.page(&link).await.shows("This is archived").shows("Put it back");
    }

    rig.run().await;
    rig.t.go_live(rig.draft).await;
    let left: Vec<_> = listed(&key, "/archive").await.iter().map(|entry| entry["kind"].clone()).collect();
    assert_eq!(left, ["connection"]);
}

#[tokio::test]
async fn what_is_running_or_live_is_refused_with_the_reason() {
    let (rig, _run, _gate) = Rig::with_two_calls_in_flight(3).await;
    let (key, spare) = (rig.t.full_key().await, rig.t.connection(&rig.provider).await);
    for (thing, reason) in [
        (format!("/comparisons/{}", rig.comparison), "is still using this"),
        (format!("/drafts/{}", rig.draft), "is still using this"),
        ("/drafts/1".to_owned(), "was made from this draft"),
        (format!("/connections/{}", rig.connection), "sends it to this connection"),
    ] {
        assert!(archive(&key, &thing, true).await.refused(Code::StillInUse).contains(reason), "{thing}");
    }
    let fallback = json!({"connection_id": spare, "model": SMALL});
    let draft =
        rig.t.draft_of(json!({"*": {"connection_id": rig.connection, "model": BIG, "fallback": fallback}})).await;
    rig.t.go_live(draft).await;
    assert!(
        archive(&key, &format!("/connections/{spare}"), true).await.refused(Code::StillInUse).contains("falls back")
    );
    assert!(listed(&key, "/archive").await.is_empty());
}

#[tokio::test]
async fn a_picker_offers_something_archived_only_where_it_is_already_chosen() {
    let rig = Rig::labeled(3, right_answer).await;
    let (owner, spare) = (rig.t.person(Role::Owner, true).await, rig.t.connection(&rig.provider).await);
    let draft = rig.t.draft(spare, SMALL).await;
    archive(&owner, &format!("/drafts/{draft}"), true).await.ok();
    archive(&owner, &format!("/connections/{spare}"), true).await.ok();
    let builder = format!("/e/{{env}}/comparisons/{}/builder", rig.comparison);
    let editor = "/e/{env}/configuration/new".to_owned();
    for (page, query, value) in
        [(builder, "candidate", draft.to_string()), (editor, "from", format!("{spare} {SMALL}"))]
    {
        let css = "[name=candidate] option, optgroup option";
        assert!(!owner.page(&page).await.ok().attributes(css, "value").contains(&value), "{page}");
        let chosen = owner.page(&format!("{page}?{query}={draft}")).await;
        assert!(chosen.attributes("option[selected]", "value").contains(&value), "{page}");
    }
}
