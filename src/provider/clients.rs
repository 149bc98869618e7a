//! HTTP clients that never retry or follow a redirect, and that check each address before it is dialled.

use std::{io, net::SocketAddr, sync::OnceLock, time::Duration};

use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use reqwest::{
    Client, ClientBuilder, Proxy,
    dns::{Addrs, Name, Resolve, Resolving},
    redirect, retry,
};
use switchproof_domain::providers::{
    address::{self, Reach},
    call::{CallError, Effect, Reason},
};
use url::{Host, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Each client is built on first use, since loading TLS roots is slow.
type Slot = OnceLock<Result<Client, String>>;

pub struct Clients {
    /// There is one for each reach, with and without TLS.
    direct: [[Slot; 2]; 2],
    proxied: Slot,
    proxies: Matcher,
}

impl Default for Clients {
    fn default() -> Self {
        Self { direct: Default::default(), proxied: Slot::new(), proxies: Matcher::from_env() }
    }
}

impl Clients {
    /// Returns the client by which a call to this URL leaves.
    pub async fn for_url(&self, url: &Url, reach: Reach) -> Result<&Client, CallError> {
        let tls = url.scheme() == "https";
        let Some(proxy) = tls.then(|| self.proxy_for(url)).flatten() else {
            let slot = &self.direct[usize::from(reach == Reach::Private)][usize::from(tls)];
            return built(slot, || direct(reach, tls));
        };
        admit_through_proxy(url, reach).await?;
        built(&self.proxied, || proxied(&proxy))
    }

    /// A SOCKS address, which `ALL_PROXY` often holds, is passed over.
    fn proxy_for(&self, url: &Url) -> Option<Intercept> {
        let proxy = self.proxies.intercept(&url.as_str().parse().ok()?)?;
        matches!(proxy.uri().scheme_str(), Some("http" | "https")).then_some(proxy)
    }
}

fn built(slot: &Slot, build: impl FnOnce() -> reqwest::Result<Client>) -> Result<&Client, CallError> {
    let client = slot.get_or_init(|| build().map_err(|error| format!("{:#}", anyhow::Error::from(error))));
    client.as_ref().map_err(|message| super::stops_all(Reason::ProviderUnreachable, message.clone()))
}

#[expect(clippy::disallowed_methods, reason = "these are the clients that call providers")]
fn builder(reach: Reach) -> ClientBuilder {
    // A call sent on a socket that the server is closing is an uncertain charge, so we let go of idle ones first.
    // Local model servers commonly close them after 5 seconds, and hosted ones after 60 or more.
    let idle = Duration::from_secs(if reach == Reach::Private { 4 } else { 50 });
    Client::builder()
        .user_agent(concat!("switchproof/", env!("CARGO_PKG_VERSION")))
        .retry(retry::never())
        .redirect(redirect::Policy::none())
        .no_proxy()
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(idle)
}

fn direct(reach: Reach, tls: bool) -> reqwest::Result<Client> {
    let builder = builder(reach).dns_resolver(GuardedResolver(reach));
    if tls { builder.build() } else { builder.tls_certs_only([]).build() }
}

/// This client dials nothing but the proxy, which the operator names and which is usually on a private network.
fn proxied(intercept: &Intercept) -> reqwest::Result<Client> {
    let mut proxy = Proxy::all(intercept.uri().to_string())?;
    if let Some(credentials) = intercept.basic_auth() {
        proxy = proxy.custom_http_auth(credentials.clone());
    }
    builder(Reach::Private).proxy(proxy).build()
}

/// The proxy resolves the name for itself, so it is checked here before each call. Should the proxy get another answer,
/// the server there has no certificate for the name, and is sent no request.
async fn admit_through_proxy(url: &Url, reach: Reach) -> Result<(), CallError> {
    let Some(Host::Domain(name)) = url.host().filter(|_| !address::is_a_presets_host(url)) else { return Ok(()) };
    match look_up(name).await {
        Ok(found) => found.iter().try_for_each(|found| reach.admit(name, found.ip())).map_err(super::not_allowed),
        Err(_) => reach.admit_unresolved(name).map_err(|refusal| CallError {
            reason: Reason::ProviderUnreachable,
            effect: Effect::Retry { after: None },
            message: refusal.detail,
        }),
    }
}

async fn look_up(name: &str) -> io::Result<Vec<SocketAddr>> {
    Ok(tokio::net::lookup_host((name, 0)).await?.collect())
}

/// Checks the very addresses that will be dialled, so a name cannot change its answer between check and use.
struct GuardedResolver(Reach);

impl Resolve for GuardedResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let reach = self.0;
        Box::pin(async move {
            let addresses = look_up(name.as_str()).await?;
            addresses.iter().try_for_each(|address| reach.admit(name.as_str(), address.ip()))?;
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}
