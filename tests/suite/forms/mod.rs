//! Every form, crossed with a stale revision, an ended session, a double send and a reload. `forms.txt` lists them.

mod filled;
mod refusals;
mod repeats;
mod scene;
mod stale;
mod table;

use std::{collections::BTreeSet, panic::AssertUnwindSafe};

use futures_util::{FutureExt, StreamExt, stream};
use itertools::Itertools;

use self::{
    filled::{Filled, form_on, open, pairs},
    scene::Scene,
    table::Row,
};
use crate::{
    permissions,
    support::{Caller, PASSWORD, Reply},
};

/// A form that holds one of these is refused once that number has moved on.
const REVISIONS: [&str; 4] = ["expected_revision", "expected_version", "expected_review_count", "approved_epoch"];

/// The permissions test holds `routes.txt` against the router.
#[test]
fn every_form_has_a_row() {
    let routes = permissions::table::rows().into_iter().filter(|row| row.method == "POST").map(|row| row.route());
    let is_for_programs = |route: &String| route.starts_with("/v1/") || route.starts_with(switchproof::api::ROOT);
    let served: BTreeSet<_> = routes.filter(|route| !is_for_programs(route)).collect();
    let listed: BTreeSet<_> = table::rows().into_iter().map(|row| row.route).collect();
    let (unlisted, gone) = (served.difference(&listed).collect_vec(), listed.difference(&served).collect_vec());
    assert!(unlisted.is_empty() && gone.is_empty(), "forms.txt lacks {unlisted:#?}, and nothing serves {gone:#?}");
}

/// `SWITCHPROOF_FORM=budget` crosses only the routes that hold that word.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn every_form_survives_a_stale_revision_an_ended_session_a_double_send_and_a_reload() {
    let wanted = std::env::var("SWITCHPROOF_FORM").unwrap_or_default();
    let rows = table::rows().into_iter().filter(|row| row.route.contains(&wanted)).collect_vec();
    let crossings = stream::iter(&rows).map(async |row| {
        let panic = AssertUnwindSafe(Box::pin(cross(row))).catch_unwind().await.err()?;
        Some(format!("{}: {:.600}", row.route, panic.downcast_ref::<String>().map_or("see above", String::as_str)))
    });
    let faults: Vec<_> = crossings.buffer_unordered(4).collect().await;
    let faults = faults.into_iter().flatten().join("\n");
    assert!(faults.is_empty(), "{faults}");
}

async fn cross(row: &Row) {
    let Some(page) = &row.page else { return };
    let mut scene = Box::pin(Scene::start(page)).await;
    let (page, typed) = (scene.fill(page).await, scene.fill(&row.typed).await);
    let sender = if row.is_for_strangers() { scene.rig.t.anonymous() } else { scene.owner.clone() };
    let sender = sender.at_node(&scene.nodes[0]);

    let mut form = form_on(&sender, &page, &row.route).await.typing(&typed);
    assert_eq!(form.values("_once").len(), 1, "the form lacks ui::once()");
    let is_guarded = row.rival.is_some();
    assert_eq!(form.values("_shown").len(), usize::from(is_guarded), "ui::shown and a rival go together");
    if let Some(rival) = &row.rival {
        form = meet_a_rival(&mut scene, row, &page, form, &typed, rival).await;
    } else if let Some(revision) = REVISIONS.iter().find(|name| !form.values(name).concat().is_empty()) {
        form = fall_behind(&scene, row, form, &typed, revision).await;
    }
    if row.route.starts_with("/e/") {
        form = lose_the_session(&scene, row, form).await;
    }
    send_twice_and_reload(&scene, row, &sender, &form).await;

    let (page, _) = open(&sender, &form.address).await;
    assert_ne!(page.status, 405, "the form's address is a dead end");
    assert!(row.is_for_strangers() || page.status != 500, "the form's address fails");
}

/// Returns the merged form.
async fn meet_a_rival(scene: &mut Scene, row: &Row, page: &str, form: Filled, typed: &str, rival: &str) -> Filled {
    let rival = if rival.starts_with('{') {
        scene.fill(rival).await;
        ""
    } else {
        form_on(&scene.owner, page, &row.route).await.typing(rival).send(&scene.owner).await.redirect();
        rival
    };
    let before = scene.effects().await;
    let (refused, reloaded) = (form.send(&scene.owner).await, form.send(&scene.owner).await);
    assert_eq!((refused.status, reloaded.status), (409, 409), "a stale form was taken");
    assert_eq!(scene.effects().await, before, "a stale form changed something");
    assert!(!reloaded.select("[role=alert] .meanwhile dt").is_empty(), "the page does not say what changed");

    let merged = Filled::find(&reloaded, &form.address, &row.route);
    merged.assert_holds(typed);
    let is_disputed = |field: &&str| pairs(typed).iter().any(|(name, _)| field.starts_with(&format!("{name}=")));
    merged.assert_holds(&rival.split('&').filter(|field| !is_disputed(field)).join("&"));
    merged
}

/// Sends the form under a revision that is not the current one. Returns the form on the page that refuses it.
async fn fall_behind(scene: &Scene, row: &Row, form: Filled, typed: &str, revision: &str) -> Filled {
    let before = scene.effects().await;
    let refused = form.clone().typing(&format!("{revision}=77")).send(&scene.owner).await;
    let (page, here) = match refused.status {
        303 => open(&scene.owner, &refused.redirect()).await,
        _ => (refused, form.address),
    };
    assert!(!page.select("[role=alert], #flash .warn").is_empty(), "a stale {revision} was taken in silence");
    assert_eq!(scene.effects().await, before, "a stale {revision} changed something");
    let again = Filled::find(&page, &here, &row.route);
    again.assert_holds(typed);
    again
}

/// Returns the form as it is offered after signing in again, with its passwords and keys typed anew.
async fn lose_the_session(scene: &Scene, row: &Row, form: Filled) -> Filled {
    let owner = &scene.owner;
    owner.submit("/sign-out", &[]).await.redirect();
    let before = scene.effects().await;
    let refused = form.send(owner).await;
    assert_eq!(refused.shows("Your session has ended").status, 401);
    assert_eq!(scene.effects().await, before, "a form acted without a session");

    let sign_in = Filled::find(&refused, &form.address, "/sign-in");
    let signed_in = sign_in.typing(&format!("email={}&password={PASSWORD}", scene.email)).send(owner).await;
    let mut kept = Filled::find(&signed_in, "/sign-in", &row.route);
    for name in signed_in.attributes("input[type=password]", "name") {
        let secret = form.values(&name).concat();
        assert!(!refused.text.contains(&secret) && !signed_in.text.contains(&secret), "{name} was written back");
        kept = kept.typing(&format!("{name}={secret}"));
    }
    let sorted = |form: &Filled| form.fields.iter().cloned().sorted().collect_vec();
    assert_eq!((&kept.address, sorted(&kept)), (&form.address, sorted(&form)), "what was typed was not kept");
    kept
}

async fn send_twice_and_reload(scene: &Scene, row: &Row, sender: &Caller, form: &Filled) {
    // A double click drops the first reply with its cookie, so each copy from a stranger has a browser of its own.
    let browser = || if row.is_for_strangers() { scene.rig.t.anonymous() } else { sender.clone() };
    let [one, other] = scene.nodes.each_ref().map(|node| browser().at_node(node));
    let before = scene.effects().await;
    let (first, second) = tokio::join!(form.send(&one).into_future(), form.send(&other).into_future());
    assert!(first.status < 400, "status {}: {:?}", first.status, first.select("[role=alert]"));
    assert_eq!(answer(&second), answer(&first), "a double send got two answers");
    scene.come_to_rest().await;
    let after = scene.effects().await;
    assert!(after[before.len()..].iter().all_unique(), "a double send acted twice: {after:?}");

    assert_eq!(answer(&form.send(&one).await), answer(&first), "a reload got another answer");
    assert_eq!(scene.effects().await, after, "a reload acted again");
    for browser in [one, other].iter().filter(|_| first.status == 303) {
        let (page, here) = open(browser, &first.redirect()).await;
        assert_eq!(page.status, 200, "the form leads to {here}");
        assert!(!row.is_for_strangers() || here.starts_with("/e/"), "a copy of the form signed nobody in");
    }
}

fn answer(reply: &Reply) -> (u16, &str, &str) {
    (reply.status, reply.header("location"), &reply.text)
}
