//! The clock, randomness and the request's id: what the domain crate is handed and never reaches for.

use std::sync::{
    Arc,
    atomic::{AtomicI64, Ordering},
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use switchproof_domain::{
    id::Id,
    timestamp::{Duration, Timestamp},
};

/// The system's time, which the demo and tests can shift.
#[derive(Clone, Debug, Default)]
pub struct Clock(Arc<AtomicI64>);

impl Clock {
    #[expect(clippy::disallowed_methods, reason = "this is the one clock")]
    pub fn now(&self) -> Timestamp {
        Timestamp::from(time::OffsetDateTime::now_utc()) + Duration::milliseconds(self.0.load(Ordering::Relaxed))
    }

    pub fn shift(&self, by: Duration) {
        self.0.fetch_add(by.whole_milliseconds() as i64, Ordering::Relaxed);
    }
}

pub fn new_id<T: Id>() -> T {
    T::generate(&mut rand::rng())
}

/// Makes ids for rows that are added together.
pub fn new_ids<T: Id>(count: usize) -> impl Iterator<Item = T> {
    T::neighbours(count, &mut rand::rng()).into_iter()
}

/// Returns 256 random bits, written so that they are safe in a URL or a header.
pub fn new_token() -> String {
    BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>())
}

tokio::task_local! {
    static REQUEST_ID: String;
}

/// Returns the id that the current request's log, envelope and error page share. Outside a request it makes a new one.
pub fn request_id() -> String {
    REQUEST_ID.try_with(String::clone).unwrap_or_else(|_| format!("req_{:016x}", rand::random::<u64>()))
}

/// Makes `id` the [`request_id`] for as long as `work` runs.
pub fn with_request_id<F: Future>(id: String, work: F) -> impl Future<Output = F::Output> {
    REQUEST_ID.scope(id, work)
}
