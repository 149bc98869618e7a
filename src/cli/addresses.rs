//! Reads the addresses that flags take. One that could never work is refused, with the form that would.

use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use url::Url;

pub fn web(text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.context("give an address that starts with http:// or https://")
}

/// Returns the address without a closing slash, since links are built on it.
pub fn origin(text: &str) -> Result<String> {
    let url = web(text)?;
    ensure!(url.path() == "/", "Switchproof cannot be served under a path; give it a host or a port of its own");
    Ok(url.origin().ascii_serialization())
}

pub fn listening(text: &str) -> Result<SocketAddr> {
    text.parse().ok().context("give an IP address and a port, such as 127.0.0.1:8080")
}

pub fn host(text: &str) -> Result<String> {
    ensure!(!text.contains('/'), "give only the host and perhaps its port, such as localhost:11434");
    Ok(text.to_owned())
}
