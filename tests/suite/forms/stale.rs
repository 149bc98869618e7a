//! An old form never undoes a newer change, and never changes what its sender left alone.

use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::json;
use switchproof::{
    app::{Paging, cases, releases::drafts, team::members},
    portal::{Form, Saved},
};
use switchproof_domain::team::access::Role;

use super::filled::{Filled, form_on};
use crate::support::{BIG, JUDGE, Rig, SMALL, TestApp, asking, right_answer, typed};

const EDITOR: &str = "/e/{env}/configuration/new";

#[test]
fn a_merge_keeps_each_sides_changes_and_refuses_only_for_what_the_sender_has_not_seen() {
    const NAMES: [&str; 3] = ["a", "b", "c"];
    let form = |values: [&str; 3]| NAMES.into_iter().zip(values).collect::<Form>();
    let mut rng = StdRng::seed_from_u64(16);
    for _ in 0..2_000 {
        let mut draw = || [(); 3].map(|()| ["", "x", "y\nz", "false"][rng.random_range(0..4)]);
        let (shown, theirs, mine) = (draw(), draw(), draw());
        let mut sent = form(mine).based_on(&Saved::new(form(shown)));
        let caught = sent.catch_up(&Saved::new(form(theirs))).is_err();
        assert_eq!(caught, (0..3).any(|field| theirs[field] != shown[field] && theirs[field] != mine[field]));
        for field in 0..3 {
            assert_eq!(sent.get(NAMES[field]), if mine[field] == shown[field] { theirs[field] } else { mine[field] });
        }
        assert!(sent.catch_up(&Saved::new(form(theirs))).is_ok(), "the merged form can be saved");
    }
}

#[tokio::test]
async fn an_old_member_form_does_not_give_back_a_revoked_content_grant() {
    let t = TestApp::start().await;
    let owner = t.person(Role::Owner, true).await;
    let user = t.member(Role::Viewer, true).await.0.person().unwrap();
    let page = format!("/e/{{env}}/settings/members/{user}");
    let old = form_on(&owner, &page, &page).await.typing("role=reviewer");
    members::change(&t.app, &t.owner, user, typed(json!({"role": "viewer"}))).await.unwrap();
    let refused = old.send(&owner).await;
    assert_eq!(refused.select(".meanwhile > *"), ["Content grant", "not ticked"]);
    Filled::find(&refused, &page, &page).send(&owner).await.redirect();
    let member = members::get(&t.app, &t.owner, user).await.unwrap();
    assert_eq!((member.role, member.content_grant), (Role::Reviewer, false));
}

#[tokio::test]
async fn of_two_forms_sent_at_once_only_one_is_saved_unseen() {
    let t = TestApp::start().await;
    let owner = t.person(Role::Owner, true).await;
    let other_node = t.other_node(|_| ()).await;
    let budget = "/e/{env}/budget";
    let one = form_on(&owner, budget, budget).await.typing("month=70");
    let other = form_on(&owner, budget, budget).await.typing("day=7");
    let replies =
        tokio::join!(one.send(&owner).into_future(), other.send(&owner.at_node(&other_node.url)).into_future());
    assert_eq!(replies.0.status + replies.1.status, 303 + 409);
}

#[tokio::test]
async fn changing_a_tag_leaves_every_byte_of_the_case_alone() {
    let t = TestApp::start().await;
    let owner = t.person(Role::Owner, true).await;
    let case = json!({"request": asking("One\r\ntwo"), "expected_label": "first\nsecond"});
    let id = cases::add(&t.app, &t.owner, vec![typed(case)]).await.unwrap().cases[0].case_id;
    let page = format!("/e/{{env}}/cases/{id}/edit");
    assert_eq!(owner.page(&page).await.select("textarea[name=expected_label]"), ["first second"]);
    form_on(&owner, &page, &page).await.typing("tags=billing").send(&owner).await.redirect();
    let case = cases::get(&t.app, &t.owner, id, None).await.unwrap();
    assert_eq!((case.current_version, case.summary.expected_label.as_deref()), (1, Some("first\nsecond")));
    assert_eq!(json!(case.summary.tags), json!(["billing"]));
}

#[tokio::test]
async fn a_draft_takes_in_a_route_that_went_live_while_it_was_written() {
    let rig = Rig::labeled(2, right_answer).await;
    let (t, route) = (&rig.t, |model: &str| json!({"connection_id": rig.connection, "model": model}));
    t.go_live(t.draft_of(json!({"triage": route(BIG)})).await).await;
    let admin = t.person(Role::Admin, true).await;
    let old = form_on(&admin, EDITOR, EDITOR).await.typing("system-0=Be+brief.");
    t.go_live(t.draft_of(json!({"billing": route(JUDGE), "triage": route(SMALL)})).await).await;
    let refused = old.send(&admin).await;
    Filled::find(refused.shows("Route triage: model"), EDITOR, EDITOR).send(&admin).await.redirect();
    let routes = drafts::list(&t.app, &t.owner, Paging::first(1)).await.unwrap().items.remove(0).configuration.routes;
    let routes: Vec<_> = routes.iter().map(|(name, route)| (&**name, &*route.model, route.system.as_deref())).collect();
    assert_eq!(routes, [("billing", JUDGE, None), ("triage", SMALL, Some("Be brief."))]);
}

#[tokio::test]
async fn an_editor_who_loses_the_grant_keeps_the_prompt_and_what_they_typed() {
    let rig = Rig::labeled(2, right_answer).await;
    let t = &rig.t;
    let route = json!({"connection_id": rig.connection, "model": BIG, "system": "Think it through."});
    t.go_live(t.draft_of(json!({"*": route})).await).await;
    let admin = t.person(Role::Admin, true).await;
    let untouched = form_on(&admin, EDITOR, EDITOR).await.typing("max_output_tokens-0=+16+");
    let rewritten = form_on(&admin, EDITOR, EDITOR).await.typing("system-0=Be+brief.");
    let user = admin.access.as_ref().unwrap().person().unwrap();
    members::change(&t.app, &t.owner, user, typed(json!({"role": "admin"}))).await.unwrap();

    untouched.send(&admin).await.redirect();
    let draft = drafts::list(&t.app, &t.owner, Paging::first(1)).await.unwrap().items.remove(0);
    let route = &draft.configuration.routes["*"];
    assert_eq!((route.system.as_deref(), route.max_output_tokens), (Some("Think it through."), Some(16)));

    let refused = rewritten.send(&admin).await;
    assert!(refused.status == 403 && !refused.text.contains("Think it through."));
    Filled::find(&refused, EDITOR, EDITOR).assert_holds("system-0=Be+brief.");
}
