//! What ships is what is decided now, there is always a way back, and no page says that a broken release serves.

use serde_json::json;
use switchproof::app::{
    Paging, access,
    providers::connections,
    releases::{self, deployments, drafts},
    runs::RunRef,
    team::{audit, scopes},
    traffic::{metering, serving},
};
use switchproof_domain::{
    id::ReleaseId,
    refusal::Code,
    team::access::{ContentGrant, Role},
    timestamp::Duration,
};

use crate::support::{BIG, Caller, Reply, Rig, SMALL, asking, eventually, page_of, press, right_answer, typed, with};

const DEPLOY: &str = "form[action$=deploy]";
const ROLL_BACK: &str = "form[action$=rollback]";
const RELEASES: &str = "/e/{env}/releases";

async fn adopted(rig: &Rig) -> (RunRef, ReleaseId) {
    let run = rig.run().await;
    let new = json!({"draft_revision": rig.draft, "comparison": rig.t.decide(run, "change_route").await});
    (run, releases::create(&rig.t.app, &rig.t.owner, typed(new)).await.unwrap().release_id)
}

async fn deploy(key: &Caller, release: ReleaseId, more: serde_json::Value) -> Reply {
    let revision = key.get("/releases/head").await.data()["revision"].take();
    key.post("/releases/deploy", with(json!({"release_id": release, "expected_revision": revision}), more)).await
}

#[tokio::test]
async fn a_withdrawn_decision_must_be_accepted_like_evidence_that_fell() {
    let rig = Rig::labeled(2, right_answer).await;
    scopes::set_protected(&rig.t.app, &rig.t.owner, true).await.unwrap();
    let ((run, release), admin) = (adopted(&rig).await, rig.t.person(Role::Admin, false).await);
    let old_tab = admin.page(&format!("{RELEASES}/{release}")).await.ok();
    rig.t.decide(run, "keep_route").await;

    let by_api = deploy(&rig.t.full_key().await, release, json!({"reason": "A reason is not enough."})).await;
    assert!(by_api.refused(Code::DecisionEvidenceChanged).contains("withdrawn"));
    let refused = admin.send_form(&old_tab, DEPLOY, &[]).await;
    assert_eq!(refused.shows("The decision was withdrawn").status, 409);
    assert!(refused.select("#evidence .good").is_empty());

    admin.follow_form(&refused, DEPLOY, &[("accept_changed_evidence", "true")]).await.shows("small-1 Live");
    let log = audit::list(&rig.t.app, &rig.t.owner, &Default::default(), Paging::default()).await.unwrap();
    assert!(log.items.iter().any(|event| event.summary.starts_with("Accepted a withdrawn decision")));
}

#[tokio::test]
async fn a_decision_that_is_withdrawn_and_taken_again_ships() {
    let rig = Rig::labeled(2, right_answer).await;
    let (run, release) = adopted(&rig).await;
    rig.t.decide(run, "keep_route").await;
    rig.t.decide(run, "change_route").await;
    deploy(&rig.t.full_key().await, release, json!({})).await.ok();
}

#[tokio::test]
async fn a_bar_set_after_the_answers_needs_a_written_reason_where_it_is_protected() {
    let mut rig = Rig::labeled(2, right_answer).await;
    scopes::set_protected(&rig.t.app, &rig.t.owner, true).await.unwrap();
    rig.plan.reuse_run_id = Some(rig.run().await.run);
    rig.plan.rule = typed(json!({"kind": "labeled", "min_pass_count": 1}));
    let ((_, release), admin) = (adopted(&rig).await, rig.t.person(Role::Admin, false).await);

    let refused = deploy(&rig.t.full_key().await, release, json!({"reason": " "})).await;
    assert!(refused.refused(Code::ReleaseEvidenceRequired).contains("after its answers were seen"));
    let page = admin.page(&format!("{RELEASES}/{release}")).await.ok();
    assert_eq!(page.attributes("textarea[required]", "name"), ["reason"]);
    admin.follow_form(&page, DEPLOY, &[("reason", "The first bar had a typo.")]).await.shows("small-1 Live");
}

#[tokio::test]
async fn the_way_back_from_an_older_release_leads_to_the_newer_one_it_replaced() {
    let rig = Rig::labeled(2, right_answer).await;
    let third = rig.t.go_live(rig.t.draft(rig.connection, "mid-1").await).await;
    deploy(&rig.t.full_key().await, rig.candidate, json!({})).await.ok();
    scopes::set_protected(&rig.t.app, &rig.t.owner, true).await.unwrap();
    let admin = rig.t.person(Role::Admin, false).await;

    let live = admin.page(&format!("{RELEASES}/{}", rig.candidate)).await.ok();
    assert_eq!(live.shows("Roll back to release 3").select("#changes del"), ["mid-1"]);
    assert!(admin.page(&format!("{RELEASES}/{third}")).await.select(DEPLOY).is_empty());
    let list = admin.page(RELEASES).await.ok();
    admin.follow_form(&list, ROLL_BACK, &[]).await.shows("Release 3: mid-1 Live").shows("Roll back to release 1");
}

#[tokio::test]
async fn deciding_again_after_a_deploy_still_says_that_the_candidate_is_live() {
    let rig = Rig::labeled(2, right_answer).await;
    let ((run, release), admin) = (adopted(&rig).await, rig.t.person(Role::Admin, true).await);
    deploy(&rig.t.full_key().await, release, json!({})).await.ok();
    for action in ["change_route", "keep_route"] {
        rig.t.decide(run, action).await;
        for page in ["", "/decision"] {
            let text = admin.page(&page_of(run, page)).await.ok().select("main").concat();
            assert!(text.contains("release 3, which is live"), "{text}");
            for wrong in ["Another release", "Compare with what is live", "no longer be adopted"] {
                assert!(!text.contains(wrong), "{action}{page} says “{wrong}”: {text}");
            }
            assert_eq!(text.contains("still serves live traffic"), action == "keep_route", "{text}");
        }
    }
}

#[tokio::test]
async fn taking_the_grant_or_the_key_of_a_connection_in_use_asks_first_and_shows_afterwards() {
    for (page, button, change) in
        [("", "Save grants", ("grants", "comparison")), ("/edit", "Save connection", ("remove_secret", "true"))]
    {
        let rig = Rig::labeled(2, right_answer).await;
        rig.run().await;
        let admin = rig.t.person(Role::Admin, false).await;
        let form = admin.page(&format!("/e/{{env}}/connections/{}{page}", rig.connection)).await.ok();
        let asked = press(&admin, &form, button, &[change]).await;
        assert_eq!(asked.shows("this change would make them fail").status, 409);
        admin.page("/e/{env}").await.shows("Live now");

        press(&admin, &asked, button, &[("accept_outage", "true")]).await.redirect();
        assert!(!admin.page("/e/{env}").await.shows("Not serving").text.contains("Live now"));
        assert!(!admin.page(RELEASES).await.shows("cannot be served").text.contains("Every gateway serves it"));
    }
}

#[tokio::test]
async fn the_api_asks_for_the_outage_to_be_accepted_and_the_head_names_it() {
    let rig = Rig::labeled(2, right_answer).await;
    let (key, connection) = (rig.t.full_key().await, format!("/connections/{}", rig.connection));
    let patch = |body| key.api(reqwest::Method::PATCH, &connection).json(body);
    key.put(&format!("{connection}/grants"), json!({"grants": []})).await.refused(Code::ConnectionInUse);
    patch(json!({"secret": ""})).await.refused(Code::ConnectionInUse);
    key.put(&format!("{connection}/grants"), json!({"grants": ["application"]})).await.ok();
    patch(json!({"secret": "rotated"})).await.ok();
    assert_eq!(key.get("/releases/head").await.data().get("outages"), None);

    patch(json!({"secret": "", "accept_outage": true})).await.ok();
    let outage = key.get("/releases/head").await.data()["outages"][0].take();
    assert_eq!((&outage["cause"], &outage["routes"]), (&json!("key_removed"), &json!(["*"])));
    // This server turns out to need no key.
    key.post(&format!("{connection}/test"), json!({"model": BIG})).await.ok();
    assert_eq!(key.get("/releases/head").await.data().get("outages"), None);
}

#[tokio::test]
async fn a_rollback_to_a_connection_without_its_grant_goes_through_and_says_so_before_and_after() {
    let rig = Rig::labeled(2, right_answer).await;
    let other = rig.t.connection(&rig.provider).await;
    rig.t.go_live(rig.t.draft(other, SMALL).await).await;
    connections::set_grants(&rig.t.app, &rig.t.owner, rig.connection, typed(json!({"grants": []}))).await.unwrap();
    let admin = rig.t.person(Role::Admin, false).await;

    let list = admin.page(RELEASES).await.ok();
    list.shows("Release 1 could not serve if you rolled back now");
    let after = admin.follow_form(&list, ROLL_BACK, &[]).await;
    after.shows("Release 1: big-1 Live").shows("is not granted for live traffic here");
    let polled = eventually(async || {
        Some(admin.page(&format!("{RELEASES}/head")).await).filter(|part| !part.text.contains("Applying"))
    });
    assert!(!polled.await.text.contains("Every gateway serves it"));
}

#[tokio::test]
async fn an_added_route_is_shown_against_the_default_route_that_it_leaves() {
    let rig = Rig::labeled(2, right_answer).await;
    let default = json!({"connection_id": rig.connection, "model": BIG, "system": "Be brief."});
    rig.t.go_live(rig.t.draft_of(json!({"*": default})).await).await;
    let draft = rig.t.draft_of(json!({"*": default, "faq": {"connection_id": rig.connection, "model": SMALL}})).await;

    let changes = drafts::get(&rig.t.app, &rig.t.owner, draft).await.unwrap().changes;
    let rows: Vec<_> = changes.iter().map(|change| (&*change.field, change.before.as_deref())).collect();
    assert_eq!(
        rows,
        [("Served by", Some("the default route")), ("Model", Some(BIG)), ("System prompt", Some("Be brief."))]
    );
    let page = rig.t.person(Role::Viewer, false).await.page(&format!("/e/{{env}}/configuration/drafts/{draft}")).await;
    page.shows("Route faq Added").shows("lose the system prompt that they had");
    assert!(!page.text.contains("Be brief."));
}

#[tokio::test]
async fn a_live_answer_counts_as_fresh_until_the_key_changes() {
    let rig = Rig::labeled(2, right_answer).await;
    let Rig { t, connection, .. } = &rig;
    scopes::set_protected(&t.app, &t.owner, true).await.unwrap();
    let reworded = json!({"*": {"connection_id": connection, "model": BIG, "system": "Be brief."}});
    let (release, key) = (t.release(t.draft_of(reworded).await).await, t.full_key().await);
    let ship = async || deploy(&key, release, json!({"reason": "A shorter prompt."})).await;
    let client = t.runtime_key().await;
    let serve = async || {
        serving::refresh(&t.app).await.unwrap();
        client.chat(with(asking("Hello"), json!({"model": "any"}))).await.ok();
    };
    let answered = async || {
        metering::flush(&t.app).await.unwrap();
        let bounds = connections::get(&t.app, &t.owner, *connection).await.unwrap().bounds;
        bounds.iter().find_map(|bound| bound.answered_at)
    };
    ship().await.refused(Code::ProviderTestRequired);
    serve().await;
    eventually(answered).await;

    connections::update(&t.app, &t.owner, *connection, typed(json!({"secret": "rotated"}))).await.unwrap();
    ship().await.refused(Code::ProviderTestRequired);
    t.app.clock.shift(Duration::MINUTE);
    serve().await;
    eventually(answered).await;
    let spared = json!({"*": {"connection_id": connection, "model": BIG, "fallback": {"connection_id": connection, "model": SMALL}}});
    let untried = deploy(&key, t.release(t.draft_of(spared).await).await, json!({"reason": "A fallback."})).await;
    assert!(untried.refused(Code::ProviderTestRequired).contains(SMALL));
    ship().await.ok();
}

#[tokio::test]
async fn a_new_production_is_protected_by_its_first_deploy_unless_an_owner_says_otherwise() {
    let Rig { t, provider, .. } = Rig::labeled(2, right_answer).await;
    let owner = t.person(Role::Owner, true).await;
    for opts_out in [false, true] {
        let fields = [("level", "workspace"), ("name", "Second"), ("monthly_budget", "3"), ("content_grant", "true")];
        let home = owner.submit("/e/{env}/settings/environments", &fields).await.redirect();
        let credential = owner.access.as_ref().unwrap().credential;
        let there = access::enter(&t.app, credential, home["/e/".len()..].parse().unwrap()).await.unwrap();
        let settings = owner.page(&format!("{home}/settings")).await.ok();
        settings.shows("Protected once it has a release");
        if opts_out {
            press(&owner, &settings, "Leave it unprotected", &[]).await.redirect();
        }

        let new = json!({"name": "Mock", "dialect": "compatible", "base_url": provider.url, "grants": ["application"]});
        let connection = connections::create(&t.app, &there, typed(new)).await.unwrap().connection_id;
        let mut refusals = Vec::new();
        for model in [BIG, SMALL] {
            let draft = json!({"configuration": {"routes": {"*": {"connection_id": connection, "model": model}}}});
            let draft_revision = drafts::save(&t.app, &there, typed(draft)).await.unwrap().revision;
            let untested = deployments::DraftToApply { draft_revision, expected_revision: None, reason: None };
            let applied = deployments::apply_draft(&t.app, &there, untested).await;
            refusals.push(applied.err().map(|error| error.into_refusal().code));
        }
        assert_eq!(refusals, [None, (!opts_out).then_some(Code::ReleaseEvidenceRequired)]);
    }
}

#[tokio::test]
async fn the_store_gives_a_draft_s_prompts_only_against_a_content_grant() {
    let rig = Rig::labeled(2, right_answer).await;
    let revision =
        rig.t.draft_of(json!({"*": {"connection_id": rig.connection, "model": BIG, "system": "Private."}})).await;
    let mut tx = rig.t.app.db.read().await.unwrap();
    let row =
        switchproof::store::releases::drafts::find(&mut tx, rig.t.scope.environment, revision).await.unwrap().unwrap();
    assert_eq!(row.configuration.without_prompts(revision).routes["*"].system, None);
    assert_eq!(row.configuration.whole(ContentGrant::UNSEEN).routes["*"].system.as_deref(), Some("Private."));
    assert!(!format!("{row:?}").contains("Private."));
}
