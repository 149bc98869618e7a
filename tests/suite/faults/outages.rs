use std::{process::Command, time::Duration};

use serde_json::json;
use switchproof::app::Settings;
use switchproof_domain::{cases::sample::ComparisonKind, refusal::Code};

use super::{Process, audit, distinct_answer, relay::Relay, rig};
use crate::support::{Gate, eventually};

/// On PostgreSQL the server goes away. On SQLite the disk takes no more.
#[tokio::test]
async fn while_nothing_can_be_stored_nothing_is_sent_and_afterwards_nothing_is_lost() {
    let gate = Gate::default();
    let mut rig = rig(ComparisonKind::Labeled, 10, gate.holding(distinct_answer)).await;
    rig.plan.concurrency = Some(4);
    let mut relay = None;
    let mut settings = Settings::clone(&rig.t.app.settings);
    if let Some(url) = &mut settings.database_url {
        *url = relay.insert(Relay::start(url).await).url.clone();
    }
    let (key, run, node) = (rig.t.full_key().await, rig.start().await, Process::start(&settings).await);
    let set_down = |down: bool| {
        relay.iter().for_each(|relay| relay.set_down(down));
        let limit = if down { "--fsize=0:" } else { "--fsize=unlimited:" };
        assert!(
            Command::new("prlimit").args([limit, "--pid", &node.child.id().to_string()]).status().unwrap().success()
        );
    };
    let caller = node.caller(&rig, key.secret());
    let create = || caller.post("/comparisons", json!({"name": "Another", "kind": "labeled"}));

    rig.provider.received(4).await;
    set_down(true);
    gate.open();
    create().await.refused(Code::StorageUnavailable);
    tokio::time::sleep(Duration::from_millis(1200)).await;
    assert_eq!(rig.provider.count(), 4);

    set_down(false);
    eventually(async || (create().await.status == 201).then_some(())).await;
    let tally = audit(&rig, &[run]).await;
    assert_eq!((tally.sent, tally.priced, tally.uncertain), (20, 20, 0));
}
