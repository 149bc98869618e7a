//! The score that an application gives a request.

use serde::Deserialize;

use super::watch::Score;
use crate::{refusal::Refusal, require, timestamp::Timestamp};

const LONGEST_REQUEST_ID: usize = 64;

#[derive(Deserialize)]
struct Feedback {
    request_id: String,
    score: Given,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Given {
    Thumb(bool),
    Fraction(f64),
}

pub fn read(body: &[u8], now: Timestamp) -> Result<Score, Refusal> {
    let shape = r#"Feedback is {"request_id": "req_…", "score": 0.8}. The id is the answer's x-request-id header."#;
    let Feedback { request_id, score } = serde_json::from_slice(body).map_err(|_| Refusal::invalid(shape))?;
    let is_id = request_id.starts_with("req_")
        && request_id.len() <= LONGEST_REQUEST_ID
        && request_id.bytes().all(|byte| byte.is_ascii_graphic());
    require!(is_id, Refusal::invalid(shape).at("request_id"));
    let score = match score {
        Given::Thumb(is_up) => f64::from(u8::from(is_up)),
        Given::Fraction(score) => score,
    };
    let detail = "A score is a number from 0 (worst) to 1 (best), or true or false.";
    require!((0.0..=1.0).contains(&score), Refusal::invalid(detail).at("score"));
    Ok(Score { request_id, percent: (score * 100.0).round() as i64, at: now })
}
