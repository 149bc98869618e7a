//! Single sign-on with providers that bend the standard, each played by a mock. The browser tests cover the flow itself.

use std::sync::{Arc, Mutex};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use hmac::{Hmac, KeyInit, Mac};
use openidconnect::{ClientId, ClientSecret, IssuerUrl};
use serde_json::{Value, json};
use sha2::Sha256;
use switchproof::app::team::oidc::IdentityProvider;
use switchproof_domain::team::access::Role;
use url::Url;

use crate::support::{Answer, MockProvider, TestApp, with};

const CLIENT: &str = "portal";
const SECRET: &str = "a client secret of at least thirty-two bytes";

fn signed(claims: &Value) -> String {
    let [header, claims] =
        [&json!({"alg": "HS256"}), claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
    let mac = Hmac::<Sha256>::new_from_slice(SECRET.as_bytes()).unwrap().chain_update(format!("{header}.{claims}"));
    format!("{header}.{claims}.{}", BASE64_URL_SAFE_NO_PAD.encode(mac.finalize().into_bytes()))
}

#[tokio::test]
async fn a_provider_is_believed_only_where_it_vouches_for_the_address() {
    let claims = Arc::new(Mutex::new([Value::Null, Value::Null]));
    let given = claims.clone();
    let provider = MockProvider::start(move |sent| {
        let (issuer, [token, user_info]) =
            (format!("http://{}/v1", sent.header("host")), given.lock().unwrap().clone());
        let body = match sent.uri.path() {
            "/v1/keys" => json!({"keys": []}),
            "/v1/token" => json!({"access_token": "access", "token_type": "Bearer", "id_token": signed(&token)}),
            "/v1/user" => user_info,
            _ => json!({
                "issuer": issuer, "authorization_endpoint": format!("{issuer}/authorize"),
                "token_endpoint": format!("{issuer}/token"), "userinfo_endpoint": format!("{issuer}/user"),
                "jwks_uri": format!("{issuer}/keys"), "response_types_supported": ["code"],
                "subject_types_supported": ["public"], "id_token_signing_alg_values_supported": ["HS256"],
            }),
        };
        Answer::raw(200, body)
    })
    .await;
    let identity_provider = IdentityProvider {
        issuer: IssuerUrl::new(provider.url.clone()).unwrap(),
        client_id: ClientId::new(CLIENT.into()),
        client_secret: Some(ClientSecret::new(SECRET.into())),
    };
    let t = TestApp::with(|settings| settings.identity_provider = Some(identity_provider)).await;
    let (_, email) = t.member(Role::Viewer, false).await;

    let verified = json!({"email_verified": true});
    let auth0 = json!({"email_verified": true, "updated_at": "2026-11-02T09:30:00.123Z"});
    let elsewhere = json!({"email": "other@example.com", "xms_edov": true});
    for (who, token, user_info, gets_in) in [
        ("Auth0", auth0.clone(), auth0, true),
        ("Cognito", json!({}), json!({"email_verified": "true"}), true),
        ("Cognito, unverified", json!({}), json!({"email_verified": "false"}), false),
        ("Entra", json!({"xms_edov": true}), json!({}), true),
        ("Entra, with the claim as text", json!({"xms_edov": "1"}), json!({}), true),
        ("Entra, without the claim", json!({}), json!({}), false),
        ("Entra, unverified", json!({"xms_edov": false}), json!({}), false),
        ("Entra, vouching for another address", elsewhere, json!({}), false),
        ("a provider that contradicts its token", verified.clone(), json!({"email_verified": false}), false),
        ("Zitadel", json!({"aud": [CLIENT, "project"], "azp": CLIENT}), verified.clone(), true),
        ("Zitadel, for another client", json!({"aud": [CLIENT, "other"], "azp": "other"}), verified.clone(), false),
        ("a token for someone else", json!({"aud": "other", "azp": CLIENT}), verified, false),
    ] {
        let browser = t.anonymous();
        let leaving = Url::parse(browser.page("/sign-in/sso").await.header("location")).unwrap();
        let asked = |name: &str| leaving.query_pairs().find(|(key, _)| key == name).unwrap().1.into_owned();
        let person = json!({"sub": "person-1", "email": email});
        let standard =
            json!({"iss": provider.url, "aud": CLIENT, "iat": 1, "exp": 99_999_999_999_i64, "nonce": asked("nonce")});
        *claims.lock().unwrap() = [with(with(person.clone(), standard), token), with(person, user_info)];
        browser.page(&format!("/sign-in/sso/return?code=c&state={}", asked("state"))).await;
        assert_eq!(browser.page("/e/{env}/connections").await.status == 200, gets_in, "{who}");
    }
}
