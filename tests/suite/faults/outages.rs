use std::{process::Command, time::Duration};

use serde_json::json;
use switchproof::app::Settings;
use switchproof_domain::{cases::sample::ComparisonKind, refusal::Code};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::watch,
};

use super::{Process, audit, distinct_answer, rig};
use crate::support::{Gate, eventually};

/// Relays to the test's PostgreSQL, and drops every connection while it is down, as a restart does.
async fn relay(database_url: &str, down: watch::Receiver<bool>) -> String {
    let mut url = url::Url::parse(database_url).unwrap();
    let server = url.socket_addrs(|| Some(5432)).unwrap()[0];
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    url.set_host(Some("127.0.0.1")).unwrap();
    url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let (mut down, mut server) = (down.clone(), TcpStream::connect(server).await.unwrap());
            client.set_nodelay(true).and(server.set_nodelay(true)).unwrap();
            tokio::spawn(async move {
                tokio::select! {
                    biased;
                    _ = down.wait_for(|down| *down) => {}
                    _ = tokio::io::copy_bidirectional(&mut client, &mut server) => {}
                }
            });
        }
    });
    url.into()
}

/// On PostgreSQL the server goes away. On SQLite the disk takes no more.
#[tokio::test]
async fn while_nothing_can_be_stored_nothing_is_sent_and_afterwards_nothing_is_lost() {
    let gate = Gate::default();
    let mut rig = rig(ComparisonKind::Labeled, 10, gate.holding(distinct_answer)).await;
    rig.plan.concurrency = Some(4);
    let (switch, down) = watch::channel(false);
    let mut settings = Settings::clone(&rig.t.app.settings);
    if let Some(url) = &mut settings.database_url {
        *url = relay(url, down).await;
    }
    let (key, run, node) = (rig.t.full_key().await, rig.start().await, Process::start(&settings).await);
    let set_down = |down: bool| {
        switch.send_replace(down);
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
