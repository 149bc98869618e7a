//! The `Authorization: Bearer` header, which carries both kinds of key.

use axum::http::{HeaderMap, header::AUTHORIZATION};

pub fn secret(headers: &HeaderMap) -> Option<&str> {
    let (scheme, secret) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim())
}
