//! Single sign-on as the only way in, and with providers that bend the standard. The browser tests cover the flow itself.

use std::sync::{Arc, Mutex};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use hmac::{Hmac, KeyInit, Mac};
use openidconnect::{ClientId, ClientSecret, IssuerUrl};
use serde_json::{Value, json};
use sha2::Sha256;
use switchproof::app::{
    Paging, Settings,
    team::{
        accounts, invitations, keys,
        oidc::{self, IdentityProvider},
    },
};
use switchproof_domain::{
    refusal::Code,
    team::{
        access::{KeyKind, Permissions, Role},
        account::{SESSION_LIFETIME, VOUCHED_LIFETIME},
        keys::KeyState,
    },
    timestamp::Duration,
};
use url::Url;

use super::{is_signed_in, logged, path, signed_in, token};
use crate::support::{Answer, Caller, MockProvider, PASSWORD, Reply, TestApp, typed, with};

const CLIENT: &str = "portal";
const SECRET: &str = "a client secret of at least thirty-two bytes";

fn signed(claims: &Value) -> String {
    let [header, claims] =
        [&json!({"alg": "HS256"}), claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
    let mac = Hmac::<Sha256>::new_from_slice(SECRET.as_bytes()).unwrap().chain_update(format!("{header}.{claims}"));
    format!("{header}.{claims}.{}", BASE64_URL_SAFE_NO_PAD.encode(mac.finalize().into_bytes()))
}

struct Provider {
    mock: MockProvider,
    /// What its ID token and its user info endpoint say next.
    claims: Arc<Mutex<[Value; 2]>>,
    /// Its token endpoint answers with this status and error, if there is one.
    refusal: Arc<Mutex<Option<(u16, &'static str)>>>,
}

impl Provider {
    async fn start() -> Self {
        let claims = Arc::new(Mutex::new([Value::Null, Value::Null]));
        let refusal = Arc::new(Mutex::new(None::<(u16, &'static str)>));
        let (given, refused) = (claims.clone(), refusal.clone());
        let provider = MockProvider::start(move |sent| {
            let (issuer, [token, user_info]) =
                (format!("http://{}/v1", sent.header("host")), given.lock().unwrap().clone());
            if let Some((status, error)) = refused.lock().unwrap().filter(|_| sent.uri.path() == "/v1/token") {
                return Answer::raw(status, json!({"error": error}));
            }
            let body = match sent.uri.path() {
                "/v1/keys" => json!({"keys": []}),
                "/v1/token" => json!({
                    "access_token": "access", "token_type": "Bearer", "id_token": signed(&token), "refresh_token": "again",
                }),
                "/v1/user" => user_info,
                _ => json!({
                    "issuer": issuer, "authorization_endpoint": format!("{issuer}/authorize"),
                    "token_endpoint": format!("{issuer}/token"), "userinfo_endpoint": format!("{issuer}/user"),
                    "jwks_uri": format!("{issuer}/keys"), "response_types_supported": ["code"],
                    "subject_types_supported": ["public"], "id_token_signing_alg_values_supported": ["HS256"],
                    "scopes_supported": ["openid", "offline_access"],
                }),
            };
            Answer::raw(200, body)
        })
        .await;
        Self { mock: provider, claims, refusal }
    }

    fn serve(&self, settings: &mut Settings, only: bool) {
        settings.single_sign_on_only = only;
        settings.identity_provider = Some(IdentityProvider {
            issuer: IssuerUrl::new(self.mock.url.clone()).unwrap(),
            client_id: ClientId::new(CLIENT.into()),
            client_secret: Some(ClientSecret::new(SECRET.into())),
        });
    }

    /// Leaves from a page for the provider, and comes back with these claims.
    async fn vouch(&self, browser: &Caller, from: &str, email: &str, token: Value, user_info: Value) -> Reply {
        let leaving = Url::parse(browser.page(from).await.header("location")).unwrap();
        let asked = |name: &str| leaving.query_pairs().find(|(key, _)| key == name).unwrap().1.into_owned();
        let person = json!({"sub": "person-1", "email": email});
        let standard =
            json!({"iss": self.mock.url, "aud": CLIENT, "iat": 1, "exp": 99_999_999_999_i64, "nonce": asked("nonce")});
        *self.claims.lock().unwrap() = [with(with(person.clone(), standard), token), with(person, user_info)];
        browser.page(&format!("/sign-in/sso/return?code=c&state={}", asked("state"))).await
    }

    async fn sign_in(&self, browser: &Caller, from: &str, email: &str) -> Reply {
        self.vouch(browser, from, email, json!({}), json!({"email_verified": true})).await
    }
}

#[tokio::test]
async fn a_provider_is_believed_only_where_it_vouches_for_the_address() {
    let provider = Provider::start().await;
    let t = TestApp::with(|settings| provider.serve(settings, false)).await;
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
        provider.vouch(&browser, "/sign-in/sso", &email, token, user_info).await;
        assert_eq!(browser.page("/e/{env}/connections").await.status == 200, gets_in, "{who}");
    }
}

#[tokio::test]
async fn with_single_sign_on_only_no_password_opens_anything_and_the_operator_has_a_way_in() {
    let (provider, before) = (Provider::start().await, TestApp::start().await);
    let (_, email) = before.member(Role::Viewer, false).await;
    let (_, forgetful) = before.member(Role::Viewer, false).await;
    let earlier = signed_in(&before, &email).await;
    let reset = accounts::reset_password(&before.app, &forgetful).await.unwrap();
    let invited = typed(json!({"role": "viewer"}));
    let invitation = invitations::invite(&before.app, &before.owner, "new@example.com", invited).await.unwrap();
    let t = before.other_node(|settings| provider.serve(settings, true)).await;

    assert!(is_signed_in(&earlier).await && !is_signed_in(&earlier.at_node(&t.url)).await);
    earlier.at_node(&t.url).get("/connections").await.refused(Code::Unauthenticated);
    let browser = t.anonymous();
    for page in ["/sign-in".to_owned(), path(&invitation)] {
        assert!(browser.page(&page).await.shows("single sign-on").select("[type=password]").is_empty());
    }
    for (form, link) in [("/sign-in", ""), ("/reset-password", token(&reset)), ("/join", token(&invitation))] {
        let fields = [("email", email.as_str()), ("name", "Ada"), ("password", PASSWORD), ("token", link)];
        assert_eq!(browser.submit(form, &fields).await.status, 403, "{form}");
    }
    assert!(!is_signed_in(&browser).await);
    provider.sign_in(&browser, "/sign-in/sso", "new@example.com").await.redirect();
    assert!(is_signed_in(&browser).await);

    let (rescued, link) = (t.anonymous(), accounts::sign_in_link_for(&t.app, &email).await.unwrap());
    rescued.page(&path(&link)).await.redirect();
    assert!(is_signed_in(&rescued).await);
    assert_eq!(logged(&t, "sign_in_link_made").await, [format!("Made a one-time sign-in link for {email}")]);
    t.app.clock.shift(VOUCHED_LIFETIME);
    assert!(!is_signed_in(&rescued).await);
}

#[tokio::test]
async fn with_single_sign_on_only_a_session_goes_on_only_if_the_provider_vouches_again() {
    let provider = Provider::start().await;
    let t = TestApp::with(|settings| provider.serve(settings, true)).await;
    let ((_, email), browser) = (t.member(Role::Viewer, false).await, t.anonymous());
    provider.sign_in(&browser, "/sign-in/sso", &email).await.redirect();
    t.app.clock.shift(VOUCHED_LIFETIME / 2);
    browser.submit("/e/{env}/account", &[("name", "Busy")]).await.redirect();
    t.app.clock.shift(VOUCHED_LIFETIME / 2);
    browser.get("/connections").await.refused(Code::Unauthenticated);

    let way_back = browser.page("/e/{env}/connections").await.header("location").to_owned();
    assert!(provider.sign_in(&browser, &way_back, &email).await.header("location").ends_with("/connections"));
    browser.get("/connections").await.ok();

    t.app.clock.shift(VOUCHED_LIFETIME);
    browser.page(&way_back).await;
    assert_eq!(browser.page("/sign-in/sso/return?error=access_denied").await.status, 401);
    assert!(!is_signed_in(&browser).await);
}

#[tokio::test]
async fn with_single_sign_on_only_a_key_works_only_while_the_provider_knows_its_maker() {
    let provider = Provider::start().await;
    let t = TestApp::with(|settings| provider.serve(settings, true)).await;
    let ((maker, email), browser) = (t.member(Role::Viewer, false).await, t.anonymous());
    let held = Permissions::for_member(Role::Viewer, false);
    let key = keys::create(&t.app, &maker, KeyKind::Management, "Nightly", held).await.unwrap();
    let key = t.anonymous().with_secret(key.secret);
    let works_after = async |time: Duration, refusal: Option<(u16, &'static str)>| {
        *provider.refusal.lock().unwrap() = refusal;
        t.app.clock.shift(time);
        oidc::ask_about_key_makers(&t.app).await.ok();
        let works = key.get("/connections").await.status == 200;
        let listed = keys::list(&t.app, &t.owner, Paging::default()).await.unwrap().items;
        let state = listed.iter().find(|listed| listed.key.name == "Nightly").unwrap().state(t.app.now());
        assert_eq!(state, if works { KeyState::Working } else { KeyState::Suspended });
        works
    };
    key.get("/connections").await.refused(Code::Unauthenticated);
    assert!(browser.page("/sign-in/sso").await.header("location").contains("offline_access"));
    provider.sign_in(&browser, "/sign-in/sso", &email).await.redirect();

    assert!(works_after(SESSION_LIFETIME * 2, None).await, "its maker need not sign in");
    assert!(works_after(VOUCHED_LIFETIME, Some((503, "temporarily_unavailable"))).await);
    assert!(!works_after(SESSION_LIFETIME, Some((401, "invalid_client"))).await);
    assert!(works_after(VOUCHED_LIFETIME, None).await);
    assert!(!works_after(VOUCHED_LIFETIME / 2, Some((400, "invalid_grant"))).await);
    assert!(logged(&t, "member_changed").await[0].starts_with("Stopped the sessions and management keys"));
    assert!(!works_after(VOUCHED_LIFETIME, None).await);

    provider.sign_in(&t.anonymous(), "/sign-in/sso", &email).await.redirect();
    key.get("/connections").await.ok();
}
