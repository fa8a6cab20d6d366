use std::net::{Ipv6Addr, TcpListener, TcpStream};

use agent_latency_exporter::net;

use super::harness::*;

#[tokio::test]
async fn localhost_and_a_bare_port_listen_on_both_families() {
    let has_ipv6 = TcpListener::bind("[::1]:0").is_ok();
    for (address, is_loopback) in [("localhost:0", true), (":0", false)] {
        let listeners = net::bind(address, "--flag").unwrap();
        let local = listeners.local_addr();
        assert_eq!(local.ip().is_loopback(), is_loopback);
        TcpStream::connect(("127.0.0.1", local.port())).unwrap();
        assert_eq!(TcpStream::connect((Ipv6Addr::LOCALHOST, local.port())).is_ok(), has_ipv6);
    }
}

#[tokio::test]
async fn a_port_in_use_on_either_family_names_the_flag() {
    for taken in ["127.0.0.1:0", "[::1]:0"].map(TcpListener::bind).into_iter().flatten() {
        let address = format!("localhost:{}", taken.local_addr().unwrap().port());
        let error = net::bind(&address, "--otlp.grpc-address").unwrap_err().to_string();
        assert!(error.contains("already in use") && error.contains("--otlp.grpc-address"), "{error}");
    }
}

#[test]
fn a_malformed_address_names_the_flag_and_shows_good_ones() {
    for address in ["", "4318", "localhost", "localhost:http", ":70000"] {
        let error = net::resolve(address, "--flag").unwrap_err().to_string();
        assert!(error.starts_with("--flag") && error.contains("localhost:4318"), "{error}");
    }
}

#[tokio::test]
async fn shutdown_lets_a_request_under_way_finish() {
    let otlp = Otlp::start();
    let mut client = otlp.port.grpc().await;
    let _silent = otlp.port.connect().await;
    let gate = otlp.sink.gate.write().await;
    let export = tokio::spawn(async move { client.export(one("last")).await });
    otlp.until_arrived(1).await;

    otlp.port.shutdown.cancel();
    while tokio::net::TcpStream::connect(otlp.port.address).await.is_ok() {}
    assert!(!otlp.port.served.is_finished());
    drop(gate);
    export.await.unwrap().unwrap();
    assert_eq!(otlp.names(), ["last"]);
    otlp.port.served.await.unwrap();
}
