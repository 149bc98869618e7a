//! Each limit on input, just under it and far past it, against the real binary under a memory cap.
//!
//! The limit on failed sign-ins holds no memory, and `teams::sign_in` tests it.

use std::convert::Infallible;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use reqwest::{Body, Method};
use serde_json::{Value, json};
use switchproof_domain::{cases::sample::ComparisonKind, limits};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::{Process, rig};
use crate::support::{Answer, Caller, Reply, Sent, TestApp, asking, path_of, with};

const MB: usize = 1024 * 1024;
/// Held against the process's resident peak. A limit on its address space would count what the allocator only reserves.
const MEMORY_CAP: usize = 512 * MB;
/// A server that kept this much would pass the cap.
const ENDLESS: usize = 2 * MEMORY_CAP;
/// Room for the JSON around a text.
const FRAMING: usize = 512;

/// `start`, then white space up to `size` bytes. It is made as it is sent, and does not announce its length.
fn padded(start: impl ToString, size: usize) -> Body {
    let (start, spaces) = (Bytes::from(start.to_string()), Bytes::from(vec![b' '; MB]));
    let rest = (start.len()..size).step_by(MB).map(move |sent| spaces.slice(..MB.min(size - sent)));
    Body::wrap_stream(stream::iter([start]).chain(stream::iter(rest)).map(Ok::<_, Infallible>))
}

/// A prompt that is a number gets an answer of that many bytes, and any other one a byte.
fn sized_answer(sent: &Sent) -> Answer {
    Answer::text("x".repeat(sent.prompt().parse().unwrap_or(1)))
}

#[derive(Clone, Copy, Debug)]
enum Input {
    Upload,
    UploadRows,
    Case,
    Label,
    ReferenceNotes,
    ReviewNote,
    Rationale,
    Request,
    GatewayRequest,
    Answer,
}

/// An input, a size that is taken, a size that is refused, and how the refusal names the limit.
const LIMITS: [(Input, usize, usize, &str); 10] = [
    (Input::Upload, limits::UPLOAD.bytes, ENDLESS, "50 MB"),
    (Input::UploadRows, limits::UPLOAD_ROWS, 20_000_000, "100,000 rows"),
    (Input::Case, limits::CASE.bytes - FRAMING, 40 * MB, "1 MB"),
    (Input::Label, limits::LABEL.bytes, MB, "120 bytes"),
    (Input::ReferenceNotes, limits::NOTE.bytes, MB, "16 KB"),
    (Input::ReviewNote, limits::NOTE.bytes, MB, "16 KB"),
    (Input::Rationale, limits::NOTE.bytes, MB, "16 KB"),
    (Input::Request, limits::REQUEST.bytes, ENDLESS, "2 MB"),
    (Input::GatewayRequest, limits::GATEWAY_REQUEST.bytes, ENDLESS, "20 MB"),
    (Input::Answer, limits::ANSWER.bytes - FRAMING, 16 * MB, "4 MB"),
];

struct Client {
    key: Caller,
    runtime: Caller,
    run: String,
    review: Value,
}

impl Client {
    async fn send(&self, input: Input, size: usize) -> Reply {
        let (Self { key, runtime, run, review }, text) = (self, || "x".repeat(size));
        let import = |name: &str| key.api(Method::POST, &format!("/test-cases/import?file_name={name}"));
        let case =
            |members| key.post("/test-cases", json!({"cases": [with(json!({"request": asking("Why?")}), members)]}));
        match input {
            Input::Upload => import("cases.json").body(padded(json!([{"input": "Why?"}]), size)),
            Input::UploadRows => import("cases.csv").body(format!("input\n{}", "a\n".repeat(size))),
            Input::Case => import("cases.csv").body(format!("input\n{}\n", text())),
            Input::Label => case(json!({"expected_label": text()})),
            Input::ReferenceNotes => case(json!({"reference_notes": text()})),
            Input::ReviewNote => key.post(&format!("{run}/verdicts"), with(review.clone(), json!({"note": text()}))),
            Input::Rationale => key.post(
                &format!("{run}/decisions"),
                json!({"claimed_outcome": "does_not_meet_bar", "action": "keep_route", "rationale": text()}),
            ),
            Input::Request => {
                key.post("/comparisons", json!({})).body(padded(json!({"name": "Big", "kind": "labeled"}), size))
            }
            Input::GatewayRequest => runtime.chat(json!({})).body(padded(asking(&"x".repeat(19 * MB)), size)),
            Input::Answer => runtime.chat(asking(&size.to_string())),
        }
        .await
    }
}

#[tokio::test]
async fn each_limit_takes_what_fits_and_refuses_far_more_within_a_memory_cap() {
    let rig = rig(ComparisonKind::Labeled, 2, sized_answer).await;
    let (key, runtime) = (rig.t.full_key().await, rig.t.runtime_key().await);
    let process = Process::start(&rig.t.app.settings).await;
    let client = Client {
        key: process.caller(&rig, key.secret()),
        runtime: process.caller(&rig, runtime.secret()),
        run: path_of(rig.run().await, ""),
        review: rig.review(1, "fail"),
    };

    for (input, fits, too_much, limit) in LIMITS {
        let taken = client.send(input, fits).await;
        assert!(taken.status < 300, "{input:?} that fits: {}", taken.text);
        let refused = client.send(input, too_much).await;
        assert!(refused.status >= 400 && refused.text.contains(limit), "{input:?} past its limit: {}", refused.text);
        let peak = process.peak_memory();
        assert!(peak < MEMORY_CAP, "{input:?} took {} MB", peak / MB);
    }
}

#[tokio::test]
async fn a_client_that_sends_everything_before_it_reads_still_gets_its_refusal() {
    let t = TestApp::start().await;
    let (key, body) = (t.runtime_key().await, vec![b' '; 3 * limits::GATEWAY_REQUEST.bytes]);
    let head = format!(
        "POST /v1/chat/completions HTTP/1.1\r\nhost: test\r\nconnection: close\r\n\
         authorization: Bearer {}\r\ncontent-length: {}\r\n\r\n",
        key.secret(),
        body.len()
    );
    let mut socket = TcpStream::connect(t.url.trim_start_matches("http://")).await.unwrap();
    socket.write_all(&[head.as_bytes(), &body].concat()).await.unwrap();
    let mut reply = String::new();
    socket.read_to_string(&mut reply).await.unwrap();
    assert!(reply.starts_with("HTTP/1.1 413") && reply.contains("20 MB"), "{reply}");
}
