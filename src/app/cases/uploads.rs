//! Reading a file while it is still being sent, so that a large log is never held whole.

use std::{
    io::{self, Read},
    pin::pin,
};

use anyhow::Context;
use bytes::{Buf, Bytes};
use futures_util::{Stream, TryStreamExt};
use switchproof_domain::{
    cases::import::{Mapping, Source},
    refusal::Refusal,
    team::permission::Permission,
};
use tokio::sync::mpsc;

use crate::{
    app::{Access, App, Result},
    memory::MemoryClaim,
};

const CHUNKS_AHEAD: usize = 4;

/// Returns what is kept of the file, and the memory that it takes beyond the request's own.
pub async fn receive(
    app: &App,
    access: &Access,
    file: impl Stream<Item = Result<Bytes, Refusal>>,
    mapping: &Mapping,
) -> Result<(Source, Vec<MemoryClaim>)> {
    access.require(Permission::TestsRun)?;
    let (sender, receiver) = mpsc::channel(CHUNKS_AHEAD);
    let (mapping, memory) = (mapping.clone(), app.portal_memory.clone());
    let reading = tokio::task::spawn_blocking(move || {
        let mut room = Vec::new();
        let chunks = Chunks { receiver, current: Bytes::new() };
        let source = Source::read(chunks, &mapping, |bytes| memory.claim(bytes).map(|claim| room.push(claim)));
        source.map(|source| (source, room))
    });
    let mut file = pin!(file);
    while let Some(chunk) = file.try_next().await? {
        // The reader hangs up once it has refused the file.
        if sender.send(chunk).await.is_err() {
            break;
        }
    }
    drop(sender);
    Ok(reading.await.context("reading a file")??)
}

struct Chunks {
    receiver: mpsc::Receiver<Bytes>,
    current: Bytes,
}

impl Read for Chunks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.is_empty() {
            let Some(chunk) = self.receiver.blocking_recv() else { return Ok(0) };
            self.current = chunk;
        }
        (&mut self.current).reader().read(buffer)
    }
}
