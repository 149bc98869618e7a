//! Asks a team's own endpoint for its verdict on an answer, under the same address guard as a connection.

use std::time::Duration;

use anyhow::{anyhow, ensure};
use reqwest::header::CONTENT_TYPE;
use switchproof_domain::{
    grading::{check::CheckState, finding::Finding, http},
    providers::address,
    refusal::Refusal,
};
use url::Url;

use super::Providers;

const TIMEOUT: Duration = Duration::from_secs(15);
const LARGEST_REPLY: usize = 64 * 1024;

impl Providers {
    /// Refuses an endpoint that could not be asked, without sending anything.
    pub fn check_endpoint_address(&self, url: &Url) -> Result<(), Refusal> {
        address::permitted_reach(url, &self.private_hosts).map(drop).map_err(|refusal| refusal.at("url"))
    }

    /// An endpoint that gives no verdict leaves the finding unknown, with the cause.
    pub async fn ask_endpoint(&self, url: &Url, body: Vec<u8>) -> Finding {
        match self.post_json(url, body).await {
            Ok((status, reply)) => http::read_reply(status, &reply),
            Err(error) => {
                Finding::new(CheckState::Unknown, format!("The endpoint gave no reply: {}", error.root_cause()))
            }
        }
    }

    async fn post_json(&self, url: &Url, body: Vec<u8>) -> anyhow::Result<(u16, Vec<u8>)> {
        let reach = address::permitted_reach(url, &self.private_hosts)?;
        let client = self.clients.for_url(url, reach).await.map_err(|error| anyhow!(error.message))?;
        let request = client.post(url.clone()).header(CONTENT_TYPE, "application/json").timeout(TIMEOUT);
        let mut response = request.body(body).send().await?;
        let mut reply = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            reply.extend_from_slice(&chunk);
            ensure!(reply.len() <= LARGEST_REPLY, "it sent more than 64 KB");
        }
        Ok((response.status().as_u16(), reply))
    }
}
