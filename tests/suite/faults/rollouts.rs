use std::time::Duration;

use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::json;
use switchproof::app::releases::{
    deployments,
    rollouts::{self, RolloutReport},
};
use switchproof_domain::{cases::sample::ComparisonKind, releases::rollouts::RolloutState};
use tokio::time::timeout;

use super::{Process, distinct_answer, rig};
use crate::support::typed;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_kill_at_any_step_of_a_rollout_leaves_one_consistent_head() {
    let rig = rig(ComparisonKind::Labeled, 2, distinct_answer).await;
    let (t, key) = (&rig.t, rig.t.runtime_key().await);
    let stages = [60, 70, 80, 100].map(|percent| json!({"percent": percent, "min_requests": 1, "min_seconds": 0}));
    let new = typed(json!({"release_id": rig.candidate, "expected_revision": 1, "stages": stages}));
    let id = rollouts::start(&t.app, &t.owner, new).await.unwrap().summary.rollout_id;
    let mut rng = StdRng::seed_from_u64(1);
    for kill in 0.. {
        let process = Process::start(&t.app.settings).await;
        let client = process.caller(&rig, key.secret());
        let traffic = async {
            for number in 0.. {
                let asked =
                    json!({"model": "any", "messages": [{"role": "user", "content": format!("{kill} {number}")}]});
                client.chat(asked).await;
            }
        };
        // A node feeds its guards every 100 ms, and a loaded machine needs longer with each try.
        timeout(Duration::from_millis(rng.random_range(80..200) + 20 * kill), traffic).await.ok();
        drop(process);

        let RolloutReport { summary, steps, .. } = rollouts::get(&t.app, &t.owner, id).await.unwrap();
        let head = deployments::head(&t.app, &t.owner).await.unwrap();
        let expected = if summary.stage == 4 { (2, rig.candidate) } else { (1, rig.live) };
        assert_eq!((head.revision, head.release_id.unwrap()), expected);
        let is_complete = summary.state == RolloutState::Complete;
        assert_eq!(steps.len() as i64, summary.stage + i64::from(is_complete));
        if is_complete {
            break;
        }
        assert!(kill < 100, "{summary:?}");
    }
}
