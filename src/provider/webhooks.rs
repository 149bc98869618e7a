//! Posts a webhook under the same address guard as a connection, signed by the Standard Webhooks scheme.

use std::time::Duration;

use anyhow::{Context, anyhow};
use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use reqwest::{StatusCode, header::CONTENT_TYPE};
use sha2::Sha256;
use switchproof_domain::{providers::address, timestamp::Timestamp};
use url::Url;

use super::Providers;

const TIMEOUT: Duration = Duration::from_secs(15);
const SECRET_PREFIX: &str = "whsec_";

pub fn new_secret() -> String {
    format!("{SECRET_PREFIX}{}", BASE64_STANDARD.encode(rand::random::<[u8; 32]>()))
}

pub fn signature(secret: &str, id: &str, unix_seconds: i64, body: &str) -> anyhow::Result<String> {
    let key = BASE64_STANDARD.decode(secret.trim_start_matches(SECRET_PREFIX)).context("the secret is not base64")?;
    let mac = <Hmac<Sha256> as KeyInit>::new_from_slice(&key).expect("HMAC takes a key of any length");
    let signed: [u8; 32] = mac.chain_update(format!("{id}.{unix_seconds}.{body}")).finalize().into_bytes().into();
    Ok(format!("v1,{}", BASE64_STANDARD.encode(signed)))
}

impl Providers {
    /// Sends once. The reply's body is never read, and no error holds the address, which may be a secret.
    pub async fn post_webhook(
        &self,
        sealed_url: &[u8],
        sealed_secrets: &[&[u8]],
        id: &str,
        now: Timestamp,
        body: String,
    ) -> anyhow::Result<StatusCode> {
        let url = Url::parse(&self.vault.unseal(sealed_url)?)?;
        let reach = address::permitted_reach(&url, &self.private_hosts)?;
        let client = self.clients.for_url(&url, reach).await.map_err(|error| anyhow!(error.message))?;
        let unix_seconds = now.datetime().unix_timestamp();
        let sign = |sealed: &&[u8]| signature(&self.vault.unseal(sealed)?, id, unix_seconds, &body);
        let signatures = sealed_secrets.iter().map(sign).collect::<anyhow::Result<Vec<_>>>()?;
        let request = client
            .post(url)
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", unix_seconds.to_string())
            .header("webhook-signature", signatures.join(" "));
        Ok(request.timeout(TIMEOUT).body(body).send().await.map_err(reqwest::Error::without_url)?.status())
    }
}
