//! The real binary under faults: hard kills, pauses, a database that goes away and a disk that takes no more.
//!
//! `SWITCHPROOF_FAULT_KILLS` and `SWITCHPROOF_FAULT_SEED` set the length and the seed of the kill test.

mod files;
mod kills;
mod limits;
mod memory;
mod outages;
mod providers;
mod quiet_clients;
mod relay;
mod rollouts;
mod silent_database;

use std::{
    collections::HashSet,
    net::TcpListener,
    process::{Child, Command, Stdio},
};

use serde_json::json;
use switchproof::app::{Paging, Settings, money::budget, results, runs::RunRef};
use switchproof_domain::{
    cases::sample::ComparisonKind,
    money::{NanoUsd, ledger::CallState},
};
use tempfile::NamedTempFile;

use crate::support::{Answer, Caller, JUDGE, MockProvider, Rig, Sent, TestApp, eventually, ruling};

/// A `switchproof serve` process, killed when dropped.
struct Process {
    child: Child,
    url: String,
    log: NamedTempFile,
}

impl Process {
    async fn start(settings: &Settings) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        // With this signal ignored, a write past the file size limit fails as it does on a full disk.
        let mut command = Command::new("sh");
        command.args(["-c", "trap '' XFSZ; exec \"$@\"", "sh", env!("CARGO_BIN_EXE_switchproof"), "serve"]);
        command.args(["--listen", &address.to_string(), "--allow-private-host", "127.0.0.1"]);
        command.arg("--data-dir").arg(&settings.data_dir);
        command.args(settings.database_url.iter().flat_map(|url| ["--database-url", url]));
        let log = NamedTempFile::new().unwrap();
        let child = command.stdout(Stdio::null()).stderr(log.reopen().unwrap()).spawn().unwrap();
        let process = Self { child, url: format!("http://{address}"), log };
        eventually(async || tokio::net::TcpStream::connect(address).await.ok()).await;
        process
    }

    fn caller(&self, rig: &Rig, secret: &str) -> Caller {
        Caller::new(&self.url, rig.t.scope).with_secret(secret)
    }

    fn peak_memory(&self) -> usize {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")).unwrap();
        peak.trim().parse::<usize>().unwrap() * 1024
    }

    fn log(&self) -> String {
        std::fs::read_to_string(self.log.path()).unwrap()
    }

    fn signal(&self, name: &str) {
        let sent = Command::new("sh").args(["-c", &format!("kill -{name} {}", self.child.id())]).status();
        assert!(sent.unwrap().success());
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

/// Set up by a node that runs nothing itself, so that only the processes under test send.
async fn rig(kind: ComparisonKind, cases: usize, script: impl Fn(&Sent) -> Answer + Send + Sync + 'static) -> Rig {
    let t = TestApp::with(|settings| settings.gateway_only = true).await;
    Rig::on(t, kind, cases, MockProvider::start(script).await).await
}

/// Every request of a run differs from every other: the judge's too, since each answer names its model.
fn distinct_answer(sent: &Sent) -> Answer {
    if sent.model() == JUDGE { ruling("pass") } else { Answer::text(format!("{} says so", sent.model())) }
}

#[derive(Debug, Default)]
struct Tally {
    sent: usize,
    priced: usize,
    uncertain: usize,
}

/// Waits for the runs to end, then holds the ledger against what the provider saw.
async fn audit(rig: &Rig, runs: &[RunRef]) -> Tally {
    let (app, owner) = (&rig.t.app, &rig.t.owner);
    let (mut tally, mut spent) = (Tally::default(), NanoUsd::ZERO);
    for run in runs {
        let entry = budget::entry(app, owner, rig.t.ended(*run).await.allocation_id, Paging::first(200)).await.unwrap();
        let count = |state| entry.calls.iter().filter(|row| row.state == state).count();
        (tally.priced, tally.uncertain) =
            (tally.priced + count(CallState::Priced), tally.uncertain + count(CallState::Uncertain));
        let balance = entry.entry.balance;
        assert_eq!((count(CallState::Sent), balance.reserved_nano_usd, entry.next_cursor), (0, NanoUsd::ZERO, None));
        assert_eq!(balance.committed() + balance.returned_nano_usd, entry.entry.allocated_nano_usd);
        let results = json!(results::get(app, owner, *run).await.unwrap());
        assert_eq!(results["cost"]["total_run_spend_nano_usd"], balance.spent_nano_usd.0);
        assert_eq!(results["cost"]["uncertain_calls"], count(CallState::Uncertain));
        spent += balance.spent_nano_usd;
    }
    assert_eq!(budget::get(app, owner).await.unwrap().windows[1].balance.spent_nano_usd, spent);

    let sent = rig.provider.sent();
    tally.sent = sent.len();
    assert_eq!(
        sent.iter().map(|sent| sent.body.to_string()).collect::<HashSet<_>>().len(),
        sent.len(),
        "a call was sent twice"
    );
    assert!(
        (tally.priced..=tally.priced + tally.uncertain).contains(&tally.sent),
        "a call left without its mark: {tally:?}"
    );
    tally
}
