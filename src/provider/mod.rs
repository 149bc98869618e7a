//! The one path by which any model call leaves.

mod check_endpoint;
mod clients;
mod endpoint;
pub mod identity;
mod live;
pub mod price_list;
mod vault;
pub mod webhooks;

use std::{sync::Arc, time::Duration};

pub use endpoint::{Endpoint, Reply};
use reqwest::{Request, Response};
use serde_json::Value;
use switchproof_domain::{
    providers::{
        address,
        call::{CallError, Completion, Effect, Reason},
        connection::{Binding, Connection},
        wire::{Format, WireRequest},
    },
    refusal::Refusal,
};
pub use vault::{KEY_FILE, Vault};

use self::clients::Clients;

/// Anthropic lists its models twenty to a page.
const MOST_MODEL_PAGES: usize = 25;

#[derive(Clone)]
pub struct Providers {
    vault: Vault,
    private_hosts: Arc<[String]>,
    clients: Arc<Clients>,
}

impl Providers {
    pub fn new(vault: Vault, private_hosts: &[String]) -> Self {
        Self { vault, private_hosts: private_hosts.into(), clients: Arc::default() }
    }

    pub fn with_own_connections(&self) -> Self {
        Self { clients: Arc::default(), ..self.clone() }
    }

    /// Refuses an address that no call could be sent to, without sending anything.
    pub fn check_address(&self, binding: &Binding) -> Result<(), Refusal> {
        address::permitted_reach(&binding.chat_url()?, &self.private_hosts).map(drop)
    }

    /// Does once what every call on this connection needs: checks its address and unseals its secret.
    pub fn endpoint(&self, connection: &Connection) -> Result<Endpoint, CallError> {
        let url = connection.binding.chat_url().map_err(not_allowed)?;
        let reach = address::permitted_reach(&url, &self.private_hosts).map_err(not_allowed)?;
        let secret = connection.sealed_secret.as_deref().map(|sealed| self.vault.unseal(sealed)).transpose();
        let endpoint = secret.and_then(|secret| {
            let extra = self.vault.unseal_headers(connection.sealed_headers.as_deref())?;
            Endpoint::new(reach, connection.binding.clone(), url, secret, &extra)
        });
        endpoint.map_err(|error| stops_all(Reason::SecretUnreadable, error.to_string()))
    }

    /// Sends once, and returns as soon as the headers are in, whatever the status. The timeout covers the body too.
    async fn execute(&self, endpoint: &Endpoint, request: Request) -> Result<Response, CallError> {
        let client = self.clients.for_url(request.url(), endpoint.reach()).await?;
        client.execute(request).await.map_err(|error| endpoint.failure(error))
    }

    pub async fn complete(
        &self,
        endpoint: &Endpoint,
        request: WireRequest,
        timeout: Duration,
    ) -> Result<Completion, CallError> {
        let format = request.format;
        let response = self.execute(endpoint, endpoint.post(format, request.body, timeout)).await?;
        endpoint.completion(format, &endpoint.read(response).await?).or_else(CallError::into_failed_answer)
    }

    /// Lists the names of the models that the provider offers. Asking is free.
    pub async fn models(&self, endpoint: &Endpoint, timeout: Duration) -> Result<Vec<String>, CallError> {
        let (mut names, mut after) = (Vec::new(), None::<String>);
        for _ in 0..MOST_MODEL_PAGES {
            let mut request = endpoint.get_models(timeout).map_err(not_allowed)?;
            if let Some(last) = &after {
                request.url_mut().query_pairs_mut().append_pair("after_id", last);
            }
            let reply = endpoint.read(self.execute(endpoint, request).await?).await?;
            let page: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
            let Some(models) = page["data"].as_array() else {
                return endpoint.completion(Format::ChatCompletions, &reply).map(|_| names);
            };
            // Gemini lists `models/NAME`, and takes the name alone.
            let ids = models.iter().filter_map(|model| model["id"].as_str());
            names.extend(ids.map(|id| id.trim_start_matches("models/").to_owned()));
            match page["last_id"].as_str() {
                Some(last) if page["has_more"] == true && after.as_deref() != Some(last) => {
                    after = Some(last.to_owned())
                }
                _ => break,
            }
        }
        Ok(names)
    }
}

/// Lists the models at an address that the operator chose, before there is any connection to it.
pub async fn models_at(binding: &Binding, secret: Option<String>, timeout: Duration) -> Result<Vec<String>, CallError> {
    let url = binding.chat_url().map_err(not_allowed)?;
    let providers = Providers::new(Vault::ephemeral(), &[url.host_str().unwrap_or_default().to_owned()]);
    let reach = address::permitted_reach(&url, &providers.private_hosts).map_err(not_allowed)?;
    let endpoint = Endpoint::new(reach, binding.clone(), url, secret, &Default::default())
        .map_err(|error| stops_all(Reason::SecretUnreadable, error.to_string()))?;
    providers.models(&endpoint, timeout).await
}

fn stops_all(reason: Reason, message: String) -> CallError {
    CallError { reason, effect: Effect::StopsAll, message }
}

fn not_allowed(refusal: Refusal) -> CallError {
    stops_all(Reason::AddressNotAllowed, refusal.detail)
}
