//! Clients and providers that go quiet, or that send more than fits. The node's limits are lowered to keep these quick.

use std::time::Duration;

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::json;
use switchproof::app::NodeLimits;
use switchproof_domain::{limits::MB, refusal::Code};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::{sleep, timeout},
};

use crate::{
    gateway::{Live, ask},
    support::{Answer, Gate, with},
};

const SECOND: Duration = Duration::from_secs(1);

fn impatient() -> NodeLimits {
    NodeLimits { client_patience: SECOND, stream_silence: SECOND, shutdown: SECOND, ..NodeLimits::default() }
}

pub async fn send_raw(url: &str, bytes: impl AsRef<[u8]>) -> TcpStream {
    let mut socket = TcpStream::connect(url.trim_start_matches("http://")).await.unwrap();
    socket.write_all(bytes.as_ref()).await.unwrap();
    socket
}

/// Returns all that the node sends before it hangs up.
pub async fn until_closed(mut socket: TcpStream) -> String {
    let mut reply = Vec::new();
    timeout(Duration::from_secs(60), socket.read_to_end(&mut reply)).await.expect("the node never hung up").ok();
    String::from_utf8_lossy(&reply).into_owned()
}

pub fn chat_head(key: &str, length: usize) -> String {
    format!(
        "POST /v1/chat/completions HTTP/1.1\r\nhost: test\r\nconnection: close\r\n\
         authorization: Bearer {key}\r\ncontent-length: {length}\r\n\r\n"
    )
}

#[tokio::test]
async fn half_a_header_or_half_a_body_is_not_waited_for() {
    let live = Live::limited(impatient(), |_| Answer::text("Hi")).await;
    let sent = [
        String::new(),
        "POST /v1/chat/completions HTTP/1.1\r\nhost:".to_owned(),
        chat_head(live.client.secret(), 100) + "{",
        "POST /sign-in HTTP/1.1\r\nhost: test\r\ncontent-length: 100\r\n\r\nemail=".to_owned(),
    ];
    let replies = join_all(sent.iter().map(async |bytes| until_closed(send_raw(&live.t.url, bytes).await).await)).await;
    let statuses: Vec<_> = replies.iter().map(|reply| reply.get(9..12)).collect();
    assert_eq!(statuses, [None, None, Some("408"), Some("408")], "{replies:?}");
    assert_eq!((&live.records(1).await[0]["code"], live.provider.count()), (&json!("request_timeout"), 0));
}

#[tokio::test]
async fn a_byte_now_and_then_does_not_keep_a_connection() {
    let live = Live::limited(impatient(), |_| Answer::text("Hi")).await;
    let starts =
        ["GET /healthz HTTP/1.1\r\nhost: test\r\n\r\nGET /".to_owned(), chat_head(live.client.secret(), 10_000)];
    let drip = async |start: &String| {
        let mut socket = send_raw(&live.t.url, start).await;
        while socket.write_all(b"x").await.is_ok() {
            sleep(Duration::from_millis(100)).await;
        }
    };
    timeout(Duration::from_secs(60), join_all(starts.iter().map(drip))).await.expect("the node never hung up");
}

#[tokio::test]
async fn a_slow_answer_and_a_pause_between_requests_are_not_held_against_the_client() {
    let live = Live::limited(impatient(), |_| Answer::text("Late").delay(2500)).await;
    let request = "GET /healthz HTTP/1.1\r\nhost: test\r\n";
    let mut socket = send_raw(&live.t.url, format!("{request}\r\n")).await;
    live.client.chat(ask("Hi")).await.ok();
    socket.write_all(format!("{request}connection: close\r\n\r\n").as_bytes()).await.unwrap();
    assert_eq!(until_closed(socket).await.matches("200 OK").count(), 2);
}

#[tokio::test]
async fn a_client_that_reads_nothing_is_hung_up_on() {
    let limits = NodeLimits { client_patience: SECOND, ..NodeLimits::default() };
    let live = Live::limited(limits, |_| Answer::text(format!("{} ", "x".repeat(MB / 4)).repeat(96))).await;
    let body = with(ask("Hi"), json!({"stream": true})).to_string();
    let _unread = send_raw(&live.t.url, chat_head(live.client.secret(), body.len()) + &body).await;
    assert_eq!(live.records(1).await[0]["ending"], "client_hung_up");
}

#[tokio::test]
async fn a_provider_stream_that_stalls_ends_with_an_error() {
    let never = Gate::default();
    let live = Live::limited(impatient(), move |sent| match sent.prompt() {
        "before its headers" => Answer::text("one two").behind(&never),
        _ => Answer::text("one two").chunk_delay(600_000),
    })
    .await;
    let stream = |prompt| live.client.chat(with(ask(prompt), json!({"stream": true}))).into_future();
    let (early, late) = tokio::join!(stream("before its headers"), stream("after them"));
    for (reply, status) in [(early, 502), (late, 200)] {
        assert!(reply.status == status && reply.text.contains("sent nothing for 1 s"), "{reply:?}");
    }
    assert!(live.records(2).await.iter().all(|record| record["no_price"] == "charge_unknown"));
}

#[tokio::test]
async fn shutdown_has_a_deadline_and_what_it_cuts_short_is_recorded() {
    let limits = NodeLimits { shutdown: SECOND, ..NodeLimits::default() };
    let live = Live::limited(limits, |_| Answer::text("one two").chunk_delay(600_000).hang_up_after(9)).await;
    let mut sockets = vec![send_raw(&live.t.url, "GET /heal").await];
    for stream in [true, false] {
        let body = with(ask("Hi"), json!({"stream": stream})).to_string();
        sockets.push(send_raw(&live.t.url, chat_head(live.client.secret(), body.len()) + &body).await);
    }
    live.provider.received(2).await;
    live.t.stop().await;

    let restarted = live.t.other_node(|_| ()).await;
    let records = restarted.full_key().await.get("/insights/requests").await.data()["items"].take();
    let endings: Vec<_> = records.as_array().unwrap().iter().map(|it| json!([it["ending"], it["no_price"]])).collect();
    assert_eq!(endings, vec![json!(["node_stopped", "charge_unknown"]); 2]);
}

#[tokio::test]
async fn past_the_cap_on_bytes_in_flight_large_requests_get_a_503_and_small_ones_are_served() {
    let gate = Gate::default();
    let held = gate.clone();
    let limits = NodeLimits { live_bytes: 4 * MB, ..NodeLimits::default() };
    let live = Live::limited(limits, move |sent| match sent.index {
        0 => Answer::text("Hi").behind(&held),
        _ => Answer::text("Hi"),
    })
    .await;
    let large = || live.client.chat(ask(&"x".repeat(2 * MB))).into_future();
    let meanwhile = async {
        live.provider.received(1).await;
        let refused = large().await;
        assert_eq!(
            (refused.status, refused.header("retry-after"), refused.header("x-should-retry")),
            (503, "1", "true")
        );
        live.client.chat(ask(&"x".repeat(MB / 2))).await.ok();
        gate.open();
    };
    tokio::join!(large(), meanwhile).0.ok();
    large().await.ok();
    assert_eq!((live.provider.count(), live.t.app.live_memory.claimed_bytes()), (3, 0));
}

#[tokio::test]
async fn uploads_have_a_cap_of_their_own_that_live_traffic_does_not_share() {
    let limits = NodeLimits { portal_bytes: MB, ..NodeLimits::default() };
    let live = Live::limited(limits, |_| Answer::text("Hi")).await;
    let refused = live.key.api(Method::POST, "/test-cases/import?file_name=a.csv").body("x".repeat(2 * MB)).await;
    refused.refused(Code::ServerBusy);
    assert_eq!(refused.header("retry-after"), "1");
    live.client.chat(ask(&"x".repeat(2 * MB))).await.ok();
}

#[tokio::test]
async fn forms_before_sign_in_are_small() {
    let live = Live::echoing().await;
    for path in ["/sign-in", "/setup", "/join", "/reset-password", "/e/{env}/cases"] {
        let refused = live.t.anonymous().submit(path, &[("password", &"x".repeat(300_000))]).await;
        assert_eq!(refused.shows("can hold at most").status, 413, "{path}");
    }
}
