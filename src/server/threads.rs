//! Connections are shared out among threads that each run a runtime of their own. A live request then never changes
//! threads, which takes longer than all else that the gateway does, and never waits behind a page or an export.

use std::{io, net::SocketAddr, num::NonZero, thread};

use axum::{
    body::{Body, HttpBody},
    extract::{Request, State},
    middleware::Next,
    response::Response,
    serve::Listener,
};
use futures_util::{StreamExt, stream};
use tokio::{
    net::{TcpListener, TcpStream},
    runtime::{Builder, Handle},
    sync::mpsc,
};
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::{AbortOnDropHandle, TaskTracker},
};

/// This many threads can take more requests than one database can record.
const MOST_THREADS: usize = 8;

/// Dropping it ends the threads, with whatever they are still doing.
pub struct Threads {
    /// Accepting has a thread to itself, so that no other work can delay a new connection.
    accepting: Handle,
    serving: Vec<Handle>,
    pub connections: TaskTracker,
    _alive: DropGuard,
}

impl Threads {
    pub fn start() -> io::Result<Self> {
        let ended = CancellationToken::new();
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let serving = (0..cores.min(MOST_THREADS)).map(|_| start_thread("connections", &ended));
        Ok(Self {
            serving: serving.collect::<io::Result<_>>()?,
            accepting: start_thread("accept", &ended)?,
            connections: TaskTracker::new(),
            _alive: ended.drop_guard(),
        })
    }

    /// Hands connections to the threads in turn until `stopping` is cancelled. Each thread gets a server of its own.
    pub async fn accept<Server, Serving>(
        &self,
        listener: TcpListener,
        new_server: impl Fn() -> Server,
        stopping: &CancellationToken,
    ) -> io::Result<()>
    where
        Server: Fn(TcpStream, SocketAddr) -> Serving + Clone + Send + Sync + 'static,
        Serving: Future<Output = ()> + Send + 'static,
    {
        let servers: Vec<_> = self.serving.iter().map(|runtime| (runtime.clone(), new_server())).collect();
        let connections = self.connections.clone();
        // A socket belongs to the runtime that made it, and changes runtimes as a standard one.
        let listener = listener.into_std()?;
        let accepting = AbortOnDropHandle::new(self.accepting.spawn(async move {
            let mut listener = TcpListener::from_std(listener)?;
            for (runtime, server) in servers.iter().cycle() {
                let (stream, peer) = Listener::accept(&mut listener).await;
                let Ok(stream) = stream.into_std() else { continue };
                let server = server.clone();
                let serving = async move {
                    if let Ok(stream) = TcpStream::from_std(stream) {
                        server(stream, peer).await;
                    }
                };
                connections.spawn_on(serving, runtime);
            }
            Ok(())
        }));
        let accepted = stopping.run_until_cancelled(accepting).await;
        self.connections.close();
        accepted.map_or(Ok(()), |ended| ended?)
    }
}

fn start_thread(name: &str, ended: &CancellationToken) -> io::Result<Handle> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    let ended = ended.clone();
    thread::Builder::new().name(name.into()).spawn(move || runtime.block_on(ended.cancelled()))?;
    Ok(handle)
}

/// Answers a request on the shared runtime, and makes the body there too if it is streamed or compressed.
pub async fn hand_over(State(shared): State<Handle>, request: Request, next: Next) -> Response {
    let answering = AbortOnDropHandle::new(shared.spawn(next.run(request)));
    let response = answering.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
    if response.body().size_hint().exact().is_some() {
        return response;
    }
    response.map(|body| {
        // An export's parts are large, so only one is made ahead of a slow client.
        let (sender, mut parts) = mpsc::channel(1);
        shared.spawn(async move {
            let mut body = body.into_data_stream();
            while let Ok(room) = sender.reserve().await
                && let Some(part) = body.next().await
            {
                room.send(part);
            }
        });
        Body::from_stream(stream::poll_fn(move |context| parts.poll_recv(context)))
    })
}
