//! Serves one client's connection, and hangs up when that client keeps it waiting.
//!
//! The connection notes what it is waiting for, and a tick each second counts how long it has been. So a request sets
//! no timer and reads no clock.

use std::{
    convert::Infallible,
    io::{self, IoSlice},
    pin::{Pin, pin},
    sync::atomic::{AtomicU8, AtomicU32, Ordering::Relaxed},
    task::{Context, Poll},
    time::Duration,
};

use axum::{body::Body, extract::Request, response::Response};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
    time::{Instant, MissedTickBehavior, interval_at},
};
use tokio_util::sync::CancellationToken;

const TICK: Duration = Duration::from_secs(1);
/// This is longer than common load balancers keep an idle connection, so that none sends on one that we are closing.
const LONGEST_IDLE: Duration = Duration::from_secs(15 * 60);
/// Bounds what a client's unfinished headers can hold in memory.
const BUFFER_BYTES: usize = 128 * 1024;

/// Says what ends a connection that its client has not ended.
#[derive(Clone)]
pub struct Deadlines {
    pub client_patience: Duration,
    /// The request in hand is answered, and no further one is taken.
    pub stopping: CancellationToken,
    pub cut_short: CancellationToken,
}

pub async fn serve<Answer: Future<Output = Response>>(
    stream: TcpStream,
    deadlines: &Deadlines,
    answer: impl Fn(Request) -> Answer,
) {
    stream.set_nodelay(true).ok();
    let activity = &Activity::default();
    let service = service_fn(|request: Request<Incoming>| {
        activity.enter(Phase::Answering);
        let answering = answer(request.map(Body::new));
        async move {
            let response = answering.await;
            activity.enter(Phase::Idle);
            Ok::<_, Infallible>(response)
        }
    });
    let socket = TokioIo::new(WatchedStream { stream, activity });
    let connection =
        http1::Builder::new().header_read_timeout(None).max_buf_size(BUFFER_BYTES).serve_connection(socket, service);
    let mut connection = pin!(connection);

    let mut ticks = interval_at(Instant::now() + TICK, TICK);
    // Time in which this process was paused is not held against the client.
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    // With a token of its own, this connection takes no lock that other threads take too.
    let mut stopping = pin!(deadlines.stopping.child_token().cancelled_owned());
    let mut is_stopping = false;
    loop {
        tokio::select! {
            biased;
            _ = ticks.tick() => {
                activity.count_tick();
                if activity.is_overdue(deadlines.client_patience, is_stopping) || deadlines.cut_short.is_cancelled() {
                    return;
                }
            }
            _ = connection.as_mut() => return,
            () = &mut stopping, if !is_stopping => {
                is_stopping = true;
                connection.as_mut().graceful_shutdown();
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, strum::FromRepr)]
#[repr(u8)]
enum Phase {
    /// The connection is new, or part of a request's headers has come.
    AwaitingHeaders,
    /// A handler is at work, and keeps its own deadlines.
    Answering,
    /// The client is not taking what we send.
    Blocked,
    /// The connection is between requests, or between the parts of a streamed answer.
    Idle,
}

/// Only the connection's own task touches these. They are atomic because that task must be `Send`.
#[derive(Default)]
struct Activity {
    phase: AtomicU8,
    ticks_in_phase: AtomicU32,
}

impl Activity {
    fn phase(&self) -> Phase {
        Phase::from_repr(self.phase.load(Relaxed)).expect("only a phase is ever stored")
    }

    fn enter(&self, phase: Phase) {
        self.phase.store(phase as u8, Relaxed);
        self.ticks_in_phase.store(0, Relaxed);
    }

    fn count_tick(&self) {
        self.ticks_in_phase.fetch_add(1, Relaxed);
    }

    fn is_overdue(&self, client_patience: Duration, is_stopping: bool) -> bool {
        let allowed = match self.phase() {
            Phase::AwaitingHeaders if is_stopping => TICK,
            Phase::AwaitingHeaders => client_patience,
            Phase::Answering => Duration::MAX,
            // The system only reports progress once much of its large buffer has drained.
            Phase::Blocked => 2 * client_patience,
            Phase::Idle => LONGEST_IDLE,
        };
        TICK * self.ticks_in_phase.load(Relaxed) > allowed
    }

    fn note_read(&self) {
        if self.phase() == Phase::Idle {
            self.enter(Phase::AwaitingHeaders);
        }
    }

    fn note_write(&self, went_out: bool) {
        match self.phase() {
            Phase::Answering => {}
            _ if went_out => self.enter(Phase::Idle),
            Phase::Blocked => {}
            _ => self.enter(Phase::Blocked),
        }
    }
}

struct WatchedStream<'a> {
    stream: TcpStream,
    activity: &'a Activity,
}

impl AsyncRead for WatchedStream<'_> {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context<'_>, into: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let read = Pin::new(&mut self.stream).poll_read(context, into);
        if read.is_ready() {
            self.activity.note_read();
        }
        read
    }
}

impl AsyncWrite for WatchedStream<'_> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write(context, bytes);
        self.activity.note_write(written.is_ready());
        written
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write_vectored(context, slices);
        self.activity.note_write(written.is_ready());
        written
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
