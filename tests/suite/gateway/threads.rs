use std::{
    io::{Read, Write},
    net::TcpStream,
    time::Duration,
};

use switchproof::app::traffic::{metering, serving};
use tokio::time::timeout;

use super::{Live, ask};

fn list_models(mut connection: &TcpStream, key: &str) -> String {
    write!(connection, "HEAD /v1/models HTTP/1.1\r\nhost: test\r\nauthorization: Bearer {key}\r\n\r\n").unwrap();
    let mut head = [0; 1024];
    let length = connection.read(&mut head).unwrap();
    String::from_utf8_lossy(&head[..length]).into_owned()
}

#[tokio::test]
async fn live_traffic_is_answered_while_the_shared_runtime_is_busy() {
    let live = Live::echoing().await;
    let connection = TcpStream::connect(live.t.url.trim_start_matches("http://")).unwrap();
    connection.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    let (accepted, key) = (connection.try_clone().unwrap(), live.client.secret().to_owned());
    tokio::task::spawn_blocking(move || list_models(&accepted, &key)).await.unwrap();

    // This holds the test's only thread, which is also the one that answers pages.
    assert!(list_models(&connection, live.client.secret()).starts_with("HTTP/1.1 200"));
}

#[tokio::test]
async fn keys_are_refreshed_and_records_stored_while_pages_hold_every_connection() {
    let live = Live::echoing().await;
    let app = &live.t.app;
    let mut held = Vec::new();
    while let Ok(tx) = timeout(Duration::from_secs(1), app.db.read()).await {
        held.push(tx.unwrap());
    }
    live.client.chat(ask("Hi")).await.ok();
    serving::refresh(app).await.unwrap();
    metering::flush(app).await.unwrap();
}
