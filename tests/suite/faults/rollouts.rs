use std::time::Duration;

use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};
use switchproof::app::releases::{
    deployments,
    rollouts::{self, RolloutReport},
};
use switchproof_domain::{cases::sample::ComparisonKind, releases::rollouts::RolloutState};
use tokio::time::timeout;

use super::{Process, distinct_answer, rig};
use crate::support::{Answer, SMALL, Sent, typed};

fn ask(prompt: String) -> Value {
    json!({"model": "any", "messages": [{"role": "user", "content": prompt}]})
}

fn fails_when_told(sent: &Sent) -> Answer {
    if sent.model() == SMALL && sent.prompt().starts_with("fail") { Answer::error(503) } else { distinct_answer(sent) }
}

/// The node is killed over and over while the rollout advances, completes, and is then rolled back by a guard.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_kill_at_any_step_of_a_rollout_leaves_one_consistent_head() {
    let rig = rig(ComparisonKind::Labeled, 2, fails_when_told).await;
    let (t, key) = (&rig.t, rig.t.runtime_key().await);
    let stages = [60, 70, 80, 100].map(|percent| json!({"percent": percent, "min_requests": 1, "min_seconds": 0}));
    let new = typed(json!({"release_id": rig.candidate, "expected_revision": 1, "stages": stages}));
    let id = rollouts::start(&t.app, &t.owner, new).await.unwrap().summary.rollout_id;
    let (mut rng, mut mood) = (StdRng::seed_from_u64(1), "well");
    for kill in 0.. {
        let process = Process::start(&t.app.settings).await;
        let client = process.caller(&rig, key.secret());
        let traffic = async {
            for number in 0.. {
                client.chat(ask(format!("{mood} {kill} {number}"))).await.ok();
            }
        };
        // A node feeds its guards every 100 ms, and a loaded machine needs longer with each try.
        timeout(Duration::from_millis(rng.random_range(80..200) + 20 * kill), traffic).await.ok();
        drop(process);

        let RolloutReport { summary, steps, .. } = rollouts::get(&t.app, &t.owner, id).await.unwrap();
        let head = deployments::head(&t.app, &t.owner).await.unwrap();
        let expected = match (summary.state, summary.stage) {
            (RolloutState::RolledBack, _) => (3, rig.live, 6),
            (RolloutState::Complete, _) => (2, rig.candidate, 5),
            (_, 4) => (2, rig.candidate, 4),
            (_, stage) => (1, rig.live, stage),
        };
        assert_eq!((head.revision, head.release_id.unwrap(), steps.len() as i64), expected);
        match summary.state {
            RolloutState::RolledBack => break,
            RolloutState::Complete => mood = "fail",
            _ => {}
        }
        assert!(kill < 100, "{summary:?}");
    }
    let restarted = Process::start(&t.app.settings).await;
    let reply = restarted.caller(&rig, key.secret()).chat(ask("well again".into())).await;
    assert_eq!(reply.header("x-switchproof-release"), rig.live.to_string());
}
