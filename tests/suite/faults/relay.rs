//! A proxy on loopback in front of the test's PostgreSQL, which can fail in the ways that a network does.

use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    sync::watch,
};

#[derive(Clone, Copy, Default)]
struct Faults {
    is_down: bool,
    /// Connections that were opened before this last rose stay open, and pass nothing on.
    silences: u32,
}

pub struct Relay {
    /// This reaches the database through the relay.
    pub url: String,
    faults: watch::Sender<Faults>,
}

impl Relay {
    pub async fn start(database_url: &str) -> Self {
        let mut url = url::Url::parse(database_url).unwrap();
        let server = url.socket_addrs(|| Some(5432)).unwrap()[0];
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        url.set_host(Some("127.0.0.1")).unwrap();
        url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
        let (faults, watching) = watch::channel(Faults::default());
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(pass_on(client, TcpStream::connect(server).await.unwrap(), watching.clone()));
            }
        });
        Self { url: url.into(), faults }
    }

    /// While it is down it drops every connection, as a restart does.
    pub fn set_down(&self, is_down: bool) {
        self.faults.send_modify(|faults| faults.is_down = is_down);
    }

    /// Silences the connections that are open now. New ones work, as they do after a failover.
    pub fn go_silent(&self) {
        self.faults.send_modify(|faults| faults.silences += 1);
    }
}

async fn pass_on(mut client: TcpStream, mut server: TcpStream, mut faults: watch::Receiver<Faults>) {
    client.set_nodelay(true).and(server.set_nodelay(true)).unwrap();
    let silences_before = faults.borrow().silences;
    tokio::select! {
        biased;
        _ = faults.wait_for(|faults| faults.is_down || faults.silences > silences_before) => {}
        _ = copy_bidirectional(&mut client, &mut server) => return,
    }
    faults.wait_for(|faults| faults.is_down).await.ok();
}
