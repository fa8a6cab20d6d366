use std::{fs, path::PathBuf, sync::Arc};

use agent_latency_exporter::{net::Access, receive::Settings};
use axum::Router;
use base64::{Engine, prelude::BASE64_STANDARD};
use tempfile::TempDir;
use tokio_rustls::{TlsConnector, rustls};
use tonic::Code;

use super::harness::*;

fn web(address: &str, access: &Access) -> Port {
    Port::open(address, Router::new().fallback(async || "history"), access)
}

fn file(folder: &TempDir, name: &str, content: &str) -> Option<PathBuf> {
    let path = folder.path().join(name);
    fs::write(&path, content).unwrap();
    Some(path)
}

fn with_tokens(folder: &TempDir) -> Access {
    Access { token_file: file(folder, "tokens", "old-secret\r\nnew-secret\n"), ..Access::default() }
}

#[tokio::test]
async fn exports_need_one_of_the_tokens() {
    let folder = TempDir::new().unwrap();
    let otlp = Otlp::with(Settings { access: with_tokens(&folder), ..Settings::default() }, MIB);
    let offers = [
        ("Bearer old-secret", 200),
        ("bearer new-secret", 200),
        ("Bearer new", 401),
        ("Bearer ", 401),
        ("new-secret", 401),
    ];
    for (offer, status) in offers {
        assert_eq!(otlp.post(&[JSON, ("authorization", offer)], "{}").await.status(), status, "{offer}");
    }
    let mut client = otlp.port.grpc().await;
    assert_eq!(client.export(one("anonymous")).await.unwrap_err().code(), Code::Unauthenticated);
    let mut request = tonic::Request::new(one("known"));
    request.metadata_mut().insert("authorization", "Bearer new-secret".parse().unwrap());
    client.export(request).await.unwrap();
    assert_eq!(otlp.names(), ["known"]);
    assert_eq!((otlp.requests("http_json", "unauthorized"), otlp.requests("grpc", "unauthorized")), (3, 1));
}

#[tokio::test]
async fn a_browser_logs_in_with_the_token_as_its_password_and_probes_need_none() {
    let folder = TempDir::new().unwrap();
    let web = web("localhost:0", &with_tokens(&folder));
    let challenge = web.get("/metrics", &[]).await;
    assert_eq!(challenge.status(), 401);
    assert!(challenge.headers()["www-authenticate"].as_bytes().starts_with(b"Basic "));
    for (login, status) in [("anyone:new-secret", 200), ("new-secret:", 401), ("anyone:wrong", 401)] {
        let basic = format!("Basic {}", BASE64_STANDARD.encode(login));
        assert_eq!(web.get("/", &[("authorization", &basic)]).await.status(), status, "{login}");
    }
    for (path, status) in [("/-/healthy", 200), ("/-/ready", 200), ("/-/ready/../../metrics", 401)] {
        assert_eq!(web.get(path, &[]).await.status(), status, "{path}");
    }
}

#[tokio::test]
async fn a_loopback_port_answers_only_to_names_that_cannot_be_rebound() {
    let web = web("localhost:0", &Access { allowed_hosts: vec!["*.internal".into()], ..Access::default() });
    for host in ["localhost", "LOCALHOST:1", "app.localhost:1", "127.0.0.1:1", "[::1]:1", "Host.Docker.Internal:1"] {
        assert_eq!(web.get("/", &[("host", host)]).await.status(), 200, "{host}");
    }
    for host in ["page.example:1", "localhost.page.example", "127.0.0.1.page.example", "a.internal.page.example"] {
        let response = web.get("/", &[("host", host)]).await;
        assert_eq!(response.status(), 403, "{host}");
        assert!(text(&response).contains("access.allowed_hosts"));
    }
}

#[tokio::test]
async fn other_addresses_answer_to_any_name_unless_some_are_listed() {
    let listed = Access { allowed_hosts: vec!["exporter".into()], ..Access::default() };
    for (access, status) in [(Access::default(), 200), (listed, 403)] {
        assert_eq!(web(":0", &access).get("/", &[("host", "other:4319")]).await.status(), status);
    }
}

#[tokio::test]
async fn another_page_may_link_to_the_history_but_not_fetch_or_frame_it() {
    let web = web("localhost:0", &Access::default());
    let visits = [
        ("none", "document", 200),
        ("same-origin", "empty", 200),
        ("cross-site", "document", 200),
        ("same-site", "document", 200),
        ("same-site", "empty", 403),
        ("cross-site", "script", 403),
        ("cross-site", "iframe", 403),
    ];
    for (site, destination, status) in visits {
        let response = web.get("/", &[("sec-fetch-site", site), ("sec-fetch-dest", destination)]).await;
        assert_eq!(response.status(), status, "{site} {destination}");
        assert!(!response.headers().contains_key("access-control-allow-origin"));
    }
}

#[tokio::test]
async fn a_web_page_cannot_post_spans() {
    let otlp = Otlp::start();
    let pages: [&[_]; 5] = [
        &[JSON, ("origin", "https://page.example")],
        &[JSON, ("origin", "http://localhost:3000")],
        &[JSON, ("origin", "null")],
        &[JSON, ("sec-fetch-site", "cross-site"), ("sec-fetch-dest", "document")],
        &[JSON, ("host", "page.example:1"), ("origin", "http://page.example:1")],
    ];
    for headers in pages {
        assert_eq!(otlp.post(headers, "{}").await.status(), 403, "{headers:?}");
    }
    // Node's `fetch` sends this header, and is no browser.
    assert_eq!(otlp.post(&[JSON, ("sec-fetch-mode", "cors")], "{}").await.status(), 200);
}

#[tokio::test]
async fn tls_serves_http_and_offers_h2_for_grpc() {
    let folder = TempDir::new().unwrap();
    let identity = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    let access = Access {
        tls_cert_file: file(&folder, "cert.pem", &identity.cert.pem()),
        tls_key_file: file(&folder, "key.pem", &identity.signing_key.serialize_pem()),
        ..Access::default()
    };
    let otlp = Otlp::with(Settings { access, ..Settings::default() }, MIB);
    let connect = async |protocol: &[u8]| {
        let mut roots = rustls::RootCertStore::empty();
        roots.add(identity.cert.der().clone()).unwrap();
        #[allow(deprecated, reason = "the provider that the server uses")]
        let mut config = rustls::ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
        config.alpn_protocols = vec![protocol.into()];
        let connector = TlsConnector::from(Arc::new(config));
        connector.connect("localhost".try_into().unwrap(), otlp.port.connect().await).await.unwrap()
    };
    assert_eq!(send(connect(b"http/1.1").await, "POST", "/v1/traces", &[JSON], "{}".into()).await.status(), 200);
    assert_eq!(connect(b"h2").await.get_ref().1.alpn_protocol(), Some(&b"h2"[..]));
}

#[test]
fn bad_settings_name_the_key_the_file_and_the_cause_but_no_secret() {
    let folder = TempDir::new().unwrap();
    let [identity, other] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["localhost".into()]).unwrap());
    let cert = file(&folder, "cert.pem", &identity.cert.pem());
    let tls = |tls_cert_file, tls_key_file| Access { tls_cert_file, tls_key_file, ..Access::default() };
    let tokens = |token_file| Access { token_file, ..Access::default() };
    let mistakes = [
        (tls(cert.clone(), None), "must be set together"),
        (tls(file(&folder, "text", "hello"), cert.clone()), "text: holds no valid PEM certificate"),
        (tls(cert.clone(), file(&folder, "flat", "-----BEGIN PRIVATE KEY----- secret")), "flat: holds no unencrypted"),
        (tls(cert, file(&folder, "other", &other.signing_key.serialize_pem())), "other: cannot be used with"),
        (tokens(Some(folder.path().join("absent"))), "web.access.token_file: "),
        (tokens(file(&folder, "blank", "\n")), "blank: holds no token"),
        (tokens(file(&folder, "prose", "# the secret\n")), "prose: each line must be one token"),
        (Access { allowed_hosts: vec!["box:4319".into()], ..Access::default() }, "no scheme or port"),
    ];
    for (access, expected) in mistakes {
        let error = access.load("web.access").unwrap_err().to_string();
        assert!(error.contains(expected) && !error.contains("secret"), "{error}");
    }
    assert_eq!(format!("{:?}", with_tokens(&folder).load("web").unwrap()), r#"Guard { section: "web", .. }"#);
}
