//! PostgreSQL's connections, and the deadline on each wait for them.
//!
//! A connection can go silent without closing, after a failover or when a firewall forgets it, and its neighbours
//! have then usually gone the same way. So the first one that misses a deadline retires its whole pool.

use std::{str::FromStr, sync::Arc, time::Duration};

use arc_swap::ArcSwap;
use sqlx::{
    ConnectOptions, Connection, PgPool, Postgres, Result, Transaction,
    postgres::{PgConnectOptions, PgPoolOptions},
};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::deadline::{
    CLOSE_TIMEOUT, FIRST_CONNECT_TIMEOUT, PING_TIMEOUT, RETIRED_STATEMENT_TIMEOUT, STATEMENT_TIMEOUT, TRANSACTION_WAIT,
    is_timeout, no_answer, within,
};

/// A pool that is replaced with a new one once it has been retired.
#[derive(Clone)]
pub struct RenewingPool {
    options: Arc<PgConnectOptions>,
    size: u32,
    current: Arc<ArcSwap<Pool>>,
}

struct Pool {
    connections: PgPool,
    retired: CancellationToken,
}

pub struct PostgresTx {
    pub(super) transaction: Transaction<'static, Postgres>,
    pub(super) deadline: Deadline,
}

impl RenewingPool {
    pub(super) async fn connect(url: &str, size: u32, prepared_statements: usize) -> Result<Self> {
        // A paused node must not keep its row locks, or no other node could take over its runs.
        let options = PgConnectOptions::from_str(url)?
            .options([("idle_in_transaction_session_timeout", "10s")])
            .statement_cache_capacity(prepared_statements);
        // A pool would keep trying, and then report a timeout in place of the cause.
        let first_connection = within(FIRST_CONNECT_TIMEOUT, options.connect()).await?;
        first_connection.close().await?;
        Ok(Self::new(Arc::new(options), size))
    }

    /// Makes further connections to the same database, which are opened when they are first needed.
    pub(super) fn separate(&self, size: u32) -> Self {
        Self::new(self.options.clone(), size)
    }

    fn new(options: Arc<PgConnectOptions>, size: u32) -> Self {
        let current = Arc::new(ArcSwap::from_pointee(Pool::new(&options, size)));
        Self { options, size, current }
    }

    pub(super) fn current(&self) -> PgPool {
        self.current.load().connections.clone()
    }

    pub(super) async fn begin(&self, statement: &'static str) -> Result<PostgresTx> {
        let begun = within(TRANSACTION_WAIT, self.begin_on_working_pool(statement)).await;
        // Connections that went silent on their way back to the pool never arrive, and can use it up.
        if begun.as_ref().is_err_and(is_timeout) {
            self.current.load().retired.cancel();
        }
        begun
    }

    async fn begin_on_working_pool(&self, statement: &'static str) -> Result<PostgresTx> {
        loop {
            let pool = self.current.load_full();
            tokio::select! {
                biased;
                () = pool.retired.cancelled() => self.replace(&pool),
                begun = pool.connections.begin_with(statement) => {
                    return Ok(PostgresTx { transaction: begun?, deadline: Deadline(pool.retired.clone()) });
                }
            }
        }
    }

    /// Of all the callers that find a pool retired, only the first replaces it.
    fn replace(&self, retired: &Arc<Pool>) {
        let previous = self.current.compare_and_swap(retired, Arc::new(Pool::new(&self.options, self.size)));
        if Arc::ptr_eq(&previous, retired) {
            tracing::warn!("the database did not answer in time; opening new connections to it");
            let connections = retired.connections.clone();
            tokio::spawn(timeout(CLOSE_TIMEOUT, async move { connections.close().await }));
        }
    }
}

impl Pool {
    fn new(options: &PgConnectOptions, size: u32) -> Self {
        let retired = CancellationToken::new();
        let deadline = Deadline(retired.clone());
        let connections = PgPoolOptions::new()
            .max_connections(size)
            .acquire_timeout(TRANSACTION_WAIT)
            // The pool's own test is a ping with no deadline.
            .test_before_acquire(false)
            .before_acquire(move |connection, _| {
                let deadline = deadline.clone();
                Box::pin(async move { deadline.wait_at_most(PING_TIMEOUT, connection.ping()).await.map(|()| true) })
            })
            .connect_lazy_with(options.clone());
        Self { connections, retired }
    }
}

/// Times the calls on one pool's connections, and retires that pool when one is late.
#[derive(Clone)]
pub(super) struct Deadline(CancellationToken);

impl Deadline {
    pub(super) async fn statement<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        self.wait_at_most(STATEMENT_TIMEOUT, call).await
    }

    async fn wait_at_most<T>(&self, longest: Duration, call: impl Future<Output = Result<T>>) -> Result<T> {
        let Self(retired) = self;
        let late_on_retired_pool = async {
            retired.cancelled().await;
            sleep(RETIRED_STATEMENT_TIMEOUT).await;
        };
        tokio::select! {
            biased;
            result = call => return result,
            () = sleep(longest) => retired.cancel(),
            () = late_on_retired_pool => {}
        }
        Err(no_answer())
    }
}
