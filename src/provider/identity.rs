//! The single sign-on provider: OpenID Connect's authorization code flow, with PKCE, a nonce and a state.

use std::time::Duration;

use anyhow::{Context, ensure};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use futures_util::future::BoxFuture;
use openidconnect::{
    AsyncHttpClient, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet,
    EndpointSet, HttpRequest, HttpResponse, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier,
    RedirectUrl, RefreshToken, RequestTokenError, Scope, TokenResponse,
    core::{
        CoreAuthenticationFlow, CoreClient, CoreErrorResponseType, CoreIdToken, CoreProviderMetadata,
        CoreUserInfoClaims,
    },
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const TIMEOUT: Duration = Duration::from_secs(10);

/// The operator names it, so it is free to be at a private address.
#[derive(Clone, Debug)]
pub struct IdentityProvider {
    pub issuer: IssuerUrl,
    pub client_id: ClientId,
    pub client_secret: Option<ClientSecret>,
}

/// Says what the browser's session holds while the person is away at the provider.
#[derive(Serialize, Deserialize)]
pub struct Challenge {
    state: CsrfToken,
    nonce: Nonce,
    verifier: PkceCodeVerifier,
}

pub struct Identity {
    pub subject: String,
    /// It is absent unless the provider says that it is verified.
    pub verified_email: Option<String>,
    pub name: Option<String>,
    pub refresh_token: Option<String>,
}

/// Says what the provider answers about someone who is away.
pub enum Standing {
    /// A provider may replace the token each time that it is used.
    Known {
        refresh_token: Option<String>,
    },
    Refused,
}

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;

impl IdentityProvider {
    /// Returns where to send the browser, and what its session must remember meanwhile.
    /// With `will_ask_again`, it also asks for a refresh token.
    pub async fn challenge(&self, return_url: String, will_ask_again: bool) -> anyhow::Result<(String, Challenge)> {
        let (client, scopes) = self.discover(&Http::new()?, return_url).await?;
        // Cognito refuses a scope that it does not list, and gives the token without it.
        let offline = scopes.into_iter().filter(|scope| will_ask_again && scope.as_str() == "offline_access");
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let (url, state, nonce) = client
            .authorize_url(CoreAuthenticationFlow::AuthorizationCode, CsrfToken::new_random, Nonce::new_random)
            .add_scopes(["email", "profile"].map(|scope| Scope::new(scope.into())))
            .add_scopes(offline)
            .set_pkce_challenge(challenge)
            .url();
        Ok((url.into(), Challenge { state, nonce, verifier }))
    }

    pub async fn identify(
        &self,
        return_url: String,
        sent: Challenge,
        state: &str,
        code: &str,
    ) -> anyhow::Result<Identity> {
        ensure!(sent.state.secret() == state, "the state is not the one that this browser was given");
        let http = Http::new()?;
        let (client, _) = self.discover(&http, return_url).await?;
        let exchange = client.exchange_code(AuthorizationCode::new(code.into()))?.set_pkce_verifier(sent.verifier);
        let tokens = exchange.request_async(&http).await?;
        let id_token = tokens.id_token().context("the provider sent no ID token")?;
        // Zitadel lists the whole project among the audiences. The token must then say that it was issued to us.
        let verifier = client.id_token_verifier().set_other_audience_verifier_fn(|_| true);
        let claims = id_token.claims(&verifier, &sent.nonce)?;
        ensure!(
            claims.audiences().len() == 1 || claims.authorized_party() == Some(&self.client_id),
            "the ID token has several audiences, and was not issued to this client"
        );
        // In this flow the standard puts the email at the user info endpoint; the ID token need not hold it.
        let user_info = client.user_info(tokens.access_token().clone(), Some(claims.subject().clone()))?;
        let user_info: CoreUserInfoClaims = user_info.request_async(&http).await?;
        // An address counts only with the word that came beside it.
        let email = match user_info.email_verified() {
            Some(is_verified) => user_info.email().filter(|_| is_verified),
            None => claims.email().filter(|_| claims.email_verified().unwrap_or_else(|| entra_vouches(id_token))),
        };
        Ok(Identity {
            subject: claims.subject().to_string(),
            verified_email: email.map(|email| email.to_string()),
            name: user_info.name().and_then(|name| name.get(None)).map(|name| name.to_string()),
            refresh_token: tokens.refresh_token().map(|token| token.secret().clone()),
        })
    }

    /// Only `invalid_grant` speaks of the person. Any other failure is the provider's, or its client's.
    pub async fn standing(&self, return_url: String, refresh_token: String) -> anyhow::Result<Standing> {
        let (http, token) = (Http::new()?, RefreshToken::new(refresh_token));
        let (client, _) = self.discover(&http, return_url).await?;
        let answer = client.exchange_refresh_token(&token)?.request_async(&http).await;
        match answer {
            Ok(tokens) => Ok(Standing::Known { refresh_token: tokens.refresh_token().map(|new| new.secret().clone()) }),
            Err(RequestTokenError::ServerResponse(said)) if *said.error() == CoreErrorResponseType::InvalidGrant => {
                Ok(Standing::Refused)
            }
            Err(error) => Err(error.into()),
        }
    }

    /// The provider is asked anew for each sign-in, so that rotated keys just work and the server starts while the
    /// provider is down. The client comes with the scopes that the provider lists.
    async fn discover(&self, http: &Http, return_url: String) -> anyhow::Result<(Client, Vec<Scope>)> {
        let metadata = CoreProviderMetadata::discover_async(self.issuer.clone(), http).await?;
        let scopes = metadata.scopes_supported().cloned().unwrap_or_default();
        let client = CoreClient::from_provider_metadata(metadata, self.client_id.clone(), self.client_secret.clone());
        Ok((client.set_redirect_uri(RedirectUrl::new(return_url)?), scopes))
    }
}

/// Entra never says `email_verified`, and lets a tenant give a person any address. Its optional claim `xms_edov` says
/// that the owner of the address's domain was verified. The token's signature must have been checked.
fn entra_vouches(id_token: &CoreIdToken) -> bool {
    let payload =
        id_token.to_string().split('.').nth(1).and_then(|payload| BASE64_URL_SAFE_NO_PAD.decode(payload).ok());
    let claims: Value = payload.and_then(|payload| serde_json::from_slice(&payload).ok()).unwrap_or_default();
    claims["xms_edov"] == true || matches!(claims["xms_edov"].as_str(), Some("1" | "true"))
}

struct Http(reqwest::Client);

impl Http {
    #[expect(clippy::disallowed_methods, reason = "the operator names this address, so it needs no guard")]
    fn new() -> reqwest::Result<Self> {
        reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).timeout(TIMEOUT).build().map(Self)
    }
}

impl<'c> AsyncHttpClient<'c> for Http {
    type Error = reqwest::Error;
    type Future = BoxFuture<'c, reqwest::Result<HttpResponse>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(async move {
            let response = self.0.execute(request.try_into()?).await?;
            let mut whole = HttpResponse::default();
            *whole.status_mut() = response.status();
            *whole.headers_mut() = response.headers().clone();
            *whole.body_mut() = response.bytes().await?.into();
            Ok(whole)
        })
    }
}
