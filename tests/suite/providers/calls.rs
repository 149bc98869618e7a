//! The one path by which calls leave, against a provider that misbehaves.

use std::time::{Duration, SystemTime};

use switchproof::{
    provider::{Providers, Vault},
    system::new_id,
};
use switchproof_domain::{
    limits,
    providers::{
        call::{CallError, Effect, Reason},
        chat::ChatRequest,
        connection::{Binding, Connection, Dialect},
        wire::{self, Use},
    },
};

use crate::support::{Answer, Gate, MockProvider};

const PATIENT: Duration = Duration::from_secs(60);

async fn call(base_url: &str, timeout: Duration) -> CallError {
    let vault = Vault::open(tempfile::tempdir().unwrap().path()).unwrap();
    let providers = Providers::new(vault, &["127.0.0.1".into()]);
    let connection = Connection {
        archived: false,
        id: new_id(),
        name: "Mock".into(),
        binding: Binding::new(Dialect::Compatible, base_url).unwrap(),
        sealed_secret: None,
        sealed_headers: None,
        grants: Vec::new(),
        bounds: [].into(),
    };
    let mut request = ChatRequest::from_prompt("Hi");
    request.set("model", "any-1");
    let request = wire::prepare(&connection.binding, request, Use::Live).unwrap();
    providers.complete(&providers.endpoint(&connection).unwrap(), request, timeout).await.unwrap_err()
}

/// How a call fails that gets this answer, having been sent exactly once.
async fn outcome(answer: Answer) -> (Reason, Effect) {
    let provider = MockProvider::start(move |_| answer.clone()).await;
    let error = call(&provider.url, PATIENT).await;
    assert_eq!(provider.count(), 1);
    (error.reason, error.effect)
}

#[tokio::test]
async fn only_a_failed_connect_may_be_sent_again() {
    let unlistening = tokio::net::TcpSocket::new_v4().unwrap();
    unlistening.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let refused = call(&format!("http://{}", unlistening.local_addr().unwrap()), PATIENT).await;
    assert_eq!((refused.reason, refused.effect), (Reason::ProviderUnreachable, Effect::Retry { after: None }));

    let uncertain = (Reason::PaidEffectUnknown, Effect::Uncertain);
    assert_eq!(outcome(Answer::hang_up()).await, uncertain);
    assert_eq!(outcome(Answer::text("Half").hang_up_after(1)).await, uncertain);
    let silent = MockProvider::start(|_| Answer::text("Late").behind(&Gate::default())).await;
    let late = call(&silent.url, Duration::from_millis(50)).await;
    assert_eq!((late.reason, late.effect), uncertain);
}

#[tokio::test]
async fn a_retry_delay_is_read_in_every_spelling() {
    let delay = async |name, value: &str| match outcome(Answer::error(429).header(name, value)).await {
        (Reason::RateLimited, Effect::Retry { after }) => after.map(|after| after.as_millis()),
        other => panic!("{other:?}"),
    };
    assert_eq!(delay("retry-after", "2").await, Some(2000));
    assert_eq!(delay("retry-after", "0.25").await, Some(250));
    assert_eq!(delay("retry-after-ms", "1500").await, Some(1500));
    assert_eq!(delay("retry-after", "-1").await, None);
    #[expect(clippy::disallowed_methods, reason = "a provider's date is in real time")]
    let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
    assert!((3_000_000..=3_600_000).contains(&delay("retry-after", &in_an_hour).await.unwrap()));
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = MockProvider::start(|_| Answer::text("OK")).await;
    let moved = Answer::raw(307, "").header("location", &elsewhere.url);
    assert_eq!(outcome(moved).await, (Reason::RequestRejected, Effect::StopsAll));
    assert_eq!(elsewhere.count(), 0);
}

#[tokio::test]
async fn an_answer_past_the_limit_is_not_kept() {
    let huge = Answer::text("x".repeat(limits::ANSWER.bytes));
    assert_eq!(outcome(huge).await, (Reason::AnswerTooLarge, Effect::Uncertain));
}
