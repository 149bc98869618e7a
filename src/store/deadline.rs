//! How long anything waits for the database.

use std::{io, time::Duration};

use tokio::time::timeout;

/// A transaction waits this long for a connection, or for SQLite's one writer.
pub(super) const TRANSACTION_WAIT: Duration = Duration::from_secs(20);
pub(super) const FIRST_CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A ping waits for no lock and does no work, so only a silent connection takes this long.
pub(super) const PING_TIMEOUT: Duration = Duration::from_secs(3);
/// This applies to PostgreSQL. SQLite works inside this process, so its statements wait for nobody.
pub(super) const STATEMENT_TIMEOUT: Duration = Duration::from_secs(60);
/// A retired pool's connections may be healthy, so each statement on them still gets this long.
pub(super) const RETIRED_STATEMENT_TIMEOUT: Duration = Duration::from_secs(5);
pub(super) const CLOSE_TIMEOUT: Duration = Duration::from_secs(3);

/// Gives database work a deadline, past which it fails as it would in an outage.
pub async fn within<T, E: From<sqlx::Error>>(
    longest: Duration,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    timeout(longest, work).await.unwrap_or_else(|_| Err(no_answer().into()))
}

pub(super) fn no_answer() -> sqlx::Error {
    io::Error::new(io::ErrorKind::TimedOut, "it did not answer in time").into()
}

pub(super) fn is_timeout(error: &sqlx::Error) -> bool {
    match error {
        sqlx::Error::Io(error) => error.kind() == io::ErrorKind::TimedOut,
        other => matches!(other, sqlx::Error::PoolTimedOut),
    }
}
