//! A company's network on loopback: a proxy that asks for a password, and a certificate from its own authority.
//! The files in `tls/` were made for these tests, and the authority's key was thrown away.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional},
    net::{TcpListener, TcpStream},
};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        ServerConfig,
        crypto::aws_lc_rs,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    },
};

use super::project::{Project, obey};

const LOCALHOST: &[u8] = include_bytes!("tls/localhost.pem");
const AUTHORITY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/compare/tls/authority.pem");

/// Serves each connection on a task of its own, and returns the port.
async fn listen<Served: Future<Output: Send> + Send + 'static>(
    serve: impl Fn(TcpStream) -> Served + Send + 'static,
) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        loop {
            let (stream, _) = listener.accept().await.unwrap();
            tokio::spawn(serve(stream));
        }
    });
    port
}

/// Puts TLS in front of the project's provider, and returns its port.
async fn behind_tls(project: &Project) -> u16 {
    let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
    let (certificate, key) = (CertificateDer::from_pem_slice(LOCALHOST), PrivateKeyDer::from_pem_slice(LOCALHOST));
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let acceptor =
        TlsAcceptor::from(Arc::new(config.with_single_cert(vec![certificate.unwrap()], key.unwrap()).unwrap()));
    let plain = url::Url::parse(&project.provider.url).unwrap().port().unwrap();
    let port =
        listen(move |stream| {
            let accepting = acceptor.accept(stream);
            async move {
                copy_bidirectional(&mut accepting.await?, &mut TcpStream::connect(("127.0.0.1", plain)).await?).await
            }
        })
        .await;
    project.write(
        "plan.toml",
        &project.read("plan.toml").replace(&project.provider.url, &format!("https://localhost:{port}/v1")),
    );
    port
}

/// Starts a proxy that leads to this one port, and returns its own port and its count of tunnels.
async fn proxy_to(port: u16) -> (u16, Arc<AtomicUsize>) {
    let tunnels = Arc::new(AtomicUsize::new(0));
    let opened = tunnels.clone();
    let serve = move |stream: TcpStream| {
        let opened = opened.clone();
        async move {
            let (mut stream, mut head) = (BufReader::new(stream), String::new());
            while !head.ends_with("\r\n\r\n") && stream.read_line(&mut head).await? > 0 {}
            if !head.starts_with(&format!("CONNECT localhost:{port} "))
                || !head.contains(&BASE64_STANDARD.encode("us:open"))
            {
                return stream.write_all(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n").await;
            }
            opened.fetch_add(1, Ordering::Relaxed);
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
            copy_bidirectional(&mut stream, &mut TcpStream::connect(("127.0.0.1", port)).await?).await.map(drop)
        }
    };
    (listen(serve).await, tunnels)
}

/// Returns the exit status and all that was printed.
async fn compare(project: &Project, variables: &[(&str, &str)]) -> (Option<i32>, String) {
    let output = project.command(&["--yes"]).envs(variables.iter().copied()).output().await.unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[tokio::test]
async fn calls_go_through_the_proxy_unless_their_host_is_exempt() {
    for (exempt, is_tunnelled) in [("other.example", true), ("other.example,localhost", false)] {
        let project = Project::new(obey).await;
        let (proxy, tunnels) = proxy_to(behind_tls(&project).await).await;
        let proxy = format!("http://us:open@127.0.0.1:{proxy}");
        let (status, said) =
            compare(&project, &[("HTTPS_PROXY", &proxy), ("NO_PROXY", exempt), ("SSL_CERT_FILE", AUTHORITY)]).await;
        assert_eq!((status, project.provider.count()), (Some(0), 8), "{said}");
        assert_eq!(tunnels.load(Ordering::Relaxed) > 0, is_tunnelled);
    }
}

#[tokio::test]
async fn nothing_is_sent_past_a_proxy_that_refuses_or_to_an_unknown_authority() {
    let attempt = async |password: &str, trusted: &[(&str, &str)], cause: &str| {
        let project = Project::new(obey).await;
        let (proxy, _) = proxy_to(behind_tls(&project).await).await;
        let proxy = format!("http://us:{password}@127.0.0.1:{proxy}");
        let (status, said) = compare(&project, &[&[("HTTPS_PROXY", proxy.as_str())], trusted].concat()).await;
        assert_eq!((status, project.provider.count()), (Some(3), 0), "{said}");
        assert!(said.contains(cause) && !said.contains(&proxy), "{said}");
    };
    tokio::join!(attempt("wrong", &[("SSL_CERT_FILE", AUTHORITY)], "proxy auth"), attempt("open", &[], "certificate"));
}
