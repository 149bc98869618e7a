//! Files that are made part by part as they are sent, so that their size does not decide the server's memory.

use std::{num::NonZero, sync::LazyLock, thread};

use anyhow::Context;
use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use switchproof_domain::limits::MB;
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

use super::{App, Result};
use crate::memory::MemoryClaim;

/// This is about what one download holds: the part being made, and those on their way to the client.
const DOWNLOAD_BYTES: usize = 16 * MB;

/// Downloads take turns on half of the cores, which leaves the rest to live traffic, pages and runs.
static TURNS: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(thread::available_parallelism().map_or(1, NonZero::get).div_ceil(2)));

pub type FileParts = BoxStream<'static, Result<Vec<u8>>>;

/// A place among the downloads that this node has memory for.
pub struct DownloadSlot(MemoryClaim);

impl DownloadSlot {
    pub fn take(app: &App) -> Result<Self> {
        Ok(Self(app.portal_memory.claim(DOWNLOAD_BYTES)?))
    }

    /// Sends `first`, and then each part that `next` makes until it leaves no state to go on with.
    ///
    /// Each part is made on a task of its own, so that a client which stalls holds no transaction open.
    pub fn send<State, Making>(self, first: Vec<u8>, state: State, next: fn(State) -> Making) -> FileParts
    where
        State: Send + 'static,
        Making: Future<Output = Result<(Vec<u8>, Option<State>)>> + Send + 'static,
    {
        let rest = stream::try_unfold((Some(state), self.0), move |(state, memory)| async move {
            let Some(state) = state else { return Ok(None) };
            let making = AbortOnDropHandle::new(tokio::spawn(async move {
                let _turn = TURNS.acquire().await;
                next(state).await
            }));
            let (part, state) = making.await.context("writing a part of a download failed")??;
            Ok(Some((part, (state, memory))))
        });
        stream::iter([Ok(first)]).chain(rest).boxed()
    }

    /// Sends a file that was made in one piece.
    pub fn send_whole(self, file: Vec<u8>) -> FileParts {
        self.send(file, (), |()| std::future::ready(Ok((Vec::new(), None))))
    }
}
