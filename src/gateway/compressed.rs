//! Unpacks a compressed request, under the limit and the memory budget that a plain one has.

use std::io::Read;

use axum::http::HeaderValue;
use bytes::Bytes;
use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use ruzstd::decoding::StreamingDecoder;
use switchproof_domain::{
    limits::{self, MB},
    refusal::{Code, Refusal},
    text,
};

use crate::memory::MemoryClaim;

/// The limit and the budget are checked after each step of this size.
const STEP_BYTES: u64 = 64 * 1024;
/// HTTP allows zstd no larger window than this (RFC 9659). A decoder holds that much before it gives any out.
const LARGEST_WINDOW: u64 = 8 * MB as u64;

pub fn unpack(body: Bytes, encoding: &HeaderValue, memory: &MemoryClaim) -> Result<Bytes, Refusal> {
    let encoding = String::from_utf8_lossy(encoding.as_bytes()).trim().to_lowercase();
    let damaged = || Refusal::new(Code::MalformedRequest, format!("The body could not be unpacked as {encoding}."));
    let mut decoder: Box<dyn Read> = match encoding.as_str() {
        "" | "identity" => return Ok(body),
        "gzip" | "x-gzip" => Box::new(MultiGzDecoder::new(&body[..])),
        "deflate" => Box::new(ZlibDecoder::new(&body[..])),
        "zstd" => {
            Box::new(StreamingDecoder::new_with_max_window_size(&body[..], LARGEST_WINDOW).map_err(|_| damaged())?)
        }
        other => {
            let detail =
                format!("The gateway reads gzip, deflate and zstd bodies, and not “{}”.", text::preview(other));
            return Err(Refusal::new(Code::MalformedRequest, detail));
        }
    };
    let mut unpacked = Vec::new();
    while decoder.by_ref().take(STEP_BYTES).read_to_end(&mut unpacked).map_err(|_| damaged())? > 0 {
        limits::GATEWAY_REQUEST.check(unpacked.len())?;
        memory.grow_to(unpacked.len())?;
    }
    Ok(unpacked.into())
}
