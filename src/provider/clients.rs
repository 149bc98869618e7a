//! HTTP clients that never retry, follow a redirect or use a proxy, and that check each address they resolve.

use std::{sync::OnceLock, time::Duration};

use reqwest::{
    Client,
    dns::{Addrs, Name, Resolve, Resolving},
    redirect, retry,
};
use switchproof_domain::providers::address::Reach;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// One client for each reach, with and without TLS. Each is built on first use, since loading TLS roots is slow.
#[derive(Default)]
pub struct Clients([[OnceLock<Result<Client, String>>; 2]; 2]);

impl Clients {
    pub fn get(&self, reach: Reach, tls: bool) -> &Result<Client, String> {
        let slot = &self.0[usize::from(reach == Reach::Private)][usize::from(tls)];
        slot.get_or_init(|| build(reach, tls).map_err(|error| format!("{:#}", anyhow::Error::from(error))))
    }
}

#[expect(clippy::disallowed_methods, reason = "these are the clients that call providers")]
fn build(reach: Reach, tls: bool) -> reqwest::Result<Client> {
    // A call sent on a socket that the server is closing is an uncertain charge, so we let go of idle ones first.
    // Local model servers commonly close them after 5 seconds, and hosted ones after 60 or more.
    let idle = Duration::from_secs(if reach == Reach::Private { 4 } else { 50 });
    let builder = Client::builder()
        .user_agent(concat!("switchproof/", env!("CARGO_PKG_VERSION")))
        .retry(retry::never())
        .redirect(redirect::Policy::none())
        .no_proxy()
        .dns_resolver(GuardedResolver(reach))
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(idle);
    if tls { builder.build() } else { builder.tls_certs_only([]).build() }
}

/// Checks the very addresses that will be dialled, so a name cannot change its answer between check and use.
struct GuardedResolver(Reach);

impl Resolve for GuardedResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let reach = self.0;
        Box::pin(async move {
            let addresses: Vec<_> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            addresses.iter().try_for_each(|address| reach.admit(name.as_str(), address.ip()))?;
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}
