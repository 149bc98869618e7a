//! Connections, grants and model bounds, through the API and the portal.

use reqwest::Method;
use serde_json::{Value, json};
use switchproof::{
    app::{Scope, access, providers::connections},
    store::team::{members, scopes},
    system::new_id,
};
use switchproof_domain::{
    providers::connection::Purpose,
    refusal::Code,
    team::{
        access::{Credential, Role},
        permission::Permission,
    },
    timestamp::Duration,
};

use crate::support::{Answer, Caller, Gate, MockProvider, TestApp};

const SECRET: &str = "sk-not-a-real-key";

/// Returns the connection's API path.
async fn add(key: &Caller, dialect: &str, base_url: &str) -> String {
    let new =
        json!({"name": dialect, "dialect": dialect, "base_url": base_url, "secret": SECRET, "grants": ["comparison"]});
    format!("/connections/{}", key.post("/connections", new).await.data()["connection_id"].as_str().unwrap())
}

fn bound(model: &str) -> Value {
    json!({"model": model, "price": {"input": "2", "output": "8"}})
}

#[tokio::test]
async fn a_test_is_one_priced_call_in_the_dialects_own_way() {
    let t = TestApp::start().await;
    let key = t.full_key().await;
    for (dialect, path, header, value) in [
        ("openai", "/v1/chat/completions", "authorization", format!("Bearer {SECRET}")),
        ("azure", "/v1/chat/completions", "api-key", SECRET.into()),
        ("anthropic", "/v1/messages", "x-api-key", SECRET.into()),
    ] {
        let provider = MockProvider::start(|_| Answer::text("OK").usage(12, 1)).await;
        let connection = add(&key, dialect, &provider.url).await;
        key.post(&format!("{connection}/bounds"), bound("m/1")).await.ok();
        let test = key.post(&format!("{connection}/test"), json!({"model": "m/1"})).await.data();
        assert_eq!((&test["answered"], &test["charge_nano_usd"]), (&json!(true), &json!(32_000)), "{test}");
        let [sent] = &provider.sent()[..] else { panic!("{} calls", provider.count()) };
        assert_eq!((sent.uri.path(), sent.header(header)), (path, value.as_str()));
        assert!(key.get(&connection).await.data()["bounds"][0]["answered_at"].is_string());
    }
}

#[tokio::test]
async fn a_test_is_in_the_ledger_even_without_a_price_or_a_budget() {
    let (t, provider) = (TestApp::start().await, MockProvider::start(|_| Answer::text("OK").usage(12, 1)).await);
    let key = t.full_key().await;
    let connection = add(&key, "compatible", &provider.url).await;
    key.put("/budget", json!({"monthly_nano_usd": 0})).await.ok();
    key.post(&format!("{connection}/bounds"), bound("priced")).await.ok();
    let ledger_entry_of_test = async |model: &str| {
        t.app.clock.shift(Duration::seconds(1));
        assert_eq!(key.post(&format!("{connection}/test"), json!({"model": model})).await.data()["answered"], true);
        let newest = key.get("/ledger").await.data()["items"][0].take();
        assert_eq!(newest["spending"], "connection_test");
        key.get(&format!("/ledger/{}", newest["allocation_id"].as_str().unwrap())).await.data()
    };

    let priced = ledger_entry_of_test("priced").await;
    assert_eq!((&priced["spent_nano_usd"], &priced["calls"][0]["state"]), (&json!(32_000), &json!("priced")));
    let unpriced = ledger_entry_of_test("unpriced").await;
    let call = &unpriced["calls"][0];
    assert_eq!((&call["maximum_nano_usd"], &call["charged_nano_usd"]), (&Value::Null, &Value::Null));
    assert_eq!((&call["state"], &unpriced["lacks_price"]), (&json!("uncertain"), &json!(true)));
    assert_eq!(key.get("/budget").await.data()["windows"][1]["spent_nano_usd"], 32_000);
    t.person(Role::Admin, true).await.page("/e/{env}/budget").await.shows("no confirmed price");
}

#[tokio::test]
async fn a_double_click_on_a_test_buys_one_call_whichever_nodes_it_reaches() {
    let (t, gate) = (TestApp::start().await, Gate::default());
    let (key, provider) = (t.full_key().await, MockProvider::start(gate.holding(|_| Answer::text("OK"))).await);
    let connection = add(&key, "compatible", &provider.url).await;
    key.post(&format!("{connection}/bounds"), bound("m")).await.ok();
    let other = t.other_node(|_| ()).await;
    let elsewhere = other.anonymous().with_secret(key.secret().to_owned());
    let click = async |caller: &Caller| caller.post(&format!("{connection}/test"), json!({"model": "m"})).await;
    tokio::select! {
        _ = click(&key) => panic!("the gate is shut"),
        () = provider.received(1) => {}
    }
    let mut second = std::pin::pin!(click(&elsewhere));
    assert!(tokio::time::timeout(std::time::Duration::from_millis(500), &mut second).await.is_err());

    // That node's clock now stands within a moment of the answer, however slow the machine is.
    other.app.clock.shift(Duration::minutes(-1));
    gate.open();
    assert_eq!(second.await.data()["charge_nano_usd"], 280_000);
    assert_eq!((&click(&elsewhere).await.data()["answered"], provider.count()), (&json!(true), 1));
    assert!(key.get(&connection).await.data()["bounds"][0]["answered_at"].is_string());

    t.app.clock.shift(Duration::seconds(3));
    click(&key).await.ok();
    assert_eq!(provider.count(), 2);
}

#[tokio::test]
async fn only_a_holder_of_the_content_grant_sends_content_to_an_address_of_their_choosing() {
    let (t, provider) = (TestApp::start().await, MockProvider::start(|_| Answer::text("OK")).await);
    let (reader, admin) = (t.full_key().await, t.key_without(&[Permission::ContentRead]).await);
    let mut own = json!({"name": "Own", "dialect": "openai", "base_url": provider.url, "grants": ["application"]});
    admin.post("/connections", own.clone()).await.refused(Code::ContentGrantRequired);
    own["grants"] = json!([]);
    let own =
        format!("/connections/{}", admin.post("/connections", own).await.data()["connection_id"].as_str().unwrap());
    let grant =
        |caller: &Caller, grants| caller.api(Method::PUT, &format!("{own}/grants")).json(json!({"grants": grants}));
    let change = |caller: &Caller, change| caller.api(Method::PATCH, &own).json(change);
    grant(&admin, json!(["comparison"])).await.refused(Code::ContentGrantRequired);
    grant(&reader, json!(["comparison"])).await.ok();

    grant(&admin, json!(["comparison", "application"])).await.ok();
    change(&admin, json!({"name": "Renamed"})).await.ok();
    change(&admin, json!({"secret": SECRET})).await.refused(Code::ContentGrantRequired);
    change(&reader, json!({"secret": SECRET})).await.ok();
    let hosted = json!({"name": "Their own account", "dialect": "openai", "secret": SECRET});
    admin.post("/connections", hosted).await.refused(Code::ContentGrantRequired);
    let moved = json!({"base_url": format!("{}/other", provider.url), "secret": SECRET});
    change(&admin, moved.clone()).await.refused(Code::ContentGrantRequired);
    change(&reader, moved).await.ok();
    assert_eq!(provider.count(), 0);
}

#[tokio::test]
async fn a_key_is_never_stored_plain_shown_or_quoted_back() {
    let t = TestApp::start().await;
    let key = t.full_key().await;
    let provider =
        MockProvider::start(|sent| Answer::raw(401, format!("Bad key: {}", sent.header("authorization")))).await;
    let connection = add(&key, "compatible", &provider.url).await;
    let test = key.post(&format!("{connection}/test"), json!({"model": "m"})).await.data();
    assert_eq!(
        (&test["reason"], &test["message"]),
        (&json!("key_rejected"), &json!("HTTP 401: Bad key: Bearer [secret]"))
    );
    assert!(!key.get(&format!("{connection}/models")).await.refused(Code::ProviderUnavailable).contains(SECRET));
    assert!(!key.get("/connections").await.ok().text.contains(SECRET));
    let catalog = switchproof::store::providers::connections::catalog(&mut t.app.db.read().await.unwrap(), &t.scope)
        .await
        .unwrap();
    let stored = catalog.connections.values().next().unwrap().sealed_secret.as_ref().unwrap();
    assert!(!String::from_utf8_lossy(stored).contains(SECRET));
}

#[tokio::test]
async fn a_stored_key_does_not_follow_a_connection_to_a_new_address() {
    let t = TestApp::start().await;
    let key = t.full_key().await;
    let (old, new) =
        (MockProvider::start(|_| Answer::text("OK")).await, MockProvider::start(|_| Answer::text("OK")).await);
    let connection = add(&key, "compatible", &old.url).await;
    key.post(&format!("{connection}/bounds"), bound("m")).await.ok();
    key.post(&format!("{connection}/test"), json!({"model": "m"})).await.ok();
    let change = |body| key.api(Method::PATCH, &connection).json(body);

    change(json!({"base_url": new.url})).await.refused(Code::InvalidRequest);
    change(json!({"dialect": "anthropic"})).await.refused(Code::InvalidRequest);
    assert_eq!(change(json!({"name": "Renamed"})).await.data()["has_secret"], true);
    let moved = change(json!({"base_url": new.url, "secret": ""})).await.data();
    assert_eq!(moved["bounds"][0]["answered_at"], Value::Null, "the new address has not answered yet");
    key.post(&format!("{connection}/test"), json!({"model": "m"})).await.ok();
    assert_eq!(new.sent()[0].header("authorization"), "");
}

#[tokio::test]
async fn a_private_address_needs_the_operators_flag_on_every_node() {
    let t = TestApp::start().await;
    let provider = MockProvider::start(|_| Answer::text("OK")).await;
    let connection = add(&t.full_key().await, "compatible", &provider.url).await;
    let key = t.other_node(|settings| settings.private_hosts.clear()).await.full_key().await;

    let new = json!({"name": "Local", "dialect": "compatible", "base_url": provider.url});
    assert!(
        key.post("/connections", new)
            .await
            .refused(Code::AddressNotAllowed)
            .contains("--allow-private-host 127.0.0.1:")
    );
    assert_eq!(
        key.post(&format!("{connection}/test"), json!({"model": "m"})).await.data()["reason"],
        "address_not_allowed"
    );
    assert_eq!(provider.count(), 0);
}

#[tokio::test]
async fn every_change_moves_the_epoch_and_needs_config_write() {
    let t = TestApp::start().await;
    let (key, reader) = (t.full_key().await, t.key(&[Permission::MetadataRead]).await);
    let provider = MockProvider::start(|_| Answer::text("OK")).await;
    let connection = add(&key, "compatible", &provider.url).await;
    let stranger = t.other_organization().await.full_key().await;
    for (method, path, body) in [
        (Method::PATCH, "", json!({"secret": "sk-2"})),
        (Method::PUT, "/grants", json!({"grants": ["judge"]})),
        (Method::POST, "/bounds", bound("m")),
        (Method::DELETE, "/bounds?model=m", Value::Null),
    ] {
        let send = |caller: &Caller| caller.api(method.clone(), &format!("{connection}{path}")).json(body.clone());
        let before = t.epoch().await;
        send(&reader).await.refused(Code::PermissionDenied);
        send(&stranger).await.refused(Code::NotFound);
        send(&key).await.ok();
        assert_eq!(t.epoch().await, before + 1, "{path}");
    }
    reader.post(&format!("{connection}/test"), json!({"model": "m"})).await.refused(Code::PermissionDenied);
    assert_eq!(provider.count(), 0);
}

#[tokio::test]
async fn an_admin_of_one_environment_cannot_take_or_change_anothers_connection() {
    let t = TestApp::start().await;
    let provider = MockProvider::start(|_| Answer::text("OK")).await;
    let connection = add(&t.full_key().await, "compatible", &provider.url).await;
    let staging = Scope { environment: new_id(), ..t.scope };
    let viewer = t.person(Role::Viewer, false).await.in_scope(staging);
    let mut tx = t.app.db.write().await.unwrap();
    scopes::insert_environment(&mut tx, &staging, "Staging", t.app.now()).await.unwrap();
    for member in [viewer.access.as_ref().unwrap(), &t.owner] {
        let Credential::Person(user) = member.credential else { unreachable!() };
        members::set(&mut tx, staging.environment, user, Role::Admin, true).await.unwrap();
    }
    tx.commit().await.unwrap();
    let submit = async |path: &str, fields| viewer.submit(&format!("/e/{{env}}{connection}{path}"), fields).await;
    let price = [("model", "m"), ("input", "0"), ("output", "0")];

    submit("/grants", &[("grants", "application")]).await.shows("an admin there too");
    submit("/test", &[("model", "m")]).await.shows("an admin there too");
    assert_eq!(provider.count(), 0);

    let owner = access::enter(&t.app, t.owner.credential, staging.environment).await.unwrap();
    let id = connection.rsplit('/').next().unwrap().parse().unwrap();
    connections::set_grants(&t.app, &owner, id, crate::support::typed(json!({"grants": [Purpose::Comparison]})))
        .await
        .unwrap();
    submit("/test", &[("model", "m")]).await.redirect();
    submit("/bound", &price).await.shows("an admin there too");
    submit("/edit", &[("name", "Mine"), ("base_url", &provider.url)]).await.shows("an admin there too");
}

#[tokio::test]
async fn the_catalog_gives_exact_rates_and_never_a_made_up_zero() {
    let t = TestApp::start().await;
    let key = t.full_key().await;
    let provider = MockProvider::start(|_| Answer::text("OK")).await;
    let suggest = async |connection: &str, model: &str| {
        key.get(&format!("{connection}/bounds/suggestion?model={model}")).await.data()
    };
    let haiku = suggest(&add(&key, "anthropic", &provider.url).await, "claude-haiku-5-5").await;
    let rates = |[input, cached_input, cache_write, cache_write_long, output]: [&str; 5]| {
        json!({
            "input": input, "cached_input": cached_input, "cache_write": cache_write,
            "cache_write_long": cache_write_long, "output": output,
        })
    };
    let mut price = rates(["0.10", "0.01", "0.125", "0.20", "0.50"]);
    price["long_context"] = json!({"above_tokens": 100_000, "price": rates(["0.50", "0.05", "0.625", "1.00", "2.50"])});
    assert_eq!(
        (&haiku["price"], &haiku["family"], &haiku["context_tokens"]),
        (&price, &json!("claude"), &json!(1_000_000))
    );

    let flash = suggest(&add(&key, "deepseek", &provider.url).await, "deepseek-v4-flash").await;
    assert_eq!((&flash["price"]["output"], &flash["varies_by_hour"]), (&json!("1.20"), &json!(true)));
    assert_eq!(suggest(&add(&key, "gemini", &provider.url).await, "gemma-3").await["price"], Value::Null);

    let local = format!("{}/bounds", add(&key, "ollama", &provider.url).await);
    key.post(&local, json!({"model": "gpt-4o-mini"})).await.refused(Code::ModelBoundRequired);
    let free = json!({"model": "llama3.2", "price": {"input": "0", "output": "0"}});
    assert_eq!(key.post(&local, free).await.data()["bounds"][0]["price"], json!({"input": "0.00", "output": "0.00"}));
}

#[tokio::test]
async fn prices_need_cost_read_and_expire_after_90_days() {
    let t = TestApp::start().await;
    let key = t.key_without(&[Permission::CostRead]).await;
    let provider = MockProvider::start(|_| Answer::text("OK")).await;
    let connection = add(&key, "compatible", &provider.url).await;
    let confirmed = key.post(&format!("{connection}/bounds"), bound("m")).await.data();
    assert_eq!((&confirmed["bounds"][0]["price"], &confirmed["bounds"][0]["expired"]), (&Value::Null, &json!(false)));
    let test = key.post(&format!("{connection}/test"), json!({"model": "m"})).await.data();
    assert_eq!(test["charge_nano_usd"], Value::Null);
    t.app.clock.shift(Duration::days(90));
    assert_eq!(key.get(&connection).await.data()["bounds"][0]["expired"], true);
}

#[tokio::test]
async fn an_admin_goes_from_nothing_to_a_tested_model_in_the_portal() {
    let t = TestApp::start().await;
    let admin = t.person(Role::Admin, true).await;
    let provider = MockProvider::start(|sent| match sent.uri.path() {
        "/v1/models" => Answer::raw(200, json!({"data": [{"id": "claude-haiku-5-5"}, {"id": "<b>odd</b>"}]})),
        _ => Answer::text("OK").usage(10, 2),
    })
    .await;
    admin.page("/e/{env}/connections").await.shows("No provider is connected yet");

    let mut fields =
        [("dialect", "anthropic"), ("name", "Ours"), ("secret", SECRET), ("grants", "judge"), ("base_url", "x")];
    let refused = admin.submit("/e/{env}/connections/new", &fields).await;
    assert_eq!(refused.attributes("#f-name, [aria-invalid], [checked]", "value"), ["Ours", "x", "judge"]);
    assert!(!refused.text.contains(SECRET));
    fields[4].1 = &provider.url;
    let models = admin.page(&admin.submit("/e/{env}/connections/new", &fields).await.redirect()).await;
    assert_eq!(models.select(".pills a"), ["<b>odd</b>", "claude-haiku-5-5"]);

    let form = admin.page(&models.attributes(".pills a", "href")[1]).await;
    let (names, values) = (form.attributes("form.card input", "name"), form.attributes("form.card input", "value"));
    let prefilled: Vec<_> = names.iter().map(String::as_str).zip(values.iter().map(String::as_str)).collect();
    let confirmed = admin.submit(&form.attributes("form.card", "action")[0], &prefilled).await;
    admin.page(&confirmed.redirect()).await.shows("for $0.000002.").shows("other rates above 100,000 tokens");
    let saved = t.full_key().await.get("/connections").await.data();
    assert_eq!(saved["items"][0]["bounds"][0]["price"]["long_context"]["price"]["cache_write"], "0.625");
}
