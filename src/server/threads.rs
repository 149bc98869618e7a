//! Connections are shared out among threads that each run a runtime of their own. A live request then never changes
//! threads, which takes longer than all else that the gateway does, and never waits behind a page or an export.

use std::{future::pending, io, net::SocketAddr, num::NonZero, thread};

use axum::{
    Router,
    body::{Body, HttpBody},
    extract::{Request, State},
    middleware::Next,
    response::Response,
    serve::{Listener, ListenerExt},
};
use futures_util::{StreamExt, future::try_join_all, stream};
use tokio::{
    net::{TcpListener, TcpStream},
    runtime::{Builder, Handle},
    sync::mpsc,
};
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::AbortOnDropHandle,
};

/// This many threads can take more requests than one database can record.
const MOST_THREADS: usize = 8;

/// Dropping it ends the threads, with whatever they are still doing.
pub struct Threads {
    runtimes: Vec<Handle>,
    _alive: DropGuard,
}

impl Threads {
    pub fn start() -> io::Result<Self> {
        let ended = CancellationToken::new();
        let start = |_| {
            let (runtime, ended) = (Builder::new_current_thread().enable_all().build()?, ended.clone());
            let handle = runtime.handle().clone();
            thread::Builder::new().name("connections".into()).spawn(move || runtime.block_on(ended.cancelled()))?;
            Ok(handle)
        };
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let runtimes = (0..cores.min(MOST_THREADS)).map(start).collect::<io::Result<_>>()?;
        Ok(Self { runtimes, _alive: ended.drop_guard() })
    }

    /// Serves until `stopping` is cancelled and every request has been answered. Each thread gets its own router.
    pub async fn serve(
        &self,
        listener: TcpListener,
        router: impl Fn() -> Router,
        stopping: &CancellationToken,
    ) -> io::Result<()> {
        let address = listener.local_addr()?;
        let serve = |runtime: &Handle| {
            let (sender, connections) = mpsc::unbounded_channel();
            let share = ThreadListener { connections, address }.tap_io(|stream| drop(stream.set_nodelay(true)));
            let serving = axum::serve(share, router().into_make_service_with_connect_info::<SocketAddr>());
            (sender, runtime.spawn(serving.with_graceful_shutdown(stopping.clone().cancelled_owned()).into_future()))
        };
        let (senders, servers): (Vec<_>, Vec<_>) = self.runtimes.iter().map(serve).unzip();
        stopping.run_until_cancelled(accept_in_turn(listener, senders)).await;
        try_join_all(servers).await?.into_iter().collect()
    }
}

type Connection = (std::net::TcpStream, SocketAddr);

async fn accept_in_turn(mut listener: TcpListener, senders: Vec<mpsc::UnboundedSender<Connection>>) {
    for sender in senders.iter().cycle() {
        let (stream, peer) = Listener::accept(&mut listener).await;
        if let Ok(stream) = stream.into_std() {
            sender.send((stream, peer)).ok();
        }
    }
}

/// One thread's share of the connections.
struct ThreadListener {
    connections: mpsc::UnboundedReceiver<Connection>,
    address: SocketAddr,
}

impl Listener for ThreadListener {
    type Io = TcpStream;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (TcpStream, SocketAddr) {
        while let Some((stream, peer)) = self.connections.recv().await {
            if let Ok(stream) = TcpStream::from_std(stream) {
                return (stream, peer);
            }
        }
        pending().await
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        Ok(self.address)
    }
}

/// Answers a request on the shared runtime, and makes the body there too if it is streamed or compressed.
pub async fn hand_over(State(shared): State<Handle>, request: Request, next: Next) -> Response {
    let answering = AbortOnDropHandle::new(shared.spawn(next.run(request)));
    let response = answering.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
    if response.body().size_hint().exact().is_some() {
        return response;
    }
    response.map(|body| {
        let (sender, mut parts) = mpsc::channel(16);
        shared.spawn(async move {
            let mut body = body.into_data_stream();
            while let Some(part) = body.next().await
                && sender.send(part).await.is_ok()
            {}
        });
        Body::from_stream(stream::poll_fn(move |context| parts.poll_recv(context)))
    })
}
