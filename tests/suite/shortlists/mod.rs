//! Shortlists, through the API and the portal.

mod course;
mod money;
mod portal;

use itertools::Itertools;
use serde_json::{Value, json};
use switchproof::app::runs::shortlists::{self, Shortlist, ShortlistRef};
use switchproof_domain::runs::{plan::Subject, shortlists::request::ShortlistRequest};

use crate::support::{Answer, Rig, SMALL, Sent, TestApp, right_answer, typed, with};

/// This is the cheapest, and it is always wrong.
const TINY: &str = "tiny-1";
/// Its prices are below [`SMALL`]'s, but it writes so much that it costs more.
const WORDY: &str = "wordy-1";
const CASES: usize = 50;

fn script(sent: &Sent) -> Answer {
    match sent.model() {
        TINY => Answer::text("no idea"),
        WORDY => right_answer(sent).usage(100, 200),
        _ => right_answer(sent),
    }
}

/// Returns a shortlist of the three under a margin of 25 points, which keeps its runs short.
async fn request(rig: &Rig) -> ShortlistRequest {
    let mut candidates = vec![rig.plan.candidate];
    for (model, input, output) in [(WORDY, "0.2", "1"), (TINY, "0.1", "0.4")] {
        rig.t.bound(rig.connection, model, input, output).await;
        let release_id = rig.t.release(rig.t.draft(rig.connection, model).await).await;
        candidates.push(Subject::Release { release_id });
    }
    let rule = typed(json!({"kind": rig.plan.scorer.kind(), "max_drop_points": 25, "max_unknown_cases": 2}));
    ShortlistRequest { rule, concurrency: Some(2), ..ShortlistRequest::like(rig.plan.clone(), candidates) }
}

async fn approved(t: &TestApp, request: &ShortlistRequest) -> Value {
    with(json!(request), json!({"approved_epoch": t.epoch().await}))
}

fn path(at: ShortlistRef, rest: &str) -> String {
    format!("/comparisons/{}/shortlists/{}{rest}", at.comparison, at.shortlist)
}

async fn run(rig: &Rig, request: &ShortlistRequest) -> Shortlist {
    rig.t.shortlist_ended(rig.t.start_shortlist(rig.comparison, request).await).await
}

async fn resume(rig: &Rig, ended: &Shortlist, further: Value) -> Shortlist {
    let consent = with(json!({"expected_round": ended.round}), further);
    rig.t.full_key().await.post(&path(ended.reference(), "/resume"), consent).await.ok();
    rig.t.shortlist_ended(ended.reference()).await
}

async fn read(rig: &Rig, at: ShortlistRef) -> Shortlist {
    shortlists::get(&rig.t.app, &rig.t.owner, at).await.unwrap()
}

/// Lists the candidates from the cheapest up, as `tiny-1 does_not_meet_bar`.
fn standings(shortlist: &Shortlist) -> Vec<String> {
    shortlist.candidates.iter().map(|candidate| format!("{} {}", candidate.name, candidate.standing)).collect()
}

fn calls_to(rig: &Rig, model: &str) -> usize {
    rig.provider.sent().iter().filter(|sent| sent.model() == model).count()
}

#[track_caller]
fn assert_nothing_was_asked_twice(rig: &Rig) {
    let sent = rig.provider.sent();
    let answers = sent.iter().filter(|sent| sent.model() != crate::support::JUDGE);
    let twice = answers.map(|sent| (sent.model(), sent.prompt())).duplicates().collect_vec();
    assert!(twice.is_empty(), "{twice:?}");
}

fn small_wins(shortlist: &Shortlist) -> bool {
    shortlist.winner.as_deref() == Some(SMALL)
}
