//! `switchproof reset-password` and `sign-in-link`, and the server's flags about signing in.

use std::{net::IpAddr, process::ExitCode};

use clap::Args;
use ipnet::IpNet;
use openidconnect::{ClientId, ClientSecret, IssuerUrl};

use super::{addresses, data::DataFlags, terminal};
use crate::app::{
    App, Settings,
    team::{accounts, oidc::IdentityProvider},
};

/// The secret is never a flag, which everyone who lists processes could read.
const CLIENT_SECRET_VARIABLE: &str = "SWITCHPROOF_OIDC_CLIENT_SECRET";

#[derive(Args)]
pub struct SignInFlags {
    /// Believe X-Forwarded-For only from this address or network, not from every private one (repeatable)
    #[arg(long, env = "SWITCHPROOF_TRUSTED_PROXY", value_name = "ADDR", value_delimiter = ',', value_parser = network)]
    pub trusted_proxy: Vec<IpNet>,
    /// Offer single sign-on through this OpenID Connect provider
    #[arg(long, env = "SWITCHPROOF_OIDC_ISSUER", value_name = "URL", requires = "oidc_client_id", value_parser = issuer)]
    oidc_issuer: Option<IssuerUrl>,
    /// This installation's client id at that provider; its secret is read from SWITCHPROOF_OIDC_CLIENT_SECRET
    #[arg(long, env = "SWITCHPROOF_OIDC_CLIENT_ID", value_name = "ID", requires = "oidc_issuer")]
    oidc_client_id: Option<String>,
    /// Allow only single sign-on: no passwords, and each session goes through the provider again every hour
    #[arg(long, env = "SWITCHPROOF_SSO_ONLY", requires = "oidc_issuer")]
    pub sso_only: bool,
}

impl SignInFlags {
    pub fn identity_provider(&self) -> Option<IdentityProvider> {
        Some(IdentityProvider {
            issuer: self.oidc_issuer.clone()?,
            client_id: ClientId::new(self.oidc_client_id.clone()?),
            client_secret: std::env::var(CLIENT_SECRET_VARIABLE).ok().map(ClientSecret::new),
        })
    }
}

fn network(text: &str) -> Result<IpNet, ipnet::AddrParseError> {
    text.parse::<IpAddr>().map(IpNet::from).or_else(|_| text.parse())
}

fn issuer(text: &str) -> Result<IssuerUrl, url::ParseError> {
    IssuerUrl::new(text.into())
}

#[derive(Args)]
pub struct AccountFlags {
    /// The account's address
    email: String,
    #[command(flatten)]
    data: DataFlags,
    /// Where people reach this installation, for the link
    #[arg(long, env = "SWITCHPROOF_PUBLIC_URL", value_name = "URL", default_value = "http://127.0.0.1:8080")]
    #[arg(value_parser = addresses::origin)]
    public_url: String,
}

async fn open(data: DataFlags, public_url: String) -> anyhow::Result<App> {
    if data.database_url.is_none() {
        data.location().existing_sqlite_file()?;
    }
    let DataFlags { data_dir, database_url } = data;
    App::open(Settings { data_dir, database_url, public_url, ..Settings::default() }).await
}

pub async fn sign_in_link(AccountFlags { email, data, public_url }: AccountFlags) -> anyhow::Result<ExitCode> {
    let app = open(data, public_url).await?;
    let link = accounts::sign_in_link_for(&app, &email).await;
    app.close().await;
    terminal::print(&link?)?;
    terminal::note("The link signs its holder in as this person. It works once, for a day, and is in the audit log.");
    Ok(ExitCode::SUCCESS)
}

pub async fn reset_password(AccountFlags { email, data, public_url }: AccountFlags) -> anyhow::Result<ExitCode> {
    let app = open(data, public_url).await?;
    let link = accounts::reset_password(&app, &email).await;
    app.close().await;
    terminal::print(&link?)?;
    terminal::note(
        "Their password, sessions and management keys no longer work. The link lets them choose a password, for a day.",
    );
    Ok(ExitCode::SUCCESS)
}
