//! The real binary's peak memory under large content and many clients.

use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::json;
use switchproof::app::{access, runs::samples::ChosenCase, team::scopes};
use switchproof_domain::{cases::sample::ComparisonKind, limits::MB, results::verify::verify};
use tokio::io::AsyncWriteExt;

use super::{
    Process,
    quiet_clients::{chat_head, send_raw, until_closed},
    rig,
};
use crate::support::{Answer, BIG, Gate, SMALL, asking, eventually, path_of, typed, with};

const CASE_BYTES: usize = 30_000;
/// An upload holds 50 MB at most.
const CASES_PER_FILE: usize = 1000;

/// `SWITCHPROOF_FAULT_CASES=5000` gives the full size, which takes minutes in a debug build.
#[tokio::test]
async fn import_run_search_and_four_exports_at_once_stay_under_300_mib() {
    let count: usize = std::env::var("SWITCHPROOF_FAULT_CASES").map_or(100, |cases| cases.parse().unwrap());
    let mut rig = rig(ComparisonKind::Labeled, 2, |_| Answer::text("yes")).await;
    scopes::set_sample_limit(&rig.t.app, &rig.t.owner, count as i64).await.unwrap();
    rig.t.owner = access::enter(&rig.t.app, rig.t.owner.credential, rig.t.scope.environment).await.unwrap();
    let node = Process::start(&rig.t.app.settings).await;
    let key = node.caller(&rig, rig.t.full_key().await.secret());

    let mut cases = Vec::new();
    for first in (0..count).step_by(CASES_PER_FILE) {
        let numbers = first..count.min(first + CASES_PER_FILE);
        let rows: String = numbers.map(|number| format!("{number} {},yes\n", "word ".repeat(CASE_BYTES / 5))).collect();
        let import = key.api(Method::POST, "/test-cases/import?file_name=cases.csv");
        let added = import.body(format!("input,label\n{rows}")).await.data();
        let ids = added["cases"].as_array().unwrap().iter().map(|case| typed(case["case_id"].clone()));
        cases.extend(ids.map(|id| ChosenCase::new(id, 1, false)));
    }
    rig.comparison = rig.t.comparison(ComparisonKind::Labeled, &cases).await;
    rig.plan = typed(with(json!(rig.plan), json!({"ceiling_micro_usd": 100_000_000})));
    for model in [BIG, SMALL] {
        rig.t.bound(rig.connection, model, "0.1", "0.1").await;
    }
    key.post(&rig.path("/runs/preflight"), json!(rig.plan)).await.ok();
    let run = rig.start().await;
    while rig.provider.count() < 2 * count {
        rig.provider.received(rig.provider.count() + 1).await;
    }
    rig.t.ended(run).await;

    let export = |file| path_of(run, &format!("/export/{file}"));
    let paths = [
        export("cells.csv"),
        export("bundle.json"),
        export("report.html"),
        "/test-cases/export".to_owned(),
        "/test-cases?search=nowhere".to_owned(),
        path_of(run, "/verdicts?search=nowhere"),
    ];
    let replies = join_all(paths.iter().map(async |path| key.get(path).await.ok())).await;
    let peak = node.peak_memory() / MB;
    println!("{count} cases took {peak} MiB at most");
    assert!(peak < 300);
    // These files took several parts, and none was lost or repeated.
    assert_eq!(replies[3].text.matches("\r\n").count(), 1 + rig.cases.len() + count);
    assert_eq!(replies[0].text.matches("\r\n").count(), 1 + 2 * count);
    assert!(replies[1].bytes.len() > count * CASE_BYTES && verify(&replies[1].bytes).unwrap().holds());
}

#[tokio::test]
async fn many_large_requests_and_unfinished_sign_ins_take_a_bounded_amount() {
    const CLIENTS: usize = 60;
    let gate = Gate::default();
    let rig = rig(ComparisonKind::Labeled, 2, gate.holding(|_| Answer::text("Hi"))).await;
    let runtime_key = rig.t.runtime_key().await;
    let node = Process::start(&rig.t.app.settings).await;

    let sign_in =
        format!("POST /sign-in HTTP/1.1\r\nhost: test\r\ncontent-length: {}\r\n\r\n{}", 2 * MB, "x".repeat(2 * MB - 1));
    let _unfinished = join_all((0..200).map(|_| send_raw(&node.url, &sign_in))).await;
    let after_sign_ins = node.peak_memory() / MB;

    let body = asking(&"x".repeat(19 * MB)).to_string();
    let refused = AtomicUsize::new(0);
    let send = async |_| {
        let mut socket = send_raw(&node.url, chat_head(runtime_key.secret(), body.len())).await;
        socket.write_all(body.as_bytes()).await.ok();
        let is_refused = until_closed(socket).await.starts_with("HTTP/1.1 503");
        refused.fetch_add(is_refused.into(), Ordering::Relaxed);
    };
    let answer_once_all_are_in = async {
        eventually(async || (refused.load(Ordering::Relaxed) + rig.provider.count() == CLIENTS).then_some(())).await;
        gate.open();
    };
    tokio::join!(join_all((0..CLIENTS).map(send)), answer_once_all_are_in);
    let peak = node.peak_memory() / MB;
    println!("the sign-ins took {after_sign_ins} MiB at most, and the large requests {peak} MiB");
    assert_eq!(rig.provider.count(), 5, "three quarters of 128 MB hold five of them");
    assert!(after_sign_ins < 200 && peak < 400);
}
