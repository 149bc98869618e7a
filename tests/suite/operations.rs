//! The operator's commands, run as the binary, and the checks that guard a start.

use std::{path::Path, process::Stdio};

use reqwest::Method;
use sqlx::{Connection, SqliteConnection};
use switchproof::app::{App, Settings, traffic::metering};
use switchproof_domain::{digest::Digest, refusal::Code};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use crate::{
    gateway::{Live, ask},
    support::{Answer, Caller, Gate, ThrowawayDatabase, eventually},
};

pub fn switchproof(arguments: &[&str], data_dir: &Path, database_url: Option<&str>) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_switchproof"));
    command.args(arguments).arg("--data-dir").arg(data_dir).kill_on_drop(true);
    command.args(database_url.map(|url| format!("--database-url={url}")));
    command
}

/// As `head` leaves it once it has seen enough.
pub fn closed_pipe() -> Stdio {
    std::io::pipe().unwrap().1.into()
}

pub async fn succeeds(mut command: Command) {
    let output = command.output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

pub async fn is_refused(mut command: Command, saying: &str) {
    let output = command.output().await.unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(2) && said.contains(saying), "{}: {said}", output.status);
}

const SERVE: &[&str] = &["serve", "--listen=127.0.0.1:0", "--allow-private-host=127.0.0.1", "--log-format=json"];

/// The process, its address, and its whole log once it has ended.
pub async fn serve(
    data_dir: &Path,
    database_url: Option<&str>,
) -> (Child, String, tokio::task::JoinHandle<Vec<String>>) {
    let mut child = switchproof(SERVE, data_dir, database_url).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    let first = lines.next_line().await.unwrap().unwrap();
    let url = first.strip_prefix("Switchproof is at ").unwrap_or_else(|| panic!("{first}")).to_owned();
    let log = tokio::spawn(async move {
        let mut log = Vec::new();
        while let Some(line) = lines.next_line().await.unwrap() {
            log.push(line);
        }
        log
    });
    (child, url, log)
}

fn at(url: &str, caller: &Caller) -> Caller {
    Caller::new(url, caller.scope).with_secret(caller.secret())
}

/// The copy knows the keys and the traffic so far, and can still unseal the provider's secrets.
async fn assert_carries_on(live: &Live, data_dir: &Path, database_url: Option<&str>) {
    let (_server, url, _) = serve(data_dir, database_url).await;
    assert_eq!(at(&url, &live.key).get("/insights").await.data()["total"]["requests"], 1);
    at(&url, &live.client).chat(ask("Again")).await.ok();
    assert_eq!(live.provider.sent().pop().unwrap().header("authorization"), "Bearer provider-secret");
    assert_eq!(live.provider.sent().pop().unwrap().header("x-team"), "team-secret");
}

/// Backs a running node up and restores it into a new directory, which does not have the key yet.
async fn restored(live: &Live) -> TempDir {
    let connection = live.key.get("/connections").await.data()["items"][0]["connection_id"].take();
    let path = format!("/connections/{}", connection.as_str().unwrap());
    let headers = serde_json::json!({"secret_headers": {"x-team": "team-secret"}});
    live.t.full_key().await.api(reqwest::Method::PATCH, &path).json(headers).await.ok();
    live.client.chat(ask("Hi")).await.ok();
    metering::flush(&live.t.app).await.unwrap();
    let (Settings { data_dir, database_url, .. }, new) = (&live.t.app.settings, TempDir::new().unwrap());
    let file = new.path().join("backup.db").display().to_string();
    let back_up = || switchproof(&["backup", &file], data_dir, database_url.as_deref());
    succeeds(back_up()).await;
    is_refused(back_up(), "already exists").await;
    succeeds(switchproof(&["restore", "--keep-keys", &file], new.path(), None)).await;
    is_refused(switchproof(&["restore", &file], new.path(), None), "already exists").await;
    new
}

fn copy_key(live: &Live, to: &Path) {
    std::fs::copy(live.t.app.settings.data_dir.join("secret.key"), to.join("secret.key")).unwrap();
}

#[tokio::test]
async fn an_online_backup_restores_and_needs_its_own_key() {
    let live = Live::echoing().await;
    let dir = restored(&live).await;
    is_refused(switchproof(SERVE, dir.path(), None), "secret.key is missing").await;
    std::fs::write(dir.path().join("secret.key"), "ab".repeat(32)).unwrap();
    is_refused(switchproof(SERVE, dir.path(), None), "secret.key is not the key").await;
    copy_key(&live, dir.path());
    assert_carries_on(&live, dir.path(), None).await;
}

#[tokio::test]
async fn a_lost_key_costs_only_the_provider_secrets() {
    let live = Live::echoing().await;
    let dir = restored(&live).await;
    succeeds(switchproof(&["replace-key"], dir.path(), None)).await;
    let (_server, url, _) = serve(dir.path(), None).await;
    assert_eq!(at(&url, &live.key).get("/insights").await.data()["total"]["requests"], 1);
    assert_eq!(at(&url, &live.client).chat(ask("Hi")).await.json()["error"]["code"], "secret_unreadable");
    assert_eq!(at(&url, &live.key).get("/connections").await.data()["items"][0]["has_secret"], false);
    assert!(at(&url, &live.key).get("/connections").await.data()["items"][0]["header_names"].is_null());
}

#[tokio::test]
async fn a_sqlite_installation_moves_to_postgres() {
    let Some(postgres) = ThrowawayDatabase::if_configured().await else { return };
    let live = Live::echoing().await;
    let (dir, url) = (restored(&live).await, postgres.url());
    copy_key(&live, dir.path());
    let move_over = || switchproof(&["move-to-postgres"], dir.path(), Some(&url));
    succeeds(move_over()).await;
    is_refused(move_over(), "already holds an installation").await;
    std::fs::remove_file(dir.path().join("switchproof.db")).unwrap();
    assert_carries_on(&live, dir.path(), Some(&url)).await;
}

#[tokio::test]
#[expect(clippy::disallowed_methods, reason = "nobody has set this node up, so it has no `Caller`")]
async fn a_running_installation_is_not_moved() {
    let dir = TempDir::new().unwrap();
    let (_server, url, _) = serve(dir.path(), None).await;
    reqwest::Client::builder().no_proxy().build().unwrap().get(format!("{url}/healthz")).send().await.unwrap();
    is_refused(switchproof(&["move-to-postgres"], dir.path(), Some("never read")), "stop it first").await;
}

#[tokio::test]
async fn a_newer_database_is_refused_untouched() {
    let dir = TempDir::new().unwrap();
    App::open(Settings { data_dir: dir.path().to_owned(), ..Settings::default() }).await.unwrap().close().await;
    let file = dir.path().join("switchproof.db");
    let mut connection = SqliteConnection::connect(file.to_str().unwrap()).await.unwrap();
    let future = "INSERT INTO _sqlx_migrations VALUES (9999, 'from the future', '2030-01-01', TRUE, x'00', 0)";
    sqlx::query(future).execute(&mut connection).await.unwrap();
    connection.close().await.unwrap();
    let digest = || Digest::of(std::fs::read(&file).unwrap());
    let before = digest();
    is_refused(switchproof(SERVE, dir.path(), None), "A newer version of Switchproof").await;
    assert_eq!(digest(), before);
}

#[cfg(unix)]
#[tokio::test]
async fn sigterm_lets_a_call_finish_and_the_log_holds_ids_but_no_content() {
    let gate = Gate::default();
    let waiting = gate.clone();
    let live = Live::start("openai", move |sent| Answer::raw(400, sent.prompt()).behind(&waiting)).await;
    let Settings { data_dir, database_url, .. } = &live.t.app.settings;
    let (mut server, url, log) = serve(data_dir, database_url.as_deref()).await;
    let terminate = async {
        live.provider.received(1).await;
        Command::new("sh").arg("-c").arg(format!("kill {}", server.id().unwrap())).status().await.unwrap();
        let refuses = async || tokio::net::TcpStream::connect(&url["http://".len()..]).await.err();
        eventually(refuses).await;
        gate.open();
    };
    let (reply, ()) = tokio::join!(at(&url, &live.client).chat(ask("a private prompt")).into_future(), terminate);
    assert!(reply.text.contains("a private prompt") && server.wait().await.unwrap().success());
    assert_eq!(live.insights("").await["total"]["requests"], 1);

    let log = log.await.unwrap();
    let line = log.iter().find(|line| line.contains(reply.header("x-request-id"))).unwrap();
    assert_eq!(serde_json::from_str::<serde_json::Value>(line).unwrap()["status"], 400);
    assert!(log.iter().all(|line| !line.contains("private") && !line.contains(live.client.secret())));
}

#[tokio::test]
async fn a_gateway_only_node_serves_traffic_and_nothing_else() {
    let live = Live::echoing().await;
    let edge = live.t.other_node(|settings| settings.gateway_only = true).await;
    at(&edge.url, &live.client).chat(ask("Hi")).await.ok();
    at(&edge.url, &live.key).get("/comparisons").await.refused(Code::ComparisonsNotEnabled);
    at(&edge.url, &live.key).request(Method::GET, "/metrics").await.ok();
    assert_eq!(edge.anonymous().page("/sign-in").await.status, 404);
}

#[tokio::test]
async fn closed_pipes_change_no_exit_status() {
    let dir = TempDir::new().unwrap();
    drop(serve(dir.path(), None).await);
    let file = dir.path().join("backup.db").display().to_string();
    for status in [0, 2] {
        let mut back_up = switchproof(&["backup", &file], dir.path(), None);
        assert_eq!(back_up.stdout(closed_pipe()).stderr(closed_pipe()).status().await.unwrap().code(), Some(status));
    }
}

#[tokio::test]
async fn an_address_that_could_never_work_is_refused() {
    let dir = TempDir::new().unwrap();
    for (flag, fix) in [
        ("--public-url=localhost:8080", "starts with http://"),
        ("--public-url=https://example.com/switchproof", "under a path"),
        ("--allow-private-host=http://localhost:11434/v1", "only the host"),
        ("--database-url=sqlite:data.db", "leave it out"),
    ] {
        is_refused(switchproof(&["serve", "--listen=127.0.0.1:0", flag], dir.path(), None), fix).await;
    }
    is_refused(switchproof(&["serve", "--listen=8080"], dir.path(), None), "such as 127.0.0.1:8080").await;
}

#[tokio::test]
async fn a_cause_is_said_once() {
    let dir = TempDir::new().unwrap();
    let output = switchproof(&["restore", "Cargo.toml"], dir.path(), None).output().await.unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr).matches("file is not a database").count(), 1, "{output:?}");
}
