use std::io::Read;

use flate2::{
    Compression,
    read::{GzEncoder, ZlibEncoder},
};
use reqwest::Method;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use switchproof::app::NodeLimits;
use switchproof_domain::limits::MB;

use super::{Live, ask};
use crate::support::{Answer, Reply};

fn packed(mut encoder: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    encoder.read_to_end(&mut bytes).unwrap();
    bytes
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    packed(GzEncoder::new(bytes, Compression::fast()))
}

async fn send(live: &Live, encoding: &str, body: Vec<u8>) -> Reply {
    live.client.request(Method::POST, "/v1/chat/completions").header("content-encoding", encoding).body(body).await
}

#[tokio::test]
async fn a_compressed_request_reaches_the_provider_plain() {
    let live = Live::echoing().await;
    let plain = ask("Grüße").to_string().into_bytes();
    let (front, back) = plain.split_at(20);
    for (encoding, body) in [
        ("GZip", gzip(&plain)),
        ("gzip", [gzip(front), gzip(back)].concat()),
        ("deflate", packed(ZlibEncoder::new(&plain[..], Compression::fast()))),
        ("zstd", compress_to_vec(&plain[..], CompressionLevel::Fastest)),
        ("identity", plain.clone()),
    ] {
        assert_eq!(send(&live, encoding, body).await.ok().json()["choices"][0]["message"]["content"], "Grüße");
    }
    assert!(live.provider.sent().iter().all(|sent| sent.header("content-encoding").is_empty()));

    let cut_short = gzip(&plain)[..30].to_vec();
    for (encoding, body, says) in
        [("gzip", cut_short, "as gzip"), ("zstd", plain.clone(), "as zstd"), ("br", plain, "“br”")]
    {
        let reply = send(&live, encoding, body).await;
        assert!(reply.status == 400 && reply.text.contains(says), "{}", reply.text);
    }
    assert_eq!(live.provider.count(), 5);
}

#[tokio::test]
async fn what_a_body_unpacks_to_counts_against_the_limit_and_the_memory() {
    let gigabyte = gzip(&vec![b' '; MB]).repeat(1024);
    let live = Live::echoing().await;
    assert_eq!(send(&live, "gzip", gigabyte).await.json()["error"]["code"], "limit_exceeded");
    assert_eq!(live.t.app.live_memory.claimed_bytes(), 0);

    let live = Live::limited(NodeLimits { live_bytes: MB, ..NodeLimits::default() }, |_| Answer::text("Hi")).await;
    assert_eq!(send(&live, "gzip", gzip(&vec![b' '; MB]).repeat(2)).await.json()["error"]["code"], "server_busy");
}
